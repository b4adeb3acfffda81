"""`litmine search contexts`: find the set of context bags whose vectors score highest."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import override

from litmine.embeddings.pair_dataset import encode_pairs
from litmine.embeddings.search.run import begin_search, commit_search, find_up_to_date_search
from litmine.embeddings.search.searcher import TrialSearcher
from litmine.embeddings.search.trial import SimilarityObjective, TrialResult, TrialRunner
from litmine.embeddings.settings import EmbedSettings
from litmine.errors import LitmineError
from litmine.store.artifact import Artifact
from litmine.store.location import PathLike
from litmine.store.transaction import ArtifactTransaction
from litmine.syntax.bags import WINDOW_BAG
from litmine.syntax.pair_store import ContextPairs
from litmine.verbs.beam_search import BagSet, BeamState, compute_beam_state
from litmine.verbs.context_report import build_context_leaderboard, plot_context_search
from litmine.verbs.settings import ContextSettings

BAG_OF_WORDS: BagSet = ()
"""Stands for the skip-gram baseline, which uses no context bags."""


class ContextSearcher(TrialSearcher):
    """Suggests all candidates of a beam search level, so that they can run in parallel.

    A cached result is restored only when the beam search reaches its candidate.
    """

    def __init__(
        self,
        settings: ContextSettings,
        bags: BagSet,
        dependency_bags: BagSet,
        runner: TrialRunner,
        transaction: ArtifactTransaction,
    ) -> None:
        super().__init__(settings, runner, transaction)
        self._settings, self._bags, self.dependency_bags = settings, bags, dependency_bags

    def _find_result(self, bags: BagSet) -> TrialResult | None:
        candidate = self._settings.build_embed_settings(bags)
        return self.results.get(candidate) or self.restore_result(candidate)

    def advance_beam(self) -> BeamState:
        """Return the beam's state after restoring every cached result that it reaches."""
        while True:
            scores = {
                candidate.bags: result.score
                for candidate, result in self.results.items()
                if candidate.bags
            }
            beam = compute_beam_state(
                self._bags, self._settings.threshold, scores, self._settings.beam_width
            )
            if not [bags for bags in beam.pending if self._find_result(bags)]:
                return beam

    def _list_pending_candidates(self) -> list[EmbedSettings]:
        """Return the candidates without a result. The baselines train longest, so are first."""
        pending = [self.dependency_bags, BAG_OF_WORDS, *self.advance_beam().pending]
        return [
            self._settings.build_embed_settings(bags)
            for bags in pending
            if not self._find_result(bags)
        ]

    @property
    @override
    def is_finished(self) -> bool:
        return not self._list_pending_candidates()

    @override
    def suggest_candidate(self) -> EmbedSettings | None:
        return self.claim_candidate(self._list_pending_candidates())

    @override
    def is_eligible(self, result: TrialResult) -> bool:
        return bool(result.settings.bags)

    @override
    def format_trial_name(self, candidate: EmbedSettings) -> str:
        return "+".join(candidate.bags or ["BOW"])


def search_contexts(
    source: PathLike,
    out: PathLike,
    benchmarks: Sequence[PathLike],
    settings: ContextSettings | None = None,
    *,
    schedule: Callable[[TrialSearcher], None],
) -> Artifact:
    """Search the context bags of the pairs `source` for the best score on `benchmarks`.

    `schedule` runs a searcher's trials. `litmine_jobs.tune.run_trials` does so on Ray Tune.
    """
    settings, pairs = settings or ContextSettings(), ContextPairs.open(source)
    is_paper_protocol = settings.protocol == "paper"
    bags = pairs.resolve_bags(
        settings.bags or [*pairs.bags, *([] if is_paper_protocol else [WINDOW_BAG])]
    )
    objective = SimilarityObjective(benchmarks, on_all_pairs=is_paper_protocol)
    pairs_input = pairs.artifact.to_input()
    transaction = begin_search(out, settings, [pairs_input, *objective.inputs])
    if (previous := find_up_to_date_search(transaction)) and previous.manifest.state["complete"]:
        return previous
    with transaction.time_step("encode"):
        fraction, scratch_store = settings.corpus_fraction, transaction.scratch_files
        encoded_pairs = encode_pairs(
            pairs, scratch_store, [*pairs.bags, WINDOW_BAG], settings.min_count, fraction
        )
    thread_count, device = settings.cpus_per_trial, settings.device
    runner = TrialRunner(
        pairs_input,
        fraction,
        {False: encoded_pairs},
        objective,
        transaction.snapshot,
        thread_count,
        device,
    )
    searcher = ContextSearcher(settings, bags, pairs.resolve_bags([]), runner, transaction)
    searcher.run_search(schedule)

    beam = searcher.advance_beam()
    results = {
        candidate.bags or BAG_OF_WORDS: result for candidate, result in searcher.results.items()
    }
    if beam.pool == ():
        best_bag = max(bags, key=lambda bag: results[bag,].score)
        raise LitmineError(
            f"No bag scores {settings.threshold} alone, so the search pool is empty. The best is "
            f"{best_bag}, with score {results[best_bag,].score:.3f} and "
            f"{results[best_bag,].metrics.get('coverage', 0):.0%} "
            "pair coverage. Use a larger corpus, or lower --threshold: the scores are cached."
        )
    leaderboard = build_context_leaderboard(results, searcher.dependency_bags, beam)
    write_plot = partial(plot_context_search, results, beam, settings.threshold)
    state = {"pool": list(beam.pool or ()), "complete": searcher.is_finished}
    # `metrics.complete` is documented for users. Commands read only `state`.
    metrics = {"complete": state["complete"]}
    return commit_search(transaction, searcher, leaderboard, write_plot, metrics, state)
