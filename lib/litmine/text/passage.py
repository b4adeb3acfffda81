"""A passage that has been split into sentences."""

from typing import NamedTuple

from litmine.sources.document import EntityAnnotation, PassageKind
from litmine.text.offsets import Span


class SegmentedPassage(NamedTuple):
    """The offsets in `mentions` and `sentences` count the characters of `text`."""

    kind: PassageKind
    section: tuple[str, ...]
    """The enclosing section headings, outermost first."""
    label: str | None
    """The name of a caption's figure or table, such as `Figure 2`."""
    text: str
    mentions: tuple[EntityAnnotation, ...]
    sentences: tuple[Span, ...]

    @classmethod
    def from_text(cls, kind: PassageKind, text: str) -> SegmentedPassage:
        """Split `text` into sentences. The passage has no section, label or mentions."""
        from litmine.text.segmentation import sentence_spans  # noqa: PLC0415 (Numba is slow)

        return cls(kind, (), None, text, (), tuple(sentence_spans(text)))
