"""The networks of Hsieh et al. 2017 and Burns et al. 2019, with outputs independent of padding.

Each builder takes word embeddings, their padding mask, all network inputs and the settings, and
returns the input of the output layer.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from keras import Model, layers, ops, regularizers

from litmine.classifiers.architecture import NetworkSpec
from litmine.classifiers.lstm import FinalStateLstm
from litmine.classifiers.networks import build_keras_inputs, embed_words
from litmine.classifiers.settings import ClassifierSettings
from litmine.training.batches import NetworkInputs
from litmine.training.devices import Precision
from litmine.training.precision import precision_scope

_L2 = regularizers.L2(1e-4)


def _apply_masked_convolution(
    x: Any, mask: Any, filters: int, kernel_size: int, **options: Any
) -> Any:
    """Apply Conv1D and ReLU. Padding positions are zero, so they cannot affect max-pooling."""
    float_mask = ops.expand_dims(ops.cast(mask, "float32"), -1)
    convolution = layers.Conv1D(filters, kernel_size, padding="same", activation="relu", **options)
    return convolution(x * float_mask) * float_mask


def build_hsieh_bilstm(words: Any, mask: Any, _inputs: Any, settings: ClassifierSettings) -> Any:
    words = layers.Dropout(settings.dropout)(words)
    states = layers.Bidirectional(FinalStateLstm(settings.cells))(words, mask=mask)
    return layers.Dropout(settings.dropout)(states)


def build_method_cnn(words: Any, mask: Any, _inputs: Any, settings: ClassifierSettings) -> Any:
    cells, dropout = settings.cells, settings.dropout
    x = layers.MaxPooling1D(2)(
        _apply_masked_convolution(layers.Dropout(dropout / 2)(words), mask, cells, 7)
    )
    x = layers.Dropout(dropout)(
        layers.GlobalMaxPooling1D()(_apply_masked_convolution(x, mask[:, ::2], cells, 7))
    )
    return layers.Dense(32, activation="relu", kernel_regularizer=_L2)(x)


def build_method_lstm(words: Any, mask: Any, _inputs: Any, settings: ClassifierSettings) -> Any:
    state = FinalStateLstm(settings.cells)(layers.Dropout(settings.dropout)(words), mask=mask)
    return layers.Dropout(settings.dropout)(state)


def build_simple_cnn(words: Any, mask: Any, _inputs: Any, settings: ClassifierSettings) -> Any:
    words = layers.Dropout(settings.dropout)(words)
    x = _apply_masked_convolution(words, mask, settings.cells, 5, kernel_regularizer=_L2)[:, ::2]
    x = layers.GlobalMaxPooling1D()(layers.Dropout(settings.dropout)(x))
    return layers.Dense(4, kernel_regularizer=_L2)(x)


def build_cnn_bilstm(words: Any, mask: Any, _inputs: Any, settings: ClassifierSettings) -> Any:
    def apply_dropout(x: Any) -> Any:
        return layers.Dropout(settings.dropout)(x)

    x = layers.MaxPooling1D(4)(
        apply_dropout(
            _apply_masked_convolution(apply_dropout(words), mask, 16, 5, kernel_regularizer=_L2)
        )
    )
    x = apply_dropout(_apply_masked_convolution(x, mask[:, ::4], 16, 5, kernel_regularizer=_L2))
    lstm = FinalStateLstm(settings.cells, kernel_regularizer=_L2)
    return apply_dropout(layers.Bidirectional(lstm)(x, mask=mask[:, ::4]))


def build_attention(words: Any, mask: Any, inputs: Any, settings: ClassifierSettings) -> Any:
    """Pool a paper's passages with one learned query. Unlike in Burns, it trains end to end."""
    passages, chunk_ids = build_cnn_bilstm(words, mask, inputs, settings), inputs["pieces"]
    paper_passages = ops.take(passages, ops.maximum(chunk_ids - 1, 0), axis=0)
    scores = ops.squeeze(layers.Dense(1, use_bias=False)(paper_passages), -1)
    weights = ops.softmax(ops.where(ops.greater(chunk_ids, 0), scores, -1e9))
    return ops.sum(paper_passages * ops.expand_dims(weights, -1), axis=1)


REFERENCE_NETWORKS: dict[str, Callable[[Any, Any, Any, ClassifierSettings], Any]] = {
    "hsieh": build_hsieh_bilstm,
    "method_cnn": build_method_cnn,
    "method_lstm": build_method_lstm,
    "simple_cnn": build_simple_cnn,
    "cnn_bilstm": build_cnn_bilstm,
    "attention": build_attention,
}
"""Builders by the name of the Keras model, which is stored with it."""


def build_reference_model(
    name: str, spec: NetworkSpec, sample_inputs: NetworkInputs, seed: int, precision: Precision
) -> Model:
    """Return the untrained network `name`, with its embedding layer and its output layer."""
    inputs = build_keras_inputs(sample_inputs)
    word_weights = spec.embedding_table.initialize_weights(np.random.default_rng(seed))
    with precision_scope(precision):
        hidden = REFERENCE_NETWORKS[name](*embed_words(inputs, word_weights), inputs, spec.settings)
    return Model(inputs, layers.Dense(spec.class_count, dtype="float32")(hidden), name=name)
