"""`litmine decide` on tables of papers: curators, order, conflicts and invalid files."""

import os

import pytest

import litmine
from litmine.classifiers.datasets import open_labelled_dataset
from litmine.errors import InputError, LitmineError
from litmine.ledger.log import Ledger
from litmine.store.blob_store import BlobStore
from tests.curation.support import decide_text, export_text, get_decisions, read_accepted_rows
from tests.support import edit_workbook_rows, write_file

HEADER = "pmid,decision\n"


@pytest.fixture(autouse=True)
def login_name(monkeypatch):
    monkeypatch.setenv("LOGNAME", "login")


@pytest.fixture
def ledger(tmp_path):
    return tmp_path / "L"


def get_conflicts(artifact):
    return [(row["id"], row["yes"], row["no"]) for row in artifact.table("conflicts").to_pylist()]


def test_curator_workbooks_train_triage_without_corpus(queue, tmp_path, ledger):
    litmine.export(queue.artifact, "xlsx", tmp_path / "week", curators=["ann", "bo"])
    with pytest.raises(LitmineError, match="may hold someone's decisions"):
        litmine.export(queue.artifact, "xlsx", tmp_path / "week", curators=["bo"])
    for name in ("ann", "bo"):
        decisions = {"2": {"decision": "yes"}, "3": {"decision": "no"}}
        edit_workbook_rows(tmp_path / "week" / f"{name}.xlsx", "Papers", decisions)
    assert litmine.decide(tmp_path / "week", ledger).manifest.counts["decisions"] == 2
    examples = open_labelled_dataset([ledger], litmine.TriageSettings()).read_examples()
    assert dict(zip(examples.documents, examples.labels, strict=True)) == {"2": ("yes",), "3": ()}
    assert ["Title 3", "Nothing to see."] in examples.rows


def test_conflict_stays_until_curators_agree_or_it_is_resolved(tmp_path, out):
    def decide_rows(name, rows, **options):
        return decide_text(tmp_path / name, f"pmid,decision,curator\n{rows}", out, **options)

    decide_rows("a.csv", "1,yes,ann\n2,no,ann\n3,,ann\n")
    second = decide_rows("b.csv", "1,no,bo\n2,yes,bo\n")
    assert get_conflicts(second) == [("1", "ann", "bo"), ("2", "bo", "ann")]
    assert export_text(out, tmp_path, "conflicts").splitlines()[1] == "1,,ann,bo,curators_disagree"
    decide_rows("c.csv", "1,yes,Bo\n")
    last = decide_rows("d.csv", "2,no,cy\n", resolve=True)
    assert get_decisions(out) == {"1": True, "2": False}
    assert litmine.decide(tmp_path / "b.csv", out) == last
    assert len(export_text(out, tmp_path, "decisions").splitlines()) == 7


def test_yes_no_yes_from_one_file_name_ends_as_yes(tmp_path, ledger):
    for decision, expected in (("yes", True), ("no", False), ("yes", True)):
        decide_text(tmp_path / "week.csv", f"{HEADER}1,{decision}\n", ledger)
        assert get_decisions(ledger) == {"1": expected}


def test_second_curator_of_one_file_is_recorded(tmp_path, ledger):
    for curator in (None, "ann", "bo"):
        decide_text(tmp_path / "week.csv", f"{HEADER}1,yes\n", ledger, curator=curator)
    assert [vote.curator for vote in Ledger.open(ledger).get_paper("1").votes] == ["ann", "bo"]


def test_one_persons_weekly_files_do_not_conflict(tmp_path, ledger):
    for week, decision in ((9, "yes"), (10, "no")):
        write_file(tmp_path / "in" / f"week{week}.csv", f"{HEADER}1,{decision}\n")
    for _ in range(2):
        assert litmine.decide(tmp_path / "in", ledger).manifest.counts["decisions"] == 2
        assert get_decisions(ledger) == {"1": False}


@pytest.mark.parametrize("names", [("ann/week1.csv", "bo/week1.csv"), ("ann.csv", "bo.csv")])
def test_unnamed_files_of_two_people_do_not_overwrite_each_other(tmp_path, ledger, names):
    decide_text(tmp_path / names[0], f"{HEADER}1,yes\n", ledger)
    with pytest.raises(InputError, match=r"names no curator.*--curator"):
        decide_text(tmp_path / names[1], f"{HEADER}2,yes\n1,no\n", ledger)
    assert get_decisions(ledger) == {"1": True}
    artifact = litmine.decide(tmp_path / names[1], ledger, curator="bo")
    assert get_conflicts(artifact) == [("1", "login", "bo")]


def test_import_order_overrides_file_times(tmp_path, ledger):
    paths = [write_file(tmp_path / f"{text}.csv", f"{HEADER}1,{text}\n") for text in ("no", "yes")]
    os.utime(paths[1], (1, 1))
    litmine.decide(paths, ledger, curator="ann")
    assert get_decisions(ledger) == {"1": True}


def test_table_without_full_text_column_does_not_override(tmp_path, ledger):
    decide_text(tmp_path / "a.csv", "pmid,decision,full text\n1,yes,no\n", ledger, curator="ann")
    artifact = decide_text(tmp_path / "b.csv", f"{HEADER}1,no\n", ledger, curator="bo")
    assert get_conflicts(artifact) == [("1", "ann", "bo")]


@pytest.mark.parametrize(
    "content",
    [
        f"{HEADER}12345678,1.0\n2,-1.0\n3,\n",
        "Triage, week 1\n\nPubMed ID,Curated?\n1.2345678E+07,Y\nPMID: 2,N\nTotal,\n",
        "id;decision;note\r\n12345678;yes;Protéines\r\n2;no;\r\n".encode("cp1252"),
        "\ufeffid\tdecision\r\n12345678\tTRUE\r\n2\tFALSE\r\n".encode("utf-16-le"),
    ],
)
def test_spreadsheet_spellings_give_same_decisions(tmp_path, ledger, content):
    decide_text(tmp_path / "a.csv", content, ledger)
    assert get_decisions(ledger) == {"12345678": True, "2": False}
    assert {event.note for event in Ledger.open(ledger).read_events()} <= {"", "Protéines"}


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ('1,yes,"see fig 2\n2,no,x\n', "line 2 opens a quote"),
        ("1,yes\n555;666,yes\nTotal,1\n", r"(?s)line 3: '555;666'.*line 4: 'Total'"),
        ("4,yes\n5,perhaps\n", "line 3: 'perhaps'"),
        ("4,yes\n4,no\n", "lines 2 and 3 disagree"),
        (",yes\n", "line 2: it has a decision but no id"),
    ],
)
def test_invalid_table_names_its_lines_and_adds_nothing(tmp_path, ledger, rows, message):
    paths = [
        write_file(tmp_path / "good.csv", f"{HEADER}9,yes\n"),
        write_file(tmp_path / "bad.csv", f"pmid,decision,note\n{rows}"),
    ]
    with pytest.raises(InputError, match=message):
        litmine.decide(paths, ledger)
    assert not ledger.exists()


def test_many_files_are_one_append_and_constant_reads(tmp_path, ledger, monkeypatch):
    read_counts, read_bytes = [], BlobStore.read_bytes

    def count_read(blob_store, file):
        read_counts[-1] += 1
        return read_bytes(blob_store, file)

    monkeypatch.setattr(BlobStore, "read_bytes", count_read)
    for file_count in (2, 200):
        read_counts.append(0)
        for index in range(file_count):
            write_file(tmp_path / "in" / f"{index}.csv", f"{HEADER}{index + 1},yes\n")
        artifact = litmine.decide(tmp_path / "in", ledger / str(file_count))
        assert artifact.manifest.counts["papers.accepted"] == file_count
        assert artifact.manifest.state["log_length"] == 1
    assert read_counts[0] == read_counts[1]


def test_pair_accepted_in_rejected_paper_is_conflict_and_not_exported(tmp_path, ledger):
    header = "pmid,decision,protein A,protein B\n"
    artifact = decide_text(tmp_path / "a.csv", f"{header}1,no,,\n1,yes,ABC1,XYZ2\n", ledger)
    assert artifact.table("conflicts")["reason"].to_pylist() == ["paper_rejected"]
    assert (get_decisions(ledger), read_accepted_rows(ledger)) == ({"1": None}, [])
    decide_text(tmp_path / "a.csv", f"{header}1,yes,,\n1,yes,ABC1,XYZ2\n", ledger)
    assert [row["protein_a"] for row in read_accepted_rows(ledger)] == ["ABC1"]


@pytest.mark.parametrize(
    "content",
    [
        f"{HEADER}1,yes\n",
        'Week 1\n"PubMed ID";"Relevant"\n',
        "pmid,screened\n1,\n2,no\n",
        f"{HEADER}1,yes\n".encode("utf-16"),
        b"PK\x03\x04",
    ],
)
def test_export_does_not_overwrite_decisions(queue, tmp_path, content):
    stored_content = write_file(path := tmp_path / "week.csv", content).read_bytes()
    with pytest.raises(LitmineError, match="may hold someone's decisions"):
        litmine.export(queue.artifact, out=path)
    assert path.read_bytes() == stored_content


def test_export_replaces_its_own_earlier_output(tmp_path, ledger):
    for paper_id in (1, 2):
        decide_text(tmp_path / "a.csv", f"{HEADER}{paper_id},yes\n", ledger)
        litmine.export(ledger, "decisions", path := tmp_path / "log.csv")
    assert len(path.read_text().splitlines()) == 3
