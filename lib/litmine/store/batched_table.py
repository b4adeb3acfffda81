"""Arrow IPC files of small compressed record batches, for reading single rows of a large table."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from litmine.store.blob_store import BlobStore
from litmine.store.manifest import File

_BATCH_ROWS = 64
"""The rows in each record batch but the last. It is part of the stored format."""


def put_batched_table(blob_store: BlobStore, name: str, table: pa.Table) -> File:
    """Store `table` as `NAME.arrow`, for `BatchedTable`."""

    def write_batches(path: Path) -> None:
        options = pa.ipc.IpcWriteOptions(compression="zstd", use_threads=False)
        with pa.ipc.new_file(str(path), table.schema, options=options) as writer:
            for start in range(0, len(table), _BATCH_ROWS):
                writer.write_batch(pa.concat_batches(table.slice(start, _BATCH_ROWS).to_batches()))

    return blob_store.put_file(f"{name}.arrow", write_batches)


class BatchedTable:
    """A verified, memory-mapped file from `put_batched_table`. It holds no file descriptor."""

    def __init__(self, blob_store: BlobStore, file: File) -> None:
        with pa.memory_map(str(blob_store.get_local_path(file))) as source:
            self._buffer = source.read_buffer()

    def _open_reader(self) -> pa.ipc.RecordBatchFileReader:
        """Return a new reader, because a reader is not thread-safe. This parses only the footer."""
        return pa.ipc.open_file(self._buffer, options=pa.ipc.IpcReadOptions(use_threads=False))

    def read_all(self) -> pa.Table:
        return self._open_reader().read_all()

    def iter_batches(self) -> Iterator[pa.RecordBatch]:
        reader = self._open_reader()
        return map(reader.get_batch, range(reader.num_record_batches))

    def take_rows(self, row_indices: Sequence[int] | np.ndarray) -> pa.Table:
        """Return the rows at `row_indices`, in that order. Only their batches are decompressed."""
        reader = self._open_reader()
        batch_indices, offsets = np.divmod(np.asarray(row_indices, np.int64), _BATCH_ROWS)
        distinct_indices, positions = np.unique(batch_indices, return_inverse=True)
        batches = map(reader.get_batch, distinct_indices.tolist())
        return pa.Table.from_batches(batches, reader.schema).take(positions * _BATCH_ROWS + offsets)
