"""Reader for the TEI XML that GROBID extracts from a PDF."""

import re
from collections.abc import Iterator

from pygixml import XMLNode, XPathQuery

from litmine.sources.chunking import RecordChunk
from litmine.sources.document import (
    PAGE_LAYOUT_VERSION,
    Document,
    PassageKind,
    parse_pmcid,
    parse_pmid,
    parse_year,
)
from litmine.sources.id_search import find_doi
from litmine.sources.licenses import parse_license_code
from litmine.sources.section_headings import is_top_level_heading
from litmine.sources.xml import MAX_DEPTH, build_depth_error, get_attribute, iter_xml_records
from litmine.sources.xml_text import extract_text

_ARTICLES = XPathQuery("self::TEI | TEI")
_IDENTIFIERS = XPathQuery("sourceDesc/biblStruct//idno")
_DATE = XPathQuery("string((publicationStmt/date | sourceDesc//imprint/date)/@when)")
_JOURNAL = XPathQuery("normalize-space(sourceDesc/biblStruct/monogr/title[@level='j'])")
_LICENSE = XPathQuery("normalize-space(publicationStmt/availability/licence)")
_REFERENCE_COUNT = XPathQuery("count(biblStruct | bibl)")
_FLOAT_LABEL = re.compile(r"(?i)(fig(?:ure)?|table)\.? ?(S?\d+|[IVX]+\b)[ .:|]*")


def read_tei(chunk: RecordChunk) -> Iterator[Document]:
    for root in iter_xml_records(chunk, b""):
        for match in _ARTICLES.evaluate_node_set(root):
            header = match.node.child("teiHeader")
            document = _parse_metadata(header.child("fileDesc"))
            _add_children(
                document, header.child("profileDesc").child("abstract"), "abstract", (), 0
            )
            _add_children(document, match.node.child("text"), "paragraph", (), 0)
            yield document


def _parse_metadata(description: XMLNode) -> Document:
    ids = {
        get_attribute(match.node, "type").upper(): match.node.child_value()
        for match in _IDENTIFIERS.evaluate_node_set(description)
    }
    document = Document(
        pmid=parse_pmid(ids.get("PMID")),
        pmcid=parse_pmcid(ids.get("PMCID")),
        doi=find_doi(ids.get("DOI") or ""),
        version=PAGE_LAYOUT_VERSION,
        year=parse_year(_DATE.evaluate_string(description)),
        journal=_JOURNAL.evaluate_string(description) or None,
        license=parse_license_code(_LICENSE.evaluate_string(description)),
    )
    document.add_passage("title", extract_text(description.child("titleStmt").child("title")))
    return document


def _add_children(
    document: Document, parent: XMLNode, kind: PassageKind, section: tuple[str, ...], depth: int
) -> None:
    """Add the passages under `parent`.

    GROBID does not nest a subsection's <div>. Its parent is the preceding <div> that has only a
    heading, or whose number is a prefix of its own.
    """
    if depth > MAX_DEPTH:
        raise build_depth_error()
    ancestors: list[tuple[str, str]] = []
    for node in parent.children():
        if node.name == "div" and (title := extract_text(head := node.child("head"), None, depth)):
            number = get_attribute(head, "n").rstrip(".")
            has_content = bool(head.next_element_sibling)
            if number:
                ancestors = [item for item in ancestors if number.startswith(f"{item[0]}.")]
            elif not has_content or is_top_level_heading(title):
                ancestors = []
            path = (*section, *(ancestor_title for _, ancestor_title in ancestors), title)
            if number or not has_content or is_top_level_heading(title):
                ancestors.append((number, title))
            if kind != "abstract":
                document.add_passage("heading", title, path)
            _add_children(document, node, kind, path, depth + 1)
        elif node.name in ("p", "item", "note"):
            text = extract_text(node, None, depth)
            document.add_passage("footnote" if node.name == "note" else kind, text, section)
        elif node.name == "figure":
            _add_float(document, node, section, depth)
        elif node.name == "listBibl":
            document.count_left_out("reference", int(_REFERENCE_COUNT.evaluate_number(node)))
        elif node.name == "formula":
            document.count_left_out("formula")
        elif node.name != "head":
            _add_children(document, node, kind, section, depth + 1)


def _add_float(document: Document, node: XMLNode, section: tuple[str, ...], depth: int) -> None:
    """Add a figure's or table's caption, and a table's cells."""
    head, caption = (extract_text(node.child(tag), None, depth) for tag in ("head", "figDesc"))
    label_match = _FLOAT_LABEL.match(caption) or _FLOAT_LABEL.match(head)
    is_table = get_attribute(node, "type") == "table"
    label = label_match and f"{'Table' if is_table else 'Figure'} {label_match[2]}"
    text = (caption or head).removeprefix(label_match[0] if label_match else "")
    document.add_passage("table_caption" if is_table else "caption", text, section, label)
    rows = (
        "\t".join(extract_text(cell, None, depth) for cell in row.children())
        for row in node.child("table").children()
    )
    document.add_passage("table", "\n\n".join(filter(str.strip, rows)), section)
    document.add_passage("footnote", extract_text(node.child("note"), None, depth), section)
