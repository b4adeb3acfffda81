"""Merge per-shard word counts at the scale of Chiu's corpus: 27 million distinct words."""

import resource
import sys

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from litmine.corpus.vocabulary import merge_word_counts
from tests.benchmarks.harness import ResultRow, time_command

UNIQUE_WORDS_PER_SHARD, COMMON_WORD_COUNT = 100_000, 100_000


def generate_shard_counts(shard_count):
    """Yield synthetic count tables, each with the common words and its own singleton words."""
    for shard_number in range(1, shard_count + 1):
        ids = np.append(
            np.arange(COMMON_WORD_COUNT),
            np.arange(UNIQUE_WORDS_PER_SHARD) + shard_number * UNIQUE_WORDS_PER_SHARD,
        )
        words = pc.binary_join_element_wise("word", pa.array(ids * 7919).cast(pa.string()), "")
        yield pa.table({"word": words, "count": np.ones(len(ids), np.int64)})


def run_benchmark(_work_directory, full_size):
    shard_count = 270 if full_size else 27
    measurement = time_command(sys.executable, "-m", __name__, shard_count)
    name = f"merging {shard_count} shards with {shard_count * UNIQUE_WORDS_PER_SHARD / 1e6:g}M distinct words"
    yield ResultRow(f"{name}, seconds", measurement.seconds)
    yield ResultRow(f"{name}, peak MB", float(measurement.stdout))


if __name__ == "__main__":
    words, counts = merge_word_counts(generate_shard_counts(int(sys.argv[1])), min_count=5)
    assert len(words) == COMMON_WORD_COUNT
    assert set(counts) == {int(sys.argv[1])}
    print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)
