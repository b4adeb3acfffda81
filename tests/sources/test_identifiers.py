"""The parsers of decisions, ids and quoted cells in manually edited tables."""

import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from litmine.errors import InputError
from litmine.sources.identifiers import extract_paper_ids, find_invalid_ids, parse_boolean_cell
from litmine.sources.table_reader import TableRecord, parse_sheets

COLUMNS = {name: [name] for name in ("pmid", "decision", "note")}


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1", "1.0", "1,00", "+1", "'1", "YES", "Yes.", "ｙ"], True),
        (["-1", "-1.0", "−1", "–1,0", "0", "0.0", "No", "Not relevant"], False),
    ],
)
def test_parse_boolean_cell_reads_spreadsheet_spellings(cells, expected):
    assert {parse_boolean_cell(cell) for cell in cells} == {expected}


@pytest.mark.parametrize("cell", ["yes?", "(yes)", "0.1", "1/0", "10", "2", "<1", "-", "y/n", "-y"])
def test_parse_boolean_cell_rejects_uncertain_values(cell):
    with pytest.raises(ValueError, match="neither yes nor no"):
        parse_boolean_cell(cell)


@pytest.mark.parametrize("last_row", ["333,yes,y", '333,yes,"y"'])
def test_parse_sheets_reports_line_of_unclosed_quote(last_row):
    content = f'pmid,decision,note\n111,yes,"see fig 2\n222,no,x\n{last_row}\n'.encode()
    with pytest.raises(InputError, match=r"a\.csv: line 2 opens a quote"):
        parse_sheets(content, "a.csv", COLUMNS)


@given(st.lists(st.text('ab,;"\n ', max_size=8), max_size=5), st.sampled_from(",;\t"))
def test_parse_sheets_reads_every_well_formed_note(notes, separator):
    rows = [list(COLUMNS), *(["1", "yes", note] for note in notes)]
    csv.writer(buffer := io.StringIO(), delimiter=separator).writerows(rows)
    (sheet,) = parse_sheets(buffer.getvalue().encode(), "a.csv", COLUMNS)
    assert [cells for _, cells in sheet] == [[cell.strip() for cell in row] for row in rows]


@pytest.mark.parametrize(
    ("ids", "expected_lines"),
    [
        (["111", "555;666", "Total"], [1, 2]),
        (["111", "PMC2", "see above", "1.2E+07"], [2, 3]),
        (["paper-a", "paper-b", "Grand total"], [2]),
    ],
)
def test_find_invalid_ids_names_each_line(ids, expected_lines):
    messages = find_invalid_ids([TableRecord(line, {"id": cell}) for line, cell in enumerate(ids)])
    assert [message.split(":")[0] for message in messages] == [f"line {n}" for n in expected_lines]


@pytest.mark.parametrize(
    "text", ["PMID: 111\nPMID: 222\n", "PMID:111\r\npmid 222", "PMID\n111\n222\n", "111, 222"]
)
def test_extract_paper_ids_reads_prefixed_ids(text):
    (rows,) = parse_sheets(text.encode(), "ids.txt")
    assert extract_paper_ids(rows, "ids.txt") == ["111", "222"]
