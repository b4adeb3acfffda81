"""A linear SVM over TF-IDF features, used as the cross-validation baseline and in ensembles."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from litmine.text.segmentation import hash_strings

_MAX_WEIGHT_COUNT = 1_000_000


def extract_ngrams(passages: Iterable[Sequence[str]]) -> list[str]:
    """Return the lowercased unigrams and bigrams of each passage."""
    lowercased = ([word.lower() for word in passage] for passage in passages)
    return [ngram for words in lowercased for ngram in chain(words, map(" ".join, pairwise(words)))]


def hash_feature_strings(features: Sequence[list[str]]) -> tuple[np.ndarray, np.ndarray]:
    """Return `(hashes, row_indices)`, with one element per string in the rows of `features`."""
    strings = pa.array([*chain.from_iterable(features)], pa.string())
    row_indices = np.repeat(np.arange(len(features)), [len(row) for row in features])
    return hash_strings(strings), row_indices


@dataclass(frozen=True)
class HashedTfidfVectorizer:
    keys: np.ndarray
    """The hashes of the selected features, in ascending order."""
    idf: np.ndarray

    @classmethod
    def fit(cls, features: Sequence[list[str]], class_count: int = 0) -> HashedTfidfVectorizer:
        """Select the features that occur in at least two examples.

        If `class_count` is nonzero, keep only the `_MAX_WEIGHT_COUNT // class_count` most frequent.
        """
        keys, counts = np.unique(
            hash_feature_strings([list(set(row)) for row in features])[0], return_counts=True
        )
        ranking = np.argsort(-counts, kind="stable")[: max(1, (counts > 1).sum())]
        indices = np.sort(ranking[: _MAX_WEIGHT_COUNT // class_count if class_count else None])
        idf = 1 + np.log((1 + len(features)) / (1 + counts[indices]))
        return cls(keys[indices], idf.astype(np.float16))

    def transform(self, features: Sequence[list[str]]) -> csr_array:
        """Return sublinear term frequency times IDF, with L2-normalized rows."""
        hashes, rows = hash_feature_strings(features)
        columns = np.searchsorted(self.keys, hashes) % len(self.keys)
        is_known = self.keys[columns] == hashes
        coordinates = rows[is_known].astype(np.int32), columns[is_known].astype(np.int32)
        matrix = csr_array((np.ones(is_known.sum()), coordinates), (len(features), len(self.keys)))
        matrix.data = (1 + np.log(matrix.data)) * self.idf[matrix.indices]
        matrix.data /= np.repeat(np.sqrt(matrix.power(2).sum(axis=1)), np.diff(matrix.indptr))
        return matrix


def fit_linear_svm(
    matrix: csr_array,
    targets: np.ndarray,
    cost: float,
    is_used: np.ndarray | bool = True,
    *,
    balanced: bool = False,
) -> np.ndarray:
    """Fit a one-vs-rest SVM with `C=cost` for each column of `targets`, on its `is_used` rows.

    Return weights of shape `(feature_count + 1, class_count)`, whose last row is the intercepts.
    """
    from sklearn.svm import LinearSVC  # noqa: PLC0415 (slow to import)

    weights = np.zeros((matrix.shape[1] + 1, targets.shape[1]), np.float32)
    for index, row_mask in enumerate(np.broadcast_to(is_used, targets.shape).T):
        target = targets[row_mask, index]
        if target.all() or not target.any():
            weights[-1, index] = 1 if target.any() else -1
            continue
        svm = LinearSVC(C=cost, class_weight="balanced" if balanced else None, random_state=0)
        with warnings.catch_warnings(action="ignore"):  # convergence warnings are harmless here
            svm.fit(matrix[row_mask], target)
        weights[:, index] = np.append(svm.coef_[0], svm.intercept_[0])
    return weights


def compute_margins(matrix: csr_array, weights: np.ndarray) -> np.ndarray:
    return np.asarray(matrix @ weights[:-1] + weights[-1])
