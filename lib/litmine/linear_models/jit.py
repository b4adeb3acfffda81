"""The Numba options of the linear models' kernels."""

from numba import njit

kernel = njit(cache=True, nogil=True, error_model="numpy")
