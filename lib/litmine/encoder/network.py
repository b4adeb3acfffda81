"""The encoder as a Keras network, with a classification or a masked-language-model head.

It is composed of Keras's own attention, normalization and embedding layers, so it runs on any Keras
backend. KerasHub has the same network, but it requires `tensorflow-text`, which installs the
`tensorflow` distribution over `tensorflow-cpu`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import keras
import numpy as np
from keras import layers, ops

from litmine.encoder.pretrained import EncoderConfig, Weights
from litmine.encoder.tokenizer import TokenSequence
from litmine.training.batches import NetworkInputs, pad_sequences

_DROPOUT_RATE = 0.1
_WARMUP_FRACTION = 0.1


@dataclass(frozen=True, eq=False)
class EncoderNetwork:
    model: keras.Model
    layers_by_name: Mapping[str, keras.Layer]

    @property
    def _variables(self) -> dict[str, keras.Variable]:
        return {
            f"{name}.{variable.name}": variable
            for name, layer in self.layers_by_name.items()
            for variable in layer.weights
        }

    def assign_weights(self, weights: Weights) -> None:
        """Assign the variables that `weights` names. The others keep their initial values."""
        for name, variable in self._variables.items():
            if name in weights:
                variable.assign(weights[name].reshape(variable.shape))

    def export_weights(self, config: EncoderConfig) -> Weights:
        """Return all variables, with the heads of each attention layer merged into one axis."""
        shapes = config.weight_shapes
        return {
            name: np.array(variable.numpy()).reshape(shapes.get(name, variable.shape))
            for name, variable in self._variables.items()
        }


def build_inputs(sequences: Sequence[TokenSequence]) -> NetworkInputs:
    """Return padded inputs. `positions` are indices into the flattened `token_ids`."""
    token_ids = pad_sequences([sequence.token_ids for sequence in sequences])
    lengths = np.array([len(sequence.token_ids) for sequence in sequences])[:, None]
    row_starts = np.arange(len(sequences), dtype=np.int32)[:, None] * token_ids.shape[1]
    return {
        "token_ids": token_ids,
        "token_mask": (np.arange(token_ids.shape[1]) < lengths).astype(np.int32),
        "positions": np.stack([sequence.positions for sequence in sequences]) + row_starts,
    }


class _TokenDense(layers.Dense):
    """A dense layer that multiplies all tokens as one matrix, and not each sequence separately."""

    def call(self, states: Any) -> Any:
        outputs = super().call(ops.reshape(states, (-1, states.shape[-1])))
        return ops.reshape(outputs, (*ops.shape(states)[:2], self.units))


class _NetworkBuilder:
    """Applies layers to symbolic inputs, and records each layer under its name in `Weights`."""

    def __init__(self, config: EncoderConfig, *extra_inputs: str) -> None:
        self.config = config
        self.layers_by_name: dict[str, keras.Layer] = {}
        self.inputs = {
            name: keras.Input((None,), dtype="int32", name=name)
            for name in ("token_ids", "token_mask", "positions", *extra_inputs)
        }

    def apply_layer(self, name: str, layer: keras.Layer, *arguments: Any) -> Any:
        self.layers_by_name[name] = layer
        return layer(*arguments)

    def apply_dense(self, name: str, x: Any, units: int, activation: str | None = None) -> Any:
        return self.apply_layer(name, _TokenDense(units, activation), x)

    def apply_norm(self, name: str, x: Any) -> Any:
        return self.apply_layer(name, layers.LayerNormalization(epsilon=self.config.epsilon), x)

    def apply_encoder(self) -> Any:
        """Return the final states at `positions`, with shape `(batch, position, hidden_size)`."""
        config, token_mask = self.config, self.inputs["token_mask"]
        words = layers.Embedding(config.vocabulary_size, config.hidden_size, "zeros")
        positions = layers.Embedding(config.max_tokens, config.hidden_size, "zeros")
        states = self.apply_layer("words", words, self.inputs["token_ids"])
        states += self.apply_layer("positions", positions, ops.cumsum(token_mask, axis=1) - 1)
        states = layers.Dropout(_DROPOUT_RATE)(self.apply_norm("embedding_norm", states))
        attention_mask = ops.expand_dims(ops.greater(token_mask, 0), 1)
        for index in range(config.layer_count):
            queries = states
            if index == config.layer_count - 1:  # no later layer attends to the other positions
                flat_states = ops.reshape(states, (-1, config.hidden_size))
                queries = ops.take(flat_states, self.inputs["positions"], axis=0)
            states = self._apply_block(f"layer{index}", queries, states, attention_mask)
        return states

    def _apply_block(self, prefix: str, queries: Any, states: Any, attention_mask: Any) -> Any:
        config = self.config
        attention = layers.MultiHeadAttention(
            config.head_count, config.hidden_size // config.head_count, dropout=_DROPOUT_RATE
        )
        update = attention(queries, states, attention_mask=attention_mask)
        self.layers_by_name |= {
            f"{prefix}.query": attention.query_dense,
            f"{prefix}.key": attention.key_dense,
            f"{prefix}.value": attention.value_dense,
            f"{prefix}.attention_output": attention.output_dense,
        }
        x = queries + layers.Dropout(_DROPOUT_RATE)(update)
        x = self.apply_norm(f"{prefix}.attention_norm", x)
        update = self.apply_dense(f"{prefix}.intermediate", x, config.intermediate_size, "gelu")
        update = self.apply_dense(f"{prefix}.output", update, config.hidden_size)
        return self.apply_norm(f"{prefix}.output_norm", x + layers.Dropout(_DROPOUT_RATE)(update))

    def build_network(self, outputs: Any, weights: Weights) -> EncoderNetwork:
        network = EncoderNetwork(keras.Model(self.inputs, outputs), self.layers_by_name)
        network.assign_weights(weights)
        return network


def build_classifier_network(
    config: EncoderConfig, weights: Weights, position_count: int, class_count: int
) -> EncoderNetwork:
    """Return a network that maps the states at `position_count` positions to logits."""
    builder = _NetworkBuilder(config)
    states = ops.reshape(builder.apply_encoder(), (-1, position_count * config.hidden_size))
    initializer = keras.initializers.RandomNormal(stddev=0.02)
    head = layers.Dense(class_count, kernel_initializer=initializer, dtype="float32")
    logits = builder.apply_layer("head", head, layers.Dropout(_DROPOUT_RATE)(states))
    return builder.build_network(logits, weights)


class _TiedDecoder(keras.Layer):
    """Returns the cross-entropy of each target token, with the word embeddings as its kernel."""

    def __init__(self, words: layers.Embedding) -> None:
        super().__init__()
        # A closure, so that the embeddings are not also among this layer's weights.
        self._get_embeddings = lambda: words.embeddings
        self.bias = self.add_weight((words.input_dim,), "zeros", name="bias")

    def compute_output_spec(self, states: Any, targets: Any) -> Any:
        return keras.KerasTensor(targets.shape)

    def call(self, states: Any, targets: Any) -> Any:
        embeddings = ops.cast(self._get_embeddings(), states.dtype)
        # On a CPU, TensorFlow's `einsum` takes four times as long as this.
        logits = ops.matmul(ops.reshape(states, (-1, states.shape[-1])), ops.transpose(embeddings))
        losses = ops.sparse_categorical_crossentropy(
            ops.reshape(targets, (-1,)), ops.cast(logits + self.bias, "float32"), from_logits=True
        )
        return ops.reshape(losses, ops.shape(targets))


def build_language_model_network(config: EncoderConfig, weights: Weights) -> EncoderNetwork:
    """Return a network whose output is the loss of the input `targets` at each of `positions`."""
    builder = _NetworkBuilder(config, "targets")
    states = builder.apply_dense("transform", builder.apply_encoder(), config.hidden_size, "gelu")
    states = builder.apply_norm("transform_norm", states)
    decoder = _TiedDecoder(builder.layers_by_name["words"])
    losses = builder.apply_layer("decoder", decoder, states, builder.inputs["targets"])
    return builder.build_network(losses, weights)


def create_optimizer(learning_rate: float, step_count: int) -> keras.Optimizer:
    """Return AdamW with a linear warm-up to `learning_rate`, and cosine decay to `step_count`."""
    warmup_count = int(step_count * _WARMUP_FRACTION)
    schedule = keras.optimizers.schedules.CosineDecay(
        learning_rate / (warmup_count + 1),
        step_count - warmup_count,
        warmup_target=learning_rate,
        warmup_steps=warmup_count,
    )
    optimizer = keras.optimizers.AdamW(schedule, 0.01, epsilon=1e-6, global_clipnorm=1.0)
    optimizer.exclude_from_weight_decay(var_names=["bias", "gamma", "beta"])
    return optimizer
