"""The log of the input files that each shard came from. A logged file is not read again."""

from collections import defaultdict
from typing import Any, override

import numpy as np

from litmine.corpus.schema import STAGE_VERSION, Shard
from litmine.sources.source_table import SourceFile, SourceTable
from litmine.store.hashing import compute_checksum, compute_fingerprint, compute_key64
from litmine.store.manifest import File
from litmine.store.task_cache import TaskCache, TaskResult


def compute_source_key(source: SourceFile) -> int:
    return compute_key64(f"{STAGE_VERSION} {source.size} {source.stamp} {source.location}")


ABSENT_RANK = -1
"""The rank of a file that is not an input any more. Its records only supply their papers' dates."""


class SourceRanks:
    """A mapping from the source key of a file to its rank: its index in the ordered inputs."""

    def __init__(self, keys: np.ndarray, ranks: np.ndarray) -> None:
        order = np.argsort(keys)
        self.keys, self.ranks = keys[order], ranks[order].astype(np.int32)

    @classmethod
    def from_sources(cls, sources: SourceTable) -> SourceRanks:
        return cls(np.fromiter(map(compute_source_key, sources), np.int64), np.arange(len(sources)))

    def __len__(self) -> int:
        return len(self.keys)

    def __or__(self, other: SourceRanks) -> SourceRanks:
        return SourceRanks(np.append(self.keys, other.keys), np.append(self.ranks, other.ranks))

    def __call__(self, keys: np.ndarray) -> np.ndarray:
        """Return the rank of each of `keys`, or `ABSENT_RANK` for an unknown key."""
        if not len(self):
            return np.full(len(keys), ABSENT_RANK, np.int32)
        indices = np.minimum(np.searchsorted(self.keys, keys), len(self) - 1)
        return np.where(self.keys[indices] == keys, self.ranks[indices], np.int32(ABSENT_RANK))

    def compute_order_fingerprint(self, mask: np.ndarray | slice = slice(None)) -> str:
        """Return a fingerprint of the keys that `mask` selects, in order of rank."""
        return compute_checksum(self.keys[mask][np.argsort(self.ranks[mask])].tobytes())


EMPTY_RANKS = SourceRanks(np.empty(0, np.int64), np.empty(0))


class IngestRecord(TaskResult):
    """The result of reading some small input files, or one split of a large file."""

    key: str = ""
    """Derived from the other fields if it is absent, as it is in format version 1."""
    sources: list[int]
    """The `compute_source_key` of each file that was read."""
    skipped: dict[int, dict[str, int]]
    """The counts of skipped files and archive members by reason, for the sources that had any."""
    shards: list[Shard]
    split: str = ""
    """For a split of a large file, a fingerprint of all of that file's splits."""
    piece: int = 0
    """The index of the split."""
    pieces: int = 1
    """The number of splits."""

    @override
    def model_post_init(self, context: Any) -> None:
        if not self.key:
            sources = compute_checksum(np.array(self.sources, np.int64).tobytes())
            self.key = compute_fingerprint(sources, self.split, self.piece)

    @property
    @override
    def files(self) -> list[File]:
        return [file for shard in self.shards for file in shard.files]


def assign_sources(
    cache: TaskCache[IngestRecord], input_ranks: SourceRanks
) -> dict[str, SourceRanks]:
    """Assign each completely read source in `input_ranks` to one record, or to one per split.

    Return the ranks of the sources by record key. Committed records take precedence.
    """
    groups: dict[str, list[IngestRecord]] = defaultdict(list)
    for key in sorted(cache.results, key=lambda key: (key not in cache.committed_keys, key)):
        groups[cache.results[key].split or key].append(cache.results[key])
    is_covered, assignment = np.zeros(len(input_ranks), bool), dict[str, SourceRanks]()
    for records in groups.values():
        ranks = input_ranks(source_keys := np.array(records[0].sources, np.int64))
        is_new = (ranks != ABSENT_RANK) & ~is_covered[ranks]
        if is_new.any() and len(records) == records[0].pieces:
            is_covered[ranks[is_new]] = True
            assigned = SourceRanks(source_keys[is_new], ranks[is_new])
            assignment |= {record.key: assigned for record in records}
    return assignment
