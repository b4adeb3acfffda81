"""What the readers of annotated documents share: ids and sentence splitting."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence

import pyarrow as pa

from litmine.classifiers.ppi.data import MentionSpans
from litmine.store.hashing import compute_fingerprint
from litmine.text.segmentation import segment_passages

_PAPER_ID = re.compile(r"(?:PMID-?)?([1-9][0-9]*)(?:_[0-9]+)?|PMC-?([0-9]+)(?:[-_].*)?")


def get_document_id(name: str, text: str) -> str:
    """Return the PMID or PMCID in `name`, which a paper's passages share, or a hash of `text`."""
    if match := _PAPER_ID.fullmatch(name):
        return match[1] or f"PMC{match[2]}"
    return compute_fingerprint([text])


def split_sentences(
    text: str, mentions: Sequence[MentionSpans]
) -> Iterator[tuple[str, list[MentionSpans], list[int]]]:
    """Yield `(sentence_text, entities, mention_indices)` for each sentence with several mentions.

    `entities` are `mentions[index]` for each of `mention_indices`, relative to the sentence.
    """
    extents = [(spans[0][0], max(end for _, end in spans)) for spans in mentions]
    segments = segment_passages(pa.array([text], pa.string()), [(0, *span) for span in extents])
    starts, ends = segments.sentence_starts.tolist(), segments.sentence_ends.tolist()
    indices_by_sentence: list[list[int]] = [[] for _ in starts]
    for index, (start, _) in enumerate(extents) if starts else ():
        indices_by_sentence[max(bisect_right(starts, start) - 1, 0)].append(index)
    for sentence_start, sentence_end, indices in zip(
        starts, ends, indices_by_sentence, strict=True
    ):
        if len(indices) > 1:
            # A mention may begin or end with whitespace outside the sentence's tokens.
            offset = min(sentence_start, *(extents[index][0] for index in indices))
            limit = max(sentence_end, *(extents[index][1] for index in indices))
            entities = [
                tuple((start - offset, end - offset) for start, end in mentions[index])
                for index in indices
            ]
            yield text[offset:limit], entities, indices
