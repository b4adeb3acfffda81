"""Reader for small xlsx or delimited text tables, which may have title rows and empty rows."""

import csv
import io
import re
import warnings
import zipfile
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from functools import cache
from typing import NamedTuple

from litmine.errors import InputError
from litmine.sources.streams import (
    MAX_RECORD_BYTES,
    DecompressionLimit,
    open_stream,
    read_all_bytes,
    wrap_read_errors,
)
from litmine.sources.text_decoding import decode_text
from litmine.store.location import PathLike

csv.field_size_limit(MAX_RECORD_BYTES)  # a cell may contain a full article

_SEPARATORS = "\t;|, "
_MAX_HEADER_SEARCH_ROWS = 30
_MAX_COLUMNS = 200

type NumberedRows = list[tuple[int, list[str]]]
"""(line number, stripped cells) for each non-empty row."""
type ColumnAliases = Mapping[str, Sequence[str]]
"""The accepted headings of each column, in priority order. Case and punctuation are ignored."""


class TableRecord(NamedTuple):
    line: int
    cells: dict[str, str]
    """Values by column name. A column that is missing from the table has the empty string."""


def parse_rows(text: str) -> NumberedRows:
    """Split `text` by the separator that gives the most rows of equal width (first on a tie)."""
    return _split_rows(text, _detect_separator(text))


def _detect_separator(text: str) -> str:
    return max(
        _SEPARATORS, key=lambda separator: _count_modal_width_rows(_split_rows(text, separator))
    )


def _split_rows(text: str, separator: str) -> NumberedRows:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    try:
        rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
    except csv.Error as error:
        raise InputError(f"line {reader.line_num} is not a row of a table ({error}).") from error
    return [(line_number, cells) for line_number, cells in rows if any(cells)]


def _check_quotes_closed(text: str, separator: str) -> None:
    """Raise InputError if a malformed quoted cell spans lines, which would merge their rows."""
    if '"' not in text:
        return
    lines = io.StringIO(text, newline="").readlines()
    reader, start_index = csv.reader(lines, delimiter=separator, skipinitialspace=True), 0
    for _ in reader:
        if reader.line_num - start_index > 1:
            row_lines = lines[start_index : reader.line_num]
            try:
                next(csv.reader(row_lines, reader.dialect, strict=True))
            except csv.Error as error:
                raise InputError(
                    f"line {start_index + 1} opens a quote that it does not close, which hides the "
                    "rows after it. Close or remove the quote."
                ) from error
        start_index = reader.line_num


def _count_modal_width_rows(rows: NumberedRows) -> int:
    """Return the number of rows with the most common cell count, ignoring single-cell rows."""
    widths = Counter(len(cells) for _, cells in rows if len(cells) > 1)
    return max(widths.values(), default=0)


def read_sheets(path: PathLike, columns: ColumnAliases | None = None) -> list[NumberedRows]:
    with open_stream(path) as stream:
        content = read_all_bytes(stream)
    return parse_sheets(content, path, columns)


def parse_sheets(
    content: bytes, name: PathLike, columns: ColumnAliases | None = None
) -> list[NumberedRows]:
    """Return `split_sheets(content, columns)`. `name` prefixes error messages."""
    with wrap_read_errors(name):
        return split_sheets(content, columns)


def split_sheets(content: bytes, columns: ColumnAliases | None = None) -> list[NumberedRows]:
    """Return the rows of each sheet of an xlsx workbook, or of delimited text as a single sheet.

    Text is split by the separator whose header matches the most `columns`, or by `parse_rows` if
    all tie.
    """
    if content.startswith(b"PK\x03\x04"):
        return list(_parse_workbook(content))
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError("this is an old or encrypted Excel file. Save it as .xlsx or CSV.")
    text = decode_text(content)
    head = "".join(io.StringIO(text, newline="").readlines(1 << 16))
    match_counts = {
        separator: len(find_header(_split_rows(head, separator), columns or {})[1])
        for separator in _SEPARATORS[:-1]
    }
    best_separator = max(match_counts, key=match_counts.__getitem__)
    if match_counts[best_separator] == min(match_counts.values()):
        best_separator = _detect_separator(text)
    rows = _split_rows(text, best_separator)
    _check_quotes_closed(text, best_separator)
    return [rows]


def _parse_workbook(content: bytes) -> Iterator[NumberedRows]:
    import openpyxl  # noqa: PLC0415 (slow to import)

    members = zipfile.ZipFile(io.BytesIO(content)).infolist()
    DecompressionLimit(len(content)).consume_bytes(sum(member.file_size for member in members))
    try:
        with warnings.catch_warnings(action="ignore"):  # openpyxl warns of unsupported formatting
            workbook = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
            for sheet in workbook.worksheets:
                sheet.reset_dimensions()  # some programs write incorrect dimensions
                values = enumerate(sheet.iter_rows(values_only=True), 1)
                rows = (
                    (line_number, [*map(_format_cell, row[:_MAX_COLUMNS])])
                    for line_number, row in values
                )
                yield [(line_number, cells) for line_number, cells in rows if any(cells)]
    except (KeyError, ValueError, SyntaxError, TypeError) as error:
        raise InputError("this is not an .xlsx workbook. Save it as .xlsx or CSV.") from error


def _format_cell(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, datetime):
        return value.isoformat().removesuffix("T00:00:00")
    return "" if value is None else str(value).strip()


def normalize_cell(text: str) -> str:
    """Return the casefolded words of `text`, without punctuation, joined by single spaces."""
    return " ".join(re.findall(r"[^\W_]+", text.casefold()))


_normalize_alias = cache(normalize_cell)


def find_header(rows: NumberedRows, columns: ColumnAliases) -> tuple[int, dict[str, int]]:
    """Return (row index, column indices by name) for the first row matching the most `columns`."""
    matches = [(name, _normalize_alias(alias)) for name in columns for alias in columns[name][::-1]]

    def find_column_indices(cells: list[str]) -> dict[str, int]:
        headings = [normalize_cell(cell[:80]) for cell in cells]
        return {name: headings.index(alias) for name, alias in matches if alias in headings}

    candidates = (
        (row_index, find_column_indices(cells))
        for row_index, (_, cells) in enumerate(rows[:_MAX_HEADER_SEARCH_ROWS])
    )
    return max(candidates, key=lambda header: len(header[1]), default=(0, {}))


def extract_records(
    rows: NumberedRows, columns: ColumnAliases, required: Sequence[str]
) -> list[TableRecord] | None:
    """Return the records below the header, or None if it lacks one of the `required` columns."""
    header_index, column_indices = find_header(rows, columns)
    if not column_indices.keys() >= {*required}:
        return None

    def build_record(line_number: int, cells: list[str]) -> TableRecord:
        cells_by_column = {
            name: cells[index].replace("\xa0", " ")
            for name, index in column_indices.items()
            if index < len(cells)
        }
        return TableRecord(line_number, dict.fromkeys(columns, "") | cells_by_column)

    # Skip repeated header rows, which result from concatenating files.
    return [
        build_record(line_number, cells)
        for line_number, cells in rows[header_index + 1 :]
        if cells != rows[header_index][1]
    ]


def read_table(
    path: PathLike, columns: ColumnAliases, required: Sequence[str]
) -> list[TableRecord]:
    return find_table(read_sheets(path, columns), columns, required, path)


def find_table(
    sheets: list[NumberedRows], columns: ColumnAliases, required: Sequence[str], path: PathLike
) -> list[TableRecord]:
    """Return the records of the first sheet with the `required` columns, or raise InputError."""
    for rows in sheets:
        if (table_records := extract_records(rows, columns, required)) is not None:
            return table_records
    expected_headings = " and ".join(f"'{columns[name][0]}'" for name in required)
    raise InputError(f"{path}: it has no header row with the columns {expected_headings}.")
