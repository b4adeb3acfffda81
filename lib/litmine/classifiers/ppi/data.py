"""A reader for the unified XML of the PPI corpora, such as AIMed and BioInfer, in two dialects.

The Turku learning format lists all `pair` elements and has inclusive end offsets. The TEES format
lists only positive `interaction` elements and has exclusive end offsets.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, pairwise
from typing import NamedTuple
from xml.etree import ElementTree as ET

from litmine.classifiers.examples import Examples, to_binary_labels
from litmine.errors import InputError
from litmine.sources.document import parse_pmid
from litmine.sources.streams import open_stream, read_all_bytes
from litmine.sources.xml import parse_xml, read_prolog
from litmine.store.hashing import compute_fingerprint
from litmine.store.location import PathLike

MentionSpans = tuple[tuple[int, int], ...]
"""`(start, end)` character offsets with exclusive ends. A discontinuous mention has several."""


class MentionPair(NamedTuple):
    """Two indices into the sentence's `entities`, and the gold label."""

    first: int
    second: int
    interacts: bool = False


@dataclass(frozen=True)
class PpiSentence:
    document: str
    """The PMID, or a hash of the document's text if it has none."""
    text: str
    entities: list[MentionSpans]
    pairs: list[MentionPair]

    def get_mention_text(self, entity_index: int) -> str:
        return " ".join(self.text[start:end] for start, end in self.entities[entity_index])

    def has_overlap(self, first: int, second: int) -> bool:
        return any(
            first_start < second_end and second_start < first_end
            for first_start, first_end in self.entities[first]
            for second_start, second_end in self.entities[second]
        )

    @cached_property
    def is_nested(self) -> list[bool]:
        """For each mention, whether it overlaps another mention."""
        indices = range(len(self.entities))
        return [
            any(self.has_overlap(first, second) for second in indices if first != second)
            for first in indices
        ]


PpiRow = tuple[PpiSentence, MentionPair]


def rows_of(sentences: Iterable[PpiSentence]) -> list[PpiRow]:
    """Return a `(sentence, pair)` row for each pair, as `Classifier.probabilities` takes them."""
    return [(sentence, pair) for sentence in sentences for pair in sentence.pairs]


def highlight_pair(sentence: PpiSentence, pair: MentionPair) -> str:
    """Return the text of `sentence`, with the mentions of `pair` in double brackets."""
    segments, mention_segments = split_at_mentions(sentence)
    pair_indices = mention_segments[pair.first] | mention_segments[pair.second]
    return "".join(
        f"[[{segment}]]" if index in pair_indices else segment
        for index, segment in enumerate(segments)
    )


def split_at_mentions(sentence: PpiSentence) -> tuple[list[str], list[set[int]]]:
    """Return the text split at all mention boundaries, and the segment indices of each mention."""
    boundaries = (offset for entity in sentence.entities for span in entity for offset in span)
    index_by_offset = {
        offset: index for index, offset in enumerate(sorted({0, len(sentence.text), *boundaries}))
    }
    mention_segments = [
        {
            index
            for start, end in entity
            for index in range(index_by_offset[start], index_by_offset[end])
        }
        for entity in sentence.entities
    ]
    return [sentence.text[start:end] for start, end in pairwise(index_by_offset)], mention_segments


def read_ppi_examples(paths: Sequence[PathLike]) -> Examples:
    if not (rows := rows_of(read_ppi_sentences(paths))):
        raise InputError(f"{paths[0]}: no sentence has a pair of protein mentions with a label.")
    documents = [sentence.document for sentence, _ in rows]
    return Examples(rows, documents, [to_binary_labels(pair.interacts) for _, pair in rows])


def read_ppi_sentences(paths: Sequence[PathLike]) -> list[PpiSentence]:
    return [sentence for path in paths for sentence in _read_corpus_file(path)]


def _read_corpus_file(path: PathLike) -> list[PpiSentence]:
    with open_stream(path) as stream:
        content = read_all_bytes(stream)
        if (root := read_prolog(content).root) != "corpus":
            raise InputError(f"its root element is <{root}>, not the <corpus> of the PPI format.")
        corpus = parse_xml(content)
        is_learning_format = corpus.find("document/sentence/pair") is not None
        if not is_learning_format and corpus.find("document/sentence/interaction") is None:
            raise InputError("it has no <pair> or <interaction> elements, so no labels.")
        sentences = []
        for document in corpus.iterfind("document"):
            elements = document.findall("sentence")
            document_id = str(
                parse_pmid(document.get("origId"))
                or compute_fingerprint([element.get("text") for element in elements])
            )
            for element in elements:
                try:
                    sentences.append(_parse_sentence(document_id, element, is_learning_format))
                except (KeyError, ValueError) as error:
                    raise InputError(
                        f"sentence {element.get('id')} has a missing or invalid attribute: {error}"
                    ) from error
    return sentences


def _parse_sentence(document_id: str, element: ET.Element, is_learning_format: bool) -> PpiSentence:
    text, entities = element.attrib["text"], element.findall("entity")
    index_by_id = {entity.attrib["id"]: index for index, entity in enumerate(entities)}

    def get_entity_indices(relation: ET.Element) -> tuple[int, int]:
        first, second = sorted(
            (index_by_id[relation.attrib["e1"]], index_by_id[relation.attrib["e2"]])
        )
        return first, second

    if is_learning_format:
        booleans = {"true": True, "false": False}
        labels = {
            get_entity_indices(relation): booleans[relation.attrib["interaction"].lower()]
            for relation in element.iterfind("pair")
        }
    else:
        positives = {
            get_entity_indices(relation)
            for relation in element.iterfind("interaction")
            if relation.get("type") != "neg"
        }
        labels = {pair: pair in positives for pair in combinations(range(len(entities)), 2)}
    pairs = [MentionPair(*pair, label) for pair, label in labels.items() if pair[0] != pair[1]]
    spans = [_parse_spans(entity, text, is_learning_format) for entity in entities]
    return PpiSentence(document_id, text, spans, pairs)


def _parse_spans(entity: ET.Element, text: str, has_inclusive_ends: bool) -> MentionSpans:
    """Parse `charOffset`. The `text` attribute, if present, overrides `has_inclusive_ends`."""
    raw_spans = [
        tuple(map(int, span.split("-"))) for span in entity.attrib["charOffset"].split(",")
    ]
    for end_shift in (has_inclusive_ends, not has_inclusive_ends):
        spans = tuple(sorted((start, end + end_shift) for start, end in raw_spans))
        mention = "".join(text[start : end + end_shift] for start, end in raw_spans)
        is_valid = mention.strip() and all(start < end <= len(text) for start, end in spans)
        if is_valid and "".join(mention.split()) == "".join(entity.get("text", mention).split()):
            return spans
    raise ValueError(f"the offsets of entity {entity.get('id')} do not match its text")
