"""The number of concurrent warps, and the maximum learning rate of each row under them.

A warp does not see the updates that other warps have in flight. Hundreds of them correct a frequent
word or n-gram for the same error, and training diverges. So each row has a maximum learning rate,
inversely proportional to its fraction of the updates. Only the most frequent rows reach it.
"""

from typing import NamedTuple

import numpy as np

from litmine.embeddings.negative_sampling import SkipGramModel
from litmine.embeddings.sampling import WordFrequencies

_MAX_WARP_COUNT = 3072
"""Slightly more than the registers of an H100 can hold at once."""
_MIN_UPDATES_PER_WARP = 1000
"""In one epoch. With fewer, the limits would keep a small corpus's frequent rows from learning."""
_MAX_CONCURRENT_RATE = 2.0
"""The maximum sum of the learning rates of one row's in-flight updates."""


class LearningRateLimits(NamedTuple):
    warp_count: int
    inputs: np.ndarray
    """The maximum learning rate of each row of `SkipGramModel.inputs`."""
    outputs: np.ndarray


def compute_rate_limits(
    model: SkipGramModel, words: WordFrequencies, contexts: WordFrequencies, tile_size: int = 0
) -> LearningRateLimits:
    """Return the limits for updates of `tile_size` pairs or, if that is 0, of one window."""
    pairs_per_update = tile_size or model.window + 1
    update_count = words.kept_count / (tile_size or 1)
    # With subwords, an update stays in the ring buffer for this many positions.
    ring_delay = 2 * model.window + 1 if len(model.subword_rows) else 1
    warp_count = int(np.clip(update_count / ring_delay / _MIN_UPDATES_PER_WARP, 1, _MAX_WARP_COUNT))
    # The positive target contributes about as much gradient as all negative samples together.
    inputs, outputs = (
        2 * ring_delay * words.token_fractions,
        contexts.token_fractions + contexts.negative_fractions,
    )
    if len(model.subword_rows):
        inputs = np.bincount(model.subword_rows, np.repeat(inputs, np.diff(model.subword_offsets)))
    in_flight_counts = (
        np.maximum(warp_count * pairs_per_update * fractions, 1e-9)
        for fractions in (inputs, outputs)
    )
    return LearningRateLimits(
        warp_count,
        *((_MAX_CONCURRENT_RATE / count).astype(np.float32) for count in in_flight_counts),
    )
