"""The cross-validation report: metrics, precision-recall curves and the largest errors."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from litmine.classifiers.examples import Examples, LabelEncoder
from litmine.classifiers.ppi.data import highlight_pair
from litmine.training.metrics import (
    compute_average_precision,
    compute_class_metrics,
    compute_precision_recall_curve,
    predict_classes,
)

_MAX_ERROR_COUNT = 50
_MAX_TEXT_LENGTH = 1000


class FoldPredictions(NamedTuple):
    """Arrays with one row per test example and repeat. The field names are `.npz` keys."""

    rows: np.ndarray
    """Indices into `Examples.rows`."""
    repeats: np.ndarray
    folds: np.ndarray
    thresholds: np.ndarray
    rates: np.ndarray
    """The fraction of positive predictions on the validation split of the fold's model."""
    model: np.ndarray
    """The model's probabilities."""
    baseline: np.ndarray
    """The baseline's SVM margins."""


def summarize_folds(
    predictions: FoldPredictions,
    targets: np.ndarray,
    classes: LabelEncoder,
    *,
    is_cross_corpus: bool,
) -> dict[str, Any]:
    """Return metrics pooled over folds and averaged over repeats.

    `standard_deviation` is computed over the individual folds of all repeats.
    """

    def compute_group_metrics(
        scores: np.ndarray, thresholds: np.ndarray, group_ids: np.ndarray
    ) -> dict[str, list[float]]:
        group_metrics = [
            compute_class_metrics(
                targets[mask], scores[mask], thresholds[mask, None], classes.exclusive
            )
            for mask in (group_ids == group_id for group_id in np.unique(group_ids))
        ]
        return {
            name: [metrics[name] for metrics in group_metrics]
            for name in group_metrics[0]
            if "baseline" not in name
        }

    def compute_mean_metrics(scores: np.ndarray, thresholds: np.ndarray) -> dict[str, float]:
        repeat_metrics = compute_group_metrics(scores, thresholds, predictions.repeats)
        return {name: float(np.mean(values)) for name, values in repeat_metrics.items()}

    fold_ids = predictions.repeats * (predictions.folds.max() + 1) + predictions.folds
    fold_metrics = compute_group_metrics(predictions.model, predictions.thresholds, fold_ids)
    baseline_metrics = compute_mean_metrics(predictions.baseline, np.zeros(len(targets)))
    del baseline_metrics["calibration_error"]  # margins are not probabilities
    standard_deviations = {
        name: float(np.std(values, ddof=1))
        for name, values in fold_metrics.items()
        if len(values) > 1
    }
    metrics = compute_mean_metrics(predictions.model, predictions.thresholds)
    if is_cross_corpus and classes.is_binary:
        # Corpora differ in annotation criteria. This threshold uses test scores, not test labels.
        threshold = np.quantile(predictions.model, 1 - predictions.rates.mean())
        metrics["f1_at_training_yes_rate"] = compute_mean_metrics(
            predictions.model, np.full(len(targets), threshold)
        )["f1"]
    return metrics | {"standard_deviation": standard_deviations, "baseline": baseline_metrics}


def plot_precision_recall(predictions: FoldPredictions, targets: np.ndarray, path: Path) -> None:
    from matplotlib.figure import Figure  # noqa: PLC0415 (slow to import)

    figure = Figure(figsize=(5.5, 5), layout="constrained")
    axes = figure.subplots()
    for name, scores, colour in (
        ("model", predictions.model, "#0072b2"),
        ("TF-IDF baseline", predictions.baseline, "#808080"),
    ):
        precision, recall = compute_precision_recall_curve(targets, scores)
        axes.plot(
            recall,
            precision,
            color=colour,
            label=f"{name}, AP {compute_average_precision(targets, scores):.3f}",
        )
    axes.set(xlabel="recall", ylabel="precision", xlim=(0, 1), ylim=(0, 1.01))
    axes.grid(alpha=0.3)
    axes.legend(loc="lower left", frameon=False)
    figure.savefig(path, format="png", dpi=120)


def build_error_table(
    predictions: FoldPredictions, targets: np.ndarray, examples: Examples, classes: LabelEncoder
) -> pa.Table:
    """Return at most `_MAX_ERROR_COUNT` misclassified examples, by descending confidence."""
    predicted = predict_classes(
        predictions.model, predictions.thresholds[:, None], classes.exclusive
    )
    errors = np.where(predicted != targets, np.abs(predictions.model - targets), 0).max(axis=1)
    # An example is tested once per repeat. Keep the prediction with its largest error.
    index_by_example = {
        predictions.rows[index]: index
        for index in np.argsort(errors, kind="stable")
        if errors[index]
    }

    def format_classes(mask: np.ndarray) -> str:
        names = (name for name, is_set in zip(classes.names, mask, strict=True) if is_set)
        return " | ".join(names) or "no"

    def format_row(row: Any) -> str:
        text = highlight_pair(*row) if isinstance(row, tuple) else " ".join(row)
        return text[:_MAX_TEXT_LENGTH]

    indices = sorted(index_by_example.values(), key=lambda index: -errors[index])[:_MAX_ERROR_COUNT]
    return pa.table(
        {
            "document": pa.array(
                [examples.documents[predictions.rows[index]] for index in indices], pa.string()
            ),
            "truth": pa.array([format_classes(targets[index]) for index in indices], pa.string()),
            "predicted": pa.array(
                [format_classes(predicted[index]) for index in indices], pa.string()
            ),
            "probability": predictions.model[indices].max(axis=1),
            "text": pa.array(
                [format_row(examples.rows[predictions.rows[index]]) for index in indices],
                pa.string(),
            ),
        }
    )
