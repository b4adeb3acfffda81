"""Networks that train and score on Keras: those of `reference_networks`."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from litmine.classifiers.architecture import NetworkSpec, TrainableNetwork
from litmine.store.blob_store import BlobStore
from litmine.store.manifest import File
from litmine.training.batches import NetworkInputs
from litmine.training.devices import Precision
from litmine.training.worker_result import store_network

_RMSPROP_EPSILON = 1e-16
"""The square of Keras 2.0's epsilon, which was added outside the square root. Keras 3 adds 1e-7
inside it, and so damps the update of every weight whose gradients are below about 3e-4.
"""


@dataclass(frozen=True, eq=False)
class KerasNetwork:
    model: Any

    @cached_property
    def _infer(self) -> Callable[[NetworkInputs], np.ndarray]:
        from litmine.training.loop import compile_inference  # noqa: PLC0415 (TensorFlow is slow)

        return compile_inference(self.model)

    def compute_logits(self, inputs: NetworkInputs) -> np.ndarray:
        return self._infer(inputs)

    def get_weights(self) -> list[np.ndarray]:
        return self.model.get_weights()

    def write_file(self, blob_store: BlobStore) -> File:
        return store_network(self.model, blob_store)


@dataclass(frozen=True)
class KerasNetworkFactory:
    name: str
    """A key of `REFERENCE_NETWORKS`. Also the name of the Keras model."""
    optimizer: str = "adam"

    def load_network(self, spec: NetworkSpec, blob_store: BlobStore, file: File) -> KerasNetwork:
        import keras  # noqa: PLC0415 (slow to import)

        import litmine.classifiers.lstm  # noqa: F401, PLC0415 (registers a layer that Keras loads)

        return KerasNetwork(keras.saving.load_model(blob_store.get_local_path(file)))

    def create_trainable(
        self, spec: NetworkSpec, sample_inputs: NetworkInputs, seed: int, text_count: int
    ) -> TrainableNetwork:
        import keras  # noqa: PLC0415

        from litmine.classifiers.reference_networks import build_reference_model  # noqa: PLC0415

        def build_model(precision: Precision) -> Any:
            return build_reference_model(self.name, spec, sample_inputs, seed, precision)

        settings = spec.settings
        model = build_model(settings.precision)
        network = KerasNetwork(model if settings.precision == "float32" else build_model("float32"))

        def export_network() -> KerasNetwork:
            network.model.set_weights(model.get_weights())
            return network

        optimizer = keras.optimizers.get(self.optimizer)
        optimizer.learning_rate = settings.learning_rate
        if isinstance(optimizer, keras.optimizers.RMSprop):
            optimizer.epsilon = _RMSPROP_EPSILON
        return TrainableNetwork(model, optimizer, settings.batch_size, export_network)
