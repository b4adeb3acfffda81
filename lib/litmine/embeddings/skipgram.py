"""Skip-gram with negative sampling, over whole words or fastText's subwords.

Each word is the positive target for the input vectors of its window, which share one draw of
negative samples. Sentences are shuffled, and threads update the same matrices without locks.
"""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from litmine.embeddings.cuda.learning_rate_limits import compute_rate_limits
from litmine.embeddings.dataset import UNIT_ITEMS, TokenDataset, WorkUnit, build_work_units
from litmine.embeddings.negative_sampling import (
    GROUP_SIZE,
    MAX_TILE_SIZE,
    SkipGramModel,
    TrainingKernel,
    apply_update,
    compute_loss,
    shuffle_spans,
)
from litmine.embeddings.parameters import FastTextParameters, SkipGramParameters
from litmine.embeddings.sampling import (
    WordFrequencies,
    advance_rng,
    build_alias_table,
    compute_keep_thresholds,
    draw_negative_sample,
    subsample_tokens,
    to_bounded_int,
)
from litmine.embeddings.settings import EmbedSettings
from litmine.embeddings.simd import (
    LANES,
    allocate_aligned_zeros,
    inline_kernel,
    kernel,
    load,
    pad_to_lanes,
    prefetch_row,
    splat,
    store,
)
from litmine.embeddings.subwords import Subwords, average_subword_rows, build_subword_rows
from litmine.embeddings.training_loop import fill_uniform
from litmine.embeddings.vectors import Vectors

if TYPE_CHECKING:
    from litmine.embeddings.cuda.device import CudaDevice

LOSS_INTERVAL = 16
"""The loss is computed for one in this many updates."""


@inline_kernel
def _compose_word(model: SkipGramModel, word: int, ring: np.ndarray, slot: int) -> None:
    """Write the mean of `word`'s subword rows to `ring` at offset `slot`, followed by a copy."""
    start, end, width = model.subword_offsets[word], model.subword_offsets[word + 1], model.width
    scale = splat(1 / (end - start))
    for column in range(0, width, LANES):
        row_sum = splat(0)
        for index in range(start, end):
            row_sum = row_sum + load(
                model.inputs, model.subword_rows[np.uint64(index)] * width + column
            )
        store(ring, slot + column, row_sum * scale)
        store(ring, slot + width + column, row_sum * scale)


@inline_kernel
def _update_subwords(model: SkipGramModel, word: int, ring: np.ndarray, slot: int) -> None:
    """Add the change of `word`'s mean in `ring` to each of its subword rows, as fastText does."""
    for index in range(model.subword_offsets[word], model.subword_offsets[word + 1]):
        row = model.subword_rows[np.uint64(index)] * model.width
        for column in range(0, model.width, LANES):
            delta = load(ring, slot + column) - load(ring, slot + model.width + column)
            store(model.inputs, row + column, load(model.inputs, row + column) + delta)


@inline_kernel
def rotate_negatives(
    model: SkipGramModel,
    targets: np.ndarray,
    next_targets: np.ndarray,
    weights: np.ndarray,
    state: np.uint64,
) -> np.uint64:
    """Move `next_targets[1:]` into `targets[1:]`, draw new ones, and return the new RNG state.

    Drawing one update ahead lets their rows be prefetched. A negative sample that equals the
    positive target or the padding row gets weight 0.
    """
    width = model.width
    padding_offset = len(model.outputs) - width
    for index in range(1, model.negative_count + 1):
        targets[index] = next_targets[index]
        weights[index // GROUP_SIZE * LANES + index % GROUP_SIZE] = (
            targets[0] != targets[index] != padding_offset
        )
        state, bits = advance_rng(state)
        next_targets[index] = draw_negative_sample(model.alias_table, bits) * width
    return state


@kernel
def train_sentences(
    model: SkipGramModel,
    words: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    rates: np.ndarray,
    state: np.uint64,
) -> tuple[float, int]:
    """Train on the sentences `words[starts[i]:ends[i]]`. This is a `TrainingKernel`.

    With subwords, a word's vector is composed into a ring buffer once, when it enters the window.
    """
    width, window, outputs = model.width, model.window, model.outputs
    has_subwords = len(model.subword_rows) > 0
    slot_count = 1
    while slot_count <= 2 * window:
        slot_count *= 2
    ring = np.empty(slot_count * 2 * width, np.float32)
    inputs = ring if has_subwords else model.inputs
    group_count = model.negative_count // GROUP_SIZE + 1
    padding_offset = len(outputs) - width
    targets, next_targets = (
        np.full(group_count * GROUP_SIZE, padding_offset),
        np.full(group_count * GROUP_SIZE, padding_offset),
    )
    rows, gradients = (
        np.empty(MAX_TILE_SIZE + 1, np.int64),
        np.empty(MAX_TILE_SIZE * LANES, np.float32),
    )
    labels, weights = (
        np.zeros(group_count * LANES, np.float32),
        np.zeros(group_count * LANES, np.float32),
    )
    labels[0] = weights[0] = 1
    loss, pair_count, step_count = 0.0, 0, 0

    for sentence in range(len(starts)):
        start, end, rate = np.int64(starts[sentence]), np.int64(ends[sentence]), rates[sentence]
        if end - start < 2:
            continue
        for center in range(start - window, end + window + 1):
            leaving, entering = center - window - 1, center + window
            if has_subwords and leaving >= start:
                _update_subwords(
                    model, words[leaving], ring, (leaving & slot_count - 1) * 2 * width
                )
            if entering < end:
                if not has_subwords:
                    prefetch_row(inputs, words[entering + (entering + 1 < end)] * width, width)
                else:
                    _compose_word(
                        model, words[entering], ring, (entering & slot_count - 1) * 2 * width
                    )
            if not start <= center < end:
                continue

            targets[0] = words[center] * width
            next_targets[0] = words[center + (center + 1 < end)] * width
            state = rotate_negatives(model, targets, next_targets, weights, state)

            state, bits = advance_rng(state)
            radius = to_bounded_int(bits, window) + 1
            position, window_end = max(start, center - radius), min(end, center + radius + 1)
            step_count += 1
            while position < window_end:
                row_count = 0
                while position < window_end and row_count < MAX_TILE_SIZE:
                    slot = (
                        (position & slot_count - 1) * 2
                        if has_subwords
                        else words[np.uint64(position)]
                    )
                    rows[row_count] = slot * width
                    row_count += position != center
                    position += 1
                for group in range(group_count):
                    group_labels = load(labels, group * LANES)
                    group_rates = load(weights, group * LANES) * splat(rate)
                    apply_update(
                        inputs,
                        rows,
                        row_count,
                        outputs,
                        targets,
                        next_targets,
                        group * GROUP_SIZE,
                        group_labels,
                        group_rates,
                        width,
                        gradients,
                    )
                    if step_count % LOSS_INTERVAL == 1:
                        loss += compute_loss(gradients, row_count, rate)
                        pair_count += row_count if group == 0 else 0
    return loss, pair_count


class SkipGramTrainer:
    """The trainer for `sgns` and `fasttext`."""

    def __init__(
        self, dataset: TokenDataset, settings: EmbedSettings, device: CudaDevice | None = None
    ) -> None:
        self.dataset, self.settings = dataset, settings
        self.parameters = parameters = settings.get_parameters(SkipGramParameters)
        self.dim = dim = parameters.dim
        counts = dataset.vocabulary.counts
        self.keep_thresholds = compute_keep_thresholds(counts, parameters.sample)
        self.used_buckets, subword_rows, subword_offsets = (np.empty(0, np.int64) for _ in range(3))
        if settings.algorithm == "fasttext":
            fasttext_parameters = settings.get_parameters(FastTextParameters)
            self.ngram_shape = (
                fasttext_parameters.min_n,
                fasttext_parameters.max_n,
                fasttext_parameters.buckets,
            )
            self.used_buckets, subword_rows, subword_offsets = build_subword_rows(
                dataset.vocabulary.words, *self.ngram_shape
            )
        inputs = allocate_aligned_zeros(len(counts) + len(self.used_buckets), pad_to_lanes(dim))
        outputs = allocate_aligned_zeros(len(counts) + 1, pad_to_lanes(dim))
        fill_uniform(inputs[:, :dim], 1 / dim, settings.seed)
        self.state = {"inputs": inputs, "outputs": outputs}
        self.model = SkipGramModel(
            inputs.ravel(),
            outputs.ravel(),
            pad_to_lanes(dim),
            build_alias_table(counts),
            parameters.window,
            parameters.negative,
            subword_rows,
            subword_offsets,
        )
        self.unit_items = device.unit_items if device else UNIT_ITEMS
        self.kernel: TrainingKernel = partial(train_sentences, self.model)
        if device:
            frequencies = WordFrequencies.from_counts(counts, self.keep_thresholds)
            limits = compute_rate_limits(self.model, frequencies, frequencies)
            self.kernel = device.build_kernel(self.model, limits)

    def shuffle_units(self, rng: np.random.Generator) -> list[WorkUnit]:
        return build_work_units(self.dataset.chunks, rng, self.unit_items)

    def train_unit(
        self, unit: WorkUnit, rng: np.random.Generator, progress_range: tuple[float, float]
    ) -> tuple[float, int]:
        subsample_seed, kernel_seed = rng.integers(2**63, size=2, dtype=np.uint64)
        words, offsets = subsample_tokens(unit.read_records(), self.keep_thresholds, subsample_seed)
        spans = shuffle_spans(offsets, rng, self.parameters.alpha, progress_range)
        return self.kernel(words, *spans, kernel_seed)

    def get_vectors(self) -> Vectors:
        vocabulary, rows = self.dataset.vocabulary, self.state["inputs"][:, : self.dim]
        if not len(self.model.subword_rows):
            return Vectors(vocabulary.words, rows, vocabulary.counts)
        means = average_subword_rows(
            self.state["inputs"], self.model.subword_rows, self.model.subword_offsets
        )
        subwords = Subwords(*self.ngram_shape, self.used_buckets, rows[len(vocabulary.words) :])
        words, counts = vocabulary
        return Vectors(words, means[:, : self.dim], counts, subwords, self.settings.lowercase)
