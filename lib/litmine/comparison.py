"""`litmine compare`: the scores of several artifacts in one table, beside published scores."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pyarrow as pa

from litmine.arguments import OneOrMany, to_nonempty_list
from litmine.errors import InputError
from litmine.store.artifact import Artifact
from litmine.store.location import PathLike
from litmine.store.manifest import BuildSpec
from litmine.store.transaction import ArtifactTransaction

STAGE_VERSION = 1
_SCHEMA = pa.schema(
    dict.fromkeys(["result", "metric"], pa.string())
    | dict.fromkeys(["litmine", "baseline", "published"], pa.float64())
)


def compare(
    results: OneOrMany[PathLike],
    out: PathLike,
    metrics: OneOrMany[str],
    published: Mapping[str, float] | None = None,
) -> Artifact:
    """Tabulate, for each artifact of `results`, the first of `metrics` that it has.

    A row has its artifact's directory name, which is also its key in `published`. A key that
    names no result gets a row of its own.
    """
    artifacts = [Artifact.open(result) for result in to_nonempty_list(results, "results")]
    metrics, published = to_nonempty_list(metrics, "metrics"), dict(published or {})
    settings = {
        "results": [artifact.root.name for artifact in artifacts],
        "metrics": metrics,
        "published": published,
    }
    inputs = [artifact.to_input() for artifact in artifacts]
    transaction = ArtifactTransaction(out, BuildSpec("comparison", STAGE_VERSION, settings, inputs))
    if current := transaction.get_up_to_date_artifact():
        return current
    rows = [
        _build_row(name, scores, metrics) | {"published": published.get(name)}
        for artifact in artifacts
        for name, scores in _iter_named_scores(artifact)
    ]
    names = {row["result"] for row in rows}
    rows += [
        {"result": name, "published": score}
        for name, score in published.items()
        if name not in names
    ]
    table = pa.Table.from_pylist(rows, _SCHEMA)
    files = {
        "comparison": transaction.files.put_table("comparison.parquet", table),
        "markdown": transaction.files.put_file(
            "comparison.md", lambda path: path.write_text(_format_markdown(table))
        ),
    }
    return transaction.commit(files, counts={"rows": len(rows)})


def _iter_named_scores(artifact: Artifact) -> Iterator[tuple[str, Mapping[str, Any]]]:
    """Yield an artifact's metrics, or for a context search, those of each role such as BOW."""
    name, has_leaderboard = artifact.root.name, "leaderboard" in artifact.manifest.files
    if has_leaderboard and "role" in (leaderboard := artifact.table("leaderboard")).column_names:
        for row in leaderboard.to_pylist():
            yield from ((f"{name} {role}", row) for role in row["role"].split(", ") if role)
    else:
        yield name, artifact.manifest.metrics


def _build_row(name: str, scores: Mapping[str, Any], metrics: Sequence[str]) -> dict[str, Any]:
    available = [key for key, value in scores.items() if isinstance(value, int | float)]
    if not (metric := next((metric for metric in metrics if metric in available), None)):
        raise InputError(
            f"{name} has no metric {' or '.join(metrics)}. "
            f"Set --metrics to one of: {', '.join(available) or 'it has none'}."
        )
    baseline = scores.get("baseline", {}).get(metric, scores.get(f"baseline_{metric}"))
    return {"result": name, "metric": metric, "litmine": scores[metric], "baseline": baseline}


def _format_markdown(table: pa.Table) -> str:
    def format_cell(value: str | float | None) -> str:
        return f"{value:.3f}" if isinstance(value, float) else (value or "").replace("|", r"\|")

    rows = [
        table.column_names,
        ["---"] * table.num_columns,
        *([*map(format_cell, row.values())] for row in table.to_pylist()),
    ]
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)
