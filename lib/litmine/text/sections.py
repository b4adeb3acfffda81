"""The part of a paper that each passage belongs to, such as its introduction or its results."""

import re
from collections.abc import Sequence
from enum import StrEnum, auto

from litmine.text.evidence import is_results_section
from litmine.text.passage import SegmentedPassage


class SectionType(StrEnum):
    TITLE = auto()
    ABSTRACT = auto()
    INTRODUCTION = auto()
    METHODS = auto()
    RESULTS = auto()
    RESULTS_HEADING = auto()
    CAPTION = auto()
    DISCUSSION = auto()


_TYPE_BY_KIND = {
    "title": SectionType.TITLE,
    "abstract": SectionType.ABSTRACT,
    "caption": SectionType.CAPTION,
}
_HEADING_PATTERNS = {
    SectionType.INTRODUCTION: re.compile(
        r"(?i)[\W\d]*(?:[IVX]+\W+)?(?:intro(?:duction)?|background)\b"
    ),
    SectionType.METHODS: re.compile(
        r"(?i)[\W\d]*(?:\w+\W+){0,3}(?:methods?|methodology|materials?|procedures?)\b"
        r"|[\W\d]*experimental(?: section| design)?\W*$"
    ),
    SectionType.DISCUSSION: re.compile(r"(?i)[\W\d]*(?:\w+\W+)?(?:discuss|conclu)"),
}


def classify_sections(passages: Sequence[SegmentedPassage]) -> list[SectionType]:
    """Return the type of each passage. Body text under no standard heading counts as results.

    If the paper has a Results heading, the paragraphs before any heading are its introduction.
    """
    is_preamble = any(is_results_section(p.section) for p in passages if p.kind == "paragraph")
    section_types = []
    for passage in passages:
        if not (section_type := _TYPE_BY_KIND.get(passage.kind)):
            is_preamble &= not passage.section
            section_type = SectionType.INTRODUCTION if is_preamble else _classify_body(passage)
        section_types.append(section_type)
    return section_types


def _classify_body(passage: SegmentedPassage) -> SectionType:
    if passage.section and not is_results_section(passage.section):
        for section_type, pattern in _HEADING_PATTERNS.items():
            if pattern.match(passage.section[0]):
                return section_type
    return SectionType.RESULTS_HEADING if passage.kind == "heading" else SectionType.RESULTS
