"""The base class of searchers, which suggest candidate settings and record trial results.

Each result is written to the task cache when its trial ends. A candidate with a cached result is
not trained again, so a search resumes after an interruption or with a larger budget.
"""

import logging
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable

from litmine.embeddings.search.settings import TrialSettings
from litmine.embeddings.search.trial import TrialResult, TrialRunner
from litmine.embeddings.settings import EmbedSettings
from litmine.errors import LitmineError
from litmine.store.manifest import File
from litmine.store.task_cache import TaskCache
from litmine.store.transaction import ArtifactTransaction

log = logging.getLogger(__name__)


class TrialSearcher(ABC):
    early_stopping = False

    def __init__(
        self, settings: TrialSettings, runner: TrialRunner, transaction: ArtifactTransaction
    ) -> None:
        self.settings, self.runner, self._transaction = settings, runner, transaction
        self.results: dict[EmbedSettings, TrialResult] = {}
        self.started_candidates: set[EmbedSettings] = set()
        self.resumed_count = 0
        self.cache = TaskCache(transaction, TrialResult)
        self._has_conflict = False

    @property
    @abstractmethod
    def is_finished(self) -> bool:
        """Whether no candidate remains to be started, whatever the running trials score."""

    @abstractmethod
    def suggest_candidate(self) -> EmbedSettings | None:
        """Return the next candidate, or None if none is available until a running trial ends."""

    @abstractmethod
    def format_trial_name(self, candidate: EmbedSettings) -> str:
        """Return the label of `candidate` in logs and in Ray's dashboard."""

    def is_eligible(self, result: TrialResult) -> bool:
        """Return whether the finished trial `result` may become `best_result`."""
        return True

    def add_result(self, result: TrialResult) -> None:
        """Add `result` to the in-memory state. `record_result` also stores it."""
        self.results[result.settings] = result
        self.started_candidates.add(result.settings)

    def run_search(self, schedule: Callable[[TrialSearcher], None]) -> None:
        """Run the remaining trials with `schedule`. Raise `LitmineError` if none has finished."""
        with self._transaction.time_step("trials"):
            if not self.is_finished and self.has_budget:
                schedule(self)
            if self.best_result is None:
                errors = (result.error for result in self.results.values() if result.error)
                cause = next(errors, "Increase --max-trials or --max-hours.")
                raise LitmineError(f"No trial finished. {cause}")

    @property
    def has_budget(self) -> bool:
        if self._has_conflict:
            return False
        return (
            self.settings.max_trials is None
            or len(self.started_candidates) < self.settings.max_trials
        )

    @property
    def best_result(self) -> TrialResult | None:
        eligible_results = (
            result
            for result in self.results.values()
            if result.status == "finished" and self.is_eligible(result)
        )
        return max(eligible_results, key=lambda result: (result.score, result.key), default=None)

    def claim_candidate(self, candidates: Iterable[EmbedSettings]) -> EmbedSettings | None:
        """Mark the first unstarted candidate as started and return it, if the budget allows."""
        unstarted = (
            (candidate for candidate in candidates if candidate not in self.started_candidates)
            if self.has_budget
            else iter(())
        )
        if candidate := next(unstarted, None):
            self.started_candidates.add(candidate)
        return candidate

    def restore_result(self, candidate: EmbedSettings) -> TrialResult | None:
        """Add and return the cached result of `candidate`, or None if absent or already added."""
        if candidate in self.results:
            return None
        if result := self.cache.results.get(self.runner.compute_trial_key(candidate)):
            self.resumed_count += 1
            self.add_result(result)
        return result

    def get_record_files(self) -> list[File]:
        """Return the completion records of the trials in `results`."""
        return self.cache.get_record_files(
            result.key for result in self.results.values() if not result.error
        )

    def record_result(self, result: TrialResult) -> None:
        """Record a trial's last result, and delete all vectors but those of the best trial.

        A result with an error is not cached, so that a later run retries its candidate.
        """
        if result.status == "running":
            result = result.model_copy(update={"status": "stopped"})
        if not result.error:
            self.cache.store_result(result)
        # A concurrent commit deletes the encoded corpus, so every later trial would crash.
        self._has_conflict = self._transaction.snapshot.is_stale()
        previous_best = self.best_result
        self.add_result(result)
        for compared_result in (previous_best, result):
            if compared_result and compared_result != self.best_result:
                self.runner.delete_vectors(compared_result.settings)
        outcome = result.error or f"score {result.score:.4f} in {result.seconds:.0f} s"
        trial_name = self.format_trial_name(result.settings)
        log.info("Trial %d, %s: %s, %s", len(self.results), trial_name, result.status, outcome)
