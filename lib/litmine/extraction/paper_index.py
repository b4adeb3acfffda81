"""What the steps that rank interactions and assign methods look up about a paper's sentences."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache, cached_property

from litmine.classifiers.method.name_matching import find_method_mentions
from litmine.corpus.stored_document import DocumentContent
from litmine.extraction.figures import FigureIndex
from litmine.extraction.interactions import Interaction
from litmine.extraction.mentions import MentionSentence
from litmine.text.attribution import cites_earlier_work, reports_own_work
from litmine.text.figure_references import find_figure_references
from litmine.text.sections import SectionType, classify_sections

SUMMARY_SECTIONS = SectionType.TITLE, SectionType.ABSTRACT
_NON_RESULT_SECTIONS = SectionType.INTRODUCTION, SectionType.METHODS, SectionType.DISCUSSION
_MIN_BODY_SENTENCES = 40
"""A plain text file has only paragraphs, so its length tells an article from an abstract."""


class PaperIndex:
    """A sentence is identified by its index in `sentences`. Tables are computed when first used."""

    def __init__(self, paper: DocumentContent, sentences: Sequence[MentionSentence]) -> None:
        self.paper, self.sentences = paper, sentences
        self._background_flags: dict[int, bool] = {}
        self._find_caption_codes = cache(_find_method_codes)

    @cached_property
    def _indices(self) -> dict[tuple[int, int], int]:
        return {sentence[:2]: index for index, sentence in enumerate(self.sentences)}

    def get_index(self, sentence: MentionSentence) -> int:
        return self._indices[sentence[:2]]

    @cached_property
    def sections(self) -> list[SectionType]:
        """The section of each sentence."""
        passage_sections = classify_sections(self.paper.passages)
        return [passage_sections[sentence.passage_index] for sentence in self.sentences]

    @cached_property
    def has_long_body(self) -> bool:
        body_size = sum(section not in SUMMARY_SECTIONS for section in self.sections)
        return body_size >= _MIN_BODY_SENTENCES

    @cached_property
    def is_full_text(self) -> bool:
        """Whether the body is long, or has an introduction and another section."""
        body_sections = set(self.sections).difference(SUMMARY_SECTIONS)
        return self.has_long_body or body_sections > {SectionType.INTRODUCTION}

    @cached_property
    def figures(self) -> FigureIndex:
        return FigureIndex(self.paper.passages)

    @cached_property
    def method_codes(self) -> list[list[str]]:
        """The codes of the detection methods that each sentence names."""
        return [_find_method_codes(sentence.text) for sentence in self.sentences]

    @cached_property
    def method_frequencies(self) -> Counter[str]:
        """The number of sentences that name each method."""
        return Counter(code for codes in self.method_codes for code in codes)

    def find_caption_methods(self, panels: Sequence[str]) -> list[str]:
        """Return a code for each method that each distinct caption excerpt of `panels` names."""
        return [
            code
            for caption in self.figures.get_captions(panels)
            for code in self._find_caption_codes(caption)
        ]

    @cached_property
    def sentences_by_key(self) -> dict[str, set[int]]:
        """The sentences that mention each protein."""
        indices_by_key = defaultdict[str, set[int]](set)
        for index, sentence in enumerate(self.sentences):
            for mention in sentence.mentions:
                indices_by_key[mention.key].add(index)
        return indices_by_key

    def find_co_mentions(self, interaction: Interaction) -> set[int]:
        """Return the sentences that mention both proteins or, for a homodimer, that state it."""
        first_key, second_key = interaction.keys
        if first_key == second_key:
            return {self.get_index(relation.sentence) for relation in interaction.relations}
        return self.sentences_by_key[first_key] & self.sentences_by_key[second_key]

    def is_summary(self, index: int) -> bool:
        """Return whether the sentence is in the title or abstract, or in a short plain text."""
        passage = self.paper.passages[self.sentences[index].passage_index]
        is_plain_text = passage.kind == "paragraph" and not passage.section
        return self.sections[index] in SUMMARY_SECTIONS or (is_plain_text and not self.is_full_text)

    def is_result(self, index: int) -> bool:
        """Return whether the sentence is in a section that reports results, and not background."""
        return self.sections[index] not in _NON_RESULT_SECTIONS and not self.is_background(index)

    def is_background(self, index: int) -> bool:
        """Return whether the sentence is in the introduction or cites earlier work.

        A title, an abstract, or a sentence that claims a result or refers to a figure never is.
        """
        if index not in self._background_flags:
            section, text = self.sections[index], self.sentences[index].text
            self._background_flags[index] = (
                section not in SUMMARY_SECTIONS
                and (section is SectionType.INTRODUCTION or cites_earlier_work(text))
                and not reports_own_work(text)
                and (section is SectionType.INTRODUCTION or not find_figure_references(text))
            )
        return self._background_flags[index]


def _find_method_codes(text: str) -> list[str]:
    """Return the distinct codes of the detection methods that `text` names, in order."""
    return list(dict.fromkeys(mention.code for mention in find_method_mentions(text)))
