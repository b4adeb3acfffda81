"""Reading and writing a parsed corpus: immutable parts, each with a list of dropped passages."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel, ConfigDict

from litmine.corpus.reader import EncodedSentences
from litmine.store.artifact import Artifact
from litmine.store.blob_store import BlobStore
from litmine.store.location import PathLike
from litmine.store.manifest import File
from litmine.store.task_cache import TaskResult, read_task_results
from litmine.syntax.conllu import write_conllu
from litmine.syntax.trees import Trees
from litmine.text.offsets import compute_offsets

PUNCTUATION_LABEL = "punct"


class ParsedPart(BaseModel):
    """The stored files of one batch of parsed sentences."""

    model_config = ConfigDict(frozen=True)
    tokens: File
    size: int
    """The token count."""
    sentences: File
    """One row per sentence: document id, passage index and token count."""
    dropped: File | None = None
    """The passages that the corpus replaced, deleted or deselected after they were parsed."""


class ParsedShard(TaskResult):
    """The parsed parts of one corpus shard, or of one CoNLL-U file."""

    origin: str
    """A fingerprint of the shard and the parser. Unlike `key`, a refresh does not change it."""
    parts: list[ParsedPart]

    @property
    def files(self) -> list[File]:
        return [
            file
            for part in self.parts
            for file in (part.tokens, part.sentences, part.dropped)
            if file
        ]


def store_parsed_part(
    blob_store: BlobStore, trees: Trees, document_ids: pa.Array, passages: np.ndarray
) -> ParsedPart:
    """Store `trees` as one part. `document_ids` and `passages` have one entry per sentence."""
    parquet_options = {"row_group_size": len(trees.tokens), "dictionary_pagesize_limit": 1 << 30}
    sentence_columns = {
        "document": document_ids,
        "passage": passages.astype(np.int32),
        "length": trees.lengths,
    }
    return ParsedPart(
        tokens=blob_store.put_table("tokens.parquet", trees.tokens, **parquet_options),
        size=len(trees.tokens),
        sentences=blob_store.put_table("sentences.parquet", pa.table(sentence_columns)),
    )


def encode_lowercase_words(
    trees: Trees, column: str
) -> tuple[pa.StringArray, np.ndarray, np.ndarray]:
    """Lowercase and dictionary-encode `column`, replacing whitespace with underscores.

    Return the distinct words, each token's index into them, and a mask of non-punctuation tokens.
    """
    (string_ids, strings), (label_ids, label_names) = (
        trees.get_encoded_column(column),
        trees.get_encoded_column("label"),
    )
    lowercased = pc.replace_substring_regex(pc.utf8_lower(strings), r"\s+", "_").dictionary_encode()
    is_word = pc.match_substring_regex(strings, r"[\pL\pN]").to_numpy(zero_copy_only=False)[
        string_ids
    ]
    is_word &= pc.not_equal(label_names, PUNCTUATION_LABEL).to_numpy(zero_copy_only=False)[
        label_ids
    ]
    return lowercased.dictionary, lowercased.indices.to_numpy()[string_ids], is_word


def filter_tokens(
    word_ids: np.ndarray, keep_mask: np.ndarray, sentence_offsets: np.ndarray
) -> EncodedSentences:
    """Return the sentences of `word_ids` with only the tokens that `keep_mask` selects."""
    return EncodedSentences(
        word_ids[keep_mask], np.diff(compute_offsets(keep_mask)[sentence_offsets])
    )


@dataclass(frozen=True)
class ParsedPartReader:
    """Reads the live sentences of a part. Its text for embedding is lemmas without punctuation."""

    blob_store: BlobStore
    part: ParsedPart

    def read_trees(self) -> tuple[Trees, pa.Table]:
        """Return the trees and a table with one row per tree, omitting dropped passages."""
        sentences = self.blob_store.read_table(self.part.sentences)
        trees = Trees(self.blob_store.read_table(self.part.tokens), sentences["length"].to_numpy())
        if self.part.dropped is None:
            return trees, sentences
        is_live = ~np.isin(
            sentences["passage"].to_numpy(), self.blob_store.memory_map_array(self.part.dropped)
        )
        return trees.select_sentences(is_live), sentences.filter(is_live)

    def read_text(self) -> tuple[pa.StringArray, EncodedSentences]:
        trees, _ = self.read_trees()
        words, word_ids, is_word = encode_lowercase_words(trees, "lemma")
        return words, filter_tokens(word_ids, is_word, trees.bounds)

    def count_words(self) -> pa.Table:
        words, sentences = self.read_text()
        return sentences.count_words(words)


@dataclass(frozen=True)
class Parsed:
    """A parsed corpus, as written by `litmine parse`."""

    artifact: Artifact

    @classmethod
    def open(cls, uri: PathLike) -> Parsed:
        return cls(Artifact.open(uri, "parsed"))

    def shards(self) -> list[ParsedPartReader]:
        shards = read_task_results(self.artifact, ParsedShard)
        nonempty_shards = (shard for shard in shards if shard.counts.get("sentences"))
        return [
            ParsedPartReader(self.artifact.files, part)
            for shard in nonempty_shards
            for part in shard.parts
        ]

    def trees(self) -> Iterator[tuple[Trees, pa.Table]]:
        """Yield each part's trees and its table of sentences."""
        return (reader.read_trees() for reader in self.shards())

    def write_conllu(self, sink: BinaryIO) -> None:
        for trees, sentences in self.trees():
            write_conllu(trees, sentences["document"].to_pylist(), sink)
