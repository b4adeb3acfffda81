"""Converting a paper's interactions to a row of `schema.MINED_PAPER`."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from litmine.classifiers.method.name_matching import find_method_mentions
from litmine.classifiers.triage.text_fields import get_abstract_texts
from litmine.corpus.schema import FULL_TEXT_BIT, compute_richness
from litmine.corpus.stored_document import StoredDocument
from litmine.entities.entity_linking import LinkedMention
from litmine.entities.protein_record import build_protein_record
from litmine.extraction.interactions import MAX_EVIDENCE_COUNT, Evidence, Interaction
from litmine.extraction.mentions import MentionSentence
from litmine.extraction.schema import CORPUS_FIELDS, MENTIONED_PROTEIN, compute_interaction_id

type Record = dict[str, Any]


def build_paper_record(
    paper: StoredDocument,
    sentences: Sequence[MentionSentence],
    interactions: Sequence[Interaction],
    score: float,
    evidence_score: float,
) -> Record:
    richness = compute_richness(passage.kind for passage in paper.passages)
    proteins = {
        key: build_protein_record(group) for key, group in group_mentions(sentences).items()
    }
    abstract = " ".join(get_abstract_texts(paper))
    method_mentions = [*find_method_mentions(paper.title or ""), *find_method_mentions(abstract)]
    return {name: getattr(paper, name) for name in CORPUS_FIELDS.names} | {
        "abstract": abstract,
        "full_text": richness >= FULL_TEXT_BIT,
        "score": score,
        "evidence_score": evidence_score,
        "pairs": [
            _build_pair_record(paper, interaction, proteins)
            for interaction in interactions
            if not interaction.reason
        ],
        "other_relations": [
            _build_pair_record(paper, interaction, proteins)
            | {"assertion": interaction.assertion.value, "reason": interaction.reason.value}
            for interaction in interactions
            if interaction.reason
        ],
        "proteins": [
            {name: protein[name] for name in MENTIONED_PROTEIN.names}
            for protein in proteins.values()
        ],
        "named_methods": sorted({mention.code for mention in method_mentions}),
    }


def group_mentions(sentences: Sequence[MentionSentence]) -> dict[str, list[LinkedMention]]:
    """Return the mentions of each protein key, the most often mentioned first."""
    mentions_by_key = defaultdict[str, list[LinkedMention]](list)
    for sentence in sentences:
        for mention in sentence.mentions:
            mentions_by_key[mention.key].append(mention)
    return dict(sorted(mentions_by_key.items(), key=lambda item: -len(item[1])))


def _build_pair_record(
    paper: StoredDocument, interaction: Interaction, proteins: Mapping[str, Record]
) -> Record:
    methods = [method._asdict() for method in interaction.methods]
    return {
        "id": compute_interaction_id(paper.id, *interaction.keys),
        "a": proteins[interaction.keys[0]],
        "b": proteins[interaction.keys[1]],
        "type": interaction.type.value,
        "enzyme": interaction.enzyme,
        "score": interaction.score,
        "relevance": interaction.relevance,
        "method": methods[0] if methods else None,
        "methods": methods,
        "sentences": len(interaction.evidence),
        "evidence": [
            _build_evidence_record(paper, evidence)
            for evidence in interaction.evidence[:MAX_EVIDENCE_COUNT]
        ],
    }


def _build_evidence_record(paper: StoredDocument, evidence: Evidence) -> Record:
    relation = evidence.relation
    passage = paper.passages[relation.sentence.passage_index]
    return {
        "text": relation.sentence.text,
        "score": relation.score,
        "a": [relation.a.start, relation.a.end],
        "b": [relation.b.start, relation.b.end],
        "kind": passage.kind,
        "section": passage.section,
        "panels": list(evidence.panels),
        "method": evidence.method and evidence.method._asdict(),
        "passage": relation.sentence.passage_index,
        "start": relation.sentence.start,
        "caption": evidence.caption,
    }
