"""Length-bucketed batching, padding, and sharding of a batch across workers."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from litmine.training.collective import Collective

_BATCHES_PER_BUCKET = 50
_MIN_STEPS_PER_EPOCH = 25

NetworkInputs = dict[str, np.ndarray]


class Batch(NamedTuple):
    inputs: NetworkInputs
    targets: np.ndarray
    weights: np.ndarray
    """The weight of each element of the loss; zero for padding."""


def limit_batch_size(batch_size: int, example_count: int) -> int:
    """Reduce `batch_size` for a small dataset, so that a fixed epoch count gives enough steps."""
    return min(batch_size, -(-example_count // _MIN_STEPS_PER_EPOCH))


def bucket_by_length(
    lengths: np.ndarray, batch_size: int, rng: np.random.Generator | None = None
) -> list[np.ndarray]:
    """Return batches of indices into `lengths`, grouped by length to minimize padding.

    With `rng`, the examples are shuffled before bucketing, and the batches after it.
    """
    order = rng.permutation(len(lengths)) if rng else np.arange(len(lengths))
    bucket_size = batch_size * _BATCHES_PER_BUCKET if rng else max(len(order), 1)
    batches: list[np.ndarray] = []
    for start in range(0, len(order), bucket_size):
        bucket = order[start : start + bucket_size]
        bucket = bucket[np.argsort(lengths[bucket], kind="stable")]
        batches += np.split(bucket, range(batch_size, len(bucket), batch_size))
    return [batches[index] for index in rng.permutation(len(batches))] if rng else batches


def shard_batch(batch: np.ndarray, collective: Collective) -> tuple[np.ndarray, np.ndarray]:
    """Return `(indices, weights)` of this worker's shard of the global `batch`.

    All workers must run each step, or `allreduce` deadlocks. A worker whose shard is empty
    therefore gets the first example, with weight zero.
    """
    indices = batch[collective.rank :: collective.size]
    return (
        (indices, np.ones(len(indices), np.float32))
        if len(indices)
        else (batch[:1], np.zeros(1, np.float32))
    )


def batch_by_token_count(lengths: np.ndarray, token_count: int) -> list[np.ndarray]:
    """Return indices sorted by `lengths`, in batches of about `token_count` tokens."""
    order = np.argsort(lengths, kind="stable")
    boundaries = np.flatnonzero(np.diff(np.cumsum(lengths[order]) // token_count)) + 1
    return np.split(order, boundaries) if len(order) else []


def pad_sequences(
    sequences: Sequence[np.ndarray | Sequence[int]], min_width: int = 0
) -> np.ndarray:
    """Return `sequences` as an int32 matrix, right-padded with zeros to at least `min_width`."""
    padded = np.zeros((len(sequences), max(min_width, *map(len, sequences))), np.int32)
    for row, sequence in zip(padded, sequences, strict=True):
        row[: len(sequence)] = sequence
    return padded
