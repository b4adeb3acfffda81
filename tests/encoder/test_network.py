"""The Keras network and its quantized export, against a published model's reference output."""

import os

import numpy as np
import pytest

from litmine.encoder.network import build_classifier_network, build_inputs
from litmine.encoder.onnx_export import export_classifier
from litmine.encoder.quantized import QuantizedEncoder
from litmine.encoder.source import EncoderSource
from litmine.errors import InputError

WORDS = ("", "This", "is", "an", "example", "sentence", "")
"""As segments, these select every token, including the start token and the separator."""
EXPECTED_EMBEDDING_START = [0.0676569, 0.0634959, 0.0487131, 0.0793050, 0.0374481]
"""The normalized mean of the final states, as ONNX Runtime computes it from the hub's own export."""


def test_minilm_matches_reference_embedding():
    try:
        encoder = EncoderSource.from_uri("sentence-transformers/all-MiniLM-L6-v2").load_encoder()
    except InputError as error:
        (pytest.fail if os.getenv("CI") else pytest.skip)(str(error))
    size = encoder.config.hidden_size
    weights = encoder.weights | {
        "head.kernel": np.tile(np.eye(size, dtype=np.float32), (len(WORDS), 1)),
        "head.bias": np.zeros(size, np.float32),
    }
    network = build_classifier_network(encoder.config, weights, len(WORDS), size)
    longer_row = (*WORDS[:-1], "that forces the first row to be padded")
    inputs = build_inputs(encoder.tokenizer.encode_segments([WORDS, longer_row], 32))
    embedding = network.model(inputs).numpy()[0]
    norm = np.linalg.norm(embedding)
    np.testing.assert_allclose(embedding[:5] / norm, EXPECTED_EMBEDDING_START, atol=1e-5)

    graph = export_classifier(encoder.config, network.export_weights(encoder.config), 32)
    quantized = QuantizedEncoder(graph, encoder.tokenizer).compute_logits([WORDS])[0]
    assert quantized @ embedding / np.linalg.norm(quantized) / norm > 0.985
