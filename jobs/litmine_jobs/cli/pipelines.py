"""Commands that run pipeline files, locally or on a cluster."""

import sys
import webbrowser
from contextlib import AbstractContextManager
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter, validators

from litmine.errors import LitmineError
from litmine_jobs.cli.demo_summary import DemoResult
from litmine_jobs.cluster_settings import ClusterAddresses, is_ray_job
from litmine_jobs.pipeline import Pipeline, read_pipeline

if TYPE_CHECKING:
    from litmine_jobs.ray_jobs import JobClient

ConfFlag = Annotated[
    str | None,
    Parameter(help="A pipeline file with the cluster's address. Default: from the environment."),
]
SetFlag = Annotated[
    list[str] | None, Parameter(help="Values for the file's [parameters], each as NAME=VALUE.")
]


def run(
    file: str,
    stages: list[str] | None = None,
    /,
    *,
    out: str | None = None,
    set: SetFlag = None,
    dry_run: Annotated[bool, Parameter(negative=())] = False,
) -> Any:
    """Run the stages of a pipeline file, skipping those that are up to date.

    Args:
        file: A TOML file.
        stages: The stages to run, by name or by command. 'refresh' fetches, updates the corpus,
            and mines the new papers with the models of the previous queue.
        out: The directory or s3:// URI for the stages' artifacts, overriding the file's 'out'.
        dry_run: Check the inputs, and list the stages that would run and those that are cached.
    """
    pipeline = read_pipeline(file, out, assignments=set or ()).select_stages(stages or ())
    if dry_run:
        from litmine_jobs.pipeline.dry_run import plan_stages

        return plan_stages(pipeline)
    return pipeline.run()


def demo(*, out: str = "litmine-demo", workers: int = 1) -> Any:
    """Run the full pipeline on a small synthetic sample. It downloads nothing.

    Args:
        out: The directory or s3:// URI for the artifacts.
        workers: The number of training processes. More than one requires Horovod.
    """
    file = str(files("litmine_jobs") / "demo.toml")
    return DemoResult(read_pipeline(file, out, {"model": {"workers": workers}}).run())


def submit(
    file: str,
    stages: list[str] | None = None,
    /,
    *,
    out: str | None = None,
    set: SetFlag = None,
    wait: bool = True,
) -> Any:
    """Run a pipeline file on the cluster that the file or the environment specifies.

    With a Ray Jobs address it runs as a Ray job. With only a Spark master, the driver runs locally.

    Args:
        file: A TOML file.
        stages: The stages to run, as for 'run'.
        out: The s3:// URI for the stages' artifacts, overriding the file's 'out'.
        wait: Follow the job's log until it ends, and exit with its status.
    """
    pipeline = read_pipeline(file, out, assignments=set or ()).select_stages(stages or ())
    if pipeline.master and not pipeline.ray_jobs:
        return pipeline.run()
    with _open_job_client(pipeline) as client:
        name = client.submit_pipeline(pipeline, stages or ())
        return client.wait_for_job(name) if wait else {"job": name}


def gpu_check(
    *,
    conf: ConfFlag = None,
    workers: Annotated[int | None, Parameter(validator=validators.Number(gte=1))] = None,
    device: Literal["cuda", "cpu"] = "cuda",
) -> Any:
    """Train a few steps on every GPU under Horovod, check the weights, and print the scaling.

    It runs on the configured cluster, or on this machine if there is none.

    Args:
        workers: The number of workers to compare with one. Default: one per GPU in the Ray cluster.
        device: 'cuda' checks NCCL on GPUs, and 'cpu' checks Gloo on CPUs.
    """
    addresses = _read_addresses(conf)
    if addresses.ray_jobs and not is_ray_job():
        flags = ["--device", device, *(["--workers", str(workers)] if workers else [])]
        with _open_job_client(addresses) as client:
            return client.wait_for_job(
                client.submit_command("gpu-check", conf or "", ["gpu-check", *flags])
            )
    from litmine_jobs.horovod.check import check_cluster

    return check_cluster(addresses.ray_address, workers, device)


def job(plan: Path, /) -> Any:
    """Run a pipeline that was serialized to JSON. This is the entry point of a submitted job."""
    return Pipeline.model_validate_json(plan.read_bytes()).run()


def status(*, conf: ConfFlag = None) -> Any:
    """List the most recent jobs."""
    with _open_job_client(_read_addresses(conf)) as client:
        return client.list_statuses()


def logs(name: str | None = None, /, *, conf: ConfFlag = None) -> None:
    """Show a job's log, and follow it while the job runs.

    Args:
        name: The job's name. Default: the most recent job.
    """
    with _open_job_client(_read_addresses(conf)) as client:
        client.follow_log(name or client.get_latest_name())


def stop(name: str | None = None, /, *, conf: ConfFlag = None) -> Any:
    """Stop a job. If it is submitted again, it resumes from its completed work.

    Args:
        name: The job's name. Optional if only one job is running.
    """
    with _open_job_client(_read_addresses(conf)) as client:
        return {"stopped": client.stop_job(name)}


def dashboard(*, conf: ConfFlag = None) -> Any:
    """Print the address of Ray's dashboard, and open it if stdout is a terminal."""
    with _open_job_client(addresses := _read_addresses(conf)):
        address = f"{addresses.ray_jobs}/#/jobs"
    if sys.stdout.isatty():
        webbrowser.open(address)
    return {"dashboard": address}


def _read_addresses(conf: str | None) -> ClusterAddresses:
    return read_pipeline(conf) if conf else ClusterAddresses()


def _open_job_client(addresses: ClusterAddresses) -> AbstractContextManager[JobClient]:
    if not addresses.ray_jobs:
        raise LitmineError(
            "No Ray Jobs address is set. Set RAY_API_SERVER_ADDRESS, or ray_jobs in a pipeline "
            "file, to the dashboard's URL. `make cluster-up` starts one on this machine."
        )
    from litmine_jobs.ray_jobs import connect_job_client

    return connect_job_client(addresses.ray_jobs)
