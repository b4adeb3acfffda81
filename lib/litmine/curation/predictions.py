"""Predictions: immutable batches of mined papers, each stored with the text that was mined."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import override

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from litmine.corpus.stored_document import DocumentContent, iter_table_documents
from litmine.curation import flattening
from litmine.curation.search import tables as search_tables
from litmine.curation.version_1 import migrate_papers
from litmine.extraction.schema import MINED_PAPER
from litmine.store.batched_table import BatchedTable, put_batched_table
from litmine.store.blob_store import BlobStore
from litmine.store.manifest import File
from litmine.store.task_cache import TaskResult

_DERIVED_TABLES: dict[str, Callable[[pa.Table], pa.Table]] = {
    "summaries": flattening.build_summaries,
    "interactions": flattening.build_interactions,
    "terms": flattening.build_terms,
    "words": search_tables.build_words,
    "proteins": search_tables.build_proteins,
    "named_methods": search_tables.build_named_methods,
}

type RowIndices = Sequence[int] | np.ndarray


class PredictionBatch(TaskResult):
    papers: File
    tables: dict[str, File] = {}
    """`documents`, `sentences` and `_DERIVED_TABLES`. A batch of format version 1 has none."""
    models: str = ""
    """The fingerprint of the code version and the models that found the pairs."""
    scored: dict[str, int] = {}
    """The counts of the task that mined it."""

    @property
    @override
    def files(self) -> list[File]:
        return [self.papers, *self.tables.values()]

    @property
    def is_version_1(self) -> bool:
        return not self.tables


def write_batch_files(
    blob_store: BlobStore, papers: pa.Table, documents: pa.Table
) -> tuple[File, dict[str, File]]:
    """Store `papers` and their `documents`, and return `PredictionBatch.papers` and `.tables`.

    Rows are sorted by score, so that the top of a queue is in few record batches.
    """
    order = pc.sort_indices(papers, [("score", "descending"), ("id", "ascending")])
    papers = papers.take(order)
    tables = {
        name: blob_store.put_table(f"{name}.parquet", build_table(papers))
        for name, build_table in _DERIVED_TABLES.items()
    }
    for name, table in (
        ("documents", documents.take(order)),
        ("sentences", flattening.build_sentences(papers)),
    ):
        tables[name] = put_batched_table(blob_store, name, table)
    return put_batched_table(blob_store, "papers", papers), tables


class BatchReader:
    """Reads rows of one batch. It derives the tables that a version 1 batch lacks."""

    def __init__(self, blob_store: BlobStore, batch: PredictionBatch) -> None:
        self.batch = batch
        self._blob_store = blob_store
        self._tables: dict[File, BatchedTable] = {}

    @cached_property
    def _version_1_papers(self) -> pa.Table:
        return migrate_papers(self._blob_store.read_table(self.batch.papers))

    def _take_rows(self, file: File, rows: RowIndices) -> pa.Table:
        if file not in self._tables:
            self._tables[file] = BatchedTable(self._blob_store, file)
        return self._tables[file].take_rows(rows)

    def read_table(self, name: str, columns: Sequence[str] | None = None) -> pa.Table:
        """Return `columns` (by default all) of one of `_DERIVED_TABLES`."""
        if not self.batch.is_version_1:
            return self._blob_store.read_table(self.batch.tables[name], columns)
        table = _DERIVED_TABLES[name](self._version_1_papers)
        return table.select(list(columns or table.column_names))

    def read_papers(self, rows: RowIndices) -> pa.Table:
        if self.batch.is_version_1:
            return self._version_1_papers.take(rows)
        papers = self._take_rows(self.batch.papers, rows)
        # A decided paper keeps its prediction, which an earlier release may have stored.
        return papers if papers.schema == MINED_PAPER else migrate_papers(papers)

    def read_sentences(self, interaction_rows: RowIndices) -> pa.Table:
        if self.batch.is_version_1:
            return flattening.build_sentences(self._version_1_papers).take(interaction_rows)
        return self._take_rows(self.batch.tables["sentences"], interaction_rows)

    def read_document_table(self, rows: RowIndices) -> pa.Table:
        """Return rows of `ShardReader.table`. A version 1 batch has none."""
        return self._take_rows(self.batch.tables["documents"], rows)

    def read_documents(self, rows: RowIndices) -> list[DocumentContent]:
        """Return the papers' text, which is only the title and abstract in a version 1 batch."""
        if not self.batch.is_version_1:
            return list(iter_table_documents(self.read_document_table(rows)))
        papers = self.read_papers(rows).select(["title", "abstract"]).to_pylist()
        return [DocumentContent.from_abstract(row["abstract"], row["title"]) for row in papers]
