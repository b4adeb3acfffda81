"""Reading stored (word, context) pairs. Their ids index the shard's own vocabularies."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel

from litmine.corpus.reader import EncodedSentences
from litmine.corpus.vocabulary import Vocabulary, VocabularyIndex, sort_by_count
from litmine.errors import InputError
from litmine.store.artifact import Artifact
from litmine.store.blob_store import BlobStore
from litmine.store.location import Location, PathLike
from litmine.store.manifest import File
from litmine.store.task_cache import TaskResult, read_task_results
from litmine.syntax.bags import WINDOW_BAG
from litmine.text.segmentation import get_utf8_buffers


class BagFiles(BaseModel):
    pairs: File
    contexts: File
    size: int
    """The number of distinct contexts."""


class PairShard(TaskResult):
    words: File
    text: File
    """The sentences as word ids. The window bag's pairs are generated from them on demand."""
    bags: dict[str, BagFiles]

    @property
    def files(self) -> list[File]:
        bag_files = (file for bag in self.bags.values() for file in (bag.pairs, bag.contexts))
        return [self.words, self.text, *bag_files]


@dataclass(frozen=True)
class PairShardReader:
    blob_store: BlobStore
    shard: PairShard

    def count_words(self) -> pa.Table:
        return self.blob_store.read_table(self.shard.words)

    def read_words(self) -> pa.StringArray:
        return self.count_words()["word"].combine_chunks()

    def read_text(self) -> tuple[pa.StringArray, EncodedSentences]:
        sentences = self.blob_store.read_table(self.shard.text)["words"]
        tokens, lengths = pc.list_flatten(sentences), pc.list_value_length(sentences)
        return self.read_words(), EncodedSentences(tokens.to_numpy(), lengths.to_numpy())

    def read_bag_pairs(
        self, bag: str, global_word_ids: np.ndarray, context_lookup: VocabularyIndex
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the global word ids and context ids of the in-vocabulary pairs of `bag`.

        `global_word_ids` maps this shard's word ids to those of the global vocabulary.
        """
        if (bag_files := self.shard.bags.get(bag)) is None:
            return np.empty(0, np.int32), np.empty(0, np.int32)
        pairs = self.blob_store.read_table(bag_files.pairs)
        global_context_ids = context_lookup(
            self.blob_store.read_table(bag_files.contexts, ["context"])["context"]
        )
        word_ids = global_word_ids[pairs["word"].to_numpy()]
        context_ids = global_context_ids[pairs["context"].to_numpy()]
        keep_mask = (word_ids != VocabularyIndex.UNKNOWN_ID) & (
            context_ids != VocabularyIndex.UNKNOWN_ID
        )
        return word_ids[keep_mask], context_ids[keep_mask]


@dataclass(frozen=True)
class ContextPairs:
    """The (word, context) pairs of a parsed corpus, as written by `litmine pairs`."""

    artifact: Artifact

    @classmethod
    def open(cls, uri: PathLike) -> ContextPairs:
        return cls(Artifact.open(uri, "pairs"))

    def shards(self) -> list[PairShardReader]:
        return [
            PairShardReader(self.artifact.files, shard)
            for shard in read_task_results(self.artifact, PairShard)
        ]

    @property
    def bags(self) -> list[str]:
        """The dependency bags that have pairs."""
        counts = self.artifact.manifest.counts
        return [name.removeprefix("pairs.") for name in counts if name.startswith("pairs.")]

    def resolve_bags(self, bags: Sequence[str]) -> tuple[str, ...]:
        """Validate `bags` and return them sorted. If empty, return all dependency bags."""
        if unknown_bags := sorted({*bags} - {*self.bags, WINDOW_BAG}):
            raise InputError(
                f"{self.artifact.root} has no bag {', '.join(unknown_bags)}. "
                f"Available bags: {', '.join([*self.bags, WINDOW_BAG])}."
            )
        return tuple(sorted({*bags} or self.bags))

    @cached_property
    def _vocabulary_partitions(self) -> list[pa.Table]:
        blob_store = self.artifact.files
        file_entries = blob_store.read_json(self.artifact.manifest.files["vocabulary"])
        return [blob_store.read_table(File(**entry)) for entry in file_entries]

    def read_vocabulary(self, bag: str = "") -> Vocabulary:
        """Return the contexts of `bag`, or the words if `bag` is "", that reached `min_count`."""
        ranked_counts = sort_by_count(
            [
                partition.filter(pc.field("bag") == bag).drop_columns("bag")
                for partition in self._vocabulary_partitions
            ]
        )
        return Vocabulary(ranked_counts["word"].to_pylist(), ranked_counts["count"].to_numpy())

    def write_word2vecf(self, output_directory: Location) -> None:
        """Write `pairs`, `wv` and `cv`, which word2vecf reads as -train, -wvocab and -cvocab."""
        words = self.read_vocabulary().words
        contexts_by_bag = {bag: self.read_vocabulary(bag).words for bag in self.bags}
        vocabularies = (
            pa.array(words, pa.string()),
            pa.array(
                [context for contexts in contexts_by_bag.values() for context in contexts],
                pa.string(),
            ),
        )
        vocabulary_counts = [np.zeros(len(vocabulary), np.int64) for vocabulary in vocabularies]
        with ExitStack() as stack:
            pair_sink, *vocabulary_sinks = (
                stack.enter_context((output_directory / name).create())
                for name in ("pairs", "wv", "cv")
            )
            for pair_ids in self._iter_shuffled_pairs(words, contexts_by_bag):
                columns = (
                    vocabulary.take(ids)
                    for vocabulary, ids in zip(vocabularies, pair_ids, strict=True)
                )
                pair_sink.write(_format_lines(*columns))
                for counts, ids in zip(vocabulary_counts, pair_ids, strict=True):
                    np.add.at(counts, ids, 1)
            for sink, vocabulary, counts in zip(
                vocabulary_sinks, vocabularies, vocabulary_counts, strict=True
            ):
                count_strings = pa.array(counts[counts > 0]).cast(pa.string())
                sink.write(_format_lines(vocabulary.filter(counts > 0), count_strings))

    def _iter_shuffled_pairs(
        self, words: list[str], contexts_by_bag: dict[str, list[str]]
    ) -> Iterator[np.ndarray]:
        """Yield each shard's word ids and context ids, as an array of shape `(2, pair_count)`.

        The pairs are shuffled across bags, because word2vecf trains in file order.
        """
        word_lookup, rng = VocabularyIndex(words), np.random.default_rng(0)
        context_lookups = {
            bag: VocabularyIndex(contexts) for bag, contexts in contexts_by_bag.items()
        }
        bag_offsets = np.cumsum([0, *map(len, contexts_by_bag.values())])
        for shard in self.shards():
            global_word_ids = word_lookup(shard.read_words())
            bag_pairs = [
                np.array(shard.read_bag_pairs(bag, global_word_ids, lookup))
                + np.array([[0], [offset]])
                for (bag, lookup), offset in zip(context_lookups.items(), bag_offsets, strict=False)
            ]
            yield rng.permutation(np.hstack([np.empty((2, 0), np.int64), *bag_pairs]), axis=1)


def _format_lines(first_column: pa.StringArray, second_column: pa.StringArray) -> bytes:
    """Return one UTF-8 line per row, with the two columns separated by a space."""
    buffer, offsets = get_utf8_buffers(
        pc.binary_join_element_wise(first_column, " ", second_column, "\n", "")
    )
    return buffer[: offsets[-1]].tobytes()
