"""A small, randomly initialized BERT in the directory format of the Hugging Face hub."""

import json
import re
from collections import Counter
from string import ascii_lowercase, digits, punctuation

import numpy as np
import safetensors.numpy

HIDDEN_SIZE, INTERMEDIATE_SIZE, LAYER_COUNT, MAX_TOKENS = 32, 48, 2, 64
_WORD_COUNT = 300


def create_bert_weights(vocabulary_size):
    """Return the state dict of a `BertModel`, which has no language-model head."""
    rng, weights = np.random.default_rng(0), {}

    def add_weight(name, *shape, mean=0, stddev=0.1):
        weights[name] = rng.normal(mean, stddev, shape).astype(np.float32)

    def add_dense(name, input_size, units):
        add_weight(f"{name}.weight", units, input_size)
        add_weight(f"{name}.bias", units, stddev=0.02)

    def add_norm(name):
        add_weight(f"{name}.LayerNorm.weight", HIDDEN_SIZE, mean=1)
        add_weight(f"{name}.LayerNorm.bias", HIDDEN_SIZE)

    add_weight("embeddings.word_embeddings.weight", vocabulary_size, HIDDEN_SIZE)
    add_weight("embeddings.position_embeddings.weight", MAX_TOKENS, HIDDEN_SIZE, stddev=0.03)
    add_weight("embeddings.token_type_embeddings.weight", 2, HIDDEN_SIZE, stddev=0.03)
    add_norm("embeddings")
    for prefix in (f"encoder.layer.{index}" for index in range(LAYER_COUNT)):
        for name in ("self.query", "self.key", "self.value", "output.dense"):
            add_dense(f"{prefix}.attention.{name}", HIDDEN_SIZE, HIDDEN_SIZE)
        add_norm(f"{prefix}.attention.output")
        add_dense(f"{prefix}.intermediate.dense", HIDDEN_SIZE, INTERMEDIATE_SIZE)
        add_dense(f"{prefix}.output.dense", INTERMEDIATE_SIZE, HIDDEN_SIZE)
        add_norm(f"{prefix}.output")
    return weights


def write_tiny_encoder(directory, text=""):
    """Write a model whose vocabulary has all ASCII characters and the frequent words of `text`."""
    words = Counter(re.findall(r"[a-z]{2,}", text.lower())).most_common(_WORD_COUNT)
    pieces = [
        *("[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"),
        *(ascii_lowercase + digits + punctuation),
        *(f"##{character}" for character in ascii_lowercase + digits),
        *(word for word, _ in words),
    ]
    config = {
        "model_type": "bert",
        "vocab_size": len(pieces),
        "max_position_embeddings": MAX_TOKENS,
        "hidden_size": HIDDEN_SIZE,
        "intermediate_size": INTERMEDIATE_SIZE,
        "num_hidden_layers": LAYER_COUNT,
        "num_attention_heads": 4,
    }
    directory.mkdir(parents=True, exist_ok=True)
    (directory / "vocab.txt").write_text("\n".join(pieces) + "\n")
    (directory / "config.json").write_text(json.dumps(config))
    safetensors.numpy.save_file(create_bert_weights(len(pieces)), directory / "model.safetensors")
    return directory


def write_sample_encoder(directory, sample):
    """Write a model for the training files of `litmine fetch sample`."""
    return write_tiny_encoder(
        directory, " ".join(path.read_text() for path in sample.glob("*-train.*"))
    )
