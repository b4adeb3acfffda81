"""Labels for pairs of protein mentions, from standoff relations and events.

Negation and speculation are ignored: a negated binding is a positive. The classifier finds the
sentences that are about a relation, whether or not they assert it.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations, product

from litmine.classifiers.ppi.annotated_text import get_document_id, split_sentences
from litmine.classifiers.ppi.data import MentionPair, PpiSentence
from litmine.classifiers.ppi.pair_labels import (
    AnnotatedPairs,
    AnnotationScope,
    LabelledRow,
    PairLabels,
    build_relation_labels,
)
from litmine.classifiers.ppi.relation_types import (
    BINDING,
    MODIFIED_BY,
    MODIFIES,
    REGULATION,
    RelationType,
    parse_relation_type,
)
from litmine.sources.entity_types import parse_protein_type
from litmine.sources.standoff import Link, StandoffDocument

_NUCLEIC_ACID_SITE = re.compile(r"(?i)promoter|enhancer|element|locus|[DR]NA\b")
_MAX_EVENT_DEPTH = 3
"""Limits how far nested events are followed, which also ends a cycle."""

type _AnnotatedPair = tuple[str, str, PairLabels]


def label_standoff_documents(documents: Sequence[StandoffDocument]) -> Iterator[LabelledRow]:
    """Yield every pair of proteins in a sentence. Each directory is one dataset."""
    documents_by_directory = defaultdict[str, list[StandoffDocument]](list)
    for document in documents:
        documents_by_directory[document.directory].append(document)
    for directory, dataset in documents_by_directory.items():
        link_types = {link.type for document in dataset for link in document.links.values()}
        scope = AnnotationScope.from_annotation_types(link_types, directory)
        for document in dataset:
            yield from _label_document(document, scope)


def _label_document(document: StandoffDocument, scope: AnnotationScope) -> Iterator[LabelledRow]:
    aliases = {member: group for group in document.equivalences for member in group}
    annotated_pairs = AnnotatedPairs()
    for link in document.links.values():
        for first, second, labels in _iter_annotated_pairs(document, link):
            for ids in product(aliases.get(first, [first]), aliases.get(second, [second])):
                annotated_pairs.add_labels(*ids, labels)
    proteins = sorted(
        (bound.spans, bound_id)
        for bound_id, bound in document.text_bounds.items()
        if parse_protein_type(bound.type)
    )
    document_id = get_document_id(document.name, document.text)
    for text, entities, indices in split_sentences(document.text, [spans for spans, _ in proteins]):
        pairs = [MentionPair(*pair) for pair in combinations(range(len(indices)), 2)]
        sentence = PpiSentence(document_id, text, entities, pairs)
        default_labels = scope.build_default_labels(text)
        for pair in pairs:
            labels = annotated_pairs.get_labels(*(proteins[indices[end]][1] for end in pair[:2]))
            yield LabelledRow((sentence, pair), default_labels | labels)


def _get_arguments(link: Link, role: str) -> list[str]:
    """Return the ids with `role`, which may be numbered, as in `Theme2`."""
    return [target for name, target in link.arguments if name.rstrip("0123456789") == role]


def _iter_annotated_pairs(document: StandoffDocument, link: Link) -> Iterator[_AnnotatedPair]:
    """Yield `(first_id, second_id, labels)` for the pairs that `link` is about."""
    themes, causes = _get_arguments(link, "Theme"), _get_arguments(link, "Cause")
    relation_type = parse_relation_type(link.type)
    if link.trigger is None:
        (_, first), (_, second) = link.arguments
        yield first, second, build_relation_labels(link.type)
    elif relation_type is RelationType.BINDING:
        sites = [document.text_bounds.get(site) for site in _get_arguments(link, "Site")]
        if not any(site and _NUCLEIC_ACID_SITE.search(site.text) for site in sites):
            yield from _attach_labels(combinations(themes + causes, 2), {BINDING: True})
    elif relation_type is RelationType.MODIFICATION:
        yield from _attach_labels(product(causes, themes), {MODIFIES: True})
    elif link.type == "Dissociation":
        participants = themes + _get_arguments(link, "Product")
        yield from _attach_labels(combinations(participants, 2), {BINDING: None})
    else:
        for cause, theme in product(causes, themes):
            labels = _build_regulation_labels(link, document.links.get(theme))
            pairs = product(_find_entities(document, cause), _find_entities(document, theme))
            yield from _attach_labels(pairs, labels)


def _attach_labels(pairs: Iterable[tuple[str, str]], labels: PairLabels) -> list[_AnnotatedPair]:
    return [(first, second, labels) for first, second in pairs]


def _build_regulation_labels(link: Link, theme_event: Link | None) -> PairLabels:
    """Return the labels of the cause of `link` and the proteins of its theme."""
    match theme_event and parse_relation_type(theme_event.type):
        case RelationType.MODIFICATION if link.type == "Catalysis":
            return {MODIFIES: True}
        case RelationType.MODIFICATION:
            # GENIA annotates an enzyme and an indirect cause alike, as a regulation.
            return dict.fromkeys((MODIFIES, MODIFIED_BY, REGULATION))
        case RelationType.BINDING:
            return {REGULATION: None}
    return {REGULATION: parse_relation_type(link.type) is RelationType.REGULATION or None}


def _find_entities(document: StandoffDocument, target: str, depth: int = 0) -> set[str]:
    """Return `target` if it is an entity, and otherwise the entities among its nested themes."""
    if target not in document.links:
        return {target}
    themes = _get_arguments(document.links[target], "Theme") if depth < _MAX_EVENT_DEPTH else []
    return {entity for theme in themes for entity in _find_entities(document, theme, depth + 1)}
