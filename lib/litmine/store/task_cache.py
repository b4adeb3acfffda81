"""The task cache, through which every stage resumes.

A task ends by storing a completion record, so a later run reuses its result whether or not this
run commits.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import pyarrow as pa

from litmine.parallel import Mapper
from litmine.store.artifact import Artifact
from litmine.store.completion_record import (
    TaskOutput,
    read_completion_records,
    write_completion_record,
)
from litmine.store.manifest import File
from litmine.store.transaction import ArtifactTransaction

TASK_RESULTS_TABLE = "pieces"


class TaskResult(TaskOutput):
    """The result of a cached task."""

    key: str
    """A fingerprint of everything that the result depends on."""
    counts: dict[str, int] = {}


class TaskCache[P: TaskResult]:
    """The task results that any run has completed in a transaction's directory."""

    def __init__(self, transaction: ArtifactTransaction, result_type: type[P]) -> None:
        self._transaction = transaction
        self._record_files: dict[str, File] = {}
        self.results: dict[str, P] = {}
        """The results by key."""
        self.committed_keys: set[str] = set()
        """The keys of the results that the latest version consists of."""
        if not (records := list(read_completion_records(transaction.files, result_type))):
            return
        committed_paths = transaction.previous.list_paths() if transaction.previous else set()
        # A run that overlapped with `prune` can leave a record whose files are deleted.
        stored_paths = transaction.files.list_data_paths()
        for record_file, record in records:
            is_complete = stored_paths.issuperset(file.path for file in record.files)
            if is_complete and record.result.key not in self.committed_keys:
                self.add_result(record_file, record.result)
                if record_file.path in committed_paths:
                    self.committed_keys.add(record.result.key)

    def add_result(self, record_file: File, result: P) -> None:
        """Add a result for which `write_completion_record` returned `record_file`."""
        self._record_files[result.key], self.results[result.key] = record_file, result

    def store_result(self, result: P) -> None:
        """Write the completion record of `result` from this process, and add it."""
        self.add_result(write_completion_record(self._transaction.files, result), result)

    def get_record_files(self, keys: Iterable[str]) -> list[File]:
        return [self._record_files[key] for key in keys]

    def filter_missing[T](self, items: Mapping[str, T]) -> dict[str, T]:
        """Return the `items` whose keys have no result."""
        return {key: item for key, item in items.items() if key not in self.results}

    def run_tasks[T](
        self, engine: Mapper, label: str, function: Callable[[str, T], P], items: Mapping[str, T]
    ) -> list[P]:
        """Run `function(key, item)` as one task per item. Each task writes its own record."""
        blob_store = self._transaction.files

        def run_task(item: tuple[str, T]) -> tuple[File, P]:
            result = function(*item)
            return write_completion_record(blob_store, result), result

        completed = engine.map(label, run_task, list(items.items())) if items else []
        for record_file, result in completed:
            self.add_result(record_file, result)
        return [result for _, result in completed]

    def commit(
        self,
        keys: Sequence[str],
        files: Mapping[str, File] | None = None,
        counts: Mapping[str, int] | None = None,
        metrics: Mapping[str, Any] | None = None,
        inventory: Sequence[File] = (),
        *,
        state: Mapping[str, Any] | None = None,
    ) -> Artifact:
        """Commit the results of `keys`. The manifest has the sums of their counts, and `counts`."""
        results, totals = [self.results[key] for key in keys], Counter[str]()
        for result in results:
            totals.update(result.counts)
        rows = pa.array([result.model_dump_json() for result in results], pa.string())
        table_file = self._transaction.files.put_table("pieces.parquet", pa.table({"piece": rows}))
        result_files = (file for result in results for file in result.files)
        return self._transaction.commit(
            {TASK_RESULTS_TABLE: table_file, **(files or {})},
            counts={**dict(sorted(totals.items())), **(counts or {})},
            metrics=metrics,
            state=state,
            inventory=[*inventory, *self.get_record_files(keys), *result_files],
        )


def read_task_results[P: TaskResult](artifact: Artifact, result_type: type[P]) -> list[P]:
    rows = artifact.table(TASK_RESULTS_TABLE)["piece"].to_pylist()
    return [result_type.model_validate_json(row) for row in rows]
