"""Evaluation by name pair, against relations that are annotated for whole documents."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from litmine.classifiers.model import Classifier
from litmine.classifiers.ppi.annotated_text import get_document_id
from litmine.classifiers.ppi.data import PpiRow, rows_of
from litmine.classifiers.ppi.name_pair_labels import (
    INTERACTION_TYPES,
    NamePair,
    build_name_pair_sentences,
    get_row_name_pair,
    get_true_name_pairs,
)
from litmine.classifiers.ppi.relation_types import BINDING, RelationType
from litmine.sources.name_pairs import NamePairDocument
from litmine.training.metrics import (
    compute_average_precision,
    compute_calibration_error,
    compute_overlap_metrics,
)

_BINDING_METRICS = ("precision", "recall", "f1", "average_precision")


class PairPrediction(NamedTuple):
    """One pair of proteins in one document."""

    score: float
    document_index: int
    spellings: list[NamePair]
    """The name pairs that it may match."""


def select_unseen_documents(
    documents: Sequence[NamePairDocument], training_ids: set[str]
) -> list[NamePairDocument]:
    return [
        document
        for document in documents
        if get_document_id(document.id, document.text) not in training_ids
    ]


def score_given_names(model: Classifier, documents: Sequence[NamePairDocument]) -> dict[str, float]:
    """Return metrics for interactions of any type and, prefixed by `binding_`, for bindings.

    A name pair's score is that of its best occurrence. An untyped model has one score for both.
    """
    indexed_rows = [
        (document_index, row)
        for document_index, document in enumerate(documents)
        for row in rows_of(build_name_pair_sentences(document))
    ]
    probabilities = model.probabilities([row for _, row in indexed_rows])
    binding_column = model.classes.names.index(BINDING) if BINDING in model.classes.names else 0
    metrics, binding_metrics = (
        compute_name_pair_metrics(
            _merge_occurrences(indexed_rows, probabilities[:, column].tolist()),
            documents,
            model.threshold,
            types,
        )
        for column, types in ((0, INTERACTION_TYPES), (binding_column, [RelationType.BINDING]))
    )
    return metrics | {f"binding_{name}": binding_metrics[name] for name in _BINDING_METRICS}


def _merge_occurrences(
    indexed_rows: Sequence[tuple[int, PpiRow]], scores: Sequence[float]
) -> list[PairPrediction]:
    best_scores: dict[tuple[int, NamePair], float] = {}
    for (document_index, row), score in zip(indexed_rows, scores, strict=True):
        key = document_index, get_row_name_pair(row)
        best_scores[key] = max(score, best_scores.get(key, 0))
    return [PairPrediction(score, index, [pair]) for (index, pair), score in best_scores.items()]


def match_predictions(
    predictions: Sequence[PairPrediction],
    documents: Sequence[NamePairDocument],
    types: Collection[RelationType] = INTERACTION_TYPES,
) -> tuple[np.ndarray, np.ndarray, int]:
    """Match `predictions` to true pairs one to one, in descending order of score.

    Return `(scores, is_correct, true_pair_count)`, with the arrays in that order.
    """
    unmatched = [get_true_name_pairs(document, types) for document in documents]
    true_count = sum(map(len, unmatched))
    ranked = sorted(predictions, key=lambda prediction: -prediction.score)
    is_correct = np.zeros(len(ranked), bool)
    for rank, (_, document_index, spellings) in enumerate(ranked):
        if match := next((pair for pair in spellings if pair in unmatched[document_index]), None):
            unmatched[document_index].remove(match)
            is_correct[rank] = True
    return np.array([prediction.score for prediction in ranked]), is_correct, true_count


def compute_name_pair_metrics(
    predictions: Sequence[PairPrediction],
    documents: Sequence[NamePairDocument],
    threshold: float,
    types: Collection[RelationType] = INTERACTION_TYPES,
) -> dict[str, float]:
    """A true pair without a prediction is a false negative. The baseline accepts all `predictions`.

    `calibration_error` covers only the predictions that reach `threshold`.
    """
    scores, is_correct, true_count = match_predictions(predictions, documents, types)
    accepted, accepted_scores = is_correct[scores >= threshold], scores[scores >= threshold]
    baseline = compute_overlap_metrics(is_correct.sum(), len(scores), true_count)
    return {
        **compute_overlap_metrics(accepted.sum(), len(accepted), true_count),
        "average_precision": compute_average_precision(is_correct, scores) * baseline["recall"],
        "calibration_error": compute_calibration_error(accepted, accepted_scores)
        if len(accepted)
        else 0.0,
        **{f"baseline_{name}": value for name, value in baseline.items()},
        "documents": len(documents),
        "true_pairs": true_count,
    }
