"""Splitting Arrow arrays of passages into sentences and dictionary-encoded tokens."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pyarrow as pa
from numba import njit

from litmine.arguments import OneOrMany, to_list
from litmine.text.offsets import Span
from litmine.text.sentence_splitter import find_sentence_starts
from litmine.text.tokenizer import find_tokens


@dataclass(frozen=True)
class Segmentation:
    """The tokens and sentences of several passages. Each array of offsets ends with the total."""

    tokens: pa.DictionaryArray
    passage_tokens: np.ndarray
    """The index of each passage's first token."""
    passage_sentences: np.ndarray
    """The index of each passage's first sentence."""
    sentence_tokens: np.ndarray
    """The index of each sentence's first token."""
    sentence_starts: np.ndarray
    """Character offsets within the sentence's passage, as are `sentence_ends`."""
    sentence_ends: np.ndarray


@njit(cache=True, nogil=True)
def _to_character_spans(
    text: np.ndarray,
    text_offsets: np.ndarray,
    passage_span_offsets: np.ndarray,
    byte_spans: np.ndarray,
) -> np.ndarray:
    """Convert ascending `byte_spans`, of shape `(span_count, 2)`, to characters within a passage.

    `passage_span_offsets` holds the index of each passage's first span, followed by `span_count`.
    """
    char_spans = np.empty(byte_spans.shape, np.int32)
    for passage_index in range(len(text_offsets) - 1):
        byte_offset, char_count = text_offsets[passage_index], 0
        for span_index in range(
            passage_span_offsets[passage_index], passage_span_offsets[passage_index + 1]
        ):
            for side in range(2):
                chunk = text[byte_offset : byte_spans[span_index, side]]
                for index in range(len(chunk)):
                    char_count += chunk[index] & 0xC0 != 0x80
                char_spans[span_index, side], byte_offset = char_count, byte_spans[span_index, side]
    return char_spans


def get_utf8_buffers(texts: pa.StringArray) -> tuple[np.ndarray, np.ndarray]:
    """Return zero-copy views of the UTF-8 bytes of `texts` and of the `len(texts) + 1` offsets."""
    _, offset_buffer, data_buffer = texts.buffers()
    text_offsets = np.frombuffer(offset_buffer, np.int32, len(texts) + 1, texts.offset * 4)
    return np.frombuffer(data_buffer or pa.allocate_buffer(0), np.uint8), text_offsets


@njit(cache=True, nogil=True)
def _compute_fnv1a(text: np.ndarray, text_offsets: np.ndarray) -> np.ndarray:
    hashes = np.empty(len(text_offsets) - 1, np.uint64)
    for string_index in range(len(hashes)):
        digest = np.uint64(0xCBF29CE484222325)
        for byte_offset in range(text_offsets[string_index], text_offsets[string_index + 1]):
            digest = (digest ^ np.uint64(text[byte_offset])) * np.uint64(0x100000001B3)
        hashes[string_index] = digest
    return hashes


def hash_strings(strings: pa.StringArray) -> np.ndarray:
    """Return the 64-bit FNV-1a hash of each string."""
    return _compute_fnv1a(*get_utf8_buffers(strings))


def segment_passages(
    texts: pa.StringArray, protected_spans: Sequence[tuple[int, int, int]] = ()
) -> Segmentation:
    """Split each passage of `texts` into tokens and sentences.

    No sentence starts inside one of `protected_spans`: `(passage_index, start, end)` in characters.
    """
    text, text_offsets = get_utf8_buffers(texts)
    starts, token_offsets, token_bytes, passage_tokens = find_tokens(text, text_offsets)
    ends = starts + np.diff(token_offsets)
    is_sentence_start = find_sentence_starts((text, starts, ends), passage_tokens)
    if protected_spans:
        token_spans = _to_character_spans(
            text, text_offsets, passage_tokens, np.column_stack([starts, ends])
        )
        for passage_index, start, end in protected_spans:
            token_slice = slice(
                passage_tokens[passage_index] + 1, passage_tokens[passage_index + 1]
            )
            is_sentence_start[token_slice] &= (token_spans[token_slice, 0] <= start) | (
                token_spans[token_slice, 0] >= end
            )

    sentence_tokens = np.append(np.flatnonzero(is_sentence_start), len(starts)).astype(np.int32)
    passage_sentences = np.searchsorted(sentence_tokens, passage_tokens).astype(np.int32)
    spans = np.column_stack([starts[sentence_tokens[:-1]], ends[sentence_tokens[1:] - 1]])
    spans = _to_character_spans(text, text_offsets, passage_sentences, spans)
    words = pa.StringArray.from_buffers(
        len(starts), pa.py_buffer(token_offsets), pa.py_buffer(token_bytes)
    )
    return Segmentation(
        words.dictionary_encode(), passage_tokens, passage_sentences, sentence_tokens, *spans.T
    )


def sentence_spans(text: str) -> list[Span]:
    """Return the `(start, end)` character span of each sentence of the passage `text`."""
    segments = segment_passages(pa.array([text], pa.string()))
    return list(
        zip(segments.sentence_starts.tolist(), segments.sentence_ends.tolist(), strict=True)
    )


def tokenize(texts: OneOrMany[str]) -> list[list[str]]:
    """Return the tokens of each of `texts`."""
    segments = segment_passages(pa.array(to_list(texts), pa.string()))
    words = segments.tokens.dictionary_decode().to_pylist()
    return [words[start:end] for start, end in pairwise(segments.passage_tokens)]
