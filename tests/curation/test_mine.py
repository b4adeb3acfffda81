import subprocess
import sys

import pytest

import litmine
from litmine.classifiers.ppi.data import read_ppi_sentences
from litmine.classifiers.scoring import read_training_document_ids
from litmine.errors import InputError
from litmine.store.artifact import STARTER_DIRECTORY, Artifact
from tests.support import (
    build_citation_xml,
    build_pubmed_xml,
    write_file,
)

BINDS = "BRCA1 interacts directly with BARD1."


def get_ranked_ids(queue):
    return [paper["id"] for paper in queue]


def test_mine_returns_pairs_evidence_panels_and_methods(queue):
    papers = {paper["id"]: paper for paper in queue}
    assert [papers[name]["retracted"] for name in "123"] == [False, True, False]
    assert papers["3"]["pairs"] == []
    (pair,) = (p for p in papers["1"]["pairs"] if p["a"]["id"] and p["b"]["id"])
    assert {(pair[side]["name"], pair[side]["taxon"]) for side in "ab"} == {
        ("TP53", 9606),
        ("MDM2", 9606),
    }
    assert (pair["method"]["code"], pair["sentences"]) == ("MI:0019", 2)
    assert {(e["kind"], *e["panels"]) for e in pair["evidence"]} == {
        ("paragraph", "1A"),
        ("caption", "1A"),
    }
    for evidence in pair["evidence"]:
        assert {evidence["text"][slice(*evidence[side])] for side in "ab"} == {"p53", "Mdm2"}


def test_mine_command_needs_no_engine_or_network(tmp_path):
    file = write_file(tmp_path / "search.nbib", f"PMID- 7\nTI  - A title.\nAB  - {BINDS}\n")
    script = "import sys, socket; socket.socket.connect = None; from litmine_jobs.cli import main; main(); print(*sys.modules)"
    printed = subprocess.check_output(
        [sys.executable, "-c", script, "mine", file, "--out", tmp_path / "Q"], text=True
    )
    assert not {"tensorflow", "keras", "pyspark", "ray"} & set(printed.split())
    assert not {"sklearn", "scipy.stats"} & set(printed.split())
    assert f"report  {tmp_path}/Q/report.html" in printed
    assert "BARD1" in (tmp_path / "Q" / "report.html").read_text()


def test_mine_combines_input_annotations_with_tagged_mentions(tmp_path):
    text = (
        f"1|t|Apples bind directly to pears.\n1|a|{BINDS}\n"
        "1\t0\t6\tApples\tGene\t999999911\n1\t24\t29\tpears\tGene\t999999912\n"
    )
    (paper,) = litmine.mine(write_file(tmp_path / "a.pubtator", text), tmp_path / "Q")
    assert {(pair["a"]["name"], pair["b"]["name"], pair["b"]["id"]) for pair in paper["pairs"]} == {
        ("Apples", "pears", "entrez gene/locuslink:999999912"),
        ("BARD1", "BRCA1", "uniprotkb:P38398"),
    }


def test_triage_model_ranks_queue(sample_triage, tmp_path):
    dull = f"Levels of SYNA1, SYNA2 and SYNA3 were unchanged in yeast. {BINDS}"
    file = write_file(
        tmp_path / "a.xml",
        build_pubmed_xml(
            build_citation_xml(1, dull),
            build_citation_xml(2, "We found that it binds through its basal domain."),
        ),
    )
    default_queue = litmine.mine(file, tmp_path / "Q")
    assert default_queue.artifact.manifest.state["triage"] == "starter:triage"
    assert get_ranked_ids(litmine.mine(file, tmp_path / "Q", models=[sample_triage])) == ["2", "1"]
    with pytest.raises(InputError, match="is a 'parser' artifact"):
        litmine.mine(file, tmp_path / "Q", models=["starter:parser"])


def test_the_starters_are_small_have_cards_and_beat_co_occurrence_on_unseen_papers(data):
    starters = [Artifact.open(f"starter:{name}") for name in ("mentions", "ppi", "method")]
    bundled_files = STARTER_DIRECTORY.iter_files()
    assert sum(file.size for file in bundled_files) < 85e6, "the package must stay under 90 MB"
    for starter in starters:
        card = (starter.root / "CARD.md").read().decode()
        assert all(
            part in card
            for part in ("**Data.**", "**Credit and licence.**", "**Limits.**", "| f1 |")
        )
    tests = sorted((data / "ppi" / "train-test").glob("*-test.xml"))
    assert not read_training_document_ids(starters[1]) & {
        sentence.document for sentence in read_ppi_sentences(tests)
    }
    # BioInfer is not scored: it counts regulation as an interaction, which the model rejects.
    for path in (tests[0], data / "relations" / "regulatome-devel.jsonl.xz"):
        metrics = litmine.evaluate("starter:ppi", [path], mentions="starter:mentions")
        assert metrics["f1"] > metrics["baseline_f1"] + 0.1
        assert metrics["precision"] > 0.5
