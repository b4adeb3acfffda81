"""Flat tables of the pairs in a table of mined papers, for queries across papers."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from litmine.curation.schema import INTERACTION, PAIR_LISTS, SUMMARY
from litmine.entities.gene_entry import normalize_identifier
from litmine.entities.gene_names import normalize_gene_name


def build_summaries(papers: pa.Table) -> pa.Table:
    papers = papers.append_column("pair_count", pc.list_value_length(papers["pairs"]))
    return papers.select(SUMMARY.names).cast(SUMMARY)


def get_list_offsets(lists: pa.ListArray) -> np.ndarray:
    """Return the offsets of `lists` into `lists.flatten()`."""
    lengths = pc.list_value_length(lists).fill_null(0).to_numpy()
    return np.append(0, np.cumsum(lengths)).astype(np.int32)


def flatten_pairs(pair_lists: pa.ListArray) -> pa.Table:
    """Return an `INTERACTION` row for each item of `pair_lists`, a column of `PAIR_LISTS`."""
    pairs, offsets = pair_lists.flatten(), get_list_offsets(pair_lists)
    rows = np.repeat(np.arange(len(pair_lists)), np.diff(offsets))
    in_pairs = pairs.type.get_field_index("assertion") < 0
    methods = pairs.field("methods")
    columns = {
        "row": rows,
        "pair_index": np.arange(len(pairs)) - offsets[rows],
        "in_pairs": np.full(len(pairs), in_pairs),
        **{
            f"{side}_{name}": pairs.field(side).field(name)
            for side in "ab"
            for name in ("key", "name", "id", "taxon")
        },
        "type": pairs.field("type"),
        "assertion": pa.repeat("asserted", len(pairs)) if in_pairs else pairs.field("assertion"),
        "reason": pa.nulls(len(pairs), pa.string()) if in_pairs else pairs.field("reason"),
        "score": pairs.field("score"),
        **{
            f"method_{name}s": pa.ListArray.from_arrays(
                get_list_offsets(methods), methods.flatten().field(name)
            )
            for name in ("code", "name")
        },
    }
    return pa.table(columns).cast(INTERACTION)


def build_interactions(papers: pa.Table) -> pa.Table:
    """Return every paper's `pairs`, then every paper's `other_relations`."""
    return pa.concat_tables(flatten_pairs(papers[name].combine_chunks()) for name in PAIR_LISTS)


def build_sentences(papers: pa.Table) -> pa.Table:
    """Return the first evidence sentence for each row of `build_interactions`."""
    chunks = []
    for name in PAIR_LISTS:
        evidence = papers[name].combine_chunks().flatten().field("evidence")
        offsets = get_list_offsets(evidence)
        first_indices = pa.array(offsets[:-1], mask=np.diff(offsets) == 0)
        chunks.append(evidence.flatten().field("text").take(first_indices))
    return pa.table({"text": pa.chunked_array(chunks, pa.string())})


def normalize_term(text: str) -> str:
    """Return the search form of a protein's name or identifier."""
    if ":" not in text:
        return normalize_gene_name(text)
    return normalize_identifier(text) or text.casefold()


def build_terms(papers: pa.Table) -> pa.Table:
    """Return the distinct `(term, key)` rows: each name and identifier of each protein."""
    tables = []
    for name in PAIR_LISTS:
        for side in "ab":
            proteins = papers[name].combine_chunks().flatten().field(side)
            keys, written = proteins.field("key"), proteins.field("written")
            tables += [
                pa.table({"term": proteins.field(field), "key": keys})
                for field in ("key", "id", "name")
            ]
            written_keys = keys.take(pc.list_parent_indices(written))
            tables.append(pa.table({"term": written.flatten(), "key": written_keys}))
    texts = pa.concat_tables(tables).drop_null().group_by(["term", "key"]).aggregate([])
    terms = pa.array(map(normalize_term, texts["term"].to_pylist()), pa.string())
    rows = texts.set_column(0, "term", terms).group_by(["term", "key"]).aggregate([])
    return rows.sort_by([("term", "ascending"), ("key", "ascending")])
