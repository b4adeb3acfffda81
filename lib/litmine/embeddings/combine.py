"""Concatenation of vector sets. Sets trained on different contexts make different errors."""

from collections.abc import Sequence

import numpy as np

from litmine.arguments import OneOrMany, to_nonempty_list
from litmine.embeddings.formats import get_vectors_input, load_vectors
from litmine.embeddings.vectors import Vectors, normalize_rows
from litmine.store.artifact import Artifact
from litmine.store.location import PathLike
from litmine.store.manifest import BuildSpec
from litmine.store.transaction import ArtifactTransaction

STAGE_VERSION = 1
_WHITENING_WORD_COUNT = 10_000


def _whiten_rows(rows: np.ndarray) -> np.ndarray:
    """Center and partially whiten `rows`, so that no direction dominates a cosine.

    The statistics come from the first `_WHITENING_WORD_COUNT` rows, the most frequent words.
    """
    rows = normalize_rows(rows)
    rows -= rows[:_WHITENING_WORD_COUNT].mean(axis=0)
    variances, axes = np.linalg.eigh(rows[:_WHITENING_WORD_COUNT].T @ rows[:_WHITENING_WORD_COUNT])
    return normalize_rows(rows @ axes / np.maximum(variances, 1e-4) ** 0.25)


def concatenate_vectors(vector_sets: Sequence[Vectors]) -> Vectors:
    """Concatenate `vector_sets` over the vocabulary of the first.

    Each set contributes a block of unit length, or zeros for a word that it lacks.
    """
    first, blocks = vector_sets[0], []
    for vectors in vector_sets:
        vectors_by_row = {
            row: vector
            for row, word in enumerate(first.words)
            if (vector := vectors.get(word)) is not None
        }
        block = np.zeros((len(first), vectors.dim), np.float32)
        if vectors_by_row:
            block[[*vectors_by_row]] = _whiten_rows(np.array([*vectors_by_row.values()]))
        blocks.append(block)
    counts = np.ones(len(first), np.int64) if first.counts is None else first.counts
    return Vectors(first.words, np.hstack(blocks), counts)


def combine(sources: OneOrMany[PathLike], out: PathLike) -> Artifact:
    """Write the concatenation of the vectors at `sources` to `out`."""
    sources = to_nonempty_list(sources, "sources")
    inputs = [get_vectors_input(source) for source in sources]
    transaction = ArtifactTransaction(
        out,
        BuildSpec("vectors", STAGE_VERSION, {"algorithm": "combined", "lowercase": False}, inputs),
    )
    if current := transaction.get_up_to_date_artifact():
        return current
    vectors = concatenate_vectors([load_vectors(source) for source in sources])
    return transaction.commit(
        vectors.write_files(transaction.files), counts={"words": len(vectors), "dim": vectors.dim}
    )
