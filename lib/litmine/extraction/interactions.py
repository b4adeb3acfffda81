"""Merging one paper's relations into one interaction for each pair of proteins."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from litmine.classifiers.ppi.relation_types import RelationType
from litmine.extraction.assertion import Assertion
from litmine.extraction.relations import Relation, Side
from litmine.extraction.schema import ExclusionReason

MAX_EVIDENCE_COUNT = 5
"""The maximum number of sentences that a stored interaction quotes."""
_REASON_PRIORITY = (
    None,
    ExclusionReason.NEGATED,
    ExclusionReason.SPECULATED,
    ExclusionReason.REGULATION,
)


class DetectionMethod(NamedTuple):
    name: str
    code: str
    """A PSI-MI code, such as `MI:0019`."""
    score: float


@dataclass(frozen=True)
class Evidence:
    """A sentence that states an interaction. `classify_methods` sets all but `relation`."""

    relation: Relation
    """The sentence's highest-scoring relation between the two proteins."""
    panels: Sequence[str] = ()
    caption: str | None = None
    """The text that describes `panels` in their figure captions."""
    method: DetectionMethod | None = None


@dataclass(frozen=True)
class Interaction:
    """What one paper says about two proteins."""

    relations: Sequence[Relation]
    """The relations that support it, in descending order of score. They have one assertion."""
    evidence: Sequence[Evidence]
    """One per sentence of `relations`, best first. At most `MAX_EVIDENCE_COUNT` are stored."""
    type: RelationType
    enzyme: Side | None
    reason: ExclusionReason | None
    """None if the interaction is one of the paper's `pairs`."""
    methods: Sequence[DetectionMethod] = ()
    """Set by `classify_methods`, best first."""
    relevance: float | None = None
    """Set by `rank_interactions`."""

    @property
    def keys(self) -> tuple[str, str]:
        return self.relations[0].a.key, self.relations[0].b.key

    @property
    def assertion(self) -> Assertion:
        return self.relations[0].assertion

    @property
    def score(self) -> float:
        return self.relations[0].score


def merge_relations(relations: Iterable[Relation]) -> list[Interaction]:
    """Return one interaction for each pair of protein keys, in descending order of score.

    An asserted binding or modification takes precedence over a negated one, then a speculated one,
    then a regulation. A regulation that is not asserted is omitted.
    """
    relations_by_keys = defaultdict[tuple[str, str], list[Relation]](list)
    for relation in sorted(relations, key=lambda relation: -relation.score):
        if relation.type is not RelationType.REGULATION or relation.assertion is Assertion.ASSERTED:
            relations_by_keys[relation.a.key, relation.b.key].append(relation)
    interactions = map(_merge_pair_relations, relations_by_keys.values())
    return sorted(interactions, key=lambda interaction: -interaction.score)


def _get_reason(relation: Relation) -> ExclusionReason | None:
    if relation.type is RelationType.REGULATION:
        return ExclusionReason.REGULATION
    return None if relation.is_interaction else ExclusionReason(relation.assertion)


def _merge_pair_relations(relations: Sequence[Relation]) -> Interaction:
    reason = min(map(_get_reason, relations), key=_REASON_PRIORITY.index)
    relations = [relation for relation in relations if _get_reason(relation) is reason]
    best_by_sentence: dict[tuple[int, int], Relation] = {}
    for relation in relations:
        best_by_sentence.setdefault(relation.sentence[:2], relation)
    evidence = list(map(Evidence, best_by_sentence.values()))
    relation_type = _select_by_total_score((item.type, item.score) for item in relations)
    enzyme = _select_by_total_score(
        (item.enzyme, item.score) for item in relations if item.type is relation_type
    )
    return Interaction(relations, evidence, relation_type, enzyme, reason)


def _select_by_total_score[T](scored_values: Iterable[tuple[T, float]]) -> T:
    totals = defaultdict[T, float](float)
    for value, score in scored_values:
        totals[value] += score
    return max(totals, key=totals.__getitem__)
