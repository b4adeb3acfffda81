"""The architecture of each network, keyed by `(task, network_name)`."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from litmine.classifiers import text_cnn
from litmine.classifiers.architecture import Architecture
from litmine.classifiers.keras_network import KerasNetworkFactory
from litmine.classifiers.numpy_network import NumpyNetworkFactory
from litmine.classifiers.ppi import encoder_text, features, masking, paths, preprocessing

_SEQUENCE = partial(Architecture, text_cnn.tokenize_rows, text_cnn.build_sequence_inputs)
_POOLED = partial(
    Architecture,
    text_cnn.tokenize_rows,
    text_cnn.build_chunk_inputs,
    NumpyNetworkFactory(text_cnn.forward),
)

ARCHITECTURES: dict[tuple[str, str], Architecture] = {
    ("ppi", "paths"): Architecture(
        preprocessing.build_candidate_pairs,
        paths.build_inputs,
        NumpyNetworkFactory(paths.forward),
        extract_features=features.extract_pair_features,
        svm_cost=0.5,
        feature_inputs=paths.FEATURE_INPUTS,
    ),
    ("ppi", "hsieh"): Architecture(
        masking.mask_rows, text_cnn.build_sequence_inputs, KerasNetworkFactory("hsieh", "rmsprop")
    ),
    ("method", "pooled"): _POOLED(),
    ("method", "cnn"): _SEQUENCE(KerasNetworkFactory("method_cnn")),
    ("method", "lstm"): _SEQUENCE(KerasNetworkFactory("method_lstm", "rmsprop")),
    ("triage", "pooled"): _POOLED(extract_features=text_cnn.extract_text_features, svm_cost=0.3),
    ("triage", "simple-cnn"): _SEQUENCE(KerasNetworkFactory("simple_cnn")),
    ("triage", "cnn-bilstm"): _SEQUENCE(KerasNetworkFactory("cnn_bilstm")),
    ("triage", "attention"): Architecture(
        text_cnn.tokenize_rows, text_cnn.build_passage_inputs, KerasNetworkFactory("attention")
    ),
}
BASELINE_PREPROCESSORS: dict[str, Callable[[Sequence[Any]], list[text_cnn.TokenizedText]]] = {
    "ppi": masking.mask_rows,
    "method": text_cnn.tokenize_rows,
    "triage": text_cnn.tokenize_rows,
}
"""For each task, the function that tokenizes its rows for the TF-IDF baseline."""
ENCODER_SEGMENTERS: dict[str, Callable[[Sequence[Any]], Sequence[tuple[str, ...]]]] = {
    "ppi": encoder_text.build_pair_segments,
    "method": text_cnn.join_passages,
    "triage": text_cnn.join_passages,
}
"""For each task, the function that converts its rows to a transformer encoder's `Segments`."""
