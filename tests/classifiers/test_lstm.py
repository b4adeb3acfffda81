import keras
import numpy as np
import pytest
import tensorflow as tf

from litmine.classifiers.lstm import FinalStateLstm


def compute_output_and_gradients(layer, sequences, mask):
    with tf.GradientTape() as tape:
        tape.watch(sequences)
        output = layer(sequences, mask=mask)
        loss = tf.reduce_sum(tf.sin(3 * output))
    gradients = tape.gradient(loss, [sequences, *layer.trainable_variables])
    return [output, *gradients]


@pytest.mark.parametrize("seed", range(4))
def test_output_and_gradients_equal_those_of_keras(seed):
    rng = np.random.default_rng(seed)
    batch_size, step_count, input_dim, units = rng.integers(1, 9, 4).tolist()
    sequences = tf.constant(rng.normal(size=(batch_size, step_count, input_dim)), tf.float32)
    mask = tf.sequence_mask(rng.integers(1, step_count + 1, batch_size), step_count)
    reference, layer = (
        keras.layers.Bidirectional(layer_type(units))
        for layer_type in (keras.layers.LSTM, FinalStateLstm)
    )
    reference.build(sequences.shape)
    layer.build(sequences.shape)
    weights = [rng.normal(size=weight.shape) for weight in reference.weights]
    reference.set_weights(weights)
    layer.set_weights(weights)
    for actual, expected in zip(
        compute_output_and_gradients(layer, sequences, mask),
        compute_output_and_gradients(reference, sequences, mask),
        strict=True,
    ):
        np.testing.assert_allclose(actual, expected, atol=1e-4)
