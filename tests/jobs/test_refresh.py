"""The scheduled refresh, against a loopback server with NCBI's directory layout."""

import subprocess
from datetime import date
from functools import partial

import pytest

import litmine
from litmine.corpus.build import build_corpus
from litmine.curation import mine
from litmine.curation.report import page
from litmine.store.artifact import Artifact
from litmine.store.manifest import BuildSpec
from litmine.store.transaction import ArtifactTransaction
from litmine_jobs.pipeline import read_pipeline
from tests.http_server import publish_pubmed_file
from tests.support import LITMINE_EXECUTABLE, build_citation_xml, run_litmine_json, write_file


@pytest.fixture
def conf(site, tmp_path):
    publish_pubmed_file(
        site, "/baseline/pubmed26n0001.xml.gz", build_citation_xml(1), build_citation_xml(2)
    )
    stages = f"""
        [pubmed]
        command = "fetch"
        what = "pubmed"
        server = "{site.url}"
        [corpus]
        inputs = "stage:pubmed"
        [queue]
        command = "mine"
        inputs = "stage:corpus"
    """
    return write_file(tmp_path / "refresh.toml", stages)


@pytest.fixture
def refresh(conf, tmp_path, monkeypatch):
    def run_refresh(day, **queue_overrides):
        build_corpus_on_day = partial(build_corpus, today=date(2027, 1, day))
        monkeypatch.setattr(litmine, "build_corpus", build_corpus_on_day)
        pipeline = read_pipeline(str(conf), str(tmp_path / "out"), {"queue": queue_overrides})
        return litmine.Queue(pipeline.select_stages(["refresh"]).run()["queue"])

    return run_refresh


def publish_update(site, file_number):
    publish_pubmed_file(
        site,
        f"/updatefiles/pubmed26n{file_number:04d}.xml.gz",
        build_citation_xml(10 * file_number),
    )


def get_new_paper_ids(queue):
    return sorted(paper["id"] for paper in queue if not paper["carried_over"])


def test_refresh_without_updates_requests_two_listings_and_writes_nothing(site, refresh, tmp_path):
    first_queue = refresh(1)
    modification_times, site.requests[:] = (
        {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*")},
        [],
    )
    assert refresh(2) == first_queue
    assert len(site.requests) == 2
    assert {
        path: path.stat().st_mtime_ns for path in tmp_path.rglob("*") if path.is_file()
    }.items() <= modification_times.items()


def test_refresh_includes_updates_from_missed_and_failed_runs(site, refresh, monkeypatch):
    assert get_new_paper_ids(refresh(1, since=date(2027, 1, 2))) == []
    publish_update(site, 2)
    with monkeypatch.context() as patcher:
        patcher.setattr(mine, "select_papers", None)
        with pytest.raises(TypeError):
            refresh(2, since=date(2027, 1, 2))
    publish_update(site, 3)
    publish_update(site, 4)
    assert get_new_paper_ids(refresh(6, since=date(2027, 1, 2))) == ["20", "30", "40"]
    publish_update(site, 5)
    queue = refresh(7, since=date(2027, 1, 2))
    assert (len(queue), get_new_paper_ids(queue)) == (4, ["50"])
    assert queue.artifact.manifest.counts["scored.papers"] == 1
    assert len(list(queue.artifact.files.iter_record_files())) == 3, (
        "expected one completion record per mined shard"
    )


def test_refresh_pins_model_version_until_another_is_specified(
    site, refresh, sample_triage, tmp_path
):
    def store_model(version, trained):
        transaction = ArtifactTransaction(
            tmp_path / "model", BuildSpec("triage", version, trained.manifest.settings, [])
        )
        files = {
            name: transaction.files.copy_file(file, trained.files)
            for name, file in trained.manifest.files.items()
        }
        transaction.commit(files, metrics=trained.manifest.metrics, state=trained.manifest.state)

    def refresh_and_get_model(day, model):
        publish_update(site, day)
        return refresh(day, model=model).artifact.manifest.state["models"][-1]

    store_model(1, Artifact.open(sample_triage))
    assert refresh_and_get_model(2, "model").endswith("model@1")
    store_model(2, Artifact.open(sample_triage))
    assert refresh_and_get_model(3, "model").endswith("model@1")
    assert refresh_and_get_model(4, "model@2").endswith("model@2")


def test_refresh_rewrites_report_after_crash(site, refresh, monkeypatch):
    refresh(1)
    publish_update(site, 2)
    with monkeypatch.context() as patcher:
        patcher.setattr(page, "write_report", None)
        with pytest.raises(TypeError):
            refresh(2)
    assert b"Title 20" in refresh(2).report.read()


def test_concurrent_refreshes_commit_one_complete_result(site, conf, out):
    for file_number in range(2, 12):
        publish_update(site, file_number)
    command = [LITMINE_EXECUTABLE, "run", conf, "refresh", "--out", out]
    processes = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for _ in range(3)]
    exit_statuses = {process.wait() for process in processes}
    assert {0} <= exit_statuses <= {0, 75}
    assert run_litmine_json("show", f"{out}/queue", "--verify")["counts"]["papers"] == 12
    assert run_litmine_json("show", f"{out}/corpus", "--verify")["counts"]["documents"] == 12


def test_refresh_fails_and_preserves_queue_when_server_has_no_files(site, conf, refresh, tmp_path):
    first_queue = refresh(1)
    site.files.clear()
    command = [LITMINE_EXECUTABLE, "run", conf, "refresh", "--out", tmp_path / "out"]
    assert subprocess.run(command, check=False).returncode == 1
    assert litmine.Queue.open(tmp_path / "out" / "queue") == first_queue
