"""Run a cluster on loopback: Spark with two workers, Ray, SeaweedFS for S3, and Prometheus.

    python infra/cluster.py up|down STATE_DIRECTORY

STATE_DIRECTORY contains the bucket, the logs, the generated secrets, and `env`, a shell script
that exports the cluster's addresses.
"""

import json
import os
import secrets
import shlex
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from importlib.resources import files
from pathlib import Path

import boto3
import psutil
import requests
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from litmine.parallel import get_usable_core_count

HOST, BUCKET, SPARK_WORKER_COUNT = "127.0.0.1", "litmine", 2
_START_TIMEOUT_SECONDS = 180
_EXCLUDED_VARIABLE_PREFIXES = ("AWS_", "RAY_", "SPARK_", "PYSPARK_", "LITMINE_", "PYTHONPATH")
"""Variables with the caller's credentials and cluster addresses, which must not be inherited."""
_reserved_sockets: list[socket.socket] = []


def reserve_ports(count: int) -> list[int]:
    """Return free ports, which the system assigns to no other socket while this process lives.

    Each stays bound with SO_REUSEADDR and is not listening, so a server can still bind it. A port
    that is merely free can become an outgoing connection's before the server starts.
    """
    reservations = [socket.socket() for _ in range(count)]
    for reservation in reservations:
        reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        reservation.bind((HOST, 0))
    _reserved_sockets.extend(reservations)
    return [reservation.getsockname()[1] for reservation in reservations]


def prepare_seaweedfs_command(data_directory: Path, port: int) -> list[str]:
    data_directory.mkdir(exist_ok=True)
    port_options = [
        f"{service}.port{suffix}"
        for service in ("master", "volume", "filer")
        for suffix in ("", ".grpc")
    ]
    named_ports = zip([*port_options, "s3.port.grpc"], reserve_ports(7), strict=True)
    return [
        *("weed", "server", f"-dir={data_directory}", f"-ip={HOST}", f"-ip.bind={HOST}"),
        *("-master.telemetry=false", "-master.volumeSizeLimitMB=1024", "-volume.max=200"),
        "-master.peers=none",  # otherwise the only master waits 15 s or more for an election
        *("-s3", f"-s3.port={port}", "-s3.port.iceberg=0"),
        *(f"-{name}={port_number}" for name, port_number in named_ports),
    ]


def prepare_prometheus_commands(
    state_directory: Path, prometheus_port: int, pushgateway_port: int
) -> dict[str, list[str]]:
    """Write Prometheus's configuration, and return its command and the Pushgateway's."""
    ray_targets = state_directory / "ray" / "prom_metrics_service_discovery.json"
    config = {
        "global": {"scrape_interval": "5s", "evaluation_interval": "5s"},
        "rule_files": [str(Path(__file__).resolve().parent / "kubernetes/prometheus-rules.yml")],
        "scrape_configs": [
            {
                "job_name": "litmine",
                "honor_labels": True,
                "static_configs": [{"targets": [f"{HOST}:{pushgateway_port}"]}],
            },
            {
                "job_name": "ray",
                "authorization": {"credentials_file": str(state_directory / "ray-token")},
                "file_sd_configs": [{"files": [str(ray_targets)]}],
            },
        ],
    }
    (state_directory / "prometheus.yml").write_text(json.dumps(config))
    return {
        "prometheus": [
            *("prometheus", "--config.file=prometheus.yml", "--storage.tsdb.path=prometheus"),
            f"--web.listen-address={HOST}:{prometheus_port}",
        ],
        "pushgateway": [
            *("prometheus-pushgateway", "--persistence.file=pushgateway"),
            f"--web.listen-address={HOST}:{pushgateway_port}",
        ],
    }


def is_s3_writable(endpoint: str, access_key: str, secret_key: str) -> bool:
    """Return whether the S3 server at `endpoint` accepts a write. Create `BUCKET` if needed."""
    no_retry_config = Config(retries={"total_max_attempts": 1}, read_timeout=5, proxies={})
    session = boto3.Session(access_key, secret_key, region_name="us-east-1")
    client = session.client("s3", endpoint_url=endpoint, config=no_retry_config)
    try:
        if not client.list_buckets().get("Buckets"):
            client.create_bucket(Bucket=BUCKET)
        client.put_object(Bucket=BUCKET, Key="ready", Body=b"yes")
    except BotoCoreError, ClientError:
        return False
    return True


class ProcessRegistry:
    """Tracks daemons by PID and creation time, so that a reused PID is never signalled."""

    def __init__(self, state_directory: Path) -> None:
        self._state_directory, self._records_path = (
            state_directory,
            state_directory / "processes.json",
        )
        self.records = (
            json.loads(self._records_path.read_text()) if self._records_path.exists() else {}
        )

    def start_process(
        self, name: str, command: Sequence[object], environment: dict[str, str]
    ) -> None:
        with (self._state_directory / f"{name}.log").open("w") as log:
            process = psutil.Popen(
                list(map(str, command)),
                env=environment,
                cwd=self._state_directory,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        self.records[name] = process.pid, process.create_time()
        self._records_path.write_text(json.dumps(self.records))

    def get_running(self) -> dict[str, psutil.Process]:
        running = {}
        for name, (pid, create_time) in self.records.items():
            with suppress(psutil.NoSuchProcess):
                process = psutil.Process(pid)
                if abs(process.create_time() - create_time) < 2 and process.status() != "zombie":
                    running[name] = process
        return running

    def wait_until(self, name: str, is_ready: Callable[[], object]) -> None:
        deadline = time.monotonic() + _START_TIMEOUT_SECONDS
        while time.monotonic() < deadline and not (
            exited_names := self.records.keys() - self.get_running()
        ):
            with suppress(requests.RequestException):
                if is_ready():
                    return
            time.sleep(0.3)
        name = min(exited_names, default=name)
        sys.exit(f"{name} did not start. See {self._state_directory / name}.log")

    def stop_all(self) -> None:
        daemons = list(self.get_running().values())
        process_tree = [
            *daemons,
            *(child for daemon in daemons for child in daemon.children(recursive=True)),
        ]
        for send_signal, timeout in ((psutil.Process.terminate, 3), (psutil.Process.kill, 1)):
            for process in process_tree:
                with suppress(psutil.NoSuchProcess):
                    send_signal(process)
            _, process_tree = psutil.wait_procs(process_tree, timeout)
        self._records_path.unlink(missing_ok=True)
        self.records = {}


def start_cluster(state_directory: Path) -> None:
    """Start the cluster unless all of its daemons are running, and print its addresses."""
    state_directory.mkdir(parents=True, exist_ok=True)
    state_directory.chmod(0o700)
    processes = ProcessRegistry(state_directory)
    if not processes.records or processes.get_running().keys() != processes.records.keys():
        stop_cluster(state_directory)
        try:
            _start_daemons(state_directory, ProcessRegistry(state_directory))
        except BaseException:
            stop_cluster(state_directory)
            raise
    print((state_directory / "addresses").read_text())


def _start_daemons(state_directory: Path, processes: ProcessRegistry) -> None:
    from litmine_jobs import ray_workarounds  # noqa: PLC0415 (Ray is slow to import)

    s3_port, master_port, master_ui_port, gcs_port, dashboard_port, agent_port, client_port = (
        reserve_ports(7)
    )
    prometheus_port, pushgateway_port = reserve_ports(2)
    access_key, secret_key, token, spark_secret = (secrets.token_hex(16) for _ in range(4))
    credentials = {"accessKey": access_key, "secretKey": secret_key}
    identity = {"name": "litmine", "credentials": [credentials], "actions": ["Admin"]}
    config_files = {
        "credentials": (
            f"[default]\naws_access_key_id = {access_key}\naws_secret_access_key = {secret_key}\n"
        ),
        "s3.json": json.dumps({"identities": [identity]}),
        "ray-token": token,
        "spark-defaults.conf": (
            f"spark.authenticate true\nspark.authenticate.secret {spark_secret}\n"
            "spark.master.rest.enabled false\nspark.ui.killEnabled false\n"
            "spark.worker.cleanup.appDataTtl 3600\n"
        ),
    }
    for name, content in config_files.items():
        (state_directory / name).write_text(content)
    # Secrets are passed as file paths, so none appears in an environment or on a command line.
    client_environment = ray_workarounds.LOCAL_ONLY_ENVIRONMENT | {
        "AWS_ENDPOINT_URL": f"http://{HOST}:{s3_port}",
        "AWS_SHARED_CREDENTIALS_FILE": str(state_directory / "credentials"),
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "LITMINE_SPARK_MASTER": f"spark://{HOST}:{master_port}",
        "LITMINE_PUSHGATEWAY": f"http://{HOST}:{pushgateway_port}",
        "SPARK_CONF_DIR": str(state_directory),
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN_PATH": str(state_directory / "ray-token"),
    }
    environment = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(_EXCLUDED_VARIABLE_PREFIXES)
    }
    environment |= client_environment | {
        "HOME": str(ray_workarounds.create_ray_home(state_directory / "home")),
        "LITMINE_CACHE": str(state_directory / "cache"),
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "RAY_PROMETHEUS_HOST": f"http://{HOST}:{prometheus_port}",
        "RAY_GRAFANA_HOST": "DISABLED",  # or the dashboard would query whatever has port 3000
        "RAY_worker_niceness": "0",  # otherwise Spark's processes starve Ray's workers
        "SPARK_HOME": str(files("pyspark")),
        "SPARK_LOCAL_IP": HOST,
        "SPARK_LOCAL_HOSTNAME": HOST,
        "SPARK_DAEMON_JAVA_OPTS": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
    }

    storage_command = [
        *prepare_seaweedfs_command(state_directory / "bucket", s3_port),
        f"-s3.config={state_directory / 's3.json'}",
    ]
    processes.start_process("seaweedfs", storage_command, environment)
    spark_class = files("pyspark") / "bin" / "spark-class"
    master_options = f"--host {HOST} --port {master_port} --webui-port {master_ui_port}".split()
    command = [spark_class, "org.apache.spark.deploy.master.Master", *master_options]
    processes.start_process("spark-master", command, environment)
    # Ray's sockets need a short path. A private directory prevents auto-discovery by others.
    (state_directory / "ray").symlink_to(ray_temp_directory := tempfile.mkdtemp(prefix="ray-"))
    options = (
        f"--head --block --node-ip-address={HOST} --port={gcs_port} --dashboard-host={HOST} "
        f"--dashboard-port={dashboard_port} --dashboard-agent-listen-port={agent_port} "
        f"--ray-client-server-port={client_port} --min-worker-port=0 --max-worker-port=0 "
        f"--num-cpus={max(2, get_usable_core_count())} --object-store-memory={256 << 20}"
    )
    command = ["ray", "start", *options.split(), f"--temp-dir={ray_temp_directory}"]
    processes.start_process("ray", command, environment)
    commands = prepare_prometheus_commands(state_directory, prometheus_port, pushgateway_port)
    for name, monitoring_command in commands.items():
        processes.start_process(name, monitoring_command, environment)

    session = requests.Session()
    session.trust_env = False  # no proxy

    def count_spark_workers() -> int:
        return session.get(f"http://{HOST}:{master_ui_port}/json/", timeout=5).json()[
            "aliveworkers"
        ]

    def is_ray_ready() -> bool:
        address, headers = (
            f"http://{HOST}:{agent_port}/api/healthz",
            {"Authorization": f"Bearer {token}"},
        )
        return session.get(address, headers=headers, timeout=5).ok

    processes.wait_until("spark-master", lambda: count_spark_workers() == 0)
    for worker_number in range(1, SPARK_WORKER_COUNT + 1):
        core_count = max(1, get_usable_core_count() // SPARK_WORKER_COUNT)
        options = f"--host {HOST} --webui-port 0 --cores {core_count}"
        command = [
            *(spark_class, "org.apache.spark.deploy.worker.Worker", *options.split()),
            *(
                "--work-dir",
                state_directory / "spark" / str(worker_number),
                client_environment["LITMINE_SPARK_MASTER"],
            ),
        ]
        processes.start_process(f"spark-worker-{worker_number}", command, environment)
    processes.wait_until("spark-worker-1", lambda: count_spark_workers() == SPARK_WORKER_COUNT)
    processes.wait_until(
        "seaweedfs",
        lambda: is_s3_writable(client_environment["AWS_ENDPOINT_URL"], access_key, secret_key),
    )
    processes.wait_until("ray", is_ray_ready)
    for name, port in (("prometheus", prometheus_port), ("pushgateway", pushgateway_port)):
        processes.wait_until(name, partial(session.get, f"http://{HOST}:{port}/-/ready", timeout=5))

    client_environment["RAY_API_SERVER_ADDRESS"] = f"http://{HOST}:{dashboard_port}"
    conflicting_variables = (
        "AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY AWS_SESSION_TOKEN AWS_PROFILE RAY_AUTH_TOKEN"
    )
    export_lines = [
        f"export {name}={shlex.quote(value)}\n" for name, value in client_environment.items()
    ]
    (state_directory / "env").write_text(
        "".join([f"unset {conflicting_variables} AWS_ENDPOINT_URL_S3\n", *export_lines])
    )
    (state_directory / "addresses").write_text(
        f"Ray         http://{HOST}:{dashboard_port} "
        f"(its token is in {state_directory / 'ray-token'})\n"
        f"Spark       http://{HOST}:{master_ui_port}\n"
        f"Prometheus  http://{HOST}:{prometheus_port} (a data source for Grafana)\n"
        f"S3          s3://{BUCKET}, for a shell that has run: . {state_directory / 'env'}"
    )


def stop_cluster(state_directory: Path) -> None:
    """Stop the daemons and delete their temporary files. Keep the bucket and the logs."""
    ProcessRegistry(state_directory).stop_all()
    (state_directory / "env").unlink(missing_ok=True)
    if (ray_temp_directory := state_directory / "ray").is_symlink():
        shutil.rmtree(ray_temp_directory.resolve(), ignore_errors=True)
        ray_temp_directory.unlink()
    shutil.rmtree(state_directory / "spark", ignore_errors=True)


if __name__ == "__main__":
    {"up": start_cluster, "down": stop_cluster}[sys.argv[1]](Path(sys.argv[2]).resolve())
