"""Paragraph recovery from the line-wrapped text of a scanned or PDF-only PMC article."""

import re
import statistics
from collections.abc import Iterator

from litmine.sources.document import Document
from litmine.sources.line_joining import LineJoiner
from litmine.sources.section_headings import (
    REFERENCES_HEADING,
    is_conventional_heading,
)

_SENTENCE_END = re.compile(r"[.?!:][\"'”)\]]*$")
_SHORT_LINE_FRACTION = 0.7
"""A line that ends a sentence ends a paragraph if it is below this fraction of the median."""


def add_scanned_text(document: Document, text: str, section: tuple[str, ...]) -> None:
    """Add the headings and paragraphs of `text` to `document`, except the reference list."""
    lines = [" ".join(line.split()) for line in text.splitlines()]
    joiner, path, in_references = LineJoiner(lines), section, False
    for block in _iter_blocks(lines):
        paragraph = joiner.join_lines(block)
        if REFERENCES_HEADING.fullmatch(paragraph):
            in_references = True
            document.count_left_out("reference_list")
        elif is_conventional_heading(paragraph):
            in_references, path = False, (paragraph,)
            document.add_passage("heading", paragraph, path)
        elif not in_references:
            document.add_passage("paragraph", paragraph, path)


def _iter_blocks(lines: list[str]) -> Iterator[list[str]]:
    """Yield the lines of each heading and paragraph. A blank line within a sentence is ignored."""
    short_length = _SHORT_LINE_FRACTION * statistics.median([*map(len, filter(None, lines))] or [0])
    block: list[str] = []
    follows_blank_line = False
    for line in lines:
        if line and block:
            previous_line = block[-1]
            is_separated = follows_blank_line or (
                len(previous_line) < short_length and bool(_SENTENCE_END.search(previous_line))
            )
            is_continuation = not _SENTENCE_END.search(previous_line) and (
                line[0].islower() or previous_line.endswith("-")
            )
            if (
                is_conventional_heading(line)
                or is_conventional_heading(previous_line)
                or (is_separated and not is_continuation)
            ):
                yield block
                block = []
        block += filter(None, [line])
        follows_blank_line = not line
    if block:
        yield block
