"""An LSTM layer with the weights and the output of Keras's, which trains faster on a CPU.

Keras's loop computes five small matrix products per time step. Here only the two that depend on
the previous step are in a loop, and the others are one product each for the whole batch.
"""

from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf


def _run_forward_pass(gate_inputs: Any, recurrent_kernel: Any) -> tuple[Any, Any, Any]:
    """Return `(outputs, cell_states, gates)` of all time steps, from a zero initial state."""

    def run_step(state: Any, gate_input: Any) -> Any:
        output, cell_state, _ = state
        logits = tf.split(gate_input + output @ recurrent_kernel, 4, axis=1)
        gates = (
            tf.sigmoid(logits[0]),
            tf.sigmoid(logits[1]),
            tf.tanh(logits[2]),
            tf.sigmoid(logits[3]),
        )
        input_gate, forget_gate, candidate, output_gate = gates
        cell_state = forget_gate * cell_state + input_gate * candidate
        return output_gate * tf.tanh(cell_state), cell_state, gates

    zeros = tf.zeros_like(gate_inputs[0, :, : recurrent_kernel.shape[0]])
    return tf.scan(run_step, gate_inputs, (zeros, zeros, (zeros,) * 4))


def _run_backward_pass(
    output_gradients: Any, cell_states: Any, gates: Any, recurrent_kernel: Any
) -> Any:
    """Return the gradients of the gates' logits at all time steps."""
    transposed_kernel = tf.transpose(recurrent_kernel)  # `transpose_b` would take 2.5 times as long

    def run_step(state: Any, step_values: Any) -> Any:
        logit_gradient, cell_gradient = state
        output_gradient, cell_state, previous_cell_state, step_gates = step_values
        input_gate, forget_gate, candidate, output_gate = step_gates
        output_gradient += logit_gradient @ transposed_kernel
        activated_state = tf.tanh(cell_state)
        cell_gradient += output_gradient * output_gate * (1 - tf.square(activated_state))
        gate_gradients = [
            cell_gradient * candidate * input_gate * (1 - input_gate),
            cell_gradient * previous_cell_state * forget_gate * (1 - forget_gate),
            cell_gradient * input_gate * (1 - tf.square(candidate)),
            output_gradient * activated_state * output_gate * (1 - output_gate),
        ]
        return tf.concat(gate_gradients, axis=1), cell_gradient * forget_gate

    zeros = tf.zeros_like(cell_states[0])
    values = output_gradients, cell_states, _delay_by_one_step(cell_states), gates
    return tf.scan(run_step, values, (tf.tile(zeros, (1, 4)), zeros), reverse=True)[0]


def _delay_by_one_step(states: Any) -> Any:
    return tf.concat([tf.zeros_like(states[:1]), states[:-1]], axis=0)


@tf.custom_gradient
def _compute_outputs(gate_inputs: Any, recurrent_kernel: Any) -> tuple[Any, Callable[[Any], Any]]:
    """Map `gate_inputs` of shape `(time, batch, 4 * units)` to outputs `(time, batch, units)`."""
    outputs, cell_states, gates = _run_forward_pass(gate_inputs, recurrent_kernel)

    def compute_gradients(output_gradients: Any) -> tuple[Any, Any]:
        logit_gradients = _run_backward_pass(
            tf.convert_to_tensor(output_gradients), cell_states, gates, recurrent_kernel
        )
        kernel_gradient = tf.einsum("tbu,tbg->ug", _delay_by_one_step(outputs), logit_gradients)
        return logit_gradients, kernel_gradient

    return outputs, compute_gradients


@keras.saving.register_keras_serializable("litmine")
class FinalStateLstm(keras.layers.LSTM):
    """Returns the output at the last unmasked step of right-padded, non-empty sequences.

    Of the layer's options, it supports only `go_backwards` and the regularizers.
    """

    def inner_loop(
        self, sequences: Any, initial_state: Any, mask: Any, training: bool = False
    ) -> tuple[Any, Any, Any]:
        if tf.config.get_visible_devices("GPU"):  # Keras calls cuDNN
            return super().inner_loop(sequences, initial_state, mask, training)
        lengths = tf.math.count_nonzero(mask, axis=1, dtype=tf.int32)
        steps = tf.transpose(sequences[:, : tf.reduce_max(lengths)], (1, 0, 2))
        if self.go_backwards:
            steps = tf.reverse_sequence(steps, lengths, seq_axis=0, batch_axis=1)
        kernel, recurrent_kernel, bias = map(tf.convert_to_tensor, self.cell.weights)
        gate_inputs = tf.nn.bias_add(tf.einsum("tbi,ig->tbg", steps, kernel), bias)
        outputs = _compute_outputs(gate_inputs, recurrent_kernel)
        last_indices = tf.stack([lengths - 1, tf.range(tf.size(lengths))], axis=1)
        return tf.gather_nd(outputs, last_indices), outputs, initial_state
