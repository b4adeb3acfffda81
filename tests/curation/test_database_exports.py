"""A ledger's MITAB, PSI-MI XML and tables, each in a reader that shares no code with its writer."""

import json
from importlib.metadata import distribution

import pytest
from bioc import biocxml
from lxml import etree

import litmine
from litmine.curation.decisions import create_added_pair_event, create_pair_event
from litmine.curation.proteins import resolve_protein
from litmine.entities.gene_dictionary import GeneDictionary
from litmine.errors import LitmineError
from litmine.ledger.log import Ledger
from litmine.sources.psi_mi import read_psi_mi
from tests.curation.support import export_text, parse_mitab, read_accepted_rows, read_sheet

AWKWARD_SENTENCE = '=It "binds" (a|b: <c> & \x01β)\tdirectly.'
METHODS = [{"name": "pull down", "code": "MI:0096"}, {"name": "two hybrid", "code": "MI:0018"}]


@pytest.fixture(scope="module")
def ledger(queue, tmp_path_factory):
    """Paper 1 has a confirmed prediction with two methods. A DOI's paper has four added pairs."""
    ledger, dictionary = Ledger.open_or_create(tmp_path_factory.mktemp("L")), GeneDictionary()
    paper = queue.backlog.get_paper(queue.backlog.find_paper("1"))
    events = [create_pair_event(paper, paper["pairs"][0], "accept", "Zoë", {"methods": METHODS})]
    for names, changes in [
        (("CDK2", "RB1"), {"type": "modification", "enzyme": "a"}),
        (("STAT3", "STAT3"), {}),
        (("AKT", "Novel (x)"), {"type": "regulation"}),
        (("BRCA1", "RAD51"), {"negative": True}),
    ]:
        a, b = (resolve_protein(dictionary, name, taxon=9606) for name in names)
        added_paper = {"id": "doi:10.1000/x(y)", "retracted": True}
        events.append(create_added_pair_event(added_paper, a, b, "bo", changes, AWKWARD_SENTENCE))
    ledger.append(events)
    return ledger.artifact.root


def validate_psi_xml(text):
    """pymex, an IMEx library, ships the published schema."""
    schema_path = distribution("pymex").locate_file("pymex/mif/MIF254.xsd")
    etree.XMLSchema(file=str(schema_path)).assertValid(root := etree.fromstring(text.encode()))
    return root


def test_mitab_has_confirmed_methods_types_roles_and_curators(ledger, tmp_path):
    rows = parse_mitab(export_text(ledger, tmp_path, "mitab"))
    assert [[row[column][0][1] for column in (7, 12, 17, 18, 21)] + [row[36]] for row in rows] == [
        ["MI:0096", "MI:0915", "MI:0499", "MI:0499", "MI:0326", "false"],
        ["MI:0018", "MI:0915", "MI:0499", "MI:0499", "MI:0326", "false"],
        ["MI:0686", "MI:0414", "MI:0501", "MI:0502", "MI:0326", "false"],
        ["MI:0686", "MI:0915", "MI:0499", "MI:0499", "MI:0326", "false"],
        ["MI:0686", "MI:2286", "MI:0499", "MI:0499", "MI:1304", "false"],
        ["MI:0686", "MI:0915", "MI:0499", "MI:0499", "MI:0326", "true"],
    ]
    confirmed, _, modification, homodimer, family, _ = rows
    assert confirmed[9] == [("pubmed", "1"), ("doi", "10.1000/a(b)")]
    assert ("comment", "curated by Zoë") in confirmed[28]
    assert modification[1] + modification[3] == [
        ("uniprotkb", "P24941"),
        ("entrez gene/locuslink", "1017"),
    ]
    assert modification[9] == [("doi", "10.1000/x(y)")]
    assert dict(modification[28])["source-text"] == AWKWARD_SENTENCE.replace("\t", " ")
    assert homodimer[1] == homodimer[2]
    assert family[1] + family[2] == [("famplex", "AKT"), ("unknown", "Novel (x)")]


@pytest.mark.parametrize(
    ("generic_score", "expected_codes"),
    [(0.6, ["MI:0007", "MI:0018"]), (None, ["MI:0007", "MI:0019", "MI:0018"])],
    ids=["predicted", "entered"],
)
def test_only_a_predicted_ancestor_method_is_omitted(
    queue, tmp_path, generic_score, expected_codes
):
    methods = [
        {"name": "anti tag coimmunoprecipitation", "code": "MI:0007", "score": 0.7},
        {"name": "coimmunoprecipitation", "code": "MI:0019", "score": generic_score},
        {"name": "two hybrid", "code": "MI:0018", "score": 0.5},
    ]
    paper = queue.backlog.get_paper(queue.backlog.find_paper("1"))
    event = create_pair_event(paper, paper["pairs"][0] | {"methods": methods}, "accept", "bo")
    Ledger.open_or_create(tmp_path / "L").append([event])
    rows = parse_mitab(export_text(tmp_path / "L", tmp_path, "mitab"))
    assert [row[7][0][1] for row in rows] == expected_codes
    records = read_psi_mi(validate_psi_xml(export_text(tmp_path / "L", tmp_path, "psi-xml")))
    assert len(list(records)) == len(expected_codes)


def test_psi_xml_is_valid_and_matches_mitab(ledger, tmp_path):
    root = validate_psi_xml(export_text(ledger, tmp_path, "psi-xml"))
    records = list(read_psi_mi(root))
    assert [(record.pmid, *record.methods) for record in records[:3]] == [
        (1, "MI:0096"),
        (1, "MI:0018"),
        (None, "MI:0686"),
    ]
    assert [element.text for element in root.iter("{*}negative")] == ["false"] * 5 + ["true"]
    element_ids = root.xpath("//*[not(@db)]/@id")
    assert len(element_ids) == len(set(element_ids))
    roles = root.findall("{*}entry")[1].iterfind(".//{*}biologicalRole/{*}names/{*}shortLabel")
    assert [role.text for role in roles][:2] == ["enzyme", "enzyme target"]


def test_only_predictions_are_labelled_text_mining(queue, ledger, tmp_path):
    root = validate_psi_xml(export_text(queue.artifact, tmp_path, "psi-xml"))
    assert {record.methods for record in read_psi_mi(root)} == {("MI:0110",)}
    rows = parse_mitab(export_text(queue.artifact, tmp_path, "mitab"))
    assert {row[7][0][1] for row in rows} == {"MI:0110"}
    accepted_text = export_text(queue.artifact, tmp_path, "mitab", accepted=ledger)
    assert accepted_text == export_text(ledger, tmp_path, "mitab")


def test_tables_have_same_rows_and_keep_text_as_text(ledger, tmp_path):
    litmine.export(ledger, out=tmp_path / "accepted.xlsx")
    sheet_rows, rows = (
        read_sheet(tmp_path / "accepted.xlsx", "Interactions"),
        read_accepted_rows(ledger),
    )
    json_rows = [*map(json.loads, export_text(ledger, tmp_path, "jsonl").splitlines())]
    for other_rows in (sheet_rows, json_rows):
        assert [row["interaction_id"] for row in other_rows] == [
            row["interaction_id"] for row in rows
        ]
    assert (rows[0]["method"], rows[0]["curator"]) == ("pull down; two hybrid", "Zoë")
    assert rows[1]["evidence"] == f"'{AWKWARD_SENTENCE}"


def test_accepted_pairs_export_in_paper_formats(queue, ledger, tmp_path):
    collection = biocxml.loads(export_text(queue.artifact, tmp_path, "bioc", accepted=ledger))
    assert [len(document.relations) for document in collection.documents][1:] == [3]
    litmine.export(queue.artifact, out=tmp_path / "a.xlsx", accepted=ledger)
    assert len(read_sheet(tmp_path / "a.xlsx", "Pairs")) == 4
    assert len(export_text(queue.artifact, tmp_path, "sif", accepted=ledger).splitlines()) == 4


def test_empty_ledger_has_header_only_and_no_xml(tmp_path):
    Ledger.open_or_create(tmp_path / "L")
    assert parse_mitab(export_text(tmp_path / "L", tmp_path, "mitab")) == []
    with pytest.raises(LitmineError, match="no interaction to export"):
        export_text(tmp_path / "L", tmp_path, "psi-xml")
