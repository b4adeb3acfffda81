"""Preprocessing for `paths`: each sentence is parsed once, with a placeholder for each mention."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from litmine.classifiers.embedding_table import PROTEIN_MASK
from litmine.classifiers.ppi.data import MentionPair, PpiRow, PpiSentence, split_at_mentions
from litmine.syntax.trees import ROOT, Parser, encode_sentences
from litmine.text.segmentation import tokenize

_PLACEHOLDER = "BMP4"
"""Replaces each mention in the parser's input. The parser knows it as a protein name."""
_SUBTOKEN_PATTERN = re.compile(rf"({_PLACEHOLDER}|(?<={_PLACEHOLDER})-|-(?={_PLACEHOLDER}))")
SUBTOKEN_LABEL = "part"
"""The dependency label of a non-final subtoken, such as the mention in `p53-dependent`."""


@dataclass(frozen=True, eq=False)
class ParsedPpiSentence:
    source: PpiSentence
    passages: list[list[str]]
    """A single passage: the tokens of the sentence."""
    lemmas: list[str]
    tags: list[str]
    heads: list[int]
    labels: list[str]
    mention_tokens: list[int]
    """The token index of each mention."""

    def _find_root_path(self, token: int) -> list[int]:
        path = [token]
        while (token := self.heads[token]) != ROOT:
            path.append(token)
        return path

    @cached_property
    def mention_names(self) -> list[str]:
        return [
            self.source.get_mention_text(index).lower() for index in range(len(self.mention_tokens))
        ]

    @cached_property
    def stems(self) -> list[str]:
        """Lemmas truncated so that `phosphorylate` and `phosphorylation` are equal."""
        return [lemma[:7] for lemma in self.lemmas]

    def find_token_path(self, first: int, second: int) -> tuple[list[int], int]:
        """Return `(tokens, top_index)` of the dependency path from token `first` to `second`.

        `tokens[top_index]` is the lowest common ancestor of the two tokens.
        """
        first_path, second_path = self._find_root_path(first), self._find_root_path(second)
        second_ancestors = set(second_path)
        top_index = next(
            index for index, token in enumerate(first_path) if token in second_ancestors
        )
        descent = second_path[: second_path.index(first_path[top_index])][::-1]
        return first_path[: top_index + 1] + descent, top_index


@dataclass(frozen=True, eq=False)
class CandidatePair:
    """Two mention indices of `sentence`, in token order."""

    sentence: ParsedPpiSentence
    first: int
    second: int

    @property
    def passages(self) -> list[list[str]]:
        return self.sentence.passages

    @cached_property
    def path(self) -> tuple[list[int], int]:
        tokens = self.sentence.mention_tokens
        return self.sentence.find_token_path(tokens[self.first], tokens[self.second])

    @cached_property
    def arcs(self) -> list[str]:
        """The label of each arc on `path`, prefixed by `<` towards the root or `>` away from it."""
        (tokens, top_index), labels = self.path, self.sentence.labels
        return [f"<{labels[token]}" for token in tokens[:top_index]] + [
            f">{labels[token]}" for token in tokens[top_index + 1 :]
        ]

    @cached_property
    def structural_features(self) -> list[str]:
        """Features that masked tokens do not express: name similarity, distances and nesting."""
        source, mention_tokens = self.sentence.source, self.sentence.mention_tokens
        first_token, second_token = mention_tokens[self.first], mention_tokens[self.second]
        names = [self.sentence.mention_names[self.first], self.sentence.mention_names[self.second]]
        name_relation = (
            "same"
            if names[0] == names[1]
            else "within"
            if min(names, key=len) in max(names, key=len)
            else "apart"
        )
        names_between = [
            name
            for name, token in zip(self.sentence.mention_names, mention_tokens, strict=True)
            if first_token < token < second_token
        ]
        return [
            f"names {name_relation}",
            f"repeated {sum(name in names_between for name in names)}",
            f"proteins between {min(len(names_between), 5)}",
            f"proteins {min(len(mention_tokens), 8)}",
            f"gap {int(second_token - first_token).bit_length()}",
            f"path {min(len(self.arcs), 10)}",
            f"nested {source.is_nested[self.first] + source.is_nested[self.second]}",
            f"overlap {source.has_overlap(self.first, self.second)}",
        ]


@dataclass(frozen=True)
class PreparsedSentence(PpiSentence):
    """A sentence that `build_candidate_pairs` does not parse again."""

    parsed: ParsedPpiSentence


def attach_parses(
    rows: Sequence[PpiRow], parser: Parser
) -> list[tuple[PreparsedSentence, MentionPair]]:
    """Return `rows` with preparsed sentences, parsing each other distinct sentence once."""
    sentences = {id(item): item for item, _ in rows if not isinstance(item, PreparsedSentence)}
    parses = parse_sentences(list(sentences.values()), parser) if sentences else []
    preparsed = {
        key: PreparsedSentence(item.document, item.text, item.entities, item.pairs, parsed)
        for (key, item), parsed in zip(sentences.items(), parses, strict=True)
    }
    return [
        (item if isinstance(item, PreparsedSentence) else preparsed[id(item)], pair)
        for item, pair in rows
    ]


def build_candidate_pairs(rows: Sequence[PpiRow], parser: Parser) -> list[CandidatePair]:
    return [
        CandidatePair(item.parsed, *sorted(pair[:2], key=item.parsed.mention_tokens.__getitem__))
        for item, pair in attach_parses(rows, parser)
    ]


def parse_sentences(sentences: Sequence[PpiSentence], parser: Parser) -> list[ParsedPpiSentence]:
    masked_sentences = [_mask_mentions(sentence) for sentence in sentences]
    tokens = tokenize([text for text, _ in masked_sentences])
    trees = parser.parse(*encode_sentences(tokens))
    lemmas, tags, labels = (
        trees.decode_column(name).tolist() for name in ("lemma", "tag", "label")
    )
    heads, parsed_sentences = (trees.tokens["head"].to_numpy() - 1).tolist(), []
    for sentence, (_, placeholder_indices), words, (start, end) in zip(
        sentences, masked_sentences, tokens, pairwise(trees.bounds.tolist()), strict=True
    ):
        columns = (column[start:end] for column in (lemmas, tags, heads, labels))
        parsed_sentences.append(_split_tokens(sentence, placeholder_indices, words, *columns))
    return parsed_sentences


def _mask_mentions(sentence: PpiSentence) -> tuple[str, list[int]]:
    """Return `(text, placeholder_indices)`, with `_PLACEHOLDER` for each segment of a mention.

    A mention is assigned the placeholder of its segment that the fewest mentions share, or of the
    last such segment.
    """
    segments, mention_segments = split_at_mentions(sentence)
    masked_indices = sorted(
        index for index in set().union(*mention_segments) if segments[index].strip()
    )
    texts = [segment.replace(_PLACEHOLDER, _PLACEHOLDER.lower()) for segment in segments]
    for index in masked_indices:
        texts[index] = re.sub(r"(?s)\S(?:.*\S)?", _PLACEHOLDER, segments[index])
    placeholder_by_segment = {index: rank for rank, index in enumerate(masked_indices)}
    mention_counts = Counter(index for indices in mention_segments for index in indices)
    assigned_segments = (
        max(
            indices & placeholder_by_segment.keys(),
            key=lambda index: (-mention_counts[index], index),
        )
        for indices in mention_segments
    )
    return "".join(texts), [placeholder_by_segment[index] for index in assigned_segments]


def _split_tokens(
    sentence: PpiSentence, placeholder_indices: list[int], words: list[str], *columns: list[Any]
) -> ParsedPpiSentence:
    """Split `words` so that each placeholder is a token. The last subtoken heads the others."""
    lemmas, tags, heads, labels = columns
    split_words = [
        [subtoken for subtoken in _SUBTOKEN_PATTERN.split(word) if subtoken]
        if _PLACEHOLDER in word
        else [word]
        for word in words
    ]
    starts = np.cumsum([0, *map(len, split_words)]).tolist()
    last_indices = [
        start + len(subtokens) - 1 for start, subtokens in zip(starts, split_words, strict=False)
    ]
    rows = []
    for word_index, subtokens in enumerate(split_words):
        for token_index, subtoken in enumerate(subtokens, starts[word_index]):
            word = PROTEIN_MASK if subtoken == _PLACEHOLDER else subtoken
            lemma = (
                word
                if word == PROTEIN_MASK
                else lemmas[word_index].rpartition("-")[2]
                if len(subtokens) > 1
                else lemmas[word_index]
            )
            if token_index == last_indices[word_index]:
                head = ROOT if heads[word_index] == ROOT else last_indices[heads[word_index]]
                rows.append((word, lemma, tags[word_index], head, labels[word_index], subtoken))
            else:
                tag = "HYPH" if subtoken == "-" else "NN"
                rows.append((word, word, tag, last_indices[word_index], SUBTOKEN_LABEL, subtoken))
    tokens, *annotations, surface_forms = map(list, zip(*rows, strict=True))
    placeholder_tokens = [index for index, form in enumerate(surface_forms) if form == _PLACEHOLDER]
    mention_tokens = [placeholder_tokens[index] for index in placeholder_indices]
    return ParsedPpiSentence(sentence, [tokens], *annotations, mention_tokens)  # type: ignore[call-arg]
