"""Metrics for Prometheus, pushed to the Pushgateway at `LITMINE_PUSHGATEWAY` if that is set."""

import logging
import os
import socket
import time
from collections.abc import Mapping
from functools import cache
from http.client import HTTPException

from litmine.progress import ProgressSample, add_progress_listener
from litmine.store.artifact import Artifact

log = logging.getLogger(__name__)
_TIMEOUT_SECONDS = 2
_STAGE_COUNTS = ("documents", "tokens", "papers")
_DESCRIPTIONS = {
    "progress_ratio": "The completed fraction of the latest step.",
    "progress_per_second": "The rate of the latest step, in its unit.",
    "loss": "The training loss of the latest step.",
    "stage_documents": "Documents in the stage's artifact.",
    "stage_tokens": "Tokens in the stage's artifact.",
    "stage_papers": "Papers in the stage's queue.",
    "stage_duration_seconds": "The time that the latest version of the artifact took to build.",
    "last_refresh_timestamp_seconds": "When the pipeline's refresh last succeeded.",
}


def export_progress() -> None:
    """Push the progress of this process's steps."""
    add_progress_listener(_push_progress)


def _push_progress(sample: ProgressSample) -> None:
    values = {
        "progress_ratio": sample.completed_fraction,
        "progress_per_second": sample.rate,
        "loss": sample.loss,
    }
    _push_gauges(values, host=socket.gethostname(), unit=sample.unit)


def push_stage_result(pipeline_name: str, stage_name: str, artifact: Artifact) -> None:
    manifest = artifact.manifest
    counts = {f"stage_{name}": manifest.counts.get(name) for name in _STAGE_COUNTS}
    duration = {"stage_duration_seconds": manifest.timings.get("total")}
    _push_gauges({**counts, **duration}, pipeline=pipeline_name, stage=stage_name)


def push_refresh_success(pipeline_name: str) -> None:
    _push_gauges({"last_refresh_timestamp_seconds": time.time()}, pipeline=pipeline_name)


def _push_gauges(values: Mapping[str, float | None], **labels: str) -> None:
    """Replace the gauges that have `labels`. An unavailable Pushgateway does not fail the job."""
    if not (address := os.getenv("LITMINE_PUSHGATEWAY")):
        return
    from prometheus_client import CollectorRegistry, Gauge, push_to_gateway  # noqa: PLC0415 (slow)

    registry = CollectorRegistry()
    for name, value in values.items():
        if value is not None:
            Gauge(f"litmine_{name}", _DESCRIPTIONS[name], registry=registry).set(value)
    try:
        push_to_gateway(address, "litmine", registry, labels, timeout=_TIMEOUT_SECONDS)
    except (OSError, HTTPException, ValueError) as error:
        _warn_once(type(error).__name__)


@cache
def _warn_once(error_type: str) -> None:
    log.warning("Metrics were not sent to LITMINE_PUSHGATEWAY (%s). The job continues.", error_type)
