"""fastText's character n-grams. Only the buckets that the vocabulary uses get a vector."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa


def hash_ngrams(
    words: Sequence[str], min_n: int, max_n: int, bucket_count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return `(buckets, offsets)`. Word `i` has the n-grams `buckets[offsets[i]:offsets[i + 1]]`.

    The n-grams of a word are the substrings of `<word>` with `min_n` to `max_n` characters, except
    `<` and `>` alone. They are ordered by start position, then by length.
    """
    from litmine.embeddings.ngram_hashing import hash_utf8_ngrams  # noqa: PLC0415 (imports Numba)

    text = "".join([f"<{word}>" for word in words]).encode(errors="surrogatepass")
    word_lengths = np.fromiter(map(len, words), np.int64, len(words)) + 2
    return hash_utf8_ngrams(np.frombuffer(text, np.uint8), word_lengths, min_n, max_n, bucket_count)


class Subwords(NamedTuple):
    min_n: int
    max_n: int
    bucket_count: int
    used_buckets: np.ndarray
    """The buckets that have a row in `matrix`, in ascending order. Other buckets are zero."""
    matrix: np.ndarray

    def compute_vector(self, word: str) -> np.ndarray | None:
        """Return the mean of `word`'s n-gram vectors, or None if none of them was trained."""
        hashes = hash_ngrams([word], self.min_n, self.max_n, self.bucket_count)[0]
        rows = np.searchsorted(self.used_buckets, hashes)
        is_in_range = rows < len(self.used_buckets)
        rows = rows[is_in_range][self.used_buckets[rows[is_in_range]] == hashes[is_in_range]]
        return self.matrix[rows].sum(axis=0) / len(hashes) if len(rows) else None


def build_subword_rows(
    words: Sequence[str], min_n: int, max_n: int, bucket_count: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return `(used_buckets, rows, offsets)`. Word `i` has `rows[offsets[i]:offsets[i + 1]]`.

    The rows index a matrix of the words followed by the used buckets. Each word has its own row and
    one for each of its n-grams.
    """
    hashes, offsets = hash_ngrams(words, min_n, max_n, bucket_count)
    encoded = pa.array(hashes).dictionary_encode()  # so that only the distinct buckets are sorted
    used_buckets, ranks = np.unique(encoded.dictionary.to_numpy(), return_inverse=True)
    return used_buckets, *prepend_word_rows(ranks[encoded.indices.to_numpy()], offsets)


def prepend_word_rows(ngram_rows: np.ndarray, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each word's own row followed by its `ngram_rows`, and the new offsets.

    The returned rows index a matrix in which the words precede the n-grams.
    """
    word_count = len(offsets) - 1
    rows = np.insert(ngram_rows + word_count, offsets[:-1], np.arange(word_count))
    return rows, offsets + np.arange(word_count + 1)


def average_subword_rows(matrix: np.ndarray, rows: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Return the mean of `matrix[rows[offsets[i]:offsets[i + 1]]]` for each word `i`."""
    from scipy.sparse import csr_array  # noqa: PLC0415 (slow to import)

    row_counts = np.diff(offsets)
    weights = np.repeat(1 / row_counts, row_counts).astype(np.float32)
    return np.asarray(csr_array((weights, rows, offsets), (len(row_counts), len(matrix))) @ matrix)
