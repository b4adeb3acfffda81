"""Each kernel compared with a short NumPy reference."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numba import njit
from scipy.special import expit

from litmine.embeddings import glove, negative_sampling
from litmine.embeddings.cooccurrence import COOCCURRENCE_DTYPE, count_shard_pairs
from litmine.embeddings.sampling import (
    SENTENCE_END,
    build_alias_table,
    compute_keep_thresholds,
    subsample_tokens,
)
from litmine.embeddings.simd import LANES, load


@njit
def run_update(inputs, rows, outputs, targets, labels, rates, width):
    gradients = np.empty(len(rows) * LANES, np.float32)
    label_vector, rate_vector = load(labels, 0), load(rates, 0)
    negative_sampling.apply_update(
        inputs,
        rows,
        len(rows),
        outputs,
        targets,
        targets,
        0,
        label_vector,
        rate_vector,
        width,
        gradients,
    )


@given(
    st.integers(1, negative_sampling.MAX_TILE_SIZE),
    st.sampled_from([8, 24, 104]),
    st.integers(0, 99),
)
def test_negative_sampling_update_matches_numpy(row_count, width, seed):
    rng = np.random.default_rng(seed)
    inputs, outputs = rng.normal(0, 0.6, (2, 12, width)).astype(np.float32)
    rows, targets = rng.permutation(12)[:row_count], rng.integers(12, size=6)
    labels, rates = np.eye(LANES, dtype=np.float32)[0], np.full(LANES, 0.05, np.float32)

    x, c = inputs[rows], outputs[targets]
    g = 0.05 * (labels[:6] - expit(x @ c.T))
    expected_inputs, expected_outputs = inputs.copy(), outputs.copy()
    expected_inputs[rows] += g @ c
    np.add.at(expected_outputs, targets, g.T @ x)

    run_update(inputs.ravel(), rows * width, outputs.ravel(), targets * width, labels, rates, width)
    np.testing.assert_allclose(inputs, expected_inputs, atol=1e-5)
    np.testing.assert_allclose(outputs, expected_outputs, atol=1e-5)


def test_glove_update_matches_numpy():
    rng, width = np.random.default_rng(0), 16
    state = rng.uniform(0.5, 1, (2, 5, 2 * width + LANES)).astype(np.float32)
    state[..., :width] -= 0.75
    records = np.array([(3, 1, 2.5), (2, 2, 40), (3, 0, 0.2)], COOCCURRENCE_DTYPE)

    expected, bias_column = state.astype(np.float64), 2 * width
    for first, second, x in records.tolist():
        for i, j in dict.fromkeys([(first, second), (second, first)]):
            w, c = expected[0, i], expected[1, j]
            error = min(1, (x / 10) ** 0.75) * (
                w[:width] @ c[:width] + w[bias_column] + c[bias_column] - np.log(x)
            )
            for row, g in ((w, 0.05 * error * c[:width]), (c, 0.05 * error * w[:width])):
                row[:width] -= g / np.sqrt(row[width:bias_column])
                row[width:bias_column] += g**2
                row[bias_column] -= error / np.sqrt(row[bias_column + 1])
                row[bias_column + 1] += error**2

    assert glove.train_pairs(state[0].ravel(), state[1].ravel(), width, records, 10.0, 0.05)[1] == 5
    np.testing.assert_allclose(state, expected, atol=1e-5)


@given(
    st.lists(st.lists(st.integers(0, 6), max_size=12), min_size=1, max_size=5), st.integers(1, 5)
)
def test_count_shard_pairs_matches_brute_force(sentences, window):
    expected = Counter()
    for sentence in sentences:
        for i, a in enumerate(sentence):
            for j, b in enumerate(sentence):
                if 0 < abs(i - j) <= window and a >= b:
                    expected[a << 32 | b] += 1 / abs(i - j)
    tokens = np.array(
        [token for sentence in sentences for token in [*sentence, SENTENCE_END]], np.int32
    )
    pairs, counts = count_shard_pairs(tokens, 7, window)
    assert dict(zip(pairs.tolist(), counts.tolist(), strict=True)) == pytest.approx(expected)


@given(st.lists(st.integers(1, 10**9), min_size=2, max_size=30).map(np.array))
def test_alias_table_matches_smoothed_unigram_distribution(counts):
    thresholds, aliases = build_alias_table(counts).T
    acceptance = thresholds / 2**32
    probabilities = (acceptance + np.bincount(aliases, 1 - acceptance, len(counts))) / len(counts)
    np.testing.assert_allclose(probabilities, counts**0.75 / (counts**0.75).sum(), atol=1e-8)


def test_subsample_tokens_matches_word2vec_and_drops_unknown_ids():
    tokens = np.tile(np.array([0, 1, 2, 2**31 - 1, SENTENCE_END], np.int32), 50_000)
    kept_tokens, offsets = subsample_tokens(
        tokens, compute_keep_thresholds(np.array([9990, 10]), 1e-3), np.uint64(3)
    )
    ratio = 1e-3 / 0.999
    assert np.bincount(kept_tokens) / 50_000 == pytest.approx([ratio**0.5 + ratio, 1], rel=0.06)
    assert (kept_tokens[offsets[1:] - 1] == 1).all()
    assert len(offsets) == 50_001
