"""Write papers as BioC. The title and each evidence sentence are passages. Offsets count bytes."""

from collections import defaultdict
from collections.abc import Iterable
from typing import BinaryIO
from xml.etree import ElementTree as ET

from litmine.curation.labels import format_location, format_method
from litmine.curation.xml_writer import XML_DECLARATION, add_element, serialize_element
from litmine.ledger.events import Record

_DOCUMENT_INFONS = ("rank", "score", "year", "license", "retracted")


def write_bioc(papers: Iterable[Record], sink: BinaryIO) -> None:
    sink.write(XML_DECLARATION + b"<collection><source>litmine</source><date/><key/>\n")
    sink.writelines(serialize_element(_build_document(paper)) for paper in papers)
    sink.write(b"</collection>\n")


def _add_infons(element: ET.Element, **infons: object) -> None:
    for key, value in infons.items():
        if value not in (None, ""):
            add_element(element, "infon", value, key=key)


def _group_by_sentence(paper: Record) -> list[tuple[Record, list[tuple[Record, Record]]]]:
    """Return each sentence in document order, with the `(pair, evidence)` items that quote it.

    A sentence that a curator typed has no position, and is last.
    """
    items_by_position = defaultdict(list)
    for pair in paper["pairs"]:
        for evidence in pair["evidence"]:
            is_typed = evidence["passage"] is None
            position = (evidence["text"],) if is_typed else (evidence["passage"], evidence["start"])
            items_by_position[is_typed, position].append((pair, evidence))
    sentences = [(items[0][1], items) for _, items in sorted(items_by_position.items())]
    if not any(sentence["kind"] == "title" for sentence, _ in sentences):
        title: Record = {"text": paper["title"] or "", "kind": "title", "section": [], "panels": []}
        sentences.insert(0, (title, []))
    return sentences


def _build_document(paper: Record) -> ET.Element:
    document, relations, byte_offset = ET.Element("document"), list[ET.Element](), 0
    add_element(document, "id", paper["id"])
    _add_infons(document, **{name: paper[name] for name in _DOCUMENT_INFONS})
    for sentence, items in _group_by_sentence(paper):
        text, passage = sentence["text"], add_element(document, "passage")
        _add_infons(passage, type=sentence["kind"], section=format_location(sentence))
        add_element(passage, "offset", byte_offset)
        add_element(passage, "text", text)
        annotation_ids: dict[tuple[int, int], str] = {}
        for pair, evidence in items:
            relations.append(relation := ET.Element("relation", id=f"R{len(relations) + 1}"))
            _add_infons(
                relation,
                type="PPI",
                score=evidence["score"],
                method=format_method(evidence["method"]),
                interaction_type=pair["type"],
                enzyme=(pair["enzyme"] or "").upper(),
            )
            for side in "ab":
                if evidence[side] is None:
                    _add_infons(relation, **{side.upper(): pair[side]["id"] or pair[side]["name"]})
                    continue
                start, end = evidence[side]
                if (start, end) not in annotation_ids:
                    offset = byte_offset + len(text[:start].encode())
                    annotation_ids[start, end] = _add_annotation(
                        passage, offset, text[start:end], pair[side]
                    )
                add_element(relation, "node", refid=annotation_ids[start, end], role=side.upper())
        byte_offset += len(text.encode()) + 1
    document.extend(relations)
    return document


def _add_annotation(passage: ET.Element, byte_offset: int, name: str, protein: Record) -> str:
    """Return the annotation's id. Nested mentions can share a start, so it includes the length."""
    length = len(name.encode())
    annotation = add_element(passage, "annotation", id=f"T{byte_offset}-{length}")
    _add_infons(annotation, type=(protein["type"] or "protein").title(), identifier=protein["id"])
    add_element(annotation, "location", offset=str(byte_offset), length=str(length))
    add_element(annotation, "text", name)
    return annotation.attrib["id"]
