"""The figure panels that each sentence of a paper describes or cites."""

from collections import defaultdict
from collections.abc import Sequence

from litmine.extraction.mentions import MentionSentence
from litmine.text.evidence import extract_figure_evidence
from litmine.text.figure_references import find_figure_references
from litmine.text.passage import SegmentedPassage


class FigureIndex:
    def __init__(self, passages: Sequence[SegmentedPassage]) -> None:
        self._panels = {
            panel.figure + panel.panel: panel for panel in extract_figure_evidence(passages)
        }
        self._spans_by_passage = defaultdict[int, list[tuple[int, int, str]]](list)
        for name, panel in self._panels.items():
            for excerpt in panel.caption + panel.fragment:
                self._spans_by_passage[excerpt.passage].append((excerpt.start, excerpt.end, name))

    def find_panels(self, sentence: MentionSentence) -> list[str]:
        """Return the panels whose caption or fragment overlaps `sentence`, then those it cites."""
        overlapping_panels = (
            name
            for start, end, name in self._spans_by_passage[sentence.passage_index]
            if start < sentence.end and sentence.start < end
        )
        cited_panels = map(str, find_figure_references(sentence.text))
        return list(dict.fromkeys([*overlapping_panels, *cited_panels]))

    def get_captions(self, panel_names: Sequence[str]) -> list[str]:
        """Return the distinct caption excerpts that describe `panel_names`."""
        panels = [self._panels[name] for name in panel_names if name in self._panels]
        return list(dict.fromkeys(excerpt.text for panel in panels for excerpt in panel.caption))
