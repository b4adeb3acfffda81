"""Writers of annotated documents: PubTator, BioC XML and JSON Lines."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate
from typing import BinaryIO, Literal
from xml.etree import ElementTree as ET

from litmine.entities.mention_types import MentionType
from litmine.extraction.annotation_records import SPECIES_TYPE, AnnotatedDocument, Record

type AnnotationFormat = Literal["pubtator", "bioc", "jsonl"]

_TYPE_LABELS: dict[str, str] = {
    MentionType.PROTEIN: "Gene",
    MentionType.FAMILY: "FamilyName",
    MentionType.COMPLEX: "Complex",
    MentionType.CELL_LINE: "CellLine",
    MentionType.CHEMICAL: "Chemical",
    MentionType.DOMAIN: "DomainMotif",
    MentionType.VARIANT: "Variant",
    MentionType.RNA: "RNA",
    MentionType.DNA_ELEMENT: "DNAElement",
    MentionType.TAG: "Tag",
    MentionType.REAGENT: "Reagent",
    MentionType.AUTHOR: "Author",
    SPECIES_TYPE: "Species",
}
_RELATION_LABELS = {"binding": "Bind", "modification": "Modification", "regulation": "Regulation"}
_LINE_BREAKS_TO_SPACES = str.maketrans("\r\n", "  ")
_NOT_IN_ID = re.compile(r"[\s|]")
_ID_LIST_SEPARATOR = re.compile("[,;|]")
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def _get_type_label(mention: Record) -> str:
    """Return PubTator's type. A transcript or a locus that is linked to a gene is a `Gene`."""
    if mention["gene_id"] and mention["type"] in (MentionType.RNA, MentionType.DNA_ELEMENT):
        return "Gene"
    return _TYPE_LABELS.get(mention["type"]) or mention["type"]


def _get_identifier(mention: Record) -> str | None:
    """Return the NCBI Gene or Taxonomy id, or else another one. An input's list is kept whole."""
    if mention["type"] == SPECIES_TYPE:
        return str(mention["taxon"])
    if _ID_LIST_SEPARATOR.search(mention["input_id"] or ""):
        return mention["input_id"]
    return mention["gene_id"] or mention["id"]


def write_pubtator(documents: Iterable[AnnotatedDocument], sink: BinaryIO) -> None:
    for document in documents:
        sink.write("\n".join([*_iter_pubtator_lines(document), "\n"]).encode())


def _iter_pubtator_lines(document: AnnotatedDocument) -> Iterator[str]:
    """Put the first passage on the title line, unless it is an abstract, and join the others."""
    document_id, first = _NOT_IN_ID.sub("_", document.id), document.passages[0]
    texts = [passage.text.translate(_LINE_BREAKS_TO_SPACES) for passage in document.passages]
    indent = (first.offset or 0) if first.kind == "paragraph" and len(texts) == 1 else 0
    if first.kind == "abstract":
        title, body, indent = "", texts, 1
    else:
        title, body = " " * indent + texts[0], texts[1:]
    yield f"{document_id}|t|{title}"
    yield f"{document_id}|a|{' '.join(body)}"
    offsets = accumulate((len(text) + 1 for text in texts), initial=indent)
    for mentions, offset in zip(document.mentions, offsets, strict=False):
        for mention in mentions:
            cells = [
                mention["start"] + offset,
                mention["end"] + offset,
                mention["text"],
                _get_type_label(mention),
                _get_identifier(mention) or "-",
                *filter(None, [mention["key"] and mention["taxon"]]),
            ]
            yield "\t".join([document_id, *(re.sub(r"[\t\r\n]", " ", str(cell)) for cell in cells)])
    scores: dict[tuple[str, ...], float] = {}
    for relation in document.relations:
        label = _RELATION_LABELS[relation["type"]]
        if relation["assertion"] != "asserted":
            label = f"{relation['assertion'].title()}_{label}"
        sides = "ba" if relation["enzyme"] == "b" else "ab"
        key = (
            label,
            *("_".join(relation[side]["key"].removeprefix("ncbigene:").split()) for side in sides),
        )
        scores[key] = max(scores.get(key, 0), relation["score"])
    for key, score in scores.items():
        yield "\t".join([document_id, *key, f"{score:.3f}"])


def write_bioc(documents: Iterable[AnnotatedDocument], sink: BinaryIO) -> None:
    sink.write(b'<?xml version="1.0" encoding="UTF-8"?>\n')
    sink.write(b"<collection><source>litmine</source><date/><key/>\n")
    for document in documents:
        text = ET.tostring(_build_bioc_document(document), "unicode").replace("\r", "&#13;")
        # Each replacement has as many bytes as the character that XML cannot hold.
        text = _NOT_XML.sub(lambda match: " " if match[0].isascii() else "\ufffd", text)
        sink.write(f"{text}\n".encode())
    sink.write(b"</collection>\n")


def _add_infons(element: ET.Element, **infons: object) -> None:
    for key, value in infons.items():
        if value not in (None, ""):
            ET.SubElement(element, "infon", key=key).text = str(value)


def _build_bioc_document(document: AnnotatedDocument) -> ET.Element:
    """Offsets count bytes. A passage keeps its input's offset unless that overlaps the last one."""
    root, annotation_ids, previous_end = ET.Element("document"), dict[tuple[int, ...], str](), None
    ET.SubElement(root, "id").text = document.id
    for index, (passage, mentions) in enumerate(
        zip(document.passages, document.mentions, strict=True)
    ):
        offset = passage.offset or 0
        if previous_end is not None and offset < previous_end:
            offset = previous_end + 1
        previous_end = offset + len(passage.text.encode())
        element = ET.SubElement(root, "passage")
        _add_infons(
            element, type=passage.kind, section=" > ".join(passage.section), label=passage.label
        )
        ET.SubElement(element, "offset").text = str(offset)
        ET.SubElement(element, "text").text = passage.text
        character_offset = 0
        for mention in mentions:
            offset += len(passage.text[character_offset : mention["start"]].encode())
            character_offset, annotation_id = mention["start"], f"T{len(annotation_ids) + 1}"
            annotation_ids[index, mention["start"], mention["end"]] = annotation_id
            annotation = ET.SubElement(element, "annotation", id=annotation_id)
            _add_infons(
                annotation,
                type=_get_type_label(mention),
                identifier=_get_identifier(mention),
                **{name: mention[name] for name in ("uniprot", "taxon", "link_score")},
            )
            length = len(mention["text"].encode())
            ET.SubElement(annotation, "location", offset=str(offset), length=str(length))
            ET.SubElement(annotation, "text").text = mention["text"]
    for number, relation in enumerate(document.relations, 1):
        element = ET.SubElement(root, "relation", id=f"R{number}")
        _add_infons(element, **{name: relation[name] for name in ("type", "assertion", "score")})
        for side in "ab":
            refid = annotation_ids[
                relation["passage"], relation[side]["start"], relation[side]["end"]
            ]
            role = "enzyme" if relation["enzyme"] == side else "substrate"
            ET.SubElement(
                element, "node", refid=refid, role=role if relation["enzyme"] else side.upper()
            )
    return root


def write_jsonl(documents: Iterable[AnnotatedDocument], sink: BinaryIO) -> None:
    for document in documents:
        passages = [
            {
                "kind": passage.kind,
                "section": passage.section,
                "offset": passage.offset,
                "text": passage.text,
                "mentions": mentions,
            }
            for passage, mentions in zip(document.passages, document.mentions, strict=True)
        ]
        record = {"id": document.id, "passages": passages, "relations": document.relations}
        sink.write(f"{json.dumps(record)}\n".encode())


WRITERS: dict[str, Callable[[Iterable[AnnotatedDocument], BinaryIO], None]] = {
    "pubtator": write_pubtator,
    "bioc": write_bioc,
    "jsonl": write_jsonl,
}
