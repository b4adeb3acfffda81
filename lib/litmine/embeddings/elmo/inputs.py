"""ELMo's size presets, and the conversion of sentences to encoder inputs."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from litmine.training.batches import NetworkInputs, pad_sequences


class Preset(NamedTuple):
    filter_counts: tuple[int, ...]
    """The number of character convolution filters of width 1, 2, and so on."""
    highway_count: int
    cell_count: int
    projection_dim: int
    """Half the dimension of a token's vector in each of the three layers."""
    max_word_bytes: int
    """The number of bytes per encoded word, including its start and end markers."""
    max_class_count: int
    """The maximum vocabulary size of the softmax."""
    negative_count: int
    batch_size: int
    """The number of sentences in a global batch."""


PRESETS = {
    "small": Preset((16, 32, 48, 64, 64), 1, 256, 64, 20, 20_000, 512, 32),
    "paper": Preset((32, 32, 64, 128, 256, 512, 1024), 2, 4096, 512, 50, 800_000, 8192, 128),
}

# No token contains a space, so these cannot collide with a token.
START_TOKEN, STOP_TOKEN, UNKNOWN_TOKEN = " <", " >", " ?"
ALPHABET_SIZE = 256
_WORD_START, _WORD_END = b"\xfe", b"\xff"
"""Bytes that never occur in UTF-8."""


def encode_words(words: Sequence[str], max_word_bytes: int) -> np.ndarray:
    """Return the truncated and padded UTF-8 of `words`, of shape `(len(words), max_word_bytes)`."""
    rows = (_WORD_START + word.encode()[: max_word_bytes - 2] + _WORD_END for word in words)
    table = np.frombuffer(b"".join(row.ljust(max_word_bytes, b"\0") for row in rows), np.uint8)
    return table.reshape(-1, max_word_bytes)


def build_encoder_inputs(sentences: Sequence[np.ndarray], spellings: np.ndarray) -> NetworkInputs:
    """Build the inputs for `sentences`, which index `spellings` and include the boundary tokens.

    Each distinct word is encoded once, and `positions` maps the tokens to those words. `mirror`
    reverses each sentence within its own length, so that padding comes last in both directions and
    cannot affect the vector of a token.
    """
    ids = pad_sequences(sentences)
    distinct_ids, positions = np.unique(ids, return_inverse=True)
    steps = np.arange(ids.shape[1])
    lengths = np.array([len(sentence) for sentence in sentences])[:, None]
    return {
        "spellings": spellings[distinct_ids].astype(np.int32),
        "positions": positions.reshape(ids.shape).astype(np.int32),
        "mirror": np.where(steps < lengths, lengths - 1 - steps, steps).astype(np.int32),
    }


def build_text_inputs(
    sentences: Sequence[Sequence[str]], max_word_bytes: int, lowercase: bool
) -> NetworkInputs:
    word_ids: dict[str, int] = {}
    delimited = (
        [START_TOKEN, *(word.lower() if lowercase else word for word in sentence), STOP_TOKEN]
        for sentence in sentences
    )
    sentence_ids = [
        np.array([word_ids.setdefault(word, len(word_ids)) for word in words])
        for words in delimited
    ]
    return build_encoder_inputs(sentence_ids, encode_words(list(word_ids), max_word_bytes))
