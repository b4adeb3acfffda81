"""Start Horovod workers as Ray actors, and restart all of them if one dies."""

import logging
from collections.abc import Callable

import ray
from horovod.ray import RayExecutor
from ray.exceptions import RayError
from ray.util.queue import Queue

from litmine.errors import LitmineError
from litmine.training.collective import Collective
from litmine.training.devices import Device
from litmine_jobs.horovod.workarounds import name_workers, shut_down_executor
from litmine_jobs.horovod.worker import run_worker
from litmine_jobs.ray_runtime import get_ray_gpus_per_worker, ray_cluster

log = logging.getLogger(__name__)
_MAX_ATTEMPTS = 3
_THREADS_PER_REMOTE_WORKER = 2
_PLACEMENT_TIMEOUT_SECONDS = 1200
"""Long enough for an autoscaler to add a node."""
_STALL_TIMEOUT_SECONDS = 1800
"""Must exceed the time that rank 0 takes to save a checkpoint while the other ranks wait."""
_WORKER_ENVIRONMENT = {
    "HOROVOD_GLOO_TIMEOUT_SECONDS": _STALL_TIMEOUT_SECONDS,
    "HOROVOD_STALL_SHUTDOWN_TIME_SECONDS": _STALL_TIMEOUT_SECONDS,
}


def launch_workers[R](
    job: Callable[[Collective], R], workers: int, device: Device, address: str | None, name: str
) -> list[R]:
    """Run `job` on `workers` Horovod workers, and return their results in rank order."""
    with ray_cluster(address, cpus=workers) as is_local:
        cpu_count = int(ray.cluster_resources().get("CPU", 0))
        if is_local and cpu_count < workers:
            raise LitmineError(
                f"Ray has {cpu_count} CPUs, too few for workers={workers}. Reduce --workers."
            )
        thread_count = cpu_count // workers if is_local else _THREADS_PER_REMOTE_WORKER
        gpus_per_worker = get_ray_gpus_per_worker(device, workers, is_local=is_local)
        for attempt in range(1, _MAX_ATTEMPTS + 1):
            try:
                return _run_attempt(job, workers, thread_count, gpus_per_worker, name)
            except RayError as error:
                cause = str(error).strip().splitlines()[-1]
                if attempt < _MAX_ATTEMPTS:
                    log.warning("A worker failed, so training restarts from its last checkpoint")
    raise LitmineError(f"Training failed {_MAX_ATTEMPTS} times. The last cause: {cause}")


def _run_attempt[R](
    job: Callable[[Collective], R], workers: int, thread_count: int, gpus_per_worker: int, name: str
) -> list[R]:
    settings = RayExecutor.create_settings(
        timeout_s=120,
        placement_group_timeout_s=_PLACEMENT_TIMEOUT_SECONDS,
        # Skips Horovod's NIC detection, which listens on every interface. Workers set theirs.
        nics={"lo"},
    )
    executor = RayExecutor(
        settings,
        num_workers=workers,
        cpus_per_worker=thread_count,
        use_gpu=bool(gpus_per_worker),
        gpus_per_worker=gpus_per_worker or None,
    )
    log_queue = Queue(actor_options={"num_cpus": 0})
    try:
        with name_workers(name):
            executor.start(extra_env_vars=_WORKER_ENVIRONMENT)
        result_refs = pending_refs = executor.run_remote(
            run_worker, args=[job, thread_count, gpus_per_worker, log_queue]
        )
        while pending_refs:
            ready_refs, pending_refs = ray.wait(pending_refs, timeout=1)
            for record in log_queue.get_nowait_batch(log_queue.size()):
                logging.getLogger(record.name).handle(record)
            for result in ray.get(ready_refs):  # raises immediately if a worker has died
                if isinstance(result, LitmineError):
                    raise result
        return list(ray.get(result_refs))
    except TimeoutError as error:
        raise LitmineError(
            f"Ray did not schedule workers={workers} (gpus_per_worker={gpus_per_worker}): {error}. "
            "Reduce --workers or add nodes."
        ) from error
    finally:
        shut_down_executor(executor)
        log_queue.shutdown(force=True)
