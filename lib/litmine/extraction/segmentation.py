"""Splitting documents that are in no corpus into sentences."""

from collections.abc import Sequence
from itertools import islice, pairwise

import pyarrow as pa

from litmine.corpus.stored_document import DocumentContent
from litmine.sources.document import Document
from litmine.text.passage import SegmentedPassage
from litmine.text.segmentation import segment_passages


def segment_documents(documents: Sequence[Document]) -> list[DocumentContent]:
    """Split the passages of `documents` into sentences, but never within an annotation."""
    passages = [passage for document in documents for passage in document.passages]
    segments = segment_passages(
        pa.array([passage.text for passage in passages], pa.string()),
        [(index, *mention[:2]) for index, p in enumerate(passages) for mention in p.mentions],
    )
    spans = list(
        zip(segments.sentence_starts.tolist(), segments.sentence_ends.tolist(), strict=True)
    )
    segmented = (
        SegmentedPassage(p.kind, p.section, p.label, p.text, p.mentions, tuple(spans[first:last]))
        for p, (first, last) in zip(passages, pairwise(segments.passage_sentences), strict=True)
    )
    return [
        DocumentContent(tuple(islice(segmented, len(document.passages))), tuple(document.mesh))
        for document in documents
    ]
