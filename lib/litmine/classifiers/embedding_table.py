"""A classifier's word embeddings: frozen pretrained vectors plus a trainable table.

A word's embedding is the sum of the two. Fine-tuning therefore changes only the words of the
training data, and the other pretrained vectors remain usable at inference.
"""

import shutil
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from litmine.classifiers.elmo_inputs import TRAINING_CACHE_BYTES, ElmoEmbedder
from litmine.embeddings.formats import find_vectors_artifact, is_elmo, load_vectors
from litmine.embeddings.vectors import QUANTIZATION_SCALE, QUANTIZED_STD, quantize_rows
from litmine.store.artifact import Artifact
from litmine.store.blob_store import BlobStore
from litmine.store.location import PathLike
from litmine.store.manifest import File
from litmine.training.batches import NetworkInputs

FIRST_MASK, SECOND_MASK, PROTEIN_MASK = "PROTEIN1", "PROTEIN2", "PROTEIN"
ASSAY_MASK = "MASKED"
MASK_TOKENS = FIRST_MASK, SECOND_MASK, PROTEIN_MASK, ASSAY_MASK
SPECIAL_WORDS = " padding", " pretrained", " unknown"
_RESERVED_WORDS = [*SPECIAL_WORDS, *MASK_TOKENS]
_PRETRAINED_INDEX, _UNKNOWN_INDEX = 1, 2
_FREQUENT_WORD_COUNT = 40_000
"""The number of most frequent pretrained words to store, in addition to the training vocabulary."""


@dataclass(frozen=True, eq=False)
class EmbeddingTable:
    """All words are lowercase, except `MASK_TOKENS`."""

    trainable_words: list[str]
    pretrained_words: list[str]
    vectors: np.ndarray
    """The pretrained vectors, quantized to int8. The last row is zero, for words without one."""
    elmo: ElmoEmbedder | None = None
    """If set, the pretrained vectors are the concatenation of this model's layers."""

    @classmethod
    def from_sentences(
        cls,
        sentences: Iterable[Sequence[str]],
        vectors_uri: PathLike | None,
        dim: int,
        freeze: bool,
    ) -> EmbeddingTable:
        """Build the vocabulary of `sentences`. `dim` applies only if `vectors_uri` is None.

        Words that occur once get no trainable row, so that the unknown-word row is trained too.
        """
        counts = Counter(
            word.lower() for sentence in sentences for word in sentence if word not in MASK_TOKENS
        )
        vocabulary = [
            *_RESERVED_WORDS,
            *sorted(word for word, count in counts.items() if count > 1),
        ]
        if vectors_uri and is_elmo(artifact := find_vectors_artifact(vectors_uri)):
            from litmine.embeddings.elmo.model import Elmo  # noqa: PLC0415 (TensorFlow is slow)

            elmo = ElmoEmbedder(Elmo.open(artifact), TRAINING_CACHE_BYTES)
            zeros = np.zeros((1, elmo.model.output_dim), np.int8)
            return cls(_RESERVED_WORDS if freeze else vocabulary, [], zeros, elmo)
        if not vectors_uri:
            return cls(vocabulary, [], np.zeros((1, dim), np.int8))
        vectors = load_vectors(vectors_uri)
        pretrained_words, matrix = vectors.select_most_frequent(
            _FREQUENT_WORD_COUNT, extra_words=counts
        )
        matrix = np.vstack([quantize_rows(matrix), np.zeros((1, vectors.dim), np.int8)])
        return cls(_RESERVED_WORDS if freeze else vocabulary, pretrained_words, matrix)

    @classmethod
    def open(cls, artifact: Artifact) -> EmbeddingTable:
        blob_store, files, elmo = artifact.files, artifact.manifest.files, None
        vocabulary = blob_store.read_json(files["words"])
        if "elmo" in files:
            from litmine.embeddings.elmo.model import Elmo  # noqa: PLC0415

            elmo_path = blob_store.get_local_path(files["elmo"])
            elmo = ElmoEmbedder(Elmo(elmo_path, vocabulary["lowercase"]))
        return cls(
            vocabulary["trained"],
            vocabulary["pretrained"],
            blob_store.read_arrays(files["vectors"])["vectors"],
            elmo,
        )

    def write_files(self, blob_store: BlobStore) -> dict[str, File]:
        """Write the table to `blob_store`, and return its `Manifest.files` entries."""
        lowercase = bool(self.elmo and self.elmo.model.lowercase)
        vocabulary = {
            "trained": self.trainable_words,
            "pretrained": self.pretrained_words,
            "lowercase": lowercase,
        }
        files = {
            "words": blob_store.put_json("words.json", vocabulary, indent=None),
            "vectors": blob_store.put_arrays("vectors.npz", {"vectors": self.vectors}),
        }
        if elmo := self.elmo:
            files["elmo"] = blob_store.put_file(
                "elmo.keras", lambda path: shutil.copyfile(elmo.model.path, path)
            )
        return files

    @property
    def dim(self) -> int:
        return int(self.vectors.shape[1])

    def initialize_weights(self, rng: np.random.Generator) -> np.ndarray:
        """Return the initial trainable table: zero for words with a pretrained vector."""
        stddev = QUANTIZED_STD if self.pretrained_words else 0.05
        matrix = rng.normal(0, stddev, (len(self.trainable_words), self.dim)).astype(np.float32)
        matrix[[0, _PRETRAINED_INDEX]] = 0
        pretrained_words = set(self.pretrained_words)
        matrix[[word in pretrained_words for word in self.trainable_words]] = 0
        return matrix

    @cached_property
    def _word_index(self) -> tuple[dict[str, int], np.ndarray]:
        """`(id_by_word, rows)`, where `rows[id]` is `(trainable_row, pretrained_row)`."""
        rows = {word: [_PRETRAINED_INDEX, row] for row, word in enumerate(self.pretrained_words)}
        for row, word in enumerate(self.trainable_words):
            rows.setdefault(word, [0, -1])[0] = row
        id_by_word = {word: word_id for word_id, word in enumerate(rows)}
        return id_by_word, np.array([*rows.values()], np.int32)

    def build_inputs(
        self, sentences: Sequence[Sequence[str]], length_multiple: int = 1
    ) -> NetworkInputs:
        """Return `words`, the rows of the trainable table, and the pretrained `vectors`.

        Their shapes are `(sentence_count, length)` and `(sentence_count, length, dim)`. `length` is
        a multiple of `length_multiple`, and leaves at least one padding position per sentence.
        """
        id_by_word, rows = self._word_index
        lengths = np.array([len(sentence) for sentence in sentences])
        padded_length = (lengths.max() // length_multiple + 1) * length_multiple
        mask = np.arange(padded_length) < lengths[:, None]
        word_ids = np.full(mask.shape, id_by_word[_RESERVED_WORDS[0]])
        unknown_id = id_by_word[_RESERVED_WORDS[_UNKNOWN_INDEX]]
        word_ids[mask] = [
            id_by_word.get(word) or id_by_word.get(word.lower(), unknown_id)
            for sentence in sentences
            for word in sentence
        ]
        vectors = self.vectors[rows[word_ids, 1]] * np.float32(1 / QUANTIZATION_SCALE)
        if self.elmo:
            vectors[mask] = self.elmo.embed_tokens(sentences)
        return {"words": rows[word_ids, 0], "vectors": vectors}
