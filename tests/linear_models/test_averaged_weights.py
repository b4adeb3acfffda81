import numpy as np

from litmine.linear_models.averaged_weights import create_weights, quantize_average, update_weights


def test_quantized_average_matches_the_mean_of_every_step():
    rng, table = np.random.default_rng(0), create_weights(12)
    snapshots = [table.weights.copy()]
    for _ in range(50):
        update_weights(table, rng.integers(10, size=3, dtype=np.uint32), 1, rng.normal())
        table.step[0] += 1
        snapshots.append(table.weights.copy())
    mean = np.mean(snapshots, axis=0)
    expected = np.round(mean * 5 / np.abs(mean[mean != 0]).mean())
    np.testing.assert_array_equal(quantize_average(table), expected)


def test_untrained_weights_average_to_zero():
    assert quantize_average(create_weights(3)).tolist() == [0, 0, 0]
