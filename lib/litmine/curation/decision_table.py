"""Read the rows of a workbook, or of any table of ids and decisions."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from litmine.errors import InputError
from litmine.ledger.events import Record
from litmine.sources.identifiers import (
    DECISION_HEADINGS,
    ID_HEADINGS,
    find_invalid_ids,
    is_boolean_cell,
    normalize_paper_id,
    parse_boolean_cell,
)
from litmine.sources.table_reader import NumberedRows, TableRecord, extract_records, find_header
from litmine.store.location import Location, PathLike

PROTEIN_COLUMNS = {
    f"{name} {side}": tuple(
        f"{alias} {suffix}" for alias in aliases for suffix in (side, str(number))
    )
    for name, aliases in {
        "protein": ("protein", "gene", "interactor", "partner"),
        "identifier": ("identifier", "uniprot", "accession"),
        "taxon": ("taxon", "taxid", "species", "organism"),
    }.items()
    for number, side in enumerate("AB", 1)
}
PAIR_COLUMNS = {
    **PROTEIN_COLUMNS,
    "method": ("method", "methods", "detection method"),
    "type": ("type", "interaction type"),
    **{name: (name,) for name in ("evidence", "where", "enzyme", "negative")},
}
"""The columns of `workbook.format_pair_cells`."""
DECISION_COLUMNS = {
    "id": ID_HEADINGS,
    "decision": DECISION_HEADINGS,
    "note": ("note", "notes", "comment", "comments"),
    **{name: (name,) for name in ("curator", "title", "abstract", "full text")},
    **{name: (name,) for name in ("pair key", "record")},
    **PAIR_COLUMNS,
}
_REQUIRED_COLUMNS = ("id", "decision")
_MAX_REPORTED_ERRORS = 20
_HEAD_BYTES = 1 << 16
_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_SEPARATORS = re.compile(r"[,;\t|]")
_PAPER_ID = re.compile(r"(?i)(?:pmid:? ?|pmc)?\d+$|(?:doi:)?10\.\d{4}")


class DecisionRow(NamedTuple):
    line: int
    paper: Record
    """The paper's `id`, `full_text` (None if unknown) and any other fields that the row gives."""
    accepted: bool | None
    cells: dict[str, str]
    """By name in `DECISION_COLUMNS`. A column that the table lacks has no item."""
    record: Record
    """The hidden `record` cell. It is empty in a version 1 workbook and in a curator's own row."""

    @property
    def is_pair(self) -> bool:
        names = ("pair key", "protein A", "protein B", "identifier A", "identifier B")
        return "pair" in self.record or any(map(self.cells.get, names))


def has_decision_header(sheets: Sequence[NumberedRows]) -> bool:
    return any(
        find_header(rows, DECISION_COLUMNS)[1].keys() >= {*_REQUIRED_COLUMNS} for rows in sheets
    )


def may_hold_decisions(location: Location, replacement: Location) -> bool:
    """Return whether the file at `location` is a workbook, or starts as a table of decisions does.

    A file with the same header as `replacement` is an earlier export, and is not one.
    """
    with location.open() as source, replacement.open() as replacement_source:
        head, replacement_head = source.read(_HEAD_BYTES), replacement_source.read(_HEAD_BYTES)
    if head.startswith(_WORKBOOK_SIGNATURES):
        return True
    if head.partition(b"\n")[0] == replacement_head.partition(b"\n")[0]:
        return False
    # This reads any ASCII-compatible or UTF-16 text, whatever its separator and quotes.
    lines = head.replace(b"\0", b"").decode("ascii", "ignore").replace('"', "").splitlines()
    rows = [(index, _SEPARATORS.split(line)) for index, line in enumerate(lines)]
    column_names = find_header(rows, DECISION_COLUMNS)[1].keys()
    return ("decision" in column_names and len(column_names) > 1) or any(
        _PAPER_ID.match(cells[0]) and any(cell and is_boolean_cell(cell) for cell in cells[1:4])
        for _, cells in rows
    )


def raise_row_errors(path: PathLike, messages: Sequence[str]) -> None:
    """Raise an InputError that lists `messages`, unless there is none."""
    if messages:
        omitted_count = len(messages) - _MAX_REPORTED_ERRORS
        lines = [f"{path}, {message}." for message in messages[:_MAX_REPORTED_ERRORS]]
        raise InputError(
            "\n".join(lines + [f"...and {omitted_count:,} more."] * (omitted_count > 0))
        )


def read_decision_rows(sheets: Sequence[NumberedRows], path: PathLike) -> list[DecisionRow]:
    """Return the rows that have an id, with or without a decision. Report every invalid row."""
    if not has_decision_header(sheets):
        raise InputError(
            f"{path}: it has no header row with the columns 'id' (or 'pmid') and 'decision'."
        )
    rows, messages = [], []
    for records in _iter_sheet_records(sheets):
        # An exported row's id is valid whatever its form, and a row without a decision is harmless.
        typed_records = [
            record
            for record in records
            if record.cells["decision"] and not any(map(record.cells.get, ("record", "pair key")))
        ]
        id_messages = find_invalid_ids(typed_records)
        messages += id_messages
        for line, cells in records:
            try:
                rows.append(_parse_row(line, cells))
            except (ValueError, InputError) as error:
                message = f"line {line}: {str(error).removesuffix('.')}"
                messages += [] if message in id_messages else [message]
    raise_row_errors(path, messages)
    return [row for row in rows if row.paper["id"]]


def _iter_sheet_records(sheets: Sequence[NumberedRows]) -> Iterator[list[TableRecord]]:
    for rows in sheets:
        columns = {name: DECISION_COLUMNS[name] for name in find_header(rows, DECISION_COLUMNS)[1]}
        yield extract_records(rows, columns, _REQUIRED_COLUMNS) or []


def _parse_row(line: int, cells: dict[str, str]) -> DecisionRow:
    accepted, record = parse_boolean_cell(cells["decision"]), _parse_record(cells.get("record", ""))
    paper = record.get("paper", {})
    # A free-form id may look like a number, or be altered by a spreadsheet's formula guard.
    if cells["id"] != paper.get("id"):
        paper_id = normalize_paper_id(cells["id"])
        paper = paper if paper_id == paper.get("id") else {"id": paper_id}
    if accepted is not None and not paper["id"]:
        raise ValueError("it has a decision but no id")
    paper = {name: cells[name] for name in ("title", "abstract") if cells.get(name)} | paper
    if (full_text := parse_boolean_cell(cells.get("full text", ""))) is not None:
        paper["full_text"] = full_text
    return DecisionRow(line, paper, accepted, cells, record)


def _parse_record(cell: str) -> Record:
    """Return the JSON object in `cell`. Any other text is from a table's own `record` column."""
    if not cell.startswith('{"workbook"'):
        return {}
    try:
        record: Record = json.loads(cell)
        proteins = [record["pair"][side] for side in "ab"] if "pair" in record else []
        required_values = [record["paper"]["id"], *(protein["key"] for protein in proteins)]
        if all(isinstance(value, str) for value in required_values):
            return record
    except ValueError, LookupError, TypeError, RecursionError:
        pass
    raise ValueError("its hidden 'record' cell is damaged. Clear that cell")
