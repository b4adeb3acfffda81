"""The pairs of mentions of one paper that the relation model scores."""

from collections import Counter
from collections.abc import Sequence
from itertools import accumulate, combinations
from typing import NamedTuple

from litmine.classifiers.ppi.data import MentionPair, MentionSpans, PpiSentence
from litmine.extraction.coordination import find_unmatched_pairs
from litmine.extraction.mentions import MentionSentence
from litmine.extraction.nonphysical import (
    find_non_protein_mentions,
    is_nonphysical_pair,
    is_statistical_sentence,
)

MAX_MENTIONS, MAX_CHARACTERS = 40, 5000
"""A sentence with more is a list, whose pairs are expensive to score and are not statements."""
MAX_PAIRS_PER_PAPER = 5000
"""Bounds the time spent on one paper. The sentences with the most pairs are dropped first."""


class CandidateSentence(NamedTuple):
    source: MentionSentence
    sentence: PpiSentence
    """Its `entities` are the spans of `source.mentions`."""


def is_overlong(source: MentionSentence) -> bool:
    return len(source.mentions) > MAX_MENTIONS or len(source.text) > MAX_CHARACTERS


def get_mention_spans(source: MentionSentence) -> list[MentionSpans]:
    return [((mention.start, mention.end),) for mention in source.mentions]


def find_candidates(
    sentences: Sequence[MentionSentence], counts: Counter[str]
) -> list[CandidateSentence]:
    """Return those of one paper's `sentences` that have a pair to score, in order."""
    candidates = []
    for source in sentences:
        if len(source.mentions) < 2:
            continue
        if is_overlong(source):
            counts["dropped.overlong_sentence"] += 1
        elif pairs := _list_pairs(source, counts):
            sentence = PpiSentence("", source.text, get_mention_spans(source), pairs)
            candidates.append(CandidateSentence(source, sentence))
    return _limit_pairs(candidates, counts)


def _list_pairs(source: MentionSentence, counts: Counter[str]) -> list[MentionPair]:
    """Return the pairs of different proteins, except those that a construction rules out."""
    text, mentions = source.text, source.mentions
    index_pairs = [
        (first_index, second_index)
        for (first_index, first), (second_index, second) in combinations(enumerate(mentions), 2)
        if first.key != second.key and first.series_id != second.series_id
    ]
    if not index_pairs:
        return []
    if is_statistical_sentence(text):
        counts["dropped.statistical_pair"] += len(index_pairs)
        return []
    non_protein_indices = find_non_protein_mentions(text, mentions)
    unmatched_pairs, pairs = find_unmatched_pairs(text, mentions), []
    for first, second in index_pairs:
        if first in non_protein_indices or second in non_protein_indices:
            counts["dropped.non_protein_pair"] += 1
        elif is_nonphysical_pair(text, mentions[first], mentions[second]):
            counts["dropped.fusion_or_pathway_pair"] += 1
        elif (first, second) in unmatched_pairs:
            counts["dropped.unmatched_respective_pair"] += 1
        else:
            pairs.append(MentionPair(first, second))
    return pairs


def _limit_pairs(
    candidates: Sequence[CandidateSentence], counts: Counter[str]
) -> list[CandidateSentence]:
    """Return the `candidates` that fit in `MAX_PAIRS_PER_PAPER`, in document order."""
    by_size = sorted(candidates, key=lambda candidate: len(candidate.sentence.pairs))
    totals = accumulate(len(candidate.sentence.pairs) for candidate in by_size)
    kept_count = sum(total <= MAX_PAIRS_PER_PAPER for total in totals)
    if kept_count < len(candidates):
        counts["dropped.sentence_over_pair_limit"] += len(candidates) - kept_count
    counts["sentences_with_two_proteins"] += kept_count
    return sorted(by_size[:kept_count], key=lambda candidate: candidate.source[:2])
