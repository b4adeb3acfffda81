"""Split a text into segments, some of which are highlighted."""

from collections.abc import Iterable
from typing import NamedTuple


class Highlight(NamedTuple):
    start: int
    end: int
    kind: str
    """A CSS class: `protein`, `method` or `match`."""
    title: str = ""


class Segment(NamedTuple):
    text: str
    kind: str = ""
    title: str = ""


def split_segments(text: str, highlights: Iterable[Highlight]) -> list[Segment]:
    """Return segments that concatenate to `text`. In an overlap, the leftmost wins."""
    segments, offset = [], 0
    for start, end, kind, title in sorted(highlights, key=lambda item: (item.start, -item.end)):
        if start >= offset:
            segments += [Segment(text[offset:start]), Segment(text[start:end], kind, title)]
            offset = end
    return [*segments, Segment(text[offset:])]
