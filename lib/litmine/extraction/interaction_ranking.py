"""The step `rank_interactions`, and the scores that rank a paper."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from litmine.classifiers.model import Classifier
from litmine.classifiers.settings import TriageSettings
from litmine.classifiers.triage.text_fields import get_triage_texts
from litmine.corpus.stored_document import DocumentContent
from litmine.extraction.interaction_features import IDENTITY_FEATURES, compute_interaction_features
from litmine.extraction.interactions import Interaction
from litmine.extraction.paper_index import SUMMARY_SECTIONS, PaperIndex
from litmine.extraction.ranker import Ranker, compute_probability
from litmine.extraction.relations import Relation
from litmine.extraction.schema import ExclusionReason
from litmine.text.sections import SectionType


def rank_interactions(
    index: PaperIndex,
    interactions: Sequence[Interaction],
    relations: Iterable[Relation],
    ranker: Ranker,
) -> list[Interaction]:
    """Return one paper's `interactions` in descending order of `relevance`, which this sets.

    In a full text, an interaction that is only background or is weak gets that `reason`.
    `relations` are all the paper's scored relations, including those below the threshold.
    """
    weights = ranker.full_text if index.has_long_body else ranker.abstract
    feature_rows = compute_interaction_features(index, interactions, relations)
    ranked = []
    for interaction, features in zip(interactions, feature_rows, strict=True):
        relevance = compute_probability(features, weights)
        support = compute_probability(features | dict.fromkeys(IDENTITY_FEATURES, 0), weights)
        lacks_support = index.has_long_body and support < ranker.min_support
        reason = interaction.reason or _find_exclusion_reason(index, interaction, lacks_support)
        ranked.append(replace(interaction, relevance=relevance, reason=reason))
    return sorted(ranked, key=lambda interaction: -(interaction.relevance or 0))


def _find_exclusion_reason(
    index: PaperIndex, interaction: Interaction, lacks_support: bool
) -> ExclusionReason | None:
    """A pair that the title or abstract asserts is never excluded, with or without the body."""
    if not index.is_full_text:
        return None
    indices = {index.get_index(relation.sentence) for relation in interaction.relations}
    own_sections = {index.sections[i] for i in indices if not index.is_background(i)}
    if not own_sections:
        return ExclusionReason.BACKGROUND
    if own_sections.isdisjoint(SUMMARY_SECTIONS) and (
        lacks_support or own_sections == {SectionType.METHODS}
    ):
        return ExclusionReason.WEAK
    return None


def compute_evidence_score(relations: Iterable[Relation]) -> float:
    """Sum squared scores, so that one confident asserted pair outweighs many uncertain ones."""
    best_scores: dict[tuple[str, str], float] = {}
    for relation in relations:
        if relation.is_interaction:
            keys = relation.a.key, relation.b.key
            best_scores[keys] = max(relation.score, best_scores.get(keys, 0))
    total = sum(score**2 for score in best_scores.values())
    return total / (2 + total)


def score_papers(papers: Iterable[DocumentContent], triage: Classifier) -> list[float]:
    """Return each paper's probability under the model `triage`."""
    text_field = triage.get_settings(TriageSettings).text
    rows = [get_triage_texts(text_field, paper) for paper in papers]
    return triage.probabilities(rows)[:, 0].tolist() if rows else []
