"""The figure panels of a document, each with its caption and its evidence fragment."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby

from litmine.text.caption_splitter import split_caption
from litmine.text.figure_references import PanelId, parse_figure_label
from litmine.text.fragments import ResultsSentence, assign_fragments
from litmine.text.passage import SegmentedPassage

_RESULTS_HEADING = re.compile(
    r"(?i)[\W\d]*(?:[IVX]+\W+)?(?:(?:experimental|methods and) )?(?:results?|findings)\b"
)
_NON_RESULTS_HEADING = re.compile(
    r"(?i)intro|background|method|material|experimental|discussion|conclu|acknowl"
)


@dataclass(frozen=True)
class Excerpt:
    """The characters `start:end` of the passage with index `passage`."""

    passage: int
    start: int
    end: int
    text: str


@dataclass
class PanelEvidence:
    """The field names are those of `export --format evidence`."""

    figure: str
    panel: str
    """A capital letter, or empty for the figure's title and for references to the entire figure."""
    caption: list[Excerpt] = field(default_factory=list)
    fragment: list[Excerpt] = field(default_factory=list)
    """The sentences of the Results section that describe this panel."""


def is_results_section(section: Sequence[str]) -> bool:
    return any(_RESULTS_HEADING.match(heading) for heading in section)


def extract_figure_evidence(passages: Sequence[SegmentedPassage]) -> list[PanelEvidence]:
    """Return the panels in caption order, followed by those that only the body text refers to."""
    panels: dict[PanelId, PanelEvidence] = {}

    def get_panel(panel_id: PanelId) -> PanelEvidence:
        return panels.setdefault(panel_id, PanelEvidence(*panel_id))

    def build_excerpt(passage_index: int, start: int, end: int) -> Excerpt:
        return Excerpt(passage_index, start, end, passages[passage_index].text[start:end])

    for index, figure in _iter_figure_captions(passages):
        for letters, start, end in split_caption(passages[index].text, passages[index].sentences):
            for letter in letters or [""]:
                get_panel(PanelId(figure, letter)).caption.append(build_excerpt(index, start, end))

    for _, indices in groupby(
        _find_results_paragraphs(passages), lambda index: passages[index].section
    ):
        excerpts = [
            build_excerpt(index, *span) for index in indices for span in passages[index].sentences
        ]
        sentences = [ResultsSentence(excerpt.text, excerpt.start == 0) for excerpt in excerpts]
        for excerpt, panel_ids in zip(excerpts, assign_fragments(sentences), strict=True):
            for panel_id in panel_ids:
                get_panel(panel_id).fragment.append(excerpt)
    return list(panels.values())


def _iter_figure_captions(passages: Sequence[SegmentedPassage]) -> Iterator[tuple[int, str]]:
    """Yield `(passage_index, figure)` for each caption whose label or first words name a figure."""
    for index, passage in enumerate(passages):
        prefix = passage.text[:30] if passage.text.lower().startswith("fig") else ""
        if passage.kind == "caption" and (figure := parse_figure_label(passage.label or prefix)):
            yield index, figure


def _find_results_paragraphs(passages: Sequence[SegmentedPassage]) -> list[int]:
    """Return the indices of the paragraphs under a Results heading.

    If there are none, return those outside the other standard sections, such as Methods.
    """
    sections = {
        index: passage.section
        for index, passage in enumerate(passages)
        if passage.kind == "paragraph"
    }
    return [index for index, section in sections.items() if is_results_section(section)] or [
        index
        for index, section in sections.items()
        if not (section and _NON_RESULTS_HEADING.search(section[0]))
    ]
