"""Update each shard's table of live rows, without collecting the corpus on one machine.

Integer keys are repartitioned by DOI, by PMCID and by paper to apply `deduplication`. Only the
changed rows continue: to the shard of their metadata source, then to their own shard, whose live
table is rewritten. If files were only added, as in a daily refresh, only linked records are
processed.
"""

from collections import Counter
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from litmine.corpus.deduplication import compute_paper_keys, get_numpy_column, link_records
from litmine.corpus.ingest_log import ABSENT_RANK, SourceRanks
from litmine.corpus.linked_records import find_linked_records, has_any_id
from litmine.corpus.schema import CITATION_SCHEMA, KEYS_SCHEMA, LIVE_SCHEMA, Shard
from litmine.corpus.state_update import (
    REFRESH_COUNT_NAMES,
    STATE_COLUMNS,
    TOTAL_COUNT_NAMES,
    StateUpdate,
)
from litmine.parallel import Engine, PartitionedTables, partition_rows
from litmine.store.blob_store import BlobStore

PARTITION_RECORDS = 100_000
_SMALL_RESOLVE_RECORDS, _SMALL_SCAN_RECORDS = 200_000, 5_000_000
"""Resolving, or scanning, fewer records than this takes less time than starting Spark."""
_MAX_NEW_RECORDS = 1_000_000
"""The ids of more new records than this are too large to send to every task."""
_COUNTS_PARTITION = -1
"""The index of the partition that collects counts instead of rows."""


class RankedShard(NamedTuple):
    """A shard, with the input rank of each of its files that is still an input."""

    shard: Shard
    ranks: SourceRanks


class PreviousVersion(NamedTuple):
    """The shard ids and counts of the previous version, if files have only been added since."""

    shard_ids: Container[str]
    counts: Mapping[str, int]


def update_live_tables(
    ranked_shards: Sequence[RankedShard],
    blob_store: BlobStore,
    epoch_day: int,
    engine: Engine,
    previous_version: PreviousVersion | None,
) -> tuple[list[Shard], Counter[str]]:
    """Return the shards with their new live tables, and the counts of records by outcome.

    `epoch_day` is the date of this refresh, in days since 1970-01-01.
    """
    shards = [item.shard for item in ranked_shards]
    record_counts, ids = np.array([shard.records for shard in shards]), None
    counts: Counter[str] = Counter()
    scan_engine = engine.select_for_workload(small=record_counts.sum() < _SMALL_SCAN_RECORDS)
    new_shards = [
        shard
        for shard in shards
        if not (previous_version and shard.id in previous_version.shard_ids)
    ]
    if previous_version and sum(shard.records for shard in new_shards) < _MAX_NEW_RECORDS:
        counts.update({name: previous_version.counts.get(name, 0) for name in TOTAL_COUNT_NAMES})
        counts.update(dict.fromkeys(REFRESH_COUNT_NAMES, 0))
        if not new_shards:
            return shards, counts
        ids, record_counts = find_linked_records(shards, new_shards, blob_store, scan_engine)

    job = _LiveTableJob(
        blob_store, shards, -(-int(record_counts.sum()) // PARTITION_RECORDS), epoch_day, ids
    )
    engine = scan_engine if record_counts.sum() < _SMALL_RESOLVE_RECORDS else engine
    items = [
        (shard_index, item.ranks)
        for shard_index, item in enumerate(ranked_shards)
        if record_counts[shard_index]
    ]
    link_steps = [job.link_dois, job.link_pmcids]
    if previous_version and ids is not None:
        # Subtract the linked records, which are counted again below.
        previous_items = [
            item for item in items if shards[item[0]].id in previous_version.shard_ids
        ]
        for linked_counts in engine.shuffle(
            "counting",
            previous_items,
            job.load_keys,
            link_steps,
            job.count_records,
            job.partition_count,
        ):
            counts.subtract({name: linked_counts[name] for name in TOTAL_COUNT_NAMES})

    steps = [*link_steps, job.find_changes, job.copy_metadata]
    updated_shards = list(shards)
    for shard_index, result in engine.shuffle(
        "resolving", items, job.load_keys, steps, job.apply_changes, job.partition_count
    ):
        if isinstance(result, Shard):
            updated_shards[shard_index] = result
        else:
            counts.update(result)
    return updated_shards, counts


@dataclass(frozen=True)
class _LiveTableJob:
    """The functions of the shuffle, in the order that they run."""

    blob_store: BlobStore
    shards: list[Shard]
    partition_count: int
    epoch_day: int
    ids: np.ndarray | None
    """Only the records with these ids are processed. None selects all records."""

    def _partition_by_key(self, records: pa.Table, key_column: str) -> PartitionedTables:
        """Partition `records` by `key_column`, or by paper key where that column is zero."""
        keys = get_numpy_column(records, key_column)
        return partition_rows(
            records, np.where(keys == 0, compute_paper_keys(records), keys) % self.partition_count
        )

    def load_keys(self, item: tuple[int, SourceRanks]) -> PartitionedTables:
        shard_index, ranks = item
        shard = self.shards[shard_index]
        records = self.blob_store.read_table(shard.documents, KEYS_SCHEMA.names)
        record_ranks = ranks(get_numpy_column(records, "file"))
        live_table = (
            self.blob_store.read_table(shard.live, ("row", *STATE_COLUMNS))
            if shard.live
            else LIVE_SCHEMA.empty_table()
        )
        columns = {name: records[name] for name in KEYS_SCHEMA.names if name != "file"}
        for name in STATE_COLUMNS:
            columns[name] = np.zeros(len(records), LIVE_SCHEMA.field(name).type.to_pandas_dtype())
            columns[name][get_numpy_column(live_table, "row")] = get_numpy_column(live_table, name)
        pmid_keys = get_numpy_column(records, "pmid_key")
        columns |= {
            "shard": np.full(len(records), shard_index, np.int32),
            "row": np.arange(len(records), dtype=np.int32),
            "rank": record_ranks,
            "has_pmid": pmid_keys != 0,
            "pmid_key": np.where(
                (record_ranks == ABSENT_RANK) & (pmid_keys == 0), columns["linked_pmid"], pmid_keys
            ),
        }
        is_relevant = (record_ranks != ABSENT_RANK) | (columns["first_seen"] != 0)
        if self.ids is not None:
            is_relevant &= has_any_id(self.ids, records)
        return self._partition_by_key(pa.table(columns).filter(is_relevant), "doi_key")

    def link_dois(self, _partition_index: int, records: pa.Table) -> PartitionedTables:
        return self._partition_by_key(link_records(records, "doi_key"), "pmcid_key")

    def link_pmcids(self, _partition_index: int, records: pa.Table) -> PartitionedTables:
        return self._partition_by_key(link_records(records, "pmcid_key"), "pmid_key")

    def count_records(self, _partition_index: int, records: pa.Table) -> dict[str, int]:
        return StateUpdate(records, self.epoch_day).compute_counts()

    def find_changes(
        self, _partition_index: int, records: pa.Table
    ) -> Iterator[tuple[int, pa.Table]]:
        """Send each changed row to the shard of its metadata source, and emit the counts."""
        state_update = StateUpdate(records, self.epoch_day)
        old_state = state_update.old_state
        new_state = state_update.new_state
        source_indices = state_update.metadata_source
        is_changed = np.any([new_state[name] != old_state[name] for name in STATE_COLUMNS], axis=0)
        shard_indices, row_indices = (
            get_numpy_column(records, "shard"),
            get_numpy_column(records, "row"),
        )
        changes = pa.table(
            {
                "shard": shard_indices,
                "row": row_indices,
                **new_state,
                "metadata_source_row": row_indices[source_indices],
            }
        )
        yield from partition_rows(
            changes.filter(is_changed), shard_indices[source_indices][is_changed]
        )
        yield (
            _COUNTS_PARTITION,
            pa.table({name: [count] for name, count in state_update.compute_counts().items()}),
        )

    def copy_metadata(self, shard_index: int, changes: pa.Table) -> PartitionedTables:
        """Add the metadata source's `CITATION_SCHEMA` columns, and send each row to its shard."""
        if shard_index == _COUNTS_PARTITION:
            return [(shard_index, changes)]
        has_metadata_source = get_numpy_column(changes, "lent_content") != 0
        metadata = CITATION_SCHEMA.empty_table()
        if has_metadata_source.any():
            metadata = self.blob_store.read_table(
                self.shards[shard_index].documents, CITATION_SCHEMA.names
            )
        metadata = metadata.take(
            pa.array(get_numpy_column(changes, "metadata_source_row"), mask=~has_metadata_source)
        ).cast(CITATION_SCHEMA)
        for name in CITATION_SCHEMA.names:
            changes = changes.append_column(name, metadata[name])
        return partition_rows(changes.select(LIVE_SCHEMA.names), get_numpy_column(changes, "shard"))

    def apply_changes(
        self, shard_index: int, changes: pa.Table
    ) -> tuple[int, Shard | Counter[str]]:
        """Rewrite one shard's live table, or sum the counts of `_COUNTS_PARTITION`."""
        if shard_index == _COUNTS_PARTITION:
            return shard_index, Counter(
                {name: pc.sum(changes[name]).as_py() for name in changes.column_names}
            )
        shard = self.shards[shard_index]
        old_table = (
            self.blob_store.read_table(shard.live).cast(LIVE_SCHEMA)
            if shard.live
            else LIVE_SCHEMA.empty_table()
        )
        unchanged_rows = old_table.filter(
            ~np.isin(get_numpy_column(old_table, "row"), get_numpy_column(changes, "row"))
        )
        live_changes = changes.filter(get_numpy_column(changes, "first_seen") != 0)
        table = pa.concat_tables([unchanged_rows, live_changes]).sort_by("row")
        parquet_options = {
            "use_dictionary": False,
            "column_encoding": {"row": "DELTA_BINARY_PACKED"},
        }
        live_file = (
            self.blob_store.put_table("live.parquet", table, **parquet_options)
            if len(table)
            else None
        )
        return shard_index, shard.model_copy(update={"live": live_file})
