"""The steps that build `starter:ppi`, and the documents that it must not have been trained on."""

import tarfile

import numpy as np

import litmine
from infra.starters import ppi
from infra.starters.pair_calibration import LogitTransform, copy_with_transform
from litmine.classifiers.ppi.data import read_ppi_sentences, rows_of
from litmine.classifiers.ppi.labelled_files import PpiFiles
from litmine.classifiers.scoring import read_training_document_ids
from litmine.store.artifact import fingerprint_file_input
from tests.support import write_file


def test_copy_with_transform_rescales_the_logits_of_both_stages(sample, tmp_path):
    bundled, transform = litmine.Artifact.open("starter:ppi"), LogitTransform(0.5, -1)
    copy = litmine.Classifier.open(copy_with_transform(bundled, transform, 0.9, tmp_path / "copy"))
    model = litmine.Classifier.open(bundled)
    rows = rows_of(read_ppi_sentences([sample / "ppi-test.xml"]))[:200]
    assert 0 < len(model.find_uncertain_rows(model.compute_first_stage_logits(rows))) < len(rows)
    expected_logits = 0.5 * model.compute_logits(rows) - 1
    np.testing.assert_allclose(copy.compute_logits(rows), expected_logits, atol=1e-4)
    assert copy.threshold == 0.9


def test_extract_split_keeps_fingerprint_when_repeated(tmp_path, monkeypatch):
    monkeypatch.setattr(ppi, "RUNS_DIRECTORY", tmp_path / "runs")
    with tarfile.open(archive_path := tmp_path / "set.tar.xz", "w:xz") as archive:
        archive.add(write_file(tmp_path / "1.txt", "Text."), "set/train/1.txt")
    first_input = fingerprint_file_input(ppi.extract_split(archive_path, "train"))
    assert fingerprint_file_input(ppi.extract_split(archive_path, "train")) == first_input


def test_starter_was_trained_on_no_development_document(data, tmp_path, monkeypatch):
    monkeypatch.setattr(ppi, "RUNS_DIRECTORY", tmp_path)
    paths = [ppi.extract_split(path, "devel") for path in data.glob("relations/bionlp-*")]
    bionlp_ids = PpiFiles.from_test_data(paths).read_document_ids()
    assert len(bionlp_ids) == 150 + 200 + 5 + 10 + 90
    regulatome = PpiFiles.from_test_data([data / "relations/regulatome-devel.jsonl.xz"])
    training_ids = read_training_document_ids(litmine.Artifact.open("starter:ppi"))
    assert not training_ids & (bionlp_ids | regulatome.read_document_ids())
