"""Skip-gram over (word, context) pairs, as in Levy and Goldberg's word2vecf.

Each context is the positive target for the words that occur with it. Within a work unit, a tile of
up to `MAX_PAIR_TILE_SIZE` such words shares one draw of negative samples and one update. The
`window` bag trains the same input vectors against a separate output matrix.
"""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from litmine.embeddings.cuda.learning_rate_limits import compute_rate_limits
from litmine.embeddings.dataset import WorkUnit, build_work_units
from litmine.embeddings.negative_sampling import (
    GROUP_SIZE,
    SkipGramModel,
    TrainingKernel,
    apply_update,
    compute_loss,
    shuffle_spans,
)
from litmine.embeddings.pair_dataset import PairDataset
from litmine.embeddings.sampling import (
    WordFrequencies,
    advance_rng,
    build_alias_table,
    compute_keep_thresholds,
)
from litmine.embeddings.settings import EmbedSettings
from litmine.embeddings.simd import LANES, allocate_aligned_zeros, kernel, load, prefetch_row, splat
from litmine.embeddings.skipgram import LOSS_INTERVAL, SkipGramTrainer, rotate_negatives
from litmine.embeddings.vectors import Vectors

if TYPE_CHECKING:
    from litmine.embeddings.cuda.device import CudaDevice

MAX_PAIR_TILE_SIZE = 4
"""A word often repeats within a context and updates the same row, so larger tiles overshoot."""
_MAX_LOGIT_STEP = 10
"""The maximum of `alpha * norm ** 2` of a context vector: what one update can add to a logit."""
_NORM_CHECK_INTERVAL = 64
_ID_BITS = 32
_LOW_MASK = (1 << _ID_BITS) - 1


@kernel
def _subsample_pairs(
    pairs: np.ndarray, word_thresholds: np.ndarray, context_thresholds: np.ndarray, state: np.uint64
) -> np.ndarray:
    """Return the sort key `context << 32 | index` of each pair that subsampling keeps."""
    keys, kept_count = np.empty(len(pairs), np.int64), 0
    for index in range(len(pairs)):
        state, bits = advance_rng(state)
        word, context = (
            min(pairs[index] & _LOW_MASK, len(word_thresholds) - 1),
            pairs[index] >> _ID_BITS,
        )
        keys[kept_count] = context << _ID_BITS | index
        kept_count += (np.int64(bits >> np.uint64(_ID_BITS)) < word_thresholds[word]) & (
            np.int64(bits & np.uint64(_LOW_MASK)) < context_thresholds[context]
        )
    return keys[:kept_count]


@kernel
def _find_tile_offsets(keys: np.ndarray) -> np.ndarray:
    """Return offsets that split sorted `keys` into tiles, each of which has one context."""
    offsets, tile_count = np.zeros(len(keys) + 1, np.int32), 0
    for index in range(1, len(keys) + 1):
        if (
            index == len(keys)
            or index - offsets[tile_count] == MAX_PAIR_TILE_SIZE
            or (keys[index] ^ keys[index - 1]) >> _ID_BITS
        ):
            tile_count += 1
            offsets[tile_count] = index
    return offsets[: tile_count + 1]


@kernel
def train_tiles(
    model: SkipGramModel,
    pairs: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    rates: np.ndarray,
    state: np.uint64,
) -> tuple[float, int]:
    """Train on the tiles `pairs[starts[i]:ends[i]]`. This is a `TrainingKernel`."""
    inputs, outputs, width = model.inputs, model.outputs, model.width
    group_count, padding_offset = model.negative_count // GROUP_SIZE + 1, len(outputs) - width
    targets, next_targets = (
        np.full(group_count * GROUP_SIZE, padding_offset),
        np.full(group_count * GROUP_SIZE, padding_offset),
    )
    rows, gradients = (
        np.empty(MAX_PAIR_TILE_SIZE, np.int64),
        np.empty(MAX_PAIR_TILE_SIZE * LANES, np.float32),
    )
    labels, weights = (
        np.zeros(group_count * LANES, np.float32),
        np.zeros(group_count * LANES, np.float32),
    )
    labels[0] = weights[0] = 1
    loss, pair_count = 0.0, 0
    for tile in range(len(starts)):
        # Prefetch the next tile's rows and negative samples, to overlap with this tile's update.
        next_tile = min(tile + 1, len(starts) - 1)
        prefetch_row(pairs, starts[min(tile + 3, len(starts) - 1)], 1)
        next_targets[0] = (pairs[starts[next_tile]] >> _ID_BITS) * width
        for index in range(starts[next_tile], ends[next_tile]):
            prefetch_row(inputs, (pairs[index] & _LOW_MASK) * width, width)
        targets[0], row_count = (pairs[starts[tile]] >> _ID_BITS) * width, ends[tile] - starts[tile]
        state = rotate_negatives(model, targets, next_targets, weights, state)
        for index in range(row_count):
            rows[index] = (pairs[starts[tile] + index] & _LOW_MASK) * width
        for group in range(group_count):
            group_labels = load(labels, group * LANES)
            group_rates = load(weights, group * LANES) * splat(rates[tile])
            group_start = group * GROUP_SIZE
            apply_update(
                inputs,
                rows,
                row_count,
                outputs,
                targets,
                next_targets,
                group_start,
                group_labels,
                group_rates,
                width,
                gradients,
            )
            if tile % LOSS_INTERVAL == 0:
                loss += compute_loss(gradients, row_count, rates[tile])
                pair_count += row_count if group == 0 else 0
    return loss, pair_count


class DependencyTrainer:
    """The trainer for `deps`."""

    def __init__(
        self, dataset: PairDataset, settings: EmbedSettings, device: CudaDevice | None = None
    ) -> None:
        self.dataset = dataset
        self.window_trainer = SkipGramTrainer(dataset.tokens, settings, device)
        outputs = allocate_aligned_zeros(
            len(dataset.context_counts) + 1, self.window_trainer.model.width
        )
        self.state = {**self.window_trainer.state, "contexts": outputs}
        self.model = self.window_trainer.model._replace(
            outputs=outputs.ravel(), alias_table=build_alias_table(dataset.context_counts)
        )
        sample = self.window_trainer.parameters.sample
        self.keep_thresholds = (
            compute_keep_thresholds(dataset.word_counts, sample),
            compute_keep_thresholds(dataset.context_counts, sample),
        )
        self.kernel: TrainingKernel = partial(train_tiles, self.model)
        if device:
            counts = dataset.word_counts, dataset.context_counts
            words, contexts = map(
                WordFrequencies.from_counts, counts, self.keep_thresholds, strict=True
            )
            limits = compute_rate_limits(self.model, words, contexts, MAX_PAIR_TILE_SIZE)
            self.kernel = device.build_kernel(self.model, limits, has_tiles=True)

    def shuffle_units(self, rng: np.random.Generator) -> list[WorkUnit]:
        units = build_work_units(self.dataset.chunks, rng, self.window_trainer.unit_items)
        units += self.window_trainer.shuffle_units(rng) if self.dataset.has_window else []
        return [units[index] for index in rng.permutation(len(units))]

    def train_unit(
        self, unit: WorkUnit, rng: np.random.Generator, progress_range: tuple[float, float]
    ) -> tuple[float, int]:
        if unit.chunks[0].dtype == np.int32:
            return self.window_trainer.train_unit(unit, rng, progress_range)
        subsample_seed, kernel_seed = rng.integers(2**63, size=2, dtype=np.uint64)
        pairs = unit.read_records()
        keys = np.sort(_subsample_pairs(pairs, *self.keep_thresholds, subsample_seed))
        spans = shuffle_spans(
            _find_tile_offsets(keys), rng, self.window_trainer.parameters.alpha, progress_range
        )
        result = self.kernel(pairs[keys & _LOW_MASK], *spans, kernel_seed)
        self._clip_context_norms(np.unique(keys[::_NORM_CHECK_INTERVAL] >> _ID_BITS))
        return result

    def _clip_context_norms(self, context_ids: np.ndarray) -> None:
        """Scale down the vectors of `context_ids` that exceed `_MAX_LOGIT_STEP`.

        A frequent context that has nearly always the same word, as `vitro` has `in`, grows without
        bound. As a negative sample it then displaces other words, until training diverges.
        """
        contexts = self.state["contexts"]
        max_norm = np.sqrt(_MAX_LOGIT_STEP / self.window_trainer.parameters.alpha)
        vectors = contexts[context_ids]
        norms = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
        contexts[context_ids[norms > max_norm]] *= max_norm / norms[norms > max_norm, None]

    def get_vectors(self) -> Vectors:
        """Return the vectors, omitting words that occur in no selected bag and so are untrained."""
        all_vectors = self.window_trainer.get_vectors()
        rows = np.flatnonzero(self.dataset.has_window | (self.dataset.word_counts > 0))
        counts = self.dataset.tokens.vocabulary.counts[rows]
        return Vectors(
            [all_vectors.words[row] for row in rows.tolist()],
            all_vectors.matrix[rows],
            counts,
            None,
            True,
        )
