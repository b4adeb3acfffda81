from functools import partial
from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

import litmine
from litmine.errors import LitmineError
from litmine.verbs.beam_search import compute_beam_state
from litmine.verbs.context_search import search_contexts
from litmine.verbs.settings import ContextSettings
from tests.support import run_trials_sequentially

BAG_SETS = [bags for size in range(1, 5) for bags in combinations("abcd", size)]


@given(st.lists(st.floats(0, 1), min_size=len(BAG_SETS), max_size=len(BAG_SETS)))
def test_beam_search_expands_only_sets_that_outscore_their_parent(values):
    true_scores, scores = dict(zip(BAG_SETS, values, strict=True)), {}
    while pending := (beam := compute_beam_state("abcd", 0.2, scores)).pending:
        assert not scores.keys() & pending
        scores |= {bags: true_scores[bags] for bags in pending}

    def collect_expected_sets(bags):
        children = list(combinations(bags, len(bags) - 1)) if len(bags) > 1 else []
        return {bags, *children}.union(
            *(
                collect_expected_sets(child)
                for child in children
                if true_scores[child] > true_scores[bags]
            )
        )

    assert beam.pool == tuple(bag for bag in "abcd" if true_scores[bag,] >= 0.2)
    assert scores.keys() == {*BAG_SETS[:4], *collect_expected_sets(beam.pool)} - {()}


def test_search_contexts_resumes_without_retraining(sample, sample_pairs, tmp_path):
    def run_search(limit=None, **overrides):
        settings = ContextSettings(
            dim=8, epochs=2, sample=0, bags=["obj", "prep", "subj", "window"], **overrides
        )
        schedule = partial(
            run_trials_sequentially, started_candidates=trained_candidates, limit=limit
        )
        return search_contexts(
            sample_pairs, tmp_path, [sample / "lemmas.tsv"], settings, schedule=schedule
        )

    trained_candidates = []
    with pytest.raises(KeyboardInterrupt):
        run_search(limit=3)
    with pytest.raises(LitmineError, match=r"No bag scores 1\.0 alone.*lower --threshold"):
        run_search(threshold=1)
    incomplete = run_search(threshold=-1, max_trials=7).manifest
    assert incomplete.state["complete"] is incomplete.metrics["complete"] is False
    artifact = run_search(threshold=-1)
    assert artifact.manifest.state == {"complete": True, "pool": ["obj", "prep", "subj", "window"]}
    assert artifact.manifest.metrics["complete"] is True
    assert "pool" not in artifact.manifest.metrics
    assert run_search(threshold=-1).manifest.version == artifact.manifest.version
    rows = artifact.table("leaderboard").to_pylist()
    assert len(trained_candidates) == len(set(trained_candidates)) == len(rows) >= 10
    assert [row["role"].partition(",")[0] for row in rows[:3]] == ["BOW", "DEP-ALL", "POOL-ALL"]
    (best_row,) = (row for row in rows if "best" in row["role"])
    assert best_row["score"] == max(row["score"] for row in rows[1:])
    assert best_row["held_out_low"] <= best_row["held_out"] <= best_row["held_out_high"]
    assert (
        litmine.evaluate(tmp_path, [sample / "lemmas.tsv"])["spearman_held_out"]
        == best_row["held_out"]
    )

    paper_metrics = run_search(threshold=-1, protocol="paper").manifest.metrics
    assert paper_metrics["score"] == litmine.evaluate(tmp_path, [sample / "lemmas.tsv"])["spearman"]
    assert "held_out" not in paper_metrics


@given(st.randoms(use_true_random=True))
def test_default_beam_is_quadratic_when_every_subset_beats_its_parent(rng):
    bags, scores, width = "abcdefghijklmno", {}, ContextSettings().beam_width
    while pending := compute_beam_state(bags, 0, scores, width).pending:
        scores |= {bag_set: 1 - (len(bag_set) + rng.random() / 2) / 20 for bag_set in pending}
    assert len(bags) * 2 < len(scores) <= len(bags) ** 2 + len(bags)
    assert ContextSettings(protocol="paper").beam_width is None
