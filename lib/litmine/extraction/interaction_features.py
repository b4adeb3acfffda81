"""The features by which a paper's interactions are ranked."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from math import log, log1p

from litmine.classifiers.ppi.relation_types import RelationType
from litmine.entities.mention_types import MentionType
from litmine.extraction.assertion import Assertion
from litmine.extraction.interactions import Interaction
from litmine.extraction.method_features import is_readout
from litmine.extraction.paper_index import PaperIndex
from litmine.extraction.ranker import Features
from litmine.extraction.relations import Relation
from litmine.text.sections import SectionType

IDENTITY_FEATURES = "unlinked", "group", "homodimer"
"""These say whether a database could record the pair, and not how well the paper supports it."""
_BINDING_CUE = re.compile(r"(?i)interact|\bbind|\bbound\b|associat|precipitat|pull")
_PARALOG_PREFIX_LENGTH = 3
"""Symbols with such a common prefix, as SMAD2 and SMAD3 have, are often only listed together."""
_RELATIVE_FEATURES = "statements", "own_statements", "co_mentions", "assay_co_mentions"
"""These also get a feature for their distance from the paper's highest value."""


def compute_interaction_features(
    index: PaperIndex, interactions: Sequence[Interaction], relations: Iterable[Relation]
) -> list[Features]:
    """Return the features of each of one paper's `interactions`.

    `relations` also has those below the threshold, which add to a pair's support.
    """
    if not interactions:
        return []
    relations_by_keys = defaultdict[tuple[str, str], list[Relation]](list)
    for relation in relations:
        relations_by_keys[relation.a.key, relation.b.key].append(relation)
    proteins = _ProteinStatistics(index)
    rows = [
        _compute_statement_features(index, relations_by_keys[interaction.keys])
        | _compute_co_mention_features(index, interaction)
        | proteins.compute_features(interaction)
        | {
            "score": interaction.score,
            "modification": interaction.type is RelationType.MODIFICATION,
        }
        for interaction in interactions
    ]
    for name in _RELATIVE_FEATURES:
        maximum = max(row[name] for row in rows)
        for row in rows:
            row[f"{name}.relative"] = row[name] - maximum
    return rows


def _compute_statement_features(index: PaperIndex, relations: Sequence[Relation]) -> Features:
    """Sum the best score of each sentence that asserts the pair, overall and by its context."""
    scores, negated_indices = dict[int, float](), set[int]()
    for relation in relations:
        sentence_index = index.get_index(relation.sentence)
        if relation.is_interaction:
            scores[sentence_index] = max(relation.score, scores.get(sentence_index, 0))
        elif relation.assertion is Assertion.NEGATED:
            negated_indices.add(sentence_index)
    names = "statements", "own_statements", "cited_statements", "figures", "assays", "binding_cues"
    totals = dict.fromkeys([*names, *(f"statements.{section}" for section in SectionType)], 0.0)
    for sentence_index, score in scores.items():
        sentence = index.sentences[sentence_index]
        totals["statements"] += score
        totals[f"statements.{index.sections[sentence_index]}"] += score
        if index.is_background(sentence_index):
            totals["cited_statements"] += score
        else:
            totals["own_statements"] += score
            totals["figures"] += score * bool(index.figures.find_panels(sentence))
            totals["assays"] += score * _names_assay(index, sentence_index)
            totals["binding_cues"] += score * bool(_BINDING_CUE.search(sentence.text))
    totals["negations"] = len(negated_indices)
    return {name: log1p(total) for name, total in totals.items()}


def _names_assay(index: PaperIndex, sentence_index: int) -> bool:
    return not all(map(is_readout, index.method_codes[sentence_index]))


def _compute_co_mention_features(index: PaperIndex, interaction: Interaction) -> Features:
    """Count the sentences that mention both proteins, whatever the relation model makes of them."""
    indices = index.find_co_mentions(interaction)
    section_counts = Counter(index.sections[sentence_index] for sentence_index in indices)
    counts = {
        "co_mentions": len(indices),
        "assay_co_mentions": sum(_names_assay(index, i) for i in indices),
        **{f"co_mentions.{section}": section_counts[section] for section in SectionType},
    }
    return {name: log1p(count) for name, count in counts.items()}


class _ProteinStatistics:
    def __init__(self, index: PaperIndex) -> None:
        self._index = index
        self._max_frequency = max(map(len, index.sentences_by_key.values()))
        is_linked = [bool(m.entry) for sentence in index.sentences for m in sentence.mentions]
        self._linked_fraction = sum(is_linked) / len(is_linked)
        self._section_keys = defaultdict[SectionType, set[str]](set)
        for sentence, section in zip(index.sentences, index.sections, strict=True):
            self._section_keys[section].update(mention.key for mention in sentence.mentions)

    def compute_features(self, interaction: Interaction) -> Features:
        mentions = interaction.relations[0].a, interaction.relations[0].b
        rarer, commoner = sorted(len(self._index.sentences_by_key[m.key]) for m in mentions)
        symbols = [m.entry.symbol if m.entry else m.name for m in mentions]
        prefixes = {symbol[:_PARALOG_PREFIX_LENGTH].casefold() for symbol in symbols}
        is_homodimer = mentions[0].key == mentions[1].key
        return {
            "rarer_protein": log(rarer / self._max_frequency),
            "commoner_protein": log(commoner / self._max_frequency),
            "overlap": len(self._index.find_co_mentions(interaction)) / rarer,
            **{
                f"proteins.{section}": sum(m.key in self._section_keys[section] for m in mentions)
                for section in (SectionType.TITLE, SectionType.ABSTRACT, SectionType.METHODS)
            },
            # In a paper about an organism outside the dictionary, an unlinked name is no defect.
            "unlinked": self._linked_fraction * any(not m.entry for m in mentions),
            "group": any(m.type is not MentionType.PROTEIN for m in mentions),
            "homodimer": is_homodimer,
            "paralogs": not is_homodimer and len(prefixes) == 1,
        }
