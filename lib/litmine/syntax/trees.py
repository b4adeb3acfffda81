"""Dependency trees of many sentences, as one table with a row for each token."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np
import pyarrow as pa

from litmine.text.offsets import compute_offsets

ROOT = -1
_STRING_COLUMNS = ("word", "lemma", "tag", "label")


class Token(NamedTuple):
    word: str
    lemma: str
    tag: str
    head: int
    """As in CoNLL-U: the 1-based index within the sentence, or 0 for the root."""
    label: str


@dataclass(frozen=True)
class Trees:
    tokens: pa.Table
    """One column per field of `Token`. The string columns are dictionary-encoded."""
    lengths: np.ndarray
    """The token count of each sentence."""

    @classmethod
    def from_sentences(cls, sentences: Sequence[Sequence[Token]]) -> Trees:
        rows = [token for sentence in sentences for token in sentence]
        columns = {
            name: pa.array([row[index] for row in rows], pa.string()).dictionary_encode()
            if name in _STRING_COLUMNS
            else pa.array([row[index] for row in rows], pa.int32())
            for index, name in enumerate(Token._fields)
        }
        return cls(pa.table(columns), np.array([len(sentence) for sentence in sentences], np.int32))

    def get_encoded_column(self, column: str) -> tuple[np.ndarray, pa.StringArray]:
        """Return a string column's indices and the dictionary that they index."""
        values = self.tokens[column].combine_chunks()
        return values.indices.to_numpy(), values.dictionary

    def decode_column(self, column: str) -> np.ndarray:
        ids, strings = self.get_encoded_column(column)
        return np.array(strings.to_pylist(), object)[ids]

    @cached_property
    def bounds(self) -> np.ndarray:
        return compute_offsets(self.lengths)

    @cached_property
    def heads(self) -> np.ndarray:
        """The row of each token's head in `tokens`, or `ROOT`."""
        local_heads = self.tokens["head"].to_numpy()
        return np.where(
            local_heads > 0, local_heads - 1 + np.repeat(self.bounds[:-1], self.lengths), ROOT
        )

    def select_sentences(self, sentence_mask: np.ndarray) -> Trees:
        """Return the sentences for which `sentence_mask` is true."""
        tokens = self.tokens.filter(np.repeat(sentence_mask, self.lengths))
        return Trees(tokens, self.lengths[sentence_mask])

    def get_sentence(self, index: int) -> list[Token]:
        rows = self.tokens.slice(self.bounds[index], self.lengths[index])
        return [Token(**row) for row in rows.to_pylist()]


class Parser(Protocol):
    def parse(self, words: pa.DictionaryArray, lengths: np.ndarray, threads: int = 1) -> Trees:
        """Tag, lemmatize and parse `words` without retokenizing. `lengths` is per sentence."""


def encode_sentences(sentences: Sequence[Sequence[str]]) -> tuple[pa.DictionaryArray, np.ndarray]:
    """Return the `(words, lengths)` arguments of `Parser.parse` for tokenized `sentences`."""
    words = pa.array([word for sentence in sentences for word in sentence], pa.string())
    return words.dictionary_encode(), np.array([len(sentence) for sentence in sentences], np.int32)


def is_verb(tags: Sequence[str]) -> np.ndarray:
    """Return a mask of the verb and auxiliary tags, for Penn Treebank or universal `tags`."""
    return np.array([tag.startswith(("VB", "VERB", "AUX")) for tag in tags], bool)
