"""The entry point of each trial process. Its imports are minimal, to keep start-up fast."""

import logging
from collections.abc import Mapping
from typing import Any

from ray import tune
from ray.tune.trainable import wrap_function

from litmine.embeddings.search.trial import TrialResult, TrialRunner
from litmine.embeddings.settings import EmbedSettings
from litmine_jobs.cluster_settings import prepare_worker

log = logging.getLogger("litmine")


def build_trainable(
    trials: TrialRunner, resources: Mapping[str, float], *, show_trial_name: bool
) -> type:
    """Return a Tune trainable that reserves `resources` and runs one of `trials`."""
    function = tune.with_resources(tune.with_parameters(_run_trial, trials=trials), dict(resources))

    class Trial(wrap_function(function)):  # type: ignore[misc]
        def __repr__(self) -> str:  # the dashboard reads this once, at actor start-up
            return str(self.trial_name) if show_trial_name else "trials (see the log for names)"

    Trial.__qualname__ = "Trial"
    return Trial


def _run_trial(config: dict[str, Any], trials: TrialRunner) -> None:
    def report_result(result: TrialResult) -> None:
        log.info(
            "%.0f%% trained: %s", 100 * result.done, result.error or f"score {result.score:.4f}"
        )
        metadata = {"completed_fraction": result.done, "result": result.model_dump_json()}
        tune.report(result.metrics | metadata)

    prepare_worker()
    log.info("Trial %s", tune.get_context().get_trial_name())
    trials.run_trial(EmbedSettings(**config), report_result)
