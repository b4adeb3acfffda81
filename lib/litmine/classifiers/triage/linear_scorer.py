"""The `linear` triage model: a prior trained on curated papers, and a team's refinement."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from litmine.classifiers.triage.concepts import CONCEPTS
from litmine.classifiers.triage.features import TermVocabulary, TextCounts, iter_text_counts
from litmine.store.artifact import STARTER_PREFIX, Artifact
from litmine.store.blob_store import BlobStore
from litmine.store.hashing import compute_fingerprint
from litmine.store.manifest import File

STARTER_TRIAGE = f"{STARTER_PREFIX}triage"
_FILE_KEYS = "prior", "refinement"
_PROBE_PASSAGES = ["Human Mdm2 K48R binds p53 at Ser15.", "Mutations abolish DNA binding in 2 mice"]
"""Editing these invalidates every stored `linear` model."""


class LinearModel(NamedTuple):
    vocabulary: TermVocabulary
    weights: np.ndarray
    """One for each column of its feature matrix, then the intercept."""


def apply_weights(matrix: sparse.csr_array, weights: np.ndarray) -> np.ndarray:
    return np.asarray(matrix @ weights[:-1] + weights[-1])


def build_refinement_matrix(
    vocabulary: TermVocabulary, counts: TextCounts, prior_logits: np.ndarray
) -> sparse.csr_array:
    """Return the features of `vocabulary.build_matrix`, followed by a column of `prior_logits`."""
    prior_column = sparse.csr_array(prior_logits[:, None].astype(np.float32))
    return sparse.hstack([vocabulary.build_matrix(counts), prior_column], format="csr")


@dataclass(frozen=True)
class LinearTriageScorer:
    prior: LinearModel
    refinement: LinearModel
    """Its matrix is `build_refinement_matrix`. In `starter:triage` it only rescales the prior."""

    @classmethod
    def open(cls, artifact: Artifact) -> LinearTriageScorer:
        files = (artifact.files.read_arrays(artifact.manifest.files[key]) for key in _FILE_KEYS)
        return cls(
            *(
                LinearModel(TermVocabulary(arrays["keys"], arrays["scales"]), arrays["weights"])
                for arrays in files
            )
        )

    def write_files(self, blob_store: BlobStore) -> dict[str, File]:
        return {
            key: blob_store.put_arrays(
                f"{key}.npz",
                {
                    "keys": vocabulary.keys,
                    "scales": vocabulary.scales.astype(np.float32),
                    "weights": weights.astype(np.float32),
                },
            )
            for key, (vocabulary, weights) in zip(
                _FILE_KEYS, (self.prior, self.refinement), strict=True
            )
        }

    def get_weights(self) -> list[np.ndarray]:
        return [self.prior.weights, self.refinement.weights]

    def compute_prior_logits(self, counts: TextCounts) -> np.ndarray:
        return apply_weights(self.prior.vocabulary.build_matrix(counts), self.prior.weights)

    def compute_scores(self, rows: Sequence[Sequence[str]]) -> np.ndarray:
        """Return the logit of each list of passages, with shape `(len(rows), 1, 1)`."""
        vocabulary, weights = self.refinement
        matrices = (
            build_refinement_matrix(vocabulary, counts, self.compute_prior_logits(counts))
            for counts in iter_text_counts(rows)
        )
        logits = [np.zeros(0), *(apply_weights(matrix, weights) for matrix in matrices)]
        return np.concatenate(logits).reshape(-1, 1, 1)


def compute_linear_signature() -> str:
    """Return a fingerprint of the concepts and of the probe's terms and concept counts."""
    counts = TextCounts.from_texts([_PROBE_PASSAGES])
    concept_counts = (counts.concepts * 100).round().astype(int).tolist()
    return compute_fingerprint(list(CONCEPTS.items()), counts.keys.tolist(), concept_counts)
