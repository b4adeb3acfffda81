"""`litmine search embeddings`, and the commit logic that it shares with the context search."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa

from litmine.embeddings.dataset import TextSource, encode_corpus, open_text
from litmine.embeddings.formats import BEST_DIRECTORY
from litmine.embeddings.search.leaderboard import build_leaderboard, plot_leaderboard
from litmine.embeddings.search.searcher import TrialSearcher
from litmine.embeddings.search.settings import SearchSettings, TrialSettings
from litmine.embeddings.search.space import SpaceSearcher
from litmine.embeddings.search.trial import SearchObjective, TrialRunner
from litmine.embeddings.settings import EmbedSettings
from litmine.store.artifact import Artifact
from litmine.store.location import PathLike
from litmine.store.manifest import BuildSpec, File, Input, Manifest
from litmine.store.transaction import ArtifactTransaction

STAGE_VERSION = 1


def search_embeddings(
    source: PathLike | TextSource,
    out: PathLike,
    objective: SearchObjective,
    settings: SearchSettings,
    *,
    schedule: Callable[[TrialSearcher], None],
) -> Artifact:
    """Search `settings.space` for the vectors that maximize `objective`, and commit to `out`.

    `schedule` runs a searcher's trials. `litmine_jobs.tune.run_trials` does so on Ray Tune.
    """
    corpus = open_text(source)
    corpus_input = corpus.artifact.to_input()
    transaction = begin_search(out, settings, [corpus_input, *objective.inputs])
    if up_to_date_search := find_up_to_date_search(transaction):
        return up_to_date_search

    grid, fraction = settings.build_grid(), settings.corpus_fraction
    min_count = min(candidate.min_count for candidate in grid)
    with transaction.time_step("encode"):
        encoded_corpora = {
            lowercase: encode_corpus(
                corpus, transaction.scratch_files, min_count, lowercase, fraction
            )
            for lowercase in {candidate.lowercase for candidate in grid}
        }
    thread_count = settings.cpus_per_trial
    runner = TrialRunner(
        corpus_input,
        fraction,
        encoded_corpora,
        objective,
        transaction.snapshot,
        thread_count,
        settings.device,
    )
    searcher = SpaceSearcher(settings, runner, transaction)
    searcher.run_search(schedule)
    varied_settings = [name for name, values in settings.space.items() if len(values) > 1]
    leaderboard = build_leaderboard(searcher.results.values(), varied_settings)
    write_plot = partial(plot_leaderboard, leaderboard, varied_settings)
    return commit_search(transaction, searcher, leaderboard, write_plot, {}, {})


def begin_search(
    out: PathLike, settings: TrialSettings, inputs: list[Input]
) -> ArtifactTransaction:
    """Open a transaction on `out`. Resource settings are excluded from the build spec's key."""
    unkeyed_settings = "cpus_per_trial", "gpus_per_trial", "device"
    return ArtifactTransaction(
        out,
        BuildSpec(
            "search", STAGE_VERSION, settings.model_dump(mode="json"), inputs, unkeyed_settings
        ),
    )


def find_up_to_date_search(transaction: ArtifactTransaction) -> Artifact | None:
    """Return the latest version, or None if it is out of date or has crashed trials."""
    crash_count = transaction.previous and transaction.previous.manifest.counts.get("crashed")
    return None if crash_count else transaction.get_up_to_date_artifact()


def commit_search(
    transaction: ArtifactTransaction,
    searcher: TrialSearcher,
    leaderboard: pa.Table,
    write_plot: Callable[[Path], None],
    extra_metrics: dict[str, Any],
    state: dict[str, Any],
) -> Artifact:
    """Commit the best vectors, then the search artifact with its leaderboard and plot."""
    best_result, runner = searcher.best_result, searcher.runner
    assert best_result is not None
    with transaction.snapshot.detect_conflict():
        best_vectors = _commit_best_vectors(runner, best_result.settings)
    status_counts = Counter[str](result.status for result in searcher.results.values())
    return transaction.commit(
        {
            "leaderboard": transaction.files.put_table("leaderboard.parquet", leaderboard),
            "plot": transaction.files.put_file("leaderboard.png", write_plot),
        },
        counts={
            "trials": len(leaderboard),
            **status_counts,
            "resumed": searcher.resumed_count,
            "best_version": best_vectors.manifest.version,
        },
        metrics={
            **best_result.metrics,
            "best": best_result.settings.model_dump(mode="json", exclude_none=True),
            **extra_metrics,
        },
        state=state,
        inventory=searcher.get_record_files(),
    )


def _commit_best_vectors(runner: TrialRunner, candidate: EmbedSettings) -> Artifact:
    """Copy the vectors of `candidate` to `best/`. If they were deleted, they are trained again."""
    transaction = ArtifactTransaction(
        runner.snapshot.root / BEST_DIRECTORY, runner.build_spec(candidate)
    )
    if up_to_date_vectors := transaction.get_up_to_date_artifact():
        return up_to_date_vectors

    def copy_files(vectors: Artifact) -> tuple[Manifest, dict[str, File]]:
        source_files = vectors.manifest.files.items()
        return vectors.manifest, {
            name: transaction.files.copy_file(file, vectors.files) for name, file in source_files
        }

    # The driver may have no GPU.
    manifest, files = replace(runner, device="auto").use_vectors(candidate, copy_files)
    # A stale search must not replace the `best/` that a concurrent writer committed.
    runner.snapshot.raise_if_stale()
    return transaction.commit(
        files, counts=manifest.counts, metrics=manifest.metrics, state=manifest.state
    )
