"""Cluster addresses and worker set-up. The choice of cluster never affects a command's output."""

import logging
import os
from functools import cache
from pathlib import Path

from pydantic import ConfigDict, Field, field_validator

import litmine
from litmine.errors import InputError
from litmine.settings import Settings
from litmine_jobs.monitoring import export_progress
from litmine_jobs.start_up import raise_gc_threshold

PACKAGE_DIRECTORIES = [Path(litmine.__file__).parent, Path(__file__).parent]
"""Uploaded to cluster workers with their compiled kernels. Workers need only the dependencies."""


@cache
def prepare_worker() -> None:
    """Configure GC, metrics and logging once per Ray worker. The dashboard shows its stderr."""
    raise_gc_threshold()
    export_progress()
    logging.getLogger("litmine").addHandler(logging.StreamHandler())
    logging.getLogger("litmine").setLevel(logging.INFO)


def is_ray_job() -> bool:
    """Return whether Ray's Jobs API started this process."""
    return "RAY_JOB_CONFIG_JSON_ENV_VAR" in os.environ


def _get_ray_address(*, jobs_api: bool) -> str | None:
    """Return RAY_ADDRESS if it is of the requested type: Ray's own tools accept either.

    An HTTP URL is the Jobs API (the dashboard). Any other value is the cluster address.
    """
    address = os.getenv("RAY_ADDRESS", "")
    return address if address and address.startswith("http") == jobs_api else None


class ClusterSettings(Settings):
    model_config = ConfigDict(validate_default=True)

    master: str | None = Field(default_factory=lambda: os.getenv("LITMINE_SPARK_MASTER") or None)
    """Spark master (or LITMINE_SPARK_MASTER). Default: local[*], started only for large inputs."""
    ray_address: str | None = Field(default_factory=lambda: _get_ray_address(jobs_api=False))
    """Ray cluster (or RAY_ADDRESS). Default: a local instance, started when needed."""

    @field_validator("master", "ray_address", "ray_jobs", check_fields=False)
    @classmethod
    def _reject_password(cls, address: str | None) -> str | None:
        if address and "@" in address:
            raise InputError("A cluster address must not contain a password: it would be logged.")
        return address


class ClusterAddresses(ClusterSettings):
    """The cluster addresses among the top-level keys of a pipeline file."""

    ray_jobs: str | None = Field(
        default_factory=lambda: (
            os.getenv("RAY_API_SERVER_ADDRESS") or _get_ray_address(jobs_api=True)
        )
    )
