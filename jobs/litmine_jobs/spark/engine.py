"""Run the library's functions as Spark tasks. Data is exchanged as Arrow tables, not JVM rows."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import pyarrow as pa

from litmine.errors import LitmineError
from litmine.parallel import INLINE, Engine, PartitionedTables, ShuffleStep, concat_partitions
from litmine.progress import track_progress
from litmine_jobs.spark.context import open_application

if TYPE_CHECKING:
    from pyspark import RDD, SparkContext


class Spark:
    """An `Engine` on Spark. It is a context manager, and starts Spark on first use.

    If `master` is None, Spark runs in local mode, and small inputs are processed without it.
    """

    threads_per_task = 1

    def __init__(self, master: str | None = None, name: str = "") -> None:
        self.master, self._name, self._stack = master, name, ExitStack()

    def __enter__(self) -> Self:
        self._application = self._stack.enter_context(open_application(self._name))
        return self

    def __exit__(self, *_error: object) -> None:
        self._stack.close()

    @property
    def _context(self) -> SparkContext:
        return self._application.get_context(self.master or "local[*]")

    @property
    def slot_count(self) -> int:
        return self._context.defaultParallelism

    def select_for_workload(self, *, small: bool) -> Engine:
        return INLINE if small and self.master is None else self

    def map[T, R](self, label: str, function: Callable[[T], R], items: Sequence[T]) -> list[R]:
        if not items:
            return []
        return self._collect_results(
            label, self._context.parallelize(items, len(items)).map(function), len(items)
        )

    def shuffle[T, R](
        self,
        label: str,
        items: Sequence[T],
        scatter: Callable[[T], PartitionedTables],
        steps: Sequence[ShuffleStep],
        gather: Callable[[int, pa.Table], R],
        partitions: int,
    ) -> list[R]:
        # Each task has about 0.1 s of overhead, so items are batched into one task per partition.
        partitions = max(partitions, self.slot_count)
        routed: Any = self._context.parallelize(items, partitions).flatMap(scatter)
        stages: list[Any] = [*steps, partial(_gather_as_step, gather)]
        for step in stages:
            routed = routed.partitionBy(partitions, int).mapPartitions(partial(_apply_step, step))
        return self._collect_results(label, routed, partitions * (len(steps) + 2))

    def _collect_results[R](self, label: str, results: RDD[R], task_count: int) -> list[R]:
        """Collect `results` in a background thread, and report progress out of `task_count`."""
        from py4j.protocol import Py4JError  # noqa: PLC0415 (slow to import)

        context, tracker = self._context, self._context.statusTracker()
        job_group = f"{label} {results.id()}"

        def collect_in_job_group() -> list[R]:
            context.setJobGroup(job_group, label)
            return results.collect()

        def count_completed_tasks() -> int:
            jobs = filter(None, map(tracker.getJobInfo, tracker.getJobIdsForGroup(job_group)))
            stages = (tracker.getStageInfo(stage) for job in jobs for stage in job.stageIds)
            return sum(stage.numCompletedTasks for stage in stages if stage)

        pool, reported_count = ThreadPoolExecutor(1), 0
        future = pool.submit(collect_in_job_group)
        try:
            with track_progress(label, task_count, "tasks") as advance:
                while wait([future], timeout=1).not_done:
                    advance(-reported_count + (reported_count := count_completed_tasks()))
            return future.result()
        except Py4JError as error:
            raise LitmineError(
                f"Spark failed while {label}: {_extract_cause(str(error))}"
            ) from error
        finally:
            pool.shutdown(wait=False)


def _apply_step[R](
    step: Callable[[int, pa.Table], Iterable[R]], routed: PartitionedTables
) -> Iterator[R]:
    for group, table in concat_partitions(routed):
        yield from step(group, table)


def _gather_as_step[R](
    gather: Callable[[int, pa.Table], R], group: int, table: pa.Table
) -> list[R]:
    return [gather(group, table)]


def _extract_cause(error_text: str) -> str:
    """Return the last line of a task's Python traceback, or else the JVM's exception message."""
    lines = [line for line in error_text.partition("\n\tat ")[0].splitlines() if line[:1].strip()]
    return lines[-1].removeprefix(": ").removeprefix("litmine.errors.LitmineError: ")
