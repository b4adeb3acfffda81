"""Ray Tune schedules trials and stops them early. litmine's searcher suggests them."""

import sys
import tempfile
from contextlib import redirect_stdout
from typing import Any

import ray
from ray import tune
from ray.tune.schedulers import ASHAScheduler

from litmine.embeddings.search.searcher import TrialSearcher
from litmine.embeddings.search.trial import TrialResult
from litmine.embeddings.settings import EmbedSettings
from litmine.errors import LitmineError
from litmine_jobs.environment import override_environment
from litmine_jobs.tune.worker import build_trainable

_CRASH_MESSAGE = "The trial's process died or lost its storage 3 times. Rerun to retry it."
_TUNE_ENVIRONMENT = {
    # An interrupted search must raise, not return as if it had finished.
    "TUNE_DISABLE_SIGINT_HANDLER": "1",
    "TUNE_DISABLE_STRICT_METRIC_CHECKING": "1",
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_GLOBAL_CHECKPOINT_S": "1000000",
}


class _SearcherAdapter(tune.search.Searcher):
    """Adapts litmine's searcher to Tune's `Searcher` interface."""

    def __init__(self, searcher: TrialSearcher) -> None:
        super().__init__(metric="score", mode="max")
        self.trial_searcher = searcher  # Tune would unwrap an attribute named `searcher`
        self.running_candidates: dict[str, EmbedSettings] = {}

    def suggest(self, trial_id: str) -> Any:
        if (candidate := self.trial_searcher.suggest_candidate()) is None:
            return (
                None
                if self.running_candidates and not self.trial_searcher.is_finished
                else self.FINISHED
            )
        self.running_candidates[trial_id] = candidate
        return candidate.model_dump(exclude_none=True)

    def on_trial_complete(
        self, trial_id: str, result: dict[str, Any] | None = None, error: bool = False
    ) -> None:
        candidate = self.running_candidates.pop(trial_id)
        if result and "result" in result and not error:
            self.trial_searcher.record_result(TrialResult.model_validate_json(result["result"]))
        elif error:
            key = self.trial_searcher.runner.compute_trial_key(candidate)
            self.trial_searcher.record_result(
                TrialResult(key=key, settings=candidate, status="crashed", error=_CRASH_MESSAGE)
            )

    def save(self, checkpoint_path: str) -> None:
        """Do nothing: litmine's searcher stores the state that resumption needs."""


def run_tuner(searcher: TrialSearcher, *, is_local: bool, reuse_actors: bool) -> None:
    """Run trials until `searcher` has no more candidates, or `max_hours` has elapsed.

    With `reuse_actors`, trials share processes. That saves seconds per trial, but trial names then
    appear only in the logs, not in the dashboard's actor list.
    """
    settings = searcher.settings
    trial_resources = {"CPU": settings.cpus_per_trial, "GPU": settings.effective_gpus_per_trial}
    cluster_resources = ray.cluster_resources()
    if is_local and any(
        amount > cluster_resources.get(resource, 0) for resource, amount in trial_resources.items()
    ):
        raise LitmineError(
            f"Each trial requests {trial_resources}, which exceeds this machine's resources."
        )
    # By default, Tune starts the trials' processes sequentially.
    max_pending_trials = str(
        max(1, int(cluster_resources.get("CPU", 0)) // settings.cpus_per_trial)
    )
    scheduler = ASHAScheduler(
        time_attr="completed_fraction", grace_period=0.33, reduction_factor=2, max_t=1.1
    )

    def get_trial_name(trial: Any) -> str:
        return searcher.format_trial_name(EmbedSettings(**trial.config))

    with (
        tempfile.TemporaryDirectory(
            prefix="litmine-", ignore_cleanup_errors=True
        ) as storage_directory,
        override_environment(**_TUNE_ENVIRONMENT, TUNE_MAX_PENDING_TRIALS_PG=max_pending_trials),
        redirect_stdout(sys.stderr),  # Tune prints even with verbose=0
    ):
        tune.Tuner(
            build_trainable(searcher.runner, trial_resources, show_trial_name=not reuse_actors),
            tune_config=tune.TuneConfig(
                metric="score",
                mode="max",
                search_alg=_SearcherAdapter(searcher),
                scheduler=scheduler if searcher.early_stopping else None,
                num_samples=-1,
                time_budget_s=settings.max_hours and settings.max_hours * 3600,
                reuse_actors=reuse_actors,
                trial_name_creator=get_trial_name,
                trial_dirname_creator=lambda trial: trial.trial_id,
            ),
            run_config=tune.RunConfig(
                name="litmine-search",
                storage_path=storage_directory,
                verbose=0,
                failure_config=tune.FailureConfig(max_failures=2),
            ),
        ).fit()
