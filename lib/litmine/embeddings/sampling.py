"""word2vec's subsampling of frequent words, and its distribution of negative samples."""

from typing import NamedTuple

import numpy as np
from numba import njit

SENTENCE_END = -1
"""Follows each sentence in a stream of word ids."""
_PROBABILITY_SCALE = 2**32
_UNIGRAM_EXPONENT = 0.75


@njit(cache=True, nogil=True, inline="always")
def advance_rng(state: np.uint64) -> tuple[np.uint64, np.uint64]:
    """Return the next SplitMix64 state and 64 random bits."""
    state += np.uint64(0x9E3779B97F4A7C15)
    bits = (state ^ state >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return state, bits ^ bits >> np.uint64(31)


@njit(cache=True, nogil=True, inline="always")
def to_bounded_int(bits: np.uint64, limit: int) -> np.int64:
    """Map the upper 32 of the random `bits` to an integer in `[0, limit)`."""
    return np.int64((bits >> np.uint64(32)) * np.uint64(limit) >> np.uint64(32))


def compute_keep_thresholds(counts: np.ndarray, sample: float) -> np.ndarray:
    """Return each word's probability of being kept by subsampling, scaled by 2**32.

    The probability is sqrt(t / f) + t / f for frequency f and t = `sample`. An extra last entry of
    zero applies to every id outside the vocabulary.
    """
    ratio = sample * counts.sum() / np.maximum(counts, 1) if sample else np.ones(len(counts))
    return np.append(np.minimum(np.sqrt(ratio) + ratio, 1) * _PROBABILITY_SCALE, 0).astype(np.int64)


def compute_negative_distribution(counts: np.ndarray) -> np.ndarray:
    """Return each word's probability of being drawn as a negative sample."""
    weights = counts**_UNIGRAM_EXPONENT
    return weights / max(weights.sum(), 1)


class WordFrequencies(NamedTuple):
    """How often training uses each word, as a token and as a negative sample."""

    kept_count: float
    """The expected number of tokens that subsampling keeps in one epoch."""
    token_fractions: np.ndarray
    """Each word's fraction of `kept_count`."""
    negative_fractions: np.ndarray

    @classmethod
    def from_counts(cls, counts: np.ndarray, keep_thresholds: np.ndarray) -> WordFrequencies:
        kept_counts = counts * (keep_thresholds[:-1] / _PROBABILITY_SCALE)
        return cls(
            kept_counts.sum(),
            kept_counts / max(kept_counts.sum(), 1),
            compute_negative_distribution(counts),
        )


@njit(cache=True, nogil=True)
def subsample_tokens(
    tokens: np.ndarray, keep_thresholds: np.ndarray, state: np.uint64
) -> tuple[np.ndarray, np.ndarray]:
    """Subsample `tokens` in place. Return the kept tokens and the offsets of their sentences.

    Page faults cost more than the subsampling, so the unused end of `offsets` is never written.
    """
    offsets = np.empty(len(tokens) + 1, np.int32)
    kept_count = sentence_count = offsets[0] = 0
    for token in tokens:
        state, bits = advance_rng(state)
        word = min(
            np.uint32(token), np.uint32(len(keep_thresholds) - 1)
        )  # also clamps SENTENCE_END
        tokens[kept_count] = token
        kept_count += np.int64(bits >> np.uint64(32)) < keep_thresholds[word]
        offsets[sentence_count + 1] = kept_count
        sentence_count += token == SENTENCE_END
    return tokens[:kept_count], offsets[: sentence_count + 1]


@njit(cache=True)
def build_alias_table(counts: np.ndarray) -> np.ndarray:
    """Build Walker's alias table for `counts ** 0.75`, with a `(threshold, alias)` row per word."""
    weights = counts**_UNIGRAM_EXPONENT
    weights *= len(weights) / max(weights.sum(), 1)
    table = np.empty((len(weights), 2), np.uint32)
    for word in range(len(weights)):
        table[word, 0], table[word, 1] = _PROBABILITY_SCALE - 1, word
    small = [word for word in range(len(weights)) if weights[word] < 1]
    large = [word for word in range(len(weights)) if weights[word] >= 1]
    while small and large:
        word, alias = small.pop(), large[-1]
        table[word, 0], table[word, 1] = int(weights[word] * _PROBABILITY_SCALE), alias
        weights[alias] -= 1 - weights[word]
        if weights[alias] < 1:
            small.append(large.pop())
    return table


@njit(cache=True, nogil=True, inline="always")
def draw_negative_sample(alias_table: np.ndarray, bits: np.uint64) -> np.int64:
    word = to_bounded_int(bits, len(alias_table))
    alias = np.int64(alias_table[word, 1])
    return word if np.uint32(bits) < alias_table[word, 0] else alias
