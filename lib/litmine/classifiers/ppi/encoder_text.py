"""The text of a mention pair as the transformer encoder reads it."""

import re
from collections.abc import Sequence

from litmine.classifiers.embedding_table import FIRST_MASK, PROTEIN_MASK, SECOND_MASK
from litmine.classifiers.ppi.data import PpiRow
from litmine.classifiers.ppi.masking import mask_rows

_CONTEXT_TOKEN_COUNT = 12
_WORDS_BY_MASK = {FIRST_MASK: "@", SECOND_MASK: "#", PROTEIN_MASK: "protein"}
_UNINFORMATIVE_TEXT = re.compile(
    rf"""
    [(\[](?:(?!{FIRST_MASK}|{SECOND_MASK})[^()\[\]])*[)\]]  # brackets without the pair's mentions
    | (?<=\b{PROTEIN_MASK}\ ,\ )(?:{PROTEIN_MASK}\ ,\ )+  # the middle of a list
    """,
    re.VERBOSE,
)


def build_pair_segments(rows: Sequence[PpiRow]) -> list[tuple[str, ...]]:
    """Split each masked sentence before the two markers that replace the pair's mentions.

    The encoder's cost is linear in the token count, so parentheses and long lists are omitted.
    """
    segments = []
    for (all_tokens,) in (text.passages for text in mask_rows(rows)):
        tokens = _UNINFORMATIVE_TEXT.sub("", " ".join(all_tokens)).split()
        first, second = tokens.index(FIRST_MASK), tokens.index(SECOND_MASK)
        words = [_WORDS_BY_MASK.get(token, token) for token in tokens]
        left = words[max(first - _CONTEXT_TOKEN_COUNT, 0) : first]
        right = words[second : second + 1 + _CONTEXT_TOKEN_COUNT]
        segments.append(tuple(map(" ".join, (left, words[first:second], right))))
    return segments
