"""Reader for tables of papers (CSV, TSV, xlsx), whose columns are identified by their headings."""

import logging
import re
import zipfile
from collections.abc import Iterator

from litmine.errors import InputError
from litmine.sources.chunking import RecordChunk
from litmine.sources.document import (
    Document,
    NotLiteratureError,
    SkippedRecord,
    parse_pmid,
)
from litmine.sources.id_search import find_pmid
from litmine.sources.identifiers import normalize_paper_id
from litmine.sources.plain_text import (
    ID_HEADINGS,
    is_positional_header,
    parse_positional_rows,
    split_tsv_rows,
)
from litmine.sources.reference import build_reference_document, parse_accession_pmid
from litmine.sources.table_reader import (
    NumberedRows,
    extract_records,
    find_header,
    split_sheets,
)

log = logging.getLogger(__name__)

COLUMN_ALIASES = {
    "id": ("id", "identifier", "doc_id", "document_id"),
    "pmid": (
        "pmid",
        "pubmed id",
        "medline pmid",
        "pubmed",
        "pubmedid",
        "pub med id",
        "ids.pmid",
        "pm",
    ),
    "pmcid": ("pmcid", "pmc id", "pmc", "ids.pmcid"),
    "doi": ("doi", "digital object identifier", "digitalobjectidentifier", "doi link", "di", "do"),
    "title": (
        *("title", "article title", "title primary", "primary title", "document title"),
        *("paper title", "item title", "ti", "t1"),
    ),
    "abstract": (
        *("abstract", "abstract note", "abstract text", "abstracttext", "notes abstract"),
        *("abstracts", "ab", "n2"),
    ),
    "text": ("text", "body"),
    "year": (
        *("year", "publication year", "pub year", "pubyear", "published year", "py", "yr"),
        *("publication date", "date of publication", "date published", "pubdate", "y1", "date"),
    ),
    "journal": (
        *("journal", "journal title", "journaltitle", "source title", "publication title"),
        *("periodical full", "periodical abbrev", "journal name", "journal/book", "publication"),
        *("primary_location.source.display_name", "jf", "jo", "jn", "so", "source"),
    ),
    "accession": ("external_id", "accession number", "ui", "an"),
    "database": ("database", "db", "database name", "source", "library catalog"),
    "url": ("url", "link", "links", "external url", "ur"),
    "extra": ("extra",),
    "authors": (
        "authors",
        "author",
        "author(s)",
        "author names",
        "authors primary",
        "authorstring",
    ),
    "curator": ("curator",),
    "rank": ("rank",),
}
_MIN_UNLABELLED_PMID = 100_000
_TEXT_FORMULA = re.compile(r'="(.*)"')
"""EBSCO wraps values in a formula, so that Excel does not reformat them."""


def read_table_documents(chunk: RecordChunk) -> Iterator[Document | SkippedRecord]:
    """Yield one document per row of each sheet that is a table of papers."""
    sheets = _split_table(chunk)
    if paper_sheets := [rows for rows in sheets if has_paper_header(rows)]:
        for rows in paper_sheets:
            yield from _parse_rows_by_heading(rows, chunk.name)
        return
    rows = next(filter(None, sheets), [])
    column_count = max((len([*filter(None, cells)]) for _, cells in rows), default=0)
    first_cells = rows[0][1] if rows else [""]
    has_other_header = first_cells[0].lower() in ID_HEADINGS and not is_positional_header(
        first_cells
    )
    if chunk.format == "workbook" or column_count > 3 or has_other_header:
        raise NotLiteratureError(
            f"it has {column_count} columns, and no header row with 'title' and 'abstract' (or "
            "'text'). Export it again with abstracts, or rename its columns."
        )
    yield from parse_positional_rows(rows, "paragraph")


def _split_table(chunk: RecordChunk) -> list[NumberedRows]:
    """Return each sheet's rows. Quotes are literal in a TSV whose lines all have equal width."""
    if chunk.format == "workbook":
        try:
            return split_sheets(chunk.content)
        except (InputError, zipfile.BadZipFile) as error:
            raise NotLiteratureError(f"it is no readable .xlsx workbook: {error}") from error
    if b"\t" in chunk.content:
        rows = split_tsv_rows(chunk)
        header_index, _ = find_header(rows, COLUMN_ALIASES)
        if has_paper_header(rows) and len({len(cells) for _, cells in rows[header_index:]}) == 1:
            return [rows]
    return split_sheets(chunk.content, COLUMN_ALIASES)


def has_paper_header(rows: NumberedRows) -> bool:
    """Return whether `rows` has a header with a text column, or with a citation's columns."""
    columns = find_header(rows, COLUMN_ALIASES)[1].keys()
    has_text = bool(columns & {"abstract", "text"})
    if "title" in columns:
        return has_text or ("authors" in columns and bool(columns & {"journal", "year"}))
    return "abstract" in columns and bool(columns & {"id", "pmid", "pmcid", "doi"})


def _parse_rows_by_heading(rows: NumberedRows, name: str) -> Iterator[Document | SkippedRecord]:
    header_index, columns = find_header(rows, COLUMN_ALIASES)
    if columns.keys() >= {"rank", "curator"}:
        raise NotLiteratureError("this is a curation workbook. Pass it to `litmine decide`.")
    column_count = len(rows[header_index][1])
    for line_number, cells in rows[header_index + 1 :]:
        if any(cells[column_count:]):
            raise InputError(
                f"line {line_number} has {len(cells)} fields, but the header has {column_count}. "
                "Quote each value that contains the separator."
            )
    if not (has_text := bool(columns.keys() & {"abstract", "text"})):
        log.warning("%s has no abstract column, so only its titles are read.", name)

    records = extract_records(rows, COLUMN_ALIASES, ()) or []
    # Beside a PMID or DOI column, `id` is often a row number or a database's own key.
    has_foreign_ids = "pmid" in columns or (
        "doi" in columns
        and any(0 < (parse_pmid(cells["id"]) or 0) < _MIN_UNLABELLED_PMID for _, cells in records)
    )
    for line_number, record_cells in records:
        try:
            document = _parse_record(record_cells, has_foreign_ids)
        except InputError as error:
            raise InputError(f"line {line_number}: {error}") from error
        document.count_left_out("no_abstract_column", not has_text)
        yield document if document.passages else SkippedRecord("no_text")


def _parse_record(raw_cells: dict[str, str], has_foreign_ids: bool) -> Document:
    cells = {
        column: match[1] if (match := _TEXT_FORMULA.fullmatch(cell)) else cell
        for column, cell in raw_cells.items()
    }
    document = build_reference_document(
        title=cells["title"],
        abstracts=[cells["abstract"]],
        pmid=find_pmid(cells["pmid"])
        or parse_pmid(normalize_paper_id(cells["pmid"]))
        or parse_accession_pmid(cells["accession"], cells["database"]),
        pmcid=cells["pmcid"],
        doi=cells["doi"],
        date=cells["year"],
        journal=cells["journal"],
        links=f"{cells['extra']} {cells['url']}",
    )
    document.add_passage("paragraph", cells["text"])
    if not (document.pmid or (has_foreign_ids and cells["id"].isdecimal())):
        pmcid, doi = document.pmcid, document.doi
        document.set_identifier(normalize_paper_id(cells["id"] or cells["pmid"].strip("0-")))
        document.pmcid, document.doi = pmcid or document.pmcid, doi or document.doi
        if document.pmid or document.pmcid or document.doi:
            document.name = None
    return document
