"""Pairs whose mentions belong to different statements of one sentence."""

from itertools import pairwise

from litmine.classifiers.ppi.preprocessing import CandidatePair, ParsedPpiSentence
from litmine.extraction import cues

_CLAUSE_LABELS = ("conj", "advcl", "parataxis")
_CLAUSE_CONJUNCTIONS = ("and", "but", "while", "whereas")
_ANAPHORS = frozenset(
    "it its they them their this these both latter former which whose do does did so".split()
)
"""Words by which one clause can refer to a mention or a predicate of the other."""


def spans_separate_clauses(pair: CandidatePair) -> bool:
    """Return True for A and C in `A binds B, and C binds D`, or `binding to A and binding to C`."""
    sentence, (path, _) = pair.sentence, pair.path
    if not _ANAPHORS.isdisjoint(word.lower() for word in sentence.passages[0][path[0] :]):
        return False
    if _is_subject_of_later_clause(sentence, path[0], path[-1]):
        return True
    for first, second in pairwise(path):
        dependent = second if sentence.heads[second] == first else first
        if sentence.labels[dependent] not in _CLAUSE_LABELS:
            continue
        if _has_subject(sentence, first) and _has_subject(sentence, second):
            return True
        is_repeated = sentence.lemmas[first] == sentence.lemmas[second]
        is_common_noun = (
            sentence.tags[first].startswith("NN") and first not in sentence.mention_tokens
        )
        if is_repeated and is_common_noun:
            return True
    return False


def _is_subject_of_later_clause(sentence: ParsedPpiSentence, first: int, second: int) -> bool:
    """Match `first ... VERB ..., and second VERB` by tags, as the parser often sees a list."""
    words, tags = sentence.passages[0], sentence.tags
    next_tag = next((tag for tag in tags[second + 1 :] if tag != "RB"), None)
    is_list = "," in words[first : second - 2] and words[second - 1] == "and"
    return (
        words[second - 2 : second - 1] == [","]
        and words[second - 1] in _CLAUSE_CONJUNCTIONS
        and next_tag in cues.FINITE_TAGS
        and not is_list
        and any(tag in cues.FINITE_TAGS for tag in tags[first:second])
    )


def _has_subject(sentence: ParsedPpiSentence, token: int) -> bool:
    return any(
        head == token and label.startswith("nsubj")
        for head, label in zip(sentence.heads, sentence.labels, strict=True)
    )
