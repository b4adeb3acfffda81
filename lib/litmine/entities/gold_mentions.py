"""The records of sentences with gold mentions, which the tagger is trained and scored on."""

from enum import StrEnum
from typing import NamedTuple

from litmine.entities.mention_types import MentionType


class Convention(StrEnum):
    """What a corpus annotates. The members are in order of preference for `tag_documents`."""

    NAMES = "names"
    """The names of proteins, families and complexes."""
    PROTEINS = "proteins"
    """The names of single proteins only, as in the BioNLP GE task."""
    PHRASES = "phrases"
    """Whole noun phrases, such as `human p53 gene`, as in BC2GM. Assumed of every IOB file."""
    CAPTIONS = "captions"
    """The names of an experiment's entities only, as in SourceData."""


class GoldSpan(NamedTuple):
    start: int
    end: int
    types: frozenset[MentionType]
    """The mention has one of these types. If it is every type, the span may be no mention."""


class AnnotatedSentence(NamedTuple):
    document: str
    """A PMID or another identifier. It is empty for IOB files, which have no documents."""
    text: str
    spans: list[GoldSpan]
    """They can overlap. The earlier one has priority."""
    convention: Convention
    annotated_types: frozenset[MentionType]
    """The types that the corpus annotates. Text outside `spans` can have any other type."""
