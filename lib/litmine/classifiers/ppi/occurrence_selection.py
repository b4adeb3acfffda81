"""Labels for pairs of mentions, from labels that hold for a whole document.

A related pair of proteins may occur several times, and only some occurrences state the relation.
They are selected by multi-instance learning, as in mi-SVM (Andrews et al. 2002).
"""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from litmine.classifiers.examples import YES
from litmine.classifiers.linear import HashedTfidfVectorizer, compute_margins, fit_linear_svm
from litmine.classifiers.ppi.data import PpiRow
from litmine.classifiers.ppi.features import extract_pair_features
from litmine.classifiers.ppi.pair_labels import LabelledRow, PairLabels
from litmine.classifiers.ppi.preprocessing import build_candidate_pairs
from litmine.classifiers.ppi.relation_types import BINDING, MODIFIED_BY, MODIFIES, REGULATION
from litmine.syntax.parser_loader import ParserReference
from litmine.syntax.settings import DEFAULT_PARSER

_SELECTION_ROUNDS = 2
_SELECTION_SVM_COST = 0.1
_CLASS_GROUPS = ((YES,), (BINDING,), (MODIFIES, MODIFIED_BY), (REGULATION,))
"""The classes of a group share one selection."""
_UNASSERTED_CUE = re.compile(
    r"(?i)\b(?:not?|cannot|neither|nor|fail(?:s|ed)?|unable|whether|may|might)\b"
)


class Occurrence(NamedTuple):
    row: PpiRow
    labels: PairLabels
    """The labels of its pair of proteins in the whole document."""
    bag: Hashable
    """Equal for the occurrences of one pair of proteins in one document."""


def select_occurrences(
    occurrences: Sequence[Occurrence], counts: Counter[str]
) -> list[LabelledRow]:
    """Return each occurrence without its doubtful labels, and add those positives to `counts`."""
    if not occurrences:
        return []
    rows = [occurrence.row for occurrence in occurrences]
    parser = ParserReference.from_uri(DEFAULT_PARSER).load_parser()
    features = [extract_pair_features(pair) for pair in build_candidate_pairs(rows, parser)]
    matrix = HashedTfidfVectorizer.fit(features).transform(features)
    has_cue = np.array([bool(_UNASSERTED_CUE.search(sentence.text)) for sentence, _ in rows])
    labelled_rows = [LabelledRow(row, dict(labels)) for row, labels, _ in occurrences]
    for names in _CLASS_GROUPS:
        group_labels = [[labels.get(name) for name in names] for _, labels, _ in occurrences]
        is_true = np.array([any(labels) for labels in group_labels])
        if not is_true.any():
            continue
        is_negative = ~is_true & np.array([None not in labels for labels in group_labels])
        bags = defaultdict[Hashable, list[int]](list)
        for index in np.flatnonzero(is_true).tolist():
            bags[occurrences[index].bag].append(index)
        keep_mask = _select_rows(matrix, list(bags.values()), is_true, is_negative, has_cue)
        counts["dropped.unselected_occurrence"] += int((is_true & ~keep_mask).sum())
        for index in np.flatnonzero(~keep_mask).tolist():
            _remove_labels(labelled_rows[index].labels, names)
    return labelled_rows


def _remove_labels(labels: PairLabels, names: Iterable[str]) -> None:
    for name in names:
        labels.pop(name, None)


def _select_rows(
    matrix: csr_array,
    bags: Sequence[list[int]],
    is_true: np.ndarray,
    is_negative: np.ndarray,
    has_cue: np.ndarray,
) -> np.ndarray:
    """Return a mask of the rows of `matrix` whose label is kept.

    A linear SVM is fitted on the negatives and the bags of one row, or all bags if none has one.
    Each bag's positives are then its highest-scoring row and any with a positive margin, and the
    SVM is fitted again on those.

    Negated and speculated relations are not annotated, so a negative with a positive margin is
    omitted if its sentence has a negation or speculation cue.
    """
    keep_mask = is_negative & ~has_cue
    keep_mask[[bag[0] for bag in bags if len(bag) == 1] or is_true] = True
    for _ in range(_SELECTION_ROUNDS):
        weights = fit_linear_svm(
            matrix[keep_mask], is_true[keep_mask, None], _SELECTION_SVM_COST, balanced=True
        )
        margins = compute_margins(matrix, weights)[:, 0]
        keep_mask = np.where(margins > 0, is_true | (is_negative & ~has_cue), is_negative)
        keep_mask[[bag[margins[bag].argmax()] for bag in bags]] = True
    return keep_mask
