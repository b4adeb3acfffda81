"""Detection of a text file's format, including the exports from which no records can be read."""

import re

from litmine.errors import InputError
from litmine.sources.bibliographic_table import COLUMN_ALIASES, has_paper_header
from litmine.sources.document import NotLiteratureError
from litmine.sources.plain_text import ID_HEADINGS, is_positional_header
from litmine.sources.table_reader import find_header, parse_rows

_PREAMBLE = rb"(?:[^\n]{0,300}\n){0,30}?"
_SIGNATURES = {
    "medline": re.compile(_PREAMBLE + rb"PMID- ?[0-9]"),
    "ris": re.compile(_PREAMBLE + rb"TY  ?- "),
    "pubtator": re.compile(rb"[^|\t\n ]+\|t\|"),
    "bioc_json": re.compile(rb'(?s)(?:\[\s*)?\{.{0,4000}?"(?:documents|passages|PubTator3)"\s*:'),
    "web_of_science": re.compile(_PREAMBLE + rb"PT [A-Z][ \t\r]*\n[A-Z][A-Z0-9] "),
    "refworks": re.compile(_PREAMBLE + rb"RT [A-Z][^\n]{2,40}\n[A-Z][A-Z0-9] "),
    "endnote": re.compile(_PREAMBLE + rb"%0 [A-Z]"),
}
_UNSUPPORTED_PUBMED_EXPORTS = {
    "CSV": re.compile(
        rb'(?i)"?PMID"?[,;\t]"?Title"?[,;\t]"?Authors"?[,;\t]"?Citation"?[,;\t](?![^\n]*Abstract)'
    ),
    "Summary or Abstract (text)": re.compile(
        rb"(?s)[0-9]{1,6}[.:] .{0,20000}?\sPMID: [0-9]+(?:[ .;]|\r?$|\r?\n)"
        rb"|.{1,20000}?\nPMID: [0-9]+(?: \[[^\]\n]+\])?[ \t]*(?:\r?$|\r?\n)"
        rb"|[^\n]{1,2000}?\. PMID: [0-9]+(?:; PMCID: PMC[0-9]+)?\.\s*$"
    ),
}
_ID_LINE = re.compile(rb"(?i)(?:PMID:? ?|PMC)?[0-9]{1,9}|(?:doi: ?|https?://\S+)?10\.[0-9]{4,}/\S+")
_BIBTEX_ENTRY = re.compile(rb"(?im)^@[a-z]+\s*\{[^\s,]*,")
_TITLE_LABEL = re.compile(
    rb"(?m)^[ \t]*(?:(?:TI|T1)[ \t]*[-:]|(?i:title)[ \t]*(?::|\r?$)|EXPORT DATE:|TI [A-Z])"
)
_FIELD_LABEL = re.compile(
    rb"(?m)^[ \t]*(?:(?:AB|AU|SO|N2)[ \t]*[-:]|A[BU] [A-Z]"
    rb"|(?i:abstract|authors?|author names|author\(s\)|source)[ \t]*(?::|\r?$))"
)
_EXPECTED_FORMAT_BY_SUFFIX = {
    ".json": "BioC JSON",
    ".jsonl": "BioC JSON",
    ".nbib": "MEDLINE text (no line starts with 'PMID-')",
    ".ris": "RIS (no line starts with 'TY  -')",
    ".ciw": "Web of Science text (no line starts with 'PT')",
    ".enw": "EndNote text (no line starts with '%0')",
    ".pubtator": "PubTator (it does not start with 'PMID|t|')",
    ".pdf": "a PDF (it does not start with '%PDF'). Download it again",
}
_TABLE_SUFFIXES = (".tsv", ".tab", ".csv")
_SNIFF_LINE_COUNT = 40
_SNIFF_BYTES = 1 << 16
_MAX_HEADER_BYTES = 8000


def detect_text_format(head: bytes, suffix: str) -> str:
    """Return the `FORMAT_READERS` key for a non-XML file that starts with `head`."""
    for format_name, signature in _SIGNATURES.items():
        if signature.match(head):
            return format_name
    if suffix in _EXPECTED_FORMAT_BY_SUFFIX:
        error_class = NotLiteratureError if suffix.startswith((".json", ".pdf")) else InputError
        raise error_class(f"this is not {_EXPECTED_FORMAT_BY_SUFFIX[suffix]}.")
    if suffix not in ("", ".txt", ".bib", *_TABLE_SUFFIXES):
        raise InputError(
            f"'{suffix}' is not a format that litmine reads. Use PubMed XML, JATS, PDF, MEDLINE, "
            "RIS, BioC, PubTator, a table (.csv, .tsv, .xlsx) or plain text (.txt)."
        )
    lines = head.splitlines()
    if len(head) > _SNIFF_BYTES and len(lines) > 1:
        lines.pop()  # it may be incomplete
    lines = [line for line in lines[:_SNIFF_LINE_COUNT] if line.strip()]
    _reject_pubmed_export(head[:_SNIFF_BYTES], lines, suffix)
    if table_format := _detect_table_format(lines, suffix):
        return table_format
    if _BIBTEX_ENTRY.search(head, 0, _SNIFF_BYTES) or suffix == ".bib":
        raise NotLiteratureError("this is BibTeX. Export the records again as RIS.")
    if _TITLE_LABEL.search(head, 0, _SNIFF_BYTES) and _FIELD_LABEL.search(head, 0, _SNIFF_BYTES):
        raise NotLiteratureError(
            "this is a database's labelled text export. Export the records again as RIS or CSV."
        )
    return "lines"


def _reject_pubmed_export(head: bytes, lines: list[bytes], suffix: str) -> None:
    export_names = [
        name
        for name, signature in _UNSUPPORTED_PUBMED_EXPORTS.items()
        if (name == "CSV" or suffix not in _TABLE_SUFFIXES) and signature.match(head)
    ]
    if all(_ID_LINE.fullmatch(line.strip()) for line in lines):
        export_names = ["PMID"]
    if export_names:
        raise NotLiteratureError(
            f"this is PubMed's '{export_names[0]}' export, from which no abstracts can be read. "
            "Save the search again with the format 'PubMed'."
        )


def _detect_table_format(lines: list[bytes], suffix: str) -> str | None:
    """Return the format of the table that starts with `lines`, or None if they are no table.

    A `csv` table is read unsplit, because only its first chunk would have the header.
    """
    tabbed_widths = [line.rstrip().count(b"\t") + 1 for line in lines if line.count(b"\t") >= 2]
    first_cells = lines[0].decode(errors="replace").strip().split("\t")
    # Lines of unequal width may be those of a quoted cell that contains a line break or a tab.
    has_equal_widths = len({line.count(b"\t") for line in lines}) == 1
    if is_positional_header(first_cells) and has_equal_widths:
        is_abstract = "abstract" in find_header([(1, first_cells)], COLUMN_ALIASES)[1]
        return "abstract_table" if is_abstract else "table"
    short_lines = b"\n".join(line for line in lines if len(line) < _MAX_HEADER_BYTES)
    if has_paper_header(parse_rows(short_lines.decode(errors="replace"))):
        return "csv"
    if suffix not in _TABLE_SUFFIXES:
        return "table" if 2 * len(tabbed_widths) >= len(lines) else None
    is_headerless = first_cells[0].lower() not in ID_HEADINGS
    return "table" if is_headerless and min(tabbed_widths, default=4) <= 3 else "csv"
