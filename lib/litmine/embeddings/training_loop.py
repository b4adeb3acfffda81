"""The epoch loop of the kernel-based trainers: threads, checkpoints and divergence checks."""

import logging
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import NamedTuple, Protocol

import numpy as np

from litmine.embeddings.dataset import WorkUnit
from litmine.embeddings.parameters import TrainingParameters
from litmine.embeddings.settings import EmbedSettings
from litmine.embeddings.vectors import Vectors
from litmine.errors import LitmineError
from litmine.parallel import get_usable_core_count
from litmine.progress import track_progress
from litmine.store.checkpoint import Checkpoint

log = logging.getLogger(__name__)


class Trainer(Protocol):
    state: dict[str, np.ndarray]
    """The arrays that training updates, by checkpoint key."""

    def shuffle_units(self, rng: np.random.Generator) -> list[WorkUnit]:
        """Return one epoch's work units in random order."""

    def train_unit(
        self, unit: WorkUnit, rng: np.random.Generator, progress_range: tuple[float, float]
    ) -> tuple[float, int]:
        """Train on `unit`. Return a summed loss and the number of terms in it.

        `progress_range` is the completed fraction of all training before and after `unit`.
        """

    def get_vectors(self) -> Vectors: ...


class EpochResult(NamedTuple):
    loss: float
    seconds: float


def fill_uniform(matrix: np.ndarray, scale: float, seed: int) -> None:
    """Fill `matrix` in place with values in `[-scale, scale)`, without a full-size temporary."""
    rng = np.random.default_rng(seed)
    for start in range(0, len(matrix), 4096):
        rows = matrix[start : start + 4096]
        rows[:] = (rng.random(rows.shape, np.float32) * 2 - 1) * scale


def run_epochs(
    trainer: Trainer,
    settings: EmbedSettings,
    checkpoint: Checkpoint | None = None,
    download_parameters: Callable[[], None] | None = None,
) -> Iterator[list[EpochResult]]:
    """Train, and yield the history so far after each epoch.

    `download_parameters` copies `trainer.state` from the GPU to the host.
    """
    history: list[EpochResult] = []
    epoch_count = settings.get_parameters(TrainingParameters).epochs
    if checkpoint and (saved_arrays := checkpoint.load()):
        history = [EpochResult(*row) for row in saved_arrays.pop("history").tolist()]
        for name, values in saved_arrays.items():
            trainer.state[name][:] = values
        log.info("Resuming after epoch %d", len(history))
    while len(history) < epoch_count:
        start_time = time.perf_counter()
        loss = _run_epoch(trainer, settings, len(history))
        if download_parameters:
            download_parameters()
        if _has_diverged(trainer, settings, loss):
            raise LitmineError(
                f"Training diverged in epoch {len(history) + 1}, so nothing was saved. "
                "Lower --alpha."
            )
        history.append(EpochResult(loss, time.perf_counter() - start_time))
        log.info("Epoch %d of %d: loss %.4f, %.1f s", len(history), settings.epochs, *history[-1])
        if checkpoint and len(history) < epoch_count:
            checkpoint.save({"history": np.array(history), **trainer.state})
        yield history


def _has_diverged(trainer: Trainer, settings: EmbedSettings, loss: float) -> bool:
    """Return whether a weight is not finite, or `loss` is far above that of an untrained model.

    Negative sampling can diverge while every value stays finite.
    """
    untrained_loss = (settings.negative + 1) * np.log(2) if settings.negative else np.inf
    magnitudes = (abs(matrix.max()) + abs(matrix.min()) for matrix in trainer.state.values())
    return not (loss < 1.5 * untrained_loss and np.isfinite([*magnitudes]).all())


def _run_epoch(trainer: Trainer, settings: EmbedSettings, epoch: int) -> float:
    rng = np.random.default_rng([settings.seed, epoch])
    units = trainer.shuffle_units(rng)
    item_offsets = np.cumsum([0, *(unit.size for unit in units)])
    progress_fractions = (epoch + item_offsets / item_offsets[-1]) / settings.get_parameters(
        TrainingParameters
    ).epochs
    loss, term_count = 0.0, 0
    thread_count = settings.threads or get_usable_core_count()
    if settings.uses_cuda_kernels:
        # Queued units run in arbitrary order, which would distort the learning rate schedule.
        thread_count = min(thread_count, 2 + len(units) // 16)
    pool = ThreadPoolExecutor(thread_count)
    try:
        results = pool.map(
            trainer.train_unit, units, rng.spawn(len(units)), pairwise(progress_fractions)
        )
        with track_progress(f"epoch {epoch + 1}", item_offsets[-1], "items") as report_progress:
            for unit, (unit_loss, unit_term_count) in zip(units, results, strict=True):
                loss, term_count = loss + unit_loss, term_count + unit_term_count
                report_progress(unit.size, loss / max(term_count, 1))
    finally:
        pool.shutdown(cancel_futures=True)
    if not term_count:
        raise LitmineError(
            "No sentence has two vocabulary words after subsampling, so there are no training "
            "pairs. Use more text, a lower --min-count, or --sample 0."
        )
    return loss / term_count
