"""Training, storage, padding invariance and calibration, for the networks of all three tasks."""

import keras
import numpy as np
import pytest

import litmine
from litmine.classifiers import text_cnn
from litmine.classifiers.architecture import NetworkSpec
from litmine.classifiers.architecture_registry import ARCHITECTURES
from litmine.classifiers.calibration import PlattCalibrator
from litmine.classifiers.datasets import open_labelled_dataset
from litmine.classifiers.embedding_table import EmbeddingTable
from litmine.classifiers.keras_network import KerasNetwork
from litmine.classifiers.settings import SETTINGS_BY_KIND
from litmine.errors import InputError, LitmineError
from litmine.training.metrics import compute_class_metrics
from tests.support import write_file

FILENAME_TEMPLATES = {"ppi": "ppi-{}.xml", "method": "methods-{}.tsv", "triage": "triage-{}.tsv"}
FAST_SETTINGS = {
    "members": 1,
    "cells": 16,
    "epochs": 4,
    "learning_rate": 0.02,
    "dropout": 0.1,
    "batch_size": 16,
}


@pytest.mark.parametrize("precision", ["float32", "mixed"])
@pytest.mark.parametrize(("kind", "network"), ARCHITECTURES)
def test_network_learns_and_scores_independently_of_batch(
    sample, tmp_path, kind, network, precision
):
    train, test = (sample / FILENAME_TEMPLATES[kind].format(split) for split in ("train", "test"))
    settings = SETTINGS_BY_KIND[kind](
        network=network,
        precision=precision,
        **FAST_SETTINGS,
        **({"text": "abstract"} if kind == "triage" else {}),
    )
    litmine.train_classifier([train], tmp_path, settings)
    metrics = litmine.evaluate(tmp_path, [test, train])
    rows = open_labelled_dataset([test], settings).read_examples().rows
    assert metrics["f1"] > 0.85
    assert metrics["examples"] == len(rows)
    model = litmine.Classifier.open(tmp_path)
    unbatched = np.concatenate([model.probabilities([row]) for row in rows[:6]])
    long_rows = [] if kind == "ppi" else [["word " * 3000, "", "more"]]
    np.testing.assert_allclose(model.probabilities(rows + long_rows)[:6], unbatched, atol=1e-4)
    if isinstance(member := model.stages[0].scorer.members[0], KerasNetwork):
        assert {layer.compute_dtype for layer in member.model.layers} == {"float32"}


@pytest.mark.parametrize(
    "build_inputs", [text_cnn.build_sequence_inputs, text_cnn.build_passage_inputs]
)
@pytest.mark.parametrize("freeze", [False, True])
def test_inputs_are_nonempty_and_right_padded(build_inputs, freeze):
    """On a GPU, cuDNN's LSTM rejects any other mask."""
    table = EmbeddingTable.from_sentences([["kinase", "binds"]] * 9, "starter:vectors", 8, freeze)
    rows = [[], [""], [" ", "kinase"], ["zzyzx binds <pad> cells " * 200, "", "?"]]
    mask = (build_inputs(text_cnn.tokenize_rows(rows), table)["words"] != 0).astype(int)
    assert mask[:, 0].all()
    assert (np.diff(mask) <= 0).all()


@pytest.mark.parametrize(("kind", "network"), [("ppi", "hsieh"), ("method", "lstm")])
def test_rmsprop_step_size_is_independent_of_gradient_scale(kind, network):
    settings = SETTINGS_BY_KIND[kind](network=network, cells=2)
    table = EmbeddingTable.from_sentences([["binds"]], None, 2, freeze=False)
    trainable = ARCHITECTURES[kind, network].network_factory.create_trainable(
        NetworkSpec(settings, 2, table), table.build_inputs([["binds"]]), seed=1, text_count=1
    )
    variable = keras.Variable(np.zeros(2, np.float32))
    trainable.optimizer.apply([keras.ops.array([1, 1e-5], "float32")], [variable])
    np.testing.assert_allclose(variable.numpy(), -settings.learning_rate / 0.1**0.5, rtol=0.01)


@pytest.mark.parametrize("network", ["pooled", "cnn"])
def test_mixed_precision_loss_is_close_to_float32(sample, tmp_path, network):
    def compute_loss(precision):
        overrides = FAST_SETTINGS | {"epochs": 1, "dropout": 0, "learning_rate": 0.001}
        settings = litmine.MethodSettings(network=network, precision=precision, **overrides)
        model = litmine.train_classifier([sample / "methods-train.tsv"], tmp_path, settings)
        return model.manifest.metrics["loss"][0]

    assert 1e-6 < abs(compute_loss("mixed") / compute_loss("float32") - 1) < 0.01


@pytest.mark.parametrize("vectors", ["random", "file", "elmo"])
def test_model_is_self_contained_for_each_embedding_source(request, sample, tmp_path, vectors):
    if vectors == "file":
        litmine.export(
            request.getfixturevalue("sample_vectors"), "word2vec", vectors := tmp_path / "v.txt"
        )
    elif vectors == "elmo":
        vectors = request.getfixturevalue("sample_elmo")
    settings = litmine.MethodSettings(**FAST_SETTINGS | {"epochs": 2}, freeze=False, dim=16)
    litmine.train_classifier(
        [sample / "methods-train.tsv"], tmp_path / "M", settings, vectors=vectors
    )
    (tmp_path / "v.txt").unlink(missing_ok=True)
    model = litmine.Classifier.open(tmp_path / "M")
    examples = open_labelled_dataset([sample / "methods-test.tsv"], settings).read_examples()
    logits = model.compute_logits(examples.rows)
    assert (
        compute_class_metrics(model.classes.encode_labels(examples.labels), logits, 0, True)[
            "accuracy"
        ]
        > 0.8
    )
    table = model.stages[0].scorer.spec.embedding_table
    embeddings = table.build_inputs([["it", "binds"], ["in", "binds"]])["vectors"]
    assert (embeddings[0, 1] != embeddings[1, 1]).any() == bool(table.elmo)


def test_crossval_reuses_folds_and_reports_largest_errors(sample, tmp_path):
    lines = (sample / "triage-train.tsv").read_text().splitlines()
    mislabelled = [
        f"{index}\tno\t=Flip\t{lines[line_index].split(chr(9))[3]}"
        for index, line_index in enumerate(range(1, 60))
        if "\tyes\t" in lines[line_index]
    ][:4]
    data = write_file(
        tmp_path / "noisy.tsv", "\n".join([*lines, *(f"9{line}" for line in mislabelled)])
    )
    settings = litmine.TriageSettings(**FAST_SETTINGS | {"epochs": 2})

    def run_crossval(**protocol):
        return litmine.crossval(
            [data], tmp_path / "R", settings, litmine.CrossvalSettings(folds=2, **protocol)
        )

    assert run_crossval(max_folds=1).manifest.counts["runs"] == 1
    fold_mtimes = {
        path: path.stat().st_mtime_ns for path in (tmp_path / "R" / "data").glob("fold-*")
    }
    report = run_crossval()
    assert {path: path.stat().st_mtime_ns for path in fold_mtimes} == fold_mtimes
    metrics = report.manifest.metrics
    assert (
        min(metrics["f1"], metrics["baseline"]["f1"])
        > 0.9
        > 0.2
        > metrics["standard_deviation"]["f1"]
    )
    largest_error = report.table("errors").to_pylist()[0]
    assert (largest_error["truth"], largest_error["predicted"], largest_error["text"][:5]) == (
        "no",
        "yes",
        "=Flip",
    )
    litmine.export(report, "png", tmp_path / "curves.png")
    assert (tmp_path / "curves.png").read_bytes().startswith(b"\x89PNG")
    with pytest.raises(InputError, match="also in the training data"):
        litmine.crossval([data], tmp_path / "R", settings, test=[data])


def test_exclude_has_different_cache_key_than_training_data(sample, tmp_path):
    train, test = (sample / f"triage-{split}.tsv" for split in ("train", "test"))
    settings = litmine.TriageSettings(members=1, cells=2, epochs=1)
    for data, exclude, expected_count in (([train, test], [], 500), ([train], [test], 400)):
        model = litmine.train_classifier(
            data, tmp_path, settings, vectors="random", exclude=exclude
        )
        assert model.manifest.counts["examples"] == expected_count


def test_cuda_device_without_gpu_raises(sample, tmp_path):
    import tensorflow as tf  # noqa: PLC0415

    if tf.config.list_physical_devices("GPU"):
        pytest.skip("this machine has a GPU")
    with pytest.raises(LitmineError, match="needs a GPU for each"):
        litmine.train_classifier(
            [sample / "triage-train.tsv"], tmp_path, litmine.TriageSettings(device="cuda")
        )


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_float16_weight_overflow_raises(sample, tmp_path):
    settings = litmine.TriageSettings(members=1, cells=2, epochs=1, learning_rate=1e5)
    with pytest.raises(LitmineError, match="validation scores are not finite"):
        litmine.train_classifier([sample / "triage-train.tsv"], tmp_path, settings)


def test_calibrator_recovers_true_probabilities():
    rng = np.random.default_rng(0)
    expected = rng.random((20_000, 1))
    logits = np.log(expected / (1 - expected))
    scores = np.stack([3 * logits + 2, rng.normal(size=expected.shape)], axis=-1)
    calibrator = PlattCalibrator.fit(scores, rng.random(expected.shape) < expected, exclusive=False)
    np.testing.assert_allclose(calibrator(scores), expected, atol=0.04)


def test_calibrator_preserves_argmax_of_exclusive_classes():
    scores = np.random.default_rng(0).normal(size=(10, 3, 1))
    calibrator = PlattCalibrator.fit(scores, np.tile([True, False, False], (10, 1)), exclusive=True)
    assert (calibrator(scores).argmax(axis=1) == scores[..., 0].argmax(axis=1)).all()
