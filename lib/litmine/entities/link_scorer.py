"""The network that gives each row of a linking query its probability."""

from typing import NamedTuple

import numpy as np


class LinkScorer(NamedTuple):
    """A row `x` has the logit `x @ linear + relu(x @ kernel + bias) @ output`."""

    linear: np.ndarray
    kernel: np.ndarray
    bias: np.ndarray
    output: np.ndarray

    def compute_probabilities(self, rows: np.ndarray, starts: np.ndarray) -> np.ndarray:
        """Return the softmax within each query. `starts` has the first row index of each."""
        hidden = np.maximum(rows @ self.kernel + self.bias, 0)
        return compute_softmax(rows @ self.linear + hidden @ self.output, starts)


def compute_softmax(logits: np.ndarray, starts: np.ndarray) -> np.ndarray:
    sizes = np.diff(starts, append=len(logits))
    exponentials = np.exp(logits - np.maximum.reduceat(logits, starts).repeat(sizes))
    return exponentials / np.add.reduceat(exponentials, starts).repeat(sizes)
