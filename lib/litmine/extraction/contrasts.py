"""Contrasts such as `but not`, scoped by token order because the parser attaches them badly."""

import re
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from litmine.extraction import cues
from litmine.extraction.sentence_tree import SentenceTree

_CONTRAST_WINDOW, _EFFECT_WINDOW = 8, 4
"""How many tokens before a contrast, and after its scope, belong to its clause."""
_CONTRAST_SCOPE = re.compile(r"[oPCT]*M(?:[oCM]|,(?=(?:o*Mo*,)*o*(?:Mo*)?C))*")
"""A list of noun phrases, matched against `ContrastFinder._token_classes`."""


class Contrast(NamedTuple):
    cue: range
    scope: range


class ContrastFinder:
    def __init__(self, tree: SentenceTree) -> None:
        self._tree = tree

    @cached_property
    def _token_classes(self) -> str:
        """A character per token: Mention, Conjunction, Preposition, Trigger, Stop, `,` or other."""
        mention_tokens = set(self._tree.sentence.mention_tokens)

        def classify_token(token: int) -> str:
            word = self._tree.words[token]
            if token in mention_tokens:
                return "M"
            if word in cues.CLAUSE_BOUNDARIES or self._tree.tags[token] in cues.FINITE_TAGS:
                return "S"
            if self._tree.is_trigger(token) or self._tree.is_verb(token):
                return "T"
            if word in ("and", "or", "nor"):
                return "C"
            return "," if word == "," else "P" if self._tree.tags[token] in ("IN", "TO") else "o"

        return "".join(map(classify_token, range(len(self._tree.words))))

    @cached_property
    def contrasts(self) -> list[Contrast]:
        contrasts = []
        for start, bigram in enumerate(pairwise(self._tree.words)):
            if bigram[:1] in cues.CONTRASTS:
                end = start + 1
            elif bigram in cues.CONTRASTS:
                end = start + 2
            else:
                continue
            scope = _CONTRAST_SCOPE.match(self._token_classes, end)
            if scope and self._tree.words[end] not in cues.NON_NEGATING_SUCCESSORS:
                contrasts.append(Contrast(range(start, end), self._trim_scope(end, scope.end())))
        return contrasts

    def _trim_scope(self, start: int, end: int) -> range:
        """Exclude the subject of the next clause, as in `binds B but not C, and D binds E`."""
        for token in range(start, end):
            if (
                self._tree.words[token] == "and"
                and any(tag in cues.FINITE_TAGS for tag in self._tree.tags[end : end + 1])
                and any(tag in cues.FINITE_TAGS for tag in self._tree.tags[:start])
            ):
                return range(start, token)
        return range(start, end)

    def find_excluding_contrast(self, first: int, second: int) -> Contrast | None:
        """Return the contrast that excludes the mention token `first` or `second`."""
        for contrast in self.contrasts:
            if first not in contrast.scope and second not in contrast.scope:
                continue
            if self._is_subject_of_effect(contrast):
                continue
            # `X blocks binding of A to B but not to C` negates the effect, not the binding.
            end = (
                len(self._tree.words)
                if first in contrast.scope and second in contrast.scope
                else None
            )
            tokens = range(end or contrast.cue.start)
            effects = [
                token for token in tokens if self._tree.lemmas[token] in cues.EFFECT_PREDICATES
            ]
            if not effects or not (end or any(map(self._tree.is_trigger, tokens[effects[0] :]))):
                return contrast
        return None

    def _is_subject_of_effect(self, contrast: Contrast) -> bool:
        """Return True for `binding to A, but not B, is essential`, which negates `essential`."""
        start, end = contrast.cue.start, contrast.scope.stop
        return any(
            self._tree.is_trigger(token) and self._tree.tags[token].startswith(("NN", "VBG"))
            for token in range(max(start - _CONTRAST_WINDOW, 0), start)
        ) and not cues.EFFECT_PREDICATES.isdisjoint(self._tree.lemmas[end : end + _EFFECT_WINDOW])
