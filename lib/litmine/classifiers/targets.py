"""A training run's labels as matrices, with the loss and validation that all networks share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from keras import ops

from litmine.classifiers.examples import Examples, LabelEncoder
from litmine.errors import LitmineError
from litmine.training.collective import Collective
from litmine.training.metrics import (
    compute_class_metrics,
    compute_f1_threshold,
    compute_ranking_score,
)

_UNLABELLED = -1


@dataclass(frozen=True)
class Targets:
    """Boolean matrices of shape `(example_count, class_count)`."""

    is_positive: np.ndarray
    is_labelled: np.ndarray
    exclusive: bool
    decision_columns: slice

    @classmethod
    def from_examples(cls, examples: Examples, classes: LabelEncoder) -> Targets:
        is_positive = classes.encode_labels(examples.labels)
        is_labelled = examples.compute_label_mask(classes)
        return cls(is_positive, is_labelled, classes.exclusive, classes.decision_columns)

    def select_rows(self, indices: np.ndarray) -> Targets:
        return replace(
            self, is_positive=self.is_positive[indices], is_labelled=self.is_labelled[indices]
        )

    def to_batch_targets(self) -> np.ndarray:
        """Return the float32 matrix whose rows `compute_losses` takes."""
        return np.where(self.is_labelled, self.is_positive, _UNLABELLED).astype(np.float32)

    def compute_losses(self, logits: Any, batch_targets: Any) -> Any:
        """Return each example's softmax cross-entropy, or its labelled classes' sigmoid ones."""
        if self.exclusive:
            return ops.logsumexp(logits, axis=1) - ops.sum(logits * batch_targets, axis=1)
        is_labelled = ops.cast(ops.not_equal(batch_targets, _UNLABELLED), "float32")
        return ops.sum((ops.softplus(logits) - logits * batch_targets) * is_labelled, axis=1)

    def compute_ranking_score(self, logits: np.ndarray) -> float:
        masked_logits = np.where(self.is_labelled, logits, logits.min() - 1)
        columns = np.s_[:, self.decision_columns]
        return compute_ranking_score(
            self.is_positive[columns], masked_logits[columns], self.exclusive
        )

    def fit_threshold(self, probabilities: np.ndarray) -> tuple[float, dict[str, float]]:
        """Return the decision threshold for these validation examples, and the metrics at it."""
        is_positive = self.is_positive[:, self.decision_columns]
        probabilities = (probabilities * self.is_labelled)[:, self.decision_columns]
        threshold = compute_f1_threshold(is_positive, probabilities)
        metrics = compute_class_metrics(is_positive, probabilities, threshold, self.exclusive)
        return threshold, {"threshold": threshold} | {
            f"validation_{name}": value for name, value in metrics.items()
        }


def compute_distributed_logits[T](
    compute_logits: Callable[[Sequence[T]], np.ndarray],
    items: Sequence[T],
    collective: Collective,
    remedy: str,
) -> np.ndarray:
    """Score a slice of `items` on each worker, and return the combined logits.

    `remedy` ends the error message if a logit is not finite.
    """
    indices = np.array_split(np.arange(len(items)), collective.size)[collective.rank]
    worker_logits = compute_logits([items[index] for index in indices.tolist()])
    logits = np.zeros((len(items), worker_logits.shape[1]), np.float32)
    logits[indices] = worker_logits
    logits = np.asarray(collective.allreduce([logits])[0])
    if not np.isfinite(logits).all():
        raise LitmineError(
            "Training diverged: the validation scores are not finite, so no model was saved. "
            + remedy
        )
    return logits
