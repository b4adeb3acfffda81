"""A classifier rejects weights that were trained with different features or mask tokens."""

import ast
import inspect
import json
from dataclasses import replace
from zlib import adler32

import pytest

import litmine
from litmine.classifiers import linear, signature, text_cnn
from litmine.classifiers.architecture_registry import ARCHITECTURES
from litmine.classifiers.ppi import features, masking, paths, preprocessing
from litmine.classifiers.settings import SETTINGS_BY_KIND, MethodSettings, PpiSettings
from litmine.classifiers.signature import compute_classifier_signature
from litmine.errors import InputError
from litmine.store.artifact import Artifact
from litmine.store.manifest import Manifest
from litmine.store.migrations import migrate_manifest

SIGNATURE_ERROR = r"starter:ppi: .*other features.*`litmine train`"


@pytest.mark.parametrize(
    "settings",
    [SETTINGS_BY_KIND[kind](network=network) for kind, network in ARCHITECTURES]
    + [MethodSettings(network=network, mask_tagged=True) for network in MethodSettings.defaults],
)
def test_migration_gives_version_1_models_current_signature(settings):
    manifest_fields = json.loads((Artifact.open("starter:ppi").root / "manifest.json").read())
    manifest_fields |= {
        "format_version": 1,
        "state": {},
        "kind": settings.kind,
        "settings": settings.model_dump(),
    }
    state = migrate_manifest(Manifest(**manifest_fields)).state
    assert state["feature_signature"] == compute_classifier_signature(settings)
    assert ("parser" in state) == settings.uses_parser


@pytest.mark.parametrize(
    ("module", "name", "replacement"),
    [
        (preprocessing, "PROTEIN_MASK", "GENE"),
        (preprocessing, "SUBTOKEN_LABEL", "piece"),
        (features, "_MAX_GAP_LENGTH", 41),
        (paths, "_OUTER_WINDOW_SIZE", 6),
        (paths, "_hash_feature", lambda name: 1 + adler32(name.encode()) % 508),
    ],
)
def test_open_rejects_changed_ppi_features(monkeypatch, module, name, replacement):
    monkeypatch.setattr(module, name, replacement)
    with pytest.raises(InputError, match=SIGNATURE_ERROR):
        litmine.Classifier.open("starter:ppi")


def test_open_rejects_changed_hash_function(monkeypatch):
    original = linear.hash_strings
    monkeypatch.setattr(linear, "hash_strings", lambda strings: ~original(strings))
    with pytest.raises(InputError, match=SIGNATURE_ERROR):
        litmine.Classifier.open("starter:ppi")


def test_signature_covers_all_ppi_feature_strings(monkeypatch):
    tree, expected = (
        ast.parse(inspect.getsource(features)),
        compute_classifier_signature(PpiSettings()),
    )
    docstrings = [node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)]
    literals = [
        node
        for node in ast.walk(tree)
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in docstrings
    ]
    assert len(literals) > 40

    def compute_edited_signature(node):
        with monkeypatch.context() as patch:
            patch.setattr(node, "value", node.value + "x")
            exec(compile(tree, "features", "exec"), namespace := {})
            architecture = replace(
                ARCHITECTURES["ppi", "paths"], extract_features=namespace["extract_pair_features"]
            )
            patch.setitem(ARCHITECTURES, ("ppi", "paths"), architecture)
            return compute_classifier_signature(PpiSettings())

    assert [node.value for node in literals if compute_edited_signature(node) == expected] == []
    assert {compute_edited_signature(node) for node in docstrings} == {expected}


@pytest.mark.parametrize(
    ("name", "settings", "is_used"),
    [
        ("FIRST_MASK", PpiSettings(network="hsieh"), True),
        ("SECOND_MASK", PpiSettings(network="hsieh"), True),
        ("PROTEIN_MASK", PpiSettings(network="hsieh"), True),
        ("FIRST_MASK", PpiSettings(), False),
    ],
)
def test_signature_covers_protein_masks_only_if_used(monkeypatch, name, settings, is_used):
    original = compute_classifier_signature(settings)
    monkeypatch.setattr(masking, name, "RENAMED")
    assert (compute_classifier_signature(settings) != original) == is_used


@pytest.mark.parametrize("mask_tagged", [False, True])
def test_signature_covers_assay_mask_only_if_used(monkeypatch, mask_tagged):
    settings = MethodSettings(mask_tagged=mask_tagged)
    original = compute_classifier_signature(settings)
    monkeypatch.setattr(signature, "ASSAY_MASK", "RENAMED")
    assert (compute_classifier_signature(settings) != original) == mask_tagged


def test_open_rejects_changed_ngrams_until_retrained(sample, tmp_path, monkeypatch):
    def train_model():
        settings = litmine.TriageSettings(members=1, cells=2, epochs=1)
        data = [sample / "triage-train.tsv"]
        return litmine.train_classifier(data, tmp_path, settings, vectors="random").manifest.version

    assert [train_model(), train_model()] == [1, 1]
    monkeypatch.setattr(
        text_cnn,
        "extract_ngrams",
        lambda passages: [word for passage in passages for word in passage],
    )
    with pytest.raises(InputError, match="@1: its triage weights"):
        litmine.Classifier.open(tmp_path)
    assert train_model() == 2
    litmine.Classifier.open(tmp_path)
