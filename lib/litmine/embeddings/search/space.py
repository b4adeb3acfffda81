"""Grid search and Optuna TPE search over a discrete space of embedding settings."""

from itertools import chain
from typing import override

import optuna

from litmine.embeddings.search.searcher import TrialSearcher
from litmine.embeddings.search.settings import DEFAULT_TRIAL_COUNT, SearchSettings
from litmine.embeddings.search.trial import TrialResult, TrialRunner
from litmine.embeddings.settings import EmbedSettings
from litmine.store.transaction import ArtifactTransaction

_MAX_SAMPLING_ATTEMPTS = 20
"""After this many samples of started candidates, the next candidate is taken in grid order."""


class SpaceSearcher(TrialSearcher):
    def __init__(
        self, settings: SearchSettings, runner: TrialRunner, transaction: ArtifactTransaction
    ) -> None:
        super().__init__(settings, runner, transaction)
        self._settings, self.grid_points = settings, settings.build_grid()
        self.early_stopping = settings.early_stopping
        default_budget = (
            len(self.grid_points) if settings.strategy == "grid" else DEFAULT_TRIAL_COUNT
        )
        self.trial_budget = min(settings.max_trials or default_budget, len(self.grid_points))

        optuna.logging.set_verbosity(optuna.logging.WARNING)
        sampler = optuna.samplers.TPESampler(seed=settings.seed, n_startup_trials=6)
        self._study = optuna.create_study(direction="maximize", sampler=sampler)
        # Optuna samples indices into the sorted values, so that TPE treats numbers as ordinal.
        self._sorted_values = {name: sorted(values) for name, values in settings.space.items()}
        self._distributions: dict[str, optuna.distributions.BaseDistribution] = {
            name: optuna.distributions.CategoricalDistribution(range(len(values)))
            if isinstance(values[0], str)
            else optuna.distributions.IntDistribution(0, len(values) - 1)
            for name, values in self._sorted_values.items()
        }
        for candidate in [result.settings for result in self.cache.results.values()]:
            if candidate in self.grid_points:
                self.restore_result(candidate)

    @property
    @override
    def is_finished(self) -> bool:
        return len(self.started_candidates) >= self.trial_budget

    @override
    def suggest_candidate(self) -> EmbedSettings | None:
        sample_count = _MAX_SAMPLING_ATTEMPTS if self._settings.strategy == "optuna" else 0
        samples = (self._sample_candidate() for _ in range(sample_count))
        return None if self.is_finished else self.claim_candidate(chain(samples, self.grid_points))

    def _sample_candidate(self) -> EmbedSettings:
        trial = self._study.ask(self._distributions)
        # Discard the Optuna trial: `add_result` adds a completed one once the score is known.
        self._study.tell(trial, state=optuna.trial.TrialState.FAIL)
        return self._settings.build_candidate(
            {name: self._sorted_values[name][index] for name, index in trial.params.items()}
        )

    @override
    def format_trial_name(self, candidate: EmbedSettings) -> str:
        varied_settings = [
            name
            for name, values in self._sorted_values.items()
            if len(values) > 1 and name != "algorithm"
        ]
        point = candidate.model_dump(include=set(varied_settings), exclude_none=True)
        return " ".join(
            [candidate.algorithm, *(f"{name}={value}" for name, value in point.items())]
        )

    @override
    def add_result(self, result: TrialResult) -> None:
        super().add_result(result)
        if not result.error:
            point = self.grid_points[result.settings]
            params = {name: self._sorted_values[name].index(value) for name, value in point.items()}
            trial = optuna.create_trial(
                params=params, distributions=self._distributions, value=result.score
            )
            self._study.add_trial(trial)
