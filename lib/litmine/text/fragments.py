"""Evidence fragments: the sentences of the Results section that describe each figure panel.

A fragment extends in both directions from a sentence that refers to the panel, as in Burns et al.,
with cue words in place of their discourse tagger. Backward, it includes the experiment's goal and
method and stops at background. Forward, it includes results and stops where the next experiment
begins. Every sentence between two references to the same panel belongs to that panel.
"""

import re
from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

from litmine.text.figure_references import PanelId, find_figure_references


class DiscourseRole(Enum):
    BACKGROUND = auto()
    GOAL = auto()
    METHOD = auto()
    RESULT = auto()
    IMPLICATION = auto()


class ResultsSentence(NamedTuple):
    text: str
    starts_paragraph: bool


_INVESTIGATION_VERBS = (
    r"(?:examin|test|investigat|determin|ask|analy[sz]|assess|explor|address|evaluat|sought|wonder"
    r"|wanted|wished|decid|confirm|verif|stud|check|compar|attempt|set out|characteri[sz]|search)"
)
_ROLE_CUES = {
    DiscourseRole.IMPLICATION: (
        r"^(?:(?:taken )?together|collectively|overall|in (?:summary|conclusion)"
        r"|(?:thus|hence|therefore)\b(?!\W+we\b)|we (?:\w+ )?conclude|(?:these|this|our|the) "
        r"(?:\w+ ){0,2}(?:suggest|indicat|demonstrat|show|impl|support|confirm|reveal))"
    ),
    DiscourseRole.GOAL: (
        r"^(?:(?:\w+\s*, )?(?:in order |in an? \w+ )?to (?!our|date|this)|next\b|having\b)"
        rf"|\bwe (?:\w+ ){{0,2}}{_INVESTIGATION_VERBS}|\bwe next\b|\bwhether\b"
    ),
    DiscourseRole.BACKGROUND: (
        r"\bet al\b|\b(?:19|20)\d\d[a-z]?\s*[);]"
        r"|[(\[]\s*\d{1,3}(?:\s*[,\u2013-]\s*\d{1,3})*\s*[)\]]"
        r"|\b(?:ha(?:s|ve) been|is known|are known|previous(?:ly)?|recent(?:ly)?"
        r"|hypothesi[sz]\w+|possib\w+)\b"
    ),
    DiscourseRole.METHOD: (
        r"\bwe (?:\w+ )?(?!found|observed|detected|noted|noticed|identified)\w+ed\b"
        r"|\bw(?:as|ere) (?:\w+ )?(?:(?:co-?)?transfect|incubat|treat|us|perform|subject|generat"
        r"|construct|prepar|stimulat|analy[sz]|lys|immunoprecipitat|measur|examin|test|assay"
        r"|cultur|isolat|prob)ed\b"
    ),
}
_ROLE_PATTERNS = {role: re.compile(cues, re.IGNORECASE) for role, cues in _ROLE_CUES.items()}
_EXPERIMENT_START_ROLES = (DiscourseRole.BACKGROUND, DiscourseRole.GOAL, DiscourseRole.METHOD)
_RESULT_CUE = re.compile(
    r"(?i)\b(?:data )?not shown|\bwe (?:found|observed)|\b(?:showed|revealed)\b"
)


def _classify_role(text: str) -> DiscourseRole:
    """Return the first role whose cues match `text`. Method and result cues override background."""
    for role, pattern in _ROLE_PATTERNS.items():
        if pattern.search(text):
            if role is DiscourseRole.BACKGROUND and _ROLE_PATTERNS[DiscourseRole.METHOD].search(
                text
            ):
                return DiscourseRole.METHOD
            return (
                DiscourseRole.RESULT
                if role is DiscourseRole.BACKGROUND and _RESULT_CUE.search(text)
                else role
            )
    return DiscourseRole.RESULT


def assign_fragments(sentences: Sequence[ResultsSentence]) -> list[list[PanelId]]:
    """Return, for each of the `sentences` of one section, the panels whose fragment contains it."""
    sentence_panels = [find_figure_references(sentence.text) for sentence in sentences]
    roles = [_classify_role(sentence.text) for sentence in sentences]
    # An anchor is a sentence with an explicit figure reference.
    anchor_indices = [index for index, panels in enumerate(sentence_panels) if panels]
    for previous_anchor, next_anchor in zip(
        [-1, *anchor_indices], [*anchor_indices, len(sentences)], strict=True
    ):
        gap = range(previous_anchor + 1, next_anchor)
        previous_panels = sentence_panels[previous_anchor] if previous_anchor >= 0 else []
        next_panels = sentence_panels[next_anchor] if next_anchor < len(sentences) else []
        if shared_panels := [panel for panel in previous_panels if panel in next_panels]:
            sentence_panels[gap.start : gap.stop] = [shared_panels] * len(gap)
            continue
        boundaries = (
            index
            for index in gap
            if sentences[index].starts_paragraph or roles[index] in _EXPERIMENT_START_ROLES
        )
        boundary = next(boundaries, next_anchor) if previous_panels else 0
        sentence_panels[gap.start : boundary] = [previous_panels] * (boundary - gap.start)
        for index in reversed(range(boundary, next_anchor) if next_panels else ()):
            if not _is_same_experiment(
                roles[index], roles[index + 1], sentences[index + 1].starts_paragraph
            ):
                break
            sentence_panels[index] = next_panels
    return sentence_panels


def _is_same_experiment(
    role: DiscourseRole, next_role: DiscourseRole, crosses_paragraph: bool
) -> bool:
    """Return whether a sentence with `role` describes the same experiment as the next sentence."""
    if next_role is DiscourseRole.GOAL:
        return role is DiscourseRole.GOAL
    return role in (DiscourseRole.GOAL, DiscourseRole.METHOD) or (
        role is DiscourseRole.RESULT and not crosses_paragraph
    )
