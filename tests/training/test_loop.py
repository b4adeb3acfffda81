from dataclasses import replace
from types import SimpleNamespace

import keras
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from litmine.classifiers.settings import PpiSettings
from litmine.errors import LitmineError
from litmine.store.checkpoint import Checkpoint
from litmine.store.location import Location
from litmine.training import loop
from litmine.training.batches import Batch, bucket_by_length, shard_batch
from litmine.training.collective import SINGLE_WORKER


def build_regression_task(scores, learning_rate=0.05):
    """Return a task whose validation scores are `scores`, and the list of its kernel per epoch."""
    keras.utils.set_random_seed(0)
    inputs = {"x": keras.Input((2,), name="x")}
    network, epoch_weights = keras.Model(inputs, keras.layers.Dense(1)(inputs["x"])[:, 0]), []

    def iter_batches(epoch):
        for x in np.random.default_rng(epoch).normal(size=(5, 4, 2)).astype(np.float32):
            yield Batch({"x": x}, x.sum(axis=1), np.ones(4, np.float32))

    def compute_validation_score():
        epoch_weights.append(network.get_weights()[0])
        return next(scores)

    optimizer = keras.optimizers.SGD(learning_rate, momentum=0.5)
    return loop.TrainingTask(
        network,
        optimizer,
        lambda outputs, targets: (outputs - targets) ** 2,
        iter_batches,
        20,
        compute_validation_score,
    ), epoch_weights


def test_loop_stops_early_and_restores_best_weights():
    task, epoch_weights = build_regression_task(iter([1, 3, 2, 3, 9]))
    assert len(loop.train_network(task, epochs=9, patience=2, collective=SINGLE_WORKER)) == 4
    np.testing.assert_array_equal(task.network.get_weights()[0], epoch_weights[1])


def test_hsieh_defaults_continue_past_an_early_peak_of_the_validation_score():
    scores = [0.32, 0.40, 0.31, 0.36, 0.38, *np.linspace(0.39, 0.6, 15)]
    task, epoch_weights = build_regression_task(iter(scores))
    options = PpiSettings(network="hsieh").model_dump(include={"epochs", "patience"})
    loop.train_network(task, **options, collective=SINGLE_WORKER)
    np.testing.assert_array_equal(task.network.get_weights()[0], epoch_weights[len(scores) - 1])


def test_loop_resumed_mid_epoch_matches_uninterrupted_run(out, monkeypatch):
    monkeypatch.setattr(loop, "CHECKPOINT_INTERVAL_SECONDS", -1)
    options = {"epochs": 3, "patience": 3, "collective": SINGLE_WORKER}
    checkpoint = Checkpoint(Location.from_path(out) / "checkpoint.npz")
    (uninterrupted_task, _), (interrupted_task, _), (resumed_task, _) = (
        build_regression_task(iter(scores)) for scores in ([1, 2, 3], [1], [2, 3])
    )
    expected = loop.train_network(uninterrupted_task, **options)

    def iter_batches_until_interrupt(epoch):
        for batch_index, batch in enumerate(interrupted_task.iter_batches(epoch)):
            if (epoch, batch_index) == (2, 3):
                raise KeyboardInterrupt
            yield batch

    with pytest.raises(KeyboardInterrupt):
        loop.train_network(
            replace(interrupted_task, iter_batches=iter_batches_until_interrupt),
            **options,
            checkpoint=checkpoint,
        )
    resumed = loop.train_network(resumed_task, **options, checkpoint=checkpoint)
    assert [epoch[:2] for epoch in resumed] == [epoch[:2] for epoch in expected]
    np.testing.assert_array_equal(
        resumed_task.network.get_weights()[0], uninterrupted_task.network.get_weights()[0]
    )


def test_loop_raises_on_divergence():
    with pytest.raises(LitmineError, match="diverged"):
        loop.train_network(
            build_regression_task(iter(range(9)), learning_rate=1e12)[0],
            epochs=9,
            patience=9,
            collective=SINGLE_WORKER,
        )


@given(st.lists(st.integers(1, 50), max_size=300).map(np.array), st.integers(1, 9))
def test_bucketing_partitions_examples_into_length_sorted_batches(lengths, batch_size):
    batches = bucket_by_length(lengths, batch_size, np.random.default_rng(0))
    assert sorted(index for batch in batches for index in batch) == list(range(len(lengths)))
    assert all(
        0 < len(batch) <= batch_size and (np.diff(lengths[batch]) >= 0).all() for batch in batches
    )


def test_empty_shard_gets_zero_weight_example():
    indices, weights = shard_batch(np.array([7]), SimpleNamespace(rank=1, size=2))
    assert (indices.tolist(), weights.tolist()) == ([7], [0])
