"""A `ppi` model scores with the parser that it was trained with."""

import shutil

import numpy as np
import pytest

import litmine
from litmine.classifiers.ppi.data import read_ppi_examples
from litmine.classifiers.ppi.stored_parser import open_parser
from litmine.errors import InputError
from litmine.extraction.models import ModelSelection
from litmine.store import artifact
from litmine.store.artifact import Artifact
from litmine.store.location import Location
from litmine.store.prune import PruneSettings
from litmine.syntax.parser import tagger
from tests.support import build_citation_xml, build_conllu_text, build_pubmed_xml, write_file

VERSION_1_PARSER_FINGERPRINT = "ffac069ada7bee9b370421352654d6e5"


def train_ppi(sample, output_directory):
    settings = litmine.PpiSettings(members=1, cells=8, epochs=1)
    return litmine.train_classifier(
        [sample / "ppi-train.xml"], output_directory, settings, vectors="random"
    )


@pytest.fixture(scope="module")
def model(sample, tmp_path_factory):
    return train_ppi(sample, tmp_path_factory.mktemp("ppi"))


@pytest.fixture
def retrain_starter_parser(tmp_path, monkeypatch):
    """Return a function that installs other weights as `starter:parser`, as a later release may."""

    def retrain_parser():
        directory = tmp_path / "starter"
        shutil.copytree(artifact.STARTER_DIRECTORY.uri, directory, ignore=lambda *_: ["parser"])
        trees = build_conllu_text(*["cells/NNS/2/nsubj grow/VBP/0/root"] * 9)
        litmine.train_parser([write_file(tmp_path / "a.conllu", trees)], directory / "parser")
        monkeypatch.setattr(artifact, "STARTER_DIRECTORY", Location.from_path(directory))

    return retrain_parser


def test_parser_of_version_1_models_is_bundled():
    """Version 1 models hold no copy of their parser.

    To retrain `starter:parser`, keep this one under another starter name, and record that name in
    the migration from version 1.
    """
    parser = open_parser(Artifact.open("starter:ppi"))
    assert parser.to_input().fingerprint == VERSION_1_PARSER_FINGERPRINT


def test_retrained_parser_changes_no_score_or_cache_key(model, sample, retrain_starter_parser):
    rows = read_ppi_examples([sample / "ppi-test.xml"]).rows
    expected = litmine.Classifier.open(model).probabilities(rows)
    cache_key = ModelSelection.from_uris([model.name]).version
    assert model.manifest.state["parser"] == Artifact.open("starter:parser").to_input().model_dump()
    retrain_starter_parser()
    np.testing.assert_array_equal(litmine.Classifier.open(model).probabilities(rows), expected)
    assert ModelSelection.from_uris([model.name]).version == cache_key


def test_open_without_parser_copy_rejects_different_parser(tmp_path, retrain_starter_parser):
    papers = write_file(
        tmp_path / "a.xml", build_pubmed_xml(build_citation_xml(1, "BRCA1 binds BARD1."))
    )
    retrain_starter_parser()
    message = r"starter:ppi was trained with another starter:parser.*`litmine train`"
    with pytest.raises(InputError, match=message):
        litmine.Classifier.open("starter:ppi")
    with pytest.raises(InputError, match=message):
        litmine.mine(papers, tmp_path / "queue")


def test_mine_uses_parser_stored_in_model(model, sample, tmp_path, retrain_starter_parser):
    papers = write_file(
        tmp_path / "a.xml", build_pubmed_xml(build_citation_xml(1, "BRCA1 binds BARD1."))
    )
    model_copy = shutil.copytree(model.root.uri, tmp_path / "model")

    def mine_papers():
        return litmine.mine(papers, tmp_path / "queue", models=[model_copy]).artifact.manifest

    first_manifest = mine_papers()
    retrain_starter_parser()
    assert mine_papers() == first_manifest
    train_ppi(sample, model_copy)
    second_manifest = mine_papers()
    assert (second_manifest.version, second_manifest.counts["scored.papers"]) == (2, 1)
    old_inputs, new_inputs = (
        {item.fingerprint for item in queue.inputs} for queue in (first_manifest, second_manifest)
    )
    assert model.manifest.state["parser"]["fingerprint"] in old_inputs - new_inputs
    assert Artifact.open("starter:parser").to_input().fingerprint in new_inputs - old_inputs


def test_prune_keeps_parser_copy(model, tmp_path):
    model_copy = shutil.copytree(model.root.uri, tmp_path / "model")
    litmine.prune(model_copy, PruneSettings(keep=1, grace_hours=0))
    assert (
        litmine.Classifier.open(model_copy).parser.tags
        == litmine.ParserModel.open("starter:parser").tags
    )


def test_open_checks_feature_signature_of_parser_copy(model, monkeypatch):
    monkeypatch.setattr(tagger, "_TEMPLATES", tagger._TEMPLATES[1:])
    with pytest.raises(InputError, match=f"{model.name}: its parser weights"):
        litmine.Classifier.open(model)
