"""Find what a corpus has for a backlog, reading only the shards that changed since the last run."""

from dataclasses import replace
from datetime import date
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from litmine.corpus.lookup import IdSet
from litmine.corpus.reader import ID_COLUMNS, Corpus, ShardReader, read_shards
from litmine.corpus.schema import FULL_TEXT_BIT
from litmine.corpus.selection import Selection
from litmine.parallel import Engine, map_in_batches
from litmine.store.artifact import Artifact

_SCAN_SCHEMA = pa.schema({"shard": pa.string(), "state": pa.string(), "since": pa.date32()})
"""A row for each shard. The backlog has its papers that changed on or after `since`."""
_RETRACTED_SCHEMA = pa.schema(dict.fromkeys([*ID_COLUMNS, "shard"], pa.string()))
_CANDIDATE_SCHEMA = pa.schema(
    {
        **dict.fromkeys([*ID_COLUMNS, "hash", "shard"], pa.string()),
        **dict.fromkeys(["full_text", "retracted", "is_selected", "is_recent"], pa.bool_()),
    }
)
_SMALL_SHARD_COUNT = 200


class CorpusScan(NamedTuple):
    candidates: pa.Table
    """Each paper of a changed shard that is recent and selected, or is in the backlog."""
    deleted_ids: pa.ChunkedArray
    """The PMIDs of the deletion notices in new shards."""
    unchanged_shard_ids: pa.Array
    tables: dict[str, pa.Table]
    """`scanned`, for the next scan; and `retracted`, which ignores the corpus's selection."""


class _BacklogIds:
    """Sorts the ids on first use. A day's new shards have no old papers, so they need no lookup."""

    def __init__(self, ids: pa.ChunkedArray) -> None:
        self._ids = ids

    @cached_property
    def id_set(self) -> IdSet:
        return IdSet(self._ids)


def scan_corpus(
    corpus: Corpus, index: pa.Table, previous: Artifact | None, since: date | None, engine: Engine
) -> CorpusScan:
    """Compare `corpus` with the scan that the queue version `previous`, with `index`, stored."""
    has_scan = previous is not None and "scanned" in previous.manifest.files
    scanned, retracted = (
        previous.table(name) if previous and has_scan else schema.empty_table()
        for name, schema in (("scanned", _SCAN_SCHEMA), ("retracted", _RETRACTED_SCHEMA))
    )
    previous_rows = {row["shard"]: row for row in scanned.to_pylist()}
    shards = read_shards(corpus.artifact)
    rows = {shard.id: {"shard": shard.id} for shard in shards}
    changed_readers, unchanged_ids = [], []
    for reader in corpus.shards(unindexed=True):
        shard_id, state = reader.shard.id, reader.state_fingerprint
        row = previous_rows.get(shard_id, {})
        if row.get("state") == state and (row["since"] or date.min) <= (since or date.min):
            unchanged_ids.append(shard_id)
        else:
            changed_readers.append(reader)
            row = {"shard": shard_id, "state": state, "since": since}
        rows[shard_id] = row

    backlog_ids = _BacklogIds(index["id"])
    engine = engine.select_for_workload(small=len(changed_readers) < _SMALL_SHARD_COUNT)
    results = map_in_batches(
        engine, "scanning", partial(_scan_shard, backlog_ids, since), changed_readers
    )
    changed_ids = pa.array([reader.shard.id for reader in changed_readers], pa.string())
    retracted = retracted.filter(pc.invert(pc.is_in(retracted["shard"], changed_ids)))
    deleted_ids = []
    if len(index) and corpus.artifact.manifest.counts.get("dropped.deletion_notice"):
        for shard in (shard for shard in shards if shard.id not in previous_rows):
            keys = corpus.artifact.files.read_table(shard.documents, ["pmid_key", "deleted"])
            deleted_ids += keys["pmid_key"].filter(keys["deleted"]).cast(pa.string()).chunks
    return CorpusScan(
        pa.concat_tables([_CANDIDATE_SCHEMA.empty_table(), *(table for table, _ in results)]),
        pa.chunked_array(deleted_ids, pa.string()),
        pa.array(unchanged_ids, pa.string()),
        {
            "scanned": pa.Table.from_pylist(list(rows.values()), _SCAN_SCHEMA),
            "retracted": pa.concat_tables([retracted, *(table for _, table in results)]),
        },
    )


def _scan_shard(
    backlog_ids: _BacklogIds, since: date | None, reader: ShardReader
) -> tuple[pa.Table, pa.Table]:
    """Return the shard's candidates and its retracted papers."""
    papers = replace(reader, selection=Selection()).read_metadata()
    is_selected = np.ones(len(papers), bool)
    if reader.shard.counts.get("documents") != reader.shard.counts.get("live_documents"):
        is_selected = pc.is_in(papers["id"], reader.read_metadata()["id"]).to_numpy()
    columns = {name: papers[name] for name in (*ID_COLUMNS, "hash", "retracted")} | {
        "shard": pa.repeat(reader.shard.id, len(papers)),
        "full_text": pc.greater_equal(papers["richness"], FULL_TEXT_BIT),
        "is_selected": is_selected,
        "is_recent": pc.greater_equal(papers["changed"], since or date.min),
    }
    table = pa.table(columns).select(_CANDIDATE_SCHEMA.names)
    keep_mask = is_selected & table["is_recent"].to_numpy()
    if not keep_mask.all():
        keep_mask |= backlog_ids.id_set.contains_documents(papers)
    return table.filter(keep_mask), table.filter(table["retracted"]).select(_RETRACTED_SCHEMA.names)
