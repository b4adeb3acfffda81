"""Artifacts that the release of format version 1 wrote, read and extended by the current code.

`expected.json` holds what that release returned from the same functions. See
`tests/fixtures/format_v1/generate.py`.
"""

import csv
import json
import multiprocessing
import re
import shutil
import zipfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import pyarrow.parquet as pq
import pytest

import litmine
from litmine.curation.decisions import get_pair_keys
from tests.fixtures.format_v1 import continuations
from tests.fixtures.format_v1.observers import (
    ARTIFACT_NAMES,
    EARLIER_VERSIONS,
    observe_artifact,
    prune_artifact,
    show_artifact,
)
from tests.fixtures.format_v1.workspace import (
    EXPECTED_OUTPUT,
    WORKSPACE,
    call_in_workspace,
    extract_archive,
    list_files,
    run_json_command,
)
from tests.support import PROJECT_ROOT

EXPECTED = json.loads(EXPECTED_OUTPUT.read_text())
CHANGED_EXPORTS = ("accepted_mitab", "csv", "conflicts_csv", "pair_keys")
"""Exports whose content deliberately differs from the release's. Separate tests cover them."""
for _name in ("queue", "queue@1", "queue-files", "ledger", "ledger@1"):
    for _export_name in CHANGED_EXPORTS:
        EXPECTED["observe_artifact"][_name].pop(_export_name, None)
# The readers have changed since the release, so a refresh reads every file into a new shard.
EXPECTED["continuations"]["refresh_corpus"]["counts"]["refresh.files_read"] = 5
EXPECTED["continuations"]["resume_corpus"]["counts"]["refresh.files_read"] = 4
EXPECTED["continuations"]["refresh_parsed"]["counts"]["newly_parsed_tokens"] = 494
for _export_name in ("pairs", "cv", "wv"):  # their lines are in the order of the shards
    _export = EXPECTED["continuations"]["refresh_pairs"][_export_name]
    del _export["first_lines"], _export["digest"]
STATE_KEYS = {
    "corpus": {"refreshed": "refreshed"},
    "mentions": {"eagerness": "outside_tag_penalty"},
    "queue": {"models": "models", "mined_to": "mined_to", "ranked_by": "ranked_by"},
    "search-contexts": {"complete": "complete", "pool": "pool"},
}
"""For some artifacts, the keys of version 1's `metrics` that move, and their keys in `state`."""
MOVED_KEYS = {old: new for keys in STATE_KEYS.values() for old, new in keys.items()}


@pytest.fixture(scope="module")
def extracted_archive(tmp_path_factory):
    extract_archive(directory := tmp_path_factory.mktemp("format_v1"))
    return directory


@pytest.fixture
def workspace(extracted_archive, tmp_path):
    yield shutil.copytree(extracted_archive, tmp_path / "workspace")
    shutil.rmtree(tmp_path / "workspace")


@pytest.fixture(scope="module")
def worker():
    """One process for all commands, so that TensorFlow is imported once."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor:
        yield executor


def call_in_worker(worker, workspace, function, *arguments):
    return worker.submit(call_in_workspace, workspace, function, *arguments).result()


@pytest.fixture
def call_in_copy(worker, workspace):
    """Call a function that may write, in this test's own copy of the workspace."""
    return partial(call_in_worker, worker, workspace)


@pytest.fixture
def call_read_only(worker, extracted_archive):
    """Call a function in the shared workspace, and check that no file in it was written."""
    modification_times = get_modification_times(extracted_archive)
    yield partial(call_in_worker, worker, extracted_archive)
    assert get_modification_times(extracted_archive) == modification_times


def assert_pair_scores_match(actual, expected):
    """Each pair has a score that the release gave in that paper, and most of those remain.

    The bundled dictionary renames some synthetic proteins, and extraction rules out some pairs.
    """
    assert len(actual) >= 0.7 * len(expected)
    for paper_id, _, _, score in actual:
        assert pytest.approx(score, abs=1e-6) in [row[-1] for row in expected if row[0] == paper_id]


def assert_matches(actual, expected, path="output"):
    """Compare JSON values. Floats may differ by rounding, and a dict may gain fields."""
    if path.endswith("['pair_scores']"):
        assert_pair_scores_match(actual, expected)
    elif isinstance(expected, dict):
        assert expected.keys() <= actual.keys(), f"{path} lacks keys"
        for key, value in expected.items():
            assert_matches(actual[key], value, f"{path}[{key!r}]")
    elif isinstance(expected, list):
        assert len(actual) == len(expected), f"{path} is {actual}, expected {expected}"
        for index, value in enumerate(expected):
            assert_matches(actual[index], value, f"{path}[{index}]")
    elif isinstance(expected, float):
        assert actual == pytest.approx(expected, abs=1e-4), path
    else:
        assert actual == expected, path


def get_modification_times(directory):
    """Return the modification time of each file but the pins, which `mine` adds to its models."""
    paths = (path for path in directory.rglob("*") if path.parent.name != "pins")
    return {path: path.stat().st_mtime_ns for path in paths if path.is_file()}


def read_manifest(directory):
    return json.loads((directory / "manifest.json").read_text())


def read_stored_text(path):
    """Return all text in a file, with Parquet and zip containers decoded."""
    if path.suffix == ".parquet":
        return str(pq.read_table(path).to_pylist())
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            return "".join(archive.read(name).decode("latin-1") for name in archive.namelist())
    return path.read_text("latin-1")


def test_every_documented_kind_has_a_version_1_fixture(extracted_archive):
    table = (
        (PROJECT_ROOT / "docs/formats.md").read_text().split("| Kind | Files |")[1].split("\n\n")[0]
    )
    first_cells = re.findall(r"^\| (.+?) \|", table, re.MULTILINE)
    documented_kinds = set(re.findall(r"`(\w+)`", "".join(first_cells)))
    manifests = [read_manifest(extracted_archive / name) for name in ARTIFACT_NAMES]
    kinds_of_version_2 = {"comparison", "encoder"}
    assert {manifest["kind"] for manifest in manifests} == documented_kinds - kinds_of_version_2
    assert {manifest["format_version"] for manifest in manifests} == {1}


def test_stored_paths_are_relative_to_the_workspace(extracted_archive):
    absolute_path = re.compile(r"""(?<=["'])/[a-z]{3,}/[\w./-]{4,}""")
    stored_paths = {
        stored_path
        for path in list_files(extracted_archive)
        for stored_path in absolute_path.findall(read_stored_text(extracted_archive / path))
    }
    assert f"{WORKSPACE}/inputs/baseline.xml" in stored_paths
    assert not {path for path in stored_paths if not path.startswith(f"{WORKSPACE}/")}


def test_recorded_output_is_not_trivial():
    output = EXPECTED["observe_artifact"]
    assert output["mentions"]["names"][:2] == [
        ["SYNC3", "SYNA1", "SYNB2"],
        ["SYND4 protein", "SYNZ9"],
    ]
    assert output["parser"]["scores"]["las"] > 0.9
    assert any(output["vectors-fasttext"]["out_of_vocabulary"])
    assert output["corpus"]["documents"] != output["corpus@1"]["documents"]
    assert output["queue"]["retractions"]
    assert output["ledger"]["conflicts"]
    assert output["crossval"]["errors"]["line_count"] > 1
    for name in ("ppi", "ppi-hsieh"):
        assert len(output[name]["pair_scores"]) > 5
    for name in ARTIFACT_NAMES:
        if output[name]["kind"] in ("method", "triage"):
            probabilities = [row[0] for row in output[name]["probabilities"]]
            assert max(probabilities) - min(probabilities) > 0.05, name


@pytest.mark.parametrize("name", ARTIFACT_NAMES + EARLIER_VERSIONS)
def test_artifact_gives_recorded_output_and_is_not_rewritten(call_read_only, name):
    assert_matches(call_read_only(observe_artifact, name), EXPECTED["observe_artifact"][name])


@pytest.mark.parametrize("name", ARTIFACT_NAMES)
def test_show_prints_stored_manifest(call_read_only, extracted_archive, name):
    expected_lines = {
        line.replace("eagerness", MOVED_KEYS["eagerness"])
        for line in EXPECTED["show_artifact"][name]
    }
    assert expected_lines - {"metrics"} <= set(call_read_only(show_artifact, name))

    stored = read_manifest(extracted_archive / name)
    manifest = call_read_only(run_json_command, f"show {name}")
    for field in ("kind", "version", "created", "settings", "files", "counts", "timings"):
        assert_matches(manifest[field], stored[field], field)
    assert manifest["metrics"] == {
        key: value
        for key, value in stored["metrics"].items()
        if key not in MOVED_KEYS.keys() - {"complete"}
    }


@pytest.mark.parametrize("name", STATE_KEYS)
def test_migration_moves_state_out_of_metrics(extracted_archive, name):
    stored_metrics = read_manifest(extracted_archive / name)["metrics"]
    manifest = litmine.Artifact.open(extracted_archive / name).manifest
    for metrics_key, state_key in STATE_KEYS[name].items():
        assert manifest.state[state_key] == stored_metrics[metrics_key]
        assert (metrics_key in manifest.metrics) == (metrics_key == "complete")


def test_migration_applies_to_earlier_versions(extracted_archive):
    manifest = litmine.Artifact.open(f"{extracted_archive}/queue@1").manifest
    assert manifest.state["mined_to"] == "2025-01-06"
    assert manifest.state["models"][-1] == f"{WORKSPACE}/triage@1"
    assert manifest.metrics == {}


@pytest.mark.parametrize(
    "name", [name for name in continuations.REPEATABLE_NAMES if name != "queue-files"]
)
def test_repeated_command_finds_artifact_up_to_date(call_in_copy, name):
    expected_version = EXPECTED["repeat_command"][name]
    # The first run stores these in the current layout, or has new readers, features or defaults.
    if name in ("queue", "ledger", "mentions", "ppi-hsieh", "corpus", "inputs/training-corpus"):
        expected_version += 1
        assert call_in_copy(continuations.repeat_command, name) == expected_version
    assert call_in_copy(continuations.repeat_command, name) == expected_version


def test_repeated_mine_scores_queue_again_with_retrained_starter(call_in_copy):
    """`queue-files` was mined with the release's `starter:ppi`, which is one of its inputs."""
    next_version = EXPECTED["repeat_command"]["queue-files"] + 1
    assert call_in_copy(continuations.repeat_command, "queue-files") == next_version
    assert call_in_copy(continuations.repeat_command, "queue-files") == next_version


def test_follow_continues_queue_that_pins_retrained_starter(call_in_copy, workspace):
    stored_ids = {paper["id"] for paper in litmine.Queue.open(workspace / "queue-files")}
    call_in_copy(run_json_command, "mine ./inputs/search-2.nbib --follow --out ./queue-files")
    queue = litmine.Queue.open(workspace / "queue-files")
    assert {paper["id"] for paper in queue} == stored_ids | {"900009003"}
    assert litmine.Artifact.open("starter:ppi").to_input() in queue.artifact.manifest.inputs


@pytest.mark.parametrize("name", ARTIFACT_NAMES)
def test_prune_keeps_latest_version_intact(call_in_copy, name):
    deleted_paths = call_in_copy(prune_artifact, name)
    assert deleted_paths == EXPECTED["prune_artifact"][name]
    if deleted_paths:
        assert_matches(call_in_copy(observe_artifact, name), EXPECTED["observe_artifact"][name])


@pytest.mark.parametrize(
    ("continuation", "expected_values"),
    [
        (continuations.refresh_corpus, {"counts": {"refresh.files_read": 5, "refresh.added": 2}}),
        (continuations.resume_corpus, {"counts": {"refresh.files_read": 4, "documents": 7}}),
        (continuations.refresh_parsed, {"counts": {"newly_parsed_tokens": 494, "tokens": 494}}),
        (continuations.resume_parsed, {"counts": {"newly_parsed_tokens": 0, "tokens": 402}}),
        (continuations.refresh_pairs, {"version": 3, "written_shard_count": 1}),
        (continuations.embed_pairs, {"word_count": 58}),
        (continuations.follow_queue, {"counts": {"scored.papers": 9, "carried_over": 5}}),
        (continuations.rerank_queue, {"counts": {"scored.papers": 7, "papers": 7}}),
        (continuations.mine_new_queue, {"counts": {"papers": 5, "dropped.decided": 2}}),
        (continuations.carry_over_papers, {"counts": {"papers": 3, "carried_over": 2}}),
        (continuations.extend_lexicon, {"counts": {"seed": 10, "discarded": 1}}),
        (continuations.resume_embedding_search, {"counts": {"trials": 2, "resumed": 2}}),
        (continuations.resume_context_search, {"counts": {"trials": 5, "resumed": 5}}),
        (continuations.resume_crossval, {"version": 3, "written_folds": []}),
    ],
    ids=lambda value: getattr(value, "__name__", "output"),
)
def test_command_continues_from_stored_artifact(call_in_copy, continuation, expected_values):
    output = call_in_copy(continuation)
    assert_matches(output, expected_values)
    expected = EXPECTED["continuations"][continuation.__name__]
    if "scored.papers" in expected.get("counts", ()):
        # Version 1 predictions are mined again, and the bundled dictionary changes the counts.
        counts = expected["counts"].items()
        expected = expected | {"counts": {k: v for k, v in counts if not k.startswith("scored.")}}
    if continuation is continuations.follow_queue:  # version 1 counted only recent papers
        expected["counts"]["dropped.decided"] = 2
    if continuation is continuations.rerank_queue:  # version 1 carried nothing over without flags
        expected["counts"]["carried_over"] = len(expected["papers"])
        expected["papers"] = [paper | {"carried_over": True} for paper in expected["papers"]]
    assert_matches(output, expected)


@pytest.mark.parametrize(
    "continuation", [continuations.extend_ledger, continuations.decide_workbook]
)
def test_decide_gives_recorded_decisions(call_in_copy, continuation):
    """The event counts differ, because a repeated workbook adds its pairs' fields to the ledger."""
    output, expected = call_in_copy(continuation), EXPECTED["continuations"][continuation.__name__]
    counts = {name: count for name, count in expected["counts"].items() if "decisions" not in name}
    assert_matches(output, {"version": expected["version"], "counts": counts})
    for name in ("papers", "pairs"):
        actual_rows, expected_rows = (
            {
                (row["id"], row.get("pair"), row["accepted"])
                for row in rows
                if row["accepted"] is not None
            }
            for rows in (output[name], expected[name])
        )
        assert actual_rows == expected_rows


@pytest.mark.parametrize("name", ["queue", "queue-files"])
def test_version_1_pair_keys_identify_migrated_pairs(extracted_archive, name):
    expected = json.loads(EXPECTED_OUTPUT.read_text())["observe_artifact"][name]["pair_keys"]
    queue = litmine.Queue.open(extracted_archive / name)
    assert [
        [paper["id"], get_pair_keys(pair)[1]] for paper in queue for pair in paper["pairs"]
    ] == expected


def test_decisions_export_has_every_version_1_row(extracted_archive, tmp_path):
    litmine.export(extracted_archive / "ledger", "decisions", path := tmp_path / "decisions.csv")
    names = ("id", "pair", "curator", "accepted", "recorded", "note", "file", "title", "abstract")
    rows = EXPECTED["observe_artifact"]["ledger"]["decisions"]
    expected = [{name: str(row[name]) for name in names} for row in rows]
    assert_matches(list(csv.DictReader(path.read_text().splitlines())), expected)


def test_follow_uses_pinned_model_version(call_in_copy, workspace):
    call_in_copy(continuations.follow_queue)
    assert litmine.Artifact.open(workspace / "triage").manifest.version == 2
    models = litmine.Artifact.open(workspace / "queue").manifest.state["models"]
    assert f"{WORKSPACE}/triage@1" in models


@pytest.mark.parametrize(
    ("name", "continuation"),
    [
        ("corpus", continuations.refresh_corpus),
        ("parsed", continuations.refresh_parsed),
        ("pairs", continuations.refresh_pairs),
        ("queue", continuations.follow_queue),
        ("ledger", continuations.extend_ledger),
    ],
    ids=lambda value: getattr(value, "__name__", value),
)
def test_new_version_keeps_version_1_data_readable(call_in_copy, name, continuation):
    """Version 2 is the release's last. After `prune`, version 3 must keep the files it reuses."""
    call_in_copy(continuation)
    assert_matches(call_in_copy(observe_artifact, f"{name}@2"), EXPECTED["observe_artifact"][name])
    output = call_in_copy(observe_artifact, name)
    assert "versions/000002.json" in call_in_copy(prune_artifact, name)
    assert call_in_copy(observe_artifact, name) == output
