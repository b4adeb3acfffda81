"""Behavior that Ray has no supported option for. Check each function when upgrading Ray."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ray._private import ray_constants  # noqa: TID251

from litmine_jobs.environment import override_environment

LOCAL_ONLY_ENVIRONMENT = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # `ray start` sends one report even when usage statistics are disabled.
    "RAY_USAGE_STATS_REPORT_URL": "disabled",
    # Otherwise Ray listens on the address that routes to a public DNS server, even if it is given
    # 127.0.0.1. Despite its name, the variable applies on Linux too.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
}


@contextmanager
def restrict_to_loopback() -> Iterator[None]:
    """Apply `LOCAL_ONLY_ENVIRONMENT` to this process and to the processes that it starts.

    Ray reads RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER into a constant at import. The variable cannot be
    set before that: the caller may have imported Ray, or may later connect to a remote cluster.
    """
    was_enabled = ray_constants.ENABLE_RAY_CLUSTER
    ray_constants.ENABLE_RAY_CLUSTER = False
    try:
        with override_environment(**LOCAL_ONLY_ENVIRONMENT):
            yield
    finally:
        ray_constants.ENABLE_RAY_CLUSTER = was_enabled


def create_ray_home(home: Path) -> Path:
    """Create and return a directory to use as HOME for Ray's processes.

    Unless HOME contains a cluster configuration, Ray probes the cloud providers' metadata
    addresses, even when usage statistics are disabled.
    """
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    (home / "ray_bootstrap_config.yaml").write_text("{}\n")
    return home
