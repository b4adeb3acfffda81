"""Finding the PSI-MI detection methods that a text names, by dictionary matching."""

import re
from functools import cache, lru_cache
from importlib.resources import files as package_files
from itertools import accumulate
from typing import NamedTuple

from litmine.classifiers.method.ontology import load_detection_methods

_EXPERIMENTAL_ROOT = "MI:0045"
_NON_PHYSICAL_ROOTS = frozenset(["MI:0254", "MI:0255", "MI:1088"])
"""Genetic interference, RNA interference and phenotypes do not detect a physical interaction."""
_WORD = re.compile(r"[^\W_]+")
_INFLECTION = re.compile(
    r"(?<=\w{3})(?:ications?|ations?|at(?:e[ds]?|ing)|ions?|ing|ie[ds]|e[ds]?|y|s)$"
)
_WORD_SEPARATORS = frozenset(" -/\u00a0\u00ad\u2009\u2010\u2011\u2012\u2013\u2014\u2212")


class MethodMention(NamedTuple):
    start: int
    end: int
    code: str


class _NameIndex(NamedTuple):
    codes_by_key: dict[str, str]
    """A key is the concatenated stems of a name. The code is empty for a name that is no method."""
    spellings: dict[str, set[str]]
    """For the keys of case-sensitive names: their concatenated words."""
    prefixes: frozenset[str]
    """Every prefix of every key."""


def is_physical_method(code: str) -> bool:
    """Return whether `code` is an experimental method that can detect a physical interaction."""
    ancestors = load_detection_methods().get_ancestors(code)
    return _EXPERIMENTAL_ROOT in ancestors and ancestors.isdisjoint(_NON_PHYSICAL_ROOTS)


@lru_cache(maxsize=1 << 16)
def _stem_word(word: str) -> str:
    return _INFLECTION.sub("", word.casefold())


@cache
def _load_name_index() -> _NameIndex:
    terms = load_detection_methods().terms.values()
    names = [(term.name.lower(), term.code) for term in terms if is_physical_method(term.code)]
    lines = (package_files(__package__) / "method_names.tsv").read_text("utf-8").splitlines()
    for code, _, row in (line.partition("\t") for line in lines if line.startswith(("MI:", "\t"))):
        names += [(name, code) for name in row.split("|")]
    codes_by_key, spellings = dict[str, str](), dict[str, set[str]]()
    for name, code in names:
        words = _WORD.findall(name)
        # The second key matches the name written as one word: `pulldowns`, `twohybrid`.
        for key in {"".join(map(_stem_word, words)), _stem_word("".join(words))}:
            codes_by_key[key] = code
            if not name.islower():
                spellings.setdefault(key, set()).add("".join(words))
    prefixes = frozenset(prefix for key in codes_by_key for prefix in accumulate(key))
    return _NameIndex(codes_by_key, spellings, prefixes)


def find_method_mentions(text: str) -> list[MethodMention]:
    """Return the names of detection methods in `text`: leftmost, longest and without overlaps."""
    index, words = _load_name_index(), list(_WORD.finditer(text))
    mentions, resume_offset = list[MethodMention](), 0
    for first_index, first_word in enumerate(words):
        if _stem_word(first_word[0]) not in index.prefixes or first_word.start() < resume_offset:
            continue
        key, spelling, end, longest = "", "", first_word.start(), None
        for word_index in range(first_index, len(words)):
            word = words[word_index]
            gap = text[end : word.start()]
            key, spelling, end = key + _stem_word(word[0]), spelling + word[0], word.end()
            if key not in index.prefixes or not _WORD_SEPARATORS.issuperset(gap):
                break
            if key in index.codes_by_key and spelling in index.spellings.get(key, (spelling,)):
                longest = MethodMention(first_word.start(), end, index.codes_by_key[key])
        if longest:
            resume_offset = longest.end
            mentions += [longest] if longest.code else []
    return mentions
