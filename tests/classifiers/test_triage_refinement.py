import random
import subprocess
import sys

import numpy as np
import pytest

import litmine
from litmine.classifiers.triage.refinement import Reranker
from litmine.errors import LitmineError
from litmine.training.metrics import compute_average_precision
from tests.support import write_file

INTERACTION_ABSTRACT = (
    "We identified Pex14 as a Pex5-interacting protein in a yeast two-hybrid screen. The proteins "
    "co-immunoprecipitate, and the N-terminal domain of Pex14 is required for binding in vitro."
)
CLINICAL_ABSTRACT = (
    "We followed 412 patients after hip replacement. Older age was associated with a longer stay, "
    "and there was a significant interaction between age and treatment group."
)


@pytest.fixture(scope="module")
def starter():
    return litmine.Classifier.open("starter:triage")


def generate_papers(count, accepted_word, rejected_word, seed):
    """Return synthetic `(texts, labels)` whose label depends on one word of the abstract."""
    rng = random.Random(seed)
    words = f"{INTERACTION_ABSTRACT} {CLINICAL_ABSTRACT}".replace("yeast ", "").split()
    labels = np.arange(count) % 3 == 0
    texts = [
        ("A study", " ".join([*rng.sample(words, 20), accepted_word if label else rejected_word]))
        for label in labels
    ]
    return texts, labels


def test_starter_ranks_interaction_abstract_above_clinical_abstract(starter):
    scores = starter.probabilities([INTERACTION_ABSTRACT, CLINICAL_ABSTRACT, ""])[:, 0]
    assert scores[0] > 0.9
    assert max(scores[1:]) < 0.2
    assert starter.probabilities([]).shape == (0, 1)


def test_starter_score_depends_on_neither_batch_nor_repetition(starter):
    row = [INTERACTION_ABSTRACT, CLINICAL_ABSTRACT] * 5
    alone = starter.probabilities([row])[0, 0]
    _, in_batch, repeated = starter.probabilities([["Other text"], row, row * 10])[:, 0]
    assert in_batch == pytest.approx(alone, abs=1e-6)
    assert repeated == pytest.approx(alone, abs=0.1)


@pytest.mark.parametrize("words", [("Arabidopsis", "Drosophila"), ("zorbulin", "quaxifen")])
def test_fifty_decisions_improve_the_order_of_undecided_papers(starter, words):
    texts, labels = generate_papers(200, *words, seed=0)
    prior_scores = starter.probabilities(texts)[:, 0]
    scores = Reranker(texts, prior_scores).compute_scores(dict(enumerate(labels[:50])))
    assert compute_average_precision(labels[50:], prior_scores[50:]) < 0.6
    assert compute_average_precision(labels[50:], scores[50:]) > 0.9


def test_reranker_keeps_scores_until_both_decisions_occur():
    reranker = Reranker([("Title", None), (None, None), ("Title", "Text")], [0, 1, 0.5])
    for decisions in ({}, {0: True}, {0: False, 1: False}):
        assert reranker.compute_scores(decisions).tolist() == [0, 1, 0.5]
    assert np.isfinite(reranker.compute_scores({0: True, 1: False})).all()
    assert Reranker([], []).compute_scores({}).tolist() == []
    with pytest.raises(LitmineError, match="1 texts, but 0 scores"):
        Reranker([("Title", "Text")], [])


def test_train_triage_refines_starter_without_tensorflow(tmp_path, starter):
    texts, labels = generate_papers(150, "zorbulin", "quaxifen", seed=1)
    rows = [
        f"{index + 1}\t{1.0 if label else -1.0}\t{title}\t{abstract}\n"
        for index, ((title, abstract), label) in enumerate(zip(texts[:50], labels, strict=False))
    ]
    table = write_file(tmp_path / "a.tsv", "".join(["pmid\tdecision\ttitle\tabstract\n", *rows]))
    command = [sys.executable, "-X", "importtime", "-m", "litmine_jobs", "train", "triage", table]
    process = subprocess.run(
        [*command, "--out", tmp_path / "model"], capture_output=True, text=True, check=True
    )
    assert "| tensorflow" not in process.stderr
    manifest = litmine.Artifact.open(tmp_path / "model").manifest
    assert (manifest.settings["network"], manifest.counts["labelled.yes"]) == ("linear", 17)
    scores = litmine.Classifier.open(tmp_path / "model").probabilities(texts[50:])[:, 0]
    assert compute_average_precision(labels[50:], scores) > 0.9


@pytest.mark.parametrize(
    ("values", "expected_network"),
    [
        ({}, "linear"),
        ({"text": "abstract", "workers": 1, "seed": 3, "negatives": 2, "device": "cpu"}, "linear"),
        ({"workers": 2}, "pooled"),
        ({"epochs": 3}, "pooled"),
        ({"text": "captions"}, "pooled"),
        ({"network": "attention", "epochs": 3}, "attention"),
    ],
)
def test_triage_settings_select_pooled_only_for_neural_settings(values, expected_network):
    settings = litmine.TriageSettings(**values)
    assert settings.network == expected_network
    assert litmine.TriageSettings(**settings.model_dump(mode="json")) == settings


def test_linear_network_rejects_neural_settings():
    assert litmine.TriageSettings(seed=3).adapt_to_vectors("random") == litmine.TriageSettings(
        network="pooled", seed=3
    )
    with pytest.raises(LitmineError, match="epochs does not apply to --network linear"):
        litmine.TriageSettings(network="linear", epochs=3)
    with pytest.raises(LitmineError, match="vectors does not apply to --network linear"):
        litmine.TriageSettings(network="linear").adapt_to_vectors("random")
