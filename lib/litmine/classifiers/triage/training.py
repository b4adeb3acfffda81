"""Training the `linear` triage classifier, which is `starter:triage` refined by the labels."""

from typing import Any

import numpy as np

from litmine.classifiers.calibration import PlattCalibrator
from litmine.classifiers.examples import YES, Examples, LabelEncoder
from litmine.classifiers.model import Classifier, Stage
from litmine.classifiers.settings import ClassifierSettings
from litmine.classifiers.triage.linear_scorer import STARTER_TRIAGE, LinearTriageScorer
from litmine.classifiers.triage.refinement import refine_scorer
from litmine.linear_models.logistic_regression import compute_sigmoid
from litmine.store.artifact import Artifact
from litmine.training.metrics import (
    compute_average_precision,
    compute_class_metrics,
    compute_f1_threshold,
)


def build_linear_classifier(
    scorer: LinearTriageScorer,
    settings: ClassifierSettings,
    labels: np.ndarray,
    held_out_logits: np.ndarray,
) -> tuple[Classifier, dict[str, Any]]:
    """Return `(classifier, metrics)`. The threshold and the metrics are of `held_out_logits`."""
    targets, probabilities = labels[:, None], compute_sigmoid(held_out_logits)[:, None]
    threshold = compute_f1_threshold(targets, probabilities)
    metrics = compute_class_metrics(targets, probabilities, threshold, exclusive=False)
    stage = Stage(scorer, PlattCalibrator([1], [0], exclusive=False))
    classifier = Classifier(settings, LabelEncoder([YES], exclusive=False), [stage], threshold)
    validation_metrics = {f"validation_{name}": value for name, value in metrics.items()}
    return classifier, {"threshold": threshold, **validation_metrics}


def fit_linear_classifier(
    examples: Examples, settings: ClassifierSettings
) -> tuple[Classifier, dict[str, Any]]:
    """Return `(classifier, metrics)`, with the unrefined model's average precision to compare."""
    labels = np.array([YES in example_labels for example_labels in examples.labels])
    starter = LinearTriageScorer.open(Artifact.open(STARTER_TRIAGE))
    scorer, held_out_logits = refine_scorer(starter, examples.rows, labels)
    classifier, metrics = build_linear_classifier(scorer, settings, labels, held_out_logits)
    starter_score = compute_average_precision(labels, starter.compute_scores(examples.rows))
    return classifier, metrics | {"starter_average_precision": starter_score}
