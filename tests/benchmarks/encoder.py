"""The quantized encoder against the same network in float32 on TensorFlow."""

import time

import numpy as np

from litmine.classifiers.ppi.data import read_ppi_examples
from litmine.classifiers.ppi.encoder_text import build_pair_segments
from litmine.encoder.onnx_export import export_classifier
from litmine.encoder.quantized import QuantizedEncoder
from litmine.encoder.source import EncoderSource
from litmine.training.batches import bucket_by_length
from tests.benchmarks.classifiers import TEST_PATH
from tests.benchmarks.harness import ResultRow

MAX_TOKENS, BATCH_SIZE = 128, 32


def _measure_cpu_seconds(function):
    """Return the result of `function` and its CPU time, after a call that warms up caches."""
    function()
    start_time = time.process_time()
    return function(), time.process_time() - start_time


def benchmark_encoder(_work_directory, full_size):
    """Score AIMed's pairs with MiniLM. TensorFlow gets batches that are sorted by length."""
    from litmine.encoder.network import build_classifier_network, build_inputs  # noqa: PLC0415
    from litmine.training.loop import compile_inference  # noqa: PLC0415

    pretrained = EncoderSource.from_uri("sentence-transformers/all-MiniLM-L6-v2").load_encoder()
    config, tokenizer = pretrained.config, pretrained.tokenizer
    rows = build_pair_segments(read_ppi_examples([TEST_PATH]).rows[:: 1 if full_size else 16])
    network = build_classifier_network(config, pretrained.weights, len(rows[0]), class_count=16)
    graph = export_classifier(config, network.export_weights(config), MAX_TOKENS)
    encoder, infer = QuantizedEncoder(graph, tokenizer), compile_inference(network.model)

    def compute_float32_logits():
        sequences = tokenizer.encode_segments(rows, MAX_TOKENS)
        lengths = np.array([len(sequence.token_ids) for sequence in sequences])
        batches = bucket_by_length(lengths, BATCH_SIZE)
        logits = [infer(build_inputs([sequences[index] for index in batch])) for batch in batches]
        return np.concatenate(logits)[np.argsort(np.concatenate(batches))]

    logits, seconds = _measure_cpu_seconds(lambda: encoder.compute_logits(rows))
    expected, peer_seconds = _measure_cpu_seconds(compute_float32_logits)
    yield ResultRow(
        "Encoder, pairs a CPU second", len(rows) / seconds, "TensorFlow", len(rows) / peer_seconds
    )
    yield ResultRow(
        "Relative error of a random output layer",
        float(np.linalg.norm(logits - expected) / np.linalg.norm(expected)),
    )
