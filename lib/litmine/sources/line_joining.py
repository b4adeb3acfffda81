"""Joining of typeset lines into running text, with end-of-line hyphenation removed."""

import re
from collections import Counter
from collections.abc import Iterable

_WORD = re.compile(r"[^\W_]+(?:-[^\W_]+)*")
_HYPHENATED_END = re.compile(r"[^\W_]{1,40}(?=[-\xad]$)")
_FIRST_WORD = re.compile(r"[^\W_]{1,40}")
_UNSPACED_END = re.compile(r"\S[/\u2013\u2014-]$")
_COMPOUND_WORDS = frozenset(
    """activated anchored associated based binding bound containing coupled deficient dependent
    depleted derived expressing free independent induced interacting labeled labelled like linked
    mediated negative positive regulated related rich specific stimulated tagged terminal terminus
    treated type""".split()
)
"""Words that follow a hyphen in a compound, such as `actin-binding`."""
_PREFIXES = frozenset(
    "un in re de dis non pre up down over under inter sub proto pheno geno".split()
)
_MODIFIERS = frozenset(
    "two three four five six wild full half self well high low long short".split()
)
_MIN_WORD_LENGTH = 4


class LineJoiner:
    """Joins lines, using the spellings in their own document to tell hyphens from hyphenation."""

    def __init__(self, lines: Iterable[str]) -> None:
        self._word_counts = Counter[str]()
        self._compound_counts = Counter[tuple[str, str]]()
        follows_hyphen = False
        for line in lines:
            # The two parts of a hyphenated word are not evidence of words.
            ends_with_hyphen = line.endswith(("-", "\xad"))
            words = _WORD.findall(line.lower())
            for word in words[follows_hyphen : len(words) - ends_with_hyphen]:
                self._word_counts.update(parts := word.split("-"))
                if len(parts) > 1:
                    self._compound_counts.update(zip(parts, parts[1:], strict=False))  # noqa: RUF007
            follows_hyphen = ends_with_hyphen

    def join_lines(self, lines: Iterable[str]) -> str:
        fragments: list[str] = []
        for line in lines:
            if fragments:
                fragments[-1] = self._terminate_line(fragments[-1], line)
            fragments.append(line)
        return "".join(fragments).replace("\xad", "")

    def _terminate_line(self, line: str, next_line: str) -> str:
        """Return `line` with the ending that joins it to `next_line`: a space, a hyphen or none."""
        left, right = _HYPHENATED_END.search(line[-42:]), _FIRST_WORD.match(next_line)
        if not (left and right):
            return line if _UNSPACED_END.search(line[-2:]) else f"{line} "
        if right[0] in ("and", "or") and not self._word_counts[left[0].lower() + right[0]]:
            return f"{line[:-1]}- "  # a suspended hyphen: `N- and C-terminal`
        return f"{line[:-1]}-" if self._is_compound(left[0], right[0]) else line[:-1]

    def _is_compound(self, left: str, right: str) -> bool:
        """Return whether the hyphen between `left` and `right` is part of the word's spelling."""
        left_key, right_key = left.lower(), right.lower()
        joined_count = self._word_counts[left_key + right_key]
        if (compound_count := self._compound_counts[left_key, right_key]) or joined_count:
            return compound_count > joined_count
        if not (len(left) > 1 and left.isalpha() and left[1:].islower()):
            return True
        if not (right.isalpha() and right.islower()):
            return True
        if left_key in _PREFIXES:
            return False
        if left_key in _MODIFIERS and len(right) >= _MIN_WORD_LENGTH:
            return True
        return right in _COMPOUND_WORDS or (
            min(len(left), len(right)) >= _MIN_WORD_LENGTH
            and self._word_counts[left_key] > 0
            and self._word_counts[right_key] > 0
        )
