"""Synthetic papers whose mentions and relations come from patterns, and not from the models."""

import re

from litmine.classifiers.ppi.relation_types import RelationType
from litmine.corpus.stored_document import DocumentContent
from litmine.entities.entity_linking import LinkedMention
from litmine.extraction.assertion import Assertion
from litmine.extraction.interaction_ranking import rank_interactions
from litmine.extraction.interactions import merge_relations
from litmine.extraction.mentions import MentionSentence
from litmine.extraction.paper_index import PaperIndex
from litmine.extraction.ranker import Ranker
from litmine.extraction.relations import Relation
from litmine.text.passage import SegmentedPassage

_PROTEIN = re.compile(r"\b[A-Z][a-z]{2}\d\b")


def build_passage(section, text):
    """`section` is `title`, `abstract`, a figure's label, a heading, or empty for plain text."""
    if section in ("title", "abstract"):
        return SegmentedPassage.from_text(section, text)
    if section.startswith("Figure"):
        return SegmentedPassage.from_text("caption", text)._replace(label=section)
    return SegmentedPassage.from_text("paragraph", text)._replace(
        section=(section,) * bool(section)
    )


def rank_paper(*sections):
    """Return `(index, interactions)` for `(section, text)` items.

    A name such as `Abc1` is a protein. A sentence with `bind` relates its first two proteins.
    """
    passages = tuple(build_passage(*section) for section in sections)
    sentences, relations = [], []
    for passage_index, passage in enumerate(passages):
        for start, end in passage.sentences:
            text = passage.text[start:end]
            mentions = [
                LinkedMention(*match.span(), match[0], match[0], None, match.start())
                for match in _PROTEIN.finditer(text)
            ]
            sentences.append(sentence := MentionSentence(passage_index, start, end, text, mentions))
            if "bind" in text and len(mentions) > 1:
                pair = sorted(mentions[:2], key=lambda mention: mention.key)
                relations.append(
                    Relation(sentence, *pair, RelationType.BINDING, Assertion.ASSERTED, 0.8)
                )
    index = PaperIndex(DocumentContent(passages, ()), sentences)
    return index, rank_interactions(index, merge_relations(relations), relations, Ranker.open())
