"""Statements that a protein binds itself, which are found by patterns.

The relation model scores two mentions, and its training sets hardly label homodimers.
"""

import re
from collections.abc import Sequence
from itertools import batched

from litmine.classifiers.ppi.data import MentionPair
from litmine.entities.entity_linking import LinkedMention
from litmine.entities.mention_types import MentionType
from litmine.extraction.nonphysical import find_non_protein_mentions

HOMODIMER_SCORE = 0.85
"""The precision of the patterns, on a model-labelled sample of full-text sentences."""

_MER = r"(?:di|tri|tetra|penta|hexa|hepta|octa|oligo|multi)mer"
_NOUN = (
    rf"(?:homo-?)?{_MER}(?:s|i[sz]ation)?|self[- ](?:association|interaction|assembly|binding)"
    rf"|self-{_MER}i[sz]ation|homo(?:typic|philic|meric) (?:interaction|binding|complex)\w*"
)
_VERB = rf"(?:homo-?|self-)?{_MER}i[sz]e[sd]?|self[- ](?:associat|interact|assembl)(?:e|es|ed|s)?"
_BINDS = r"(?:co-?)?(?:interact|associat|bind|bound|(?:immuno)?precipitat|pull|purif)[\w-]*"
_MENTION = "\ufffc"
"""Replaces each mention, which thereby has one character."""
_LIST = rf"(?P<mentions>{_MENTION}(?:(?:,|,? and|,? or| \() ?{_MENTION}\)?)*)"
_FILLER = (
    r"(?:,?[ ](?:\w+ly|proteins?|mutants?|domains?|molecules|which|that|also|can|could|may|might|do"
    r"|does|did|not|cannot|is|are|was|were|has|have|been|able|unable|fails?|failed|known|shown|found"
    r"|to|both|each|still|alone)){0,5}"
)
_TAG = r"(?:(?!an?\b|anti)\w+[ -]){0,3}"
_NO_PARTNER = r"\b(?!(?: \w+ly)? (?:with|partners?|between)\b|-?\w| and hetero\w+ with)"
_PATTERNS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"(?<!{_MENTION}\W)(?P<mentions>{_MENTION})[ -](?:{_NOUN}){_NO_PARTNER}",
        rf"(?<![\w-])(?:{_NOUN}) of (?:[a-z-]+ ){{0,2}}(?P<mentions>{_MENTION})"
        rf"(?![/:·\u2010-\u2014-]|,? (?:and|with|to)\b|(?: \w+)? (?:element|site|complex))",
        rf"{_LIST}{_FILLER} (?:{_VERB}){_NO_PARTNER}",
        rf"{_LIST}{_FILLER} (?:form(?:s|ed)?|is|(?:exist|function|act|crystalli[sz]e)\w* as"
        rf"|assembl\w+ into)(?: an?)?(?: (?!hetero)[\w-]+){{0,2}}? (?:{_NOUN}){_NO_PARTNER}",
        rf"{_LIST}{_FILLER} (?:{_BINDS})(?: \w+ly)?(?: with| to)?(?: both)? itself",
    )
]
_REPEATED_MENTION_PATTERN = re.compile(
    rf"{_MENTION}(?:[/:·\u2010-\u2014-](?={_MENTION} (?:interaction|homo|dimer|binding))"
    rf"|(?:-\w+)?{_FILLER} {_BINDS}(?: \w+ly)? (?:with|to|down) {_TAG})(?={_MENTION})",
    re.IGNORECASE,
)
_ANY_CUE = re.compile(rf"(?i)self|homo(?:typ|phil|mer)|{_MER}")
_EXPLICIT_CUE = re.compile(r"(?i)self|homo")


def find_homodimers(text: str, mentions: Sequence[LinkedMention]) -> list[MentionPair]:
    """Return a sentence's statements, whatever their assertion. One mention pairs with itself."""
    has_cue = bool(_ANY_CUE.search(text))
    if not has_cue and len({mention.key for mention in mentions}) == len(mentions):
        return []
    masked_text, pairs = _mask_mentions(text, mentions), set[MentionPair]()
    for match in _REPEATED_MENTION_PATTERN.finditer(masked_text):
        index = masked_text.count(_MENTION, 0, match.start())
        if mentions[index].name == mentions[index + 1].name:  # two aliases are one molecule
            pairs.add(MentionPair(index, index + 1))
    for pattern in _PATTERNS if has_cue else ():
        for match in pattern.finditer(masked_text):
            indices = range(
                *(masked_text.count(_MENTION, 0, end) for end in match.span("mentions"))
            )
            # `A and B dimerize` and `NF-kappaB dimers` may be heterodimers.
            if _EXPLICIT_CUE.search(match[0]) or (
                len({mentions[index].key for index in indices}) == 1
                and mentions[indices[0]].type is MentionType.PROTEIN
            ):
                pairs.update(MentionPair(index, index) for index in indices)
    non_protein_indices = find_non_protein_mentions(text, mentions) if pairs else set()
    return sorted(pair for pair in pairs if non_protein_indices.isdisjoint(pair[:2]))


def _mask_mentions(text: str, mentions: Sequence[LinkedMention]) -> str:
    boundaries = [0, *(offset for mention in mentions for offset in mention[:2]), len(text)]
    gaps = (text[start:end] for start, end in batched(boundaries, 2, strict=True))
    return _MENTION.join(gap.replace(_MENTION, " ") for gap in gaps)
