"""Loading vectors from artifacts and from other tools' files."""

import struct
import tempfile
from pathlib import Path
from typing import TypeGuard

import numpy as np

from litmine.embeddings.fasttext_format import MAGIC, read_fasttext
from litmine.embeddings.vectors import Vectors
from litmine.embeddings.word2vec_format import read_word2vec
from litmine.errors import InputError
from litmine.sources.streams import iter_stream_blocks, open_stream
from litmine.store.artifact import Artifact, fingerprint_file_input
from litmine.store.location import Location, PathLike
from litmine.store.manifest import Input

BEST_DIRECTORY = "best"
"""The subdirectory of a search artifact that holds the best trial's vectors."""


def find_vectors_artifact(source: PathLike) -> Artifact | None:
    """Return the artifact at `source` (a search's best vectors), or None for a plain file."""
    if Location.from_path(source).stat():
        return None
    artifact = Artifact.open(source, "vectors", "search")
    if artifact.manifest.kind == "search":
        return Artifact.open(artifact.root / BEST_DIRECTORY).open_version(
            artifact.manifest.counts["best_version"]
        )
    return artifact


def is_elmo(artifact: Artifact | None) -> TypeGuard[Artifact]:
    return artifact is not None and "network" in artifact.manifest.files


def get_vectors_input(source: PathLike) -> Input:
    artifact = find_vectors_artifact(source)
    return artifact.to_input() if artifact else fingerprint_file_input(source)


def load_vectors(uri: PathLike) -> Vectors:
    """Load an artifact, a search's best vectors, or a word2vec, GloVe or fastText file."""
    if artifact := find_vectors_artifact(uri):
        return Vectors.from_artifact(artifact)
    with open_stream(uri) as stream, tempfile.NamedTemporaryFile() as uncompressed:
        uncompressed.writelines(iter_stream_blocks(stream))
        uncompressed.flush()
        try:
            vectors = _read_vector_file(Path(uncompressed.name))
        except (ValueError, struct.error) as error:
            raise InputError(
                f"these are not word2vec, GloVe or fastText vectors ({error})."
            ) from error
        if not (vectors.matrix.size and np.isfinite(vectors.matrix).all()):
            raise InputError("it holds no vectors, or values that are not finite.")
    return vectors


def _read_vector_file(path: Path) -> Vectors:
    """Detect the format from the content. A repeated word keeps its first vector."""
    with path.open("rb") as source:
        is_fasttext = source.read(len(MAGIC)) == MAGIC
    words, matrix, subwords = read_fasttext(path) if is_fasttext else (*read_word2vec(path), None)
    first_rows: dict[str, int] = {}
    for row, word in enumerate(words):
        first_rows.setdefault(word, row)
    if len(first_rows) < len(words):
        matrix = matrix[list(first_rows.values())]
    return Vectors(list(first_rows), matrix, subwords=subwords)
