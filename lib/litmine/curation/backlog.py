"""The backlog: every paper that entered a queue, decided or not, with its latest prediction."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from litmine.corpus.reader import ID_COLUMNS
from litmine.corpus.stored_document import DocumentContent
from litmine.curation.flattening import build_summaries, flatten_pairs, get_list_offsets
from litmine.curation.novelty import NOVELTIES, KnownPairs
from litmine.curation.paper_matching import contains_papers
from litmine.curation.predictions import BatchReader, PredictionBatch, RowIndices
from litmine.curation.schema import (
    BACKLOG,
    BACKLOG_PAPER,
    INTERACTION,
    PAIR_LISTS,
    UPDATED_COLUMNS,
)
from litmine.curation.version_1 import is_version_1_queue, list_paper_files
from litmine.entities.gene_dictionary import GeneDictionary
from litmine.errors import InputError
from litmine.extraction.schema import MINED_PAPER
from litmine.ledger.events import Record
from litmine.store.artifact import Artifact
from litmine.store.location import PathLike
from litmine.store.task_cache import read_task_results

log = logging.getLogger(__name__)
_READ_THREADS = 8
"""Reading and decoding a Parquet file releases the GIL."""


def group_indices(values: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Yield each distinct one of `values`, ascending, with the indices at which it occurs."""
    order = np.argsort(values, kind="stable")
    for indices in np.split(order, np.flatnonzero(np.diff(values[order])) + 1):
        if len(indices):
            yield int(values[indices[0]]), indices


def build_backlog_rows(summaries: pa.Table, **values: object) -> pa.Table:
    """Return a `BACKLOG` row for each of a batch's `summaries`, with `values` or nulls added."""
    columns = {"row": np.arange(len(summaries))} | {
        field.name: pa.repeat(pa.scalar(values.get(field.name), field.type), len(summaries))
        for field in BACKLOG
        if field.name not in (*summaries.column_names, "row")
    }
    columns |= {name: summaries[name] for name in summaries.column_names}
    return pa.table(columns).select(BACKLOG.names).cast(BACKLOG)


class Backlog:
    """One version of a backlog. A `paper_index` is a row number of `index`."""

    def __init__(self, artifact: Artifact) -> None:
        self.artifact = artifact

    @classmethod
    def open(cls, uri: PathLike) -> Backlog:
        return cls(Artifact.open(uri, "queue"))

    @cached_property
    def readers(self) -> list[BatchReader]:
        """A reader for each batch of predictions, by the `batch` column."""
        if is_version_1_queue(self.artifact):
            files = list_paper_files(self.artifact)
            batches = [PredictionBatch(key=file.checksum, papers=file) for file in files]
        else:
            batches = read_task_results(self.artifact, PredictionBatch)
        return [BatchReader(self.artifact.files, batch) for batch in batches]

    @cached_property
    def index(self) -> pa.Table:
        """The `BACKLOG` table."""
        if not is_version_1_queue(self.artifact):
            return self.artifact.table("backlog").combine_chunks()
        manifest, tables = self.artifact.manifest, []
        for batch_index, reader in enumerate(self.readers):
            papers = self.artifact.files.read_table(reader.batch.papers)
            tables.append(
                build_backlog_rows(
                    build_summaries(papers),
                    batch=batch_index,
                    added=manifest.created.date(),
                    added_version=manifest.version,
                    withdrawn=False,
                    decided=False,
                )
            )
        return pa.concat_tables(tables).combine_chunks()

    def read_index_columns(self, columns: Sequence[str]) -> pa.Table:
        """Return `columns` of `index`, without loading the others."""
        if "index" in vars(self) or is_version_1_queue(self.artifact):
            return self.index.select(list(columns))
        return self.artifact.files.read_table(self.artifact.manifest.files["backlog"], columns)

    @cached_property
    def known_pairs(self) -> KnownPairs | None:
        has_known = "known" in self.artifact.manifest.files
        return KnownPairs.from_table(self.artifact.table("known")) if has_known else None

    @cached_property
    def dictionary(self) -> GeneDictionary:
        """The bundled dictionary, extended by the tables of `mine --proteins` if they remain."""
        try:
            return GeneDictionary(self.artifact.manifest.state.get("proteins", ()))
        except InputError as error:
            log.warning("Only the bundled gene dictionary is used: %s", error)
            return GeneDictionary()

    def find_paper(self, paper_id: str) -> int | None:
        """Return the index of the paper with the PMID, PMCID or `doi:` id `paper_id`."""
        query = pa.Table.from_pylist([{"id": paper_id}], pa.schema(map(BACKLOG.field, ID_COLUMNS)))
        return next(iter(np.flatnonzero(contains_papers(query, self.index)).tolist()), None)

    def _iter_batch_rows(
        self, paper_indices: RowIndices
    ) -> Iterator[tuple[BatchReader, np.ndarray, np.ndarray]]:
        """Yield `(reader, rows, positions)`, where `rows` are for `paper_indices[positions]`."""
        batches, rows = (self.index[name].to_numpy()[paper_indices] for name in ("batch", "row"))
        for batch_index, positions in group_indices(batches):
            yield self.readers[batch_index], rows[positions], positions

    def read_papers(self, paper_indices: RowIndices) -> pa.Table:
        """Return the `BACKLOG_PAPER` rows at `paper_indices`, in that order."""
        paper_indices = np.asarray(paper_indices, np.int64)
        tables, positions = [MINED_PAPER.empty_table()], [np.empty(0, np.int64)]
        for reader, rows, batch_positions in self._iter_batch_rows(paper_indices):
            tables.append(reader.read_papers(rows))
            positions.append(batch_positions)
        papers = pa.concat_tables(tables).take(np.argsort(np.concatenate(positions)))
        columns = {name: papers[name] for name in papers.column_names}
        columns |= {name: self.index[name].take(paper_indices) for name in UPDATED_COLUMNS}
        ids = pa.table({name: columns[name] for name in ID_COLUMNS})
        columns |= {
            name: self._add_novelty(papers[name].combine_chunks(), ids) for name in PAIR_LISTS
        }
        return pa.table(columns).cast(BACKLOG_PAPER)

    def _add_novelty(self, pair_lists: pa.ListArray, papers: pa.Table) -> pa.ListArray:
        pairs = pair_lists.flatten()
        novelty = pa.nulls(len(pairs), pa.string())
        if self.known_pairs:
            interactions = flatten_pairs(pair_lists)
            codes = self.known_pairs.classify_pairs(interactions, papers.take(interactions["row"]))
            novelty = pa.array(NOVELTIES).take(codes)
        names = [*(field.name for field in pairs.type), "novelty"]
        structs = pa.StructArray.from_arrays([*pairs.flatten(), novelty], names)
        return pa.ListArray.from_arrays(get_list_offsets(pair_lists), structs)

    def get_paper(self, paper_index: int) -> Record:
        paper: Record = self.read_papers([paper_index]).to_pylist()[0]
        return paper

    def read_documents(self, paper_indices: RowIndices) -> list[DocumentContent]:
        """Return the text of each paper, to which its evidence's `passage` and `start` refer."""
        documents: dict[int, DocumentContent] = {}
        for reader, rows, positions in self._iter_batch_rows(np.asarray(paper_indices, np.int64)):
            documents |= zip(positions.tolist(), reader.read_documents(rows), strict=True)
        return [documents[position] for position in range(len(documents))]

    def read_interactions(
        self, columns: Sequence[str] | None = None, protein_keys: set[str] | None = None
    ) -> pa.Table:
        """Return `columns` of `INTERACTION` for every current pair, or those of `protein_keys`.

        The columns `paper_index`, and `batch` and `batch_row` for `BatchReader.read_sentences`, are
        always present.
        """
        key_columns = [] if protein_keys is None else ["a_key", "b_key"]
        columns = list(dict.fromkeys(["row", *(columns or INTERACTION.names), *key_columns]))
        keys = pa.array(sorted(protein_keys or ()), pa.string())
        locations = self.read_index_columns(["batch", "row"])
        rows = locations["row"].to_numpy()
        added_fields = [(name, pa.int64()) for name in ("paper_index", "batch", "batch_row")]
        schema = pa.schema([*map(INTERACTION.field, columns), *added_fields])
        readers = self.readers

        def read_batch(item: tuple[int, np.ndarray]) -> pa.Table:
            batch_index, paper_indices = item
            interactions = readers[batch_index].read_table("interactions", columns)
            indices = map_batch_rows(
                interactions["row"].to_numpy(), rows[paper_indices], paper_indices
            )
            keep_mask = indices >= 0
            if key_columns:
                has_key = (pc.is_in(interactions[name], keys) for name in key_columns)
                keep_mask &= pc.or_(*has_key).to_numpy()
            batch_rows = np.flatnonzero(keep_mask)
            added_columns = [indices[batch_rows], np.full(len(batch_rows), batch_index), batch_rows]
            return pa.table([*interactions.take(batch_rows).columns, *added_columns], schema=schema)

        with ThreadPoolExecutor(_READ_THREADS) as pool:
            tables = pool.map(read_batch, group_indices(locations["batch"].to_numpy()))
            return pa.concat_tables([schema.empty_table(), *tables])

    def find_protein_keys(self, terms: Iterable[str]) -> set[str]:
        """Return the keys of the proteins that have one of `terms`, from `normalize_term`."""
        term_array = pa.array(terms, pa.string())

        def find_batch_keys(reader: BatchReader) -> list[str]:
            table = reader.read_table("terms")
            return list(table["key"].filter(pc.is_in(table["term"], term_array)).to_pylist())

        with ThreadPoolExecutor(_READ_THREADS) as pool:
            return {key for keys in pool.map(find_batch_keys, self.readers) for key in keys}


def map_batch_rows(
    rows: np.ndarray, current_rows: np.ndarray, paper_indices: np.ndarray
) -> np.ndarray:
    """Return the paper index for each of a batch's `rows`, or -1 if its prediction is superseded.

    `current_rows` are that batch's rows that the backlog uses, for the papers `paper_indices`.
    """
    index_by_row = np.full(max(rows.max(initial=0), current_rows.max(initial=0)) + 1, -1)
    index_by_row[current_rows] = paper_indices
    return np.asarray(index_by_row[rows])
