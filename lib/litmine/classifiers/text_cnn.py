"""Network inputs for examples that are lists of passages, and the `pooled` text CNN."""

from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from litmine.classifiers.embedding_table import EmbeddingTable
from litmine.classifiers.layers import Layers, Tensor
from litmine.classifiers.linear import extract_ngrams
from litmine.text.segmentation import tokenize
from litmine.training.batches import NetworkInputs, pad_sequences

_CHUNK_SIZE, _CHUNK_OVERLAP = 47, 2
_MAX_PASSAGE_LENGTH = 255
_MAX_POOL_SIZE = 4
"""The largest pool size of a reference network. Padded lengths are multiples of it."""


class TokenizedText(NamedTuple):
    passages: list[list[str]]


def tokenize_rows(rows: Sequence[Sequence[str]]) -> list[TokenizedText]:
    """Tokenize the passages of each row. An empty passage or row becomes the token `.`."""
    passages = iter(tokenize([passage for row in rows for passage in row]))
    return [
        TokenizedText([tokens or ["."] for tokens in islice(passages, len(row))] or [["."]])
        for row in rows
    ]


def join_passages(rows: Sequence[Sequence[str]]) -> list[tuple[str]]:
    """Return each row as a single segment, for a transformer encoder."""
    return [(" ".join(row),) for row in rows]


def extract_text_features(text: TokenizedText) -> list[str]:
    return extract_ngrams(text.passages)


def build_sequence_inputs(texts: Sequence[TokenizedText], table: EmbeddingTable) -> NetworkInputs:
    """Return inputs in which the passages of each text are concatenated into one sequence."""
    return table.build_inputs(
        [[word for passage in text.passages for word in passage] for text in texts], _MAX_POOL_SIZE
    )


def _build_chunked_inputs(
    texts: Sequence[TokenizedText], table: EmbeddingTable, chunk_size: int, length_multiple: int
) -> NetworkInputs:
    """Split passages into overlapping chunks of at most `chunk_size` tokens, without truncation.

    The `pieces` input holds the 1-based chunk indices of each text, padded with zeros.
    """
    chunks, chunk_ids = list[list[str]](), []
    for text in texts:
        first_index = len(chunks)
        for words in text.passages:
            starts = range(0, max(len(words) - _CHUNK_OVERLAP, 1), chunk_size - _CHUNK_OVERLAP)
            chunks += [words[start : start + chunk_size] for start in starts]
        chunk_ids.append(np.arange(first_index, len(chunks)) + 1)
    return table.build_inputs(chunks, length_multiple) | {"pieces": pad_sequences(chunk_ids)}


def build_passage_inputs(texts: Sequence[TokenizedText], table: EmbeddingTable) -> NetworkInputs:
    return _build_chunked_inputs(texts, table, _MAX_PASSAGE_LENGTH, _MAX_POOL_SIZE)


def build_chunk_inputs(texts: Sequence[TokenizedText], table: EmbeddingTable) -> NetworkInputs:
    """Return inputs in chunks of `_CHUNK_SIZE` tokens, which need almost no padding."""
    return _build_chunked_inputs(texts, table, _CHUNK_SIZE, 1)


def forward(layers: Layers, inputs: dict[str, Tensor], width: int, class_count: int) -> Tensor:
    """Return logits: a convolution max-pooled per chunk, then max- and mean-pooled per text."""
    ops = layers.ops
    words, word_mask = layers.embed_words(inputs)
    trigrams = layers.stack_neighbours(layers.dropout(words) * word_mask)
    activations = layers.apply_relu(layers.apply_dense("phrases", trigrams, width)) * word_mask
    chunks = ops.max(layers.unflatten_rows(activations, inputs["words"]), axis=1)
    chunk_mask = layers.compute_mask(inputs["pieces"])
    text_chunks = layers.gather_rows(chunks, ops.maximum(inputs["pieces"] - 1, 0)) * chunk_mask
    pooled = layers.concatenate_features(
        ops.max(text_chunks, axis=1), ops.sum(text_chunks, axis=1) / ops.sum(chunk_mask, axis=1)
    )
    return layers.apply_dense("output", layers.dropout(pooled), class_count)
