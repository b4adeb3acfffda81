"""The occurrences of identifier pairs, whose relations PubTator gives for whole documents."""

import re
from collections.abc import Iterator, Sequence
from itertools import combinations, product

from litmine.classifiers.ppi.annotated_text import get_document_id, split_sentences
from litmine.classifiers.ppi.data import MentionPair, MentionSpans, PpiSentence
from litmine.classifiers.ppi.occurrence_selection import Occurrence
from litmine.classifiers.ppi.pair_labels import (
    AnnotatedPairs,
    AnnotationScope,
    PairLabels,
    build_relation_labels,
)
from litmine.sources.document import Document, Passage
from litmine.sources.entity_types import parse_protein_type
from litmine.sources.pubtator_relations import RelationDocument


def get_pubtator_document_id(document: Document) -> str:
    text = " ".join(passage.text for passage in document.passages)
    return get_document_id(str(document.pmid or document.pmcid), text)


def find_pubtator_occurrences(
    documents: Sequence[RelationDocument], source: object
) -> Iterator[Occurrence]:
    """Yield every pair of linked proteins in `documents`, which errors call `source`."""
    type_names = {relation.type for _, relations in documents for relation in relations}
    scope = AnnotationScope.from_annotation_types(type_names, source)
    for document, relations in documents:
        document_id, annotated_pairs = get_pubtator_document_id(document), AnnotatedPairs()
        for relation_type, a, b in relations:
            annotated_pairs.add_labels(a, b, build_relation_labels(relation_type))
        for passage in document.passages:
            for sentence, identifiers in _split_passage(document_id, passage):
                for pair in sentence.pairs:
                    first_ids, second_ids = identifiers[pair.first], identifiers[pair.second]
                    labels: PairLabels = {}
                    for first, second in product(first_ids, second_ids):
                        update = annotated_pairs.get_labels(first, second)
                        labels |= {name: labels.get(name) or update[name] for name in update}
                    yield Occurrence(
                        (sentence, pair),
                        scope.build_default_labels(sentence.text) | labels,
                        (source, document_id, frozenset(first_ids | second_ids)),
                    )


def _split_passage(
    document_id: str, passage: Passage
) -> Iterator[tuple[PpiSentence, list[set[str]]]]:
    """Yield each sentence with the identifiers of each mention. `Smad1/5` has two."""
    mentions = [mention for mention in passage.mentions if parse_protein_type(mention.type)]
    spans: list[MentionSpans] = [((mention.start, mention.end),) for mention in mentions]
    for text, entities, indices in split_sentences(passage.text, spans):
        identifiers = [
            set(re.findall(r"[^,;|\s]+", mentions[index].identifier or "")) for index in indices
        ]
        pairs = [
            MentionPair(first, second)
            for (first, first_ids), (second, second_ids) in combinations(enumerate(identifiers), 2)
            if first_ids and second_ids and first_ids.isdisjoint(second_ids)
        ]
        yield PpiSentence(document_id, text, entities, pairs), identifiers
