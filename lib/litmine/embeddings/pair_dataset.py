"""(Word, context) pairs encoded as ids and shuffled, with separate files for each bag."""

from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from threading import Lock
from typing import NamedTuple

import numpy as np

from litmine.corpus.vocabulary import VocabularyIndex
from litmine.embeddings.dataset import (
    Chunk,
    EncodedCorpus,
    EncodedShard,
    TokenDataset,
    compute_chunk_size,
    encode_corpus,
)
from litmine.parallel import get_usable_core_count
from litmine.store.blob_store import BlobStore
from litmine.store.manifest import File
from litmine.syntax.bags import WINDOW_BAG
from litmine.syntax.pair_store import ContextPairs, PairShardReader


class EncodedBag(NamedTuple):
    shards: list[EncodedShard]
    """Each record is the int64 `context_id << 32 | word_id`. Context ids are local to the bag."""
    counts: File
    """The arrays `words` and `contexts`: the number of pairs that contain each id."""


class PairDataset(NamedTuple):
    tokens: TokenDataset
    has_window: bool
    chunks: list[Chunk]
    word_counts: np.ndarray
    """For each word id, the number of pairs in the selected bags that contain it."""
    context_counts: np.ndarray
    """The same for each context id."""


@dataclass(frozen=True)
class EncodedPairs(EncodedCorpus):
    bags: dict[str, EncodedBag]

    def load_pair_dataset(self, bags: Sequence[str], min_count: int) -> PairDataset:
        """Load only `bags`. Each bag's context ids are offset to follow the previous bag's."""
        tokens = self.load_dataset(min_count)
        word_counts = np.zeros(len(tokens.vocabulary.words), np.int64)
        context_counts = np.empty(0, np.int64)
        chunks: list[Chunk] = []
        for bag in (self.bags[name] for name in bags if name != WINDOW_BAG):
            chunks += self.list_chunks(bag.shards, np.dtype(np.int64), len(context_counts) << 32)
            counts = self.files.read_arrays(bag.counts)
            word_counts += counts["words"][: len(word_counts)]
            context_counts = np.append(context_counts, counts["contexts"])
        return PairDataset(tokens, WINDOW_BAG in bags, chunks, word_counts, context_counts)


def encode_pairs(
    pairs: ContextPairs,
    files: BlobStore,
    bags: Collection[str],
    min_count: int,
    fraction: float = 1,
) -> EncodedPairs:
    """Encode `bags`, keeping a deterministic random `fraction` of the pairs and sentences."""
    encoded_text = encode_corpus(
        pairs, files, min_count, lowercase=False, fraction=fraction, write_tokens=WINDOW_BAG in bags
    )
    vocabulary, shards = encoded_text.load_dataset(min_count).vocabulary, pairs.shards()
    word_ids = VocabularyIndex(vocabulary.words)
    context_vocabularies = {
        bag: pairs.read_vocabulary(bag).filter_by_count(min_count)
        for bag in bags
        if bag != WINDOW_BAG
    }
    context_lookups = {
        bag: VocabularyIndex(bag_vocabulary.words)
        for bag, bag_vocabulary in context_vocabularies.items()
    }
    chunk_size = compute_chunk_size(
        sum(int(bag_vocabulary.counts.sum()) for bag_vocabulary in context_vocabularies.values())
    )
    counts = {
        bag: {
            "words": np.zeros_like(vocabulary.counts),
            "contexts": np.zeros_like(bag_vocabulary.counts),
        }
        for bag, bag_vocabulary in context_vocabularies.items()
    }
    lock = Lock()

    def write_shard(shard: PairShardReader) -> list[EncodedShard]:
        shard_word_ids, bag_shards = word_ids(shard.read_words()), []
        for bag, lookup in context_lookups.items():
            pair_words, pair_contexts = shard.read_bag_pairs(bag, shard_word_ids, lookup)
            packed = pair_contexts.astype(np.int64) << 32 | pair_words
            np.random.default_rng(len(packed)).shuffle(packed)
            packed = packed[: round(len(packed) * fraction)]
            with lock:
                np.add.at(counts[bag]["words"], packed & 0xFFFFFFFF, 1)
                np.add.at(counts[bag]["contexts"], packed >> 32, 1)
            chunk_offsets = [*range(0, len(packed), chunk_size), len(packed)]
            bag_shards.append(
                EncodedShard(files.put_file("pairs.int64", packed.tofile), chunk_offsets)
            )
        return bag_shards

    with ThreadPoolExecutor(min(8, get_usable_core_count())) as pool:
        written_shards = list(pool.map(write_shard, shards))
    encoded_bags = {
        bag: EncodedBag(
            [bag_shards[bag_index] for bag_shards in written_shards],
            files.put_arrays("counts.npz", bag_counts),
        )
        for bag_index, (bag, bag_counts) in enumerate(counts.items())
    }
    return EncodedPairs(files, encoded_text.vocabulary_file, encoded_text.shards, encoded_bags)
