"""Negated and speculated relations, in the queue and in each export."""

import openpyxl
import pyarrow.parquet as pq
import pytest
from bioc import biocxml

import litmine
from tests.curation.support import parse_mitab
from tests.support import build_citation_xml, build_pubmed_xml, write_file

ABSTRACTS = {
    1: "BRCA1 did not interact with RAD51.",
    2: "We asked whether BRCA1 interacts with PALB2.",
    3: "BRCA1 interacts with BARD1. BRCA1 does not interact with BARD1. MDM2 does not bind to CDK2.",
}


@pytest.fixture(scope="module")
def queue(tmp_path_factory):
    directory = tmp_path_factory.mktemp("other_relations")
    xml = build_pubmed_xml(*(build_citation_xml(*item) for item in ABSTRACTS.items()))
    return litmine.mine(write_file(directory / "a.xml", xml), directory / "Q")


def export_queue(queue, directory, format_name, **options):
    path = directory / f"export.{format_name}"
    litmine.export(queue.artifact, format_name, path, **options)
    return path


def read_mitab_rows(path):
    return {
        (*sorted([row[5][0][1], row[6][0][1]]), row[36]) for row in parse_mitab(path.read_text())
    }


def test_pairs_and_evidence_score_use_asserted_evidence_only(queue):
    *others, first = sorted(queue, key=lambda paper: paper["id"])
    (pair,) = first["pairs"]
    assert [evidence["text"] for evidence in pair["evidence"]] == ["BRCA1 interacts with BARD1."]
    assert first["evidence_score"] == pytest.approx(pair["score"] ** 2 / (2 + pair["score"] ** 2))
    assert [(paper["pairs"], paper["evidence_score"]) for paper in others] == [([], 0), ([], 0)]


def test_other_relations_are_stored_and_counted(queue, tmp_path):
    assert {
        (paper["id"], *sorted(relation[side]["name"] for side in "ab"), relation["assertion"])
        for paper in queue
        for relation in paper["other_relations"]
    } == {
        ("1", "BRCA1", "RAD51", "negated"),
        ("2", "BRCA1", "PALB2", "speculated"),
        ("3", "CDK2", "MDM2", "negated"),
    }
    counts = queue.artifact.manifest.counts
    assertions = ("asserted", "negated", "speculated")
    assert [counts[f"scored.relations.{assertion}"] for assertion in assertions] == [1, 2, 1]
    assert pq.read_table(export_queue(queue, tmp_path, "parquet")).to_pylist() == list(queue)


def test_mitab_marks_negated_relations_and_omits_speculated_ones(queue, tmp_path):
    assert read_mitab_rows(export_queue(queue, tmp_path, "mitab")) == {
        ("BARD1", "BRCA1", "false"),
        ("CDK2", "MDM2", "true"),
        ("BRCA1", "RAD51", "true"),
    }


def test_bioc_and_workbook_hold_asserted_pairs_only(queue, tmp_path):
    collection = biocxml.loads(export_queue(queue, tmp_path, "bioc").read_text())
    assert [document.id for document in collection.documents if document.relations] == ["3"]
    sheet = openpyxl.load_workbook(export_queue(queue, tmp_path, "xlsx"))["Pairs"]
    assert [row[1:3] for row in list(sheet.values)[1:]] == [("BARD1", "BRCA1")]


def test_accepted_export_omits_other_relations(queue, tmp_path):
    decisions = "id,decision,protein A,protein B\n3,yes,BARD1,BRCA1\n"
    litmine.decide([write_file(tmp_path / "ann.csv", decisions)], tmp_path / "L")
    assert read_mitab_rows(export_queue(queue, tmp_path, "mitab", accepted=tmp_path / "L")) == {
        ("BARD1", "BRCA1", "false")
    }
