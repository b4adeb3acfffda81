"""Run each stage through `make cluster-up` and the submit targets, on S3.

The text is replicated as in `scale`. A Spark worker is killed during the largest build.
"""

import json
import os
import re
import shutil
import subprocess
import time
from collections import defaultdict
from contextlib import contextmanager, suppress

import psutil

from infra.cluster import ProcessRegistry
from tests.benchmarks.harness import ResultRow
from tests.benchmarks.scale import write_replicated_text
from tests.support import DATA_DIRECTORY, LITMINE_EXECUTABLE, PROJECT_ROOT, write_file

DAY_PATH = DATA_DIRECTORY / "pubmed" / "sets" / "genia.xml.gz"
KILLED_WORKER, KILL_AT_PERCENT = "spark-worker-2", 30
ROLE_PATTERNS = {
    "driver": "litmine_jobs job",
    "Python worker": "pyspark.daemon",
    "Ray worker": "ray::",
    "JVM": "java",
    "S3 server": "weed server",
}
PIPELINE = """
out = "s3://litmine/{name}"
[corpus]
inputs = ["s3://litmine/{name}-input"]
[parse]
source = "stage:corpus"
[pairs]
source = "stage:parse"
[embed]
source = "stage:corpus"
epochs = 1
{embed_settings}
[mine]
inputs = "stage:corpus"
top = 100
"""
UPLOAD_CODE = """
import sys, pathlib
from litmine.store.s3 import upload_file
for path in map(pathlib.Path, sys.argv[2:]):
    upload_file(path, f"litmine/{sys.argv[1]}-input/{path.name}")
"""


class BenchmarkCluster:
    def __init__(self, directory):
        self.directory, self.state_directory = directory, directory / "cluster"

    def start_make(self, *arguments):
        return subprocess.Popen(
            ["make", "-s", *arguments, f"CLUSTER={self.state_directory}"],
            cwd=PROJECT_ROOT,
            env=os.environ | {"MAKEFLAGS": "", "ARGS": ""},
            stdout=(self.directory / "make.log").open("w"),
            stderr=subprocess.STDOUT,
        )

    def read_log(self):
        return (self.directory / "make.log").read_text()

    def run_with_env(self, *command):
        script = ["sh", "-c", '. "$0" && exec "$@"', self.state_directory / "env", *command]
        return subprocess.check_output(script, text=True)

    def upload_inputs(self, name, paths):
        self.run_with_env(LITMINE_EXECUTABLE.with_name("python"), "-c", UPLOAD_CODE, name, *paths)

    def restart_worker(self):
        """Kill a Spark worker and its tasks, and start another as a cluster manager would."""
        registry = ProcessRegistry(self.state_directory)
        worker = registry.get_running()[KILLED_WORKER]
        command, environment = worker.cmdline(), worker.environ()
        for process in (worker, *worker.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                process.kill()
        registry.start_process(KILLED_WORKER, command, environment)

    def sample_memory(self, peak_mb_by_role):
        for daemon in ProcessRegistry(self.state_directory).get_running().values():
            for process in (daemon, *daemon.children(recursive=True)):
                with suppress(psutil.Error):
                    command, rss_mb = " ".join(process.cmdline()), process.memory_info().rss / 1e6
                    roles = (role for role, text in ROLE_PATTERNS.items() if text in command)
                    if role := next(roles, None):
                        peak_mb_by_role[role] = max(peak_mb_by_role[role], rss_mb)

    def measure_job(self, label, name, stage, *, kill_worker=False, algorithm="sgns"):
        embed_settings = f'algorithm = "{algorithm}"\n' + (
            "" if algorithm == "elmo" else "dim = 100"
        )
        pipeline = PIPELINE.format(name=name, embed_settings=embed_settings)
        conf = write_file(self.directory / f"{name}.toml", pipeline)
        start_time, peak_mb_by_role = time.perf_counter(), defaultdict(float)
        job = self.start_make(f"submit-{stage}", f"CONF={conf}")
        while job.poll() is None:
            time.sleep(2)
            self.sample_memory(peak_mb_by_role)
            percentages = map(int, re.findall(r": (\d+)%", self.read_log()))
            if kill_worker and max(percentages, default=0) >= KILL_AT_PERCENT:
                self.restart_worker()
                kill_worker = False
                yield ResultRow(
                    f"{label}, worker killed at second", time.perf_counter() - start_time
                )
        assert job.returncode == 0, self.read_log()
        yield ResultRow(f"{label}, seconds", time.perf_counter() - start_time)
        for role, peak_mb in peak_mb_by_role.items():
            yield ResultRow(f"{label}, peak MB of one {role}", peak_mb)
        uri = f"s3://litmine/{name}/{stage}"
        manifest = json.loads(self.run_with_env(LITMINE_EXECUTABLE, "show", uri, "--json"))
        for step, seconds in manifest["timings"].items():
            yield ResultRow(f"{label}, seconds of {step}", seconds)
        counts = manifest["counts"]
        for key in ("documents", "tokens", "words", "backlog"):
            if key in counts:
                yield ResultRow(f"{label}, {key}", counts[key])
        stored_files = (self.state_directory / "bucket").glob("*.dat")
        yield ResultRow(
            f"{label}, GB in the bucket", sum(p.stat().st_size for p in stored_files) / 1e9
        )


@contextmanager
def run_cluster(directory):
    shutil.rmtree(directory, ignore_errors=True)
    directory.mkdir(parents=True)
    cluster = BenchmarkCluster(directory)
    try:
        assert cluster.start_make("cluster-up").wait() == 0, cluster.read_log()
        yield cluster
    finally:
        cluster.start_make("cluster-down").wait()


def benchmark_scale(work_directory, full_size):
    """The full size needs 60 GB of free disk."""
    gigabytes = 30 if full_size else 1
    if not (text_directory := work_directory / f"text-{gigabytes}").exists():
        write_replicated_text(text_directory, gigabytes)
    paths = sorted(text_directory.iterdir())
    with run_cluster(work_directory / "cluster-scale") as cluster:
        paths_by_name = {"tenth": paths[: len(paths) // 10], "all": paths}
        for name, selected_paths in paths_by_name.items():
            cluster.upload_inputs(name, selected_paths)
        shutil.rmtree(text_directory)
        for name, label in (("tenth", f"{gigabytes / 10:g} GB"), ("all", f"{gigabytes} GB")):
            yield from cluster.measure_job(
                f"corpus of {label}", name, "corpus", kill_worker=name == "all"
            )
            cluster.upload_inputs(name, [DAY_PATH])
            yield from cluster.measure_job(f"refresh of {label}", name, "corpus")
            yield from cluster.measure_job(f"embed of {label}", name, "embed")


def benchmark_stages(work_directory, full_size):
    """Measure the stages that would take hours on 30 GB. The full size takes about 35 minutes."""
    if not (text_directory := work_directory / "text-1").exists():
        write_replicated_text(text_directory, 1)
    input_count = None if full_size else 1
    paths_by_name = {
        "papers": sorted((DATA_DIRECTORY / "text").glob("*.xz"))[::2][:input_count],
        "text": sorted(text_directory.iterdir())[:input_count],
        "abstracts": [DAY_PATH],
    }
    with run_cluster(work_directory / "cluster-stages") as cluster:
        for name, paths in paths_by_name.items():
            cluster.upload_inputs(name, paths)
            yield from cluster.measure_job(f"corpus of {name}", name, "corpus")
        for name, stage in (("papers", "mine"), ("text", "parse"), ("text", "pairs")):
            yield from cluster.measure_job(f"{stage} of {name}", name, stage)
        for name, algorithm in (("papers", "fasttext"), ("papers", "glove"), ("abstracts", "elmo")):
            label = f"{algorithm} of {name}"
            yield from cluster.measure_job(label, name, "embed", algorithm=algorithm)
