"""GloVe's co-occurrence counts, computed for each shard and then summed by partition.

Two words of a sentence at distance d add 1/d. The counts are symmetric, so only the pairs with
`first >= second` are stored. No step holds more than one shard or one partition in memory.
"""

from functools import partial

import numpy as np
import pyarrow as pa
from numba import njit

from litmine.embeddings.dataset import EncodedShard, TokenDataset
from litmine.embeddings.sampling import SENTENCE_END
from litmine.parallel import Engine, PartitionedTables, partition_rows
from litmine.store.blob_store import BlobStore
from litmine.store.manifest import File

COOCCURRENCE_DTYPE = np.dtype([("first", np.int32), ("second", np.int32), ("count", np.float32)])
PARTITION_PAIRS = 10_000_000
"""The number of word pairs in a partition, before equal pairs are summed."""
_MIN_DISTRIBUTED_PAIRS = 300_000_000
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


@njit(cache=True, nogil=True)
def count_shard_pairs(
    tokens: np.ndarray, vocabulary_size: int, window: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct pairs in `tokens`, packed as `first << 32 | second`, and their counts.

    All occurrences of a word are visited consecutively, so its row is summed in one dense array.
    """
    ends = np.zeros(vocabulary_size + 1, np.int64)
    for token in tokens:
        if token != SENTENCE_END:
            ends[token + 1] += 1
    ends = np.cumsum(ends)
    positions = np.empty(ends[-1], np.int32)
    for position, token in enumerate(tokens):
        if token != SENTENCE_END:
            positions[ends[token]] = position
            ends[token] += 1

    # Pages of these arrays that are never written use no physical memory.
    pairs = np.empty(len(tokens) * window, np.uint64)
    counts = np.empty(len(pairs), np.float32)
    row_counts, context_ids = np.zeros(vocabulary_size), np.empty(vocabulary_size + 1, np.int32)
    distance_weights = 1 / np.arange(1, window + 1)
    pair_count = start = 0
    for word in range(vocabulary_size):
        context_count = 0
        for position in positions[start : ends[word]]:
            for direction in (-1, 1):
                for distance in range(window):
                    # Index -1 wraps to the last token, which is always SENTENCE_END.
                    context = tokens[position + direction * (distance + 1)]
                    if context == SENTENCE_END:
                        break
                    context_ids[context_count] = context
                    context_count += row_counts[context] == 0
                    row_counts[context] += distance_weights[distance]
        for context in context_ids[:context_count]:
            if context <= word:
                pairs[pair_count], counts[pair_count] = word << 32 | context, row_counts[context]
                pair_count += 1
            row_counts[context] = 0
        start = ends[word]
    return pairs[:pair_count], counts[:pair_count]


def _hash_pairs(pairs: np.ndarray) -> np.ndarray:
    """Return a bijective hash of `pairs`. Sorting by it groups equal pairs and shuffles them."""
    products = pairs * _HASH_MULTIPLIER
    return np.asarray((products ^ products >> np.uint64(29)) * _HASH_MULTIPLIER)


def _count_and_partition(
    files: BlobStore, vocabulary_size: int, window: int, partition_count: int, shard: EncodedShard
) -> PartitionedTables:
    tokens = np.frombuffer(files.read_bytes(shard.file), np.int32)
    pairs, counts = count_shard_pairs(tokens[tokens < vocabulary_size], vocabulary_size, window)
    partition_ids = (_hash_pairs(pairs) >> np.uint64(40)) % np.uint64(partition_count)
    return partition_rows(
        pa.table({"pair": pairs, "count": counts}),
        partition_ids.astype(np.min_scalar_type(partition_count)),
    )


def _sum_partition(files: BlobStore, _partition: int, table: pa.Table) -> File:
    pairs = table["pair"].to_numpy()
    order = np.argsort(_hash_pairs(pairs))
    pairs = pairs[order]
    starts = np.flatnonzero(np.append(True, pairs[1:] != pairs[:-1]))
    records = np.empty(len(starts), COOCCURRENCE_DTYPE)
    records["first"], records["second"] = np.divmod(pairs[starts], 2**32)
    records["count"] = np.add.reduceat(table["count"].to_numpy()[order], starts, dtype=np.float64)
    return files.put_file("cooccurrence.bin", records.tofile)


def count_cooccurrences(
    dataset: TokenDataset, window: int, output_files: BlobStore, engine: Engine
) -> list[File]:
    """Write shuffled files of `COOCCURRENCE_DTYPE` records, with one record per distinct pair."""
    pair_count = int(dataset.vocabulary.counts.sum()) * window
    partition_count = -(-pair_count // PARTITION_PAIRS)
    count_shard = partial(
        _count_and_partition,
        dataset.encoded.files,
        len(dataset.vocabulary.words),
        window,
        partition_count,
    )
    engine = engine.select_for_workload(small=pair_count < _MIN_DISTRIBUTED_PAIRS)
    record_files = engine.shuffle(
        "counting",
        dataset.encoded.shards,
        count_shard,
        [],
        partial(_sum_partition, output_files),
        partition_count,
    )
    return sorted(record_files, key=lambda file: file.path)
