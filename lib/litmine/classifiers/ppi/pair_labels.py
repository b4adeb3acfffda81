"""Partial labels of mention pairs, so that one model learns from sets with different types."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from typing import NamedTuple

from litmine.classifiers.examples import YES, Examples
from litmine.classifiers.ppi.data import PpiRow
from litmine.classifiers.ppi.relation_types import (
    BINDING,
    CLASS_NAMES,
    INTERACTION_CLASSES,
    MODIFIED_BY,
    MODIFIES,
    REGULATION,
    RelationType,
    parse_relation_type,
)
from litmine.errors import InputError

type PairLabels = dict[str, bool | None]
"""Maps class names to labels. None, or a missing class, means that the source does not say."""

_MODIFICATION_STEM = re.compile(
    r"(?i)(?:phosphoryl|ubiquit(?:in|yl)|acetyl|methyl|sumoyl|neddyl|glycosyl|hydroxyl|palmitoyl)at"
)
_ANY_MODIFICATION_TYPE = re.compile(r"(?i)(?:catalysis_of_posttranslational_)?modification")
_UNRELATED_TYPE = re.compile(r"(?i)out-of-scope|coreference|comparison")


class LabelledRow(NamedTuple):
    row: PpiRow
    labels: PairLabels


class AnnotationScope(NamedTuple):
    """What one dataset annotates, and therefore which of its unannotated pairs are negatives."""

    types: frozenset[RelationType | None]
    modification_stems: set[str] | None
    """The kinds of modification that it annotates, or None for all kinds."""

    @classmethod
    def from_annotation_types(cls, names: Collection[str], source: object) -> AnnotationScope:
        """Raise `InputError`, naming `source`, if none of `names` is an interaction."""
        types = frozenset(map(parse_relation_type, names))
        if types.isdisjoint([RelationType.BINDING, RelationType.MODIFICATION]):
            raise InputError(
                f"{source}: no relation or event is a binding or a modification, such as "
                "Binding, Complex_formation or Phosphorylation. Its types are: "
                f"{', '.join(sorted(names)) or 'none'}."
            )
        has_all_kinds = any(map(_ANY_MODIFICATION_TYPE.fullmatch, names))
        return cls(types, None if has_all_kinds else _find_modification_stems(" ".join(names)))

    def build_default_labels(self, sentence_text: str) -> PairLabels:
        """Return the labels of a pair in `sentence_text` that has no annotation."""
        labels: PairLabels = {}
        if RelationType.BINDING in self.types:
            labels[BINDING] = False
        if RelationType.REGULATION in self.types:
            labels[REGULATION] = False
        stems = self.modification_stems
        if stems is None or _find_modification_stems(sentence_text) <= stems:
            labels |= {MODIFIES: False, MODIFIED_BY: False}
        return labels


def _find_modification_stems(text: str) -> set[str]:
    return {stem[:4].lower() for stem in _MODIFICATION_STEM.findall(text)}


def build_relation_labels(annotation_type: str) -> PairLabels:
    """Return the labels of the source and the target of a relation of `annotation_type`."""
    match parse_relation_type(annotation_type):
        case RelationType.BINDING:
            return {BINDING: True}
        case RelationType.MODIFICATION:
            return {MODIFIES: True}
        case RelationType.REGULATION if annotation_type.lower().endswith("correlation"):
            # BioRED gives a pair one type, and a correlation takes precedence over a binding.
            return dict.fromkeys(INTERACTION_CLASSES) | {REGULATION: True}
        case RelationType.REGULATION:
            return {REGULATION: True}
    if _UNRELATED_TYPE.fullmatch(annotation_type):
        return {}
    return dict.fromkeys((*INTERACTION_CLASSES, REGULATION))


def reverse_labels(labels: PairLabels) -> PairLabels:
    """Return the labels of the same pair in the opposite order."""
    opposites = {MODIFIES: MODIFIED_BY, MODIFIED_BY: MODIFIES}
    return {opposites.get(name, name): label for name, label in labels.items()}


class AnnotatedPairs:
    """The labels that one document's annotations give to ordered pairs of entity keys."""

    def __init__(self) -> None:
        self._labels: dict[tuple[str, str], PairLabels] = {}

    def add_labels(self, first: str, second: str, labels: PairLabels) -> None:
        """Record `labels`, which are True or None. True takes precedence."""
        for key, update in ((first, second), labels), ((second, first), reverse_labels(labels)):
            current = self._labels.setdefault(key, {})
            current |= {name: current.get(name) or label for name, label in update.items()}

    def get_labels(self, first: str, second: str) -> PairLabels:
        return self._labels.get((first, second), {})


def build_examples(labelled_rows: Iterable[LabelledRow], counts: Counter[str]) -> Examples:
    """Derive the class `YES` where it is missing, and omit and count the rows with no label."""
    examples = Examples([], [], [], counts)
    for (sentence, pair), partial_labels in labelled_rows:
        labels = {YES: _derive_interaction_label(partial_labels)} | partial_labels
        unlabelled = tuple(name for name in CLASS_NAMES if labels.get(name) is None)
        if unlabelled == CLASS_NAMES:
            counts["dropped.unlabelled_pair"] += 1
            continue
        examples.rows.append((sentence, pair._replace(interacts=bool(labels[YES]))))
        examples.documents.append(sentence.document)
        examples.labels.append(tuple(name for name in CLASS_NAMES if labels.get(name)))
        examples.unlabelled.append(unlabelled)
    return examples


def _derive_interaction_label(labels: PairLabels) -> bool | None:
    type_labels = [labels.get(name) for name in INTERACTION_CLASSES]
    return True if any(type_labels) else None if None in type_labels else False
