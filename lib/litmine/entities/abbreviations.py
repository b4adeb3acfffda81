"""Abbreviation detection with the algorithm of Schwartz and Hearst (2003)."""

import re
from collections.abc import Iterator

from litmine.text.offsets import Span

_SHORT_FORM = re.compile(r"(?<=\s)\((\w[\w\-/+.' ]{0,10}\w)[),;]")
_LONG_FORM = re.compile(r"(?<![\w-])(\w[\w-]{0,10}\w) \((?:for )?([^\W\d][^();]{5,120})[);]")
_CLAUSE = re.compile(r"^\(|;|\),|\b(?:but|which|that|was|were|is|are|when|whereas|the two)\s")
"""A long form with one of these is a part of the sentence whose letters match by chance."""
_WORD = re.compile(r"\S+")
_MAX_LONG_FORM_CHARS = 200


def find_abbreviations(sentence: str) -> Iterator[tuple[str, Span]]:
    """Yield `(short_form, long_form_span)` for each `long form (short form)` in `sentence`."""
    for match in _SHORT_FORM.finditer(sentence):
        short_form = match[1]
        if (short_form.islower() and short_form.isalpha()) or not any(map(str.isalpha, short_form)):
            continue
        words = list(
            _WORD.finditer(sentence, max(0, match.start() - _MAX_LONG_FORM_CHARS), match.start())
        )
        if words := words[-min(len(short_form) + 5, 2 * len(short_form)) :]:
            start, end = words[0].start(), words[-1].end()
            offset = _find_long_form_start(short_form, sentence[start:end])
            if (
                offset is not None
                and end - start - offset > len(short_form)
                and short_form not in sentence[start + offset : end].split()
                and not _CLAUSE.search(sentence[start + offset : end])
            ):
                yield short_form, (start + offset, end)


def find_expansions(sentence: str) -> Iterator[tuple[str, Span]]:
    """Yield `(short_form, long_form_span)` for each `short form (long form)` in `sentence`."""
    for match in _LONG_FORM.finditer(sentence):
        short_form, long_form = match.groups()
        letters = short_form.rstrip("0123456789-")
        if (
            not short_form.islower()
            and len(letters) > 1
            and 1 < len(long_form.replace("-", " ").split()) <= len(short_form) + 5
            and long_form[0].lower() == short_form[0].lower()
            and letters not in long_form
            and _find_long_form_start(letters, long_form) is not None
        ):
            yield short_form, match.span(2)


def _find_long_form_start(short_form: str, prefix: str) -> int | None:
    """Return the offset of the long form in `prefix`, or None if there is none.

    The long form is the shortest suffix that contains the letters and digits of `short_form` in
    order, with the first at the start of a word unless it is a digit, as in `53BP1`.
    """
    letters, offset = [letter.lower() for letter in short_form if letter.isalnum()], len(prefix)
    for letter_index in reversed(range(len(letters))):
        offset -= 1
        while offset >= 0 and (
            prefix[offset].lower() != letters[letter_index]
            or (
                not letter_index
                and offset
                and letters[0].isalpha()
                and prefix[offset - 1].isalnum()
            )
        ):
            offset -= 1
        if offset < 0:
            return None
    return max(prefix.rfind(separator, 0, offset) for separator in " /") + 1
