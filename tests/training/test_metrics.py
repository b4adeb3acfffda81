import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import spearmanr
from sklearn.calibration import calibration_curve
from sklearn.metrics import precision_recall_fscore_support

from litmine.embeddings.similarity import compute_spearman
from litmine.training.metrics import (
    compute_class_metrics,
    compute_f1_threshold,
    compute_overlap_metrics,
)


def test_binary_metrics_match_hand_computed_values():
    targets = np.array([[1], [0], [1], [1], [0]], bool)
    scores = np.array([[0.95], [0.85], [0.65], [0.35], [0.15]])
    assert compute_class_metrics(targets, scores, 0.7, exclusive=False) == pytest.approx(
        {
            "precision": 1 / 2,
            "recall": 1 / 3,
            "f1": 2 / 5,
            "average_precision": (1 + 2 / 3 + 3 / 4) / 3,
            "yes_rate": 2 / 5,
            "accuracy": 2 / 5,
            "calibration_error": (0.05 + 0.85 + 0.35 + 0.65 + 0.15) / 5,
            "reading_saved_at_95": 1 / 5,
            "baseline_f1": 3 / 4,
        }
    )
    assert compute_f1_threshold(targets, scores) == pytest.approx(3 / 7)


def test_macro_f1_omits_classes_without_examples():
    targets = np.eye(3, dtype=bool)[[0, 0, 0, 1]]
    metrics = compute_class_metrics(targets, np.eye(3)[[0, 0, 2, 1]], 0.5, exclusive=True)
    assert (metrics["f1"], metrics["accuracy"]) == (0.75, 0.75)
    assert metrics["macro_f1"] == pytest.approx((0.8 + 1) / 2)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("shape", [(1, 1), (4, 1), (1, 3), (4, 3)])
@pytest.mark.parametrize("label", [False, True])
def test_constant_targets_score_without_warnings(shape, label):
    metrics = compute_class_metrics(
        np.full(shape, label), np.full(shape, 0.6), 0.5, exclusive=False
    )
    assert metrics["f1"] == metrics["average_precision"] == metrics["accuracy"] == label
    assert np.isfinite(list(metrics.values())).all()


def test_calibration_error_matches_scikit_learn():
    rng = np.random.default_rng(0)
    scores = rng.random(500)
    labels = rng.random(500) < scores**2
    frequencies, probabilities = calibration_curve(labels, scores, n_bins=10)
    bin_sizes, _ = np.histogram(scores, 10, (0, 1))
    expected = np.average(np.abs(frequencies - probabilities), weights=bin_sizes)
    metrics = compute_class_metrics(labels[:, None], scores[:, None], 0.5, exclusive=False)
    assert metrics["calibration_error"] == pytest.approx(expected)


@given(st.lists(st.tuples(st.booleans(), st.booleans()), min_size=1))
def test_overlap_metrics_match_scikit_learn(rows):
    labels, predictions = np.array(rows).T
    *expected, _ = precision_recall_fscore_support(
        labels, predictions, average="binary", zero_division=0
    )
    metrics = compute_overlap_metrics((labels & predictions).sum(), predictions.sum(), labels.sum())
    assert list(metrics.values()) == pytest.approx(expected)


@pytest.mark.filterwarnings("ignore::scipy.stats.ConstantInputWarning")
@given(st.lists(st.tuples(st.integers(0, 5), st.integers(-9, 9)), min_size=2))
def test_spearman_matches_scipy_with_ties(rows):
    first, second = np.array(rows, float).T
    expected = np.nan_to_num(spearmanr(first, second).statistic)
    assert compute_spearman(first, second) == pytest.approx(expected, abs=1e-12)
