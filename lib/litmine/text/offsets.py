"""Spans of text, and the offsets that delimit the sentences of a flat token array."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

Span = tuple[int, int]
"""A start offset and an exclusive end offset."""
_BATCH_TOKENS = 1 << 15


def compute_offsets(lengths: np.ndarray) -> np.ndarray:
    """Return the index of each sentence's first token, followed by the token count."""
    return np.append(0, np.cumsum(lengths, dtype=np.int64))


def batch_sentences(sentence_offsets: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
    """Yield batches of whole sentences, of about `_BATCH_TOKENS` tokens so as to fit the CPU cache.

    A batch is a slice of the token array, and its sentence offsets relative to that slice.
    """
    batch_boundaries = np.unique(
        np.searchsorted(
            sentence_offsets, [*range(0, sentence_offsets[-1], _BATCH_TOKENS), sentence_offsets[-1]]
        )
    )
    for first_sentence, end_sentence in pairwise(batch_boundaries):
        yield (
            slice(sentence_offsets[first_sentence], sentence_offsets[end_sentence]),
            sentence_offsets[first_sentence : end_sentence + 1] - sentence_offsets[first_sentence],
        )
