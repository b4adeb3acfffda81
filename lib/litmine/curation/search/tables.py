"""The tables that `mine` stores with each batch of predictions, so that a search needs no scan."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from litmine.curation.flattening import get_list_offsets
from litmine.curation.schema import PAIR_LISTS
from litmine.curation.search.word_index import encode_texts

WORD_SEGMENT_ROWS = 4096
"""The papers in each row of the `words` table. It is part of the stored format."""
_WORDS_SCHEMA = pa.schema(
    {
        "word_hashes": pa.list_(pa.int64()),
        "word_ids": pa.list_(pa.int32()),
        "follows_space": pa.list_(pa.bool_()),
        "text_offsets": pa.list_(pa.int32()),
    }
)
_FIELD_SEPARATOR = " \N{CYRILLIC LETTER MULTIOCULAR O} "
"""A word that no query has, so that a phrase cannot span two fields."""


def build_words(papers: pa.Table) -> pa.Table:
    """Return a row of `encode_texts`' arrays for each `WORD_SEGMENT_ROWS` of `papers`."""
    segments = [
        encode_texts(_build_search_texts(papers.slice(start, WORD_SEGMENT_ROWS)))
        for start in range(0, len(papers), WORD_SEGMENT_ROWS)
    ]
    columns = {name: [segment[name] for segment in segments] for name in _WORDS_SCHEMA.names}
    return pa.table(columns, schema=_WORDS_SCHEMA)


def build_proteins(papers: pa.Table) -> pa.Table:
    """Return the `row`, `key` and `taxon` of each of the papers' `proteins`."""
    rows, proteins = flatten_lists(papers["proteins"])
    return pa.table({"row": rows, "key": proteins.field("key"), "taxon": proteins.field("taxon")})


def build_named_methods(papers: pa.Table) -> pa.Table:
    rows, codes = flatten_lists(papers["named_methods"])
    return pa.table({"row": rows, "code": codes})


def flatten_lists(column: pa.ChunkedArray) -> tuple[np.ndarray, pa.Array]:
    """Return the row index of each item of the lists in `column`, and the items."""
    lists = column.combine_chunks()
    rows = np.repeat(np.arange(len(lists), dtype=np.int32), np.diff(get_list_offsets(lists)))
    return rows, lists.flatten()


def _join_items(lists: pa.ListArray, items: pa.StringArray) -> pa.StringArray:
    """Join `items`, which has a string for each value of `lists`, into one string for each list."""
    return pc.binary_join(
        pa.ListArray.from_arrays(get_list_offsets(lists), items), _FIELD_SEPARATOR
    )


def _build_search_texts(papers: pa.Table) -> pa.StringArray:
    """Return the fields of `matches.iter_search_fields` as one string for each paper."""
    fields = [papers[name].combine_chunks() for name in ("title", "abstract", "journal")]
    proteins = papers["proteins"].combine_chunks()
    written = proteins.flatten().field("written")
    fields.append(_join_items(proteins, _join_items(written, written.flatten())))
    for name in PAIR_LISTS:
        pairs = papers[name].combine_chunks()
        evidence = pairs.flatten().field("evidence")
        kinds, sentences = map(evidence.flatten().field, ("kind", "text"))
        is_repeated = pc.is_in(kinds, pa.array(["title", "abstract"]))
        fields.append(
            _join_items(pairs, _join_items(evidence, pc.if_else(is_repeated, "", sentences)))
        )
    return pc.binary_join_element_wise(*fields, _FIELD_SEPARATOR, null_handling="replace")
