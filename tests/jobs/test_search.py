import os
import signal
from functools import partial

import pytest

import litmine
from litmine.classifiers.objective import PpiObjective
from litmine.embeddings.search.run import search_embeddings
from litmine.embeddings.search.settings import SearchSettings
from litmine.embeddings.search.trial import SimilarityObjective, TrialResult
from litmine.errors import ConflictError
from litmine.store.manifest import BuildSpec
from litmine.store.prune import PruneSettings
from litmine.store.transaction import ArtifactTransaction
from litmine_jobs.ray_runtime import ray_cluster
from litmine_jobs.tune import run_trials
from tests.support import run_litmine_json, run_trials_sequentially, trace_sockets


def test_grid_search_on_s3_tolerates_failed_trials_and_stores_vectors(
    sample, sample_corpus, bucket, tmp_path
):
    benchmark = sample / "similarity.tsv"
    space_flags = "--dim 10 --sample 1e-3 --alpha 0.025 1e9 --min-count 5 2000 --strategy grid --no-early-stopping"
    with trace_sockets(tmp_path) as tracer:
        arguments = sample_corpus, "--benchmark", benchmark, "--out", bucket, *space_flags.split()
        manifest = run_litmine_json("search", "embeddings", *arguments, command_prefix=tracer)
    assert (manifest["counts"]["finished"], manifest["counts"]["failed"]) == (2, 2)
    first_row, second_row, failed_row, _ = (
        litmine.Artifact.open(bucket).table("leaderboard").to_pylist()
    )
    assert (first_row["min_count"], first_row["coverage"]) == (5, 1)
    assert second_row["coverage"] < 0.5
    assert "diverged" in failed_row["error"]
    for vectors_uri in (bucket, f"{bucket}/best"):
        assert litmine.evaluate(vectors_uri, [benchmark])["spearman_tuning"] == first_row["score"]


def test_search_applies_early_stopping_and_max_hours(sample, sample_corpus, tmp_path):
    def run_search(**overrides):
        settings = SearchSettings(dim=[10], sample=[1e-3], strategy="grid", **overrides)
        objective = SimilarityObjective([sample / "similarity.tsv"])
        return search_embeddings(
            sample_corpus, tmp_path, objective, settings, schedule=run_trials
        ).manifest

    with ray_cluster(None):
        early_stopped = run_search(alpha=[0.025, 0.03, 1e-7, 2e-7, 3e-7], epochs=[12])
        timed_out = run_search(
            alpha=[early_stopped.metrics["best"]["alpha"]],
            epochs=[12, 10**6],
            max_hours=0.001,
            early_stopping=False,
        )
    assert early_stopped.counts["stopped"] >= 1
    assert early_stopped.metrics["best"]["alpha"] > 0.01
    assert (timed_out.counts["finished"], timed_out.metrics) == (1, early_stopped.metrics)


def test_killed_trial_resumes_from_checkpoint(sample, sample_corpus, tmp_path):
    class SelfKillingObjective(SimilarityObjective):
        def compute_interim_metrics(self, vectors):
            with (tmp_path / "reports").open("a") as reports:
                reports.write("x")
            if (tmp_path / "reports").read_text() == "xx":
                os.kill(os.getpid(), signal.SIGKILL)
            return super().compute_interim_metrics(vectors)

    def run_search(out, objective_class, schedule):
        settings = SearchSettings(dim=[10], sample=[1e-3], epochs=[4], early_stopping=False)
        objective = objective_class([sample / "similarity.tsv"])
        return search_embeddings(
            sample_corpus, out, objective, settings, schedule=schedule
        ).manifest

    resumed = run_search(tmp_path / "killed", SelfKillingObjective, run_trials)
    assert (tmp_path / "reports").read_text() == "x" * 4, "each epoch is trained once"
    assert (
        resumed.metrics
        == run_search(
            tmp_path / "uninterrupted",
            SimilarityObjective,
            partial(run_trials_sequentially, started_candidates=[]),
        ).metrics
    )


def test_ray_search_raises_conflict_error_after_concurrent_commit(sample, sample_corpus, tmp_path):
    searchers = []

    def schedule(searcher):
        searchers.append(searcher)
        ArtifactTransaction(tmp_path, BuildSpec("search", 0, {}, [])).commit({})
        litmine.prune(tmp_path, PruneSettings(grace_hours=0))
        run_trials(searcher)

    settings = SearchSettings(dim=list(range(8, 208)), epochs=[1], strategy="grid")
    objective = SimilarityObjective([sample / "similarity.tsv"])
    with pytest.raises(ConflictError):
        search_embeddings(sample_corpus, tmp_path, objective, settings, schedule=schedule)
    assert {result.status for result in searchers[0].results.values()} == {"crashed"}
    assert len(searchers[0].started_candidates) < 200


def test_search_retries_crashed_trial_on_next_run(sample, sample_corpus, tmp_path):
    def crash_first_trial(searcher):
        candidate = searcher.suggest_candidate()
        searcher.record_result(
            TrialResult(key="", settings=candidate, status="crashed", error="Process killed.")
        )
        run_trials_sequentially(searcher, [])

    def run_search(schedule):
        settings = SearchSettings(dim=[8, 9], epochs=[1], strategy="grid")
        objective = SimilarityObjective([sample / "similarity.tsv"])
        return search_embeddings(sample_corpus, tmp_path, objective, settings, schedule=schedule)

    assert run_search(crash_first_trial).manifest.counts["finished"] == 1
    assert (
        run_search(
            partial(run_trials_sequentially, started_candidates=(trained_candidates := []))
        ).manifest.counts["finished"]
        == 2
    )
    assert len(trained_candidates) == 1


@pytest.mark.parametrize("strategy", ["grid", "optuna"])
def test_search_resumes_without_retraining(sample, sample_corpus, tmp_path, strategy):
    def run_search(max_trials, limit=None):
        settings = SearchSettings(
            algorithm=["sgns", "glove"],
            dim=[8, 16],
            negative=[2, 3, 4, 5],
            epochs=[1],
            corpus_fraction=0.2,
            strategy=strategy,
            max_trials=max_trials,
        )
        schedule = partial(
            run_trials_sequentially, started_candidates=trained_candidates, limit=limit
        )
        return search_embeddings(
            sample_corpus,
            tmp_path,
            SimilarityObjective([sample / "similarity.tsv"]),
            settings,
            schedule=schedule,
        )

    trained_candidates = []
    with pytest.raises(KeyboardInterrupt):
        run_search(5, limit=3)
    assert run_search(5).manifest.counts["resumed"] == 3
    assert (
        run_search(99).manifest.counts["trials"]
        == len(trained_candidates)
        == len(set(trained_candidates))
        == 10
    )
    corpus_token_count = litmine.Artifact.open(sample_corpus).manifest.counts["tokens"]
    assert litmine.Artifact.open(tmp_path / "best").manifest.counts["tokens"] == pytest.approx(
        corpus_token_count / 5, rel=0.1
    )


def test_search_scores_trials_with_ppi_objective(sample, sample_corpus, tmp_path):
    objective = PpiObjective(
        [sample / "ppi-train.xml"], litmine.PpiSettings(cells=8, epochs=1, members=1)
    )
    schedule = partial(run_trials_sequentially, started_candidates=[])
    artifact = search_embeddings(
        sample_corpus, tmp_path, objective, SearchSettings(dim=[8]), schedule=schedule
    )
    assert 0.2 < artifact.manifest.metrics["score"] <= 1
    assert "f1" in artifact.table("leaderboard").column_names
