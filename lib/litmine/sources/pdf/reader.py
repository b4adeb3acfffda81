"""Reader for an article's PDF: its identifiers, title, abstract, sections and captions."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, pairwise

from litmine.sources.document import (
    PAGE_LAYOUT_VERSION,
    Document,
    NotLiteratureError,
    PassageKind,
    parse_pmcid,
)
from litmine.sources.id_search import find_dois
from litmine.sources.line_joining import LineJoiner
from litmine.sources.pdf.layout import (
    BodyStyle,
    find_body_style,
    is_same_size,
    remove_running_heads,
)
from litmine.sources.pdf.lines import Line, PdfContent, extract_content
from litmine.sources.pdf.paragraphs import CAPTION_LABEL, Paragraph, build_paragraphs
from litmine.sources.section_headings import (
    ABSTRACT_HEADING,
    REFERENCES_HEADING,
    is_conventional_heading,
    is_top_level_heading,
)

_PMCID_IN_PATH = re.compile(r"(?:^|/)(PMC[0-9]+)(?:\.[0-9]+)?(?:/[^/]+|\.pdf)$")
_PMID_IN_PATH = re.compile(r"(?i)(?:^|/)PMID[ _-]?([1-9][0-9]{0,8})\.pdf$")
_NON_ARTICLE_DOI = re.compile(r"10\.(?:13039|5061|5281|6084|17632)/")
"""The prefixes of Crossref's funder registry, Dryad, Zenodo, figshare and Mendeley Data."""
_DOI_COMPONENT = re.compile(r"(?<=\.\d{7})\.[gst]\d{3}$|(?<=/elife\.\d{5})\.\d{3}$|/-/dc\w*$")
"""The suffix that PLOS, eLife or HighWire adds to an article's DOI for a figure or supplement."""
_RUN_IN_ABSTRACT = re.compile(r"(?i:abstract|summary)(?:[.:\u2014\u2013] ?| (?=[A-Z]))")
_STRUCTURED_ABSTRACT_LABEL = re.compile(r"(?i)(?:background|methods|results|conclusions?)\W*")
_LAY_SUMMARY_HEADING = re.compile(
    r"(?:eLife digest|Author [Ss]ummary|Significance|Synopsis)(?: (?=[A-Z])|$)"
)
_KEYWORDS = re.compile(r"(?i)key ?words?\b")
_AUTHOR_INITIALS = re.compile(
    r"[a-z],? (?:[A-Z]\.[ -]?){1,3}|[a-z] [A-Z]{1,3}[,.:]|\b[A-Z]\. [A-Z]"
)
_VOLUME_AND_PAGES = re.compile(r"\d\)?[:,] ?[A-Za-z]?\d+ ?[-\u2013] ?[A-Za-z]?\d+|\d: ?e?\d+\.")
_YEAR = re.compile(r"\b(?:19|20)\d\d[a-z]?\b")
_PUBLICATION_YEAR = re.compile(r"(?:©|Copyright|Published|posted).{0,30}?\b((?:19|20)\d\d)\b")
_HEADER_YEAR = re.compile(r"(?<![\w./\u2013-])((?:19[5-9]|20[0-4])\d)(?:[;,)]| [|V]|$)")
_MIN_ABSTRACT_LENGTH = 400
_MAX_LAY_SUMMARY_PAGES = 4
_MAX_ABSTRACT_LENGTH = 3500


def read_pdf(content: bytes, path: str) -> Document:
    """Return the article in `content`. `path` may name it: `PMC1/a.pdf` or `PMID1.pdf`."""
    pdf = extract_content(content)
    pages, running_heads = remove_running_heads(pdf.pages)
    body = find_body_style(pages)
    paragraphs, omitted_count = build_paragraphs(pages, body)
    joiner = LineJoiner(line.text for paragraph in paragraphs for line in paragraph.lines)
    texts = [joiner.join_lines(line.text for line in paragraph.lines) for paragraph in paragraphs]

    pmcid_match, pmid_match = _PMCID_IN_PATH.search(path), _PMID_IN_PATH.search(path)
    document = Document(
        pmid=pmid_match and int(pmid_match[1]),
        pmcid=pmcid_match and parse_pmcid(pmcid_match[1]),
        doi=_find_article_doi(pdf, running_heads),
        year=_find_year([*chain(*pdf.pages[:1])], running_heads),
        version=PAGE_LAYOUT_VERSION,
    )
    document.count_left_out("running_head", len(running_heads))
    document.count_left_out("figure_or_table_text", omitted_count)
    if (title_index := _find_title(paragraphs, texts, body, pdf.metadata["Title"])) is not None:
        document.add_passage("title", texts.pop(title_index).removeprefix("OPEN "))
        del paragraphs[title_index]
    writer = _PassageWriter(document, body)
    for paragraph, text in zip(paragraphs, texts, strict=True):
        writer.add_paragraph(paragraph, text)
    writer.mark_unlabelled_abstract()
    if all(passage.kind in ("title", "heading") for passage in document.passages):
        raise NotLiteratureError(
            "this PDF has no text to read. If it is a scan, add a text layer with an OCR program, "
            "such as OCRmyPDF.",
            "pdf_without_text",
        )
    return document


def _find_article_doi(pdf: PdfContent, running_heads: list[Line]) -> str | None:
    """Return the commonest DOI of the metadata, running heads and first page, or None."""
    texts = [
        *pdf.metadata.values(),
        *(line.text for line in running_heads),
        *_iter_unwrapped_texts([*chain(*pdf.pages[:1])]),
    ]
    # BioMed Central prints it only on the last page.
    last_page_texts = [line.text for line in chain(*pdf.pages[-1:])]
    if any(text.startswith("Cite this article") for text in last_page_texts):
        texts += [text for text in last_page_texts if text.startswith("doi:")][-1:]
    counts = Counter(
        _DOI_COMPONENT.sub("", doi)
        for text in texts
        for doi in find_dois(text)
        if not _NON_ARTICLE_DOI.match(doi)
    )
    return max(counts, key=counts.__getitem__, default=None)


def _find_year(first_page: list[Line], running_heads: list[Line]) -> int | None:
    """Return the year of the publication or copyright notice, else of a running head, or None."""
    matches = chain(
        (_PUBLICATION_YEAR.search(line.text) for line in first_page),
        (_HEADER_YEAR.search(line.text) for line in running_heads if "ownload" not in line.text),
    )
    return next((int(match[1]) for match in matches if match), None)


def _iter_unwrapped_texts(lines: list[Line]) -> Iterator[str]:
    """Yield the text of `lines` above the references, with each wrapped DOI completed."""
    for line in lines:
        if REFERENCES_HEADING.fullmatch(line.text):
            return
        continuations = (
            other.text
            for other in lines
            if 0 < other.baseline - line.baseline < 1.7 * line.size
            and other.left < line.right
            and line.left < other.right + 10 * line.size
            and (other.text[0].islower() or other.text[0].isdigit())
        )
        is_wrapped = re.search(r"\b10\.(?:\d{4,}/(?:\S*[-./])?)?$", line.text)
        yield line.text + next(continuations, "") if is_wrapped else line.text


def _find_title(
    paragraphs: list[Paragraph], texts: list[str], body: BodyStyle, metadata_title: str
) -> int | None:
    """Return the index of the title: the metadata's if it is printed, else the largest phrase."""

    def normalize(text: str) -> str:
        return re.sub(r"[^a-z]+", "", text.lower())

    def compute_priority(index: int) -> tuple[bool, bool, float]:
        text = texts[index]
        is_metadata_title = len(text) > 20 and normalize(text) == normalize(metadata_title)
        return is_metadata_title, len(text.split()) >= 5, paragraphs[index].size

    candidates = (
        index
        for index, paragraph in enumerate(paragraphs)
        if paragraph.page_index == paragraphs[0].page_index
        and (paragraph.size > 1.05 * body.size or (index == 0 and paragraph.kind == "heading"))
        and len(texts[index]) < 400
        and not (is_conventional_heading(texts[index]) or _is_name_list(texts[index]))
    )
    return max(candidates, key=compute_priority, default=None)


def _is_name_list(text: str) -> bool:
    """Return whether `text` lists authors or affiliations: mostly capitalized words and commas."""
    words = re.findall(r"[^\W\d]{2,}", text)
    return 8 * text.count(",") >= len(words) > 2 and (
        sum(word[0].isupper() for word in words) > 0.7 * len(words) and text.count(",") > 1
    )


def _is_reference_list(text: str) -> bool:
    """Return whether `text` has the initials, years and page ranges of a reference list."""
    min_count = max(1, len(text) // 600)
    return all(
        len(pattern.findall(text)) >= min_count
        for pattern in (_VOLUME_AND_PAGES, _YEAR, _AUTHOR_INITIALS)
    )


class _PassageWriter:
    """Adds paragraphs to `document` under their headings, omitting authors and references."""

    def __init__(self, document: Document, body: BodyStyle) -> None:
        self.document, self.body = document, body
        self.section: tuple[str, ...] = ()
        self.pending_headings: list[tuple[str, ...]] = []
        """The paths of the headings that have no text yet. Some are figure labels."""
        self.has_top_level_heading = False
        self.in_abstract = False
        self.abstract_length = 0
        self.abstract_size: float | None = None
        self.lay_summary_heading = ""
        self.lay_summary_style: tuple[str, float] | None = None
        self.in_references = False
        self.reference_size: float | None = None

    def add_paragraph(self, paragraph: Paragraph, text: str) -> None:
        if self._add_lay_summary(paragraph, text):
            return
        if paragraph.kind == "heading":
            self._add_heading(paragraph, text)
        elif label := paragraph.kind == "caption" and CAPTION_LABEL.match(text):
            name = "Table" if label["name"].lower().endswith(("table", "l e")) else "Figure"
            prefix = "S" if label["name"][0] in "SsEe" and label["number"][0] != "S" else ""
            kind: PassageKind = "table_caption" if name == "Table" else "caption"
            self.document.add_passage(
                kind, text[label.end() :], self.section, f"{name} {prefix}{label['number']}"
            )
        elif self._is_reference(paragraph, text):
            self.document.count_left_out("reference")
        elif paragraph.page_index == 0 and (_KEYWORDS.match(text) or _is_name_list(text)):
            self.in_abstract &= not self.abstract_length
            self.document.count_left_out("front_matter")
        elif any(map(str.isalpha, text)):
            self._add_text(paragraph, text)

    def _add_lay_summary(self, paragraph: Paragraph, text: str) -> bool:
        """Add `paragraph` as an abstract if it is in a summary box. Return whether it is.

        The box interrupts the introduction. Its paragraphs have a style other than the body's.
        """
        if paragraph.page_index >= _MAX_LAY_SUMMARY_PAGES or paragraph.kind == "caption":
            return False
        if not self.lay_summary_heading and (heading := _LAY_SUMMARY_HEADING.match(text)):
            self.lay_summary_heading, text = heading[0].strip(), text[heading.end() :]
        if not self.lay_summary_heading:
            return False
        middle_line = paragraph.lines[len(paragraph.lines) // 2]
        style = middle_line.font, middle_line.size
        if text and self.lay_summary_style is None:
            self.lay_summary_style = style
        elif text and (style != self.lay_summary_style or style == self.body[:2]):
            return False
        self.document.add_passage("abstract", text, (self.lay_summary_heading,))
        return True

    def _add_heading(self, paragraph: Paragraph, text: str) -> None:
        if (
            ABSTRACT_HEADING.fullmatch(text)
            and paragraph.page_index < 3
            and not self.abstract_length
        ):
            self.in_abstract, self.section, self.pending_headings = True, (), []
        elif REFERENCES_HEADING.fullmatch(text):
            self.in_references, self.reference_size = True, None
        elif self.in_abstract and self._is_abstract_label(paragraph, text):
            self.section = (text,)
        elif is_top_level_heading(text):
            self.in_abstract = self.in_references = False
            self.has_top_level_heading, self.section = True, (text,)
            self.pending_headings = [self.section]
        elif not (self.in_references or _is_name_list(text)):
            self.in_abstract &= not self.abstract_length
            parent = self.section[: self.has_top_level_heading]
            self.section = (*parent, text)
            self.pending_headings = [path for path in self.pending_headings if path == parent]
            self.pending_headings.append(self.section)

    def _is_abstract_label(self, paragraph: Paragraph, text: str) -> bool:
        """Return whether the heading `text` is a structured abstract's, not the body's first."""
        if not (paragraph.page_index < 2 and _STRUCTURED_ABSTRACT_LABEL.fullmatch(text)):
            return False
        return not self.abstract_length or (bool(self.section) and text[0] not in "Bb")

    def _is_reference(self, paragraph: Paragraph, text: str) -> bool:
        if self.in_references and self.reference_size is None:
            if _AUTHOR_INITIALS.search(text[:60]) or _is_reference_list(text):
                self.reference_size = paragraph.size
            else:  # `References` also heads a table's column
                self.in_references = len(text) < _MIN_ABSTRACT_LENGTH
        if self.in_references and is_same_size(paragraph.size, self.reference_size or 0):
            return True
        is_small_print = paragraph.size < 0.96 * self.body.size
        is_numbered = bool(re.match(r"\[?\d{1,3}[.\]]? ", text))
        if not ((self.in_references or is_small_print or is_numbered) and _is_reference_list(text)):
            return False
        # Some journals print a numbered reference list without a heading.
        if is_small_print and is_numbered and paragraph.page_index > 0 and not self.in_references:
            self.in_references, self.reference_size = True, paragraph.size
        return True

    def _add_text(self, paragraph: Paragraph, text: str) -> None:
        run_in_heading = paragraph.page_index < 2 and _RUN_IN_ABSTRACT.match(text)
        if run_in_heading and not self.abstract_length:
            text = text[run_in_heading.end() :]
            self.in_abstract, self.section, self.pending_headings = True, (), []
        if self.in_abstract:
            self.abstract_size = self.abstract_size or paragraph.size
            self.in_abstract = not self.abstract_length or (
                is_same_size(paragraph.size, self.abstract_size)
                and self.abstract_length + len(text) < _MAX_ABSTRACT_LENGTH
            )
        if self.in_abstract:
            self.abstract_length += len(text)
            self.document.add_passage("abstract", text, self.section)
            return
        for path in self.pending_headings:
            self.document.add_passage("heading", path[-1], path)
        self.pending_headings = []
        self.document.add_passage("paragraph", text, self.section)

    def mark_unlabelled_abstract(self) -> None:
        """If no heading marks an abstract, use the first long paragraph before any section."""
        passages = self.document.passages
        for index, (passage, _) in enumerate(pairwise(passages[:20])):
            if self.abstract_length or is_top_level_heading(passage.text):
                return
            if passage.kind == "paragraph" and len(passage.text) >= _MIN_ABSTRACT_LENGTH:
                passages[index] = passage._replace(kind="abstract", section=())
                return
