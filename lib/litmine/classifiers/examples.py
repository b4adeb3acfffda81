"""Labelled examples of any task, and the encoding of their labels as a target matrix."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np

from litmine.errors import InputError
from litmine.store.manifest import Input

YES, OTHER = "yes", "other"
Labels = tuple[str, ...]


def to_binary_labels(is_positive: bool) -> Labels:
    return (YES,) if is_positive else ()


@dataclass(frozen=True)
class Examples:
    """Parallel lists of rows, document ids and labels."""

    rows: list[Any]
    """Mention pairs for `ppi`, and lists of passages for the other tasks."""
    documents: list[str]
    labels: list[Labels]
    counts: Counter[str] = field(default_factory=Counter)
    """The number of dropped records, by reason."""
    missing_ids: list[str] = field(default_factory=list)
    """The ids of documents that have a label but no text."""
    unlabelled: list[Labels] = field(default_factory=list)
    """For each example, the classes that its source does not annotate. By default there are none.

    Training, calibration and metrics ignore those classes of the example.
    """

    def __post_init__(self) -> None:
        if not self.unlabelled:
            object.__setattr__(self, "unlabelled", [()] * len(self.rows))

    def __add__(self, other: Examples) -> Examples:
        names = (column.name for column in fields(self))
        return Examples(*(getattr(self, name) + getattr(other, name) for name in names))

    def select_rows(self, mask: np.ndarray) -> Examples:
        """Return the examples for which the boolean `mask` is true."""
        indices = np.flatnonzero(mask)
        columns: tuple[list[Any], ...] = self.rows, self.documents, self.labels, self.unlabelled
        rows, documents, labels, unlabelled = (
            [column[index] for index in indices] for column in columns
        )
        return Examples(rows, documents, labels, self.counts, self.missing_ids, unlabelled)

    def compute_label_mask(self, classes: LabelEncoder) -> np.ndarray:
        """Return a boolean `(example_count, class_count)` matrix: False where `unlabelled`."""
        return ~classes.encode_labels(self.unlabelled) | classes.encode_labels(self.labels)

    def exclude_documents(self, document_ids: set[str]) -> Examples:
        return self.select_rows(
            np.array([document not in document_ids for document in self.documents])
        )


@dataclass(frozen=True)
class LazyDataset:
    """A dataset's fingerprinted `inputs` and its reader, which an up-to-date stage never calls."""

    inputs: list[Input]
    read_examples: Callable[[], Examples]
    id_reader: Callable[[], set[str]] | None = None
    """Reads the document ids, for a format whose documents may have no examples."""

    def read_document_ids(self) -> set[str]:
        return self.id_reader() if self.id_reader else set(self.read_examples().documents)


@dataclass(frozen=True)
class LabelEncoder:
    names: list[str]
    exclusive: bool
    """True if each example has exactly one class (multi-class). False for binary or multi-label."""

    @classmethod
    def from_labels(cls, labels: Sequence[Labels], max_class_count: int | None) -> LabelEncoder:
        """Use the `max_class_count` most frequent labels as classes, and `OTHER` for the rest.

        With `max_class_count=None`, every label is a class, and the classes are not exclusive.
        """
        counts = Counter(label for example_labels in labels for label in example_labels)
        if counts.keys() <= {YES}:
            return cls([YES], exclusive=False)
        if max_class_count is None:
            return cls(sorted(counts, key=lambda name: (name != YES, name)), exclusive=False)
        ranked_names = sorted(counts.keys() - {OTHER}, key=lambda name: (-counts[name], name))
        needs_other = len(ranked_names) > max_class_count or OTHER in counts
        names = ranked_names[:max_class_count] + [OTHER] * needs_other
        if len(names) < 2:
            raise InputError(
                f"All examples have the label '{names[0]}', but training needs at least two labels."
            )
        label_counts = cls(names, False).encode_labels(labels).sum(axis=1)
        return cls(names, exclusive=bool((label_counts == 1).all()))

    @property
    def is_binary(self) -> bool:
        return self.names == [YES]

    @property
    def decision_columns(self) -> slice:
        """The classes that thresholds, cascades and metrics use.

        If the first class is `YES`, that is the only one, and the others describe its subtypes.
        """
        return slice(1 if self.names[0] == YES and not self.exclusive else None)

    def encode_labels(self, labels: Sequence[Labels]) -> np.ndarray:
        """Return a boolean matrix of shape `(example_count, class_count)`.

        A label that is not in `names` maps to `OTHER` if that is a class, and is otherwise ignored.
        """
        column_indices = {name: index for index, name in enumerate(self.names)}
        default_index = column_indices.get(OTHER, -1)
        targets = np.zeros((len(labels), len(column_indices) + 1), bool)
        for row, example_labels in zip(targets, labels, strict=True):
            row[[column_indices.get(label, default_index) for label in example_labels]] = True
        return targets[:, :-1]
