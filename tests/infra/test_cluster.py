"""The make targets against `make cluster-up`: standalone Spark, Ray and SeaweedFS."""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
import requests

from infra.cluster import ProcessRegistry, reserve_ports
from litmine_jobs.cluster_settings import PACKAGE_DIRECTORIES
from tests.support import (
    LITMINE_EXECUTABLE,
    LOOPBACK_ADDRESSES,
    PROJECT_ROOT,
    open_browser_page,
    run_litmine,
    wait_until,
    write_file,
)

pytestmark = pytest.mark.timeout(900)

# Appended only to the submitted code, so a marker file proves that a process imported that copy.
IMPORT_MARKER_CODE = """
import os, pathlib
_role = "spark" if "SPARK_EXECUTOR_DIRS" in os.environ else "ray" if "RAY_JOB_ID" in os.environ else "other"
pathlib.Path({directory!r}, f"{{_role}}-{{os.getpid()}}").write_text(__file__)
"""


class LocalCluster:
    def __init__(self, directory):
        self.directory, self.state_directory, self.marker_directory = (
            directory,
            directory / "cluster",
            directory / "markers",
        )
        self.marker_directory.mkdir()
        for package in PACKAGE_DIRECTORIES:
            shutil.copytree(package, directory / "code" / package.name)
        with (directory / "code" / "litmine" / "errors.py").open("a") as source:
            source.write(IMPORT_MARKER_CODE.format(directory=str(self.marker_directory)))

    def start_make(self, *arguments):
        return subprocess.Popen(
            ["make", "-s", *arguments, f"CLUSTER={self.state_directory}"],
            cwd=PROJECT_ROOT,
            env=os.environ
            | {"PYTHONPATH": str(self.directory / "code"), "MAKEFLAGS": "", "ARGS": ""},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def run_make(self, *arguments, check=True):
        output, _ = (process := self.start_make(*arguments)).communicate()
        assert (process.returncode == 0) == check, output
        assert "Traceback" not in output
        return output

    def run_with_env(self, *command):
        script = ["sh", "-c", f'. {self.state_directory}/env && exec "$@"', "sh", *command]
        return subprocess.check_output(script, text=True)

    def list_processes(self):
        daemons = ProcessRegistry(self.state_directory).get_running().values()
        return [
            *daemons,
            *(child for daemon in daemons for child in daemon.children(recursive=True)),
        ]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    cluster = LocalCluster(tmp_path_factory.mktemp("cluster"))
    with subprocess.Popen(["sleep", "9999"]) as unrelated_process:
        try:
            cluster.addresses = cluster.run_make("cluster-up")
            yield cluster
        finally:
            cluster_processes = cluster.list_processes()
            cluster.run_make("cluster-down")
            unrelated_process_survived = unrelated_process.poll() is None
            unrelated_process.kill()
    assert unrelated_process_survived
    assert not [
        process
        for process in cluster_processes
        if process.is_running() and process.status() != "zombie"
    ]


@pytest.fixture(scope="module")
def pipeline(cluster):
    """Run the full pipeline, and kill one of the two Spark workers and its tasks partway."""
    job, listen_addresses, commands = cluster.start_make("submit-pipeline"), set(), set()
    spark_worker, lines = (
        ProcessRegistry(cluster.state_directory).get_running()["spark-worker-2"],
        [],
    )
    for line in job.stdout:
        lines.append(line)
        if line == "[parsed]\n":
            descendants = spark_worker.children(recursive=True)
            assert len(descendants) > 1, "the worker must have an executor with Python processes"
            for process in (spark_worker, *descendants):
                with suppress(psutil.NoSuchProcess):
                    process.kill()
        for process in (
            cluster.list_processes() if line.startswith(("[", "Epoch 1", "Trial 1")) else ()
        ):
            with suppress(psutil.Error):
                commands.add(" ".join(process.cmdline()))
                listen_addresses |= {
                    connection.laddr.ip
                    for connection in process.net_connections()
                    if connection.status == "LISTEN"
                }
    assert job.wait() == 0, "".join(lines)
    return {"log": "".join(lines), "listening": listen_addresses, "commands": commands}


def test_cluster_output_matches_single_process(cluster, pipeline, sample_corpus, sample_pairs):
    def export_corpus(run, corpus):
        return run("export", corpus, "--format", "jsonl")

    cluster_export = export_corpus(
        lambda *arguments: cluster.run_with_env(LITMINE_EXECUTABLE, *arguments),
        "s3://litmine/demo/corpus",
    )
    assert cluster_export == export_corpus(
        lambda *arguments: run_litmine(*arguments).stdout, sample_corpus
    )
    pairs = json.loads(
        cluster.run_with_env(LITMINE_EXECUTABLE, "show", "s3://litmine/demo/pairs", "--json")
    )
    assert pairs["counts"] == json.loads((sample_pairs / "manifest.json").read_text())["counts"]
    queue = cluster.run_with_env(
        LITMINE_EXECUTABLE, "export", "s3://litmine/demo/queue", "--format", "jsonl"
    )
    papers = [json.loads(line) for line in queue.splitlines()]
    assert len(papers) == 100
    assert any(paper["pairs"] for paper in papers)


def test_workers_import_uploaded_copy_of_submitted_code(cluster, pipeline):
    for role in ("spark", "ray"):
        files = {path.read_text() for path in cluster.marker_directory.glob(f"{role}-*")}
        assert files
        assert not any(Path(file).is_relative_to(cluster.directory / "code") for file in files)


def test_cluster_listens_on_loopback_and_leaks_no_secret(cluster, pipeline):
    assert pipeline["listening"] <= LOOPBACK_ADDRESSES
    secret_files = ("credentials", "ray-token", "spark-defaults.conf")
    secrets = re.findall(
        "[0-9a-f]{32}",
        " ".join((cluster.state_directory / name).read_text() for name in secret_files),
    )
    code = (
        "from litmine.store.location import Location\n"
        "for entry in Location('s3://litmine').iter_files():\n"
        "    if entry.location.name == 'manifest.json': print(entry.location.read())"
    )
    logs = [
        *cluster.state_directory.glob("cache/logs/*"),
        *cluster.state_directory.glob("spark/*/*/*/stderr"),
        *cluster.state_directory.glob("spark-*.log"),
        *cluster.state_directory.glob("ray/session_latest/logs/*.*"),
    ]
    visible_texts = [
        cluster.run_with_env(sys.executable, "-c", code),
        pipeline["log"],
        *pipeline["commands"],
    ]
    visible_texts += [path.read_text(errors="replace") for path in logs]
    assert len(secrets) == 4
    assert not [secret for secret in secrets for text in visible_texts if secret in text]


def test_dashboard_shows_job_trial_and_worker_names_and_loss(cluster, pipeline):
    address = re.search(r"http://\S+", cluster.run_make("dashboard"))[0].partition("/#")[0]
    with open_browser_page() as page:
        page.goto(f"{address}/#/jobs")
        page.get_by_label("Authentication Token", exact=True).fill(
            (cluster.state_directory / "ray-token").read_text()
        )
        page.keyboard.press("Enter")
        page.get_by_text(re.compile(r"^pipeline-\d{8}")).first.wait_for()
        page.goto(f"{address}/#/actors")
        page.get_by_label("repr", exact=True).fill("window")
        page.get_by_text(re.compile("window.5")).first.wait_for()
        page.get_by_label("repr", exact=True).fill("rank 1")
        page.get_by_role("row").filter(has_text="ppi, rank 1 of 2").get_by_role(
            "link"
        ).first.click()
        page.get_by_text(re.compile(r"Epoch 1: loss \d")).first.wait_for()


def test_submit_refresh_skips_training_and_scored_papers(cluster, pipeline):
    output = cluster.run_make("submit-refresh")
    assert re.findall(r"(?m)^\[(\w+)]$", output) == ["sample", "corpus", "queue"]
    assert re.search(r"scored.papers +0\n", cluster.run_make("logs"))


def test_prometheus_has_ray_metrics_progress_and_refresh_age(cluster, pipeline):
    address = re.search(r"Prometheus +(\S+)", cluster.addresses)[1]

    def query_value(expression):
        def fetch_results():
            response = requests.get(f"{address}/api/v1/query", {"query": expression}, timeout=10)
            return response.json()["data"]["result"]

        wait_until(fetch_results)
        return float(fetch_results()[0]["value"][1])

    assert query_value("ray_node_cpu_count") >= 1
    assert query_value('litmine_stage_documents{stage="corpus"}') == 2000
    assert query_value('litmine_progress_per_second{unit="items"}') > 0
    assert query_value('litmine_loss{unit="examples"}') > 0
    assert 0 <= query_value('litmine_refresh_age_seconds{pipeline="cluster"}') < 900


def test_submit_reports_cause_of_failed_job(cluster):
    conf = write_file(
        cluster.directory / "bad.toml",
        'out = "s3://litmine/bad"\n[corpus]\ninputs = "s3://litmine/no"',
    )
    output = cluster.run_make("submit-corpus", f"CONF={conf}", check=False)
    assert re.search(r"litmine: corpus-\S+ failed: s3://litmine/no: no such file", output)
    error_output = cluster.run_make(
        "submit-corpus", f"CONF={conf}", "ARGS=--out /here", check=False
    )
    assert "object storage" in error_output


def test_status_and_stop_manage_running_job(cluster, pipeline):
    long_running_stage = '[embed]\nsource = "s3://litmine/demo/corpus"\nepochs = 1000000'
    conf = write_file(
        cluster.directory / "endless.toml", f'out = "s3://litmine/endless"\n{long_running_stage}'
    )
    name = re.search(
        r"embed-\S+\b", cluster.run_make("submit-embed", f"CONF={conf}", "ARGS=--no-wait")
    )[0]
    wait_until(lambda: re.search(f"{name} +running", cluster.run_make("status")))
    assert name in cluster.run_make("stop")
    assert re.search(f"{name} +stopped", cluster.run_make("status"))


def test_reserved_port_is_open_to_a_server_and_is_not_assigned_again():
    (port,) = reserve_ports(1)
    with socket.socket() as other_socket, pytest.raises(OSError, match="in use"):
        other_socket.bind(("127.0.0.1", port))
    with socket.create_server(("127.0.0.1", port)), socket.create_connection(("127.0.0.1", port)):
        assert port not in reserve_ports(100)
