"""Connect to Ray, or start a local instance that is restricted to loopback."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import ray

from litmine.errors import LitmineError
from litmine.parallel import get_usable_core_count
from litmine.store.blob_store import get_cache_directory
from litmine.training.devices import Device, get_gpus_per_worker
from litmine_jobs.cluster_settings import PACKAGE_DIRECTORIES, is_ray_job
from litmine_jobs.environment import override_environment
from litmine_jobs.ray_workarounds import create_ray_home, restrict_to_loopback

log = logging.getLogger(__name__)
_QUIET_LOGGING_OPTIONS = {"log_to_driver": False, "logging_level": logging.ERROR}


def build_runtime_env() -> dict[str, Any]:
    """Return the Ray `runtime_env` that uploads litmine's packages to the workers."""
    return {"py_modules": [str(package) for package in PACKAGE_DIRECTORIES]}


def get_ray_gpus_per_worker(device: Device, worker_count: int, *, is_local: bool) -> int:
    """Return the number of GPUs to request per worker.

    A remote cluster's current GPU count is not checked for `device="cuda"`, because its autoscaler
    may add GPUs on request.
    """
    if device == "cuda" and not is_local:
        return 1
    return get_gpus_per_worker(device, worker_count, ray.cluster_resources().get("GPU", 0))


@contextmanager
def ray_cluster(address: str | None, *, cpus: int = 1, dashboard: bool = False) -> Iterator[bool]:
    """Connect to Ray at `address`, or start a local instance with at least `cpus` CPUs.

    Yield whether the cluster consists of this machine only. An existing connection is reused.
    """
    if ray.is_initialized():
        yield ray.util.get_node_ip_address() == "127.0.0.1"
        return
    with ExitStack() as stack:
        # A Ray job already has the code. It stays connected, so that the dashboard lists all of its
        # tasks under one job.
        if not is_ray_job():
            stack.callback(ray.shutdown)
        if address:
            try:
                ray.init(
                    address,
                    runtime_env=None if is_ray_job() else build_runtime_env(),
                    **_QUIET_LOGGING_OPTIONS,
                )
            except (ConnectionError, ValueError) as error:
                raise LitmineError(f"Cannot connect to Ray at {address}: {error}") from error
        else:
            ray_home = create_ray_home(get_cache_directory() / "ray-home")
            with suppress(FileExistsError):
                (ray_home / ".aws").symlink_to(Path.home() / ".aws")
            stack.enter_context(restrict_to_loopback())
            with override_environment(HOME=str(ray_home), LITMINE_CACHE=str(get_cache_directory())):
                context = ray.init(
                    "local",
                    num_cpus=max(cpus, get_usable_core_count()),
                    include_dashboard=dashboard,
                    dashboard_host="127.0.0.1",
                    object_store_memory=256 << 20,  # data is exchanged through artifacts
                    _node_ip_address="127.0.0.1",
                    **_QUIET_LOGGING_OPTIONS,
                )
            if context.dashboard_url:
                token_path = ray_home / ".ray" / "auth_token"
                log.info(
                    "Ray dashboard: http://%s (its token is in %s)",
                    context.dashboard_url,
                    token_path,
                )
        yield ray.util.get_node_ip_address() == "127.0.0.1"
