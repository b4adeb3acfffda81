"""The features of the linear triage model: TF-IDF of words and word pairs, and concept counts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import batched, combinations

import numpy as np
import pyarrow as pa
from scipy import sparse

from litmine.classifiers.triage.concepts import CONCEPTS, RELATIONAL_CONCEPTS, analyze_word
from litmine.text.segmentation import hash_strings, segment_passages

_RELATIONAL_BITS = [1 << index for index in range(len(RELATIONAL_CONCEPTS))]
_PAIR_MASKS = [first | second for first, second in combinations(_RELATIONAL_BITS, 2)]
"""The pairs of concepts whose co-occurrence in a sentence is counted."""
CONCEPT_FEATURE_COUNT = 2 * (len(CONCEPTS) + len(_PAIR_MASKS))
_BATCH_SIZE = 2000
_BIGRAM_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_REFERENCE_WORD_COUNT = 200
"""Concept counts of a longer text are scaled down to this length, that of a typical abstract."""


@dataclass(frozen=True)
class TextCounts:
    """The term and concept counts of several texts. A term is a word or two adjacent words."""

    keys: np.ndarray
    """The hash of the term in each column of `terms`, in ascending order."""
    terms: sparse.csr_array
    concepts: np.ndarray
    """`log(1 + count)` and then `count > 0`, with shape `(text_count, CONCEPT_FEATURE_COUNT)`."""

    @classmethod
    def from_texts(cls, texts: Sequence[Sequence[str]]) -> TextCounts:
        """Count each of `texts`, which is a list of passages."""
        segments = segment_passages(
            pa.array([passage for text in texts for passage in text], pa.string())
        )
        passage_rows = np.repeat(np.arange(len(texts)), [len(text) for text in texts])
        sentence_rows = np.repeat(passage_rows, np.diff(segments.passage_sentences))
        token_sentences = np.repeat(
            np.arange(len(sentence_rows)), np.diff(segments.sentence_tokens)
        )
        analyses = [analyze_word(word) for word in segments.tokens.dictionary.to_pylist()]
        word_ids = segments.tokens.indices.to_numpy()
        has_letter = np.array([bool(term) for term, _ in analyses], bool)[word_ids]
        word_ids, token_sentences = word_ids[has_letter], token_sentences[has_letter]
        token_rows = sentence_rows[token_sentences]

        hashes = hash_strings(pa.array([term for term, _ in analyses], pa.string()))[word_ids]
        is_bigram = token_sentences[1:] == token_sentences[:-1]
        bigram_hashes = (hashes[:-1] * _BIGRAM_MULTIPLIER + hashes[1:])[is_bigram]
        keys, columns = np.unique(np.concatenate([hashes, bigram_hashes]), return_inverse=True)
        rows = np.concatenate([token_rows, token_rows[1:][is_bigram]])
        terms = sparse.csr_array(
            (np.ones(len(rows), np.float32), (rows.astype(np.int32), columns.astype(np.int32))),
            shape=(len(texts), len(keys)),
        )

        token_masks = np.array([mask for _, mask in analyses], np.int64)[word_ids]
        sentence_masks = np.zeros(len(sentence_rows), np.int64)
        np.bitwise_or.at(sentence_masks, token_sentences, token_masks)
        concept_rows = [
            *(token_rows[token_masks & (1 << index) > 0] for index in range(len(CONCEPTS))),
            *(sentence_rows[sentence_masks & mask == mask] for mask in _PAIR_MASKS),
        ]
        counts = np.column_stack([np.bincount(r, minlength=len(texts)) for r in concept_rows])
        word_counts = np.bincount(token_rows, minlength=len(texts))
        scales = _REFERENCE_WORD_COUNT / np.maximum(word_counts, _REFERENCE_WORD_COUNT)
        concepts = np.hstack([np.log1p(counts * scales[:, None]), counts > 0])
        return cls(keys, terms, concepts.astype(np.float32))

    def compute_document_frequencies(self, text_weights: np.ndarray | None = None) -> np.ndarray:
        """Return the number of texts that contain each term, or the sum of their `text_weights`."""
        weights = (
            None if text_weights is None else np.repeat(text_weights, np.diff(self.terms.indptr))
        )
        return np.bincount(self.terms.indices, weights, minlength=len(self.keys))


def iter_text_counts(texts: Sequence[Sequence[str]]) -> Iterator[TextCounts]:
    """Yield the counts of consecutive batches of `texts`, which bounds the memory in use."""
    return map(TextCounts.from_texts, batched(texts, _BATCH_SIZE, strict=False))


@dataclass(frozen=True)
class TermVocabulary:
    keys: np.ndarray
    """Term hashes, in ascending order."""
    scales: np.ndarray
    """The factor of each term's frequency, such as its inverse document frequency."""

    def add_terms(self, keys: np.ndarray) -> TermVocabulary:
        """Return a vocabulary that also has `keys`. A new term takes the largest scale."""
        all_keys, indices = np.unique(np.concatenate([self.keys, keys]), return_index=True)
        new_scales = np.full(len(keys), self.scales.max())
        return TermVocabulary(all_keys, np.concatenate([self.scales, new_scales])[indices])

    def build_matrix(self, counts: TextCounts) -> sparse.csr_array:
        """Return a row per text: its L2-normalized, scaled log term counts, then its concepts."""
        positions = np.searchsorted(self.keys, counts.keys) % len(self.keys)
        is_known = self.keys[positions] == counts.keys
        known_terms = counts.terms[:, is_known]
        columns = positions[is_known][known_terms.indices].astype(np.int32)
        values = (1 + np.log(known_terms.data)) * self.scales[columns].astype(np.float32)
        matrix = sparse.csr_array(
            (values, columns, known_terms.indptr), shape=(len(counts.concepts), len(self.keys))
        )
        norms = np.maximum(np.sqrt(matrix.power(2).sum(axis=1)), 1e-9)
        matrix.data /= np.repeat(norms, np.diff(matrix.indptr))
        return sparse.hstack([matrix, sparse.csr_array(counts.concepts)], format="csr")
