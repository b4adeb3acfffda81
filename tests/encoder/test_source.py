"""Loading an encoder from a directory."""

import json

import numpy as np
import pytest
import safetensors.numpy

from litmine.encoder.source import EncoderSource
from litmine.errors import InputError, SettingsError
from tests.tiny_encoder import write_tiny_encoder


@pytest.fixture
def directory(tmp_path):
    return write_tiny_encoder(tmp_path / "bert")


def load_encoder(directory):
    return EncoderSource.from_uri(directory).load_encoder()


def update_config(directory, **values):
    path = directory / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | values))


def test_roberta_names_and_position_offset_give_same_weights(directory):
    expected = load_encoder(directory)
    weights = safetensors.numpy.load_file(directory / "model.safetensors")
    name = "embeddings.position_embeddings.weight"
    weights[name] = np.pad(weights[name], [(2, 0), (0, 0)])
    renamed = {
        "roberta." + name.replace("Norm.weight", "Norm.gamma"): array
        for name, array in weights.items()
    }
    safetensors.numpy.save_file(renamed, directory / "model.safetensors")
    max_positions = expected.config.max_tokens + 2
    update_config(directory, model_type="roberta", max_position_embeddings=max_positions)
    actual = load_encoder(directory)
    assert actual.config == expected.config
    np.testing.assert_equal(actual.weights, expected.weights)


def test_fingerprint_changes_with_any_model_file(directory):
    fingerprint = EncoderSource.from_uri(directory).input.fingerprint
    (directory / "tokenizer_config.json").write_text('{"do_lower_case": false}')
    assert EncoderSource.from_uri(directory).input.fingerprint != fingerprint


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"model_type": "gpt2"}, "model_type is 'gpt2', not one of: bert"),
        ({"position_embedding_type": "relative_key"}, "position_embedding_type"),
        ({"hidden_size": "32"}, "hidden_size in config.json is '32'"),
        ({"intermediate_size": 7}, r"layer0.intermediate.kernel has the shape \(32, 48\)"),
        ({"num_hidden_layers": 3}, "no weight for layer2"),
        ({"num_hidden_layers": 10**9}, "no weights for 1000000000"),
        ({"num_attention_heads": 5}, "not a multiple"),
        ({"vocab_size": 9}, "its tokenizer has"),
    ],
)
def test_unsupported_config_raises(directory, values, message):
    update_config(directory, **values)
    with pytest.raises(InputError, match=f"bert cannot be used as an encoder: .*{message}"):
        load_encoder(directory)


@pytest.mark.parametrize(
    ("filename", "content", "message"),
    [
        ("config.json", None, "not an encoder: it has no config.json"),
        ("config.json", "{", "config.json is not valid JSON"),
        ("vocab.txt", None, "neither tokenizer.json nor vocab.txt"),
        ("vocab.txt", "[UNK]\nword", r"lacks one of \[CLS\]"),
        ("tokenizer.json", "{}", "tokenizer is invalid"),
        ("model.safetensors", None, "neither model.safetensors nor pytorch_model.bin"),
        ("model.safetensors", "damaged", "model.safetensors is damaged"),
        ("model.safetensors", "version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
    ],
)
def test_missing_or_damaged_file_raises(directory, filename, content, message):
    (directory / filename).unlink(missing_ok=True)
    if content:
        (directory / filename).write_text(content)
    with pytest.raises(InputError, match=message):
        load_encoder(directory)


def test_other_artifact_kind_raises():
    with pytest.raises(InputError, match="'parser' artifact, but this needs 'encoder'"):
        load_encoder("starter:parser")


def test_select_layers_rejects_more_than_available(directory):
    with pytest.raises(SettingsError, match="Cannot keep 3 layers: the encoder has 2"):
        load_encoder(directory).select_layers(3)
