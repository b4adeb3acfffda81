"""The CPU and GPU kernels compared with one NumPy reference, on sentences and on tiles."""

from functools import partial
from itertools import count

import numpy as np
import pytest
from scipy.special import expit

from litmine.embeddings import sampling
from litmine.embeddings.cuda import open_cuda_device
from litmine.embeddings.cuda.learning_rate_limits import LearningRateLimits
from litmine.embeddings.dependency_skipgram import train_tiles
from litmine.embeddings.negative_sampling import GROUP_SIZE, MAX_TILE_SIZE, SkipGramModel
from litmine.embeddings.skipgram import train_sentences

WORD_COUNT, RATE, RNG_STATE = 40, 0.05, np.uint64(7)
EMPTY = np.empty(0, np.int64)


def apply_reference_update(inputs, rows, outputs, word, negatives, input_rates, output_rates):
    """Return the loss. A negative that is None or equals `word` occupies a slot but is skipped."""
    targets, loss = [word, *(None if negative == word else negative for negative in negatives)], 0
    for tile in (
        rows[start : start + MAX_TILE_SIZE] for start in range(0, len(rows), MAX_TILE_SIZE)
    ):
        for group_start in range(0, len(targets), GROUP_SIZE):
            group = np.array(
                [
                    target
                    for target in targets[group_start : group_start + GROUP_SIZE]
                    if target is not None
                ],
                int,
            )
            x, c = inputs[tile], outputs[group]
            errors = np.equal(group, word) - expit(x @ c.T)
            inputs[tile] += input_rates[tile, None] * errors @ c
            np.add.at(outputs, group, output_rates[group, None] * errors.T @ x)
            loss -= np.log(1 - abs(errors)).sum()
    return loss


def train_reference_sentence(
    model: SkipGramModel, inputs, outputs, words, draws, input_rates, output_rates
):
    """Compose a word's mean when it enters the window, and update its subwords when it leaves."""
    window, offsets = model.window, model.subword_offsets
    word_rows = [
        model.subword_rows[offsets[word] : offsets[word + 1]] if len(offsets) else [word]
        for word in words
    ]
    means, initial_means = np.zeros((2, len(words), model.width))
    mean_rates = np.full(len(words), RATE) if len(offsets) else input_rates[words]
    loss = pair_count = 0
    for center in range(-window, len(words) + window + 1):
        if (position := center - window - 1) >= 0:
            deltas = np.outer(
                input_rates[word_rows[position]],
                (means[position] - initial_means[position]) / mean_rates[position],
            )
            np.add.at(inputs, word_rows[position], deltas)
        if (position := center + window) < len(words):
            means[position] = initial_means[position] = inputs[word_rows[position]].mean(axis=0)
        if 0 <= center < len(words):
            negatives, radius = next(draws)
            rows = [
                position for position in range(len(words)) if 0 < abs(position - center) <= radius
            ]
            loss += apply_reference_update(
                means, rows, outputs, words[center], negatives, mean_rates, output_rates
            )
            pair_count += len(rows)
    return loss, pair_count


def iter_random_bits(state):
    while True:
        state, bits = map(np.uint64, sampling.advance_rng(state))
        yield bits


def draw_negatives(model: SkipGramModel, bit_stream):
    return [
        sampling.draw_negative_sample(model.alias_table, next(bit_stream))
        for _ in range(model.negative_count)
    ]


def iter_cpu_draws(model: SkipGramModel, has_tiles):
    """Yield an iterator of `(negatives, radius)` per span. Negatives are drawn one update ahead."""

    def iter_draws():
        bit_stream, negatives = iter_random_bits(RNG_STATE), [None] * model.negative_count
        while True:
            next_negatives = draw_negatives(model, bit_stream)
            yield (
                negatives,
                has_tiles or sampling.to_bounded_int(next(bit_stream), model.window) + 1,
            )
            negatives = next_negatives

    shared_draws = iter_draws()
    return (shared_draws for _ in count())


def iter_gpu_draws(model, has_tiles):
    """Each span has its own random stream. So does each update, which skips its first draw."""

    def iter_draws(seed):
        for bits in [seed] if has_tiles else iter_random_bits(seed):
            next(update_stream := iter_random_bits(bits))
            yield (
                draw_negatives(model, update_stream),
                sampling.to_bounded_int(bits, model.window) + 1,
            )

    return (
        iter_draws(next(iter_random_bits(RNG_STATE + np.uint64(span_index))))
        for span_index in count()
    )


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
def train_model(request):
    """A function that trains spans sequentially and returns `(loss, draws, row_rates)`."""

    def train_on_cpu(model, items, offsets, has_tiles):
        kernel = partial(train_tiles if has_tiles else train_sentences, model)
        run_kernel(kernel, items, offsets)
        return None, iter_cpu_draws(model, has_tiles), np.full((2, WORD_COUNT + 1), RATE)

    def train_on_gpu(model, items, offsets, has_tiles):
        device = open_cuda_device()
        limits = np.random.default_rng(0).uniform(0, 2 * RATE, (2, WORD_COUNT + 1))
        kernel = device.build_kernel(
            model, LearningRateLimits(1, *np.float32(limits)), has_tiles=has_tiles
        )
        loss = run_kernel(kernel, items, offsets)
        device.download_parameters()
        return loss, iter_gpu_draws(model, has_tiles), np.minimum(limits, RATE)

    def run_kernel(kernel, items, offsets):
        rates = np.full(len(offsets) - 1, RATE, np.float32)
        return kernel(items, np.int32(offsets[:-1]), np.int32(offsets[1:]), rates, RNG_STATE)

    if request.param == "cuda":
        request.getfixturevalue("gpu")
    return {"cpu": train_on_cpu, "cuda": train_on_gpu}[request.param]


def build_model(rng, width, window, negative_count, has_subwords=False):
    """Return a random model, and float64 copies of its matrices for the reference."""
    inputs, outputs = rng.normal(0, 1.5 / width**0.5, (2, WORD_COUNT + 1, width)).astype(np.float32)
    subword_offsets = np.cumsum([0, *rng.integers(1, 5, WORD_COUNT)]) if has_subwords else EMPTY
    subword_rows = rng.integers(WORD_COUNT, size=subword_offsets[-1]) if has_subwords else EMPTY
    alias_table = sampling.build_alias_table(rng.integers(1, 1000, WORD_COUNT) ** 2)
    model = SkipGramModel(
        inputs.ravel(),
        outputs.ravel(),
        width,
        alias_table,
        window,
        negative_count,
        subword_rows,
        subword_offsets,
    )
    return model, inputs.astype(np.float64), outputs.astype(np.float64)


def assert_matrices_close(model, inputs, outputs):
    np.testing.assert_allclose(model.inputs, inputs.ravel(), atol=2e-5)
    np.testing.assert_allclose(model.outputs, outputs.ravel(), atol=2e-5)


@pytest.mark.parametrize(
    ("width", "window", "negative_count", "has_subwords"),
    [(8, 1, 1, False), (104, 2, 5, False), (64, 9, 13, False), (8, 1, 6, True), (104, 7, 5, True)],
)
def test_sentence_kernel_matches_reference(
    train_model, width, window, negative_count, has_subwords
):
    """No sentence repeats a word: the CPU and GPU see its first update at different times."""
    rng = np.random.default_rng(width)
    model, inputs, outputs = build_model(rng, width, window, negative_count, has_subwords)
    sentences = [rng.permutation(WORD_COUNT)[:length] for length in (2, 0, 19, 1, 5)]
    offsets = np.cumsum([0, *map(len, sentences)])
    loss, draws, rates = train_model(
        model, np.concatenate(sentences).astype(np.int32), offsets, False
    )
    expected = [
        train_reference_sentence(model, inputs, outputs, words, span_draws, *rates)
        for words, span_draws in zip(sentences, draws, strict=False)
        if len(words) > 1
    ]
    assert_matrices_close(model, inputs, outputs)
    assert loss is None or loss == pytest.approx(np.sum(expected, axis=0), rel=1e-4)


@pytest.mark.parametrize(("width", "negative_count"), [(8, 1), (304, 5), (8, 15)])
def test_tile_kernel_matches_reference(train_model, width, negative_count):
    rng = np.random.default_rng(negative_count)
    model, inputs, outputs = build_model(rng, width, 1, negative_count)
    tiles = [
        (rng.integers(WORD_COUNT), rng.permutation(WORD_COUNT)[: index % 4 + 1])
        for index in range(9)
    ]
    pairs = np.concatenate([context << 32 | words for context, words in tiles])
    loss, draws, rates = train_model(
        model, pairs, np.cumsum([0, *(len(words) for _, words in tiles)]), True
    )
    expected = sum(
        apply_reference_update(inputs, words, outputs, context, next(span_draws)[0], *rates)
        for (context, words), span_draws in zip(tiles, draws, strict=False)
    )
    assert_matrices_close(model, inputs, outputs)
    assert loss is None or loss == pytest.approx((expected, len(pairs)), rel=1e-4)
