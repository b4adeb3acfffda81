"""Whether a sentence asserts, negates or only speculates about the relation of two mentions.

A cue counts only if it governs the relation: it is in the clause of the dependency path that names
the relation, or above that clause through predicates such as `fail to` or `detect`.
"""

from collections.abc import Iterator, Sequence
from enum import StrEnum
from functools import cache, cached_property
from itertools import pairwise
from typing import NamedTuple

from litmine.classifiers.ppi.data import PpiRow
from litmine.classifiers.ppi.preprocessing import (
    SUBTOKEN_LABEL,
    CandidatePair,
    ParsedPpiSentence,
    build_candidate_pairs,
)
from litmine.extraction import cues
from litmine.extraction.contrasts import ContrastFinder
from litmine.extraction.sentence_tree import SentenceTree
from litmine.syntax.trees import ROOT, Parser

_CLAUSE_LABELS = ("conj", "advcl", "relcl", "parataxis", "ccomp")
_ADJUNCT_LABELS = ("advcl", "relcl", "parataxis", "appos")
_MODIFIER_LABELS = (
    *("neg", "det", "preconj", "aux", "auxpass", "mark", "advmod", "amod", "dep"),
    SUBTOKEN_LABEL,
)


class Assertion(StrEnum):
    ASSERTED = "asserted"
    NEGATED = "negated"
    SPECULATED = "speculated"


class AssertionResult(NamedTuple):
    assertion: Assertion
    is_conditional_loss: bool = False
    """True if it is `ASSERTED` because only a mutant lacks the interaction."""


def classify_assertions(rows: Sequence[PpiRow], parser: Parser) -> list[AssertionResult]:
    """Return a result for each row. `parser` must use the labels of `starter:parser`."""
    texts = {sentence.text for sentence, _ in rows}
    texts_with_cues = {text for text in texts if cues.ANY_CUE.search(text.lower())}
    indices = [index for index, row in enumerate(rows) if row[0].text in texts_with_cues]
    results = [AssertionResult(Assertion.ASSERTED)] * len(rows)
    pairs = build_candidate_pairs([rows[index] for index in indices], parser) if indices else []
    get_sentence_cues = cache(_SentenceCues)
    for index, pair in zip(indices, pairs, strict=True):
        results[index] = get_sentence_cues(pair.sentence).classify_pair(pair)
    return results


class _SentenceCues(SentenceTree):
    """The negations and hedges of one parsed sentence."""

    def __init__(self, sentence: ParsedPpiSentence) -> None:
        super().__init__(sentence)
        self._contrast_finder = ContrastFinder(self)

    def classify_pair(self, pair: CandidatePair) -> AssertionResult:
        path = self._find_self_path(pair) if pair.first == pair.second else pair.path[0]
        clause = self._select_clause(path)
        governors = [*clause, *self._iter_governors(clause)]
        if self._is_in_question(path) or any(map(self._is_speculative, governors)):
            return AssertionResult(Assertion.SPECULATED)
        contrast = self._contrast_finder.find_excluding_contrast(path[0], path[-1])
        negated_tokens = [
            token
            for token in governors
            if self._is_negative(token)
            and not self._presupposes_relation(token, path)
            and (contrast or not self._is_corrected(token, path))
        ]
        if any(self.lemmas[token] in cues.KNOWLEDGE_PREDICATES for token in negated_tokens):
            return AssertionResult(Assertion.SPECULATED)
        is_negated = (
            bool(negated_tokens)
            or self._is_inverted_subject(path[0])
            or self._has_negated_implicit_trigger(path)
        )
        if contrast:
            # In `A, but not B, failed to bind C`, the two negations of B cancel.
            is_negated = self.words[contrast.cue.start] in ("neither", "nor") or not is_negated
        if not is_negated:
            return AssertionResult(Assertion.ASSERTED)
        texts = self._get_argument_texts(pair, path)
        if any(map(cues.MUTANT.search, texts)):
            return AssertionResult(Assertion.ASSERTED, is_conditional_loss=True)
        if not contrast and (
            any(map(cues.MODIFIED_FORM.search, texts)) or self._has_treatment(path, governors)
        ):
            # Absence under one condition neither shows the interaction nor refutes it.
            return AssertionResult(Assertion.SPECULATED)
        return AssertionResult(Assertion.NEGATED)

    def _find_self_path(self, pair: CandidatePair) -> list[int]:
        """Return the path from a homodimer's only mention to the nearest word that names it."""
        mention_token = self.sentence.mention_tokens[pair.first]
        triggers = [
            token for token, word in enumerate(self.words) if cues.SELF_TRIGGER.fullmatch(word)
        ]
        trigger = min(triggers, key=lambda token: abs(token - mention_token), default=mention_token)
        return self.sentence.find_token_path(*sorted((mention_token, trigger)))[0]

    def _select_clause(self, path: Sequence[int]) -> list[int]:
        """Return the tokens of `path` in the last clause with a trigger, or in the last clause."""
        clauses = [[path[0]]]
        for previous, token in pairwise(path):
            dependent = token if self.heads[token] == previous else previous
            if self.labels[dependent] in _CLAUSE_LABELS and self.is_verb(dependent):
                clauses.append([])
            clauses[-1].append(token)
        for clause in reversed(clauses):
            # `do` stands for an elided trigger, as in `A binds B, whereas C does not`.
            if any(self.is_trigger(token) or self.lemmas[token] == "do" for token in clause):
                return clause
        return clauses[-1]

    def _iter_governors(self, clause: Sequence[int]) -> Iterator[int]:
        """Yield the ancestors of `clause` whose negation or hedge extends to it."""
        token = next(token for token in clause if self.heads[token] not in clause)
        has_predicate = any(self.is_trigger(token) or self.is_verb(token) for token in clause)
        while (head := self.heads[token]) != ROOT and self.labels[token] not in _ADJUNCT_LABELS:
            if self.labels[token] == "conj":
                if self.is_verb(token) and not self._shares_auxiliary(token):
                    return
                yield head
            elif not has_predicate:
                has_predicate = self.is_trigger(head) or self.is_verb(head)
                yield head
            else:
                complements = [
                    child
                    for child in self.children[head]
                    if child != token
                    and self.labels[child] in ("acomp", "attr", "oprd")
                    and self.lemmas[head] in ("be", "remain")
                ]
                if not all(map(self._is_transparent, [head, *complements])):
                    return
                yield from (head, *complements)
            token = head

    def _shares_auxiliary(self, conjunct: int) -> bool:
        """Return True for `bind` in `did not recruit or bind`, and False in `... but bound`."""
        preceding_words = self.words[self.heads[conjunct] : conjunct]
        return (
            "but" not in preceding_words
            and (self.tags[conjunct] == "VB" or preceding_words[-1:] in (["or"], ["nor"]))
            and not any(
                self.labels[child].startswith(("aux", "nsubj")) for child in self.children[conjunct]
            )
        )

    def _is_transparent(self, token: int) -> bool:
        return self.labels[token] == "prep" or self.lemmas[token] in cues.TRANSPARENT_PREDICATES

    def _iter_modifiers(self, token: int) -> Iterator[int]:
        """Yield the modifiers of `token` and theirs, such as `no` in `little or no binding`."""
        for child in self.children[token]:
            if self.labels[child] in _MODIFIER_LABELS and not self.tags[child].startswith("VB"):
                yield child
                yield from (c for c in self.children[child] if self.labels[c] in ("neg", "conj"))
            elif self.labels[child] in ("aux", "auxpass", "amod"):
                yield child

    def _is_speculative(self, token: int) -> bool:
        if token in self.sentence.mention_tokens:
            return False  # `the putative kinase A` hedges what A is, not what it binds
        if self.words[token : token + 2] == ["possible", "to"]:
            return False
        lemma, head = self.lemmas[token], self.heads[token]
        modifiers = {self.words[modifier] for modifier in self._iter_modifiers(token)}
        is_aim = (
            lemma in cues.AIM_PREDICATES
            and "to" in modifiers
            and self.words[token - 2] != "possible"
            and (head == ROOT or self.lemmas[head] not in cues.OUTCOME_PREDICATES)
        )
        return (
            is_aim
            or not cues.HEDGES.isdisjoint(modifiers)
            or lemma in cues.SPECULATIVE_PREDICATES
            or (lemma in cues.INQUIRY_VERBS and self.is_verb(token))
        )

    def _is_in_question(self, path: Sequence[int]) -> bool:
        """Return True in a direct question, or if `whether` opens the clause of both mentions."""
        if "?" in self.words[-2:]:
            return True
        for token in range(path[-1], -1, -1):
            if self.words[token] == "whether":
                return token < path[0]
            if (
                self.words[token] in cues.CLAUSE_BOUNDARIES
                or self.words[token] == ","
                or self.lemmas[token] in cues.EFFECT_PREDICATES
            ):
                break
        return False

    def _is_negative(self, token: int) -> bool:
        follows_nor = self.labels[token] == "conj" and self.words[token - 1] == "nor"
        return (
            (follows_nor and self.is_verb(token))
            or self.lemmas[token] in cues.NEGATIVE_PREDICATES
            or any(modifier in self._negations for modifier in self._iter_modifiers(token))
        )

    def _is_inverted_subject(self, token: int) -> bool:
        """Return True for A in `nor did A bind B`, a construction that the parser gets wrong."""
        return self.lemmas[max(token - 2, 0) : token] in (["nor", "do"], ["nor", "be"])

    def _has_negated_implicit_trigger(self, path: Sequence[int]) -> bool:
        """Return True for `tests of A with B showed no binding`, whose trigger has no arguments."""
        triggers = [token for token in range(len(self.words)) if self.is_trigger(token)]
        return (
            len(triggers) == 1
            and triggers[0] not in path
            and self.words[triggers[0] - 1] == "no"
            and self.tags[triggers[0] + 1 : triggers[0] + 2] in ([], ["."], [","], ["-LRB-"])
        )

    @cached_property
    def _negations(self) -> set[int]:
        """The tokens that negate their head. A contrast's cue negates its own scope instead."""
        contrast_cues = {
            token for contrast in self._contrast_finder.contrasts for token in contrast.cue
        }
        return {
            token
            for token, word in enumerate(self.words)
            if word in cues.NEGATIONS
            and token not in contrast_cues
            and cues.NON_NEGATING_SUCCESSORS.isdisjoint(self.words[token + 1 : token + 2])
        }

    def _is_corrected(self, token: int, path: Sequence[int]) -> bool:
        """Return True for `bind` and the pair A, C in `A did not bind B but bound C`."""
        return path[0] < token and "but" in self.words[token : path[-1]]

    def _presupposes_relation(self, token: int, path: Sequence[int]) -> bool:
        """Return True for `affect` in `Cleavage of A did not affect its binding to B`."""
        predicates = [token, *(child for child in self.children[token] if child in path)]
        if all(self.lemmas[predicate] not in cues.EFFECT_PREDICATES for predicate in predicates):
            return False
        mention_tokens = set(self.sentence.mention_tokens)
        return any(
            self.is_trigger(other)
            and len(mention_tokens.intersection(self.iter_subtree(other, ["conj"]))) == 1
            for other in path
        )

    def _get_argument_texts(self, pair: CandidatePair, path: Sequence[int]) -> list[str]:
        """Return the two mentions' names, and the words of the noun phrases that contain them."""
        tokens = list[int]()
        for token in path:
            is_first_conjunct = any(
                self.labels[child] == "conj" and child in path for child in self.children[token]
            ) and token not in (path[0], path[-1])
            if is_first_conjunct or self.is_verb(token):
                continue
            tokens.append(token)
            for child in self.children[token]:
                if self.labels[child] not in ("conj", "relcl", "prep") and child not in path:
                    tokens += [child] if self.is_verb(child) else [child, *self.children[child]]
        return [
            *(self.sentence.passages[0][token] for token in tokens),
            *map(self.sentence.source.get_mention_text, (pair.first, pair.second)),
        ]

    def _has_treatment(self, path: Sequence[int], governors: Sequence[int]) -> bool:
        """Return True if an adjunct limits the negation to a condition, unless it says `even`."""
        words = [
            self.words[token]
            for governor in governors
            for child in self.children[governor]
            if self.labels[child] in ("prep", "advcl") and child not in (*path, *governors)
            for token in self.iter_subtree(child, _CLAUSE_LABELS)
            if self.labels[child] == "prep" or self.heads[token] == child
        ]
        return (
            any(cues.TREATMENT.search(word) or cues.MUTANT.search(word) for word in words)
            and not {"even", "either", "regardless"}.intersection(self.words)
            and not {"presence", "absence"}.issubset(self.words)
        )
