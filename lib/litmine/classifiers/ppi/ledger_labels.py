"""The evidence sentences of the pairs that curators accepted or rejected in a ledger."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from litmine.classifiers.examples import YES
from litmine.classifiers.ppi.data import MentionPair, MentionSpans, PpiSentence
from litmine.classifiers.ppi.name_pair_labels import find_name_mentions
from litmine.classifiers.ppi.occurrence_selection import Occurrence
from litmine.classifiers.ppi.pair_labels import PairLabels, reverse_labels
from litmine.classifiers.ppi.relation_types import (
    BINDING,
    INTERACTION_CLASSES,
    MODIFIED_BY,
    MODIFIES,
    REGULATION,
    RelationType,
)
from litmine.ledger.log import Ledger
from litmine.ledger.state import PairState
from litmine.store.artifact import Artifact

type _Record = Mapping[str, Any]


def read_ledger_document_ids(ledger: Artifact) -> set[str]:
    return {paper.paper["id"] for paper in Ledger.open(ledger).iter_papers()}


def find_ledger_occurrences(ledger: Artifact, counts: Counter[str]) -> Iterator[Occurrence]:
    """Yield the evidence of each decided pair, and add the pairs that have none to `counts`.

    A ledger stores only the two mentions of each sentence, so its other mentions are found by the
    names of the paper's pairs.
    """
    for paper in Ledger.open(ledger).iter_papers():
        paper_id = paper.paper["id"]
        names = [
            name
            for state in paper.pairs.values()
            for side in "ab"
            for name in _get_names(state.interaction[side])
        ]
        for key, state in paper.pairs.items():
            if state.accepted is None:
                continue
            interaction, labels = state.interaction, _build_decision_labels(state)
            occurrences = [
                Occurrence(
                    _build_row(paper_id, evidence["text"], spans, names),
                    labels if spans[0] < spans[1] else reverse_labels(labels),
                    (ledger.root, paper_id, key),
                )
                for evidence in interaction.get("evidence") or ()
                if (spans := _locate_mentions(state, evidence))
            ]
            counts["dropped.pair_without_evidence"] += not occurrences
            yield from occurrences


def _get_names(protein: _Record) -> list[str]:
    return [*filter(None, [protein["name"], *(protein.get("written") or ())])]


def _build_decision_labels(state: PairState) -> PairLabels:
    """Return the labels of `a` and `b`, in that order."""
    relation_type = state.interaction.get("type")
    if relation_type == RelationType.REGULATION:
        if not state.accepted:
            return {REGULATION: False}
        return {name: name == REGULATION for name in (*INTERACTION_CLASSES, REGULATION)}
    if not state.accepted:
        return dict.fromkeys(INTERACTION_CLASSES, False)
    if relation_type == RelationType.BINDING:
        return {BINDING: True, MODIFIES: False, MODIFIED_BY: False}
    if enzyme := state.interaction.get("enzyme"):
        return {BINDING: False, MODIFIES: enzyme == "a", MODIFIED_BY: enzyme == "b"}
    return {YES: True}


def _locate_mentions(state: PairState, evidence: _Record) -> list[MentionSpans] | None:
    """Return the spans of `a` and `b`, or None unless the sentence has two distinct ones.

    If a curator typed the sentence or replaced a protein, that protein is located by its names.
    """
    spans: list[MentionSpans] = []
    for side in "ab":
        if (span := evidence.get(side)) and side not in state.corrected_fields:
            spans.append(((span[0], span[1]),))
        else:
            spans += find_name_mentions(evidence["text"], _get_names(state.interaction[side]))[:1]
    return spans if len(set(spans)) == 2 else None


def _build_row(
    paper_id: str, text: str, pair_spans: Sequence[MentionSpans], names: Sequence[str]
) -> tuple[PpiSentence, MentionPair]:
    other_spans = [
        ((start, end),)
        for ((start, end),) in find_name_mentions(text, names)
        if not (text[start - 1 : start].isalnum() or text[end : end + 1].isalnum())
        and all(end <= spans[0][0] or spans[0][1] <= start for spans in pair_spans)
    ]
    entities = sorted([*pair_spans, *other_spans])
    first, second = sorted(map(entities.index, pair_spans))
    pair = MentionPair(first, second)
    return PpiSentence(paper_id, text, entities, [pair]), pair
