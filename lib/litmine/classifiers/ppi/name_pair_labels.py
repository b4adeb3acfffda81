"""The occurrences of name pairs, whose relations are annotated for whole documents."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import combinations, pairwise, product

from litmine.classifiers.ppi.annotated_text import get_document_id, split_sentences
from litmine.classifiers.ppi.data import MentionPair, MentionSpans, PpiRow, PpiSentence, rows_of
from litmine.classifiers.ppi.occurrence_selection import Occurrence
from litmine.classifiers.ppi.pair_labels import (
    AnnotatedPairs,
    AnnotationScope,
    build_relation_labels,
)
from litmine.classifiers.ppi.relation_types import RelationType, parse_relation_type
from litmine.sources.name_pairs import NamePairDocument

INTERACTION_TYPES = (RelationType.BINDING, RelationType.MODIFICATION)

NamePair = frozenset[str]
"""Two normalized names, or one for a protein that interacts with itself."""


def normalize_name(name: str) -> str:
    """Return the letters and digits of `name`, case-folded."""
    return "".join(filter(str.isalnum, name.casefold()))


def build_name_pair(*names: str) -> NamePair:
    return frozenset(map(normalize_name, names))


def get_true_name_pairs(
    document: NamePairDocument, types: Collection[RelationType] = INTERACTION_TYPES
) -> set[NamePair]:
    return {
        build_name_pair(relation.a, relation.b)
        for relation in document.relations
        if any(parse_relation_type(name) in types for name in relation.types)
    }


def get_row_name_pair(row: PpiRow) -> NamePair:
    sentence, pair = row
    return build_name_pair(*map(sentence.get_mention_text, pair[:2]))


def find_name_mentions(text: str, names: Iterable[str]) -> list[MentionSpans]:
    """Return the occurrences of `names`, without overlaps and preferring the longest name.

    A name matches as a whole word, unless `text` has it only inside words.
    """
    patterns = []
    for name in sorted(set(names), key=lambda name: (-len(name), name)):
        patterns.append(pattern := re.escape(name))
        if re.search(word_pattern := rf"(?<![^\W_]){pattern}(?![^\W_])", text):
            patterns[-1] = word_pattern
    matches = re.finditer("|".join(patterns), text) if patterns else ()
    return [(match.span(),) for match in matches]


def build_name_pair_sentences(document: NamePairDocument) -> Iterator[PpiSentence]:
    """Yield the sentences with every pair of different names, unlabelled."""
    document_id = get_document_id(document.id, document.text)
    mentions = find_name_mentions(document.text, document.entities)
    for text, entities, _ in split_sentences(document.text, mentions):
        names = [normalize_name(text[start:end]) for ((start, end),) in entities]
        pairs = [
            MentionPair(first, second)
            for first, second in combinations(range(len(names)), 2)
            if names[first] != names[second]
        ]
        yield PpiSentence(document_id, text, entities, pairs)


def find_name_pair_occurrences(
    documents: Sequence[NamePairDocument], source: object
) -> Iterator[Occurrence]:
    """Yield every pair of `documents`, which are one dataset that errors call `source`.

    A related pair is annotated under one of its names, so it is no negative under the others.
    """
    type_names = {name for item in documents for link in item.relations for name in link.types}
    scope = AnnotationScope.from_annotation_types(type_names, source)
    for document_index, document in enumerate(documents):
        sentences = list(build_name_pair_sentences(document))
        aliases, annotated_pairs = _find_aliases(sentences), AnnotatedPairs()
        for relation in document.relations:
            a, b = normalize_name(relation.a), normalize_name(relation.b)
            for labels in map(build_relation_labels, relation.types):
                annotated_pairs.add_labels(a, b, labels)
                for first, second in product({a} | aliases[a], {b} | aliases[b]):
                    annotated_pairs.add_labels(first, second, dict.fromkeys(labels))
        for sentence, pair in rows_of(sentences):
            names = [normalize_name(sentence.get_mention_text(index)) for index in pair[:2]]
            labels = scope.build_default_labels(sentence.text) | annotated_pairs.get_labels(*names)
            yield Occurrence((sentence, pair), labels, (source, document_index, frozenset(names)))


def _find_aliases(sentences: Sequence[PpiSentence]) -> defaultdict[str, set[str]]:
    """Map each normalized name to those that it is defined with, as in `Fas ligand (FasL)`."""
    aliases = defaultdict[str, set[str]](set)
    for sentence in sentences:
        for ((start, end),), ((next_start, next_end),) in pairwise(sentence.entities):
            text = sentence.text
            if text[end:next_start].strip() == "(" and text.startswith(")", next_end):
                names = build_name_pair(text[start:end], text[next_start:next_end])
                for name in names:
                    aliases[name] |= names
    return aliases
