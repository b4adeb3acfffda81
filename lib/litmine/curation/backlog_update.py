"""Compute a backlog's next version. Papers are added and replaced, and never removed."""

from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from litmine.corpus.reader import Corpus, ShardReader
from litmine.curation.backlog import Backlog, build_backlog_rows, group_indices, map_batch_rows
from litmine.curation.corpus_scan import CorpusScan
from litmine.curation.exclusions import Exclusions
from litmine.curation.mining_tasks import (
    ShardPapers,
    StoredPapers,
    fingerprint_extraction,
    mine_batch,
    score_batch,
)
from litmine.curation.novelty import NOVELTIES, PROTEIN_COLUMNS, KnownPairs
from litmine.curation.paper_matching import get_pmids, match_papers
from litmine.curation.predictions import BatchReader, PredictionBatch
from litmine.curation.schema import BACKLOG, NOVELTY_COUNT_COLUMNS
from litmine.extraction.models import ModelSelection
from litmine.parallel import Engine
from litmine.store.hashing import compute_fingerprint
from litmine.store.task_cache import TaskCache
from litmine.store.transaction import ArtifactTransaction

_TASK_TOKEN_COUNT = 3_000_000
"""The most that one task mines. Each stores a batch, and queries slow with the number of those."""
_SCORING_SPEEDUP = 5
"""Roughly how many times faster scoring a paper is than mining it."""


def _replace_values(table: pa.Table, rows: np.ndarray, **columns: object) -> pa.Table:
    """Return `table` with the distinct `rows` of each of `columns` set to an array or a scalar."""
    mask, order = np.zeros(len(table), bool), np.argsort(rows)
    mask[rows] = True
    for name, values in columns.items() if len(rows) else ():
        field = table.field(name)
        if isinstance(values, pa.ChunkedArray | np.ndarray):
            replacements = pa.chunked_array(
                values if isinstance(values, pa.ChunkedArray) else [values]
            )
            replacement = replacements.cast(field.type).take(order).combine_chunks()
        else:
            replacement = pa.scalar(values, field.type)
        column = pc.replace_with_mask(table[name].combine_chunks(), mask, replacement)
        table = table.set_column(table.schema.get_field_index(name), field, column)
    return table


def _merge_identifiers(old: pa.Table, new: pa.Table) -> dict[str, pa.ChunkedArray]:
    """Return the identifiers that either version of each paper has, and the preferred one."""
    pmids = pc.coalesce(get_pmids(new), old["pmid"])
    pmcids, dois = (pc.coalesce(new[name], old[name]) for name in ("pmcid", "doi"))
    return {"id": pc.coalesce(pmids, pmcids, new["id"]), "pmcid": pmcids, "doi": dois}


def _split_shard_papers(
    reader: ShardReader, candidates: pa.Table
) -> Iterator[tuple[ShardPapers, pa.Table]]:
    """Yield tasks of equal size for one shard's `candidates`, each with its rows of them."""

    def build_source(papers: pa.Table) -> ShardPapers:
        return ShardPapers(reader, papers["id"].to_pylist(), papers["hash"].to_pylist())

    task_count = build_source(candidates).estimated_token_count // _TASK_TOKEN_COUNT + 1
    for indices in np.array_split(np.arange(len(candidates)), min(task_count, len(candidates))):
        papers = candidates.take(indices)
        yield build_source(papers), papers.select(["id", "shard", "paper_index"])


class BacklogUpdate:
    """Call the methods in their order here. `index` and `batches` are the result so far."""

    def __init__(
        self, transaction: ArtifactTransaction, models: ModelSelection, engine: Engine
    ) -> None:
        self._transaction, self._models, self._engine = transaction, models, engine
        previous = Backlog(transaction.previous) if transaction.previous else None
        self.index = previous.index if previous else BACKLOG.empty_table()
        self.batches = [reader.batch for reader in previous.readers] if previous else []
        self.version = previous.artifact.manifest.version + 1 if previous else 1
        self.cache = TaskCache(transaction, PredictionBatch)
        self.scored_counts = Counter(papers=0)
        """The counts of the tasks that this run executed."""

    def _get_column(self, name: str) -> np.ndarray:
        return np.asarray(self.index[name].to_numpy())

    def apply_scan(self, scan: CorpusScan) -> pa.Table:
        """Update the rows that `scan` saw, and return the candidates that need a prediction.

        The result's `paper_index` is the row that each one replaces, or -1.
        """
        matches = match_papers(scan.candidates, self.index)
        is_matched = matches >= 0
        rows, new = matches[is_matched], scan.candidates.filter(is_matched)
        old = self.index.take(rows)
        is_version_1 = np.array([batch.is_version_1 for batch in self.batches], bool)
        # An abstract in later input files must not replace a full text from earlier ones.
        is_downgrade = old["full_text"].to_numpy() & ~new["full_text"].to_numpy()
        is_changed = pc.not_equal(old["hash"], new["hash"]).to_numpy()
        needs_prediction = scan.candidates["is_recent"].to_numpy().copy()
        needs_prediction[is_matched] = (is_changed | is_version_1[old["batch"]]) & ~is_downgrade
        needs_prediction &= scan.candidates["is_selected"].to_numpy()

        is_deleted = pc.is_in(self.index["id"], scan.deleted_ids).to_numpy()
        is_deleted &= ~pc.is_in(self.index["shard"], scan.unchanged_shard_ids).to_numpy()
        self.index = _replace_values(self.index, np.flatnonzero(is_deleted), withdrawn=True)
        identifiers = _merge_identifiers(old, new)
        self.index = _replace_values(
            self.index,
            rows,
            **identifiers,
            pmid=pc.if_else(pc.equal(identifiers["id"], old["id"]), old["pmid"], get_pmids(new)),
            shard=new["shard"],
            retracted=pc.or_(old["retracted"], new["retracted"]),
            withdrawn=pc.invert(new["is_selected"]),
        )
        return scan.candidates.append_column("paper_index", [matches]).filter(needs_prediction)

    def _find_active_rows(self, exclusions: Exclusions, is_stale: np.ndarray) -> np.ndarray:
        """Return the rows with `is_stale` whose papers a curator may still see."""
        rows = np.flatnonzero(is_stale & ~self._get_column("withdrawn"))
        return np.asarray(rows[~exclusions.compute_decided_mask(self.index.take(rows))])

    def _group_stored_papers(self, rows: np.ndarray) -> list[tuple[StoredPapers, np.ndarray]]:
        """Return the papers at `rows` by batch, each group with its rows of `index`."""
        batch_rows = self._get_column("row")
        return [
            (StoredPapers(self.batches[batch], batch_rows[rows[indices]].tolist()), rows[indices])
            for batch, indices in group_indices(self._get_column("batch")[rows])
        ]

    def mine_papers(self, corpus: Corpus, candidates: pa.Table, exclusions: Exclusions) -> None:
        """Mine `candidates`, and the undecided papers that other models mined."""
        readers = {reader.shard.id: reader for reader in corpus.shards(unindexed=True)}
        shard_ids = candidates["shard"].combine_chunks().dictionary_encode()
        # Each source, with its papers' `hash`, `shard` and row of `index`, by their stored `id`.
        sources: list[tuple[ShardPapers | StoredPapers, pa.Table]] = []
        for shard_index, indices in group_indices(shard_ids.indices.to_numpy()):
            reader = readers[shard_ids.dictionary[shard_index].as_py()]
            sources += _split_shard_papers(reader, candidates.take(indices))
        extraction = fingerprint_extraction(self._models)
        is_stale_batch = [not b.is_version_1 and b.models != extraction for b in self.batches]
        is_stale = np.array(is_stale_batch, bool)[self._get_column("batch")]
        replaced_rows = candidates["paper_index"].to_numpy()
        is_stale[replaced_rows[replaced_rows >= 0]] = False
        for stored, rows in self._group_stored_papers(self._find_active_rows(exclusions, is_stale)):
            summaries = BatchReader(self._transaction.files, stored.batch).read_table("summaries")
            columns = [summaries["id"].take(stored.rows), self.index["shard"].take(rows), rows]
            sources.append((stored, pa.table(columns, ["id", "shard", "paper_index"])))

        versions = extraction, self._models.ranker_version
        keys = [compute_fingerprint(versions, source.fingerprint) for source, _ in sources]
        missing = self.cache.filter_missing({k: s for k, (s, _) in zip(keys, sources, strict=True)})
        token_count = sum(source.estimated_token_count for source in missing.values())
        engine = self._engine.select_for_workload(small=token_count <= _TASK_TOKEN_COUNT)
        run_task = partial(
            mine_batch, self._transaction.files, self._models, engine.threads_per_task
        )
        for batch in self.cache.run_tasks(engine, "mining", run_task, missing):
            self.scored_counts.update(batch.scored)
        new_rows = [
            self._add_batch(self.cache.results[key], papers)
            for key, (_, papers) in zip(keys, sources, strict=True)
        ]
        if new_rows:
            self._merge_rows(pa.concat_tables(new_rows))

    def _add_batch(self, batch: PredictionBatch, papers: pa.Table) -> pa.Table:
        """Return the `BACKLOG` rows of `batch`, with the `paper_index` that each replaces."""
        if batch not in self.batches:
            self.batches.append(batch)
        rows = build_backlog_rows(
            BatchReader(self._transaction.files, batch).read_table("summaries"),
            batch=self.batches.index(batch),
            ranker=self._models.ranker_version,
            added=datetime.now(UTC).date(),
            added_version=self.version,
            withdrawn=False,
        )
        papers = papers.take(pc.index_in(rows["id"], papers["id"]))
        rows = rows.set_column(BACKLOG.get_field_index("shard"), "shard", papers["shard"])
        return rows.append_column("paper_index", papers["paper_index"])

    def _merge_rows(self, new_rows: pa.Table) -> None:
        """Append the new papers, and replace the others' predictions. Rows keep their index."""
        is_replacement = pc.greater_equal(new_rows["paper_index"], 0)
        replacements = new_rows.filter(is_replacement)
        retained_names = {"id", "pmid", "pmcid", "doi", "retracted", "added", "added_version"}
        self.index = _replace_values(
            self.index,
            replacements["paper_index"].to_numpy(),
            **{name: replacements[name] for name in BACKLOG.names if name not in retained_names},
        )
        additions = new_rows.filter(pc.invert(is_replacement)).select(BACKLOG.names)
        self.index = pa.concat_tables([self.index, additions])

    def score_papers(self, exclusions: Exclusions) -> None:
        """Score again the undecided papers that another triage model scored."""
        is_stale = pc.not_equal(self.index["ranker"], self._models.ranker_version).fill_null(True)
        groups = self._group_stored_papers(self._find_active_rows(exclusions, is_stale.to_numpy()))
        if not groups:
            return
        sources = [source for source, _ in groups]
        token_count = sum(source.estimated_token_count for source in sources) // _SCORING_SPEEDUP
        engine = self._engine.select_for_workload(small=token_count <= _TASK_TOKEN_COUNT)
        run_task = partial(score_batch, self._transaction.files, self._models)
        self.index = _replace_values(
            self.index,
            np.concatenate([rows for _, rows in groups]),
            score=np.concatenate(engine.map("scoring", run_task, sources)),
            ranker=self._models.ranker_version,
        )

    def count_novelty(self, known_pairs: KnownPairs, *, is_changed: bool) -> None:
        """Count each new prediction's pairs by novelty, or every prediction's if `is_changed`."""
        rows = np.flatnonzero(self.index["new_pairs"].is_null().to_numpy() | is_changed)
        counts = np.zeros((len(NOVELTIES), len(self.index)), np.int32)
        ids = self.index.select(["id", "pmcid", "doi"])
        for stored, paper_indices in self._group_stored_papers(rows):
            reader = BatchReader(self._transaction.files, stored.batch)
            pairs = reader.read_table("interactions", ["row", "in_pairs", *PROTEIN_COLUMNS])
            indices = map_batch_rows(pairs["row"].to_numpy(), np.array(stored.rows), paper_indices)
            keep_mask = (indices >= 0) & pairs["in_pairs"].to_numpy()
            codes = known_pairs.classify_pairs(
                pairs.filter(keep_mask), ids.take(indices[keep_mask])
            )
            np.add.at(counts, (codes, indices[keep_mask]), 1)
        columns = {
            NOVELTY_COUNT_COLUMNS[novelty]: counts[code, rows]
            for code, novelty in enumerate(NOVELTIES)
        }
        self.index = _replace_values(self.index, rows, **columns)

    def finish(self, exclusions: Exclusions) -> None:
        """Mark the decided papers, and omit the batches whose predictions are all superseded."""
        batch_indices = self._get_column("batch")
        is_used = np.bincount(batch_indices, minlength=len(self.batches)) > 0
        self.batches = [batch for batch, used in zip(self.batches, is_used, strict=True) if used]
        for name, values in (
            ("batch", (np.cumsum(is_used) - 1)[batch_indices].astype(np.int32)),
            ("decided", exclusions.compute_decided_mask(self.index)),
        ):
            self.index = self.index.set_column(BACKLOG.get_field_index(name), name, [values])
        for batch in self.batches:
            if batch.key not in self.cache.results:  # a version 1 batch has no completion record
                self.cache.store_result(batch)
