"""Entity masking: PROTEIN1 and PROTEIN2 replace a pair's mentions, and PROTEIN the others."""

from collections.abc import Iterator, Sequence
from itertools import islice

from litmine.classifiers.embedding_table import FIRST_MASK, PROTEIN_MASK, SECOND_MASK
from litmine.classifiers.ppi.data import MentionPair, PpiRow, split_at_mentions
from litmine.classifiers.text_cnn import TokenizedText
from litmine.text.segmentation import tokenize


def mask_rows(rows: Sequence[PpiRow]) -> list[TokenizedText]:
    """Return the masked tokens of each row's sentence, without truncation."""
    sentences = {id(sentence): sentence for sentence, _ in rows}
    segmented = {key: split_at_mentions(sentence) for key, sentence in sentences.items()}
    tokens = iter(tokenize([text for segments, _ in segmented.values() for text in segments]))
    tokenized = {
        key: (list(islice(tokens, len(segments))), mention_segments)
        for key, (segments, mention_segments) in segmented.items()
    }
    return [
        TokenizedText([list(_iter_masked_tokens(*tokenized[id(sentence)], pair))])
        for sentence, pair in rows
    ]


def _iter_masked_tokens(
    segments: list[list[str]], mention_segments: list[set[int]], pair: MentionPair
) -> Iterator[str]:
    """Yield tokens, with each mask at its mention's first unshared segment (`3` in `Arp2/3`).

    Both masks of `pair` are always emitted, even for nested mentions. Another mention is masked
    only if it overlaps no masked mention, so `IL-2 receptor` becomes `PROTEIN1 receptor` for a pair
    with `IL-2`.
    """
    first, second = mention_segments[pair.first], mention_segments[pair.second]
    mask_indices = sorted([min(first - second or first), min(second - first or second)])
    masks = list(zip(mask_indices, (FIRST_MASK, SECOND_MASK), strict=True))
    masked_segments = first | second
    for indices in sorted(mention_segments, key=len, reverse=True):
        if not indices & masked_segments:
            masks.append((min(indices), PROTEIN_MASK))
            masked_segments |= indices
    for segment_index, words in enumerate(segments):
        yield from (mask for index, mask in masks if index == segment_index)
        if segment_index not in masked_segments:
            yield from words
