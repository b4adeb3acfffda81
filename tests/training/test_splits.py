import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import GroupKFold

from litmine.training.splits import assign_folds, compute_validation_mask


def test_splits_are_disjoint_by_document_and_between_members():
    documents, targets = (
        np.repeat([f"d{index}" for index in range(40)], 3),
        np.arange(120)[:, None] % 7 == 0,
    )
    validation_masks = [
        compute_validation_mask(documents, targets, 0.2, 1, split_index) for split_index in range(3)
    ]
    assert np.sum(validation_masks, axis=0).max() == 1
    for mask in (*validation_masks, assign_folds(documents, 4, 1) == 0):
        assert mask.any()
        assert not {*documents[mask]} & {*documents[~mask]}


@given(st.integers(0, 99))
def test_validation_mask_keeps_documents_whole_and_positives_in_both_splits(seed):
    documents = np.random.default_rng(seed).integers(20, size=200).astype(str)
    labels = np.isin(documents, documents[:6]) & (np.arange(200) < 100)
    validation_mask = compute_validation_mask(list(documents), labels[:, None], 0.15, seed)
    assert not set(documents[validation_mask]) & set(documents[~validation_mask])
    assert labels[validation_mask].any()
    assert labels[~validation_mask].any()


@given(st.integers(2, 10), st.integers(0, 30), st.integers(0, 99))
def test_folds_match_group_k_fold_given_the_same_document_order(fold_count, extra_count, seed):
    document_count = fold_count + extra_count
    order = np.random.default_rng(seed).permutation(document_count)
    # GroupKFold assigns equal-sized groups to folds round-robin, in descending group order.
    groups = np.repeat(document_count - 1 - order, 3)
    folds = assign_folds(np.repeat(np.arange(document_count), 3), fold_count, seed)
    for fold, (_, expected) in enumerate(GroupKFold(fold_count).split(groups, groups=groups)):
        np.testing.assert_array_equal(np.flatnonzero(folds == fold), expected)


def test_fold_assignment_is_stable():
    """Cached folds are keyed by seed and fold index, so a change needs a new stage version."""
    assert assign_folds(list("aabcdefg"), 3, seed=1).tolist() == [2, 2, 0, 1, 1, 2, 0, 0]
