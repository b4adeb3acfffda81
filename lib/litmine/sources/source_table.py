"""A columnar list of input files. One Python object each for millions would use gigabytes."""

import os
from collections.abc import Iterable, Iterator
from itertools import batched
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from litmine.store.location import Location

_BATCH_SIZE = 10_000
_SCHEMA = pa.schema(
    {"uri": pa.large_binary(), "size": pa.int64(), "stamp": pa.string(), "is_explicit": pa.bool_()}
)


class SourceFile(NamedTuple):
    location: Location
    size: int
    stamp: str
    """A version token from storage, which changes when the file does."""
    is_explicit: bool
    """True if an argument names this file, rather than a directory or glob that includes it."""


class SourceTable:
    def __init__(self, table: pa.Table) -> None:
        self._table = table

    @classmethod
    def from_files(cls, sources: Iterable[SourceFile]) -> SourceTable:
        rows = ((os.fsencode(source.location.uri), *source[1:]) for source in sources)
        batches = [
            pa.record_batch(list(zip(*batch, strict=True)), schema=_SCHEMA)
            for batch in batched(rows, _BATCH_SIZE, strict=False)
        ]
        return cls(pa.Table.from_batches(batches, _SCHEMA).combine_chunks())

    def __len__(self) -> int:
        return len(self._table)

    def __iter__(self) -> Iterator[SourceFile]:
        for batch in self._table.to_batches(_BATCH_SIZE):
            for uri, *fields in zip(*batch.to_pydict().values(), strict=True):
                yield SourceFile(Location(os.fsdecode(uri)), *fields)

    def select_rows(self, rows: np.ndarray) -> SourceTable:
        return (
            self
            if np.array_equal(rows, np.arange(len(self)))
            else SourceTable(self._table.take(rows))
        )

    def sort_by_uri(self) -> SourceTable:
        return self.select_rows(pc.sort_indices(self._table["uri"]).to_numpy())

    def find_matching_rows(self, pattern: str) -> np.ndarray:
        """Return the indices of the rows whose URI contains a match for the regex `pattern`."""
        return np.flatnonzero(pc.match_substring_regex(self._table["uri"], pattern).to_numpy())

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle as compressed Arrow IPC, since the Spark driver stores every task's file list."""
        sink, options = pa.BufferOutputStream(), pa.ipc.IpcWriteOptions(compression="zstd")
        with pa.ipc.new_stream(sink, _SCHEMA, options=options) as writer:
            writer.write_table(self._table)
        return _deserialize_sources, (sink.getvalue().to_pybytes(),)


def _deserialize_sources(content: bytes) -> SourceTable:
    return SourceTable(pa.ipc.open_stream(content).read_all())
