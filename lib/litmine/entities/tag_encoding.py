"""Conversion between mention spans and one tag per token.

Gene names have BIOES tags. Each other type has a single tag, as its boundaries matter less.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from litmine.entities.gold_mentions import AnnotatedSentence
from litmine.entities.mention_types import CANDIDATE_TYPES, MentionType, TypedSpan
from litmine.text.offsets import compute_offsets
from litmine.text.pretokenizer import Pretokens

OUTSIDE, BEGIN, INSIDE, END, SINGLE, CHEMICAL, CELL_LINE, DOMAIN = range(TAG_COUNT := 8)
GENE_TAGS = slice(BEGIN, SINGLE + 1)
_TAGS_BY_TYPE = {
    MentionType.CHEMICAL: CHEMICAL,
    MentionType.CELL_LINE: CELL_LINE,
    MentionType.DOMAIN: DOMAIN,
    MentionType.VARIANT: DOMAIN,
}
TYPES_BY_TAG = {tag: mention_type for mention_type, tag in reversed(_TAGS_BY_TYPE.items())}
NAME_TYPES = (MentionType.PROTEIN, MentionType.FAMILY, MentionType.COMPLEX)
"""The classes of the model that types the gene names."""


class EncodedLabels(NamedTuple):
    allowed_tags: np.ndarray
    """Shape `(token_count, TAG_COUNT)`: whether the annotations permit each tag."""
    names: np.ndarray
    """Shape `(name_count, 2)`: the first and last token of each gene name."""
    name_texts: list[str]
    allowed_name_types: np.ndarray
    """Shape `(name_count, len(NAME_TYPES))`."""


def encode_labels(tokens: Pretokens, sentences: Sequence[AnnotatedSentence]) -> EncodedLabels:
    """Encode the spans of `sentences`. Of overlapping spans, only the first is encoded.

    Outside its spans, a sentence permits the types that only other corpora annotate.
    """
    allowed = np.zeros((len(tokens.spans), TAG_COUNT), bool)
    is_covered, bounds = np.zeros(len(allowed), bool), compute_offsets(tokens.lengths).tolist()
    names, name_texts, name_types = [], [], []
    tags_by_corpus = {
        types: {_TAGS_BY_TYPE[annotated] for annotated in types - CANDIDATE_TYPES}
        for types in {sentence.annotated_types for sentence in sentences}
    }
    learnable_tags = set[int]().union(*tags_by_corpus.values())
    for sentence, offset, end_offset in zip(sentences, bounds, bounds[1:], strict=False):
        unannotated_tags = learnable_tags - tags_by_corpus[sentence.annotated_types]
        allowed[offset:end_offset, [OUTSIDE, *unannotated_tags]] = True
        starts, ends = tokens.spans[offset:end_offset].T
        for start, end, types in sentence.spans:
            first = offset + ends.searchsorted(start, "right")
            last = offset + starts.searchsorted(end) - 1
            if first > last or is_covered[first : last + 1].any():
                continue
            is_covered[first : last + 1] = True
            allowed[first : last + 1] = is_unknown = len(types) == len(MentionType)
            if is_unknown:
                continue
            for mention_type in types - CANDIDATE_TYPES:
                allowed[first : last + 1, _TAGS_BY_TYPE[mention_type]] = True
            if types & CANDIDATE_TYPES:
                allowed[first, SINGLE if first == last else BEGIN] = True
                allowed[first + 1 : last, INSIDE] = True
                allowed[last, END] = first < last
                names.append((first, last))
                name_texts.append(sentence.text[start:end])
                name_types.append([name_type in types for name_type in NAME_TYPES])
    return EncodedLabels(
        allowed,
        np.array(names, np.int64).reshape(-1, 2),
        name_texts,
        np.array(name_types, bool).reshape(-1, len(NAME_TYPES)),
    )


def find_tag_runs(tags: np.ndarray, bounds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the first and last token of each mention. `bounds` delimits the sentences."""
    continues = np.zeros(len(tags) + 1, bool)
    previous, current = tags[:-1], tags[1:]
    continues[1:-1] = (np.isin(previous, (BEGIN, INSIDE)) & np.isin(current, (INSIDE, END))) | (
        (previous == current) & (current > SINGLE)
    )
    continues[bounds] = False
    in_mention = tags != OUTSIDE
    return np.flatnonzero(in_mention & ~continues[:-1]), np.flatnonzero(in_mention & ~continues[1:])


def build_typed_spans(
    tokens: Pretokens, first: np.ndarray, last: np.ndarray, types: Sequence[MentionType]
) -> list[list[TypedSpan]]:
    """Return each sentence's character spans, given each mention's `first` and `last` token."""
    sentence_indices = np.searchsorted(compute_offsets(tokens.lengths), first, "right") - 1
    rows = np.column_stack([sentence_indices, tokens.spans[first, 0], tokens.spans[last, 1]])
    spans: list[list[TypedSpan]] = [[] for _ in tokens.lengths]
    for (sentence_index, start, end), mention_type in zip(rows.tolist(), types, strict=True):
        spans[sentence_index].append(TypedSpan(start, end, mention_type))
    return spans
