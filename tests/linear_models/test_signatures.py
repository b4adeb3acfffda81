"""The parser and the mention tagger reject weights that were trained with other features."""

import numpy as np
import pytest

import litmine
from litmine.entities import features
from litmine.entities.signature import compute_tagger_signature
from litmine.errors import InputError
from litmine.linear_models import word_features
from litmine.syntax.parser import labeller, tagger, transitions
from litmine.syntax.parser.signature import compute_parser_signature
from tests.support import build_conllu_text, write_file

MODELS = {"mentions": litmine.MentionTagger, "parser": litmine.ParserModel}
SIGNATURES = {"mentions": compute_tagger_signature, "parser": compute_parser_signature}
parametrize_templates = pytest.mark.parametrize(
    ("kind", "templates"),
    [
        pytest.param("mentions", features._TEMPLATES, id="mentions"),
        pytest.param("mentions", features._NAME_TEMPLATES, id="names"),
        pytest.param("parser", tagger._TEMPLATES, id="tags"),
        pytest.param("parser", transitions.TEMPLATES, id="transitions"),
        pytest.param("parser", labeller._TEMPLATES, id="labels"),
    ],
)


@pytest.fixture(autouse=True)
def restore_templates():
    arrays = [features._TEMPLATES, features._NAME_TEMPLATES]
    arrays += [tagger._TEMPLATES, transitions.TEMPLATES, labeller._TEMPLATES]
    originals = [array.copy() for array in arrays]
    yield
    for array, original in zip(arrays, originals, strict=True):
        array[:] = original


def shift_templates(templates):
    """Rotate the templates by one row. The last column, the template ids, stays fixed."""
    templates[:, :-1] = np.roll(templates[:, :-1], 1, axis=0)


@parametrize_templates
def test_shifted_templates_fail_to_load(kind, templates):
    MODELS[kind].open(f"starter:{kind}")
    shift_templates(templates)
    with pytest.raises(InputError, match=rf"starter:{kind}: .*other features.*`litmine train`"):
        MODELS[kind].open(f"starter:{kind}")


@parametrize_templates
def test_probe_distinguishes_every_atom(kind, templates):
    """An edit to any atom of any template must change the signature."""
    atom_indices, signatures = np.unique(templates[:, :-1]), set()
    for atom_index in atom_indices:
        templates[0, 0] = atom_index
        signatures.add(SIGNATURES[kind]())
    assert len(signatures) == len(atom_indices)


@pytest.mark.parametrize("kind", MODELS)
@pytest.mark.parametrize(
    ("function", "replacement"),
    [
        (
            word_features.hash_strings,
            lambda strings: np.array([*map(len, strings.to_pylist())], np.uint64),
        ),
        (word_features._replace_patterns, lambda strings, _: strings),
    ],
)
def test_changed_word_features_fail_to_load(monkeypatch, kind, function, replacement):
    monkeypatch.setattr(word_features, function.__name__, replacement)
    with pytest.raises(InputError, match="other features"):
        MODELS[kind].open(f"starter:{kind}")


@pytest.mark.parametrize("kind", MODELS)
def test_retraining_replaces_incompatible_model(tmp_path, kind):
    train, data, templates = {
        "mentions": (litmine.train_mentions, "p53\tB-GENE\nacts\tO\n\n" * 9, features._TEMPLATES),
        "parser": (
            litmine.train_parser,
            build_conllu_text(*["cells/NNS/2/nsubj grow/VBP/0/root"] * 9),
            tagger._TEMPLATES,
        ),
    }[kind]
    paths, model = [write_file(tmp_path / "data.txt", data)], tmp_path / "model"
    assert [train(paths, model).manifest.version for _ in range(2)] == [1, 1]
    shift_templates(templates)
    with pytest.raises(InputError, match="model@1: "):
        MODELS[kind].open(model)
    assert train(paths, model).manifest.version == 2
    MODELS[kind].open(model)
