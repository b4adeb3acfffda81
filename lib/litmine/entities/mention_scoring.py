"""Exact-span precision and recall of gene mentions."""

from collections.abc import Iterable, Sequence
from itertools import groupby

from litmine.entities.gold_mentions import AnnotatedSentence
from litmine.entities.mention_types import CANDIDATE_TYPES, GENE_TYPES, MentionType, TypedSpan
from litmine.training.metrics import compute_overlap_metrics


def group_documents(sentences: Sequence[AnnotatedSentence]) -> list[list[str]]:
    """Return the texts of `sentences` by document. A sentence without a document is its own."""
    groups = groupby(enumerate(sentences), lambda item: item[1].document or item[0])
    return [[sentence.text for _, sentence in items] for _, items in groups]


def compute_span_metrics(
    sentences: Sequence[AnnotatedSentence], predictions: Iterable[list[list[TypedSpan]]]
) -> dict[str, float]:
    """Compare the gene spans of `sentences` with `predictions`, which are grouped by document.

    Of overlapping gold spans, the first is expected. A gold span that may have another type
    is expected unless it is predicted with such a type.
    """
    true_count = predicted_count = gold_count = 0
    sentence_predictions = (spans for document in predictions for spans in document)
    for sentence, spans in zip(sentences, sentence_predictions, strict=True):
        predicted = {span[:2] for span in spans if span.type in GENE_TYPES}
        gold, covered = set(), set[int]()
        for start, end, types in sentence.spans:
            if not covered.isdisjoint(range(start, end)):
                continue
            covered.update(range(start, end))
            if len(types) == len(MentionType):
                predicted = {span for span in predicted if not start <= span[0] < end}
            elif types & CANDIDATE_TYPES and not any(
                span.type in types - CANDIDATE_TYPES and start <= span.start < end for span in spans
            ):
                gold.add((start, end))
        true_count += len(predicted & gold)
        predicted_count, gold_count = predicted_count + len(predicted), gold_count + len(gold)
    return compute_overlap_metrics(true_count, predicted_count, gold_count) | {
        "mentions": gold_count
    }
