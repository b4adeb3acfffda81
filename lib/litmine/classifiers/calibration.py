"""Calibration of an ensemble's scores into probabilities, fitted on validation documents."""

from dataclasses import dataclass

import numpy as np

_PRIOR_PRECISION = 1.0
"""The strength of the L2 penalty towards equal weights and zero shifts."""


def to_probabilities(logits: np.ndarray, exclusive: bool) -> np.ndarray:
    """Return the softmax of each row if `exclusive`, otherwise the elementwise sigmoid."""
    if not exclusive:
        return np.asarray(np.exp(-np.logaddexp(0, -logits)))
    return np.asarray(np.exp(logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)))


@dataclass(frozen=True)
class PlattCalibrator:
    """Platt scaling with a weight per scorer (networks, linear model) and a shift per class.

    Scores have shape `(example_count, class_count, scorer_count)`.
    """

    weights: list[float]
    shifts: list[float]
    exclusive: bool

    @classmethod
    def fit(
        cls,
        scores: np.ndarray,
        targets: np.ndarray,
        exclusive: bool,
        is_labelled: np.ndarray | bool = True,
    ) -> PlattCalibrator:
        """Minimize the regularized cross-entropy between `scores` and the boolean `targets`.

        With non-exclusive classes, only the targets where `is_labelled` count.
        """
        from scipy.optimize import minimize  # noqa: PLC0415 (slow to import)

        scorer_count = scores.shape[2]
        prior_mean = np.append(np.full(scorer_count, 1 / scorer_count), np.zeros(scores.shape[1]))

        def compute_loss_and_gradient(parameters: np.ndarray) -> tuple[float, np.ndarray]:
            logits = scores @ parameters[:scorer_count] + parameters[scorer_count:]
            deviation = parameters - prior_mean
            normalizers = (
                np.logaddexp.reduce(logits, axis=1)
                if exclusive
                else np.logaddexp(0, logits) * is_labelled
            )
            errors = to_probabilities(logits, exclusive) * is_labelled - targets
            gradient = np.append(np.einsum("ec,eck->k", errors, scores), errors.sum(axis=0))
            penalty = _PRIOR_PRECISION * deviation @ deviation / 2
            loss = normalizers.sum() - (logits * targets).sum() + penalty
            return loss, gradient + _PRIOR_PRECISION * deviation

        # With exclusive classes, shifts would overfit the class priors of a few validation papers.
        max_shift = 0 if exclusive else np.inf
        bounds = [(0.01, np.inf)] * scorer_count + [(-max_shift, max_shift)] * scores.shape[1]
        optimum = minimize(
            compute_loss_and_gradient, prior_mean, jac=True, method="L-BFGS-B", bounds=bounds
        ).x
        return cls(optimum[:scorer_count].tolist(), optimum[scorer_count:].tolist(), exclusive)

    def compute_logits(self, scores: np.ndarray) -> np.ndarray:
        return np.asarray(scores @ self.weights + self.shifts)

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        return to_probabilities(self.compute_logits(scores), self.exclusive)
