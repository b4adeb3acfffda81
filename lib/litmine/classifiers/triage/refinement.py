"""Refining triage scores with a team's decisions, in milliseconds and without TensorFlow.

The refinement is a logistic regression on a paper's prior logit, concepts and frequent terms. Its
weights are shrunk towards those that reproduce the prior, so a few decisions move it a little.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from litmine.classifiers.triage.features import (
    CONCEPT_FEATURE_COUNT,
    TermVocabulary,
    TextCounts,
    iter_text_counts,
)
from litmine.classifiers.triage.linear_scorer import (
    STARTER_TRIAGE,
    LinearModel,
    LinearTriageScorer,
    apply_weights,
    build_refinement_matrix,
)
from litmine.errors import InputError
from litmine.linear_models.logistic_regression import compute_sigmoid, fit_logistic_regression
from litmine.store.artifact import Artifact

_DEVIATIONS = (0.7, 0.3), (2.0, 0.5), (6.0, 1.0)
"""Prior standard deviations of the term weights and of the others. Cross-validation selects a pair.

Small ones suit noisy decisions, and large ones a scope that a few words define.
"""
_FOLD_COUNT = 4
_MIN_TERM_TEXTS, _MIN_TERM_FRACTION = 3, 0.01
"""A term outside the starter's frequent terms is a feature if it is in this many of the texts."""
_MAX_VOCABULARY_TEXTS = 4000
_MIN_PROBABILITY = 1e-6


class RefinementFit(NamedTuple):
    weights: np.ndarray
    held_out_logits: np.ndarray
    """The cross-validated logit of each example."""


def _extend_vocabulary(
    vocabulary: TermVocabulary, texts: Sequence[Sequence[str]]
) -> TermVocabulary:
    """Add the terms that are frequent in an evenly spaced sample of `texts`."""
    sample = texts[:: len(texts) // _MAX_VOCABULARY_TEXTS + 1]
    counts = TextCounts.from_texts(sample)
    min_frequency = max(_MIN_TERM_TEXTS, _MIN_TERM_FRACTION * len(sample))
    return vocabulary.add_terms(counts.keys[counts.compute_document_frequencies() >= min_frequency])


def _fit_weights(
    matrix: sparse.csr_array, labels: np.ndarray, deviations: tuple[float, float]
) -> np.ndarray:
    term_count = matrix.shape[1] - CONCEPT_FEATURE_COUNT - 1
    column_deviations = np.repeat(deviations, [term_count, CONCEPT_FEATURE_COUNT + 1])
    means = np.append(np.zeros(matrix.shape[1] - 1), 1)
    return fit_logistic_regression(matrix, labels, column_deviations, means)


def fit_refinement(matrix: sparse.csr_array, labels: np.ndarray) -> RefinementFit:
    """Fit the boolean `labels` on `matrix`, a result of `build_refinement_matrix`.

    The prior deviations increase for as long as the held-out log loss decreases.
    """
    folds = np.argsort(np.argsort(labels, kind="stable")) % _FOLD_COUNT
    best_loss, best_deviations, best_logits = np.inf, _DEVIATIONS[0], np.zeros(0)
    for deviations in _DEVIATIONS:
        logits = np.zeros(len(labels))
        for test_mask in (folds == fold for fold in np.unique(folds)):
            weights = _fit_weights(matrix[~test_mask], labels[~test_mask], deviations)
            logits[test_mask] = apply_weights(matrix[test_mask], weights)
        if (loss := np.sum(np.logaddexp(0, logits) - labels * logits)) >= best_loss:
            break
        best_loss, best_deviations, best_logits = loss, deviations, logits
    return RefinementFit(_fit_weights(matrix, labels, best_deviations), best_logits)


def refine_scorer(
    scorer: LinearTriageScorer, texts: Sequence[Sequence[str]], labels: np.ndarray
) -> tuple[LinearTriageScorer, np.ndarray]:
    """Return `scorer` with a refinement fitted on `texts`, and the cross-validated logits."""
    vocabulary = _extend_vocabulary(scorer.refinement.vocabulary, texts)
    matrices = [
        build_refinement_matrix(vocabulary, counts, scorer.compute_prior_logits(counts))
        for counts in iter_text_counts(texts)
    ]
    weights, held_out_logits = fit_refinement(sparse.vstack(matrices, format="csr"), labels)
    return LinearTriageScorer(scorer.prior, LinearModel(vocabulary, weights)), held_out_logits


class Reranker:
    """Rescores a fixed list of papers from decisions on some of them.

    The constructor computes the features, once. `compute_scores` changes no state, so any thread
    may call it.
    """

    def __init__(
        self, texts: Sequence[Sequence[str | None]], scores: Sequence[float] | np.ndarray
    ) -> None:
        """`texts` has each paper's `(title, abstract)`, and `scores` its triage probability."""
        if len(texts) != len(scores):
            raise InputError(f"There are {len(texts)} texts, but {len(scores)} scores.")
        self._scores = np.array(scores, float)
        passages = [[passage for passage in text if passage] for text in texts]
        starter = LinearTriageScorer.open(Artifact.open(STARTER_TRIAGE))
        vocabulary = _extend_vocabulary(starter.refinement.vocabulary, passages)
        clipped = self._scores.clip(_MIN_PROBABILITY, 1 - _MIN_PROBABILITY)
        logits, matrices = np.log(clipped / (1 - clipped)), []
        for counts in iter_text_counts(passages):
            batch_logits, logits = np.split(logits, [len(counts.concepts)])
            matrices.append(build_refinement_matrix(vocabulary, counts, batch_logits))
        self._matrix = sparse.vstack(matrices or [sparse.csr_array((0, 0))], format="csr")

    def compute_scores(self, decisions: dict[int, bool]) -> np.ndarray:
        """Return each paper's probability of acceptance, given `decisions` by index in `texts`.

        Return the constructor's `scores` until there is both an acceptance and a rejection.
        """
        indices = sorted(decisions)
        labels = np.array([decisions[index] for index in indices], bool)
        if labels.all() or not labels.any():
            return self._scores.copy()
        weights = fit_refinement(self._matrix[indices], labels).weights
        return compute_sigmoid(apply_weights(self._matrix, weights))
