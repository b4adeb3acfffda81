"""Find the records that new shards can affect: the transitive closure over shared ids."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from litmine.corpus.schema import Shard
from litmine.parallel import Engine, map_in_batches
from litmine.store.blob_store import BlobStore

_ID_COLUMNS = ("pmid_key", "pmcid_key", "doi_key", "name_key")


class LinkedRecords(NamedTuple):
    ids: np.ndarray
    """The id keys in the closure, in ascending order."""
    record_counts: np.ndarray
    """For each shard, the number of records that have one of `ids`."""


def _stack_id_keys(records: pa.Table) -> np.ndarray:
    """Return the id keys of `records`, with shape `(len(_ID_COLUMNS), record_count)`."""
    return np.stack([records[name].to_numpy() for name in _ID_COLUMNS])


def has_any_id(sorted_ids: np.ndarray, records: pa.Table) -> np.ndarray:
    """Return a mask of the `records` that have any of `sorted_ids`."""
    id_keys = _stack_id_keys(records)
    return (
        sorted_ids[np.minimum(np.searchsorted(sorted_ids, id_keys), len(sorted_ids) - 1)] == id_keys
    ).any(axis=0)


def _read_matching_id_keys(
    blob_store: BlobStore, ids: np.ndarray | None, shard: Shard
) -> np.ndarray:
    """Return the id keys of the records in `shard` that have any of `ids` (None: all records)."""
    records = blob_store.read_table(shard.documents, _ID_COLUMNS)
    return _stack_id_keys(records if ids is None else records.filter(has_any_id(ids, records)))


def find_linked_records(
    shards: Sequence[Shard], new_shards: Sequence[Shard], blob_store: BlobStore, engine: Engine
) -> LinkedRecords:
    """Scan the id columns of `shards` until no id is added, which rarely takes over two passes."""
    shard_matches = [_read_matching_id_keys(blob_store, None, shard) for shard in new_shards]
    ids = np.empty(0, np.int64)
    while len(expanded_ids := np.setdiff1d(np.concatenate(shard_matches, axis=None), [0])) > len(
        ids
    ):
        ids = expanded_ids
        shard_matches = map_in_batches(
            engine, "matching", partial(_read_matching_id_keys, blob_store, ids), shards
        )
    return LinkedRecords(ids, np.array([matches.shape[1] for matches in shard_matches]))
