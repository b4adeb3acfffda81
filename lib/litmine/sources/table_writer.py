"""Writers for editable xlsx and delimited tables. Spreadsheets never evaluate their strings."""

import codecs
import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, BinaryIO, NamedTuple

from litmine.errors import LitmineError

MAX_ROWS = 1_048_575
MAX_CELL_CHARACTERS = 32_767
_TEXT_NUMBER_FORMAT = "@"
_FORMULA_PREFIX = re.compile(r"[=+\-@\t\r]")


class SheetColumn(NamedTuple):
    heading: str
    width: int
    editable: bool = False
    choices: Sequence[str] = ()
    hidden: bool = False


class Sheet(NamedTuple):
    title: str
    columns: Sequence[SheetColumn]
    rows: Sequence[Sequence[Any]]

    @classmethod
    def from_records(
        cls, title: str, sheet_columns: Sequence[SheetColumn], rows: Iterable[Mapping[str, Any]]
    ) -> Sheet:
        """Build a sheet from `rows` keyed by column heading. A missing key gives a blank cell."""
        return cls(
            title,
            sheet_columns,
            [[row.get(column.heading) for column in sheet_columns] for row in rows],
        )


def build_sheet_columns(widths: Mapping[str, int]) -> list[SheetColumn]:
    return [SheetColumn(heading, width) for heading, width in widths.items()]


def write_workbook(sheets: Sequence[Sheet], sink: BinaryIO) -> None:
    from xlsxwriter import Workbook  # noqa: PLC0415 (slow to import)

    if oversized := next((sheet for sheet in sheets if len(sheet.rows) > MAX_ROWS), None):
        raise LitmineError(
            f"The sheet '{oversized.title}' would exceed Excel's limit of {MAX_ROWS:,} rows."
        )
    with Workbook(buffer := io.BytesIO(), {"constant_memory": True}) as workbook:
        header_format = workbook.add_format({"bold": True, "bg_color": "#e4e9f0"})
        text_format = workbook.add_format({"num_format": _TEXT_NUMBER_FORMAT})
        editable_format = workbook.add_format(
            {"num_format": _TEXT_NUMBER_FORMAT, "bg_color": "#fff8dc", "border": 4}
        )
        for title, sheet_columns, rows in sheets:
            worksheet = workbook.add_worksheet(title)
            worksheet.freeze_panes(1, 1)
            worksheet.autofilter(0, 0, len(rows), len(sheet_columns) - 1)
            for column_index, column in enumerate(sheet_columns):
                worksheet.set_column(
                    column_index, column_index, column.width, options={"hidden": column.hidden}
                )
                worksheet.write_string(0, column_index, column.heading, header_format)
                if column.choices and rows:
                    validation = {"validate": "list", "source": list(column.choices)}
                    worksheet.data_validation(1, column_index, len(rows), column_index, validation)
            for row_index, row in enumerate(rows, 1):
                for column_index, (column, value) in enumerate(
                    zip(sheet_columns, row, strict=True)
                ):
                    cell_format = editable_format if column.editable else text_format
                    if isinstance(value, int | float):
                        worksheet.write_number(row_index, column_index, value)
                    elif value:
                        worksheet.write_string(
                            row_index, column_index, value[:MAX_CELL_CHARACTERS], cell_format
                        )
                    elif column.editable:
                        worksheet.write_blank(row_index, column_index, None, cell_format)
    sink.write(buffer.getvalue())


def write_delimited(
    header: Sequence[str], rows: Iterable[Sequence[Any]], sink: BinaryIO, separator: str
) -> None:
    """Write `header` and `rows` to `sink`, prefixing formula-like strings with an apostrophe."""
    writer = csv.writer(codecs.getwriter("utf-8")(sink), delimiter=separator, lineterminator="\n")
    writer.writerow(header)
    writer.writerows(
        [
            f"'{cell}" if isinstance(cell, str) and _FORMULA_PREFIX.match(cell) else cell
            for cell in row
        ]
        for row in rows
    )
