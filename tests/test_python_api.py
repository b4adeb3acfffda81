"""Argument handling that every function of the Python API shares."""

from pathlib import Path

import numpy as np
import pytest

import litmine
from tests.support import HGNC_TSV, write_file

TRIAGE_SETTINGS = litmine.TriageSettings(members=1, cells=4, epochs=1)
FUNCTIONS_WITH_INPUTS = {
    "build_corpus": litmine.build_corpus,
    "combine": litmine.combine,
    "crossval": lambda data, out: litmine.crossval(data, out, TRIAGE_SETTINGS),
    "decide": litmine.decide,
    "evaluate": lambda data, out: litmine.evaluate("starter:vectors", data, out),
    "mine": litmine.mine,
    "parse": litmine.parse,
    "train_classifier": lambda data, out: litmine.train_classifier(data, out, TRIAGE_SETTINGS),
    "train_mentions": litmine.train_mentions,
    "train_parser": litmine.train_parser,
}


@pytest.mark.parametrize("name", FUNCTIONS_WITH_INPUTS)
@pytest.mark.parametrize("path_type", [str, Path])
def test_single_path_is_one_input(name, path_type, tmp_path):
    with pytest.raises(litmine.LitmineError, match=r"missing\.xml"):
        FUNCTIONS_WITH_INPUTS[name](path_type(tmp_path / "missing.xml"), tmp_path / "out")


@pytest.mark.parametrize("name", FUNCTIONS_WITH_INPUTS)
@pytest.mark.parametrize("inputs", [[], ""])
def test_empty_inputs_raise_and_commit_nothing(name, inputs, tmp_path):
    with pytest.raises(litmine.LitmineError, match="empty"):
        FUNCTIONS_WITH_INPUTS[name](inputs, tmp_path / "out")
    assert not (tmp_path / "out" / "manifest.json").exists()


def test_build_corpus_accepts_string_list_and_generator(sample, tmp_path):
    path = sample / "papers" / "articles.xml"
    corpora = [
        litmine.build_corpus(inputs, tmp_path) for inputs in (str(path), [path], iter([path]))
    ]
    assert [corpus.artifact.manifest.version for corpus in corpora] == [1, 1, 1]
    assert len(list(corpora[0].documents())) > 1


def test_mine_accepts_single_model_table_and_exclusion(tmp_path):
    papers = write_file(tmp_path / "papers.tsv", "1\tA\tMDM2 binds TP53.\n2\tB\tMDM2 binds TP53.\n")
    queue = litmine.mine(
        str(papers),
        tmp_path / "queue",
        models="starter:ppi",
        proteins=str(write_file(tmp_path / "hgnc.tsv", HGNC_TSV)),
        exclude=str(write_file(tmp_path / "ids.txt", "2\n")),
    )
    (paper,) = queue
    assert paper["id"] == "1"
    assert {paper["pairs"][0][side]["name"] for side in "ab"} == {"MDM2", "TP53"}
    assert queue.artifact.manifest.state["proteins"] == [str(tmp_path / "hgnc.tsv")]


def test_results_are_accepted_in_place_of_paths(sample, sample_triage, sample_vectors, tmp_path):
    papers = write_file(tmp_path / "papers.tsv", "1\tA\tMDM2 binds TP53.\n2\tB\tMDM2 binds TP53.\n")
    corpus, model = (
        litmine.build_corpus(papers, tmp_path / "C"),
        litmine.Artifact.open(sample_triage),
    )
    ledger = litmine.decide(write_file(tmp_path / "d.csv", "id,decision\n2,no\n"), tmp_path / "L")
    queue = litmine.mine(corpus, tmp_path / "Q", models=model, exclude=ledger)
    assert [paper["id"] for paper in queue] == ["1"]
    repeated = litmine.mine(
        tmp_path / "C", tmp_path / "Q", models=sample_triage, exclude=tmp_path / "L"
    )
    assert repeated.artifact.name == queue.artifact.name
    assert list(litmine.explain(model, queue, "1")) == ["1"]
    assert [row["partner"]["name"] for row in litmine.list_partners(queue, "TP53")] == ["MDM2"]
    litmine.export(queue, "jsonl", tmp_path / "queue.jsonl")
    assert len((tmp_path / "queue.jsonl").read_text().splitlines()) == 1
    with pytest.raises(litmine.LitmineError, match="`select` is not stored"):
        litmine.export(queue.select(litmine.QueueView(top=1)), "jsonl", tmp_path / "top.jsonl")

    benchmark = sample / "similarity.tsv"
    vectors = litmine.combine([litmine.Artifact.open(sample_vectors)] * 2, tmp_path / "V")
    assert litmine.evaluate(vectors, benchmark) == litmine.evaluate(tmp_path / "V", benchmark)


def test_single_text_is_one_item(sample_triage):
    assert litmine.tokenize("p53 binds") == [["p53", "binds"]]
    tagger = litmine.MentionTagger.open("starter:mentions")
    assert tagger.find("Mdm2 binds p53.") == [[(0, 4), (11, 14)]]
    classifier, text = litmine.Classifier.open(sample_triage), "Mdm2 binds p53."
    for rows in (text, [text]):
        np.testing.assert_array_equal(
            classifier.probabilities(rows), classifier.probabilities([[text]])
        )


def test_explain_accepts_single_id(sample_triage, sample_corpus):
    document_id = next(litmine.Corpus.open(sample_corpus).documents())["id"]
    assert list(litmine.explain(sample_triage, sample_corpus, document_id)) == [document_id]


def test_single_string_is_one_item_of_setting():
    assert litmine.CorpusSettings(kinds="caption").kinds == ("caption",)
    assert litmine.EmbedSettings(algorithm="deps", bags="obj").bags == ("obj",)


@pytest.mark.parametrize("name", [name for name in litmine.__all__ if name.endswith("Settings")])
def test_unknown_setting_raises_litmine_error(name):
    with pytest.raises(litmine.LitmineError, match="colour: unknown setting"):
        getattr(litmine, name)(colour="red")


def test_invalid_setting_raises_litmine_error():
    with pytest.raises(
        litmine.LitmineError, match="dim: Input should be greater than or equal to 2"
    ):
        litmine.EmbedSettings(dim=0)


def test_fetch_rejects_unknown_collection(tmp_path):
    with pytest.raises(litmine.LitmineError, match=r"Cannot fetch 'pubmd'.*pubmed"):
        litmine.fetch("pubmd", tmp_path)
