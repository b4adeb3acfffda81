"""Merge the word counts of many shards into one vocabulary."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from litmine.parallel import Engine, PartitionedTables, partition_rows
from litmine.text.segmentation import hash_strings

_BUCKET_COUNT = 64
_MERGE_ROWS = 50_000


class Vocabulary(NamedTuple):
    """Words in descending order of count, so a higher `min_count` selects a prefix."""

    words: list[str]
    counts: np.ndarray

    def filter_by_count(self, min_count: int) -> Vocabulary:
        size = int((self.counts >= min_count).sum())
        return Vocabulary(self.words[:size], self.counts[:size])


class VocabularyIndex:
    """Maps words to vocabulary ids by 64-bit hash, so that threads can look up in parallel."""

    UNKNOWN_ID = np.iinfo(np.int32).max
    """The id of every out-of-vocabulary word."""

    def __init__(self, words: Sequence[str]) -> None:
        hashes = _hash_words(pa.array(words, pa.string()))
        order = np.argsort(hashes)
        self._hashes = np.append(hashes[order], np.uint64(2**64 - 1))
        self._ids = np.append(order, self.UNKNOWN_ID).astype(np.int32)

    def __call__(self, words: pa.Array | pa.ChunkedArray) -> np.ndarray:
        order = np.argsort(hashes := _hash_words(words))  # sorted queries are cache-friendly
        indices = np.empty_like(order)
        indices[order] = np.searchsorted(self._hashes, hashes[order])
        return np.where(
            self._hashes[indices] == hashes, self._ids[indices], np.int32(self.UNKNOWN_ID)
        )


def _hash_words(words: pa.Array | pa.ChunkedArray) -> np.ndarray:
    chunks = words.chunks if isinstance(words, pa.ChunkedArray) else [words]
    return np.concatenate([np.empty(0, np.uint64), *map(hash_strings, chunks)])


def fold_case(words: pa.Array | pa.ChunkedArray, lowercase: bool) -> pa.Array | pa.ChunkedArray:
    return pc.utf8_lower(words) if lowercase else words


def merge_word_counts(
    tables: Iterable[pa.Table], min_count: int, lowercase: bool = False
) -> Vocabulary:
    """Sum `(word, count)` tables exactly, in about 40 bytes of memory per distinct word.

    Words are partitioned into buckets, so that only a small fraction is in a hash table at once. A
    bucket is aggregated again when its size has doubled, which keeps the total time linear.
    """
    buckets: list[list[pa.Table]] = [[] for _ in range(_BUCKET_COUNT)]
    for table in tables:
        words = fold_case(table["word"], lowercase).combine_chunks()
        for bucket_index, rows in partition_rows(
            pa.table({"word": words, "count": table["count"]}),
            _compute_buckets(words, _BUCKET_COUNT),
        ):
            bucket = buckets[bucket_index]
            bucket.append(rows)
            if sum(map(len, bucket[1:])) > max(len(bucket[0]), _MERGE_ROWS):
                bucket[:] = [_sum_by_word(bucket)]
    frequent_tables = []
    while buckets:
        if bucket := buckets.pop():
            frequent_tables.append(_sum_and_filter(min_count, pa.concat_tables(bucket)))
    merged = sort_by_count(frequent_tables)
    return Vocabulary(merged["word"].to_pylist(), merged["count"].to_numpy())


def sum_counts_distributed[T, R](
    engine: Engine,
    shards: Sequence[T],
    read: Callable[[T], Iterable[pa.Table]],
    min_count: int,
    partitions: int,
    store: Callable[[pa.Table], R],
) -> list[R]:
    """Like `merge_word_counts`, for more distinct items than fit on one machine.

    Each partition's task passes its items with at least `min_count`, sorted by count, to `store`.
    """

    def scatter_counts(shard: T) -> PartitionedTables:
        table = pa.concat_tables(read(shard)).combine_chunks()
        return partition_rows(
            table, _compute_buckets(table["word"].combine_chunks(), 4 * partitions)
        )

    def gather_counts(_partition_index: int, counts: pa.Table) -> R:
        return store(sort_by_count([_sum_and_filter(min_count, counts)]))

    return engine.shuffle("counting", shards, scatter_counts, [], gather_counts, partitions)


def _sum_and_filter(min_count: int, counts: pa.Table) -> pa.Table:
    summed = _sum_by_word([counts])
    return summed.filter(pc.greater_equal(summed["count"], min_count))


def sort_by_count(tables: list[pa.Table]) -> pa.Table:
    """Concatenate `tables`, and sort by descending count and then by word."""
    empty = pa.table({"word": pa.array([], pa.string()), "count": pa.array([], pa.int64())})
    return pa.concat_tables([empty, *tables]).sort_by(
        [("count", "descending"), ("word", "ascending")]
    )


def _compute_buckets(words: pa.StringArray, bucket_count: int) -> np.ndarray:
    return np.asarray((hash_strings(words) >> np.uint64(20)) % np.uint64(bucket_count))


def _sum_by_word(tables: list[pa.Table]) -> pa.Table:
    grouped = pa.concat_tables(tables).group_by("word", use_threads=False)
    return grouped.aggregate([("count", "sum")]).rename_columns(["word", "count"])
