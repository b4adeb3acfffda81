"""Validation splits and cross-validation folds that keep each document's examples together."""

from collections.abc import Sequence

import numpy as np

from litmine.errors import InputError


def compute_validation_mask(
    documents: Sequence[str], targets: np.ndarray, fraction: float, seed: int, split_index: int = 0
) -> np.ndarray:
    """Return a boolean mask of the examples in a `fraction` of the documents.

    Each `split_index` selects the next slice of the same permutation. Both splits get positive
    examples, which scikit-learn's `GroupShuffleSplit` does not ensure.
    """
    document_ids, document_indices = np.unique(documents, return_inverse=True)
    has_positive = np.bincount(document_indices, targets.any(axis=1), len(document_ids)) > 0
    if has_positive.sum() < 2 or targets.all():
        raise InputError(
            "Training needs negative examples, and positive examples from at least two documents "
            f"(found {has_positive.sum()}), because some documents are held out for validation."
        )
    rng, is_validation = np.random.default_rng(seed), np.zeros(len(document_ids), bool)
    strata = (np.flatnonzero(has_positive), 1), (np.flatnonzero(~has_positive), 0)
    for stratum, min_size in strata:
        size = max(min_size, int(len(stratum) * fraction))
        is_validation[np.roll(rng.permutation(stratum), -split_index * size)[:size]] = True
    return is_validation[document_indices]


def assign_folds(groups: Sequence[object], fold_count: int, seed: int) -> np.ndarray:
    """Return each example's fold index. Examples with equal `groups` values get the same fold.

    `GroupKFold` would shuffle differently, and so discard cached folds and change published scores.
    """
    group_ids, group_indices = np.unique(np.array(groups), return_inverse=True)
    if len(group_ids) < fold_count:
        raise InputError(
            f"--folds {fold_count} needs at least {fold_count} documents or examples, "
            f"but the data has {len(group_ids)}."
        )
    permutation = np.random.default_rng(seed).permutation(len(group_ids))
    return np.asarray(permutation[group_indices] % fold_count)
