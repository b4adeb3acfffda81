"""Writing a corpus's live, selected documents as text, JSON Lines or Parquet."""

import json
from dataclasses import asdict
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from litmine.corpus.reader import Corpus
from litmine.text.evidence import extract_figure_evidence

_JSON_ENCODER = json.JSONEncoder(ensure_ascii=False, check_circular=False, default=str)
_LINE_SEPARATOR_ESCAPES = {"\x85": r"\u0085", "\u2028": r"\u2028", "\u2029": r"\u2029"}
"""JSON allows these characters in strings, but many readers treat them as line terminators."""


def write_text(corpus: Corpus, sink: BinaryIO) -> None:
    """Write one sentence per line, with tokens separated by spaces."""
    for shard in corpus.shards():
        words, (tokens, lengths) = shard.read_text()
        if len(tokens):
            sentence_offsets = np.cumsum(np.append(0, lengths), dtype=np.int32)
            lines = pc.binary_join(
                pa.ListArray.from_arrays(sentence_offsets, words.take(tokens)), " "
            )
            text = pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "\n")
            sink.write(text[0].as_buffer())
            sink.write(b"\n")


def write_json_line(value: object, sink: BinaryIO) -> None:
    line = _JSON_ENCODER.encode(value)
    if not line.isascii():
        for separator, escape in _LINE_SEPARATOR_ESCAPES.items():
            line = line.replace(separator, escape)
    sink.write(line.encode() + b"\n")


def write_jsonl(corpus: Corpus, sink: BinaryIO) -> None:
    for document in corpus.documents():
        write_json_line(document, sink)


def write_parquet(corpus: Corpus, sink: BinaryIO) -> None:
    tables = (shard.table() for shard in corpus.shards())
    first_table = next(tables, pa.table({"id": pa.array([], pa.string())}))
    with pq.ParquetWriter(sink, first_table.schema, compression="zstd") as writer:
        writer.write_table(first_table)
        for table in tables:
            writer.write_table(table.cast(first_table.schema))


def write_evidence(corpus: Corpus, sink: BinaryIO) -> None:
    """Write one JSON line per figure panel, with its caption and its evidence fragment."""
    for document in corpus.iter_documents():
        for panel in extract_figure_evidence(document.passages):
            write_json_line({"id": document.id, **asdict(panel)}, sink)
