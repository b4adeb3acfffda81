"""Assembly of a PDF's blocks into headings, captions and paragraphs that may span pages."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from litmine.sources.pdf.layout import (
    Block,
    BodyStyle,
    build_blocks,
    is_same_size,
    sort_by_reading_order,
)
from litmine.sources.pdf.lines import Line
from litmine.sources.section_headings import is_conventional_heading

CAPTION_LABEL = re.compile(
    r"(?P<name>(?:(?i:supplement(?:ary|al)|extended data) )?(?i:fig(?:ure|\.)?|f i g u r e|table"
    r"|t a b l e)) ?(?P<number>S?\d{1,2}|[IVX]{1,4}\b)(?: ?[.:|\u2013\u2014](?!\d) ?|$| (?=[A-Z(]))"
)
_SENTENCE_END = re.compile(r"(?<!\bal)(?<!\bFig)(?<!\be\.g)[.?!][\"'”’)]*(?: \[[^\]]*\])?$")
_CONTINUATION_NOTICE = re.compile(
    r"(?i)\(?(?:(?:fig\w*\.?|table) ?\d+\.? (?:\| )?)?\(?(?:legend )?"
    r"cont(?:inued|\.|’d)(?: on (?:the )?(?:next|following) page)?\)?\.?"
)
_DOI_LINE = re.compile(r"(?i)(?:doi: ?)?(?:https?://(?:dx\.)?doi\.org/)?10\.\d{4,}/\S+")
_PLAIN_WORD = re.compile(r"\b[a-z]{2,}\b")
_MIN_PROSE_LINE_LENGTH = 22
_MAX_HEADING_LINES = 4
_MAX_INTERRUPTION = 40
"""The number of paragraphs that may lie between the two parts of an interrupted one."""


@dataclass(slots=True)
class Paragraph:
    kind: Literal["heading", "paragraph", "caption"]
    lines: list[Line]
    page_index: int

    @property
    def size(self) -> float:
        return self.lines[0].size

    @property
    def is_complete(self) -> bool:
        return bool(_SENTENCE_END.search(self.lines[-1].text))


def build_paragraphs(pages: list[list[Line]], body: BodyStyle) -> tuple[list[Paragraph], int]:
    """Return (the paragraphs in reading order, the number of omitted table and figure lines)."""
    paragraphs: list[Paragraph] = []
    omitted_count = 0
    for page_index, lines in enumerate(pages):
        lines = [  # noqa: PLW2901
            line
            for line in lines
            if not (_CONTINUATION_NOTICE.fullmatch(line.text) or _is_doi_line(line, body))
        ]
        blocks = [block for block in build_blocks(lines, body) if _is_text_block(block, body)]
        omitted_count += len(lines) - sum(len(block.lines) for block in blocks)
        for block in sort_by_reading_order(blocks):
            for index, paragraph_lines in enumerate(_split_block(block)):
                paragraph = Paragraph(_classify(paragraph_lines, body), paragraph_lines, page_index)
                if index == 0 and (start := _find_paragraph_start(paragraphs, paragraph, body)):
                    start.lines += paragraph_lines
                else:
                    paragraphs.append(paragraph)
    return paragraphs, omitted_count


def _is_doi_line(line: Line, body: BodyStyle) -> bool:
    """Return whether `line` is only a DOI in small print, as follows the captions of some PDFs."""
    return line.size < body.size and bool(_DOI_LINE.fullmatch(line.text))


def _is_text_block(block: Block, body: BodyStyle) -> bool:
    """Return whether `block` is prose, a heading or a caption, not table cells or figure labels."""
    first_line, line_count = block.lines[0], len(block.lines)
    text = " ".join(line.text for line in block.lines)
    if CAPTION_LABEL.match(first_line.text):
        return True
    if is_conventional_heading(first_line.text) and not first_line.text.endswith(":"):
        return True
    is_body_size = is_same_size(first_line.size, body.size)
    is_heading_shaped = line_count <= _MAX_HEADING_LINES or first_line.size > 1.5 * body.size
    if is_heading_shaped and (is_body_size or first_line.size > body.size):
        return bool(re.search(r"[^\W\d]{4}", text) or (is_body_size and text.endswith(".")))
    word_count = len(_PLAIN_WORD.findall(text))
    if line_count == 1:
        return word_count >= 5 or (word_count > 0 and text.endswith("."))
    if line_count > _MAX_HEADING_LINES and _is_table_column(block):
        return False
    mean_length = (len(text) - len(block.lines[-1].text)) / (line_count - 1)
    return word_count >= line_count and mean_length >= _MIN_PROSE_LINE_LENGTH


def _is_table_column(block: Block) -> bool:
    """Return whether most lines of `block` end early, though few of them end a sentence."""
    short_lines = [
        line
        for line in block.lines
        if line.right - line.left < 0.7 * (block.right - block.left)
        and not _SENTENCE_END.search(line.text)
    ]
    sentence_count = sum(". " in f"{line.text} " for line in block.lines)
    return 2 * len(short_lines) > len(block.lines) > 6 * sentence_count


def _split_block(block: Block) -> Iterator[list[Line]]:
    """Yield the lines of each heading and paragraph of `block`. A caption is not split."""
    lines = [block.lines[0]]
    for index, line in enumerate(block.lines[1:], 1):
        previous = lines[-1]
        neighbours = block.lines[max(0, index - 3) : index + 2]
        first_word_width = (
            (line.right - line.left) * (len(line.text.split()[0]) + 2) / len(line.text)
        )
        ends_early = previous.right + first_word_width < max(other.right for other in neighbours)
        is_indented = line.left > previous.left + 0.6 * line.size
        changes_font = line.fonts.isdisjoint(previous.fonts)
        if CAPTION_LABEL.match(lines[0].text):
            is_boundary = bool(
                CAPTION_LABEL.match(line.text) and _SENTENCE_END.search(previous.text)
            )
        elif _SENTENCE_END.search(previous.text):
            is_boundary = ends_early or is_indented or changes_font
        else:
            is_boundary = not line.text[0].islower() and (
                (len(lines) == 1 and is_conventional_heading(previous.text))
                or (ends_early and is_conventional_heading(line.text))
                or (changes_font and (ends_early or len(lines) <= _MAX_HEADING_LINES))
            )
        if is_boundary:
            yield lines
            lines = []
        lines.append(line)
    yield lines


def _classify(lines: list[Line], body: BodyStyle) -> Literal["heading", "paragraph", "caption"]:
    first_line, last_text = lines[0], lines[-1].text
    if CAPTION_LABEL.match(first_line.text):
        return "caption"
    is_table_label = last_text.endswith(":") and first_line.size < 0.9 * body.size
    if len(lines) == 1 and is_conventional_heading(last_text) and not is_table_label:
        return "heading"
    is_body_size = is_same_size(first_line.size, body.size)
    is_larger = first_line.size > body.size and not is_body_size
    has_body_font = any(line.font == body.font for line in lines)
    is_distinct = is_larger or (not has_body_font and first_line.size > 0.9 * body.size)
    is_short = len(lines) <= _MAX_HEADING_LINES and sum(len(line.text) for line in lines) < 250
    is_sentence = last_text.endswith((".", ",", "-")) or re.match(r"[a-z]+\b ", first_line.text)
    if (first_line.font, first_line.size) in body.text_styles and first_line.size < 1.3 * body.size:
        return "paragraph"
    return "heading" if is_distinct and is_short and not is_sentence else "paragraph"


def _find_paragraph_start(
    paragraphs: list[Paragraph], continuation: Paragraph, body: BodyStyle
) -> Paragraph | None:
    """Return the paragraph or caption that `continuation` continues, or None.

    Captions may be set in the body's size. An interrupted body paragraph then takes precedence.
    """
    recent = paragraphs[-_MAX_INTERRUPTION:]
    if is_same_size(continuation.size, body.size):
        body_paragraphs = [paragraph for paragraph in recent if paragraph.kind != "caption"]
        if start := _find_interrupted_paragraph(body_paragraphs, continuation):
            return start
        recent = recent[-1:]
    return _find_interrupted_paragraph(recent, continuation)


def _find_interrupted_paragraph(
    paragraphs: list[Paragraph], continuation: Paragraph
) -> Paragraph | None:
    """Return the paragraph that a column, page, figure or box separates from `continuation`."""
    if continuation.kind != "paragraph":
        return None
    first_line = continuation.lines[0]
    starts_in_lowercase = bool(re.match(r"[a-z]+\b", first_line.text))
    for paragraph in reversed(paragraphs):
        if paragraph.kind == "heading":
            if not starts_in_lowercase and is_conventional_heading(paragraph.lines[0].text):
                return None
            continue
        last_line = paragraph.lines[-1]
        if not is_same_size(last_line.size, first_line.size):
            continue
        if paragraph.kind == "caption" and paragraph is paragraphs[-1]:
            is_below = 0 < first_line.baseline - last_line.baseline < 2.2 * first_line.size
            if is_below and len(paragraph.lines) <= 3:  # the text under a caption's title
                return paragraph
        if not any(first_line.fonts & line.fonts for line in paragraph.lines[-2:]):
            continue
        # A table's cells or a figure's labels may be set like the body text.
        if len(last_line.text) < _MIN_PROSE_LINE_LENGTH and len(paragraph.lines) == 1:
            continue
        if not paragraph.is_complete and (starts_in_lowercase or _ends_with_full_line(paragraph)):
            return paragraph
        if paragraph.kind == "paragraph" and not starts_in_lowercase:
            return None
    return None


def _ends_with_full_line(paragraph: Paragraph) -> bool:
    widths = [line.right - line.left for line in paragraph.lines[-2:]]
    return widths[-1] > 0.75 * widths[0] and len(paragraph.lines[-1].text) >= 30
