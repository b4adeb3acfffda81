"""A checkpoint's copy of the events: a few large files, each a range of consecutive positions."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from litmine.ledger.events import Event
from litmine.store.artifact import Artifact
from litmine.store.batched_table import BatchedTable, put_batched_table
from litmine.store.blob_store import BlobStore
from litmine.store.manifest import File

_MAX_MERGED_EVENTS = 100_000


class Segment(NamedTuple):
    file: File
    event_count: int


class EventSegments:
    """Reads the events of the checkpoint `artifact` by position."""

    def __init__(self, artifact: Artifact) -> None:
        self._blob_store = artifact.files
        self.segments = [
            Segment(artifact.manifest.files[f"events{segment_index}"], event_count)
            for segment_index, event_count in enumerate(artifact.manifest.state.get("segments", ()))
        ]
        self._starts = np.cumsum([0, *(segment.event_count for segment in self.segments)])
        self._tables: dict[File, BatchedTable] = {}

    def __len__(self) -> int:
        return int(self._starts[-1])

    def _open_table(self, segment: Segment) -> BatchedTable:
        if segment.file not in self._tables:
            self._tables[segment.file] = BatchedTable(self._blob_store, segment.file)
        return self._tables[segment.file]

    def read_events(self, positions: np.ndarray) -> Iterator[Event]:
        """Yield the events at the ascending `positions`."""
        bounds = np.searchsorted(positions, self._starts)
        for index, segment in enumerate(self.segments):
            if len(row_indices := positions[bounds[index] : bounds[index + 1]]):
                rows = self._open_table(segment).take_rows(row_indices - self._starts[index])
                yield from map(Event.model_validate_json, rows["event"].to_pylist())

    def write_extended(self, blob_store: BlobStore, events: Sequence[Event]) -> list[Segment]:
        """Return the segments with `events` added.

        Trailing segments of at most twice the new one's size are merged into it, so an event is
        rewritten a logarithmic number of times.
        """
        segments = list(self.segments)
        if not events:
            return segments
        table = pa.table({"event": pa.array(map(serialize_event, events), pa.large_string())})
        while segments and segments[-1].event_count <= min(
            2 * len(table), _MAX_MERGED_EVENTS - len(table)
        ):
            table = pa.concat_tables([self._open_table(segments.pop()).read_all(), table])
        return [*segments, Segment(put_batched_table(blob_store, "events", table), len(table))]


def serialize_event(event: Event) -> str:
    """Return one line of JSON."""
    return event.model_dump_json(exclude_defaults=True)
