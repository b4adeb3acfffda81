"""An encoder's subword tokenizer, and the conversion of text segments to a token sequence."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
from tokenizers import CompiledTokenizer, Tokenizer, models, normalizers, pre_tokenizers

Segments = tuple[str, ...]
"""The parts of one input text. A classifier reads the start token and each later segment's first
token, so a segment boundary marks a position of interest, such as a mention."""


class TokenSequence(NamedTuple):
    token_ids: np.ndarray
    positions: np.ndarray
    """The indices into `token_ids` whose final states the output layer reads."""


class SpecialIds(NamedTuple):
    start: int
    separator: int
    mask: int


_SPECIAL_TOKENS = ("[CLS]", "[SEP]", "[MASK]"), ("<s>", "</s>", "<mask>")


@dataclass(frozen=True)
class SubwordTokenizer:
    definition: str
    """The content of a `tokenizer.json` file."""

    @classmethod
    def from_vocabulary(cls, pieces: Sequence[str], lowercase: bool | None) -> SubwordTokenizer:
        """Build BERT's WordPiece tokenizer from the lines of `vocab.txt`.

        With `lowercase=None`, text is lowercased unless the vocabulary has capitalized words.
        """
        if lowercase is None:
            lowercase = not any(re.fullmatch("[A-Z][a-z]+", piece) for piece in pieces)
        tokenizer = Tokenizer(models.WordPiece({piece: id_ for id_, piece in enumerate(pieces)}))
        tokenizer.normalizer = normalizers.BertNormalizer(lowercase=lowercase)
        tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
        return cls(tokenizer.to_str())

    @cached_property
    def _compiled(self) -> CompiledTokenizer:
        return Tokenizer.from_str(self.definition).compile()

    @cached_property
    def vocabulary_size(self) -> int:
        return max(self._compiled.get_vocab().values()) + 1

    @cached_property
    def special_ids(self) -> SpecialIds:
        for tokens in _SPECIAL_TOKENS:
            ids = [
                id_ for token in tokens if (id_ := self._compiled.token_to_id(token)) is not None
            ]
            if len(ids) == len(tokens):
                return SpecialIds(*ids)
        raise ValueError(f"its vocabulary lacks one of {', '.join(_SPECIAL_TOKENS[0])}")

    def encode_texts(self, texts: Sequence[str]) -> list[list[int]]:
        """Return each text's token ids, with no special token even if the text spells one."""
        encodings = self._compiled.encode_batch(
            texts,
            add_special_tokens=False,
            encode_special_tokens=True,
            padding=None,
            truncation=None,
        )
        return [encoding.ids for encoding in encodings]

    def encode_segments(self, rows: Sequence[Segments], max_tokens: int) -> list[TokenSequence]:
        """Return a sequence of at most `max_tokens` tokens for each of `rows`."""
        # A byte-level vocabulary includes the preceding space in a word's first token.
        texts = [
            " " * (index > 0) + segment.strip() for row in rows for index, segment in enumerate(row)
        ]
        segment_ids, (start, separator, _) = iter(self.encode_texts(texts)), self.special_ids
        sequences = []
        for row in rows:
            segments = _truncate_segments(list(islice(segment_ids, len(row))), max_tokens - 2)
            token_ids = np.array([start, *chain.from_iterable(segments), separator], np.int32)
            boundaries = 1 + np.cumsum([len(segment) for segment in segments[:-1]])
            sequences.append(TokenSequence(token_ids, np.append(0, boundaries).astype(np.int32)))
        return sequences


def _truncate_segments(segments: list[list[int]], max_tokens: int) -> list[list[int]]:
    """Shorten the longest `segments` until they have at most `max_tokens` tokens in total.

    The tokens nearest to a boundary between segments are kept. A single segment keeps its start.
    """
    remaining_count = max_tokens
    for index, length in enumerate(sorted(map(len, segments))):
        max_length = remaining_count // (len(segments) - index)
        if length > max_length:
            break
        remaining_count -= length
    else:
        return segments

    def truncate_segment(index: int, ids: list[int]) -> list[int]:
        head_count = max_length if index == len(segments) - 1 else -(-max_length // 2) * (index > 0)
        return ids[:head_count] + ids[max(head_count, len(ids) - max_length + head_count) :]

    return [truncate_segment(index, ids) for index, ids in enumerate(segments)]
