"""fastText's .bin format: a header, the dictionary, the input matrix and the output matrix.

The input matrix has a row for each word, then a row for each bucket. A word's vector is the mean of
its own row and the rows of its n-grams' buckets.
"""

import mmap
import struct
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np

from litmine.embeddings.subwords import (
    Subwords,
    average_subword_rows,
    hash_ngrams,
    prepend_word_rows,
)
from litmine.embeddings.vectors import Vectors
from litmine.errors import LitmineError

MAGIC = struct.pack("<i", 793712314)
_HEADER = struct.Struct("<4s13id3i2q")
_ENTRY_SUFFIX = struct.Struct("<xqx")
"""After each word: a null terminator, its count, and its entry type, which is 0 for a word."""
_MATRIX_HEADER = struct.Struct("<?2q")
"""Whether the matrix is quantized, and its shape."""


class _Header(NamedTuple):
    """In file order. The defaults are those that litmine writes."""

    magic: bytes = MAGIC
    version: int = 12
    dim: int = 0
    window: int = 5
    epochs: int = 5
    min_count: int = 1
    negative: int = 5
    word_ngrams: int = 1
    loss: int = 2  # negative sampling
    model: int = 2  # skip-gram
    bucket_count: int = 0
    min_n: int = 0
    max_n: int = 0
    learning_rate_update_interval: int = 100
    sample: float = 1e-3
    entry_count: int = 0
    word_count: int = 0
    label_count: int = 0
    token_count: int = 0
    pruned_bucket_count: int = -1  # not pruned


def read_fasttext(path: Path) -> tuple[list[str], np.ndarray, Subwords | None]:
    """Return the words, their vectors, and the n-grams' vectors if the model has any."""
    with (
        path.open("rb") as source,
        mmap.mmap(source.fileno(), 0, access=mmap.ACCESS_READ) as content,
    ):
        header = _Header(*_HEADER.unpack_from(content))
        if header.label_count:
            raise ValueError("supervised fastText models are not supported")
        words, offset = [], _HEADER.size
        for _ in range(header.word_count):
            if (word_end := content.find(b"\0", offset)) < 0:
                raise EOFError
            # fastText splits its input as bytes, so published models contain invalid UTF-8.
            words.append(content[offset:word_end].decode(errors="backslashreplace"))
            offset = word_end + _ENTRY_SUFFIX.size
        row_count, dim = len(words) + header.bucket_count, header.dim
        matrix_header = _MATRIX_HEADER.unpack_from(content, offset)
        if min(header.bucket_count, dim) < 0 or matrix_header != (False, row_count, dim):
            raise ValueError("the input matrix is quantized, or does not match the header")
        offset += _MATRIX_HEADER.size
        if offset + 4 * row_count * dim > len(content):
            raise EOFError
    inputs = np.fromfile(path, "<f4", row_count * dim, offset=offset).reshape(row_count, dim)
    if not header.bucket_count:
        return words, inputs, None
    ngram_shape = header.min_n, header.max_n, header.bucket_count
    subwords = Subwords(*ngram_shape, np.arange(header.bucket_count), inputs[len(words) :])
    return words, average_subword_rows(inputs, *_find_input_rows(words, subwords)), subwords


def write_fasttext(vectors: Vectors, sink: BinaryIO) -> None:
    """Write a model for word lookups. Its output matrix is zero, so it cannot resume training."""
    if (subwords := vectors.subwords) is None or vectors.counts is None:
        raise LitmineError("Only vectors trained with --algorithm fasttext export to this format.")
    word_count = len(vectors)
    header = _Header(
        dim=vectors.dim,
        bucket_count=subwords.bucket_count,
        min_n=subwords.min_n,
        max_n=subwords.max_n,
        entry_count=word_count,
        word_count=word_count,
        token_count=int(vectors.counts.sum()),
    )
    inputs = np.zeros((word_count + subwords.bucket_count, vectors.dim), "<f4")
    inputs[word_count + subwords.used_buckets] = subwords.matrix
    # Solve vector = (word_row + sum(ngram_rows)) / row_count for word_row, which is still zero.
    rows, offsets = _find_input_rows(list(vectors.words), subwords)
    row_counts = np.diff(offsets).astype(np.float32)[:, None]
    inputs[:word_count] = (
        vectors.matrix - average_subword_rows(inputs, rows, offsets)
    ) * row_counts

    sink.write(_HEADER.pack(*header))
    entries = zip(vectors.words, vectors.counts, strict=True)
    sink.write(b"".join(word.encode() + _ENTRY_SUFFIX.pack(count) for word, count in entries))
    for matrix in (inputs, np.zeros((word_count, vectors.dim), "<f4")):
        sink.write(_MATRIX_HEADER.pack(False, *matrix.shape))
        sink.write(matrix.data.cast("B"))


def _find_input_rows(words: list[str], subwords: Subwords) -> tuple[np.ndarray, np.ndarray]:
    """Return each word's rows in the input matrix, concatenated, and their offsets."""
    return prepend_word_rows(
        *hash_ngrams(words, subwords.min_n, subwords.max_n, subwords.bucket_count)
    )
