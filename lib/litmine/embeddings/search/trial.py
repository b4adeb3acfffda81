"""A search trial trains one candidate's vectors on the shared encoded corpus and scores them."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count
from typing import Any, Literal, Protocol

from litmine.arguments import OneOrMany, to_nonempty_list
from litmine.embeddings.dataset import EncodedCorpus
from litmine.embeddings.formats import load_vectors
from litmine.embeddings.settings import GPU_ALGORITHMS, EmbedSettings
from litmine.embeddings.similarity import (
    average_scores,
    compute_held_out_interval,
    read_word_pairs,
    score_word_pairs,
)
from litmine.embeddings.train import EpochCallback, build_vectors_spec, train_vectors
from litmine.embeddings.vectors import Vectors
from litmine.errors import ConflictError, LitmineError, StorageError
from litmine.store.artifact import KIND_MARKER, MANIFEST, Artifact, fingerprint_file_input
from litmine.store.hashing import compute_fingerprint
from litmine.store.location import Location, PathLike
from litmine.store.manifest import BuildSpec, Input
from litmine.store.scratch import TRIALS_DIRECTORY, delete_scratch_files
from litmine.store.snapshot import Snapshot
from litmine.store.task_cache import TaskResult
from litmine.store.transaction import ArtifactTransaction
from litmine.training.devices import Device

_MAX_ATTEMPTS = 3


class SearchObjective(Protocol):
    @property
    def inputs(self) -> list[Input]:
        """The inputs that determine the scores. Their fingerprints are part of each trial's key."""

    def compute_final_metrics(self, vectors: Artifact) -> dict[str, float]:
        """Return the metrics of trained `vectors`. Trials are ranked by the `score` metric."""

    def compute_interim_metrics(self, vectors: Vectors) -> dict[str, float] | None:
        """Return the metrics of partly trained `vectors`, or None if they are too expensive."""


class SimilarityObjective:
    """Spearman correlation on the tuning half of rated word pairs.

    With `on_all_pairs`, the score uses all in-vocabulary pairs, as in Chiu et al.
    """

    def __init__(self, benchmarks: OneOrMany[PathLike], *, on_all_pairs: bool = False) -> None:
        benchmarks = to_nonempty_list(benchmarks, "benchmarks")
        self.benchmarks, self.on_all_pairs = [*map(read_word_pairs, benchmarks)], on_all_pairs
        protocol_inputs = [Input(uri="protocol", fingerprint="all pairs")] if on_all_pairs else []
        self.inputs = [*map(fingerprint_file_input, benchmarks), *protocol_inputs]

    def compute_final_metrics(self, vectors: Artifact) -> dict[str, float]:
        loaded_vectors = load_vectors(vectors)
        if self.on_all_pairs:
            return self.compute_interim_metrics(loaded_vectors)
        low, high = compute_held_out_interval(loaded_vectors, self.benchmarks)
        return self.compute_interim_metrics(loaded_vectors) | {
            "held_out_low": low,
            "held_out_high": high,
        }

    def compute_interim_metrics(self, vectors: Vectors) -> dict[str, float]:
        scores = average_scores([score_word_pairs(vectors, pairs) for pairs in self.benchmarks])
        if self.on_all_pairs:
            return {"score": scores["spearman"], "coverage": scores["coverage"]}
        split_scores = {"score": scores["spearman_tuning"], "held_out": scores["spearman_held_out"]}
        return {**split_scores, "coverage": scores["coverage"]}


class TrialResult(TaskResult):
    """A trial's result. `key` is a fingerprint of the candidate, the corpus and the objective."""

    settings: EmbedSettings
    status: Literal["running", "finished", "stopped", "failed", "crashed"]
    """`failed` is caused by the trial's settings, `crashed` by its process or storage."""
    metrics: dict[str, float] = {}
    done: float = 0
    """The fraction of training that is complete."""
    seconds: float = 0
    error: str | None = None

    @property
    def score(self) -> float:
        return self.metrics.get("score", float("-inf"))


@dataclass(frozen=True)
class TrialRunner:
    """Trains and scores candidates. It is pickled and sent to the worker that runs a trial."""

    corpus_input: Input
    corpus_fraction: float
    encoded_corpora: dict[bool, EncodedCorpus]
    """Keyed by the `lowercase` setting."""
    objective: SearchObjective
    snapshot: Snapshot
    """The snapshot of the search's transaction."""
    thread_count: int
    device: Device

    def build_spec(self, candidate: EmbedSettings) -> BuildSpec:
        return build_vectors_spec(self.corpus_input, candidate, self.corpus_fraction)

    def compute_trial_key(self, candidate: EmbedSettings) -> str:
        return compute_fingerprint(
            self.build_spec(candidate).key, [item.fingerprint for item in self.objective.inputs]
        )

    def get_vectors_location(self, candidate: EmbedSettings) -> Location:
        return self.snapshot.root / TRIALS_DIRECTORY / self.build_spec(candidate).key

    def delete_vectors(self, candidate: EmbedSettings) -> None:
        root = self.snapshot.root
        delete_scratch_files(root, [self.get_vectors_location(candidate).relative_to(root)])

    def use_vectors[T](
        self,
        candidate: EmbedSettings,
        consume: Callable[[Artifact], T],
        on_epoch_end: EpochCallback | None = None,
    ) -> T:
        """Return `consume(vectors)`, training the vectors of `candidate` unless they are stored.

        Concurrent searches share the trials' directories, so another one may commit or delete
        these vectors at any time. That is retried, unless the other search has itself committed.
        """
        location, attempts = self.get_vectors_location(candidate), count(1)
        while True:
            vectors = None
            try:
                return consume(vectors := self._train_vectors(candidate, on_epoch_end))
            except (LitmineError, OSError) as error:
                self.snapshot.raise_if_stale()
                is_unreadable = isinstance(error, StorageError | FileNotFoundError)
                is_deleted = vectors is not None and Artifact.open_if_exists(location) is None
                is_transient = is_unreadable or is_deleted or isinstance(error, ConflictError)
                if not is_transient or next(attempts) == _MAX_ATTEMPTS:
                    raise
                if is_unreadable:
                    (location / MANIFEST).delete()  # it may refer to deleted files

    def _train_vectors(
        self, candidate: EmbedSettings, on_epoch_end: EpochCallback | None
    ) -> Artifact:
        location, spec = self.get_vectors_location(candidate), self.build_spec(candidate)
        # `delete_vectors` deletes the claim, yet can leave a user's or a concurrent run's files.
        (location / KIND_MARKER).write(spec.kind.encode())
        transaction = ArtifactTransaction(location, spec)
        device = self.device if candidate.algorithm in GPU_ALGORITHMS else "cpu"
        settings = candidate.model_copy(update={"threads": self.thread_count, "device": device})
        encoded_corpus = self.encoded_corpora[candidate.lowercase]
        return transaction.previous or train_vectors(
            encoded_corpus, transaction, settings, on_epoch_end=on_epoch_end
        )

    def run_trial(self, candidate: EmbedSettings, report: Callable[[TrialResult], None]) -> None:
        """Run a trial, calling `report` after each epoch and last as `finished` or `failed`."""
        start_time = time.perf_counter()

        def report_result(**fields: Any) -> None:
            seconds = time.perf_counter() - start_time
            report(
                TrialResult(
                    key=self.compute_trial_key(candidate),
                    settings=candidate,
                    seconds=seconds,
                    **fields,
                )
            )

        def report_epoch(completed_fraction: float, vectors: Vectors) -> None:
            if metrics := self.objective.compute_interim_metrics(vectors):
                report_result(status="running", metrics=metrics, done=completed_fraction)

        try:
            metrics = self.use_vectors(
                candidate, self.objective.compute_final_metrics, report_epoch
            )
        except StorageError, ConflictError:
            raise
        except LitmineError as error:
            report_result(status="failed", error=str(error))
        else:
            report_result(status="finished", metrics=metrics, done=1)
