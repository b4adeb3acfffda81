"""The results of a context search, as a table (the paper's Table 2) and as a plot."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

import pyarrow as pa
from matplotlib.figure import Figure

from litmine.embeddings.search.trial import TrialResult
from litmine.verbs.beam_search import BagSet, BeamState

_KEPT_COLOR, _DROPPED_COLOR, _BEST_COLOR = "#0072b2", "#a0a0a0", "#d55e00"


def _find_best_bags(results: Mapping[BagSet, TrialResult]) -> BagSet:
    """Return the highest-scoring set, excluding the bag-of-words baseline `()`."""
    return max(filter(None, results), key=lambda bags: (results[bags].score, results[bags].key))


def build_context_leaderboard(
    results: Mapping[BagSet, TrialResult], dependency_bags: BagSet, beam: BeamState
) -> pa.Table:
    """Return one row per trial: the baselines first, then by descending size and score."""
    roles = defaultdict[BagSet, list[str]](list)
    for bags, role in (((), "BOW"), (dependency_bags, "DEP-ALL"), (beam.pool, "POOL-ALL")):
        if bags is not None:
            roles[bags].append(role)
    roles[_find_best_bags(results)].append("best")
    row_order = [*roles][:-1] + sorted(results, key=lambda bags: (-len(bags), -results[bags].score))
    metric_names = dict.fromkeys(name for result in results.values() for name in result.metrics)
    return pa.Table.from_pylist(
        [
            {"role": ", ".join(roles[bags]), "bags": "+".join(bags) or "window of 5"}
            | {name: result.metrics.get(name) for name in metric_names}
            | {"seconds": round(result.seconds, 1), "error": result.error}
            for bags in dict.fromkeys(row_order)
            if (result := results.get(bags))
        ]
    )


def plot_context_search(
    results: Mapping[BagSet, TrialResult], beam: BeamState, threshold: float, path: Path
) -> None:
    """Write a PNG of the individual bags' scores (left) and the beam search's steps (right).

    A step that improves the score is labelled with the bag that it removes.
    """
    scores = {bags: result.score for bags, result in results.items() if result.metrics}
    figure = Figure(figsize=(11, 5.5), layout="constrained")
    bag_axes, beam_axes = figure.subplots(1, 2, width_ratios=(1, 2.2))
    singletons = sorted((bags for bags in scores if len(bags) == 1), key=scores.__getitem__)
    colors = [_KEPT_COLOR if scores[bags] >= threshold else _DROPPED_COLOR for bags in singletons]
    bag_axes.barh(
        [bags[0] for bags in singletons], [scores[bags] for bags in singletons], color=colors
    )
    bag_axes.axvline(threshold, color="black", linestyle=":")
    bag_axes.set(title="Each bag alone", xlabel="Spearman")

    for parent, child, is_improvement in (
        step for step in beam.steps if {step.parent, step.child} <= scores.keys()
    ):
        coordinates = [len(parent), len(child)], [scores[parent], scores[child]]
        beam_axes.plot(
            *coordinates,
            color=_KEPT_COLOR if is_improvement else _DROPPED_COLOR,
            linewidth=1.5 if is_improvement else 0.5,
            marker=".",
        )
    for child, parent in {
        step.child: step.parent for step in beam.steps if step.is_improvement
    }.items():
        label = f" \u2212{({*parent} - {*child}).pop()}"
        beam_axes.annotate(label, (len(child), scores[child]), fontsize=8, va="center")
    best_bags = _find_best_bags(results)
    beam_axes.scatter(
        len(best_bags),
        scores[best_bags],
        color=_BEST_COLOR,
        zorder=3,
        label=f"best: {'+'.join(best_bags)}",
    )
    if () in scores:
        beam_axes.axhline(scores[()], color="black", linestyle=":", label="BOW")
    beam_axes.xaxis.get_major_locator().set_params(integer=True)
    beam_axes.invert_xaxis()
    beam_axes.set(title="From the pool, a bag at a time", xlabel="bags", ylabel="Spearman")
    beam_axes.legend(loc="lower left", frameon=False, fontsize=8)
    figure.savefig(path, format="png", dpi=120)
