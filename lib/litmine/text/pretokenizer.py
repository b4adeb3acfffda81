"""Pre-tokenization into alphanumeric runs and single symbols.

These are the finest tokens, so an entity mention can start or end at any of their boundaries.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numba import njit

from litmine.text.lookup_tables import DIGIT, SPACE, decode_character, to_int64
from litmine.text.segmentation import get_utf8_buffers


class Pretokens(NamedTuple):
    """The pretokens of several texts, concatenated."""

    words: pa.DictionaryArray
    lengths: np.ndarray
    """The number of pretokens in each text."""
    spans: np.ndarray
    """Shape `(pretoken_count, 2)`: start and exclusive end, in characters of its own text."""


@njit(cache=True, nogil=True)
def _find_pretokens(
    text: np.ndarray, text_offsets: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Return the character spans, their strings as Arrow offsets and bytes, and counts per text."""
    spans, token_offsets = np.empty((len(text), 2), np.int32), np.zeros(len(text) + 1, np.int32)
    token_bytes, lengths = np.empty(len(text), np.uint8), np.zeros(len(text_offsets) - 1, np.int32)
    token_count = byte_count = 0
    for text_index in range(len(lengths)):
        offset, end = to_int64(text_offsets[text_index]), to_int64(text_offsets[text_index + 1])
        char_offset, in_word = 0, False
        while offset < end:
            _, char_class, width = decode_character(text, offset, end)
            if char_class != SPACE:
                if not (in_word and char_class >= DIGIT):
                    spans[token_count, 0] = char_offset
                    token_count += 1
                    lengths[text_index] += 1
                for byte_index in range(width):
                    token_bytes[byte_count + byte_index] = text[offset + byte_index]
                byte_count += width
                spans[token_count - 1, 1], token_offsets[token_count] = char_offset + 1, byte_count
            offset, char_offset, in_word = offset + width, char_offset + 1, char_class >= DIGIT
    return spans[:token_count], token_offsets[: token_count + 1], token_bytes[:byte_count], lengths


def pretokenize(texts: pa.StringArray) -> Pretokens:
    spans, token_offsets, token_bytes, lengths = _find_pretokens(*get_utf8_buffers(texts))
    words = pa.StringArray.from_buffers(
        len(spans), pa.py_buffer(token_offsets), pa.py_buffer(token_bytes)
    )
    return Pretokens(words.dictionary_encode(), lengths, spans)
