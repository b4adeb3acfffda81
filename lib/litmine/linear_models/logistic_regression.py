"""Logistic regression with a Gaussian prior of its own on each weight.

scikit-learn's has one penalty for all weights, and always shrinks them towards zero.
"""

import numpy as np
from scipy import sparse

_MAX_ITERATIONS = 200
_INTERCEPT_DEVIATION = 3.0


def compute_sigmoid(logits: np.ndarray) -> np.ndarray:
    return np.asarray(np.exp(-np.logaddexp(0, -logits)))


def fit_logistic_regression(
    matrix: np.ndarray | sparse.csr_array,
    labels: np.ndarray,
    prior_deviations: np.ndarray | float,
    prior_means: np.ndarray | float = 0.0,
    example_weights: np.ndarray | float = 1.0,
) -> np.ndarray:
    """Return the maximum a posteriori weight of each column of `matrix`, then the intercept.

    Weight `j` has the prior `Normal(prior_means[j], prior_deviations[j] ** 2)`.
    """
    from scipy.optimize import minimize  # noqa: PLC0415 (slow to import)
    from threadpoolctl import threadpool_limits  # noqa: PLC0415

    column_count, targets = matrix.shape[1], np.asarray(labels, float)
    deviations = np.append(np.broadcast_to(prior_deviations, column_count), _INTERCEPT_DEVIATION)
    means = np.append(np.broadcast_to(prior_means, column_count), 0)
    matrix = matrix.astype(np.float64)
    transposed = matrix.T

    def compute_loss_and_gradient(z_scores: np.ndarray) -> tuple[float, np.ndarray]:
        weights = means + deviations * z_scores
        logits = matrix @ weights[:-1] + weights[-1]
        errors = example_weights * (compute_sigmoid(logits) - targets)
        loss = np.sum(example_weights * (np.logaddexp(0, logits) - targets * logits))
        gradient = np.append(transposed @ errors, errors.sum())
        return loss + z_scores @ z_scores / 2, deviations * gradient + z_scores

    options = {"maxiter": _MAX_ITERATIONS, "ftol": 1e-6}
    with threadpool_limits(1, "blas"):  # on vectors this short, BLAS's threads only add latency
        optimum = minimize(
            compute_loss_and_gradient,
            np.zeros(len(means)),
            jac=True,
            method="L-BFGS-B",
            options=options,
        )
    return np.asarray(means + deviations * optimum.x)
