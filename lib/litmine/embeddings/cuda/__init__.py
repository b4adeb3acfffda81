"""Negative sampling on a GPU. Host threads read, subsample, shuffle and upload the corpus."""

from importlib.util import find_spec
from typing import TYPE_CHECKING

from litmine.errors import LitmineError

if TYPE_CHECKING:
    from litmine.embeddings.cuda.device import CudaDevice

CUDA_UNIT_ITEMS = 1 << 22
"""Tokens in a work unit: dozens of sentences for each warp."""


def has_cuda_extra() -> bool:
    return find_spec("numba_cuda") is not None


def open_cuda_device() -> CudaDevice:
    if not has_cuda_extra():
        raise LitmineError(
            "--device cuda needs the cuda extra. In a checkout, run make install-gpu or "
            'pip install ".[cuda]"'
        )
    from litmine.embeddings.cuda.device import CudaDevice  # noqa: PLC0415 (needs the extra)

    return CudaDevice()
