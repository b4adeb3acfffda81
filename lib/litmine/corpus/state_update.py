"""Compute the live state of records after a refresh, and count the changes."""

import numpy as np
import pyarrow as pa

from litmine.corpus.deduplication import deduplicate_records, get_numpy_column
from litmine.corpus.ingest_log import ABSENT_RANK
from litmine.corpus.schema import ABSTRACT_BIT, compute_document_hash

STATE_COLUMNS = ("first_seen", "changed", "linked_pmid", "lent_content")
"""The columns of a live table that can change. All are zero for a record that is not live."""
_DROP_REASONS = "deletion_notice", "deleted", "merged", "superseded"
TOTAL_COUNT_NAMES = (
    "records",
    *(f"dropped.{reason}" for reason in _DROP_REASONS),
    "left_out.abstract_of_merged_record",
)
"""The counts that describe the whole corpus."""
REFRESH_COUNT_NAMES = "refresh.added", "refresh.changed", "refresh.removed"
"""The counts that describe one refresh."""


class StateUpdate:
    """The old and new `STATE_COLUMNS` of `records`, which include every record of their papers.

    A paper keeps its dates when its live record is replaced by an equal one, so a new baseline does
    not mark it as changed.
    """

    def __init__(self, records: pa.Table, epoch_day: int) -> None:
        self._records, self._deduplication = records, deduplicate_records(records)
        paper_indices, content = (
            self._deduplication.paper_indices,
            get_numpy_column(records, "content"),
        )
        live_papers = np.flatnonzero(self._deduplication.live_indices >= 0)
        live_indices = self._deduplication.live_indices[live_papers]
        source_indices = self._deduplication.metadata_source_indices[live_papers]
        self.metadata_source = np.arange(len(records))
        """For each record, the index of the record that supplies its MeSH headings."""
        self.metadata_source[live_indices[source_indices >= 0]] = source_indices[
            source_indices >= 0
        ]

        old_state = self.old_state = {
            name: get_numpy_column(records, name) for name in STATE_COLUMNS
        }
        new_state = self.new_state = {
            name: np.zeros_like(values) for name, values in old_state.items()
        }
        new_state["lent_content"][live_indices] = np.where(
            source_indices >= 0, content[source_indices], 0
        )
        linked_indices = live_indices[~get_numpy_column(records, "has_pmid")[live_indices]]
        new_state["linked_pmid"][linked_indices] = get_numpy_column(records, "pmid_key")[
            linked_indices
        ]

        old_live_indices = np.flatnonzero(old_state["first_seen"])
        hashes = np.zeros(len(self._deduplication.live_indices), np.int64)
        hashes[live_papers] = compute_document_hash(content, new_state["lent_content"])[
            live_indices
        ]
        old_hashes = compute_document_hash(content, old_state["lent_content"])
        unchanged_indices = old_live_indices[
            old_hashes[old_live_indices] == hashes[paper_indices[old_live_indices]]
        ]
        first_seen, changed = np.full((2, len(hashes)), epoch_day, np.int32)
        np.minimum.at(
            first_seen, paper_indices[old_live_indices], old_state["first_seen"][old_live_indices]
        )
        changed[paper_indices[unchanged_indices]] = old_state["changed"][unchanged_indices]
        new_state["first_seen"][live_indices] = first_seen[live_papers]
        new_state["changed"][live_indices] = changed[live_papers]
        self._previous_papers = np.unique(paper_indices[old_live_indices])
        self._unchanged_papers = np.unique(paper_indices[unchanged_indices])

    def compute_counts(self) -> dict[str, int]:
        records, deduplication = self._records, self._deduplication
        is_present, live_count = (
            get_numpy_column(records, "rank") != ABSENT_RANK,
            (deduplication.live_indices >= 0).sum(),
        )
        dropped = {
            "deletion_notice": (is_present & get_numpy_column(records, "deleted")).sum(),
            "deleted": deduplication.deleted_count,
            "merged": (deduplication.metadata_source_indices >= 0).sum(),
        }
        dropped["superseded"] = is_present.sum() - live_count - sum(dropped.values())
        has_abstract = get_numpy_column(records, "richness") & ABSTRACT_BIT != 0
        lost_abstracts = has_abstract[self.metadata_source] & ~has_abstract
        retained_count = (deduplication.live_indices[self._previous_papers] >= 0).sum()
        counts = {
            "records": is_present.sum(),
            **{f"dropped.{reason}": count for reason, count in dropped.items()},
            "left_out.abstract_of_merged_record": lost_abstracts.sum(),
            "refresh.added": live_count - retained_count,
            "refresh.changed": retained_count - len(self._unchanged_papers),
            "refresh.removed": len(self._previous_papers) - retained_count,
        }
        return {name: int(count) for name, count in counts.items()}
