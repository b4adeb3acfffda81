"""Select the papers of a backlog that a `PaperFilter` admits."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from litmine.classifiers.method.ontology import load_detection_methods
from litmine.curation.backlog import Backlog, group_indices, map_batch_rows
from litmine.curation.predictions import BatchReader
from litmine.curation.schema import NOVELTY_COUNT_COLUMNS
from litmine.curation.search.filters import PaperFilter
from litmine.curation.search.query import Term, get_ortholog_keys
from litmine.curation.search.tables import WORD_SEGMENT_ROWS, flatten_lists
from litmine.curation.search.word_index import WordIndex
from litmine.sources.identifiers import is_standard_id


class _Segment(NamedTuple):
    paper_indices: np.ndarray
    """The paper of each text, or -1 if a later prediction supersedes the text."""
    words: WordIndex


class _CurrentBatch(NamedTuple):
    """A batch of predictions, whose `rows` are those of the backlog's papers `paper_indices`."""

    reader: BatchReader
    rows: np.ndarray
    paper_indices: np.ndarray

    def read_table(self, name: str) -> pa.Table:
        """Return the current rows of the table `name`, with a `paper_index` instead of a `row`."""
        table = self.reader.read_table(name)
        indices = map_batch_rows(table["row"].to_numpy(), self.rows, self.paper_indices)
        return (
            table.drop_columns("row").append_column("paper_index", [indices]).filter(indices >= 0)
        )

    def iter_segments(self) -> Iterator[_Segment]:
        table = self.reader.read_table("words")
        for index in range(len(table)):
            arrays = {name: np.asarray(table[name][index].values) for name in table.column_names}
            rows = np.arange(len(arrays["text_offsets"]) - 1) + index * WORD_SEGMENT_ROWS
            yield _Segment(map_batch_rows(rows, self.rows, self.paper_indices), WordIndex(arrays))


class _EncodedColumn:
    """Dictionary-encoded values, each of which belongs to a paper."""

    def __init__(self, values: pa.ChunkedArray, paper_indices: np.ndarray) -> None:
        encoded = values.combine_chunks().dictionary_encode(null_encoding="encode")
        self._dictionary, self._codes = encoded.dictionary, encoded.indices.to_numpy()
        self.paper_indices = paper_indices

    def compute_mask(self, values: Iterable[object]) -> np.ndarray:
        is_selected = pc.is_in(self._dictionary, pa.array(values, self._dictionary.type))
        return np.asarray(is_selected.to_numpy(zero_copy_only=False)[self._codes])

    def find_papers(self, values: Iterable[object]) -> np.ndarray:
        return np.asarray(self.paper_indices[self.compute_mask(values)])

    def list_values(self) -> list[int]:
        """Return the non-null values, most frequent first."""
        order = np.argsort(-np.bincount(self._codes), kind="stable")
        return [*self._dictionary.take(order).drop_null().tolist()]


def get_method_values(value: str) -> frozenset[str]:
    """Return the values of `PaperFilter.method` that select the method with `value`."""
    return load_detection_methods().get_ancestors(value) | {value}


def get_method_name(code: str | None, name: str | None = None) -> str:
    term = load_detection_methods().terms.get(code or "")
    return term.name if term else name or code or ""


def compute_metadata_mask(index: pa.Table, paper_filter: PaperFilter) -> np.ndarray:
    """Apply the conditions of `paper_filter` that need only `Backlog.index`."""
    conditions = [
        (pc.greater_equal, "year", paper_filter.from_year),
        (pc.less_equal, "year", paper_filter.to_year),
        (pc.greater_equal, "added", paper_filter.added_since),
    ]
    if paper_filter.novelty:
        count_column = NOVELTY_COUNT_COLUMNS.get(paper_filter.novelty, "pair_count")
        conditions.append((pc.greater, count_column, 0))
    mask = np.ones(len(index), bool)
    for compare, column, value in conditions:
        if value is not None:
            mask &= compare(index[column], value).fill_null(False).to_numpy()
    return mask


class SearchIndex:
    """The words, proteins and methods of every paper of a backlog, in memory. It is thread-safe."""

    def __init__(self, backlog: Backlog) -> None:
        self._backlog, self._segments = backlog, list[_Segment]()
        relations = backlog.read_interactions(
            "in_pairs a_key a_taxon b_key b_taxon method_codes method_names".split()
        )
        relation_papers = relations["paper_index"].to_numpy()
        self._sides = [_EncodedColumn(relations[f"{side}_key"], relation_papers) for side in "ab"]
        # A paper of format version 1 lists no `proteins`, except as part of its pairs.
        proteins = [
            relations.select([f"{side}_key", f"{side}_taxon", "paper_index"]).rename_columns(
                ["key", "taxon", "paper_index"]
            )
            for side in "ab"
        ]
        pairs = relations.filter(relations["in_pairs"])
        pair_indices, codes = flatten_lists(pairs["method_codes"])
        names, owners = (
            pc.list_flatten(pairs["method_names"]),
            pairs["paper_index"].take(pair_indices),
        )
        methods_by_source = [pa.table({"code": codes, "paper_index": owners, "name": names})]
        rows = backlog.index["row"].to_numpy()
        for batch_index, paper_indices in group_indices(backlog.index["batch"].to_numpy()):
            batch = _CurrentBatch(backlog.readers[batch_index], rows[paper_indices], paper_indices)
            proteins.append(batch.read_table("proteins"))
            methods_by_source.append(batch.read_table("named_methods"))
            self._segments += batch.iter_segments()
        mentions = pa.concat_tables(proteins)
        self._keys, self._taxa = (
            _EncodedColumn(mentions[name], mentions["paper_index"].to_numpy())
            for name in ("key", "taxon")
        )
        methods = pa.concat_tables(methods_by_source, promote_options="default")
        values = pc.coalesce(methods["code"], methods["name"])
        self._methods = _EncodedColumn(values, methods["paper_index"].to_numpy())
        distinct_methods = methods.group_by(["code", "name"]).aggregate([]).to_pylist()
        self.method_names = {
            row["code"] or row["name"]: get_method_name(**row) for row in distinct_methods
        }
        """The name of each method that occurs, by its value in `PaperFilter.method`."""
        self.taxa = self._taxa.list_values()
        """The taxa of the mentioned proteins, most frequent first."""

    def compute_mask(self, paper_filter: PaperFilter, terms: Sequence[Term]) -> np.ndarray:
        """Apply the conditions that `compute_metadata_mask` omits. `terms` are those of `q`."""
        selections = [self._find_term(term, is_only_term=len(terms) == 1) for term in terms]
        if paper_filter.pair:
            selections.append(self._find_pair(paper_filter.pair))
        if paper_filter.species:
            selections.append(self._taxa.find_papers([paper_filter.species]))
        if paper_filter.method:
            values = [
                value
                for value in self.method_names
                if paper_filter.method in get_method_values(value)
            ]
            selections.append(self._methods.find_papers(values))
        mask = np.ones(len(self._backlog.index), bool)
        for paper_indices in selections:
            mask &= np.bincount(paper_indices, minlength=len(mask)) > 0
        return mask

    def _find_term(self, term: Term, *, is_only_term: bool) -> np.ndarray:
        matches = [self._keys.find_papers(term.protein_keys)]
        matches += [indices[words.find_texts(term.phrase)] for indices, words in self._segments]
        may_be_id = is_only_term or is_standard_id(term.paper_id)
        if may_be_id and (paper_index := self._backlog.find_paper(term.paper_id)) is not None:
            matches.append(np.array([paper_index]))
        paper_indices = np.concatenate(matches)
        return np.asarray(paper_indices[paper_indices >= 0])

    def _find_pair(self, keys: tuple[str, str]) -> np.ndarray:
        first, second = (get_ortholog_keys(self._backlog.dictionary, key) for key in keys)
        a, b = self._sides
        mask = a.compute_mask(first) & b.compute_mask(second)
        mask |= a.compute_mask(second) & b.compute_mask(first)
        return np.asarray(a.paper_indices[mask])
