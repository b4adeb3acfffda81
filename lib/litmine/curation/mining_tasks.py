"""The tasks of `mine`, which any worker can run: mining a batch, and scoring one again."""

from collections import Counter
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import pyarrow as pa

from litmine.corpus.reader import ShardReader
from litmine.corpus.stored_document import DocumentContent, StoredDocument, iter_table_documents
from litmine.curation.predictions import BatchReader, PredictionBatch, write_batch_files
from litmine.extraction.extractor import load_extractor
from litmine.extraction.models import ModelSelection
from litmine.extraction.schema import MINED_PAPER
from litmine.store.blob_store import BlobStore
from litmine.store.hashing import compute_fingerprint

STAGE_VERSION = 4
"""Increment when extraction's output changes, so that the undecided papers are mined again."""
_MAX_BATCH_CHARACTERS = 400_000
_MAX_THREADS = 2
"""Most of extraction holds the GIL, so a second thread only overlaps it with the kernels."""
_TOKENS_PER_STORED_BYTE = 0.4


class ShardPapers(NamedTuple):
    """Papers of a corpus shard."""

    reader: ShardReader
    ids: list[str]
    hashes: list[str]

    @property
    def fingerprint(self) -> str:
        kinds = self.reader.selection.settings.kinds
        return compute_fingerprint(self.reader.shard.id, kinds, self.ids, self.hashes)

    @property
    def estimated_token_count(self) -> int:
        return self.reader.estimated_token_count * len(self.ids) // self.reader.shard.records

    def read_documents(self, _blob_store: BlobStore) -> pa.Table:
        return self.reader.table(self.ids)


class StoredPapers(NamedTuple):
    """Papers of an earlier batch, which has their text."""

    batch: PredictionBatch
    rows: list[int]

    @property
    def fingerprint(self) -> str:
        return compute_fingerprint(self.batch.key, self.rows)

    @property
    def estimated_token_count(self) -> int:
        file = self.batch.tables.get("documents", self.batch.papers)
        fraction = len(self.rows) / self.batch.scored.get("papers", len(self.rows))
        return int(file.size * _TOKENS_PER_STORED_BYTE * fraction)

    def read_documents(self, blob_store: BlobStore) -> pa.Table:
        return BatchReader(blob_store, self.batch).read_document_table(self.rows)


def fingerprint_extraction(models: ModelSelection) -> str:
    """Return `PredictionBatch.models` for the batches that `models` mine."""
    return compute_fingerprint(STAGE_VERSION, models.version)


def mine_batch(
    blob_store: BlobStore,
    models: ModelSelection,
    core_count: int,
    key: str,
    source: ShardPapers | StoredPapers,
) -> PredictionBatch:
    documents, extractor = source.read_documents(blob_store), load_extractor(models)

    def mine_documents(batch: list[StoredDocument]) -> tuple[pa.Table, Counter[str]]:
        batch_counts = Counter(papers=len(batch))
        records = extractor.mine_papers(batch, batch_counts)
        return pa.Table.from_pylist(records, MINED_PAPER), batch_counts

    batches = _batch_by_length(iter_table_documents(documents))
    results = [mine_documents(next(batches))]  # loads the models, which threads would load twice
    thread_count = min(core_count, _MAX_THREADS)
    with ThreadPoolExecutor(thread_count) as pool:
        results += pool.map(mine_documents, batches, buffersize=2 * thread_count)
    papers, counts = pa.concat_tables(table for table, _ in results), Counter[str]()
    for _, batch_counts in results:
        counts.update(batch_counts)
    papers_file, tables = write_batch_files(blob_store, papers, documents)
    extraction = fingerprint_extraction(models)
    return PredictionBatch(
        key=key, papers=papers_file, tables=tables, models=extraction, scored=counts
    )


def score_batch(blob_store: BlobStore, models: ModelSelection, source: StoredPapers) -> list[float]:
    """Return a new `score` for each paper. Its pairs do not depend on the triage model."""
    papers = BatchReader(blob_store, source.batch).read_documents(source.rows)
    extractor = load_extractor(models)
    return [score for batch in _batch_by_length(papers) for score in extractor.score_papers(batch)]


def _batch_by_length[T: DocumentContent](papers: Iterable[T]) -> Iterator[list[T]]:
    batch, character_count = [], 0
    for paper in papers:
        batch.append(paper)
        character_count += sum(len(passage.text) for passage in paper.passages)
        if character_count > _MAX_BATCH_CHARACTERS:
            yield batch
            batch, character_count = [], 0
    if batch:
        yield batch
