"""The results of a hyperparameter search, as a table and as a plot."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import pyarrow as pa
from matplotlib.figure import Figure

from litmine.embeddings.search.trial import TrialResult

_MAX_PLOT_COLUMNS = 4
_COLORS = {"sgns": "#0072b2", "fasttext": "#d55e00", "glove": "#009e73", "elmo": "#cc79a7"}


def build_leaderboard(results: Iterable[TrialResult], varied_settings: Sequence[str]) -> pa.Table:
    """Return one row per trial: finished trials by descending score, then all others."""
    ranked_results = sorted(
        results,
        key=lambda result: (result.status == "finished", result.score, result.key),
        reverse=True,
    )
    metric_names = dict.fromkeys(name for result in ranked_results for name in result.metrics)
    return pa.Table.from_pylist(
        [
            {"rank": rank}
            | {name: result.metrics.get(name) for name in metric_names}
            | {
                name: getattr(result.settings, name)
                for name in dict.fromkeys(["algorithm", *varied_settings])
            }
            | {"status": result.status, "seconds": round(result.seconds, 1), "error": result.error}
            for rank, result in enumerate(ranked_results, 1)
        ]
    )


def plot_leaderboard(leaderboard: pa.Table, varied_settings: Sequence[str], path: Path) -> None:
    """Write a PNG of score against each of `varied_settings`. Stopped trials are drawn hollow."""
    rows = [row for row in leaderboard.to_pylist() if row["score"] is not None]
    varied_settings = varied_settings or ["algorithm"]
    column_count = min(len(varied_settings), _MAX_PLOT_COLUMNS)
    row_count = -(-len(varied_settings) // _MAX_PLOT_COLUMNS)
    figure = Figure(figsize=(1.5 + 3 * column_count, 0.4 + 3 * row_count), layout="constrained")
    subplots = figure.subplots(row_count, column_count, sharey=True, squeeze=False).ravel()
    legend_handles = {}
    for axes, name in zip(subplots, varied_settings, strict=False):
        values = sorted({row[name] for row in rows} - {None})
        for row in (row for row in rows if row[name] is not None):
            color, is_finished = _COLORS[row["algorithm"]], row["status"] == "finished"
            jittered_x = values.index(row[name]) + (row["rank"] % 5 - 2) * 0.04
            marker = axes.scatter(
                jittered_x,
                row["score"],
                edgecolor=color,
                facecolor=color if is_finished else "none",
            )
            legend_handles[row["algorithm"] + ("" if is_finished else ", stopped")] = marker
        axes.set_xticks(range(len(values)), map(str, values))
        axes.set(xlabel=name, xlim=(-0.5, len(values) - 0.5))
        axes.grid(axis="y", alpha=0.3)
    for axes in subplots[len(varied_settings) :]:
        axes.set_visible(False)
    figure.supylabel("score", size="medium")
    figure.legend(
        [legend_handles[label] for label in sorted(legend_handles)],
        sorted(legend_handles),
        loc="outside right upper",
        frameon=False,
    )
    figure.savefig(path, format="png", dpi=120)
