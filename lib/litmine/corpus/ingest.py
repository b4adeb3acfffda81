"""Read input files into shards, in tasks of balanced size.

Small files are grouped into one task. A large file is split once, and each split is a task.
"""

import gc
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

import numpy as np

from litmine.corpus.file_splitting import FileSplit, split_file_once
from litmine.corpus.ingest_log import IngestRecord, compute_source_key
from litmine.corpus.writer import ShardWriter
from litmine.errors import InputError
from litmine.parallel import Engine
from litmine.sources.format_detection import iter_record_chunks, read_chunk_documents
from litmine.sources.source_table import SourceFile, SourceTable
from litmine.sources.streams import get_suffixes
from litmine.store.blob_store import BlobStore
from litmine.store.completion_record import write_completion_record
from litmine.store.manifest import File
from litmine.store.task_cache import TaskCache

MIN_TASK_BYTES, MAX_TASK_BYTES = 32 << 20, 256 << 20
_SMALL_INPUT_BYTES = 256 << 20
"""Reading fewer bytes than this takes less time than starting Spark."""
_COMPRESSION_RATIO = 7
"""The assumed ratio of uncompressed to compressed size."""
_COMPRESSED_SUFFIXES = (".zip", ".xlsx")
_FILE_OVERHEAD_BYTES = 16 << 10
"""Opening a file costs about as much as reading this many bytes."""

_IngestTask = FileSplit | SourceTable


class ReadFailure(NamedTuple):
    """An unreadable input file. The fields are the columns of the `damaged` table."""

    file: str
    cause: str


def ingest_sources(
    sources: SourceTable, blob_store: BlobStore, cache: TaskCache[IngestRecord], engine: Engine
) -> list[ReadFailure]:
    """Read `sources` into shards and add their records to `cache`. Return the unreadable files."""
    read_costs = np.fromiter(map(_estimate_read_cost, sources), np.int64)
    total_bytes = int(read_costs.sum())
    engine = engine.select_for_workload(small=total_bytes < _SMALL_INPUT_BYTES)
    task_bytes = _compute_task_bytes(total_bytes, 2 * engine.slot_count)
    large_sources = list(sources.select_rows(np.flatnonzero(read_costs > 2 * task_bytes)))
    small_indices = np.flatnonzero(read_costs <= 2 * task_bytes)
    # Several tasks for each slot keep the others from idling during the last one.
    group_bytes = _compute_task_bytes(total_bytes, 8 * engine.slot_count)
    # Assign each file to the task whose cumulative byte range contains the file's midpoint.
    task_indices = (
        np.cumsum(read_costs[small_indices]) - read_costs[small_indices] // 2
    ) // group_bytes
    index_groups = np.split(small_indices, np.flatnonzero(np.diff(task_indices)) + 1)
    tasks: list[_IngestTask] = [
        sources.select_rows(indices) for indices in index_groups if len(indices)
    ]

    failures: dict[str, ReadFailure] = {}
    for result in engine.map(
        "unpacking", partial(_try_split_file, blob_store, task_bytes), large_sources
    ):
        if isinstance(result, ReadFailure):
            failures[result.file] = result
        else:
            tasks += cache.filter_missing({split.record.key: split for split in result}).values()

    for completed, task_failures in engine.map(
        "reading", partial(_run_ingest_task, blob_store), tasks
    ):
        if completed:
            cache.add_result(*completed)
        for failure in task_failures:
            failures.setdefault(failure.file, failure)
    return sorted(failures.values())


def _compute_task_bytes(total_bytes: int, task_count: int) -> int:
    return min(MAX_TASK_BYTES, max(MIN_TASK_BYTES, total_bytes // task_count))


def _estimate_read_cost(source: SourceFile) -> int:
    """Return the cost of reading `source`, in uncompressed bytes."""
    suffix, compression = get_suffixes(source.location.name)
    return (
        source.size * (_COMPRESSION_RATIO if compression or suffix in _COMPRESSED_SUFFIXES else 1)
        + _FILE_OVERHEAD_BYTES
    )


def _try_split_file(
    blob_store: BlobStore, task_bytes: int, source: SourceFile
) -> list[FileSplit] | ReadFailure:
    try:
        return split_file_once(blob_store, source, task_bytes)
    except InputError as error:
        return ReadFailure(source.location.uri, str(error))


@contextmanager
def _disable_gc() -> Iterator[None]:
    """Disable the cyclic garbage collector, which would repeatedly traverse acyclic documents."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@_disable_gc()
def _run_ingest_task(
    blob_store: BlobStore, task: _IngestTask
) -> tuple[tuple[File, IngestRecord] | None, list[ReadFailure]]:
    """Return the record file and record (None if no file was readable), and the failures."""
    writer, failures = ShardWriter(blob_store), []
    skipped_by_source: dict[int, Counter[str]] = {}
    for source in [task.source] if isinstance(task, FileSplit) else task:
        file_key, skipped = compute_source_key(source), Counter[str]()
        chunks = (
            task.iter_chunks()
            if isinstance(task, FileSplit)
            else iter_record_chunks(source, skipped)
        )
        try:
            for chunk in chunks:
                documents = read_chunk_documents(source, chunk, skipped)
                writer.add_documents(source, file_key, chunk, documents)
            skipped_by_source[file_key] = skipped
        except InputError as error:
            writer.discard_file(file_key)
            failures.append(ReadFailure(source.location.uri, str(error)))
    if not skipped_by_source:
        return None, failures
    writer.flush()
    if isinstance(task, FileSplit):
        # The first split also has the counts from unpacking the file.
        unpacking_counts = Counter(task.record.skipped[file_key] if task.record.piece == 0 else {})
        record = task.record.model_copy(
            update={
                "shards": writer.shards,
                "skipped": {file_key: dict(skipped + unpacking_counts)},
            }
        )
    else:
        skipped_counts = {
            file_key: dict(counts) for file_key, counts in skipped_by_source.items() if counts
        }
        record = IngestRecord(
            sources=list(skipped_by_source), skipped=skipped_counts, shards=writer.shards
        )
    return (write_completion_record(blob_store, record), record), failures
