"""Queries across papers: `--known`, `partners` and the network exports."""

import csv
import io
import json
import shutil

import networkx as nx
import pytest

import litmine
from litmine import MineSettings, QueueView
from litmine.errors import InputError
from tests.curation.support import BINDS, export_text, get_ids, write_abstracts
from tests.support import edit_workbook_rows, run_litmine, write_file

ABSTRACTS = {
    1: "Co-immunoprecipitation showed that human MDM2 interacts directly with p53.",
    2: "Human TP53 binds directly to MDM2.",
    3: "Human p53 did not interact with MDM2.",
    4: "Human p53 interacts directly with USP7.",
    5: BINDS,
    6: "Nothing to see.",
}


def build_known_row(id_a, id_b, publication, alias_a="-", taxon="taxid:9606(human)", negative="-"):
    cells = [id_a, id_b, "-", "-", alias_a, "-", 'psi-mi:"MI:0018"(two hybrid)', "-", publication]
    return "\t".join([*cells, taxon, taxon, *["-"] * 24, negative]) + "\n"


@pytest.fixture(scope="module")
def mined_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("network")
    litmine.mine(
        write_abstracts(directory / "a.xml", ABSTRACTS), directory / "Q", MineSettings(top=1)
    )
    return directory


@pytest.fixture
def directory(mined_directory, tmp_path):
    """A copy whose queue can be mined again without mining any paper."""
    shutil.copytree(mined_directory / "Q", tmp_path / "Q")
    shutil.copy(mined_directory / "a.xml", tmp_path)
    return tmp_path


def get_novelties(queue):
    return {paper["id"]: pair["novelty"] for paper in queue for pair in paper["pairs"]}


def summarize_partners(queue_path, protein):
    return [
        (row["partner"]["name"], sorted(row["supporting_papers"]), row["contradicting_papers"])
        for row in litmine.list_partners(queue_path, protein)
    ]


@pytest.mark.parametrize(
    "row",
    [
        build_known_row(
            "uniprotkb:P04637-2", "uniprotkb:Q00987-PRO_0000157332", "imex:IM-1|pubmed:1"
        ),
        build_known_row("entrez gene/locuslink:4193", "entrez gene/locuslink:7157", "pubmed:1"),
        build_known_row("own:1", 'hgnc:"HGNC:6973"', "pubmed:1", alias_a="own:TP53(gene name)"),
    ],
)
def test_known_matches_any_identifier(directory, row):
    known_path = write_file(directory / "team.txt.gz", row)
    queue = litmine.mine(directory / "a.xml", directory / "Q", known=known_path)
    assert get_novelties(queue) == {"1": "curated", "2": "known", "4": "new", "5": "new"}


def test_known_orders_and_filters_queue_and_is_kept(directory):
    rows = [
        build_known_row("entrez gene/locuslink:22059", "entrez gene/locuslink:17246", "pubmed:1"),
        build_known_row("uniprotkb:P38398", "uniprotkb:Q99728", "pubmed:9"),
        build_known_row("uniprotkb:P04637", "uniprotkb:Q93009", "pubmed:9", negative="true"),
    ]
    known_path = write_file(directory / "team.txt", "".join(rows))
    with pytest.raises(InputError, match="--known"):
        litmine.mine(directory / "a.xml", directory / "Q", MineSettings(order="novelty"))
    with pytest.raises(InputError, match="needs MITAB"):
        litmine.mine(directory / "a.xml", directory / "Q", known=directory / "a.xml")
    queue = litmine.mine(
        directory / "a.xml", directory / "Q", MineSettings(order="novelty"), known=known_path
    )
    assert get_novelties(queue) == {"1": "curated", "2": "new", "4": "new", "5": "known"}
    ids = [paper["id"] for paper in queue]
    assert (sorted(ids[:2]), ids[2], ids[-1]) == (["2", "4"], "5", "1")

    known_path.unlink()
    later_path = write_abstracts(directory / "b.xml", {7: BINDS})
    queue = litmine.mine(later_path, directory / "Q", MineSettings(novelty="known"))
    assert get_ids(queue) == ["5", "7"]
    lines = export_text(queue.artifact, directory, "jsonl", view=QueueView(novelty="curated"))
    assert get_ids(map(json.loads, lines.splitlines())) == ["1"]


@pytest.mark.parametrize(
    "protein", ["TP53", "p53", "tumor protein p53", "P04637", "7157", "HGNC:11998"]
)
def test_partners_accepts_any_name_or_identifier(mined_directory, protein):
    assert summarize_partners(mined_directory / "Q", protein) == [
        ("MDM2", ["1", "2"], ["3"]),
        ("USP7", ["4"], []),
    ]


def test_partners_name_covers_orthologs(directory):
    path = write_abstracts(
        directory / "b.xml", {7: "Mouse Trp53 interacts directly with mouse Mdm2."}
    )
    litmine.mine(path, directory / "Q")
    for protein, expected_taxa in (("p53", {9606, 10090}), ("P04637", {9606})):
        rows = litmine.list_partners(directory / "Q", protein)
        assert {row["protein"]["taxon"] for row in rows} == expected_taxa


def test_partners_command_prints_papers_methods_and_sentence(mined_directory):
    output = run_litmine("partners", mined_directory / "Q", "p53", "--top", 1).stdout
    heading, *lines = output.splitlines()
    assert heading.startswith("MDM2 (uniprotkb:Q00987, taxon 9606) with TP53")
    fields = dict(line.split(maxsplit=1) for line in lines)
    assert fields["contradicting"] == "3"
    assert "immunoprecipitation" in fields["methods"]
    assert fields["sentence"] in {f"{ABSTRACTS[pmid]} [{pmid}]" for pmid in (1, 2)}
    assert litmine.list_partners(mined_directory / "Q", "unheard-of") == []


def test_partners_apply_queues_ledger(directory):
    litmine.export(directory / "Q", out=(workbook := directory / "a.xlsx"), view=QueueView(top=9))
    changes = {
        "1": {"decision": "yes"},
        "2": {"decision": "no"},
        "5": {"decision": "yes", "protein A": "TP53"},
    }
    edit_workbook_rows(workbook, "Pairs", changes)
    edit_workbook_rows(workbook, "Papers", {"4": {"decision": "no"}})
    litmine.decide(workbook, directory / "L", curator="ann")
    litmine.mine(directory / "a.xml", directory / "Q", exclude=directory / "L")
    assert sorted(summarize_partners(directory / "Q", "p53")) == [
        ("BRCA1", ["5"], []),
        ("MDM2", ["1"], ["3"]),
    ]
    assert summarize_partners(directory / "Q", "BARD1") == []


def test_network_formats_have_same_edges(mined_directory, tmp_path):
    texts = {
        name: export_text(mined_directory / "Q", tmp_path, name)
        for name in ("graphml", "sif", "csv")
    }
    graph = nx.parse_graphml(texts["graphml"])
    edge = graph.edges["ncbigene:7157", "ncbigene:4193"]
    assert (edge["supporting_count"], edge["contradicting_papers"]) == (2, "3")
    expected = {frozenset(graph.nodes[key]["name"] for key in ends) for ends in graph.edges}
    assert len(expected) == 3
    assert {frozenset(line.split("\t")[::2]) for line in texts["sif"].splitlines()} == expected
    rows = csv.DictReader(io.StringIO(texts["csv"]))
    assert {frozenset([row["source"], row["target"]]) for row in rows} == expected
