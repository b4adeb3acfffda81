"""Completion records, and the receipts that the release of format version 1 wrote."""

import json
import os
import shutil

import pytest

from litmine.classifiers.crossval import FoldResult
from litmine.corpus.ingest_log import IngestRecord
from litmine.curation.predictions import PredictionBatch
from litmine.embeddings.search.trial import TrialResult
from litmine.parallel import INLINE
from litmine.store.artifact import Artifact
from litmine.store.completion_record import read_completion_records
from litmine.store.manifest import BuildSpec, File
from litmine.store.prune import PruneSettings, prune
from litmine.store.task_cache import TaskCache, TaskResult
from litmine.store.transaction import ArtifactTransaction
from litmine.syntax.pair_store import PairShard
from litmine.syntax.parsed import ParsedShard
from tests.fixtures.format_v1.workspace import extract_archive, list_files

BUILD_SPEC = BuildSpec("example", 1, {}, [])
RESULT_TYPES = {
    "corpus": IngestRecord,
    "parsed": ParsedShard,
    "pairs": PairShard,
    "queue": PredictionBatch,
    "crossval": FoldResult,
    "search-embeddings": TrialResult,
    "search-contexts": TrialResult,
}
"""Keyed by the name of a version 1 fixture."""


class TextResult(TaskResult):
    text: File
    comment: str = ""

    @property
    def files(self):
        return [self.text]


def run_tasks(out, texts, **fields):
    """Run the tasks that have no result, without a commit. Return the cache and their keys."""
    cache = TaskCache(transaction := ArtifactTransaction(out, BUILD_SPEC), TextResult)

    def store_text(key, text):
        return TextResult(key=key, text=transaction.files.put_json("text.json", text), **fields)

    results = cache.run_tasks(INLINE, "storing", store_text, cache.filter_missing(texts))
    return cache, [result.key for result in results]


def expire_data_files(directory):
    for path in (directory / "data").iterdir():
        os.utime(path, (0, 0))


def test_uncommitted_results_are_reused(out):
    run_tasks(out, {"a": "first"})
    cache, executed_keys = run_tasks(out, {"a": "first", "b": "second"})
    assert executed_keys == ["b"]
    cache.commit(["a", "b"]).verify_checksums()


def test_record_lists_its_files(tmp_path):
    result = run_tasks(tmp_path, {"a": "first"})[0].results["a"]
    (path,) = (tmp_path / "receipts").iterdir()
    expected = {"files": [result.text.model_dump()], "result": result.model_dump()}
    assert json.loads(path.read_text()) == expected


@pytest.mark.parametrize("fault", ["missing_file", "damaged_record"])
def test_task_runs_again_if_its_record_is_unusable(out, fault):
    cache, _ = run_tasks(out, texts := {"a": "first", "b": "second"})
    root = ArtifactTransaction(out, BUILD_SPEC).root
    if fault == "missing_file":
        (root / cache.results["a"].text.path).delete()
    else:
        (root / cache.get_record_files(["a"])[0].path).write(b"{}")
    cache, executed_keys = run_tasks(out, texts)
    assert executed_keys == ["a"]
    cache.commit(["a", "b"]).verify_checksums()


def test_record_of_another_result_type_is_ignored(tmp_path):
    TaskCache(ArtifactTransaction(tmp_path, BUILD_SPEC), TaskResult).store_result(
        TaskResult(key="a")
    )
    assert run_tasks(tmp_path, {"a": "first"})[1] == ["a"]


@pytest.mark.parametrize("committed_index", [0, 1])
def test_committed_result_takes_precedence_over_a_duplicate(tmp_path, committed_index):
    transactions = [ArtifactTransaction(tmp_path, BUILD_SPEC) for _ in range(2)]
    caches = [TaskCache(transaction, TextResult) for transaction in transactions]
    for index, cache in enumerate(caches):
        cache.store_result(
            TextResult(key="a", text=transactions[0].files.put_json("text.json", index))
        )
    caches[committed_index].commit(["a"])
    assert run_tasks(tmp_path, {})[0].results == caches[committed_index].results


def test_prune_keeps_exactly_the_files_that_a_recent_record_lists(tmp_path):
    (transaction := ArtifactTransaction(tmp_path, BUILD_SPEC)).commit({})
    unlisted = transaction.files.put_json("text.json", "unlisted")
    cache, _ = run_tasks(tmp_path, {"a": "first"}, comment=unlisted.path)
    expire_data_files(tmp_path)
    prune(tmp_path)
    assert transaction.files.list_data_paths() == {cache.results["a"].text.path}


@pytest.fixture(scope="module")
def version_1_artifacts(tmp_path_factory):
    extract_archive(directory := tmp_path_factory.mktemp("format_v1"))
    return directory


def find_data_paths(value):
    """Return the path of every file object anywhere in the JSON `value`."""
    if isinstance(value, dict) and value.keys() == File.model_fields.keys():
        return {value["path"]}
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return {path for item in items for path in find_data_paths(item)}


@pytest.mark.parametrize("name", RESULT_TYPES)
def test_version_1_receipts_are_upgraded_and_reused(version_1_artifacts, name):
    artifact = Artifact.open(directory := version_1_artifacts / name)
    records = dict(read_completion_records(artifact.files, RESULT_TYPES[name]))
    assert len(records) == len(list_files(directory / "receipts")) > 1
    for record_file, record in records.items():
        expected = find_data_paths(json.loads((directory / record_file.path).read_text()))
        assert {file.path for file in record.files} == expected
    cache = TaskCache(
        ArtifactTransaction(directory, BUILD_SPEC._replace(kind=artifact.manifest.kind)),
        RESULT_TYPES[name],
    )
    assert cache.results == {record.result.key: record.result for record in records.values()}
    assert len(cache.results) == len(records)


@pytest.mark.parametrize("name", RESULT_TYPES)
def test_version_1_receipts_protect_their_files_from_prune(version_1_artifacts, tmp_path, name):
    directory = shutil.copytree(version_1_artifacts / name, tmp_path / name)
    ArtifactTransaction(
        directory, BUILD_SPEC._replace(kind=Artifact.open(directory).manifest.kind)
    ).commit({})
    shutil.rmtree(directory / "versions")
    receipts = list((directory / "receipts").iterdir())
    for receipt in receipts:
        receipt.touch()
    expire_data_files(directory)
    prune(directory)
    expected = find_data_paths([json.loads(receipt.read_text()) for receipt in receipts])
    assert Artifact.open(directory).files.list_data_paths() == expected

    prune(directory, PruneSettings(grace_hours=0))
    assert list_files(directory / "data") == list_files(directory / "receipts") == []
