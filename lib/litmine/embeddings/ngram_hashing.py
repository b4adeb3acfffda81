"""The kernel of `subwords.hash_ngrams`."""

import numpy as np
from numba import njit

_FNV_OFFSET_BASIS, _FNV_PRIME = 2166136261, 16777619


@njit(cache=True, nogil=True)
def hash_utf8_ngrams(
    text: np.ndarray, word_lengths: np.ndarray, min_n: int, max_n: int, bucket_count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Hash with 32-bit FNV-1a, but sign-extend each byte, as fastText does.

    `text` is UTF-8. `word_lengths` counts characters, including `<` and `>`.
    """
    offsets = np.zeros(len(word_lengths) + 1, np.int64)
    for word_index, word_length in enumerate(word_lengths):
        ngram_count = 0
        for ngram_length in range(max(min_n, 1), min(max_n, word_length) + 1):
            ngram_count += word_length - 2 if ngram_length == 1 else word_length - ngram_length + 1
        offsets[word_index + 1] = offsets[word_index] + ngram_count

    buckets = np.empty(offsets[-1], np.int64)
    ngram_index = start_byte = 0
    for word_length in word_lengths:
        for start in range(word_length):
            is_bracket = start == 0 or start == word_length - 1
            end_byte, digest = start_byte, _FNV_OFFSET_BASIS
            for ngram_length in range(1, min(max_n, word_length - start) + 1):
                for _ in range(_get_character_size(text[end_byte])):
                    signed_byte = int(np.int8(text[end_byte]))
                    digest = ((digest ^ signed_byte) * _FNV_PRIME) & 0xFFFFFFFF
                    end_byte += 1
                if ngram_length >= min_n and not (ngram_length == 1 and is_bracket):
                    buckets[ngram_index] = digest % bucket_count
                    ngram_index += 1
            start_byte += _get_character_size(text[start_byte])
    return buckets, offsets


@njit(inline="always")
def _get_character_size(first_byte: int) -> int:
    """Return the number of bytes in the UTF-8 sequence that starts with `first_byte`."""
    return 1 + (first_byte >= 0xC0) + (first_byte >= 0xE0) + (first_byte >= 0xF0)
