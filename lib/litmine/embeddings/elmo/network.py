"""The networks of Peters et al. 2018. They carry no state between sentences."""

from typing import Any

import keras
from keras import layers, ops

from litmine.embeddings.elmo.inputs import ALPHABET_SIZE, Preset
from litmine.training.devices import Precision
from litmine.training.precision import multiply_matrices

LAYER_COUNT = 3
_CLIP_VALUE = 3.0
_DROPOUT_RATE = 0.1
serializable = keras.saving.register_keras_serializable("litmine")


@serializable
class ProjectedCell(layers.Layer):
    """An LSTM cell with a projected output.

    Its input is already multiplied by the input kernel, in one product for the whole sentence.
    """

    def __init__(self, cells: int, projection: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.cells, self.projection = cells, projection
        self.state_size, self.output_size = [projection, cells], projection

    def build(self, _shape: Any) -> None:
        self.recurrent_kernel = self.add_weight(
            shape=(self.projection, 4 * self.cells), name="recurrent"
        )
        self.projection_kernel = self.add_weight(shape=(self.cells, self.projection), name="down")

    def call(self, gates: Any, states: Any) -> tuple[Any, list[Any]]:
        output, cell_state = states
        input_gate, candidate, forget_gate, output_gate = ops.split(
            gates + ops.matmul(output, self.recurrent_kernel), 4, axis=-1
        )
        cell_state = ops.sigmoid(forget_gate + 1) * cell_state + ops.sigmoid(input_gate) * ops.tanh(
            candidate
        )
        cell_state = ops.clip(cell_state, -_CLIP_VALUE, _CLIP_VALUE)
        output = ops.clip(
            ops.matmul(ops.sigmoid(output_gate) * ops.tanh(cell_state), self.projection_kernel),
            -_CLIP_VALUE,
            _CLIP_VALUE,
        )
        return output, [output, cell_state]


def _build_word_layer(spellings: Any, preset: Preset) -> Any:
    """Apply the character CNN, the highway layers and the projection to `spellings`."""
    characters = layers.Embedding(ALPHABET_SIZE, 16, keras.initializers.RandomUniform(-1, 1))(
        spellings
    )
    pooled_features = [
        layers.GlobalMaxPooling1D()(layers.Conv1D(filter_count, width)(characters))
        for width, filter_count in enumerate(preset.filter_counts, 1)
    ]
    word = ops.relu(ops.concatenate(pooled_features, axis=-1))
    feature_count = sum(preset.filter_counts)
    for _ in range(preset.highway_count):
        gate = layers.Dense(
            feature_count, "sigmoid", bias_initializer=keras.initializers.Constant(-2)
        )(word)
        word = gate * layers.Dense(feature_count, "relu")(word) + (1 - gate) * word
    return layers.Dense(preset.projection_dim, name="word_layer")(word)


def _build_lstm_stack(words: Any, preset: Preset) -> list[Any]:
    """Apply one direction's LSTMs. Return `words` followed by the output of each."""
    states = [words]
    for depth in range(LAYER_COUNT - 1):
        gates = layers.Dense(4 * preset.cell_count)(layers.Dropout(_DROPOUT_RATE)(states[-1]))
        cell = ProjectedCell(preset.cell_count, preset.projection_dim)
        output = layers.RNN(cell, return_sequences=True)(gates)
        states.append(output + states[-1] if depth else output)
    return states


def build_encoder(preset: Preset) -> keras.Model:
    """Build the model whose output has shape `(sentences, tokens, 3, 2 * projection_dim)`."""
    inputs = {
        "spellings": keras.Input((preset.max_word_bytes,), dtype="int32", name="spellings"),
        "positions": keras.Input((None,), dtype="int32", name="positions"),
        "mirror": keras.Input((None,), dtype="int32", name="mirror"),
    }
    words = ops.take(_build_word_layer(inputs["spellings"], preset), inputs["positions"], axis=0)
    forward = _build_lstm_stack(words, preset)
    backward = _build_lstm_stack(Reversal()(words, inputs["mirror"]), preset)
    layer_pairs = zip(
        forward, (Reversal()(state, inputs["mirror"]) for state in backward), strict=True
    )
    output = ops.stack([ops.concatenate(list(pair), axis=-1) for pair in layer_pairs], axis=2)
    return keras.Model(inputs, output, name="elmo")


@serializable
class Reversal(layers.Layer):
    """Reorders the time steps of each sentence by the indices in `mirror`."""

    def call(self, states: Any, mirror: Any) -> Any:
        sentence_count, step_count = ops.shape(mirror)
        flat_states = ops.reshape(states, (-1, states.shape[-1]))
        return ops.take(
            flat_states,
            mirror + ops.arange(sentence_count, dtype="int32")[:, None] * step_count,
            axis=0,
        )

    def compute_output_shape(self, states_shape: Any, mirror_shape: Any) -> Any:
        return states_shape


class SampledSoftmax(layers.Layer):
    """The sampled softmax loss of each next word (forward) and each previous word (backward).

    `log_expected_counts` is the log of each word's expected count among the negative samples, and
    is subtracted from its logit. The output has shape `(sentences, tokens - 1)`.
    """

    def __init__(
        self, log_unigram: Any, log_expected_counts: Any, projection_dim: int, precision: Precision
    ) -> None:
        super().__init__(dtype="float32")
        self.precision = precision
        self.log_expected_counts = ops.convert_to_tensor(log_expected_counts, "float32")
        initializer = keras.initializers.RandomNormal(stddev=0.1 / projection_dim**0.5)
        self.embeddings = self.add_weight(
            shape=(len(log_unigram), projection_dim), initializer=initializer
        )
        self.bias = self.add_weight(shape=(len(log_unigram),), initializer="zeros")
        self.bias.assign(log_unigram)

    def call(self, states: Any, words: Any, negatives: Any) -> Any:
        forward, backward = ops.split(states[:, :, -1], 2, axis=-1)
        states = ops.stack([forward[:, :-1], backward[:, 1:]])
        targets = ops.stack([words[:, 1:], words[:, :-1]])
        offsets = self.bias - self.log_expected_counts
        positive_logits = ops.sum(
            states * ops.take(self.embeddings, targets, axis=0), -1
        ) + ops.take(offsets, targets)
        flat_states = ops.reshape(states, (-1, self.embeddings.shape[1]))
        negative_logits = multiply_matrices(
            flat_states, ops.transpose(ops.take(self.embeddings, negatives, axis=0)), self.precision
        )
        negative_logits = ops.where(
            ops.reshape(targets, (-1, 1)) == negatives,
            -1e9,
            negative_logits + ops.take(offsets, negatives),
        )
        logits = ops.concatenate([ops.reshape(positive_logits, (-1, 1)), negative_logits], axis=1)
        labels = ops.zeros_like(ops.reshape(targets, (-1,)))
        losses = ops.sparse_categorical_crossentropy(labels, logits, from_logits=True)
        return ops.mean(ops.reshape(losses, ops.shape(targets)), axis=0)

    def compute_output_shape(
        self, states_shape: Any, words_shape: Any, negatives_shape: Any
    ) -> Any:
        return words_shape
