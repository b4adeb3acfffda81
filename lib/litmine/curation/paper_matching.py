"""Match tables of papers by any of their identifiers. Each table has `ID_COLUMNS`."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from litmine.corpus.reader import get_id_aliases


def contains_papers(known_papers: pa.Table, papers: pa.Table) -> np.ndarray:
    """Return which `papers` are among `known_papers`: one's `id` is an alias of the other."""
    mask = np.zeros(len(papers), bool)
    if len(known_papers) and len(papers):
        known_aliases = [c for ids in get_id_aliases(known_papers) for c in ids.drop_null().chunks]
        mask |= pc.is_in(papers["id"], pa.chunked_array(known_aliases)).to_numpy()
        other_ids = known_papers["id"].filter(pc.invert(pc.utf8_is_decimal(known_papers["id"])))
        for aliases in get_id_aliases(papers)[1:] if len(other_ids) else ():
            mask |= pc.is_in(aliases, other_ids, skip_nulls=True).to_numpy()
    return mask


def get_pmids(papers: pa.Table) -> pa.ChunkedArray:
    return pc.if_else(pc.utf8_is_decimal(papers["id"]), papers["id"], None)


def match_papers(papers: pa.Table, index: pa.Table) -> np.ndarray:
    """Return the row of `index` for each of `papers`, or -1. No row is matched twice.

    A paper matches by `id`, or else by PMCID or DOI unless a preferred identifier differs.
    """
    matches = np.full(len(papers), -1)
    for column, preferred_columns in (("id", ()), ("pmcid", ()), ("doi", ("pmcid",))):
        unmatched = np.flatnonzero((matches < 0) & papers[column].is_valid().to_numpy())
        if not len(unmatched):
            continue
        # Hashing `papers` and scanning `index` is faster than the reverse, since `index` is larger.
        positions = pc.index_in(index[column], papers[column].take(unmatched), skip_nulls=True)
        rows = np.setdiff1d(np.flatnonzero(positions.is_valid()), matches, assume_unique=True)
        paper_indices = unmatched[positions.take(rows).to_numpy()]
        new, old = papers.take(paper_indices), index.select(["id", "pmcid"]).take(rows)
        differences = [pc.not_equal(new[name], old[name]) for name in preferred_columns]
        differences.append(pc.not_equal(get_pmids(new), get_pmids(old)))
        is_same = ~np.any([mask.fill_null(False).to_numpy() for mask in differences], axis=0)
        matches[paper_indices[is_same]] = rows[is_same]
    return matches
