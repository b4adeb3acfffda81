"""`litmine gpu-check`: a smoke test of Horovod that compares one worker with all workers."""

import socket
from functools import partial
from typing import Any

import ray

from litmine.errors import LitmineError
from litmine.training.collective import Collective
from litmine.training.devices import Device
from litmine.training.smoke_test import SmokeTestResult, run_smoke_test
from litmine_jobs.horovod import require_horovod
from litmine_jobs.ray_runtime import ray_cluster

_MODEL_SIZES = {"cuda": (1024, 512), "cpu": (64, 64)}
"""`(cells, batch_size)` by device, large enough to saturate it."""


def check_cluster(address: str | None, workers: int | None, device: Device) -> dict[str, Any]:
    """Train with 1 and with `workers` workers, verify the results, and report the scaling."""
    require_horovod()
    from litmine_jobs.horovod.launch import launch_workers  # noqa: PLC0415 (optional dependency)

    with ray_cluster(address, cpus=workers or 2):
        workers = workers or (int(ray.cluster_resources().get("GPU", 0)) if device == "cuda" else 2)
        if not workers:
            raise LitmineError(
                "Ray has no GPU. If an autoscaler adds them, set --workers to their number."
            )
        job = partial(_run_worker_check, *_MODEL_SIZES[device])
        results_by_worker_count = {
            worker_count: launch_workers(job, worker_count, device, address, "gpu-check")
            for worker_count in sorted({1, workers})
        }
    for worker_count, results in results_by_worker_count.items():
        if len({run.weights_fingerprint for _, _, run in results}) > 1:
            raise LitmineError(f"{worker_count} workers ended with different weights.")
        if not all(run.loss_decreased for _, _, run in results):
            raise LitmineError(f"With {worker_count} workers, the loss did not decrease.")
        if device == "cuda" and not all(has_nccl for _, has_nccl, _ in results):
            raise LitmineError(
                "Horovod on a worker was built without NCCL. Run `make install-gpu`."
            )
    throughputs = {
        worker_count: results[0][2].examples_per_second
        for worker_count, results in results_by_worker_count.items()
    }
    return {
        "weights": "equal on every worker",
        "devices": {
            f"rank {rank}": f"{run.device} on {hostname}"
            for rank, (hostname, _, run) in enumerate(results_by_worker_count[workers])
        },
        "examples_per_second": {
            f"on {worker_count}": throughput for worker_count, throughput in throughputs.items()
        },
        "speed_up": throughputs[workers] / throughputs[1],
    }


def _run_worker_check(
    cells: int, batch_size: int, collective: Collective
) -> tuple[str, bool, SmokeTestResult]:
    """Return `(hostname, has_nccl, result)` for one worker."""
    import horovod.tensorflow as hvd  # noqa: PLC0415 (only workers need TensorFlow)

    return (
        socket.gethostname(),
        bool(hvd.nccl_built()),
        run_smoke_test(cells, batch_size, collective),
    )
