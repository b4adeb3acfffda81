"""The update rule of `negative_sampling`, with one warp for each sentence or tile of pairs.

    E = labels - sigmoid(X @ C.T);    X += rates * (E @ C);    C += rates * (E.T @ X)

Each row's learning rate is the minimum of the schedule's and its entry in `LearningRateLimits`.

A row is split into chunks of `WARP_SIZE` columns, of which each lane holds one, and all lanes take
the same branches. The six rows of C and their gradients stay in registers for a whole update.
Gradients are added atomically, because plain stores from thousands of warps lose updates.
"""

import math
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numba import cuda, float32, int32, int64, uint32, uint64
from numba.cuda.extending import register_jitable

from litmine.embeddings.cuda.learning_rate_limits import LearningRateLimits
from litmine.embeddings.negative_sampling import (
    GROUP_SIZE,
    MAX_TILE_SIZE,
    MIN_LIKELIHOOD,
    SkipGramModel,
)
from litmine.embeddings.sampling import advance_rng, draw_negative_sample, to_bounded_int

WARP_SIZE = 32
_FULL_MASK = _WORD_MASK = 0xFFFFFFFF

Array = Any
device_function = cuda.jit(device=True, forceinline=True, fastmath=True)


class WarpState(NamedTuple):
    """A warp's arguments and registers. Every function is inlined, so this is never in memory."""

    model: SkipGramModel
    limits: LearningRateLimits
    rings: Array
    width: int
    """A compile-time constant, like `has_subwords`."""
    has_subwords: bool
    x: Array
    """This lane's columns of one input row, of shape `(chunk_count,)`."""
    c: Array
    """This lane's columns of the output rows, of shape `(GROUP_SIZE, chunk_count)`."""
    c_gradients: Array
    errors: Array
    targets: Array
    """The index of each row of `c` in `model.outputs`, or -1 for an unused slot."""


@device_function
def _load_row(matrix: Array, row: int, width: int, destination: Array) -> None:
    """Load this lane's columns of `matrix[row]`. Columns from `width` on are zero."""
    for chunk in range(len(destination)):
        column = chunk * WARP_SIZE + cuda.laneid
        is_in_bounds = chunk < len(destination) - 1 or column < width
        destination[chunk] = matrix[uint64(row * width + column)] if is_in_bounds else float32(0)


@device_function
def _add_to_row(matrix: Array, row: int, width: int, values: Array, scale: float) -> None:
    """Atomically add `values * scale` to this lane's columns of `matrix[row]`."""
    for chunk in range(len(values)):
        column = chunk * WARP_SIZE + cuda.laneid
        if chunk < len(values) - 1 or column < width:
            cuda.atomic.add(matrix, uint64(row * width + column), values[chunk] * scale)


@device_function
def _compute_dot_product(left: Array, right: Array) -> float:
    """Return `left @ right`, summed over the warp, in every lane."""
    total = float32(0)
    for chunk in range(len(left)):
        total += left[chunk] * right[chunk]
    for lane_bit in range(5):
        total += cuda.shfl_xor_sync(_FULL_MASK, total, 1 << lane_bit)
    return total


@register_jitable
def count_ring_rows(window: int) -> int:
    """With subwords, each warp has a ring buffer with two rows for each word in its window."""
    return 2 * (2 * window + 1)


@device_function
def _get_ring_row(position: int, window: int) -> int:
    row_count = count_ring_rows(window)
    return cuda.blockIdx.x * row_count + int64(uint32(2 * position) % uint32(row_count))


@device_function
def _compute_gradients(warp: WarpState, has_positive: bool) -> float:
    """Replace `x` with its gradient, accumulate `c_gradients`, and return the loss.

    With `has_positive`, slot 0 has label 1. All other slots are negative samples.
    """
    x, c, errors, one = warp.x, warp.c, warp.errors, float32(1)
    likelihood = one
    for slot in range(GROUP_SIZE):
        label = float32(has_positive and slot == 0)
        error = label - one / (one + math.exp(-_compute_dot_product(x, c[slot])))
        errors[slot] = error if warp.targets[slot] >= 0 else float32(0)
        likelihood *= max(one - abs(errors[slot]), float32(MIN_LIKELIHOOD))
    for chunk in range(len(x)):
        gradient = float32(0)
        for slot in range(GROUP_SIZE):
            gradient += errors[slot] * c[slot, chunk]
            warp.c_gradients[slot, chunk] += errors[slot] * x[chunk]
        x[chunk] = gradient
    return -math.log(likelihood)


@device_function
def _train_span(
    warp: WarpState,
    items: Array,
    span: tuple[int, int, int],
    word: int,
    rate: float,
    state: np.uint64,
) -> float:
    """Train `word` and its negative samples against `items`, and return the loss.

    `span` is `(start, end, center)`: the range of `items`, and one index in it to skip.
    """
    (start, end, center), model, width, targets = span, warp.model, warp.width, warp.targets
    loss = float32(0)
    for group_start in range(0, model.negative_count + 1, GROUP_SIZE):
        for slot in range(GROUP_SIZE):
            state, bits = advance_rng(state)
            negative = draw_negative_sample(model.alias_table, bits)
            is_negative = negative != word and group_start + slot <= model.negative_count
            targets[slot] = word if group_start + slot == 0 else negative if is_negative else -1
            _load_row(model.outputs, max(targets[slot], 0), width, warp.c[slot])
            for chunk in range(len(warp.x)):
                warp.c_gradients[slot, chunk] = 0

        for position in range(start, end):
            if position == center:
                continue
            if warp.has_subwords:
                inputs, row, row_rate = warp.rings, _get_ring_row(position, model.window), rate
            else:
                inputs, row = model.inputs, items[uint64(position)] & _WORD_MASK
                row_rate = min(rate, warp.limits.inputs[row])
            _load_row(inputs, row, width, warp.x)
            loss += _compute_gradients(warp, group_start == 0)
            _add_to_row(inputs, row, width, warp.x, row_rate)

        for slot in range(GROUP_SIZE):
            if targets[slot] >= 0:
                row_rate = min(rate, warp.limits.outputs[targets[slot]])
                _add_to_row(model.outputs, targets[slot], width, warp.c_gradients[slot], row_rate)
    return loss


@device_function
def _compose_word(warp: WarpState, word: int, position: int) -> None:
    """Store the mean of `word`'s subword rows in both of the ring's rows for `position`."""
    model, width, row = warp.model, warp.width, _get_ring_row(position, warp.model.window)
    start, end = model.subword_offsets[word], model.subword_offsets[word + 1]
    mean, weight = warp.c[0], float32(1) / float32(end - start)
    for chunk in range(len(mean)):
        mean[chunk] = 0
    for index in range(start, end):
        _load_row(model.inputs, model.subword_rows[uint64(index)], width, warp.x)
        for chunk in range(len(mean)):
            mean[chunk] += warp.x[chunk] * weight
    for chunk in range(len(mean)):
        column = chunk * WARP_SIZE + cuda.laneid
        if column < width:
            warp.rings[uint64(row * width + column)] = mean[chunk]
            warp.rings[uint64((row + 1) * width + column)] = mean[chunk]


@device_function
def _update_subwords(warp: WarpState, word: int, position: int, rate: float) -> None:
    """Add the change of `word`'s mean to each of its subword rows, scaled by that row's limit."""
    model, width, row = warp.model, warp.width, _get_ring_row(position, warp.model.window)
    _load_row(warp.rings, row, width, warp.x)
    _load_row(warp.rings, row + 1, width, warp.c[0])
    for chunk in range(len(warp.x)):
        warp.x[chunk] -= warp.c[0, chunk]
    for index in range(model.subword_offsets[word], model.subword_offsets[word + 1]):
        subword_row = model.subword_rows[uint64(index)]
        scale = min(rate, warp.limits.inputs[subword_row]) / rate
        _add_to_row(model.inputs, subword_row, width, warp.x, scale)


@device_function
def _train_sentence(
    warp: WarpState, words: Array, start: int, end: int, rate: float, state: np.uint64
) -> tuple[float, int]:
    """Train on `words[start:end]`, and return `(loss, pair_count)`."""
    window = warp.model.window
    margin, loss, pair_count = window + 1 if warp.has_subwords else 0, float32(0), 0
    for center in range(start - margin, end + margin):
        leaving, entering = center - window - 1, center + window
        if warp.has_subwords and leaving >= start:
            _update_subwords(warp, words[leaving], leaving, rate)
        if warp.has_subwords and start <= entering < end:
            _compose_word(warp, words[entering], entering)
        if not start <= center < end:
            continue
        state, bits = advance_rng(state)
        radius = to_bounded_int(bits, window) + 1
        tile_start, window_end = max(start, center - radius), min(end, center + radius + 1)
        pair_count += window_end - tile_start - 1
        while tile_start < window_end:
            has_center = tile_start <= center <= tile_start + MAX_TILE_SIZE
            tile_end = min(tile_start + MAX_TILE_SIZE + has_center, window_end)
            span = tile_start, tile_end, center
            loss += _train_span(warp, words, span, int64(words[center]), rate, bits)
            tile_start = tile_end
    return loss, pair_count


@device_function
def _claim_span(span_counter: Array) -> int:
    """Return the index of the next span that no warp has claimed. Spans differ in length."""
    index = cuda.atomic.add(span_counter, 0, int32(1)) if cuda.laneid == 0 else int32(0)
    return int64(cuda.shfl_sync(_FULL_MASK, index, 0))


@cache
def build_kernel(width: int, *, has_subwords: bool, has_tiles: bool) -> Any:
    """Build the kernel for rows of `width` floats. Launch it with one warp per block.

    Its `span_counter` must be one zero. Each warp writes `(loss, pair_count)` to a row of `totals`.
    """
    chunk_count = -(-width // WARP_SIZE)
    group_shape = GROUP_SIZE, chunk_count

    def train_spans(
        model: SkipGramModel,
        limits: LearningRateLimits,
        rings: Array,
        items: Array,
        starts: Array,
        ends: Array,
        rates: Array,
        state: np.uint64,
        span_counter: Array,
        totals: Array,
    ) -> None:
        x = cuda.local.array(chunk_count, float32)
        c = cuda.local.array(group_shape, float32)
        c_gradients = cuda.local.array(group_shape, float32)
        errors, targets = cuda.local.array(GROUP_SIZE, float32), cuda.local.array(GROUP_SIZE, int32)
        warp = WarpState(
            model, limits, rings, width, has_subwords, x, c, c_gradients, errors, targets
        )
        loss, pair_count = 0.0, 0
        while True:
            index = _claim_span(span_counter)
            if index >= len(starts):
                break
            start, end, rate = int64(starts[index]), int64(ends[index]), rates[index]
            _, seed = advance_rng(state + uint64(index))  # independent of the claiming warp
            if has_tiles:
                loss += _train_span(warp, items, (start, end, -1), items[start] >> 32, rate, seed)
                pair_count += end - start
            elif end - start > 1:
                result = _train_sentence(warp, items, start, end, rate, seed)
                loss, pair_count = loss + result[0], pair_count + result[1]
        totals[cuda.blockIdx.x, 0], totals[cuda.blockIdx.x, 1] = loss, pair_count

    return cuda.jit(train_spans, fastmath=True)
