"""Readers for BioC XML and BioC JSON, including entity annotations."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any

from pygixml import XMLNode

from litmine.errors import InputError
from litmine.sources.chunking import RecordChunk
from litmine.sources.document import (
    Document,
    EntityAnnotation,
    Passage,
    PassageKind,
    parse_doi,
    parse_pmcid,
    parse_pmid,
    parse_year,
)
from litmine.sources.licenses import parse_license_code
from litmine.sources.xml import (
    MAX_DEPTH,
    build_depth_error,
    get_attribute,
    get_raw_text,
    iter_xml_records,
)

type BiocElement = dict[str, Any]
"""A BioC element in its JSON representation."""

_PASSAGE_KINDS: dict[str, PassageKind] = {
    "title": "title",
    "front": "title",
    "abstract": "abstract",
    "fig_caption": "caption",
    "fig_title_caption": "caption",
    "table_caption": "table_caption",
    "table_title_caption": "table_caption",
    "table": "table",
    "footnote": "footnote",
    "table_foot": "footnote",
    "table_footnote": "footnote",
}
_HEADING_TYPE = re.compile(r"(abstract_)?title_([1-9])")
_FIGURE_ID = re.compile(r"(?i)(?<![a-z])(?:f|g|fig|figure)[-_]?0*([1-9][0-9]?)$")
_WHITESPACE = re.compile(r"\s*")
_CONCEPT_ID_KEYS = ("identifier", "ncbigene", "ncbitaxonomy", "geneid", "conceptid")
_REPEATED_TAGS = ("passage", "sentence", "annotation", "relation", "location")


def read_xml(chunk: RecordChunk) -> Iterator[Document]:
    for node in iter_xml_records(chunk, b"</document>"):
        if node.name == "document":
            yield _parse_document_or_raise(_convert_xml_element(node, 0), "")


def _convert_xml_element(node: XMLNode, depth: int) -> BiocElement:
    """Convert the BioC XML element `node` to its BioC JSON representation."""
    if depth > MAX_DEPTH:
        raise build_depth_error()
    element: BiocElement = {"infons": {}}
    for child in node.children():
        if child.name == "infon":
            element["infons"][get_attribute(child, "key")] = get_raw_text(child)
        elif child.name == "location":
            location = {name: get_attribute(child, name) for name in ("offset", "length")}
            element.setdefault("locations", []).append(location)
        elif child.name in _REPEATED_TAGS:
            element.setdefault(f"{child.name}s", []).append(_convert_xml_element(child, depth + 1))
        else:
            element[child.name] = get_raw_text(child)
    return element


def read_json(chunk: RecordChunk) -> Iterator[Document]:
    """Yield the documents of a BioC JSON chunk.

    The top level is a collection, a list of collections (as NCBI serves), a PubTator 3 wrapper, or
    one document per line.
    """
    text, decoder, offset = chunk.content.decode(), json.JSONDecoder(), 0
    while (offset := _WHITESPACE.match(text, offset).end()) < len(text):  # type: ignore[union-attr]
        try:
            value, offset = decoder.raw_decode(text, offset)
        except RecursionError as error:
            raise InputError("its JSON is nested too deeply.") from error
        except ValueError as error:
            raise InputError(f"malformed or truncated JSON ({error}).") from error
        for element in value if isinstance(value, list) else [value]:
            if not isinstance(element, dict):
                raise InputError("this JSON is not BioC.")
            records = element.get("documents", element.get("PubTator3", [element]))
            yield from (
                _parse_document_or_raise(record, element.get("source")) for record in records or ()
            )


def _parse_document_or_raise(element: BiocElement, source: object) -> Document:
    try:
        return _parse_document(element, source == "PMC")
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise InputError(f"a BioC document has a missing or invalid field ({error}).") from error


def _parse_document(element: BiocElement, from_pmc: bool) -> Document:
    passages = element["passages"] if "passages" in element or "id" not in element else []
    infons = {**(passages[0].get("infons", {}) if passages else {}), **element.get("infons", {})}
    document = Document(
        pmid=parse_pmid(str(infons.get("article-id_pmid") or element.get("pmid") or "")),
        pmcid=parse_pmcid(infons.get("article-id_pmc") or element.get("pmcid")),
        doi=parse_doi(infons.get("article-id_doi")),
        year=parse_year(str(infons.get("year") or "")),
        license=parse_license_code(infons.get("license")),
        relevant=str(infons.get("relevant", "")),
    )
    # NCBI's full texts start with a `front` passage, and their id is the PMCID without "PMC".
    identifier = str(element.get("id") or "")
    document.source_id = identifier or None
    if not (document.pmid or document.pmcid):
        is_full_text = (from_pmc or infons.get("type") == "front") and identifier.isdecimal()
        document.set_identifier(f"PMC{identifier}" if is_full_text else identifier)

    section: tuple[str, ...] = ()
    for passage in passages:
        passage_infons = passage.get("infons") or {}
        bioc_type = str(passage_infons.get("type") or "").lower()
        if bioc_type == "ref":
            document.count_left_out("reference")
            continue
        text, mentions = _parse_passage(passage, document)
        if heading := _HEADING_TYPE.fullmatch(bioc_type):
            section = (*section[: int(heading[2]) - 1], text)
        elif bioc_type == "title" and document.passages:
            bioc_type, section = "title_1", (text,)
        if text.strip():
            kind = (
                "heading"
                if _HEADING_TYPE.fullmatch(bioc_type)
                else _PASSAGE_KINDS.get(bioc_type, "paragraph")
            )
            if heading and heading[1]:
                kind = "abstract"
            # BioC has no figure labels, so derive one from NCBI's id (`F2`, `pone.0001-g002`).
            figure = (
                _FIGURE_ID.search(str(passage_infons.get("id") or ""))
                if kind == "caption"
                else None
            )
            label = figure and f"Figure {figure[1]}"
            offset = int(passage.get("offset") or 0)
            document.passages.append(Passage(kind, section, text, label, mentions, offset))
    document.count_left_out("relation", len(element.get("relations") or ()))
    return document


def _parse_passage(
    passage: BiocElement, document: Document
) -> tuple[str, tuple[EntityAnnotation, ...]]:
    """Return the text and mentions of `passage`, joining its sentences if it has no text.

    An annotation whose offsets do not match its text is counted in `document.left_out`.
    """
    sentences = passage.get("sentences") or []
    segments = [passage] if passage.get("text") or not sentences else sentences
    texts, mentions, segment_start = [], [], 0
    annotations = [
        annotation
        for parent in (passage, *sentences)
        for annotation in parent.get("annotations") or ()
    ]
    for segment in segments:
        texts.append(text := segment.get("text") or "")
        locate_span = _build_span_locator(text, int(segment.get("offset") or 0))
        for annotation in annotations:
            if span := locate_span(annotation):
                infons = annotation.get("infons") or {}
                concept_id = _get_concept_id(infons)
                entity_type = str(infons.get("type") or "entity")
                if method_code := infons.get("PSIMI"):
                    concept_id = f"MI:{str(method_code).strip().removeprefix('MI:'):0>4}"
                mentions.append(
                    EntityAnnotation(
                        span[0] + segment_start, span[1] + segment_start, entity_type, concept_id
                    )
                )
        segment_start += len(text) + 1
    document.count_left_out("misplaced_annotation", max(0, len(annotations) - len(mentions)))
    return " ".join(texts), tuple(sorted(mentions, key=lambda mention: mention.start))


def _get_concept_id(infons: dict[str, Any]) -> str | None:
    """Return an annotation's identifier. Keys are compared without case, spaces or underscores."""
    values = {re.sub(r"[ _]", "", key.lower()): value for key, value in infons.items()}
    return next((str(values[key]) for key in _CONCEPT_ID_KEYS if values.get(key)), None)


def _build_span_locator(text: str, offset: int) -> Callable[[BiocElement], tuple[int, int] | None]:
    """Return a function that maps an annotation to its character span in `text`, or to None.

    `offset` is the start of `text` in the document. BioC offsets count bytes, but PubTator's count
    characters, so the function uses the unit for which the annotation's text matches.
    """
    encoded = text.encode()

    def locate_span(annotation: BiocElement) -> tuple[int, int] | None:
        locations, mention_text = annotation.get("locations") or [], annotation.get("text")
        if (
            len(locations) != 1
            or not mention_text
            or (start := int(locations[0]["offset"]) - offset) < 0
        ):
            return None
        if len(encoded) > len(text) and encoded.startswith(mention_text.encode(), start):
            start = len(encoded[:start].decode())
        return (start, start + len(mention_text)) if text.startswith(mention_text, start) else None

    return locate_span
