"""The training loop: data-parallel steps, early stopping and checkpoints.

Gradients are summed across workers here, because Horovod's optimizer wrapper does not average them
under Keras 3. They are divided by the total weight of the global batch, so the updates do not
depend on the worker count.
"""

import logging
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf

from litmine.errors import LitmineError
from litmine.progress import track_progress
from litmine.store.checkpoint import Checkpoint
from litmine.training.batches import Batch
from litmine.training.collective import Collective

log = logging.getLogger(__name__)
CHECKPOINT_INTERVAL_SECONDS = 600
"""The time between checkpoints within an epoch, which bounds the work lost in a crash."""


@dataclass(frozen=True)
class TrainingTask:
    network: keras.Model
    optimizer: keras.Optimizer
    compute_losses: Callable[[Any, Any], Any]
    """Maps `(outputs, targets)` to losses with the shape of `Batch.weights`."""
    iter_batches: Callable[[int], Iterable[Batch]]
    """Maps an epoch to this worker's shard of each global batch. Must be deterministic."""
    epoch_weight: float
    """The sum of all batch weights in an epoch, such as its example or token count."""
    compute_validation_score: Callable[[], float]
    """Must return the same value on all workers. Higher is better."""


class EpochResult(NamedTuple):
    loss: float
    validation_score: float
    seconds: float


def compile_inference(network: keras.Model) -> Callable[[Any], Any]:
    """Return a float32 inference function that is traced once for batches of any shape."""
    infer = tf.function(
        lambda inputs: network(inputs, training=False),
        input_signature=[_get_input_signature(network)],
    )
    return lambda inputs: infer(inputs).numpy().astype(np.float32, copy=False)


def _get_input_signature(network: keras.Model) -> Any:
    return {
        name: tf.TensorSpec(tensor.shape, tensor.dtype) for name, tensor in network.input.items()
    }


def _compile_train_step(task: TrainingTask, collective: Collective) -> Callable[..., Any]:
    """Return a function that applies one batch, and returns its global `(loss, weight)` sums."""
    variables, any_shape = task.network.trainable_variables, tf.TensorSpec(None, tf.float32)

    def train_step(inputs: Any, targets: Any, weights: Any) -> tuple[Any, Any]:
        with tf.GradientTape() as tape:
            loss = tf.reduce_sum(
                task.compute_losses(task.network(inputs, training=True), targets) * weights
            )
        dense_gradients = map(tf.convert_to_tensor, tape.gradient(loss, variables))
        loss, weight, *gradients = collective.allreduce(
            [loss, tf.reduce_sum(weights), *dense_gradients]
        )
        task.optimizer.apply([gradient / weight for gradient in gradients], variables)
        return loss, weight

    signature = [_get_input_signature(task.network), any_shape, any_shape]
    return tf.function(train_step, input_signature=signature)


class _TrainingState:
    """The state that a checkpoint stores, restored from `checkpoint` if that exists."""

    def __init__(
        self, task: TrainingTask, collective: Collective, checkpoint: Checkpoint | None
    ) -> None:
        task.optimizer.build(task.network.trainable_variables)
        self.variables = [*task.network.weights, *task.optimizer.variables]
        self.history: list[EpochResult] = []
        self.best_weights: list[np.ndarray] = []
        self.epoch_totals = np.zeros(4)
        """`(step_count, loss, weight, seconds)`, summed over the current epoch."""
        if checkpoint and (arrays := checkpoint.load()):
            for index, variable in enumerate(self.variables):
                variable.assign(arrays.pop(f"variable{index}"))
            self.history = [EpochResult(*row) for row in arrays.pop("history").tolist()]
            self.epoch_totals = arrays.pop("within")
            self.best_weights = [arrays[f"best{index}"] for index in range(len(arrays))]
            log.info("Resuming in epoch %d", len(self.history) + 1)
        collective.broadcast(self.variables)
        self._checkpoint = checkpoint if collective.rank == 0 else None
        self.last_save_time = time.perf_counter()

    def save_checkpoint(self) -> None:
        if self._checkpoint:
            self._checkpoint.save(
                {
                    f"variable{index}": variable.numpy()
                    for index, variable in enumerate(self.variables)
                }
                | {f"best{index}": weights for index, weights in enumerate(self.best_weights)}
                | {"history": np.array(self.history), "within": self.epoch_totals}
            )
        self.last_save_time = time.perf_counter()

    @property
    def epochs_since_best(self) -> int:
        scores = [epoch.validation_score for epoch in self.history]
        return len(scores) - 1 - int(np.argmax(scores)) if scores else 0


def train_network(
    task: TrainingTask,
    *,
    epochs: int,
    patience: int | None,
    collective: Collective,
    checkpoint: Checkpoint | None = None,
) -> list[EpochResult]:
    """Train `task.network` for at most `epochs` epochs, and return the result of each.

    Stop early after `patience` epochs without a better validation score, and restore the best
    weights. With `patience=None`, which suits a decaying learning rate, run all epochs and keep the
    final weights.
    """
    state = _TrainingState(task, collective, checkpoint)
    train_step = _compile_train_step(task, collective)
    weight_ids = {id(weight) for weight in task.network.weights}
    for seed in (variable for variable in task.network.variables if id(variable) not in weight_ids):
        # Dropout masks must differ between workers, and between a run and its resumption.
        seed.assign(
            seed.numpy() + np.array([collective.rank + (len(state.history) << 12), 0], seed.dtype)
        )

    while len(state.history) < epochs and state.epochs_since_best < (patience or epochs):
        epoch = len(state.history) + 1
        with track_progress(f"epoch {epoch}", task.epoch_weight, "examples") as advance:
            advance(state.epoch_totals[2])
            for batch in islice(task.iter_batches(epoch), int(state.epoch_totals[0]), None):
                start_time = time.perf_counter()
                loss, weight = map(float, train_step(*batch))
                if not np.isfinite(loss):
                    raise LitmineError(
                        f"Training diverged in epoch {epoch} (loss={loss}), so no model was saved. "
                        "Lower the learning rate."
                    )
                state.epoch_totals += (1, loss, weight, time.perf_counter() - start_time)
                advance(weight, state.epoch_totals[1] / state.epoch_totals[2])
                if start_time - state.last_save_time > CHECKPOINT_INTERVAL_SECONDS:
                    state.save_checkpoint()
        _, loss, weight, seconds = state.epoch_totals.tolist()
        state.history.append(EpochResult(loss / weight, task.compute_validation_score(), seconds))
        log.info("Epoch %d: loss %.4f, validation score %.4f, %.1f s", epoch, *state.history[-1])
        state.epoch_totals = np.zeros(4)
        if state.epochs_since_best == 0 or not patience:
            state.best_weights = task.network.get_weights()
        state.save_checkpoint()
    task.network.set_weights(state.best_weights)
    return state.history
