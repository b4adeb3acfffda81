"""Run the trials of a search on Ray Tune."""

from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from typing import TYPE_CHECKING

from litmine_jobs.environment import override_environment

if TYPE_CHECKING:
    from litmine.embeddings.search.searcher import TrialSearcher

# Tune's actors have their own runtime environment, so prestarted workers would never be used.
_NO_PRESTART_ENVIRONMENT = {
    "RAY_enable_worker_prestart": "0",
    "RAY_prestart_worker_first_driver": "0",
}


def run_trials(searcher: TrialSearcher, ray_address: str | None = None) -> None:
    from litmine_jobs.ray_runtime import ray_cluster  # noqa: PLC0415 (Ray is slow to import)

    cpus = searcher.settings.cpus_per_trial
    with ThreadPoolExecutor(1) as pool, override_environment(**_NO_PRESTART_ENVIRONMENT):
        # The import takes seconds, so it overlaps with Ray's start-up.
        tuner_import = pool.submit(import_module, "litmine_jobs.tune.tuner")
        with ray_cluster(ray_address, cpus=cpus, dashboard=True) as is_local:
            tuner_import.result().run_tuner(
                searcher, is_local=is_local, reuse_actors=not ray_address
            )
