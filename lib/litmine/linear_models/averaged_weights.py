"""A weight table that is averaged over all training steps, in constant time per update."""

from typing import NamedTuple

import numpy as np

from litmine.linear_models.jit import kernel

_MEAN_MAGNITUDE = 5
"""The mean absolute value of the non-zero weights after quantization."""


class AveragedWeights(NamedTuple):
    weights: np.ndarray
    weighted_updates: np.ndarray
    """The sum of each weight's updates, each multiplied by the step at which it was applied."""
    step: np.ndarray
    """The current step, from 1. It has shape `(1,)` so that a kernel can increment it."""


def create_weights(size: int) -> AveragedWeights:
    return AveragedWeights(np.zeros(size, np.float32), np.zeros(size), np.ones(1))


@kernel
def update_weights(
    table: AveragedWeights, features: np.ndarray, class_index: int, delta: float
) -> None:
    """Add `delta` to the weight of `class_index` for each offset in `features`."""
    for feature in features:
        table.weights[feature + class_index] += delta
        table.weighted_updates[feature + class_index] += delta * table.step[0]


def compute_average(table: AveragedWeights) -> np.ndarray:
    """Return the mean weights over all steps."""
    return table.weights - table.weighted_updates / table.step[0]


def quantize_average(table: AveragedWeights) -> np.ndarray:
    """Return the mean weights over all steps as int16, which compresses and caches well."""
    mean = compute_average(table)
    scale = _MEAN_MAGNITUDE / np.abs(mean[mean != 0]).mean() if mean.any() else 0
    return np.clip(np.round(mean * scale), -(2**15), 2**15 - 1).astype(np.int16)
