"""Keras inputs and embeddings for all classifiers, and a Keras layer for `forward` functions."""

from collections.abc import Callable
from functools import partial
from typing import Any

import keras
import numpy as np
from keras import ops

from litmine.classifiers.layers import Layers
from litmine.training.batches import NetworkInputs
from litmine.training.devices import Precision
from litmine.training.precision import multiply_matrices


def build_keras_inputs(sample_inputs: NetworkInputs) -> dict[str, Any]:
    """Return a `keras.Input` per array. All axes are dynamic except the embedding dimension."""
    return {
        name: keras.Input(
            (None, array.shape[-1]) if name == "vectors" else (None,) * (array.ndim - 1),
            dtype=str(array.dtype),
            name=name,
        )
        for name, array in sample_inputs.items()
    }


def embed_words(inputs: dict[str, Any], initial_weights: np.ndarray) -> tuple[Any, Any]:
    """Return `(embeddings, mask)`: pretrained plus trainable vectors, and False for padding."""
    embedding = keras.layers.Embedding(*initial_weights.shape, weights=[initial_weights])
    return inputs["vectors"] + embedding(inputs["words"]), ops.not_equal(inputs["words"], 0)


class ForwardFunctionLayer(keras.Layer):
    """Wraps `forward(layers, inputs)` as a Keras layer, with `weights` as its variables."""

    def __init__(
        self,
        forward: Callable[[Layers, Any], Any],
        weights: dict[str, np.ndarray],
        dropout_rate: float,
        class_count: int,
        precision: Precision,
    ) -> None:
        super().__init__(dtype="float32")
        self._matmul = partial(multiply_matrices, precision=precision)
        self._forward, self._dropout_rate, self._class_count = forward, dropout_rate, class_count
        self.seed_generator = keras.random.SeedGenerator()
        self.variables_by_name = {
            name: self.add_weight(value.shape, keras.initializers.Constant(value))
            for name, value in weights.items()
        }

    def compute_output_spec(self, _inputs: Any, training: bool = False) -> Any:
        return keras.KerasTensor((None, self._class_count))

    def call(self, inputs: Any, training: bool = False) -> Any:
        def apply_dropout(x: Any) -> Any:
            if not training:
                return x
            return keras.random.dropout(x, self._dropout_rate, seed=self.seed_generator)

        weights = {
            name: ops.convert_to_tensor(variable)
            for name, variable in self.variables_by_name.items()
        }
        return self._forward(Layers(weights, ops, apply_dropout, self._matmul), inputs)

    def export_weights(self) -> dict[str, np.ndarray]:
        """Return the weights by name in float16, the dtype in which they are stored."""
        return {
            name: variable.numpy().astype(np.float16)
            for name, variable in self.variables_by_name.items()
        }
