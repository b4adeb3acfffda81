"""Layers that run on Keras for training, and on NumPy alone for inference.

Importing TensorFlow takes longer than mining a hundred papers. The `paths` and `pooled` networks
are therefore functions of these layers, which use only operations common to `keras.ops` and NumPy.
"""

from collections.abc import Callable, MutableMapping
from dataclasses import dataclass
from typing import Any

import numpy as np

Tensor = Any


@dataclass(frozen=True)
class Layers:
    weights: MutableMapping[str, Tensor]
    ops: Any = np
    dropout: Callable[[Tensor], Tensor] = lambda x: x
    matmul: Callable[[Tensor, Tensor], Tensor] = np.matmul
    rng: np.random.Generator | None = None
    """If set, a missing weight is initialized from a normal distribution on first use."""

    def _get_weight(self, name: str, shape: tuple[int, ...], stddev: float) -> Tensor:
        if self.rng and name not in self.weights:
            self.weights[name] = self.rng.normal(0, stddev, shape).astype(np.float32)
        return self.weights[name]

    def apply_dense(self, name: str, x: Tensor, units: int) -> Tensor:
        """Return `x @ kernel + bias`, for `x` of shape `(row_count, input_dim)`."""
        kernel = self._get_weight(f"{name}.kernel", (x.shape[-1], units), x.shape[-1] ** -0.5)
        output = self.matmul(x, kernel)
        output += self._get_weight(f"{name}.bias", (units,), 0)
        return output

    def apply_relu(self, x: Tensor) -> Tensor:
        return np.maximum(x, 0) if self.ops is np else self.ops.relu(x)

    def embed_ids(self, name: str, ids: Tensor, id_count: int, units: int) -> Tensor:
        return self.gather_rows(self._get_weight(name, (id_count, units), 0.2), ids)

    def gather_rows(self, matrix: Tensor, indices: Tensor) -> Tensor:
        return self.ops.take(matrix, indices, axis=0)

    def concatenate_features(self, *tensors: Tensor) -> Tensor:
        return self.ops.concatenate(tensors, axis=-1)

    def flatten_rows(self, x: Tensor) -> Tensor:
        """Reshape `x` from `(..., dim)` to `(row_count, dim)`."""
        return self.ops.reshape(x, (-1, x.shape[-1]))

    def compute_mask(self, ids: Tensor) -> Tensor:
        """Return a float32 mask of shape `(*ids.shape, 1)`: 0 for padding, otherwise 1."""
        mask = self.ops.expand_dims(ids > 0, -1)
        return mask.astype(np.float32) if self.ops is np else self.ops.cast(mask, "float32")

    def embed_words(self, inputs: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
        """Return `(embeddings, mask)`, with one row per position of each padded sequence."""
        ids = self.ops.reshape(inputs["words"], (-1,))
        pretrained = self.flatten_rows(inputs["vectors"])
        return pretrained + self.gather_rows(self.weights["words"], ids), self.compute_mask(ids)

    def stack_neighbours(self, x: Tensor) -> Tensor:
        """Return rows `[x[i - 1], x[i], x[i + 1]]`. Zero padding rows separate the sequences."""
        wrapped = self.ops.concatenate([x[-1:], x, x[:1]], axis=0)
        return self.concatenate_features(wrapped[:-2], x, wrapped[2:])

    def unflatten_rows(self, x: Tensor, ids: Tensor) -> Tensor:
        """Reshape `x` from `(row_count, dim)` to `(*ids.shape, dim)`, for two-dimensional `ids`."""
        return self.ops.reshape(x, (-1, self.ops.shape(ids)[1], x.shape[-1]))
