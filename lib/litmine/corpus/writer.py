"""Segment and tokenise documents, and write them as shards of three Parquet tables."""

from collections import namedtuple
from collections.abc import Iterable
from itertools import chain, pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import xxhash

from litmine.corpus.schema import DOCUMENTS_SCHEMA, MENTIONS_TYPE, Shard, compute_richness
from litmine.sources.chunking import RecordChunk
from litmine.sources.document import Document, Passage
from litmine.sources.input_discovery import parse_ncbi_file_number
from litmine.sources.source_table import SourceFile
from litmine.store.blob_store import BlobStore
from litmine.store.hashing import compute_key64
from litmine.text.segmentation import get_utf8_buffers, segment_passages

SHARD_CHARACTERS = 16 << 20
"""About three million tokens. It bounds a worker's memory, whatever the size of the input."""
_ROW_OVERHEAD_CHARACTERS = 200
"""The overhead added per row, so that rows without text also fill a shard."""
_HashedMention = namedtuple("Mention", "start end type identifier")  # type: ignore[name-match]
"""Its `repr` is part of every stored content hash, so the type and field names must not change."""


class ShardWriter:
    def __init__(self, blob_store: BlobStore) -> None:
        self.blob_store = blob_store
        self.shards: list[Shard] = []
        self._documents: list[Document] = []
        self._origins: list[tuple[int, str, int, str]] = []
        self._character_count = 0

    def add_documents(
        self, source: SourceFile, file_key: int, chunk: RecordChunk, documents: Iterable[Document]
    ) -> None:
        ncbi_file_number = parse_ncbi_file_number(chunk.name)
        member = "{:02d}n{:04d}".format(*ncbi_file_number) if ncbi_file_number else chunk.name
        member = "" if chunk.name == source.location.name else member
        for position, document in enumerate(documents, chunk.offset):
            self._documents.append(document)
            self._origins.append((file_key, member, position, source.location.uri))
            self._character_count += _ROW_OVERHEAD_CHARACTERS + sum(
                [len(passage.text) for passage in document.passages]
            )
            if self._character_count >= SHARD_CHARACTERS:
                self.flush()

    def discard_file(self, file_key: int) -> None:
        """Drop the buffered rows of the last added file. Its flushed rows never become live."""
        while self._origins and self._origins[-1][0] == file_key:
            del self._origins[-1], self._documents[-1]

    def flush(self) -> None:
        if self._documents:
            self.shards.append(self._write_shard())
        self._documents, self._origins, self._character_count = [], [], 0

    def _write_shard(self) -> Shard:
        passage_counts = [len(document.passages) for document in self._documents]
        passages, words = _build_passage_tables(
            list(chain.from_iterable(document.passages for document in self._documents)),
            passage_counts,
        )
        data, offsets = get_utf8_buffers(passages["text"].chunk(0))
        bounds = offsets[np.cumsum([0, *passage_counts])].tolist()
        texts = (data[start:end] for start, end in pairwise(bounds))
        rows = map(_build_document_row, self._documents, self._origins, texts, strict=True)
        documents = pa.table(list(zip(*rows, strict=True)), schema=DOCUMENTS_SCHEMA)
        parquet_options = {"write_statistics": False}
        return Shard(
            documents=self.blob_store.put_table("documents.parquet", documents, **parquet_options),
            passages=self.blob_store.put_table(
                "passages.parquet", passages, use_dictionary=["kind", "label"], **parquet_options
            ),
            words=self.blob_store.put_table(
                "words.parquet", words, use_dictionary=False, **parquet_options
            ),
            records=len(documents),
        )


def _build_document_row(
    document: Document, origin: tuple[int, str, int, str], text: np.ndarray
) -> tuple[Any, ...]:
    """Return the values of `document` in the order of `DOCUMENTS_SCHEMA`."""
    file_key, member, position, source_uri = origin
    metadata = (
        (
            document.pmcid,
            document.doi,
            document.year,
            document.journal,
            document.license,
            document.retracted,
        ),
        # `repr` is faster for plain tuples.
        [heading[:] for heading in document.mesh + document.concepts],
        [
            (
                passage.kind,
                len(passage.text),
                tuple(map(_HashedMention._make, passage.mentions)) if passage.mentions else (),
            )
            for passage in document.passages
        ],
    )
    content_hash = (
        xxhash.xxh3_64_intdigest(text.data, xxhash.xxh3_64_intdigest(repr(metadata).encode())) >> 1
    )
    name = document.name or (
        None if document.pmid or document.pmcid or document.doi else f"text-{content_hash:016x}"
    )
    return (
        *(file_key, member, position, document.pmid or 0),
        *(
            compute_key64(identifier) if identifier else 0
            for identifier in (document.pmcid, document.doi, name)
        ),
        *(document.version, document.citation, document.deleted),
        compute_richness([passage.kind for passage in document.passages]),
        content_hash or 1,
        *(
            document.pmcid,
            document.doi,
            document.year,
            document.journal,
            document.retracted,
            document.mesh,
            document.concepts,
        ),
        *(
            name,
            document.license,
            source_uri,
            list(document.left_out.items()) if document.left_out else None,
        ),
    )


def _build_passage_tables(
    passages: list[Passage], passage_counts: list[int]
) -> tuple[pa.Table, pa.Table]:
    """Return the passages and words tables. `passage_counts` has one value per document."""
    fields = zip(*passages, strict=True) if passages else [()] * len(Passage._fields)
    kinds, sections, texts, labels, mentions, _ = fields
    text = pa.array(texts, pa.string())
    segmentation = segment_passages(
        text,
        [
            (passage_index, mention.start, mention.end)
            for passage_index, passage_mentions in enumerate(mentions)
            for mention in passage_mentions
        ],
    )
    token_ids = segmentation.tokens.indices

    def group_by_passage(values: np.ndarray) -> pa.ListArray:
        return pa.ListArray.from_arrays(segmentation.passage_sentences, values)

    columns = {
        "document": np.repeat(np.arange(len(passage_counts), dtype=np.int32), passage_counts),
        "kind": pa.array(kinds, pa.string()),
        "section": pa.array(sections, pa.list_(pa.string())),
        "label": pa.array(labels, pa.string()),
        "text": text,
        "mentions": pa.array(mentions, MENTIONS_TYPE),
        "sentence_starts": group_by_passage(segmentation.sentence_starts),
        "sentence_ends": group_by_passage(segmentation.sentence_ends),
        "sentence_lengths": group_by_passage(np.diff(segmentation.sentence_tokens)),
        "tokens": pa.ListArray.from_arrays(segmentation.passage_tokens, token_ids),
    }
    counts = np.bincount(token_ids.to_numpy(), minlength=len(segmentation.tokens.dictionary))
    return pa.table(columns), pa.table({"word": segmentation.tokens.dictionary, "count": counts})
