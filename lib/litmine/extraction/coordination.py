"""Lists of mentions, such as `A, B and C`, and the pairs that `respectively` excludes."""

import re
from collections.abc import Sequence
from itertools import combinations, pairwise

from litmine.entities.entity_linking import LinkedMention
from litmine.extraction import cues

_SEPARATOR = re.compile(
    r"\)?(?:\s?\([^()]{0,30}\))?(?:[\s-]\w+){0,2}?-?(?:,? (?:and|or|and/or)|,)(?: [\w-]+){0,3}?[ -]"
)
"""A comma or a conjunction, with a few modifiers of the two items."""
_RESPECTIVELY = re.compile(r"\brespectively\b")
_MAX_WORDS_BEFORE_RESPECTIVELY = 3


def find_mention_lists(text: str, mentions: Sequence[LinkedMention]) -> list[range]:
    """Partition the indices of `mentions` into coordinated lists, some of one mention."""
    starts = [
        index
        for index, (previous, mention) in enumerate(pairwise(mentions), 1)
        if previous.series_id != mention.series_id
        and (previous.key != mention.key or text[previous.end : mention.start] != " (")
        and not _is_separator(text[previous.end : mention.start])
    ]
    return [range(start, end) for start, end in pairwise([0, *starts, len(mentions)])]


def _is_separator(text: str) -> bool:
    return bool(_SEPARATOR.fullmatch(text)) and not cues.TRIGGER.search(text)


def find_unmatched_pairs(text: str, mentions: Sequence[LinkedMention]) -> set[tuple[int, int]]:
    """Return all index pairs but A, C and B, D in `A and B bind C and D, respectively`."""
    unmatched_pairs = set[tuple[int, int]]()
    matches = list(_RESPECTIVELY.finditer(text))
    lists = [
        items
        for indices in (find_mention_lists(text, mentions) if matches else ())
        if len(items := _group_aliases(mentions, indices)) > 1
    ]
    for match in matches:
        for first, second in pairwise(lists):
            first_end, second_end = (mentions[items[-1][-1]].end for items in (first, second))
            gap = text[second_end if second_end <= match.start() else first_end : match.start()]
            if (
                len(first) == len(second)
                and first_end <= match.start()
                and len(re.findall(r"\w+", gap)) <= _MAX_WORDS_BEFORE_RESPECTIVELY
                and " and " not in gap
            ):
                ranks = {
                    index: rank
                    for rank, item in (*enumerate(first), *enumerate(second))
                    for index in item
                }
                pairs = combinations(sorted(ranks), 2)
                unmatched_pairs.update(pair for pair in pairs if ranks[pair[0]] != ranks[pair[1]])
    return unmatched_pairs


def _group_aliases(mentions: Sequence[LinkedMention], indices: range) -> list[list[int]]:
    """Return the items of a list. A name and its abbreviation are one item."""
    items: dict[str, list[int]] = {}
    for index in indices:
        items.setdefault(mentions[index].key, []).append(index)
    return list(items.values())
