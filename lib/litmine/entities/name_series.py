"""Expanding a series of names that share a stem: `Smad 1/5`, `HDAC1 and -2`, `IKKα/β`."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from typing import NamedTuple

from litmine.entities.gene_dictionary import GeneDictionary
from litmine.entities.gene_entry import HUMAN_TAXON
from litmine.entities.mention_types import MentionType

_MEMBER_PATTERNS = {
    "number": r"\d{1,2}[A-Za-z]?",
    "greek": r"(?:[α-ω]|alpha|beta|gamma|delta|epsilon|zeta|theta|iota)\d?",
    "roman": r"I{2,3}|IV",
    "upper": r"[A-Z]\d?",
    "lower": r"[a-h]",
}
_MEMBER = "|".join(f"(?P<{kind}>{pattern})" for kind, pattern in _MEMBER_PATTERNS.items())
_NEXT_MEMBER = re.compile(
    rf"(?<=\w)-?(?P<separator> ?/ ?[-–]?|,? (?:and|or|and/or) [-–]?|, ?[-–]?|[-–])(?:{_MEMBER})"
    r"(?![\w%°′']|[.,]\d{3}|\.\d)"
)
_HEAD_PATTERNS = {
    kind: re.compile(rf"(.+?{stem_end})([- ]?)(?:{pattern})")
    for kind, stem_end, pattern in [
        ("number", r"[^\W\d_]", _MEMBER_PATTERNS["number"]),
        ("greek", r"\w", _MEMBER_PATTERNS["greek"]),
        ("roman", r"[^\WI]", r"I{1,3}"),
        ("upper", r"\w", _MEMBER_PATTERNS["upper"]),
        ("lower", r"[A-Z\d]", _MEMBER_PATTERNS["lower"]),
    ]
}
_COUNTED_NOUN = re.compile(
    r"[- ](?:[µμunpm]?[MgLl]|h|hr?s?|hours?|min|minutes?|days?|weeks?|months?|years?|fold|times|of|"
    r"other|more|additional|novel|new|patients?|cases|k[Db]a?|cells?|lymphocytes?|termin\w+)\b"
)
_MAX_GAP = 9
"""A tagged span may end before its first member, as the `Smad` of `Smad 1/5` does."""


class SeriesMember(NamedTuple):
    start: int
    end: int
    name: str
    """The full name: `Smad5` for the `5` of `Smad1/5`."""


def find_series_continuations(sentence: str) -> list[int]:
    """Return the offsets in `sentence` at which a series may continue with a member."""
    return [match.start() for match in _NEXT_MEMBER.finditer(sentence)]


def expand_series(
    sentence: str, start: int, end: int, continuations: list[int], dictionary: GeneDictionary
) -> list[SeriesMember]:
    """Return the names in the span `sentence[start:end]` and in a series that continues it.

    A gene or complex whose own name has a slash, such as `Arp2/3`, is one name.
    """
    first, last = bisect_right(continuations, start), bisect_right(continuations, end + _MAX_GAP)
    for offset in continuations[first:last]:
        if len(members := list(_iter_members(sentence, start, end, offset, dictionary))) > 1:
            whole_name = sentence[start : members[-1].end]
            if any(
                (
                    entry.type is MentionType.COMPLEX
                    or entry.taxon in (HUMAN_TAXON, *dictionary.user_taxa)
                )
                and ("/" in name) == ("/" in whole_name)
                for entry, name in dictionary.find_matches(whole_name)
            ):
                return [SeriesMember(start, members[-1].end, whole_name)]
            return members
    return [SeriesMember(start, end, sentence[start:end])]


def _iter_members(
    sentence: str, start: int, end: int, offset: int, dictionary: GeneDictionary
) -> Iterator[SeriesMember]:
    """Yield `sentence[start:offset]` and the members of the same kind that follow it."""
    match = _NEXT_MEMBER.match(sentence, offset)
    kind = match and match.lastgroup
    if not (kind and (head := _HEAD_PATTERNS[kind].fullmatch(sentence, start, offset))):
        return
    if head.end(1) > end:
        return
    stem = (
        head[1].removesuffix("s") if head[2] and dictionary.find_entries(head[0]) == [] else head[1]
    )
    first_member, prefix = sentence[head.end(2) : offset], stem + head[2]
    is_first_known = bool(dictionary.find_entries(prefix + first_member))
    yield SeriesMember(start, offset, prefix + first_member)
    while match and match.lastgroup == kind:
        name, separator = prefix + match[kind], match["separator"]
        is_known = is_first_known and bool(dictionary.find_entries(name))
        if separator in ("-", "–"):  # a range such as `HDAC1-3`, but not the allele `cdc28-4`
            is_member = is_known and kind == "number" and not stem.islower()
            is_member = is_member and first_member < match[kind] and len(match[kind]) == 1
        elif "/" in separator and "or" not in separator:
            is_member = is_known or (stem.isalpha() and kind in ("number", "greek"))
        elif separator[-1] in "-–":
            is_member = is_known or stem.isalpha()
        else:
            is_member = (
                is_known and kind != "lower" and not _COUNTED_NOUN.match(sentence, match.end())
            )
        if not is_member or match[kind] == first_member:
            return
        yield SeriesMember(*match.span(kind), name)
        match = _NEXT_MEMBER.match(sentence, match.end())
