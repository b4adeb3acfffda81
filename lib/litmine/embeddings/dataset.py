"""A corpus encoded as word ids on disk, and the shuffled work units that are read from it."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np
import pyarrow as pa

from litmine.corpus.reader import Corpus, EncodedSentences
from litmine.corpus.vocabulary import Vocabulary, VocabularyIndex, fold_case, merge_word_counts
from litmine.embeddings.sampling import SENTENCE_END
from litmine.errors import InputError, LitmineError
from litmine.parallel import get_usable_core_count
from litmine.store.artifact import Artifact
from litmine.store.blob_store import BlobStore
from litmine.store.location import PathLike
from litmine.store.manifest import File
from litmine.syntax.pair_store import ContextPairs
from litmine.syntax.parsed import Parsed

_MIN_CHUNK_ITEMS = 1 << 13
UNIT_ITEMS = 1 << 19
_MIN_UNIT_COUNT = 16


class TextShard(Protocol):
    def count_words(self) -> pa.Table: ...

    def read_text(self) -> tuple[pa.StringArray, EncodedSentences]: ...


TextSource = Corpus | Parsed | ContextPairs
"""A source of training text. The words of `Parsed` and `ContextPairs` are lemmas."""


def open_text(source: PathLike | TextSource) -> TextSource:
    if isinstance(source, Corpus | Parsed | ContextPairs):
        return source
    reader_types: dict[str, type[TextSource]] = {
        "corpus": Corpus,
        "parsed": Parsed,
        "pairs": ContextPairs,
    }
    artifact = Artifact.open(source, *reader_types)
    return reader_types[artifact.manifest.kind].open(artifact)


class Chunk(NamedTuple):
    """A range of fixed-size records in a file. `start` and `size` count records."""

    path: Path
    dtype: np.dtype
    start: int
    size: int
    shift: int = 0
    """Added to each record after it is read."""

    def read_into(self, records: np.ndarray) -> None:
        """Fill `records`. `np.fromfile` holds the GIL too long for threads to keep a GPU busy."""
        with self.path.open("rb", buffering=0) as file:
            bytes_read = os.preadv(file.fileno(), [records.data], self.start * self.dtype.itemsize)
        if bytes_read < records.nbytes:
            raise LitmineError(f"{self.path} was truncated during training. Run the command again.")
        if self.shift:
            records += self.shift


class WorkUnit(NamedTuple):
    """The input of one kernel call: chunks drawn at random from the whole corpus."""

    chunks: Sequence[Chunk]

    @property
    def size(self) -> int:
        return sum(chunk.size for chunk in self.chunks)

    def read_records(self) -> np.ndarray:
        records, start = np.empty(self.size, self.chunks[0].dtype), 0
        for chunk in self.chunks:
            chunk.read_into(records[start : start + chunk.size])
            start += chunk.size
        return records


def build_work_units(
    chunks: Sequence[Chunk], rng: np.random.Generator, unit_items: int = UNIT_ITEMS
) -> list[WorkUnit]:
    """Distribute `chunks` at random over work units of about `unit_items` records or fewer."""
    if not chunks:
        return []
    unit_count = max(_MIN_UNIT_COUNT, sum(chunk.size for chunk in chunks) // unit_items)
    groups = np.array_split(rng.permutation(len(chunks)), min(unit_count, len(chunks)))
    return [WorkUnit([chunks[index] for index in group]) for group in groups]


class EncodedShard(NamedTuple):
    """A file of encoded records, and the offsets of its chunks, which never split a sentence."""

    file: File
    chunk_offsets: list[int]


@dataclass(frozen=True)
class EncodedCorpus:
    """References to the files of an encoded corpus, which are cheap to send to a task or trial."""

    files: BlobStore
    vocabulary_file: File
    shards: list[EncodedShard]

    def list_chunks(
        self, shards: Sequence[EncodedShard], dtype: np.dtype, shift: int = 0
    ) -> list[Chunk]:
        return [
            Chunk(path, dtype, start, end - start, shift)
            for shard in shards
            for path in [self.files.get_local_path(shard.file)]
            for start, end in pairwise(shard.chunk_offsets)
        ]

    def load_dataset(self, min_count: int) -> TokenDataset:
        table = self.files.read_table(self.vocabulary_file)
        vocabulary = Vocabulary(table["word"].to_pylist(), table["count"].to_numpy())
        return TokenDataset(
            self, _validate_vocabulary(vocabulary.filter_by_count(min_count), min_count)
        )


@dataclass(frozen=True)
class TokenDataset:
    """An encoded corpus and its vocabulary. Ids beyond `vocabulary` are words below `min_count`."""

    encoded: EncodedCorpus
    vocabulary: Vocabulary

    @cached_property
    def chunks(self) -> list[Chunk]:
        return self.encoded.list_chunks(self.encoded.shards, np.dtype(np.int32))


def _validate_vocabulary(vocabulary: Vocabulary, min_count: int) -> Vocabulary:
    if len(vocabulary.words) < 2:
        raise InputError(
            f"The corpus has fewer than two words that occur {min_count} times or more. "
            "Use more text, a wider selection, or a lower --min-count."
        )
    return vocabulary


def compute_chunk_size(item_count: int) -> int:
    """Return the number of records per chunk for a dataset of `item_count` records."""
    return int(np.clip(item_count // 2**18, _MIN_CHUNK_ITEMS, UNIT_ITEMS // 8))


def encode_corpus(
    source: TextSource,
    files: BlobStore,
    min_count: int,
    lowercase: bool,
    fraction: float = 1,
    *,
    write_tokens: bool = True,
) -> EncodedCorpus:
    """Encode `source`, or a deterministic random `fraction` of its sentences, as int32 word ids.

    If `write_tokens` is false, write only the vocabulary.
    """
    shards: Sequence[TextShard] = source.shards()
    shard_counts = (
        shard.count_words() if fraction == 1 else _count_sampled_words(shard, fraction)
        for shard in shards
    )
    vocabulary = _validate_vocabulary(
        merge_word_counts(shard_counts, min_count, lowercase), min_count
    )
    word_ids, chunk_size = (
        VocabularyIndex(vocabulary.words),
        compute_chunk_size(vocabulary.counts.sum()),
    )

    def write_shard(shard: TextShard) -> EncodedShard:
        words, (tokens, lengths) = _sample_sentences(shard, fraction)
        sentence_ends = np.cumsum(lengths)
        token_ids = np.insert(
            word_ids(fold_case(words, lowercase))[tokens], sentence_ends, SENTENCE_END
        )
        sentence_offsets = np.append(0, sentence_ends + np.arange(1, len(sentence_ends) + 1))
        chunk_offsets = sentence_offsets[
            np.searchsorted(
                sentence_offsets, [*range(0, len(token_ids), chunk_size), len(token_ids)]
            )
        ]
        return EncodedShard(
            files.put_file("ids.int32", token_ids.tofile), np.unique(chunk_offsets).tolist()
        )

    with ThreadPoolExecutor(min(8, get_usable_core_count())) as pool:
        encoded_shards = list(pool.map(write_shard, shards if write_tokens else []))
    table = pa.table({"word": vocabulary.words, "count": vocabulary.counts})
    return EncodedCorpus(files, files.put_table("vocabulary.parquet", table), encoded_shards)


def _sample_sentences(shard: TextShard, fraction: float) -> tuple[pa.StringArray, EncodedSentences]:
    words, (tokens, lengths) = full_text = shard.read_text()
    if fraction == 1:
        return full_text
    keep_mask = np.random.default_rng(len(tokens)).random(len(lengths)) < fraction
    return words, EncodedSentences(tokens[np.repeat(keep_mask, lengths)], lengths[keep_mask])


def _count_sampled_words(shard: TextShard, fraction: float) -> pa.Table:
    words, sentences = _sample_sentences(shard, fraction)
    return sentences.count_words(words)
