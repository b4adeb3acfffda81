"""The update rule of negative sampling.

The input vectors X are trained against the output vectors C of one positive target (label 1) and a
few negative samples (label 0), which all rows of X share:

    G = rate * (labels - sigmoid(X @ C.T));    X += G @ C;    C += G.T @ X

An update is therefore two small matrix products that stay in registers.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from litmine.embeddings.simd import (
    LANES,
    clip,
    fma,
    inline_kernel,
    kernel,
    load,
    prefetch,
    splat,
    store,
    sum_six_vectors,
)

GROUP_SIZE = 6
"""Output vectors per update: the most that fit in 16 SIMD registers with their gradients."""
MAX_TILE_SIZE = 10
"""Input vectors per update. All see the same output vectors, so a larger tile could overshoot."""
MIN_LIKELIHOOD = 1e-5
"""The floor of one prediction's likelihood, which bounds its loss."""
_FINAL_RATE_FRACTION = 0.004


class SkipGramModel(NamedTuple):
    """The matrices and hyperparameters of a kernel. The matrices are flattened in row order."""

    inputs: np.ndarray
    outputs: np.ndarray
    """Ends with a padding row, which fills incomplete groups and is never updated."""
    width: int
    """The row length: `dim`, rounded up to a multiple of `LANES`."""
    alias_table: np.ndarray
    window: int
    negative_count: int
    subword_rows: np.ndarray
    """Each word's rows of `inputs`, delimited by `subword_offsets`. Empty without subwords."""
    subword_offsets: np.ndarray


TrainingKernel = Callable[
    [np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.uint64], tuple[float, int]
]
"""`kernel(items, starts, ends, rates, rng_state)` trains on each span `items[starts[i]:ends[i]]`.

The learning rate of span `i` is `rates[i]`. It returns the summed loss of a sample of the pairs,
and the number of pairs in that sample.
"""


def shuffle_spans(
    offsets: np.ndarray, rng: np.random.Generator, alpha: float, progress_range: tuple[float, float]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return `(starts, ends, rates)` for the spans between `offsets`, in random order.

    The learning rate decays linearly from `alpha` over all of training. `progress_range` is the
    completed fraction of training before and after these spans.
    """
    order = rng.permutation(len(offsets) - 1)
    rates = alpha * (1 - np.linspace(*progress_range, len(order)) * (1 - _FINAL_RATE_FRACTION))
    return offsets[order], offsets[order + 1], rates.astype(np.float32)


@inline_kernel
def compute_loss(gradients: np.ndarray, row_count: int, rate: float) -> float:
    """Return the negative log-likelihood of the update that wrote `gradients` at `rate`."""
    likelihood = 1.0
    for index in range(row_count * LANES):
        likelihood *= max(1 - abs(gradients[index]) / rate, MIN_LIKELIHOOD)
    return -np.log(likelihood)


@inline_kernel
def _compute_sigmoid(x: Any) -> Any:
    """Approximate exp(-x) as the Taylor series of exp(-x / 32), squared five times."""
    one = splat(1)
    r = clip(x, splat(-12), splat(12)) * splat(-1 / 32)
    power = fma(fma(fma(fma(splat(1 / 24), r, splat(1 / 6)), r, splat(0.5)), r, one), r, one)
    for _ in range(5):
        power = power * power
    return one / (one + power)


@inline_kernel
def apply_update(
    inputs: np.ndarray,
    rows: np.ndarray,
    row_count: int,
    outputs: np.ndarray,
    targets: np.ndarray,
    next_targets: np.ndarray,
    group_start: int,
    labels: Any,
    rates: Any,
    width: int,
    gradients: np.ndarray,
) -> None:
    """Apply the update rule to `rows[:row_count]` and the six `targets` from `group_start` on.

    `rows` and `targets` hold flat offsets into `inputs` and `outputs`. `labels` and `rates` are
    SIMD vectors with a lane for each target. G is written to `gradients`, `LANES` values per row.
    `next_targets` are only prefetched.
    """
    t0, t1, t2 = targets[group_start], targets[group_start + 1], targets[group_start + 2]
    t3, t4, t5 = targets[group_start + 3], targets[group_start + 4], targets[group_start + 5]
    for index in range(row_count):
        row = rows[index]
        s0 = s1 = s2 = s3 = s4 = s5 = splat(0)
        for column in range(0, width, LANES):
            x = load(inputs, row + column)
            s0, s1 = fma(x, load(outputs, t0 + column), s0), fma(x, load(outputs, t1 + column), s1)
            s2, s3 = fma(x, load(outputs, t2 + column), s2), fma(x, load(outputs, t3 + column), s3)
            s4, s5 = fma(x, load(outputs, t4 + column), s4), fma(x, load(outputs, t5 + column), s5)
        store(gradients, index * LANES, sum_six_vectors((s0, s1, s2, s3, s4, s5)))
    for offset in range(0, row_count * LANES, LANES):
        store(gradients, offset, (labels - _compute_sigmoid(load(gradients, offset))) * rates)

    for column in range(0, width, LANES):
        # Two iterations cover a cache line, and each prefetches half of the next update's targets.
        # All of them at once would stall until the first had arrived.
        first_slot = np.uint64(group_start + (column // LANES & 1) * 3)
        for slot in range(first_slot, first_slot + np.uint64(3)):
            prefetch(outputs, next_targets[slot] + column)
        c0, c1, c2 = (
            load(outputs, t0 + column),
            load(outputs, t1 + column),
            load(outputs, t2 + column),
        )
        c3, c4, c5 = (
            load(outputs, t3 + column),
            load(outputs, t4 + column),
            load(outputs, t5 + column),
        )
        d0 = d1 = d2 = d3 = d4 = d5 = splat(0)
        for index in range(row_count):
            g, x = np.uint64(index * LANES), load(inputs, rows[index] + column)
            updated, d0 = _accumulate_gradients(splat(gradients[g]), x, x, c0, d0)
            updated, d1 = _accumulate_gradients(
                splat(gradients[g + np.uint64(1)]), x, updated, c1, d1
            )
            updated, d2 = _accumulate_gradients(
                splat(gradients[g + np.uint64(2)]), x, updated, c2, d2
            )
            updated, d3 = _accumulate_gradients(
                splat(gradients[g + np.uint64(3)]), x, updated, c3, d3
            )
            updated, d4 = _accumulate_gradients(
                splat(gradients[g + np.uint64(4)]), x, updated, c4, d4
            )
            updated, d5 = _accumulate_gradients(
                splat(gradients[g + np.uint64(5)]), x, updated, c5, d5
            )
            store(inputs, rows[index] + column, updated)
        # Reload each row, because a negative sample may occur twice in a group.
        store(outputs, t0 + column, load(outputs, t0 + column) + d0)
        store(outputs, t1 + column, load(outputs, t1 + column) + d1)
        store(outputs, t2 + column, load(outputs, t2 + column) + d2)
        store(outputs, t3 + column, load(outputs, t3 + column) + d3)
        store(outputs, t4 + column, load(outputs, t4 + column) + d4)
        store(outputs, t5 + column, load(outputs, t5 + column) + d5)


@kernel
def _accumulate_gradients(
    gradient: Any, x: Any, updated_x: Any, c: Any, c_delta: Any
) -> tuple[Any, Any]:
    return fma(gradient, c, updated_x), fma(gradient, x, c_delta)
