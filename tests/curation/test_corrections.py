"""A curator's edits to the Pairs sheet reach the ledger's exports."""

import csv
import shutil

import openpyxl
import pytest

import litmine
from litmine.errors import InputError
from litmine.ledger.log import Ledger
from tests.curation.support import (
    BINDS,
    append_sheet_row,
    export_text,
    parse_mitab,
    read_accepted_rows,
    read_sheet,
    write_abstracts,
)
from tests.fixtures.format_v1.workspace import extract_archive
from tests.support import edit_workbook_rows, write_file

BRCA1, BARD1, PALB2 = "uniprotkb:P38398", "uniprotkb:Q99728", "uniprotkb:Q86YC2"
VERSION_1_HEADER = (
    "id,protein A,protein B,decision,evidence,method,identifier A,identifier B,pair key"
)


@pytest.fixture(scope="module")
def exported_workbook(tmp_path_factory):
    """Paper 1 has one pair, whose protein A is BARD1. Paper 2 has none."""
    directory = tmp_path_factory.mktemp("corrections")
    abstracts = {1: BINDS.replace(".", " in β cells."), 2: "Nothing to see."}
    queue = litmine.mine(write_abstracts(directory / "a.xml", abstracts), directory / "Q")
    litmine.export(queue.artifact, out=directory / "week.XLSX")
    shutil.rmtree(directory / "Q")
    return directory / "week.XLSX"


@pytest.fixture
def workbook(exported_workbook, tmp_path):
    return shutil.copy(exported_workbook, tmp_path / "week.xlsx")


def decide_cells(workbook, cells, curator="ann"):
    edit_workbook_rows(workbook, "Pairs", {"1": {"decision": "yes", **cells}})
    return read_accepted_rows(litmine.decide(workbook, workbook.parent / "L", curator=curator))


def test_text_stays_text_in_workbook(queue, tmp_path):
    litmine.export(queue.artifact, "xlsx", path := tmp_path / "q.xlsx")
    cells = [cell for sheet in openpyxl.load_workbook(path) for row in sheet for cell in row]
    risky_cells = [cell for cell in cells if str(cell.value).startswith(("=", "BRCA1"))]
    assert len(risky_cells) >= 2
    assert {(cell.data_type, cell.number_format) for cell in risky_cells} == {("s", "@")}


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ({}, {"identifier_a": BARD1, "identifier_b": BRCA1, "corrected": "", "curator": "ann"}),
        ({"protein A": "palb2"}, {"protein_a": "PALB2", "identifier_a": PALB2, "corrected": "a"}),
        ({"protein A": "Novel9x"}, {"protein_a": "Novel9x", "identifier_a": "", "taxon_a": "9606"}),
        ({"identifier A": "Q86YC2"}, {"protein_a": "PALB2", "identifier_a": PALB2}),
        ({"identifier B": "P38398-2"}, {"protein_b": "BRCA1", "identifier_b": f"{BRCA1}-2"}),
        ({"identifier A": "sgd:S01"}, {"protein_a": "BARD1", "identifier_a": "sgd:S01"}),
        ({"identifier A": None}, {"protein_a": "BARD1", "identifier_a": ""}),
        ({"taxon B": "mouse"}, {"protein_b": "Brca1", "taxon_b": "10090"}),
        ({"method": "Pull-down; MI:0018"}, {"method_code": "MI:0096; MI:0018"}),
        ({"method": "my own assay"}, {"method": "my own assay", "method_code": "MI:0686"}),
        (
            {"type": "phosphorylation reaction", "enzyme": "BRCA1"},
            {"type": "modification", "interaction_type_code": "MI:0217", "enzyme": "B"},
        ),
        ({"negative": "yes", "note": "=1+1"}, {"negative": "yes", "note": "'=1+1"}),
        ({"evidence": "See the blot.", "where": "Fig. 3"}, {"evidence": "See the blot."}),
    ],
)
def test_corrected_cell_is_exported(workbook, cells, expected):
    (row,) = decide_cells(workbook, cells)
    assert {name: row[name] for name in expected} == expected


@pytest.mark.parametrize(
    "cells",
    [{"identifier A": "not an id"}, {"type": "fondness"}, {"protein A": None}, {"taxon A": "xyz"}],
)
def test_invalid_cell_names_its_line(workbook, cells):
    with pytest.raises(InputError, match=r"week\.xlsx, line 2: "):
        decide_cells(workbook, cells)


def test_corrections_of_two_curators_merge_and_can_be_reverted(workbook):
    second_workbook = shutil.copy(workbook, workbook.with_name("bo.xlsx"))
    decide_cells(workbook, {"protein A": "PALB2"})
    (row,) = decide_cells(second_workbook, {"method": "two hybrid"}, "bo")
    assert (row["protein_a"], row["method_code"], row["curator"]) == ("PALB2", "MI:0018", "ann; bo")
    (row,) = decide_cells(workbook, {"protein A": "BARD1"})
    assert (row["identifier_a"], row["method_code"]) == (BARD1, "MI:0018")


def test_correction_without_decision_is_kept_for_later_acceptance(workbook):
    second_workbook = shutil.copy(workbook, workbook.with_name("bo.xlsx"))
    assert decide_cells(workbook, {"protein A": "PALB2", "decision": None}) == []
    assert [row["protein_a"] for row in decide_cells(second_workbook, {}, "bo")] == ["PALB2"]


def test_typed_and_copied_rows_are_added_pairs(workbook):
    (original,) = read_sheet(workbook, "Pairs")
    for cells in (
        {"id": 1, "protein A": "p53", "protein B": "MDM2", "method": "pull down"},
        original | {"protein A": "PALB2"},
        original | {"id": 2},
        original | {"method": "two hybrid"},
    ):
        append_sheet_row(workbook, "Pairs", cells | {"decision": "yes"})
    rows = decide_cells(workbook, {})
    assert {(row["id"], row["identifier_a"], row["corrected"]) for row in rows} == {
        ("1", BARD1, "methods"),
        ("1", "uniprotkb:P04637", "added"),
        ("1", PALB2, "added"),
        ("2", BARD1, "added"),
    }
    assert [row["evidence"] for row in rows if row["id"] == "2"] == [""]


def test_editing_added_row_replaces_its_pair(tmp_path):
    for name in ("ABC1", "ABC2", "ABC1"):
        path = write_file(
            tmp_path / "a.csv", f"doi,protein A,protein B,decision\n10.1000/x,{name},XYZ,y\n"
        )
        rows = read_accepted_rows(litmine.decide(path, tmp_path / "L", curator="ann"))
        assert [(row["doi"], row["protein_a"]) for row in rows] == [("10.1000/x", name)]


def test_lossy_csv_is_not_taken_for_corrections(workbook, tmp_path):
    (row,) = read_sheet(workbook, "Pairs")
    with (tmp_path / "a.csv").open("w", encoding="cp1252", errors="replace", newline="") as sink:
        writer = csv.writer(sink, delimiter=";")
        writer.writerows([row, (row | {"decision": "yes", "protein A": "2-Sep"}).values()])
    (accepted,) = read_accepted_rows(
        litmine.decide(tmp_path / "a.csv", tmp_path / "L", curator="a")
    )
    assert (accepted["corrected"], accepted["evidence"]) == ("", row["evidence"])


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (f"BARD1,BRCA1,yes,Text.,two hybrid MI:0018,{BARD1}", ("BARD1", BARD1, "MI:0018")),
        (f"PALB2,BRCA1,yes,Text.,,{BARD1}", ("PALB2", PALB2, "MI:0686")),
        ("BARD1,BRCA1,yes,Text.,pull down,Q86YC2", ("PALB2", PALB2, "MI:0096")),
    ],
)
def test_version_1_workbook_keeps_its_corrections(tmp_path, cells, expected):
    path = write_file(
        tmp_path / "a.csv", f"{VERSION_1_HEADER}\n1,{cells},{BRCA1},pair bard1 brca1\n"
    )
    (row,) = read_accepted_rows(litmine.decide(path, tmp_path / "L", curator="ann"))
    assert (row["protein_a"], row["identifier_a"], row["method_code"]) == expected
    assert (row["identifier_b"], row["evidence"]) == (BRCA1, "Text.")


def test_new_workbook_supersedes_version_1_decision(workbook, tmp_path):
    path = write_file(tmp_path / "old.csv", "id,decision,pair key\n1,yes,pair bard1 brca1\n")
    assert len(read_accepted_rows(litmine.decide(path, tmp_path / "L", curator="ann"))) == 1
    assert decide_cells(workbook, {"decision": "no"}) == []


def test_version_1_ledger_gains_details_from_queue_or_workbook(tmp_path):
    extract_archive(tmp_path)
    ledger = tmp_path / "ledger"
    assert [row["protein_a"] for row in read_accepted_rows(ledger)] == ["syna6", "synb4", "syna2"]
    rows = parse_mitab(export_text(tmp_path / "queue", tmp_path, "mitab", accepted=ledger))
    assert rows[0][1] == [("hgnc", "HGNC:900006")]

    for _ in range(2):
        artifact = litmine.decide(tmp_path / "inputs" / "decisions.xlsx", ledger)
        assert artifact.manifest.counts["decisions"] == 12
    first_row, *_ = read_accepted_rows(ledger)
    assert (first_row["identifier_a"], first_row["curator"]) == ("hgnc:900006", "ann")
    assert "SYNA6" in first_row["evidence"]
    assert Ledger.open(ledger).read_conflicts()["id"].to_pylist() == ["900000003"]
