"""Evaluating extraction from raw text, with litmine's own sentences, mentions and parses."""

from collections import Counter
from collections.abc import Sequence
from itertools import combinations, groupby, product, starmap

from litmine.classifiers.ppi.data import MentionSpans, read_ppi_sentences
from litmine.classifiers.ppi.labelled_files import PpiFiles
from litmine.classifiers.ppi.name_pair_labels import build_name_pair
from litmine.classifiers.ppi.name_pair_scoring import (
    PairPrediction,
    compute_name_pair_metrics,
    select_unseen_documents,
)
from litmine.classifiers.scoring import read_training_document_ids
from litmine.corpus.stored_document import DocumentContent
from litmine.entities.entity_linking import LinkedMention
from litmine.errors import InputError
from litmine.extraction.extractor import Extractor
from litmine.extraction.models import ModelSelection
from litmine.extraction.records import group_mentions
from litmine.extraction.relations import Relation
from litmine.sources.name_pairs import NamePairDocument
from litmine.store.artifact import Artifact
from litmine.store.location import Location, PathLike
from litmine.training.metrics import compute_overlap_metrics

type _TruePairs = list[tuple[MentionSpans, MentionSpans]]
_ALL_SEEN_MESSAGE = "The model was trained on all of these documents."


def score_end_to_end(
    ppi: Artifact, mentions: PathLike, data: Sequence[PathLike]
) -> dict[str, float]:
    """A pair is correct if its mentions overlap those of a true pair, which counts once.

    Document-level data has no offsets, so it is matched by name. The baseline, co-occurrence,
    predicts every two proteins of a sentence.
    """
    extractor = Extractor(ModelSelection.from_uris([ppi.name, mentions]))
    training_ids, threshold = read_training_document_ids(ppi), extractor.ppi_model.threshold
    files = PpiFiles.from_test_data(data, (".xml", ".jsonl"))
    if other_files := files.standoff + files.pubtator:
        raise InputError(
            f"{other_files[0]}: --mentions needs PPI XML or name pairs, because other formats "
            "leave some pairs unlabelled. Omit --mentions to score its given mentions."
        )
    if files.name_pairs:
        if not (documents := select_unseen_documents(files.read_name_pairs(), training_ids)):
            raise InputError(_ALL_SEEN_MESSAGE)
        predictions = predict_from_raw_text(extractor, documents)
        return compute_name_pair_metrics(predictions, documents, threshold)
    texts, true_pairs = _read_unseen_abstracts(files.xml, training_ids)
    if not texts:
        raise InputError(_ALL_SEEN_MESSAGE)
    papers, counts = list(map(DocumentContent.from_abstract, texts)), Counter[str]()
    relations_by_paper = extractor.find_relations(
        extractor.find_mentions(papers, counts), 0, counts
    )
    predicted_relations = [
        [item for item in relations if item.is_interaction and item.score >= threshold]
        for relations in relations_by_paper
    ]
    baseline = _compute_span_metrics(relations_by_paper, true_pairs)
    return (
        _compute_span_metrics(predicted_relations, true_pairs)
        | {f"baseline_{name}": value for name, value in baseline.items()}
        | {"documents": len(texts)}
    )


def _read_unseen_abstracts(
    paths: Sequence[Location], training_ids: set[str]
) -> tuple[list[str], list[_TruePairs]]:
    """Return the text of each document, and its true pairs with offsets into that text."""
    texts, true_pairs = list[str](), list[_TruePairs]()
    for document_id, sentences in groupby(read_ppi_sentences(paths), lambda item: item.document):
        if document_id in training_ids:
            continue
        text = ""
        true_pairs.append([])
        for sentence in sentences:
            entities = [
                tuple((start + len(text), end + len(text)) for start, end in entity)
                for entity in sentence.entities
            ]
            true_pairs[-1] += [
                (entities[pair.first], entities[pair.second])
                for pair in sentence.pairs
                if pair.interacts
            ]
            text += f"{sentence.text} "
        texts.append(text)
    return texts, true_pairs


def predict_from_raw_text(
    extractor: Extractor, documents: Sequence[NamePairDocument]
) -> list[PairPrediction]:
    """Return the `pairs` that `mine` reports, and with a score of 0 the other co-occurring pairs.

    A pair's spellings combine the `written` names of its two proteins.
    """
    papers = [DocumentContent.from_abstract(document.text) for document in documents]
    predictions = []
    for document_index, paper in enumerate(extractor.annotate_papers(papers, Counter())):
        scores = {
            keys: 0.0
            for sentence in paper.sentences
            for keys in combinations(sorted({mention.key for mention in sentence.mentions}), 2)
        } | {item.keys: item.score for item in paper.interactions if not item.reason}
        names_by_key = {
            key: list(dict.fromkeys(mention.name for mention in mentions))
            for key, mentions in group_mentions(paper.sentences).items()
        }
        for keys, score in scores.items():
            spellings = starmap(build_name_pair, product(*map(names_by_key.__getitem__, keys)))
            predictions.append(PairPrediction(score, document_index, list(spellings)))
    return predictions


def _compute_span_metrics(
    relations_by_paper: Sequence[Sequence[Relation]], true_pairs_by_paper: Sequence[_TruePairs]
) -> dict[str, float]:
    def has_overlap(relation: Relation, mention: LinkedMention, entity: MentionSpans) -> bool:
        offset = relation.sentence.start
        return any(
            offset + mention.start < end and start < offset + mention.end for start, end in entity
        )

    hit_count = 0
    for relations, true_pairs in zip(relations_by_paper, true_pairs_by_paper, strict=True):
        unmatched_pairs = list(true_pairs)
        for relation in relations:
            for pair in unmatched_pairs:
                if any(
                    has_overlap(relation, relation.a, first)
                    and has_overlap(relation, relation.b, second)
                    for first, second in (pair, pair[::-1])
                ):
                    unmatched_pairs.remove(pair)
                    hit_count += 1
                    break
    return compute_overlap_metrics(
        hit_count, sum(map(len, relations_by_paper)), sum(map(len, true_pairs_by_paper))
    )
