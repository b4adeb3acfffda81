"""A reader for model directories in the Hugging Face format.

BERT, RoBERTa and DistilBERT compute the same function of differently named weights, once the first
token type's embedding is added to the position embeddings.
"""

import json
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from litmine.encoder.pretrained import EncoderConfig, PretrainedEncoder, Weights
from litmine.encoder.tokenizer import SubwordTokenizer
from litmine.encoder.weight_files import read_pytorch_weights, read_safetensors_weights
from litmine.errors import InputError
from litmine.store.location import Location

CONFIG_FILE = "config.json"
TOKENIZER_FILES = ("tokenizer.json", "vocab.txt", "tokenizer_config.json")
WEIGHT_READERS = {
    "model.safetensors": read_safetensors_weights,
    "pytorch_model.bin": read_pytorch_weights,
}
"""In order of preference."""

_ROBERTA_TYPES = ("roberta", "xlm-roberta", "camembert")
_MODEL_TYPES = ("bert", "distilbert", "electra", *_ROBERTA_TYPES)
_DISTILBERT_KEYS = {
    "dim": "hidden_size",
    "hidden_dim": "intermediate_size",
    "n_layers": "num_hidden_layers",
    "n_heads": "num_attention_heads",
    "activation": "hidden_act",
}
_MODULE_NAMES = {
    "embeddings.word_embeddings": "words",
    "embeddings.position_embeddings": "positions",
    "embeddings.token_type_embeddings": "token_types",
    "embeddings.LayerNorm": "embedding_norm",
    "attention.self.query": "query",
    "attention.self.key": "key",
    "attention.self.value": "value",
    "attention.output.dense": "attention_output",
    "attention.output.LayerNorm": "attention_norm",
    "intermediate.dense": "intermediate",
    "output.dense": "output",
    "output.LayerNorm": "output_norm",
    "cls.predictions.transform.dense": "transform",
    "cls.predictions.transform.LayerNorm": "transform_norm",
    "cls.predictions": "decoder",
    # RoBERTa
    "lm_head.dense": "transform",
    "lm_head.layer_norm": "transform_norm",
    "lm_head": "decoder",
    # DistilBERT
    "attention.q_lin": "query",
    "attention.k_lin": "key",
    "attention.v_lin": "value",
    "attention.out_lin": "attention_output",
    "sa_layer_norm": "attention_norm",
    "ffn.lin1": "intermediate",
    "ffn.lin2": "output",
    "output_layer_norm": "output_norm",
    "vocab_transform": "transform",
    "vocab_layer_norm": "transform_norm",
    "vocab_projector": "decoder",
}
_WEIGHT_NAME = re.compile(
    r"(?:(?:bert|distilbert|electra|roberta)\.)?(?:(?:encoder|transformer)\.layer\.(?P<layer>\d+)\.)?"
    r"(?P<module>.+)\.(?P<parameter>weight|gamma|bias|beta)"
)


def read_model_directory(directory: Location, name: str) -> PretrainedEncoder:
    """Load the encoder in `directory`. Errors refer to it as `name`."""
    try:
        config, position_offset = parse_config((directory / CONFIG_FILE).read())
        tokenizer = _read_tokenizer(directory)
        if tokenizer.vocabulary_size > config.vocabulary_size:
            raise ValueError(
                f"its tokenizer has {tokenizer.vocabulary_size} tokens, "
                f"but its vocab_size is {config.vocabulary_size}"
            )
        weights = _convert_weights(_read_weights(directory), config, position_offset)
    except ValueError as error:
        raise create_encoder_error(name, error) from error
    return PretrainedEncoder(config, weights, tokenizer)


def create_encoder_error(name: str, cause: object) -> InputError:
    return InputError(
        f"{name} cannot be used as an encoder: {cause}. "
        "Pass a complete BERT-style model, as `save_pretrained` writes it with its tokenizer."
    )


def parse_config(content: bytes) -> tuple[EncoderConfig, int]:
    """Return the hyperparameters in `config.json`, and the first token's position embedding row."""
    values = _parse_json_object(content, CONFIG_FILE)
    values = {_DISTILBERT_KEYS.get(key, key): value for key, value in values.items()}
    # The earliest BERT checkpoints have no model_type.
    for key, default, supported in (
        ("model_type", "bert", _MODEL_TYPES),
        ("hidden_act", "gelu", ("gelu",)),
        ("position_embedding_type", "absolute", ("absolute",)),
    ):
        if values.setdefault(key, default) not in supported:
            raise ValueError(f"its {key} is {values[key]!r}, not one of: {', '.join(supported)}")

    def get_size(key: str) -> int:
        if type(size := values.get(key)) is not int or size < 1:
            raise ValueError(f"{key} in {CONFIG_FILE} is {size!r}, not a positive integer")
        return size

    is_roberta = values["model_type"] in _ROBERTA_TYPES
    position_offset = int(values.get("pad_token_id") or 1) + 1 if is_roberta else 0
    config = EncoderConfig(
        vocabulary_size=get_size("vocab_size"),
        max_tokens=get_size("max_position_embeddings") - position_offset,
        hidden_size=get_size("hidden_size"),
        intermediate_size=get_size("intermediate_size"),
        layer_count=get_size("num_hidden_layers"),
        head_count=get_size("num_attention_heads"),
        epsilon=float(values.get("layer_norm_eps") or 1e-12),
    )
    if config.hidden_size % config.head_count:
        raise ValueError("its hidden_size is not a multiple of num_attention_heads")
    return config, position_offset


def _parse_json_object(content: bytes, filename: str) -> dict[str, Any]:
    try:
        values = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{filename} is not valid JSON ({error})") from error
    if not isinstance(values, dict):
        raise ValueError(f"{filename} is not a JSON object")
    return values


def _read_tokenizer(directory: Location) -> SubwordTokenizer:
    definition, vocabulary, options = (directory / filename for filename in TOKENIZER_FILES)
    if definition.stat():
        tokenizer = SubwordTokenizer(definition.read().decode("utf-8-sig"))
    elif vocabulary.stat():
        values = _parse_json_object(options.read(), options.name) if options.stat() else {}
        pieces = re.split(r"\r?\n", vocabulary.read().decode("utf-8-sig").rstrip("\r\n"))
        tokenizer = SubwordTokenizer.from_vocabulary(pieces, values.get("do_lower_case"))
    else:
        raise ValueError(f"it has neither {definition.name} nor {vocabulary.name}")
    try:
        _ = tokenizer.special_ids
    except ValueError as error:
        raise ValueError(f"its tokenizer is invalid: {error}") from error
    return tokenizer


def _read_weights(directory: Location) -> Weights:
    for filename, read_weights in WEIGHT_READERS.items():
        if (directory / filename).stat():
            if (content := (directory / filename).read()).startswith(b"version https://git-lfs"):
                raise ValueError(f"{filename} is a Git LFS pointer, which `git lfs pull` replaces")
            return read_weights(content)
    raise ValueError(f"it has neither {' nor '.join(WEIGHT_READERS)}")


def _convert_weights(
    checkpoint: Mapping[str, np.ndarray], config: EncoderConfig, position_offset: int
) -> Weights:
    """Return the weights of `checkpoint` with the names and shapes of `config`."""
    weights = {}
    for checkpoint_name, array in checkpoint.items():
        match = _WEIGHT_NAME.fullmatch(checkpoint_name)
        if not match or not (module := _MODULE_NAMES.get(match["module"])):
            continue
        prefix = f"layer{match['layer']}.{module}" if match["layer"] else module
        is_offset = match["parameter"] in ("bias", "beta")
        if module.endswith("norm"):
            weights[f"{prefix}.{'beta' if is_offset else 'gamma'}"] = array
        elif module in ("words", "positions", "token_types"):
            weights[f"{prefix}.embeddings"] = array
        else:
            weights[f"{prefix}.{'bias' if is_offset else 'kernel'}"] = array.T
    if (positions := weights.get("positions.embeddings")) is not None:
        token_type = weights.get("token_types.embeddings", np.zeros(1, np.float32))[0]
        weights["positions.embeddings"] = positions[position_offset:] + token_type
    if config.layer_count > len(weights):
        raise ValueError(f"it has no weights for {config.layer_count} BERT layers")
    shapes = config.weight_shapes
    if weights.keys() >= config.language_model_shapes.keys():
        shapes |= config.language_model_shapes
    for name, shape in shapes.items():
        if name not in weights:
            raise ValueError(f"it has no weight for {name}")
        if weights[name].shape != shape:
            raise ValueError(
                f"{name} has the shape {weights[name].shape}, but {CONFIG_FILE} implies {shape}"
            )
    return {name: weights[name] for name in shapes}
