"""word2vec's text and binary formats, and GloVe's, which is the text format without a header."""

import codecs
import mmap
from collections.abc import Iterable
from itertools import batched, islice
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from litmine.embeddings.vectors import Vectors

_BATCH_SIZE = 4096


def read_word2vec(path: Path) -> tuple[list[str], np.ndarray]:
    """Return the words and their vectors, in any of the three formats."""
    with path.open("rb") as source:
        header = source.readline(1 << 20).split()
        if len(header) != 2 or not all(field.isdigit() for field in header):
            source.seek(0)
            return _read_text_rows(source)
        word_count, dim = map(int, header)
        if word_count * max(dim, 1) > path.stat().st_size:
            raise ValueError(f"the header's shape, {word_count} x {dim}, exceeds the file's size")
        data_offset = source.tell()
        if any(byte < 9 or 13 < byte < 32 or byte > 0xF4 for byte in source.read(4096)):
            with mmap.mmap(source.fileno(), 0, access=mmap.ACCESS_READ) as content:
                return _read_binary_rows(content, data_offset, word_count, dim)
        source.seek(data_offset)
        words, matrix = _read_text_rows(islice(source, word_count), dim)
    if len(words) < word_count:
        raise EOFError
    return words, matrix


def _decode_word(word: bytes) -> str:
    r"""Decode UTF-8, and escape the bytes of a truncated character, as in `\xce`.

    word2vec truncates a long token at a byte limit, and word2phrase joins such tokens with "_".
    Invalid bytes anywhere else indicate another encoding, and raise `UnicodeDecodeError`.
    """
    try:
        return word.decode()
    except UnicodeDecodeError:
        for token in word.split(b"_"):
            codecs.getincrementaldecoder("utf-8")().decode(token, final=False)
        return word.decode(errors="backslashreplace")


def _read_text_rows(lines: Iterable[bytes], dim: int = 0) -> tuple[list[str], np.ndarray]:
    """If `dim` is 0, the first row determines it. Blank lines are skipped."""
    words, values = list[str](), bytearray()
    for batch in batched(filter(None, map(bytes.rstrip, lines)), _BATCH_SIZE, strict=False):
        dim = dim or max(batch[0].count(b" "), 1)
        row_texts = []
        for line in batch:
            word, _, row = line.partition(b" ")
            if (value_count := line.count(b" ")) != dim:
                raise ValueError(f"vector {len(words) + 1} has {value_count} values, not {dim}")
            words.append(_decode_word(word))
            row_texts.append(row)
        values += np.loadtxt(row_texts, np.float32, comments=None, delimiter=" ").tobytes()
    return words, np.frombuffer(values, np.float32).reshape(len(words), dim)


def _read_binary_rows(
    content: mmap.mmap, offset: int, word_count: int, dim: int
) -> tuple[list[str], np.ndarray]:
    """Each row is a word, a space, `dim` float32 values and an optional newline."""
    words, values = [], bytearray()
    for _ in range(word_count):
        word_end = content.find(b" ", offset)
        row_end = word_end + 1 + 4 * dim
        if word_end < 0 or row_end > len(content):
            raise EOFError
        words.append(_decode_word(content[offset:word_end].lstrip(b"\n")))
        values += content[word_end + 1 : row_end]
        offset = row_end
    return words, np.frombuffer(values, "<f4").reshape(word_count, dim)


def write_word2vec(vectors: Vectors, sink: BinaryIO) -> None:
    """Write text, with the fewest digits that round-trip each float32."""
    sink.write(f"{len(vectors)} {vectors.dim}\n".encode())
    for start in range(0, len(vectors), _BATCH_SIZE):
        batch = slice(start, start + _BATCH_SIZE)
        value_texts = pa.array(vectors.matrix[batch].ravel()).cast(pa.string())
        rows = pa.FixedSizeListArray.from_arrays(value_texts, vectors.dim).cast(
            pa.list_(pa.string())
        )
        lines = zip(vectors.words[batch], pc.binary_join(rows, " ").to_pylist(), strict=True)
        sink.write("".join(f"{word} {row}\n" for word, row in lines).encode())


def write_word2vec_binary(vectors: Vectors, sink: BinaryIO) -> None:
    sink.write(f"{len(vectors)} {vectors.dim}\n".encode())
    for word, row in zip(vectors.words, np.asarray(vectors.matrix, "<f4"), strict=True):
        sink.write(b"%s %s\n" % (word.encode(), row.tobytes()))
