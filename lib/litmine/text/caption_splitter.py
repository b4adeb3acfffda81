"""Splitting a figure caption into the subcaptions of its panels.

As in Burns et al., a subcaption runs from the sentence that contains a panel marker to the next
such sentence. Marker letters must follow the alphabet from A. Other letters are cross-references.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from litmine.text.offsets import Span
from litmine.text.segmentation import sentence_spans

_DASHES = "-\u2010\u2011\u2012\u2013\u2014\u2212"
_LETTER = r"[A-Za-z](?:['\u2032\u2033]+)?(?![^\W_])"
_LETTER_LIST = rf"{_LETTER}(?:\s*(?:[{_DASHES}&+/]|,\s*(?:and\b)?|and\b|to\b)\s*{_LETTER})*"
_BRACKETED_MARKER = re.compile(
    rf"[(\[]\s*(?:[Pp]anels?\s+)?({_LETTER_LIST})\s*(?:[,;:]\s*[a-z ]{{3,20}})?[.]?[)\]]"
)
_LEADING_MARKER = re.compile(
    rf"(?:Panels?\s+)?({_LETTER_LIST})(?:\s*[.,:)\]]|\s+(?=[^\Wa-z]|[a-z]+[A-Z0-9]))"
)
_BARE_MARKER = re.compile(rf"(?<=[\w)] )(?=[A-Z])({_LETTER_LIST})[.)]? (?=[A-Z][a-z]{{3}})")
"""A marker after a sentence with no final period: `Scale bar, 10 μm C Quantification of`."""
_CLAUSE_END = re.compile(r"[.;:]\s+|\.(?=\()|\n\n")
_CROSS_REFERENCE_PREFIX = re.compile(
    r"(?i)\b(?:in|of|from|as|see|for|to|with|than|panels?|figs?\.?|figures?)\s*\d*\s*$"
)
_CAPITALIZED_WORD = re.compile(r"\s+[A-Z][a-z]")
_ABBREVIATION = re.compile(r"[A-Za-z]\.(?:[a-z]\.|\s[a-z]{3,}\b)")
_MAX_SKIPPED_LETTERS = 4
_LETTER_LIST_ITEM = re.compile(rf"([{_DASHES}]|\bto\b)?\s*\b([A-Za-z])\b")


class Subcaption(NamedTuple):
    panels: str
    """The letters of the panels that it describes. Empty for the text before the first marker."""
    start: int
    end: int


class _PanelMarker(NamedTuple):
    start: int
    letters: str
    precedes_text: bool
    """True for `(A) Cells were...`, and false for a marker inside a sentence."""
    is_lowercase: bool
    weight: int
    """The confidence that it is a panel marker: 1 (weak) or 2 (strong)."""


def _expand_letter_list(letter_list: str) -> str:
    """Return the distinct capitals that `letter_list` denotes: `ABCE` for `a-c and e`."""
    letters = ""
    for range_separator, letter in _LETTER_LIST_ITEM.findall(letter_list):
        first_code = ord(letters[-1]) + 1 if range_separator and letters else ord(letter.upper())
        letters += "".join(map(chr, range(first_code, ord(letter.upper()) + 1)))
    return "".join(dict.fromkeys(letters))


def _iter_candidate_markers(text: str, sentences: Sequence[Span]) -> Iterator[_PanelMarker]:
    clause_starts = {
        0,
        *(start for start, _ in sentences),
        *(match.end() for match in _CLAUSE_END.finditer(text)),
    }
    for start in clause_starts:
        is_cross_reference = _CROSS_REFERENCE_PREFIX.search(text, max(0, start - 9), start)
        match = _LEADING_MARKER.match(text, start)
        if match and not (is_cross_reference or _ABBREVIATION.match(text, start)):
            yield _PanelMarker(start, _expand_letter_list(match[1]), True, match[1][0].islower(), 2)
    for match in _BARE_MARKER.finditer(text):
        if not _CROSS_REFERENCE_PREFIX.search(text, max(0, match.start() - 12), match.start()):
            yield _PanelMarker(match.start(), _expand_letter_list(match[1]), True, False, 1)
    for match in _BRACKETED_MARKER.finditer(text):
        precedes_text = match.start() in clause_starts or bool(
            _CAPITALIZED_WORD.match(text, match.end())
        )
        if match.start() in clause_starts or not _CROSS_REFERENCE_PREFIX.search(
            text, max(0, match.start() - 12), match.start()
        ):
            yield _PanelMarker(
                match.start(),
                _expand_letter_list(match[1]),
                precedes_text,
                match[1][0].islower(),
                1 + precedes_text,
            )


def _select_marker_sequence(markers: Sequence[_PanelMarker]) -> list[_PanelMarker]:
    """Return the highest-scoring alphabetical subsequence of `markers`, by dynamic programming.

    Each marker adds its weight. Gaps, overlaps and changes of letter case are penalized.
    """
    best_sequences: dict[str, tuple[float, list[_PanelMarker]]] = {
        "@": (0, [])
    }  # by last letter; @ precedes A
    for marker in markers:
        first_letter, last_letter = min(marker.letters), max(marker.letters)
        for previous_letter, (score, sequence) in list(best_sequences.items()):
            skipped_count = ord(first_letter) - ord(previous_letter) - 1
            if last_letter <= previous_letter or skipped_count > (
                _MAX_SKIPPED_LETTERS if marker.weight > 1 else 0
            ):
                continue
            gain = marker.weight - 0.4 * max(skipped_count, 0) - 0.5 * (skipped_count != 0)
            gain -= bool(sequence) and sequence[-1].is_lowercase != marker.is_lowercase
            if score + gain > best_sequences.get(last_letter, (0, []))[0]:
                best_sequences[last_letter] = score + gain, [*sequence, marker]
    return max(best_sequences.values(), key=lambda entry: entry[0])[1]


def split_caption(text: str, sentences: Sequence[Span] | None = None) -> list[Subcaption]:
    """Return subcaptions that cover `text`, whose sentence spans are `sentences`.

    A caption without markers yields one subcaption with no letters.
    """
    sentences = sentence_spans(text) if sentences is None else sentences
    letters_by_start: dict[int, str] = {0: ""}
    markers = _select_marker_sequence(
        sorted(marker for marker in _iter_candidate_markers(text, sentences) if marker.letters)
    )
    for marker in markers if len("".join(marker.letters for marker in markers)) > 1 else ():
        previous_start = max(letters_by_start)
        sentence_start = max((start for start, _ in sentences if start <= marker.start), default=0)
        start = marker.start if marker.precedes_text else max(sentence_start, previous_start)
        letters_by_start[start] = "".join(
            sorted({*letters_by_start.get(start, ""), *marker.letters})
        )
    ends = [*list(letters_by_start)[1:], len(text)]
    return [
        Subcaption(letters, start, start + len(text[start:end].rstrip()))
        for (start, letters), end in zip(letters_by_start.items(), ends, strict=True)
        if text[start:end].strip()
    ]
