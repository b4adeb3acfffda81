"""GloVe, trained with AdaGrad as in Stanford's implementation. For each pair with count x:

    e = w @ c + b_w + b_c - log(x);    f = min(1, (x / x_max) ** 0.75)
    g = rate * f * e * c;    w -= g / sqrt(G_w);    G_w += g ** 2          and likewise for c
    b_w -= f * e / sqrt(B_w);    B_w += (f * e) ** 2                        and likewise for b_c

A row holds a vector, its G, and then b and B, so that an update accesses contiguous memory. A
word's final vector is the sum of its w and c.
"""

import numpy as np

from litmine.embeddings.cooccurrence import COOCCURRENCE_DTYPE, count_cooccurrences
from litmine.embeddings.dataset import Chunk, TokenDataset, WorkUnit, build_work_units
from litmine.embeddings.parameters import GloveParameters
from litmine.embeddings.settings import EmbedSettings
from litmine.embeddings.simd import (
    LANES,
    allocate_aligned_zeros,
    fma,
    inline_kernel,
    kernel,
    load,
    pad_to_lanes,
    prefetch_row,
    splat,
    sqrt,
    store,
    sum_lanes,
)
from litmine.embeddings.training_loop import fill_uniform
from litmine.embeddings.vectors import Vectors
from litmine.errors import InputError
from litmine.parallel import Engine
from litmine.store.blob_store import BlobStore

_CHUNK_RECORDS = 1 << 15
_PREFETCH_DISTANCE = 2


@inline_kernel
def _update_pair(
    words: np.ndarray,
    w: int,
    contexts: np.ndarray,
    c: int,
    width: int,
    count: float,
    weight: float,
    rate: float,
) -> float:
    """Update the rows at the flat offsets `w` and `c`, and return the loss of the pair."""
    dot = splat(0)
    for column in range(0, width, LANES):
        dot = fma(load(words, w + column), load(contexts, c + column), dot)
    error = sum_lanes(dot) + words[w + 2 * width] + contexts[c + 2 * width] - np.log(count)
    weighted_error = weight * error
    step = splat(weighted_error * rate)
    for column in range(0, width, LANES):
        word, context = load(words, w + column), load(contexts, c + column)
        word_gradient, word_squares = step * context, load(words, w + width + column)
        context_gradient, context_squares = step * word, load(contexts, c + width + column)
        store(words, w + column, word - word_gradient / sqrt(word_squares))
        store(contexts, c + column, context - context_gradient / sqrt(context_squares))
        store(words, w + width + column, fma(word_gradient, word_gradient, word_squares))
        store(
            contexts, c + width + column, fma(context_gradient, context_gradient, context_squares)
        )
    words[w + 2 * width] -= weighted_error / np.sqrt(words[w + 2 * width + 1])
    contexts[c + 2 * width] -= weighted_error / np.sqrt(contexts[c + 2 * width + 1])
    words[w + 2 * width + 1] += weighted_error * weighted_error
    contexts[c + 2 * width + 1] += weighted_error * weighted_error
    return float(0.5 * weighted_error * error)


@kernel
def train_pairs(
    words: np.ndarray,
    contexts: np.ndarray,
    width: int,
    records: np.ndarray,
    x_max: float,
    rate: float,
) -> tuple[float, int]:
    """Train on each record in both directions. Return the summed loss and the update count."""
    stride = 2 * width + LANES
    loss, update_count = 0.0, 0
    for index in range(len(records)):
        record, next_record = (
            records[index],
            records[min(index + _PREFETCH_DISTANCE, len(records) - 1)],
        )
        ratio = min(record["count"] / x_max, 1.0)
        weight = np.sqrt(ratio * np.sqrt(ratio))
        w, c = record["first"] * stride, record["second"] * stride
        next_w, next_c = next_record["first"] * stride, next_record["second"] * stride
        for _ in range(1 + (w != c)):
            prefetch_row(words, next_w, stride)
            prefetch_row(contexts, next_c, stride)
            loss += _update_pair(words, w, contexts, c, width, record["count"], weight, rate)
            update_count += 1
            w, c, next_w, next_c = c, w, next_c, next_w
    return loss, update_count


class GloveTrainer:
    """The trainer for `glove`. Constructing it counts the co-occurrences."""

    def __init__(
        self, dataset: TokenDataset, settings: EmbedSettings, scratch: BlobStore, engine: Engine
    ) -> None:
        self.vocabulary = dataset.vocabulary
        self.parameters = parameters = settings.get_parameters(GloveParameters)
        self.chunks = [
            Chunk(path, COOCCURRENCE_DTYPE, start, min(_CHUNK_RECORDS, record_count - start))
            for file in count_cooccurrences(dataset, parameters.window, scratch, engine)
            for path, record_count in [
                (scratch.get_local_path(file), file.size // COOCCURRENCE_DTYPE.itemsize)
            ]
            for start in range(0, record_count, _CHUNK_RECORDS)
        ]
        if not self.chunks:
            raise InputError("No sentence has two vocabulary words. Use more text.")
        self.dim = dim = parameters.dim
        self.width = width = pad_to_lanes(dim)
        shape = len(self.vocabulary.words), 2 * width + LANES
        self.state = {
            "words": allocate_aligned_zeros(*shape),
            "contexts": allocate_aligned_zeros(*shape),
        }
        for rows in self.state.values():  # the counts are symmetric, so both sides use one seed
            fill_uniform(rows[:, :dim], 0.5 / dim, settings.seed)
            rows[:, width : 2 * width] = rows[:, 2 * width + 1] = 1

    def shuffle_units(self, rng: np.random.Generator) -> list[WorkUnit]:
        return build_work_units(self.chunks, rng)

    def train_unit(
        self, unit: WorkUnit, rng: np.random.Generator, progress_range: tuple[float, float]
    ) -> tuple[float, int]:
        words, contexts = (matrix.ravel() for matrix in self.state.values())
        x_max, rate = self.parameters.x_max, self.parameters.alpha
        loss, update_count = train_pairs(
            words, contexts, self.width, unit.read_records(), x_max, rate
        )
        return loss, update_count

    def get_vectors(self) -> Vectors:
        words, contexts = (matrix[:, : self.dim] for matrix in self.state.values())
        sums = words + contexts
        return Vectors(self.vocabulary.words, sums, self.vocabulary.counts)
