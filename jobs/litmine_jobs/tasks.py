"""Run independent training runs, such as the folds of a cross-validation, as Ray tasks."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from litmine.errors import LitmineError
from litmine.progress import track_progress
from litmine.training.devices import Device, use_device
from litmine_jobs.cluster_settings import prepare_worker


def _run_task[T, R](
    function: Callable[[T], R], item: T, use_gpu: bool, uses_tensorflow: bool
) -> R | LitmineError:
    """Return `function(item)`. A `LitmineError` is returned, so that Ray does not wrap it."""
    prepare_worker()
    if uses_tensorflow:
        use_device("cuda" if use_gpu else "cpu", threads=1)
    try:
        return function(item)
    except LitmineError as error:
        return error


@dataclass(frozen=True)
class RayTasks:
    """A `Mapper` whose tasks each reserve one CPU, and one GPU if available.

    Without `ray_address`, a single item runs in this process and Ray is not started.
    """

    ray_address: str | None = None
    device: Device = "auto"
    tensorflow: bool = True
    """Whether the tasks use TensorFlow, whose device must then be configured."""

    def map[T, R](self, label: str, function: Callable[[T], R], items: Sequence[T]) -> list[R]:
        if len(items) == 1 and not self.ray_address:
            if self.tensorflow:
                use_device(self.device)
            return [function(items[0])]
        import ray  # noqa: PLC0415 (slow to import)

        from litmine_jobs.ray_runtime import get_ray_gpus_per_worker, ray_cluster  # noqa: PLC0415

        with (
            ray_cluster(self.ray_address) as is_local,
            track_progress(label, len(items), "runs") as advance,
        ):
            gpu_count = get_ray_gpus_per_worker(self.device, 1, is_local=is_local)
            # Ray retries a killed task. `max_calls` limits the reuse of a process: TensorFlow takes
            # seconds to start, but leaks memory with each network and never releases a GPU.
            remote_task: Any = ray.remote(
                num_cpus=1, num_gpus=gpu_count, max_calls=1 if gpu_count else 5
            )(_run_task)
            function_ref = ray.put(function)
            result_refs = pending_refs = [
                remote_task.options(name=f"{label} {task_number}").remote(
                    function_ref, item, bool(gpu_count), self.tensorflow
                )
                for task_number, item in enumerate(items, 1)
            ]
            try:
                while pending_refs:
                    ready_refs, pending_refs = ray.wait(pending_refs)
                    if isinstance(result := ray.get(ready_refs[0]), LitmineError):
                        raise result
                    advance()
            except ray.exceptions.RayError as error:
                raise LitmineError(
                    f"{label} failed: {str(error).strip().splitlines()[-1]}"
                ) from error
            return list(ray.get(result_refs))
