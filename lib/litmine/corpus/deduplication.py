"""Select the one live record of each paper. Pure functions over integer columns.

The records of a paper are linked by PMID, PMCID and DOI. Among PubMed's records, the latest record
of each PMID version applies, even if it is a deletion notice, and the highest undeleted version is
authoritative. It is compared with the paper's other records: the one with the most text (full text
from markup, full text from a PDF, abstract, title) is live, and the later one wins a tie. If the
authoritative record is not live, it is the live record's metadata source, which supplies its MeSH.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from litmine.corpus.ingest_log import ABSENT_RANK
from litmine.corpus.schema import FULL_TEXT_BIT
from litmine.sources.document import PAGE_LAYOUT_VERSION


def get_numpy_column(table: pa.Table, name: str) -> np.ndarray:
    values: np.ndarray = table[name].to_numpy()
    return values


def compute_paper_keys(records: pa.Table) -> np.ndarray:
    """Return each record's PMID or, if it has none, the negated key of its best other id."""
    keys = get_numpy_column(records, "pmid_key")
    for name in ("pmcid_key", "doi_key", "name_key"):
        keys = np.where(keys == 0, -get_numpy_column(records, name), keys)
    return keys


def link_records(records: pa.Table, key_column: str) -> pa.Table:
    """Fill in missing PMIDs and PMCIDs from the records that have the same `key_column` value.

    A value that occurs with two PMIDs or two PMCIDs, as with some errata, links no records.
    """
    unique_keys, group_indices = np.unique(
        get_numpy_column(records, key_column), return_inverse=True
    )
    is_present = get_numpy_column(records, "rank") != ABSENT_RANK
    is_linkable, group_ids = unique_keys != 0, {}
    for name in ("pmid_key", "pmcid_key"):
        keys = get_numpy_column(records, name)
        has_id = is_present & (keys != 0)
        group_ids[name] = np.zeros(len(unique_keys), np.int64)
        group_ids[name][group_indices[has_id]] = keys[has_id]
        is_linkable[group_indices[has_id & (keys != group_ids[name][group_indices])]] = False
    for name, values in group_ids.items():
        keys = get_numpy_column(records, name)
        filled_keys = np.where(
            (keys == 0) & is_linkable[group_indices], values[group_indices], keys
        )
        records = records.set_column(
            records.schema.get_field_index(name), name, pa.array(filled_keys)
        )
    return records


class DeduplicationResult(NamedTuple):
    paper_indices: np.ndarray
    """For each record, the index of its paper."""
    live_indices: np.ndarray
    """For each paper, the index of its live record, or -1."""
    metadata_source_indices: np.ndarray
    """For each paper, the index of its authoritative PubMed record if that is not live, or -1."""
    deleted_count: int
    """The number of records that a deletion notice has withdrawn."""


def deduplicate_records(records: pa.Table) -> DeduplicationResult:
    order = pc.sort_indices(records, [(key, "ascending") for key in ("rank", "member", "position")])
    arrival_order = np.argsort(order.to_numpy())
    keys, paper_indices = np.unique(compute_paper_keys(records), return_inverse=True)
    is_present, is_citation = (
        get_numpy_column(records, "rank") != ABSENT_RANK,
        get_numpy_column(records, "citation"),
    )
    version, is_deletion_notice = (
        get_numpy_column(records, "version"),
        get_numpy_column(records, "deleted"),
    )
    paper_versions = paper_indices << 16 | version

    latest_indices = _argmax_by_group(
        np.flatnonzero(is_present & is_citation), paper_versions, arrival_order
    )
    authoritative_indices = _argmax_by_group(
        latest_indices[~is_deletion_notice[latest_indices]], paper_indices, version
    )
    candidate_indices = np.concatenate(
        [authoritative_indices, np.flatnonzero(is_present & ~is_citation)]
    )
    richness = get_numpy_column(records, "richness")
    is_marked_up_full_text = (richness >= FULL_TEXT_BIT) & (version != PAGE_LAYOUT_VERSION)
    selected_indices = _argmax_by_group(
        candidate_indices, paper_indices, is_marked_up_full_text, richness, arrival_order
    )

    live_indices, metadata_source_indices = np.full((2, len(keys)), -1)
    live_indices[paper_indices[selected_indices]] = selected_indices
    metadata_source_indices[paper_indices[authoritative_indices]] = authoritative_indices
    metadata_source_indices[metadata_source_indices == live_indices] = -1
    is_withdrawn = (
        is_present
        & is_citation
        & ~is_deletion_notice
        & np.isin(
            paper_versions, paper_versions[latest_indices[is_deletion_notice[latest_indices]]]
        )
    )
    return DeduplicationResult(
        paper_indices, live_indices, metadata_source_indices, int(is_withdrawn.sum())
    )


def _argmax_by_group(
    indices: np.ndarray, group_ids: np.ndarray, *sort_keys: np.ndarray
) -> np.ndarray:
    """Return, for each value of `group_ids`, the one of `indices` with the greatest `sort_keys`."""
    indices = indices[np.lexsort([key[indices] for key in (*reversed(sort_keys), group_ids)])]
    max_indices: np.ndarray = indices[np.diff(group_ids[indices], append=-1) != 0]
    return max_indices
