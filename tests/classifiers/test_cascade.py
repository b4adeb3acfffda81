"""Classifiers with a transformer encoder as their second stage, and partly labelled classes."""

import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

import litmine
from litmine.classifiers.datasets import open_labelled_dataset
from litmine.classifiers.examples import Examples
from litmine.classifiers.fitting import PretrainedModels, fit_classifier, fit_label_encoder
from litmine.encoder.source import EncoderSource
from litmine.errors import SettingsError
from litmine.training.collective import SINGLE_WORKER
from litmine.training.metrics import compute_average_precision
from tests.tiny_encoder import write_sample_encoder

WEAK_FIRST_STAGE = {"members": 1, "cells": 2, "epochs": 1, "learning_rate": 1e-6, "dim": 4}


@pytest.fixture(scope="module")
def encoder_directory(sample, tmp_path_factory):
    return write_sample_encoder(tmp_path_factory.mktemp("bert"), sample)


@pytest.fixture(scope="module")
def ppi_model(sample, encoder_directory, tmp_path_factory):
    """A model whose pretrained encoder has been deleted."""
    directory = tmp_path_factory.mktemp("cascade")
    settings = litmine.PpiSettings(
        **WEAK_FIRST_STAGE,
        encoder=shutil.copytree(encoder_directory, directory / "bert"),
        encoder_negatives=1,
    )
    artifact = litmine.train_classifier(sample / "ppi-train.xml", directory / "model", settings)
    shutil.rmtree(directory / "bert")
    return artifact


@pytest.fixture(scope="module")
def ppi_examples(sample):
    return open_labelled_dataset([sample / "ppi-test.xml"], litmine.PpiSettings()).read_examples()


def test_encoder_stage_learns_and_scores_independently_of_batch(ppi_model, ppi_examples):
    model = litmine.Classifier.open(ppi_model)
    targets = model.classes.encode_labels(ppi_examples.labels)
    scores = model.stages[1].scorer.compute_scores(ppi_examples.rows)
    assert compute_average_precision(targets, scores) > 0.85
    assert (model.stages[1].scorer.compute_scores(ppi_examples.rows[3:4]) == scores[3]).all()
    assert model.probabilities([]).shape == (0, len(model.classes.names))


def test_encoder_negatives_limits_training_examples(ppi_model):
    manifest = ppi_model.manifest
    assert manifest.metrics["encoder"]["examples"] <= 2 * manifest.counts["labelled.yes"]
    assert 2 * manifest.counts["labelled.yes"] < manifest.counts["examples"]


def test_cascade_changes_only_rows_within_its_range(ppi_model, ppi_examples):
    model, rows = litmine.Classifier.open(ppi_model), ppi_examples.rows
    first_stage = replace(model, stages=model.stages[:1]).probabilities(rows)[:, 0]
    low, high = np.quantile(first_stage, [0.3, 0.7])
    settings = model.settings.model_copy(update={"cascade_min": low, "cascade_max": high})
    is_changed = replace(model, settings=settings).probabilities(rows)[:, 0] != first_stage
    assert (is_changed == ((first_stage >= low) & (first_stage <= high))).all()


def test_scoring_imports_no_training_library_and_disables_telemetry(ppi_model, sample):
    script = (
        "import os, sys, litmine\n"
        f"print(litmine.evaluate({str(ppi_model.root)!r}, {str(sample / 'ppi-test.xml')!r})['f1'] > 0.85)\n"
        "print(sorted(sys.modules.keys() & {'tensorflow', 'keras', 'onnx', 'huggingface_hub', 'onnxruntime'}))\n"
        "print(os.environ['ORT_DISABLE_TELEMETRY'])"
    )
    output = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert output.splitlines() == ["True", "['onnxruntime']", "1"]


def test_crossval_gains_from_encoder_with_exclusive_classes(sample, encoder_directory, tmp_path):
    settings = litmine.MethodSettings(
        **WEAK_FIRST_STAGE,
        encoder=encoder_directory,
        encoder_layers=1,
        encoder_epochs=8,
        precision="mixed",
    )
    report = litmine.crossval(
        sample / "methods-train.tsv",
        tmp_path,
        settings,
        test=sample / "methods-test.tsv",
        vectors="random",
    )
    assert report.manifest.metrics["accuracy"] > 0.8


def test_unlabelled_classes_are_not_learned_as_negatives(encoder_directory):
    """`b` is annotated in a third of the documents, so most examples with "q" lack the label."""
    rows = [[text] for text in ("p x", "q x", "p q", "x x")] * 100
    has_b = [index % 3 == 0 for index in range(len(rows))]
    examples = Examples(
        rows,
        [str(index) for index in range(len(rows))],
        [
            ("a",) * ("p" in text) + ("b",) * ("q" in text and is_annotated)
            for (text,), is_annotated in zip(rows, has_b, strict=True)
        ],
        unlabelled=[() if is_annotated else ("b",) for is_annotated in has_b],
    )
    settings = litmine.TriageSettings(
        network="pooled",
        **WEAK_FIRST_STAGE | {"cells": 8, "epochs": 2, "learning_rate": 0.05},
        encoder_epochs=6,
        encoder=encoder_directory,
        encoder_layers=1,
    )
    encoder = EncoderSource.from_uri(encoder_directory).load_encoder().select_layers(1)
    classes = fit_label_encoder(examples, settings)
    model, metrics = fit_classifier(
        examples, classes, settings, PretrainedModels(None, encoder), SINGLE_WORKER
    )
    expected = [[True, False], [False, True], [True, True], [False, False]]
    assert (model.probabilities(rows[:4]) > 0.5).tolist() == expected
    for stage in model.stages:
        assert (stage.scorer.compute_scores(rows[1:2])[0, 1] > 0).all()
    assert metrics["validation_f1"] == 1


def test_settings_without_encoder_omit_its_fields():
    assert not [name for name in litmine.PpiSettings().model_dump() if "encoder" in name]
    settings = litmine.PpiSettings(encoder="bert", cascade_min=0.1)
    assert litmine.PpiSettings(**settings.model_dump()) == settings


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"encoder_layers": 2}, "encoder_layers needs .* --encoder"),
        ({"encoder": "bert", "cascade_max": 0.001}, "less than cascade_max"),
    ],
)
def test_inconsistent_encoder_settings_raise(values, message):
    with pytest.raises(SettingsError, match=message):
        litmine.PpiSettings(**values)
