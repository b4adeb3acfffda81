"""Reader for JATS full text (NLM 2.0 to JATS 1.4), from PMC or from publishers."""

import re
from collections.abc import Iterator

from pygixml import XMLNode, XPathQuery

from litmine.errors import InputError
from litmine.sources.chunking import RecordChunk
from litmine.sources.document import (
    Document,
    PassageKind,
    SkippedRecord,
    parse_doi,
    parse_pmcid,
    parse_pmid,
    parse_year,
)
from litmine.sources.jats_license import parse_jats_license
from litmine.sources.scanned_text import add_scanned_text
from litmine.sources.xml import (
    MAX_DEPTH,
    build_depth_error,
    collapse_whitespace,
    get_attribute,
    get_raw_text,
    iter_xml_records,
)
from litmine.sources.xml_text import extract_text

type SectionPath = tuple[str, ...]

_YEARS = XPathQuery("pub-date[not(@*[.='pmc-release' or .='nihms-submitted'])]/year")
_JOURNAL = XPathQuery("normalize-space(journal-meta//journal-title)")
_RETRACTED = XPathQuery(
    "related-article[@related-article-type='retraction-forward']"
    " or custom-meta-group/custom-meta[meta-name='is-retracted' and meta-value='yes']"
)
_OAI_RECORDS = XPathQuery("error | GetRecord/record | ListRecords/record")
_OAI_PMCID = re.compile(r"pubmedcentral\.nih\.gov:([0-9]+)")
_REFERENCE_COUNT = XPathQuery("count(ref | ref-list/ref)")
_TABLE_ROWS = XPathQuery("tr | */tr | */*/*[name()='row' or name()='oasis:row']")

_PARAGRAPH_TAGS = frozenset(["p", "term", "verse-line", "attrib", "speaker", "subtitle"])
_SECTION_TAGS = frozenset(["sec", "app", "app-group", "boxed-text", "notes", "ack", "statement"])
_FLOAT_CAPTION_KINDS: dict[str, PassageKind] = {
    "fig": "caption",
    "fig-group": "caption",
    "supplementary-material": "caption",
    "media": "caption",
    "table-wrap": "table_caption",
    "table-wrap-group": "table_caption",
}
_FOOTNOTE_TAGS = frozenset(["fn", "fn-group", "table-wrap-foot"])
_LEFT_OUT_REASONS = {
    "glossary": "glossary",
    "bio": "biography",
    "disp-formula": "formula",
    "disp-formula-group": "formula",
    "code": "code",
    "preformat": "code",
    "sub-article": "sub_article",
    "response": "sub_article",
    "permissions": "copyright_notice",
    "sec-meta": "section_metadata",
    "kwd-group": "section_metadata",
}
_EFETCH_ERROR_TAGS = frozenset(["error", "Error", "ERROR", "Reply"])
_SCANNED_TEXT_TYPES = ("pmc-ocr-text", "pmc-pdf-text")
_IGNORED_TAGS = frozenset(["label", "object-id", "alt-text", "long-desc"])


def read_jats(chunk: RecordChunk) -> Iterator[Document | SkippedRecord]:
    for record in iter_xml_records(chunk, b"</article>"):
        if record.name in _EFETCH_ERROR_TAGS:
            yield SkippedRecord("error")
            continue
        document = _parse_article(record)
        if not document.pmcid:
            file_stem = chunk.name.rpartition("/")[2].partition(".")[0]
            document.pmcid = parse_pmcid(file_stem) if file_stem.startswith("PMC") else None
        yield document


def read_oai_pmh(chunk: RecordChunk) -> Iterator[Document | SkippedRecord]:
    """Yield the JATS articles of OAI-PMH replies to `GetRecord` or `ListRecords`."""
    for reply in iter_xml_records(chunk, b""):
        for match in _OAI_RECORDS.evaluate_node_set(reply):
            header = match.node.child("header")
            if match.node.name == "error":
                yield SkippedRecord("error")
            elif get_attribute(header, "status") == "deleted":
                yield SkippedRecord("deleted")
            elif article := match.node.child("metadata").child("article"):
                document = _parse_article(article)
                if pmcid_match := _OAI_PMCID.search(header.child_value("identifier") or ""):
                    document.pmcid = document.pmcid or parse_pmcid(pmcid_match[1])
                yield document
            else:
                raise InputError(
                    "its OAI-PMH records are not JATS. Request them with metadataPrefix=pmc."
                )


def _parse_article(article: XMLNode) -> Document:
    if article.name != "article":
        excerpt = collapse_whitespace(get_raw_text(article))[:80]
        raise InputError(f"expected <article>, but found <{article.name}>: {excerpt}")
    document = _parse_metadata(article.child("front"))
    visitor = _ArticleVisitor(document)
    for node in article.children():
        if node.name == "front":
            visitor.visit_metadata(node.child("article-meta"))
        elif node.name != "processing-meta":
            visitor.visit_element(node, (), "paragraph", 0)
    return document


def _parse_metadata(front: XMLNode) -> Document:
    article_meta = front.child("article-meta")
    ids: dict[str, str | None] = {}
    for node in article_meta.children():
        if node.name == "article-id":
            ids.setdefault(get_attribute(node, "pub-id-type"), node.child_value())
    years = (
        parse_year(match.node.child_value()) for match in _YEARS.evaluate_node_set(article_meta)
    )
    return Document(
        pmid=parse_pmid(ids.get("pmid")),
        pmcid=parse_pmcid(ids.get("pmc") or ids.get("pmcid") or ids.get("pmc-uid")),
        doi=parse_doi(ids.get("doi")),
        year=min(filter(None, years), default=None),
        journal=_JOURNAL.evaluate_string(front) or None,
        license=parse_jats_license(article_meta),
        retracted=_RETRACTED.evaluate_boolean(article_meta),
    )


class _ArticleVisitor:
    """Appends an article's passages to `document`, in reading order."""

    def __init__(self, document: Document) -> None:
        self.document = document

    def visit_metadata(self, article_meta: XMLNode) -> None:
        title_group = article_meta.child("title-group")
        title, subtitle = (
            extract_text(title_group.child(tag), []) for tag in ("article-title", "subtitle")
        )
        self.document.add_passage("title", f"{title}: {subtitle}" if subtitle else title)
        self.document.retracted |= title.upper().startswith(("RETRACTED:", "RETRACTED ARTICLE"))
        for node in article_meta.children():
            if node.name == "abstract":
                self.visit_section(node, (), "abstract", 0)
            elif node.name in ("trans-abstract", "author-notes"):
                self.document.count_left_out(
                    "other_abstract" if node.name[0] == "t" else "author_notes"
                )
            elif node.name == "supplementary-material":
                self.visit_element(node, (), "paragraph", 0)

    def visit_element(
        self, node: XMLNode, section: SectionPath, kind: PassageKind, depth: int
    ) -> None:
        if depth > MAX_DEPTH:
            raise build_depth_error()
        tag = node.name
        if tag in _PARAGRAPH_TAGS:
            self.visit_paragraph(node, section, kind, depth)
        elif tag in _SECTION_TAGS:
            self.visit_section(node, section, kind, depth)
        elif tag in _FLOAT_CAPTION_KINDS:
            self.visit_float(node, section, _FLOAT_CAPTION_KINDS[tag], depth)
        elif tag in ("table", "oasis:table", "array"):
            self.visit_table(node, section, depth)
        elif tag == "title":
            self.document.add_passage("heading", extract_text(node, None, depth), section)
        elif tag == "ref-list":
            self.document.count_left_out("reference", int(_REFERENCE_COUNT.evaluate_number(node)))
        elif tag == "preformat" and get_attribute(node, "preformat-type") in _SCANNED_TEXT_TYPES:
            add_scanned_text(self.document, get_raw_text(node), section)
        elif tag in _LEFT_OUT_REASONS:
            self.document.count_left_out(_LEFT_OUT_REASONS[tag])
        elif tag not in _IGNORED_TAGS:
            self.visit_children(node, section, "footnote" if tag in _FOOTNOTE_TAGS else kind, depth)

    def visit_children(
        self, node: XMLNode, section: SectionPath, kind: PassageKind, depth: int, skip_tag: str = ""
    ) -> None:
        """Visit the content of a list, quotation or unknown element, except `skip_tag` children."""
        child = node.first_child()
        while child:
            if (tag := child.name) is None:
                if (text := child.value) and not text.isspace():
                    self.document.add_passage(kind, collapse_whitespace(text), section)
            elif tag != skip_tag:
                self.visit_element(child, section, kind, depth + 1)
            child = child.next_sibling

    def visit_section(
        self, node: XMLNode, section: SectionPath, kind: PassageKind, depth: int
    ) -> None:
        heading = node.child("title") or node.child("caption").child("title")
        if title := extract_text(heading, None, depth):
            section = (*section, title)
            # The title of a <boxed-text> is in its caption, which `visit_children` adds below.
            if node.child("title") and kind != "abstract":
                self.document.add_passage("heading", title, section)
        self.visit_children(node, section, kind, depth, skip_tag="title")

    def visit_paragraph(
        self, node: XMLNode, section: SectionPath, kind: PassageKind, depth: int
    ) -> None:
        blocks: list[XMLNode] = []
        self.document.add_passage(kind, extract_text(node, blocks, depth), section)
        for block in blocks:
            self.visit_element(block, section, kind, depth + 1)

    def visit_float(
        self, node: XMLNode, section: SectionPath, kind: PassageKind, depth: int
    ) -> None:
        """Add a figure or table. Its caption is one passage, with a blank line after the title."""
        label = extract_text(node.child("label"), None, depth) or None
        caption, blocks = node.child("caption"), list[XMLNode]()
        texts = [extract_text(child, blocks, depth) for child in caption.children()]
        text = "\n\n".join(filter(None, texts)) or collapse_whitespace(get_raw_text(caption))
        self.document.add_passage(kind, text, section, label)
        for block in blocks:
            self.visit_element(block, section, "paragraph", depth + 1)
        self.visit_children(node, section, kind, depth, skip_tag="caption")

    def visit_table(self, node: XMLNode, section: SectionPath, depth: int) -> None:
        """Add a table as one passage, with tabs between cells and blank lines between rows."""
        rows = [
            "\t".join([extract_text(cell, None, depth) for cell in row.node.children()])
            for row in _TABLE_ROWS.evaluate_node_set(node)
        ]
        self.document.add_passage("table", "\n\n".join(filter(str.strip, rows)), section)
