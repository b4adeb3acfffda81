"""Whole-word matching that ignores case, accents, hyphens and the spelling of Greek letters.

`NF-κB` matches `NF-kappa B` and `NFkappaB`. `Ras` does not match `contrast`, nor `actin` `act in`.
report/static/report.js implements the same rule for the static report.
"""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache

from litmine.entities.gene_names import GREEK_LETTER_NAMES

DIGIT_BREAK = "-"
"""Separates two numbers in a phrase's key, so that `CDK1/2` differs from `CDK12`."""
_WORD = re.compile(r"[^\W_]+")
_GREEK_LETTER_NAME = re.compile("|".join(n for n in GREEK_LETTER_NAMES.values() if len(n) > 3))


@lru_cache(maxsize=1 << 16)
def normalize_word(word: str) -> str:
    """Return `word` in lowercase, without accents, and with Greek letters spelled out."""
    decomposed = unicodedata.normalize("NFKD", word).lower()
    return "".join(filter(str.isalnum, decomposed)).translate(GREEK_LETTER_NAMES)


def split_words(text: str) -> list[str]:
    return [*filter(None, map(normalize_word, _WORD.findall(text)))]


@lru_cache(maxsize=16)  # each term of a query scans the same texts
def _locate_words(text: str) -> list[tuple[re.Match[str], str]]:
    return [(match, word) for match in _WORD.finditer(text) if (word := normalize_word(match[0]))]


@dataclass(frozen=True)
class Phrase:
    key: str
    """The concatenated words of the phrase."""
    word_offsets: frozenset[int]
    """The offsets in `key` at which a word starts."""

    @classmethod
    def from_text(cls, text: str) -> Phrase:
        key, word_offsets = "", set()
        for word in split_words(text):
            key += DIGIT_BREAK * (key[-1:].isdecimal() and word[0].isdecimal())
            word_offsets.add(len(key))
            key += word
        return cls(key, frozenset(word_offsets))

    @cached_property
    def space_offsets(self) -> frozenset[int]:
        """The offsets in `key` before which a matching text may have whitespace."""
        greek_offsets = (i for match in _GREEK_LETTER_NAME.finditer(self.key) for i in match.span())
        number_offsets = (i for match in re.finditer(r"\d+", self.key) for i in match.span())
        return self.word_offsets.union(greek_offsets, number_offsets)

    def get_next_offset(self, end: int) -> int | None:
        """Return where the next word starts if one ends at `end`, or None inside a number."""
        if self.key[end] == DIGIT_BREAK:
            return end + 1
        return None if self.key[end - 1 : end + 1].isdecimal() else end

    def iter_spans(self, text: str) -> Iterator[tuple[int, int]]:
        """Yield the `(start, end)` offsets of each occurrence in `text`."""
        words = _locate_words(text)
        for first_index, (first_match, first_word) in enumerate(words):
            if not self.key.startswith(first_word):
                continue
            offset: int | None = 0
            for index in range(first_index, len(words)):
                match, word = words[index]
                if offset is None or not self.key.startswith(word, offset):
                    break
                if offset and offset not in self.space_offsets:
                    separator = text[words[index - 1][0].end() : match.start()]
                    if any(map(str.isspace, separator)):
                        break
                if offset + len(word) == len(self.key):
                    yield first_match.start(), match.end()
                    break
                offset = self.get_next_offset(offset + len(word))
