"""The interfaces through which the library schedules parallel work.

A stage expresses its work as plain functions over lists. `litmine_jobs.spark` runs them on Spark.
`INLINE` calls them sequentially, for workloads too small to justify starting an engine.
"""

import itertools
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Protocol

import numpy as np
import pyarrow as pa

_MAX_ITEMS_PER_TASK = 100
"""The maximum items per task. A cluster that has just started underreports its slot count."""
PartitionedTables = Iterable[tuple[int, pa.Table]]
"""`(partition_index, table)` pairs: each table with the partition that it is sent to."""
ShuffleStep = Callable[[int, pa.Table], PartitionedTables]


class Mapper(Protocol):
    def map[T, R](self, label: str, function: Callable[[T], R], items: Sequence[T]) -> list[R]:
        """Run `function` as one task per item, and return the results in the order of `items`."""


class Engine(Mapper, Protocol):
    @property
    def slot_count(self) -> int:
        """The number of tasks that run concurrently."""

    @property
    def threads_per_task(self) -> int:
        """The number of cores that each task may use."""

    def select_for_workload(self, *, small: bool) -> Engine:
        """Return the engine to use. `small` means that the work is shorter than its start-up."""

    def shuffle[T, R](
        self,
        label: str,
        items: Sequence[T],
        scatter: Callable[[T], PartitionedTables],
        steps: Sequence[ShuffleStep],
        gather: Callable[[int, pa.Table], R],
        partitions: int,
    ) -> list[R]:
        """Route tables from `scatter` through `steps` to `gather`, repartitioning before each."""


class InlineEngine:
    slot_count = 1

    @property
    def threads_per_task(self) -> int:
        return get_usable_core_count()

    def select_for_workload(self, *, small: bool) -> Engine:
        return self

    def map[T, R](self, label: str, function: Callable[[T], R], items: Sequence[T]) -> list[R]:
        return [function(item) for item in items]

    def shuffle[T, R](
        self,
        label: str,
        items: Sequence[T],
        scatter: Callable[[T], PartitionedTables],
        steps: Sequence[ShuffleStep],
        gather: Callable[[int, pa.Table], R],
        partitions: int,
    ) -> list[R]:
        partitioned = [output for item in items for output in scatter(item)]
        for step in steps:
            partitioned = [
                output
                for partition in concat_partitions(partitioned)
                for output in step(*partition)
            ]
        return [gather(*partition) for partition in concat_partitions(partitioned)]


INLINE: Engine = InlineEngine()


def map_in_batches[T, R](
    engine: Engine, label: str, function: Callable[[T], R], items: Sequence[T]
) -> list[R]:
    """Like `engine.map`, but with several items per task, to amortise the task overhead."""
    batch_size = int(np.clip(-(-len(items) // engine.slot_count), 1, _MAX_ITEMS_PER_TASK))
    batches = list(itertools.batched(items, batch_size, strict=False))
    batch_results = engine.map(label, lambda batch: [function(item) for item in batch], batches)
    return [result for batch in batch_results for result in batch]


def concat_partitions(partitioned: PartitionedTables) -> Iterator[tuple[int, pa.Table]]:
    """Yield each partition's index and concatenated tables, in ascending order of index."""
    tables_by_partition = defaultdict(list)
    for partition_index, table in partitioned:
        tables_by_partition[partition_index].append(table)
    for partition_index in sorted(tables_by_partition):
        yield (
            partition_index,
            pa.concat_tables(tables_by_partition.pop(partition_index)).combine_chunks(),
        )


def partition_rows(table: pa.Table, partition_indices: np.ndarray) -> PartitionedTables:
    """Split `table` by `partition_indices`, which has one value per row.

    Rows are copied, because a pickled slice would serialise the whole table.
    """
    order = np.argsort(partition_indices, kind="stable")
    for row_indices in np.split(order, np.flatnonzero(np.diff(partition_indices[order])) + 1):
        if len(row_indices):
            yield int(partition_indices[row_indices[0]]), table.take(row_indices)


def get_usable_core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
