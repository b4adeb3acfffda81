"""A document with all its mentions and relations, as `litmine annotate` writes them."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from litmine.entities.entity_linking import LinkedMention
from litmine.entities.organisms import NameRole
from litmine.entities.protein_record import build_candidate_records
from litmine.extraction.extractor import PaperAnnotations
from litmine.extraction.mentions import MentionSentence
from litmine.sources.document import Passage

SPECIES_TYPE = "species"
type Record = dict[str, Any]
_MENTION_FIELDS = (
    *("start", "end", "text", "type", "name", "key", "id"),
    *("gene_id", "uniprot", "taxon", "link_score", "candidates", "input_id"),
)


class AnnotatedDocument(NamedTuple):
    """docs/linking.md describes the fields of the records."""

    id: str
    passages: Sequence[Passage]
    mentions: list[list[Record]]
    """For each passage, in order, with offsets into its text."""
    relations: list[Record]


def build_annotated_document(
    document_id: str, passages: Sequence[Passage], annotations: PaperAnnotations
) -> AnnotatedDocument:
    """Return `annotations` as records. An annotation of the input that none covers is kept."""
    records: list[dict[tuple[int, int], Record]] = [{} for _ in passages]
    for sentence in annotations.sentences:
        for mention in _iter_mention_records(sentence):
            records[sentence.passage_index].setdefault((mention["start"], mention["end"]), mention)
    for passage, by_span in zip(passages, records, strict=True):
        for start, end, type_name, identifier in passage.mentions:
            record = by_span.get((start, end))
            is_used = record and (record["key"] or record["type"] == SPECIES_TYPE)
            if not (record and is_used and (not identifier or record["id"])):
                by_span[start, end] = _build_record(
                    start,
                    end,
                    passage.text[start:end],
                    type_name,
                    id=identifier,
                    input_id=identifier,
                )
    relations = [
        {
            "type": relation.type.value,
            "assertion": relation.assertion.value,
            "enzyme": relation.enzyme,
            "score": round(relation.score, 4),
            "passage": relation.sentence.passage_index,
        }
        | {
            side: {
                "start": relation.sentence.start + mention.start,
                "end": relation.sentence.start + mention.end,
                "key": mention.key,
            }
            for side, mention in (("a", relation.a), ("b", relation.b))
        }
        for relation in annotations.relations
    ]
    mentions = [[by_span[span] for span in sorted(by_span)] for by_span in records]
    return AnnotatedDocument(document_id, passages, mentions, relations)


def _build_record(start: int, end: int, text: str, type_name: str, **fields: object) -> Record:
    record = dict.fromkeys(_MENTION_FIELDS) | {"start": start, "end": end, "text": text}
    return record | {"type": type_name, "name": text, "candidates": []} | fields


def _iter_mention_records(sentence: MentionSentence) -> Iterator[Record]:
    def build_record(start: int, end: int, type_name: str, **fields: object) -> Record:
        text, offset = sentence.text[start:end], sentence.start
        return _build_record(offset + start, offset + end, text, type_name, **fields)

    for mention in (*sentence.mentions, *sentence.other_mentions):
        yield build_record(
            mention.start, mention.end, mention.type.value, **_get_link_fields(mention)
        )
    for start, end, taxon, role in sentence.organisms:
        text = sentence.text[start:end].lower()
        # A cell line is no species, and `host` or `viral` names none.
        if role is NameRole.DIRECT or text in (
            "yeast",
            "mice",
            "rats",
            "flies",
            "patient",
            "patients",
        ):
            yield build_record(start, end, SPECIES_TYPE, id=f"taxid:{taxon}", taxon=taxon)


def _get_link_fields(mention: LinkedMention) -> Record:
    entry = mention.entry
    return {
        "name": entry.symbol if entry else mention.name,
        "key": mention.key or None,
        "id": entry and entry.id,
        "gene_id": entry and entry.gene_id,
        "uniprot": entry and entry.uniprot,
        "taxon": mention.taxon,
        "link_score": mention.link_score,
        "candidates": build_candidate_records(mention.candidates),
        "input_id": mention.identifier,
    }
