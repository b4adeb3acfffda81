"""Networks that are a function of `Layers`: they train on Keras, and score on NumPy."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from litmine.classifiers.architecture import NetworkSpec, TrainableNetwork
from litmine.classifiers.layers import Layers, Tensor
from litmine.store.blob_store import BlobStore
from litmine.store.manifest import File
from litmine.training.batches import NetworkInputs, limit_batch_size

_FINAL_LEARNING_RATE_DIVISOR = 50


@dataclass(frozen=True, eq=False)
class NumpyNetwork:
    forward: Callable[[Layers, NetworkInputs], Tensor]
    weights: dict[str, np.ndarray]
    """In float16, as they are stored."""

    @cached_property
    def _float32_weights(self) -> dict[str, np.ndarray]:
        return {name: array.astype(np.float32) for name, array in self.weights.items()}

    def compute_logits(self, inputs: NetworkInputs) -> np.ndarray:
        return self.forward(Layers(self._float32_weights), inputs)

    def get_weights(self) -> list[np.ndarray]:
        return list(self.weights.values())

    def write_file(self, blob_store: BlobStore) -> File:
        return blob_store.put_arrays("member.npz", self.weights)


@dataclass(frozen=True)
class NumpyNetworkFactory:
    forward: Callable[..., Tensor]
    """Maps `(layers, inputs, width, class_count)` to logits."""

    def _bind_forward(self, spec: NetworkSpec) -> Callable[[Layers, NetworkInputs], Tensor]:
        return partial(self.forward, width=spec.settings.cells, class_count=spec.class_count)

    def load_network(self, spec: NetworkSpec, blob_store: BlobStore, file: File) -> NumpyNetwork:
        return NumpyNetwork(self._bind_forward(spec), blob_store.read_arrays(file))

    def create_trainable(
        self, spec: NetworkSpec, sample_inputs: NetworkInputs, seed: int, text_count: int
    ) -> TrainableNetwork:
        import keras  # noqa: PLC0415 (slow to import)

        from litmine.classifiers import networks  # noqa: PLC0415

        settings, forward = spec.settings, self._bind_forward(spec)
        rng = np.random.default_rng(seed)
        weights = {"words": spec.embedding_table.initialize_weights(rng)}
        forward(Layers(weights, rng=rng), sample_inputs)  # initializes the other weights
        inputs = networks.build_keras_inputs(sample_inputs)
        layer = networks.ForwardFunctionLayer(
            forward, weights, settings.dropout, spec.class_count, settings.precision
        )
        batch_size = limit_batch_size(settings.batch_size, text_count)
        schedule = keras.optimizers.schedules.PolynomialDecay(
            settings.learning_rate,
            settings.epochs * -(-text_count // batch_size),
            settings.learning_rate / _FINAL_LEARNING_RATE_DIVISOR,
        )
        return TrainableNetwork(
            keras.Model(inputs, layer(inputs)),
            keras.optimizers.Adam(schedule),
            batch_size,
            lambda: NumpyNetwork(forward, layer.export_weights()),
        )
