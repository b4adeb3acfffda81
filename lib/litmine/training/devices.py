"""Device selection for a training process, and the `Device` and `Precision` setting types."""

from contextlib import suppress
from typing import Literal

from litmine.errors import LitmineError

Device = Literal["auto", "cpu", "cuda"]
Precision = Literal["float32", "mixed"]


def get_gpus_per_worker(device: Device, worker_count: int, gpu_count: float) -> int:
    """Return 1 if `device` allows a GPU and `gpu_count` covers all workers, otherwise 0."""
    if device == "cuda" and gpu_count < worker_count:
        raise LitmineError(
            f"--device cuda needs a GPU for each worker ({worker_count}), "
            f"but found {gpu_count:.0f}. "
            "Use --device cpu, or install TensorFlow with CUDA on a machine that has GPUs."
        )
    return int(device != "cpu" and gpu_count >= worker_count)


def use_device(device: Device, threads: int = 0, local_rank: int = 0) -> None:
    """Set TensorFlow's visible GPU and thread counts. Call this before its first operation.

    `local_rank` is the worker's rank on its host. `threads=0` keeps TensorFlow's default.
    """
    import tensorflow as tf  # noqa: PLC0415 (slow to import)

    gpus = tf.config.list_physical_devices("GPU")
    visible_gpus = (
        [gpus[local_rank % len(gpus)]] if get_gpus_per_worker(device, 1, len(gpus)) else []
    )
    with suppress(RuntimeError):  # TensorFlow is already initialized: keep its configuration
        tf.config.set_visible_devices(visible_gpus, "GPU")
        for gpu in visible_gpus:  # otherwise the first trial on a shared GPU allocates all of it
            tf.config.experimental.set_memory_growth(gpu, True)
        if threads:
            tf.config.threading.set_intra_op_parallelism_threads(threads)
            tf.config.threading.set_inter_op_parallelism_threads(threads + 1)
