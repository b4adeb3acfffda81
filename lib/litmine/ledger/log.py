"""Read and append to a ledger.

The log holds every event, and an append is one conditional write to it. A manifest version is a
checkpoint: it holds a prefix of the events and their resolved state, so that a reader parses only
the log entries after it.
"""

import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import cached_property
from itertools import batched
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import ValidationError

from litmine.errors import ConflictError, LitmineError, StorageError
from litmine.ledger.events import Event, Record, get_paper_aliases
from litmine.ledger.segments import EventSegments, serialize_event
from litmine.ledger.state import PaperState, build_preferred_id_map, resolve_paper, resolve_papers
from litmine.ledger.tables import StateTables
from litmine.ledger.version_1 import read_version_1_events
from litmine.store.append_log import (
    LOG_DIRECTORY,
    LOG_LENGTH_KEY,
    iter_log_entries,
    write_log_entry,
)
from litmine.store.artifact import Artifact
from litmine.store.location import PathLike
from litmine.store.manifest import BuildSpec, Input, Manifest
from litmine.store.transaction import ArtifactTransaction, publish_manifest

STAGE_VERSION = 2
_ALIASES_SCHEMA = pa.schema(dict.fromkeys(["id", "pmcid", "doi_id"], pa.string()))
"""The result of `get_paper_aliases` for each event, by position."""
_PAPERS_PER_READ = 50_000
_EVENTS_PER_READ = 10_000


class Ledger:
    """A view of a ledger up to `position`. Its methods are thread-safe."""

    def __init__(self, artifact: Artifact) -> None:
        self.artifact = artifact
        """The checkpoint that this view started from."""
        self._lock = threading.RLock()
        self._segments = EventSegments(artifact)
        self._has_tables = "aliases" in artifact.manifest.files
        self._log_length: int = artifact.manifest.state.get(LOG_LENGTH_KEY, 0)
        self._tail: list[Event] = []
        """The events after the checkpoint."""
        self._tail_aliases = _ALIASES_SCHEMA.empty_table()
        self._tables: StateTables | None = None
        self._resolved_tail_length = 0
        if LOG_LENGTH_KEY not in artifact.manifest.state:
            self._extend_tail(read_version_1_events(artifact))
        self.refresh()

    @classmethod
    def open(cls, uri: PathLike) -> Ledger:
        """Open the ledger with all of its events, or `PATH@N` with those of that checkpoint."""
        return cls(Artifact.open(uri, "ledger"))

    @classmethod
    def open_or_create(cls, uri: PathLike) -> Ledger:
        if not Artifact.open_if_exists(uri):
            transaction = ArtifactTransaction(uri, BuildSpec("ledger", STAGE_VERSION, {}, []))
            if not transaction.previous:
                with suppress(ConflictError):  # a concurrent writer created it
                    publish_manifest(transaction.root, _build_empty_manifest(transaction.key), None)
        return cls.open(uri)

    @property
    def position(self) -> int:
        """The number of events in this view."""
        return len(self._segments) + len(self._tail)

    def refresh(self) -> int:
        """Read the events that other writers have appended, and return the new `position`."""
        with self._lock:
            if self.artifact.is_pinned:
                return self.position
            entries = list(iter_log_entries(self.artifact.root, self._log_length))
            try:
                lines = (line for entry in entries for line in entry.splitlines())
                self._extend_tail([*map(Event.model_validate_json, lines)])
            except ValidationError as error:
                raise StorageError(
                    f"{self.artifact.root / LOG_DIRECTORY} has a damaged entry, at or after number "
                    f"{self._log_length}. Restore it from a backup."
                ) from error
            self._log_length += len(entries)
            return self.position

    def append(self, events: Sequence[Event]) -> int:
        """Add `events` atomically and durably, and return the new `position`."""
        if self.artifact.is_pinned:
            raise LitmineError(f"{self.artifact.name} is a fixed version. Omit @N to add to it.")
        lines = [serialize_event(event) for event in events]
        content = "".join(f"{line}\n" for line in lines).encode()
        with self._lock:
            if events:
                while not write_log_entry(self.artifact.root, self._log_length, content):
                    self.refresh()
                self._log_length += 1
                # Parsing the stored form gives this view the values that every other view reads.
                self._extend_tail([*map(Event.model_validate_json, lines)])
            return self.position

    def _extend_tail(self, events: Sequence[Event]) -> None:
        if events:
            columns = zip(*(get_paper_aliases(event.paper) for event in events), strict=True)
            aliases = pa.table([*map(list, columns)], schema=_ALIASES_SCHEMA)
            self._tail_aliases = pa.concat_tables([self._tail_aliases, aliases]).combine_chunks()
            self._tail += events

    @cached_property
    def _checkpoint_aliases(self) -> pa.Table:
        return self.artifact.table("aliases") if self._has_tables else _ALIASES_SCHEMA.empty_table()

    def _get_aliases(self) -> pa.Table:
        with self._lock:
            return pa.concat_tables([self._checkpoint_aliases, self._tail_aliases])

    def _read_positions(self, positions: np.ndarray) -> list[Event]:
        tail_indices = positions[positions >= len(self._segments)] - len(self._segments)
        return [*self._segments.read_events(positions), *(self._tail[i] for i in tail_indices)]

    def read_events(self, start: int = 0) -> Iterator[Event]:
        """Yield the events from the position `start` on."""
        end = self.position
        for first in range(start, end, _EVENTS_PER_READ):
            yield from self._read_positions(np.arange(first, min(first + _EVENTS_PER_READ, end)))

    def _find_events(self, ids: Iterable[str | None]) -> list[Event]:
        """Return every event whose paper is linked to one of `ids` by shared identifiers."""
        aliases, linked_ids = self._get_aliases(), pa.array({*ids} - {None}, pa.string())
        while True:
            masks = (pc.is_in(column, linked_ids).to_numpy() for column in aliases.columns)
            positions = np.flatnonzero(np.any([*masks], axis=0))
            chunks = [chunk for column in aliases.take(positions) for chunk in column.chunks]
            all_ids = pa.chunked_array([linked_ids, *chunks]).drop_null().unique()
            if len(all_ids) == len(linked_ids):
                return self._read_positions(positions)
            linked_ids = all_ids

    def get_papers(self, papers: Sequence[Record]) -> list[PaperState]:
        """Return the state of each of `papers`, matched by `id`, `pmcid` or `doi`."""
        events = self._find_events(alias for paper in papers for alias in get_paper_aliases(paper))
        preferred_ids = build_preferred_id_map([*papers, *(event.paper for event in events)])
        states = {state.paper["id"]: state for state in resolve_papers(events, preferred_ids)}
        ids = (preferred_ids.get(paper["id"]) or paper["id"] for paper in papers)
        return [states.get(paper_id) or resolve_paper(paper_id, []) for paper_id in ids]

    def get_paper(self, paper: Record | str) -> PaperState:
        """Return the state of `paper`, a record or an id. It is empty if there are no events."""
        return self.get_papers([{"id": paper} if isinstance(paper, str) else paper])[0]

    def iter_papers(self, ids: Iterable[str] | None = None) -> Iterator[PaperState]:
        """Yield the state of each of `ids`, by default of every paper that has an event."""
        ids = self.read_paper_table()["id"].to_pylist() if ids is None else ids
        for batch in batched(ids, _PAPERS_PER_READ, strict=False):
            yield from self.get_papers([{"id": paper_id} for paper_id in batch])

    def _read_tables(self) -> StateTables:
        """Return the checkpoint's tables, with the papers of later events resolved again."""
        with self._lock:
            if self._tables is None:
                self._tables = (
                    StateTables._make(map(self.artifact.table, StateTables._fields))
                    if self._has_tables
                    else StateTables()
                )
            if new_events := self._tail[self._resolved_tail_length :]:
                events = self._find_events(event.paper["id"] for event in new_events)
                preferred_ids = build_preferred_id_map(event.paper for event in events)
                self._tables = self._tables.replace_papers(
                    pa.array({event.paper["id"] for event in events}, pa.string()),
                    resolve_papers(events, preferred_ids),
                )
                self._resolved_tail_length = len(self._tail)
            return self._tables

    def read_paper_table(self) -> pa.Table:
        """Return `StateTables.papers`."""
        return self._read_tables().papers

    def read_pair_table(self) -> pa.Table:
        """Return `StateTables.pairs`."""
        return self._read_tables().pairs

    def read_conflicts(self) -> pa.Table:
        """Return a row for each `Conflict`."""
        return self._read_tables().conflicts

    def checkpoint(
        self, settings: Mapping[str, Any] | None = None, inputs: Sequence[Input] = ()
    ) -> Artifact:
        """Return a version that includes every event, and commit one if there is none.

        `settings` and `inputs` are recorded in its manifest. This view is not locked meanwhile.
        """
        build_spec = BuildSpec("ledger", STAGE_VERSION, dict(settings or {}), list(inputs))
        while True:
            with suppress(ConflictError):  # a concurrent checkpoint or `prune` won, so retry
                transaction = ArtifactTransaction(self.artifact.root, build_spec)
                assert transaction.previous
                return Ledger(transaction.previous)._commit_tail(transaction)

    def _commit_tail(self, transaction: ArtifactTransaction) -> Artifact:
        if self._has_tables and not self._tail:
            return Artifact(self.artifact.root, self.artifact.manifest)
        segments = self._segments.write_extended(transaction.files, self._tail)
        files = {f"events{index}": segment.file for index, segment in enumerate(segments)}
        tables = self._read_tables()
        for name, table in (tables._asdict() | {"aliases": self._get_aliases()}).items():
            files[name] = transaction.files.put_table(f"{name}.parquet", table)
        state = {
            LOG_LENGTH_KEY: self._log_length,
            "segments": [segment.event_count for segment in segments],
        }
        new_count = self.position - self.artifact.manifest.counts.get("decisions", 0)
        counts = {"decisions": self.position, "new_decisions": new_count}
        return transaction.commit(files, counts=counts | tables.compute_counts(), state=state)


def _build_empty_manifest(key: str) -> Manifest:
    """Return version 0, which makes the log readable before the first checkpoint."""
    return Manifest(
        kind="ledger",
        version=0,
        created=datetime.now(UTC),
        key=key,
        settings={},
        inputs=[],
        files={},
        counts={},
        metrics={},
        state={LOG_LENGTH_KEY: 0},
        timings={},
    )
