"""Classification metrics. Targets and scores have shape `(example_count, class_count)`.

scikit-learn is imported lazily, because it adds 0.8 s to commands that compute no metric.
"""

import numpy as np

_CALIBRATION_BIN_COUNT = 10


def compute_precision_recall_curve(
    labels: np.ndarray, scores: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return `(precision, recall)` at each distinct score, micro-averaged over classes."""
    from sklearn.metrics import precision_recall_curve  # noqa: PLC0415

    precision, recall, _ = precision_recall_curve(labels.ravel(), scores.ravel())
    return precision[:-1], recall[:-1]  # the last point has no threshold


def compute_average_precision(labels: np.ndarray, scores: np.ndarray) -> float:
    """Return average precision micro-averaged over classes, or 0 if no label is positive."""
    from sklearn.metrics import average_precision_score  # noqa: PLC0415

    return float(average_precision_score(labels.ravel(), scores.ravel())) if labels.any() else 0.0


def compute_f1_threshold(targets: np.ndarray, probabilities: np.ndarray) -> float:
    """Return half the maximum F1, the optimal threshold for calibrated scores (Lipton et al. 2014).

    It has far lower variance than the threshold that maximizes F1 on the sample.
    """
    precision, recall = compute_precision_recall_curve(targets, probabilities)
    return float((precision * recall / np.maximum(precision + recall, 1e-12)).max())


def compute_ranking_score(targets: np.ndarray, logits: np.ndarray, exclusive: bool) -> float:
    """Return the early-stopping score: accuracy if `exclusive`, otherwise average precision."""
    if exclusive:
        return float(targets[np.arange(len(logits)), logits.argmax(axis=1)].mean())
    return compute_average_precision(targets, logits)


def predict_classes(
    scores: np.ndarray, threshold: float | np.ndarray, exclusive: bool
) -> np.ndarray:
    """Return a boolean matrix: each row's argmax if `exclusive`, else `scores >= threshold`."""
    if exclusive:
        return np.arange(scores.shape[1]) == scores.argmax(axis=1)[:, None]
    return scores >= threshold


def compute_overlap_metrics(
    true_positive_count: float, predicted_count: float, gold_count: float
) -> dict[str, float]:
    """Return precision, recall and F1 from counts, which scikit-learn does not accept."""
    return {
        "precision": float(true_positive_count / max(predicted_count, 1)),
        "recall": float(true_positive_count / max(gold_count, 1)),
        "f1": float(2 * true_positive_count / max(predicted_count + gold_count, 1)),
    }


def compute_class_metrics(
    targets: np.ndarray, scores: np.ndarray, threshold: float | np.ndarray, exclusive: bool
) -> dict[str, float]:
    """Return metrics by name. Precision, recall and F1 are micro-averaged over classes.

    With one class, the baseline predicts positive for all examples. With several, `accuracy` is
    top-1 accuracy, and the baseline predicts the most frequent class.
    """
    from sklearn import metrics as sklearn_metrics  # noqa: PLC0415

    predictions = predict_classes(scores, threshold, exclusive)
    precision, recall, f1, _ = sklearn_metrics.precision_recall_fscore_support(
        targets.ravel(), predictions.ravel(), average="binary", zero_division=0
    )
    metrics = {
        "precision": float(precision),
        "recall": float(recall),
        "f1": float(f1),
        "average_precision": compute_average_precision(targets, scores),
        "yes_rate": float(predictions.mean()),
    }
    if targets.shape[1] == 1:
        positive_fraction = float(targets.mean())
        return metrics | {
            "accuracy": float(sklearn_metrics.accuracy_score(targets, predictions)),
            "calibration_error": compute_calibration_error(targets[:, 0], scores[:, 0]),
            "reading_saved_at_95": _compute_reading_saved(targets, scores),
            "baseline_f1": 2 * positive_fraction / (1 + positive_fraction),
        }
    is_correct = targets[np.arange(len(scores)), scores.argmax(axis=1)]
    has_examples = targets.any(axis=0)
    class_f1 = sklearn_metrics.f1_score(targets, predictions, average=None, zero_division=0)
    return metrics | {
        "accuracy": float(is_correct.mean()),
        "macro_f1": float(class_f1[has_examples].mean()) if has_examples.any() else 0.0,
        "calibration_error": compute_calibration_error(is_correct, scores.max(axis=1)),
        "baseline_accuracy": float(targets.mean(axis=0).max()),
    }


def compute_calibration_error(labels: np.ndarray, probabilities: np.ndarray) -> float:
    """Return the expected calibration error over `_CALIBRATION_BIN_COUNT` equal-width bins.

    scikit-learn's `calibration_curve` does not return the bin sizes that weight the mean.
    """
    bins = np.clip(probabilities * _CALIBRATION_BIN_COUNT, 0, _CALIBRATION_BIN_COUNT - 1)
    return float(np.abs(np.bincount(bins.astype(int), labels - probabilities)).sum() / len(labels))


def _compute_reading_saved(targets: np.ndarray, scores: np.ndarray) -> float:
    """Return the fraction of examples ranked below the point where recall reaches 95%."""
    positive_counts = np.cumsum(targets.ravel()[np.argsort(-scores.ravel(), kind="stable")])
    read_count = np.searchsorted(positive_counts, 0.95 * positive_counts[-1]) + 1
    return float(1 - read_count / len(positive_counts))
