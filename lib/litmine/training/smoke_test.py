"""A smoke test of data-parallel training: a few steps of an LSTM on random data."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from litmine.training.batches import Batch
from litmine.training.collective import Collective
from litmine.training.worker_result import compute_weights_fingerprint

_VOCABULARY_SIZE, _SEQUENCE_LENGTH, _STEPS_PER_EPOCH = 1000, 32, 30


class SmokeTestResult(NamedTuple):
    device: str
    weights_fingerprint: str
    loss_decreased: bool
    examples_per_second: float
    """Total over all workers in the second epoch, which excludes graph tracing."""


def run_smoke_test(cells: int, batch_size: int, collective: Collective) -> SmokeTestResult:
    """Train for two epochs, with different initial weights and data on each worker.

    `cells` is the LSTM's width, and `batch_size` is per worker.
    """
    import keras  # noqa: PLC0415 (slow to import)
    import tensorflow as tf  # noqa: PLC0415

    from litmine.training.loop import TrainingTask, train_network  # noqa: PLC0415

    keras.utils.set_random_seed(collective.rank)
    words = keras.Input((_SEQUENCE_LENGTH,), dtype="int32", name="words")
    states = keras.layers.LSTM(cells)(keras.layers.Embedding(_VOCABULARY_SIZE, cells)(words))
    network = keras.Model({"words": words}, keras.layers.Dense(1)(states))

    def iter_batches(epoch: int) -> Iterator[Batch]:
        rng = np.random.default_rng([collective.rank, epoch])
        shape = _STEPS_PER_EPOCH, batch_size, _SEQUENCE_LENGTH
        for word_ids in rng.integers(_VOCABULARY_SIZE, size=shape, dtype=np.int32):
            targets = (word_ids[:, -1:] % 2).astype(np.float32)  # the parity of the last id
            yield Batch({"words": word_ids}, targets, np.ones(batch_size, np.float32))

    def compute_losses(logits: Any, targets: Any) -> Any:
        return keras.ops.sum(keras.ops.softplus(logits) - logits * targets, axis=1)

    example_count = _STEPS_PER_EPOCH * batch_size * collective.size
    optimizer = keras.optimizers.Adam(0.01)
    task = TrainingTask(
        network, optimizer, compute_losses, iter_batches, example_count, lambda: 0.0
    )
    first_epoch, last_epoch = train_network(task, epochs=2, patience=None, collective=collective)
    gpus = tf.config.get_visible_devices("GPU")
    return SmokeTestResult(
        tf.config.experimental.get_device_details(gpus[0])["device_name"] if gpus else "CPU",
        compute_weights_fingerprint(network.get_weights()),
        last_epoch.loss < first_epoch.loss,
        example_count / last_epoch.seconds,
    )
