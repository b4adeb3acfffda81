"""Readers for plain text: one document per line, or a table of id, title and text."""

import re
from collections.abc import Iterator
from typing import Literal

from litmine.errors import InputError
from litmine.sources.chunking import RecordChunk
from litmine.sources.document import Document, Passage
from litmine.sources.markup import add_abstract, add_title
from litmine.sources.table_reader import NumberedRows
from litmine.store.hashing import compute_key64

type TextKind = Literal["abstract", "paragraph"]

ID_HEADINGS = ("id", "pmid", "pmcid", "doi", "identifier", "doc_id", "document_id")
_INTEGER_AS_DECIMAL = re.compile(r"^([0-9]{4,})[.,]0+$")


def read_lines(chunk: RecordChunk) -> Iterator[Document]:
    for line_number, line in chunk.iter_lines():
        text = line.strip()
        document = Document(name=f"line{line_number}-{compute_key64(text):016x}")
        indent = len(line) - len(line.lstrip())
        document.passages.append(Passage("paragraph", (), text, offset=indent))
        yield document


def read_tsv(chunk: RecordChunk, kind: TextKind = "paragraph") -> Iterator[Document]:
    return parse_positional_rows(split_tsv_rows(chunk), kind)


def split_tsv_rows(chunk: RecordChunk) -> NumberedRows:
    """Split each line at tabs only: in most TSV files, quotes are literal."""
    return [
        (line_number, [_unquote_cell(cell.strip()) for cell in line.split("\t")])
        for line_number, line in chunk.iter_lines()
    ]


def is_positional_header(cells: list[str]) -> bool:
    """Return whether `cells` is the header of a table of id, title and text, in that order."""
    has_three_cells = len(cells) >= 3 and not any(cells[3:])
    return has_three_cells and cells[0].lower() in ID_HEADINGS and cells[1].lower() == "title"


def parse_positional_rows(rows: NumberedRows, kind: TextKind) -> Iterator[Document]:
    """Yield one document per row of id, title and text. The text's passages have kind `kind`."""
    for line_number, cells in rows:
        if len(cells) < 3 or any(cells[3:]):
            raise InputError(
                f"line {line_number} has {len(cells)} fields, but a table of documents has three: "
                "id, title and text."
            )
        if is_positional_header(cells):
            continue
        document = Document(source_id=cells[0] or None)
        document.set_identifier(_INTEGER_AS_DECIMAL.sub(r"\1", cells[0]))
        if kind == "abstract":
            add_title(document, cells[1])
            add_abstract(document, cells[2])
        else:
            document.add_passage("title", cells[1])
            document.add_passage("paragraph", cells[2])
        yield document


def _unquote_cell(cell: str) -> str:
    """Remove CSV quoting from `cell`, unless it contains an unescaped quotation mark."""
    inner = cell[1:-1]
    if len(cell) > 1 and cell[0] == cell[-1] == '"' and '"' not in inner.replace('""', ""):
        return inner.replace('""', '"')
    return cell
