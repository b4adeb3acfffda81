"""Mixed precision: matrix products in bfloat16, which has float32's range, so no loss scaling.

Weights, gradient updates, the loss and all stored networks stay in float32.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import keras
from keras import ops

from litmine.training.devices import Precision

_DTYPE_POLICIES = {"float32": "float32", "mixed": "mixed_bfloat16"}


@contextmanager
def precision_scope(precision: Precision) -> Iterator[None]:
    """Set the dtype policy of the Keras layers that are created inside the `with` block."""
    previous_policy = keras.config.dtype_policy()
    keras.config.set_dtype_policy(_DTYPE_POLICIES[precision])
    try:
        yield
    finally:
        keras.config.set_dtype_policy(previous_policy)


def multiply_matrices(left: Any, right: Any, precision: Precision) -> Any:
    """Return `left @ right` as float32, computed in the dtype of `precision`."""
    dtype = keras.DTypePolicy(_DTYPE_POLICIES[precision]).compute_dtype
    return ops.cast(ops.matmul(ops.cast(left, dtype), ops.cast(right, dtype)), "float32")
