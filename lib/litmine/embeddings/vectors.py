"""Lookup of trained word vectors. This module imports none of the training code."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from litmine.embeddings.subwords import Subwords
from litmine.errors import LitmineError
from litmine.store.artifact import Artifact
from litmine.store.blob_store import BlobStore
from litmine.store.manifest import File

if TYPE_CHECKING:
    from gensim.models import KeyedVectors


QUANTIZATION_SCALE, QUANTIZED_STD = 128, 0.25


def normalize_rows(rows: np.ndarray) -> np.ndarray:
    """Scale each row to unit L2 norm. Zero rows stay zero."""
    return np.asarray(rows / (np.linalg.norm(rows, axis=-1, keepdims=True) + 1e-12))


def quantize_rows(rows: np.ndarray) -> np.ndarray:
    """Center, normalize and quantize `rows` to int8, a quarter of the size of float32.

    Divided by `QUANTIZATION_SCALE`, the values have the standard deviation `QUANTIZED_STD`.
    """
    rows = normalize_rows(rows)
    scaled = (
        normalize_rows(rows - rows.mean(axis=0))
        * np.sqrt(rows.shape[1])
        * QUANTIZATION_SCALE
        * QUANTIZED_STD
    )
    return np.asarray(np.clip(np.round(scaled), -127, 127), np.int8)


@dataclass(frozen=True, eq=False, repr=False)
class Vectors:
    words: Sequence[str]
    matrix: np.ndarray
    counts: np.ndarray | None = None
    subwords: Subwords | None = None
    lowercase: bool = False
    """Whether the training text was lowercased, so that n-grams are looked up in lower case."""

    @classmethod
    def from_artifact(cls, artifact: Artifact) -> Vectors:
        """Load the vectors of `artifact`, with memory-mapped matrices."""
        stored_files, settings = artifact.manifest.files, artifact.manifest.settings
        subwords = None
        if "ngrams" in stored_files:
            arrays = (
                artifact.files.memory_map_array(stored_files[name])
                for name in ("buckets", "ngrams")
            )
            subwords = Subwords(settings["min_n"], settings["max_n"], settings["buckets"], *arrays)
        table, matrix = (
            artifact.table("words"),
            artifact.files.memory_map_array(stored_files["vectors"]),
        )
        matrix = matrix.astype(np.float32, copy=False)  # the starter vectors are stored as int8
        words, counts = table["word"].to_pylist(), table["count"].to_numpy()
        return cls(words, matrix, counts, subwords, settings["lowercase"])

    def write_files(self, files: BlobStore) -> dict[str, File]:
        arrays = {"vectors": self.matrix}
        if self.subwords:
            arrays |= {"buckets": self.subwords.used_buckets, "ngrams": self.subwords.matrix}
        table = pa.table({"word": self.words, "count": self.counts})
        return {
            "words": files.put_table("words.parquet", table),
            **{
                name: files.put_array(f"{name}.npy", np.ascontiguousarray(array))
                for name, array in arrays.items()
            },
        }

    @property
    def dim(self) -> int:
        return int(self.matrix.shape[1])

    @cached_property
    def _row_by_word(self) -> dict[str, int]:
        return {word: row for row, word in enumerate(self.words)}

    def __len__(self) -> int:
        return len(self.words)

    def __repr__(self) -> str:
        return f"<Vectors: {len(self):,} words, {self.dim} dimensions>"

    def __contains__(self, word: str) -> bool:
        return self.get(word) is not None

    def __getitem__(self, word: str) -> np.ndarray:
        if (vector := self.get(word)) is None:
            raise KeyError(word)
        return vector

    def get_row_index(self, word: str) -> int | None:
        """Return the row of `word`, or else of its lowercase form, or None."""
        return self._row_by_word.get(word, self._row_by_word.get(word.lower()))

    def get(self, word: str) -> np.ndarray | None:
        """Return `word`'s vector, or None. With subwords, an unseen word uses its n-grams."""
        if (row := self.get_row_index(word)) is not None:
            return np.asarray(self.matrix[row])
        return (
            self.subwords.compute_vector(word.lower() if self.lowercase else word)
            if self.subwords
            else None
        )

    def select_most_frequent(
        self, limit: int, extra_words: Collection[str] = ()
    ) -> tuple[list[str], np.ndarray]:
        """Return the first `limit` words and `extra_words`, lowercased, and their matrix.

        A word with several case variants gets the vector of the most frequent one.
        """
        word_vectors: dict[str, np.ndarray] = {}
        for row, word in enumerate(self.words if extra_words else self.words[:limit]):
            if row < limit or word.lower() in extra_words:
                word_vectors.setdefault(word.lower(), self.matrix[row])
        composed = ((word, self.get(word)) for word in sorted({*extra_words} - word_vectors.keys()))
        word_vectors |= {word: vector for word, vector in composed if vector is not None}
        return list(word_vectors), np.array([*word_vectors.values()], np.float32)

    @cached_property
    def _norms(self) -> np.ndarray:
        return np.asarray(np.sqrt(np.einsum("ij,ij->i", self.matrix, self.matrix)) + 1e-12)

    def neighbours(self, word: str, top: int = 10) -> list[tuple[str, float]]:
        """Return the `top` other words with the highest cosine similarity to `word`."""
        if (vector := self.get(word)) is None:
            raise LitmineError(f"'{word}' has no vector: it was too rare, or not in the corpus.")
        cosines = self.matrix @ vector / (self._norms * (np.linalg.norm(vector) + 1e-12))
        rows = [
            row
            for row in np.argsort(-cosines, kind="stable")[: top + 1]
            if row != self.get_row_index(word)
        ]
        return [(self.words[row], float(cosines[row])) for row in rows[:top]]

    def to_gensim(self) -> KeyedVectors:
        """Return these words' vectors as gensim's `KeyedVectors`, which shares `matrix`."""
        try:
            from gensim.models import KeyedVectors  # noqa: PLC0415 (an extra)
        except ModuleNotFoundError as error:
            raise LitmineError(
                "to_gensim() needs the gensim extra, which pip cannot build for Python 3.14. Run "
                "`make install` in a checkout of litmine, and use the Python in its .venv."
            ) from error
        keyed_vectors = KeyedVectors(self.dim)
        keyed_vectors.index_to_key = list(self.words)
        keyed_vectors.key_to_index = dict(self._row_by_word)
        keyed_vectors.vectors = self.matrix
        if self.counts is not None:
            keyed_vectors.expandos["count"] = np.array(self.counts)
        return keyed_vectors
