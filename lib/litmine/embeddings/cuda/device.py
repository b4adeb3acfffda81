"""The host side of training on a GPU: the resident model, and the stream of work units."""

import warnings
from functools import partial
from threading import Lock
from typing import Any

import numpy as np
from numba import cuda

from litmine.embeddings.cuda import CUDA_UNIT_ITEMS, kernels
from litmine.embeddings.cuda.learning_rate_limits import LearningRateLimits
from litmine.embeddings.negative_sampling import SkipGramModel, TrainingKernel
from litmine.errors import LitmineError

warnings.filterwarnings("ignore", "Grid size .* GPU under-utilization")


class CudaDevice:
    """The first GPU that this process can see."""

    unit_items = CUDA_UNIT_ITEMS

    def __init__(self) -> None:
        if not cuda.is_available():
            raise LitmineError(
                "--device cuda found no GPU or no NVIDIA driver. Use --device cpu, or check that "
                "nvidia-smi lists a GPU and that CUDA_VISIBLE_DEVICES allows it."
            )
        self.name: str = cuda.get_current_device().name
        self._device_arrays: dict[int, Any] = {}
        self._parameters: dict[int, np.ndarray] = {}
        """Keyed, like `_device_arrays`, by the id of the host array, which models may share."""
        self._lock = Lock()

    def build_kernel(
        self, model: SkipGramModel, limits: LearningRateLimits, *, has_tiles: bool = False
    ) -> TrainingKernel:
        """Return a kernel that uploads `model` on its first call, after any checkpoint loads."""
        has_subwords = len(model.subword_rows) > 0
        ring_size = kernels.count_ring_rows(model.window) * model.width if has_subwords else 0
        self._parameters |= {id(matrix): matrix for matrix in (model.inputs, model.outputs)}
        kernel = kernels.build_kernel(model.width, has_subwords=has_subwords, has_tiles=has_tiles)
        rings = np.empty(limits.warp_count * ring_size, np.float32)
        return partial(self._train_unit, kernel, model, limits, rings)

    def download_parameters(self) -> None:
        """Copy the trained matrices back to their host arrays."""
        stream = cuda.per_thread_default_stream()
        for key in self._parameters.keys() & self._device_arrays.keys():
            self._device_arrays[key].copy_to_host(self._parameters[key], stream)
        stream.synchronize()

    def _get_resident(self, value: Any, stream: Any) -> Any:
        """Return `value` with each array replaced by its copy on the GPU, which is made once."""
        if isinstance(value, SkipGramModel | LearningRateLimits):
            return type(value)(*(self._get_resident(field, stream) for field in value))
        if not isinstance(value, np.ndarray):
            return value
        if id(value) not in self._device_arrays:
            if value.nbytes > (free_bytes := cuda.current_context().get_memory_info().free):
                raise LitmineError(
                    f"The model needs {value.nbytes / 1e9:.1f} GB more on the GPU, which has "
                    f"{free_bytes / 1e9:.1f} GB free. Raise --min-count, or lower --dim."
                )
            self._device_arrays[id(value)] = cuda.to_device(value, stream)
        return self._device_arrays[id(value)]

    def _train_unit(
        self,
        kernel: Any,
        model: SkipGramModel,
        limits: LearningRateLimits,
        rings: np.ndarray,
        items: np.ndarray,
        starts: np.ndarray,
        ends: np.ndarray,
        rates: np.ndarray,
        state: np.uint64,
    ) -> tuple[float, int]:
        """Upload a unit on this thread's stream while the previous one trains, then train it."""
        stream, warp_count = cuda.per_thread_default_stream(), limits.warp_count
        arrays = items, starts, ends, rates, np.zeros(1, np.int32), np.zeros((warp_count, 2))
        *unit, span_counter, totals = (cuda.to_device(array, stream) for array in arrays)
        with self._lock:  # two kernels at once would double the warps and share the rings
            resident = (self._get_resident(value, stream) for value in (model, limits, rings))
            launch = kernel[warp_count, kernels.WARP_SIZE, stream]
            launch(*resident, *unit, state, span_counter, totals)
            host_totals = totals.copy_to_host(stream=stream)
            stream.synchronize()
        loss, pair_count = host_totals.sum(axis=0)
        return float(loss), int(pair_count)
