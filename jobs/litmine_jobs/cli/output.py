"""Format a command's result as text or as JSON."""

import json
from collections.abc import Iterator
from typing import Any

from litmine.store.artifact import Artifact
from litmine_jobs.cli.demo_summary import DemoResult, format_demo_summary
from litmine_jobs.commands.curation import PartnerList

_DISPLAYED_TABLES = ("leaderboard", "validation", "conflicts", "retractions", "comparison")
_MAX_TABLE_ROWS = 60
_MAX_LISTED_ITEMS = 8
_PARTNER_LISTS = {
    "supporting": "supporting_papers",
    "contradicting": "contradicting_papers",
    "inconclusive": "inconclusive_papers",
    "accepted": "accepted_papers",
    "methods": "methods",
}


def format_json(result: Any) -> str:
    return json.dumps(
        result, indent=2, default=lambda artifact: artifact.manifest.model_dump(mode="json")
    )


def format_text(result: Any) -> str:
    if isinstance(result, DemoResult):
        return format_demo_summary(result)
    if isinstance(result, PartnerList):
        return "\n\n".join(map(_format_partner, result)) or "No paper gives it a partner."
    return "\n".join(_iter_lines(result))


def _format_protein(protein: dict[str, Any]) -> str:
    details = filter(None, [protein["id"], protein["taxon"] and f"taxon {protein['taxon']}"])
    return f"{protein['name']} ({', '.join(details) or 'not linked'})"


def _format_partner(record: dict[str, Any]) -> str:
    """Return a heading and aligned fields. A long list is abbreviated; `--json` has all of it."""
    fields = {"type": ", ".join(record["types"]) or None, "score": record["score"]}
    for label, name in _PARTNER_LISTS.items():
        if items := record[name]:
            omitted_count = len(items) - _MAX_LISTED_ITEMS
            suffix = f" and {omitted_count:,} more" if omitted_count > 0 else ""
            fields[label] = ", ".join(items[:_MAX_LISTED_ITEMS]) + suffix
    if record["sentence"]:
        fields["sentence"] = f"{' '.join(record['sentence'].split())} [{record['sentence_paper']}]"
    heading = f"{_format_protein(record['partner'])} with {_format_protein(record['protein'])}"
    return "\n  ".join([heading, *_iter_lines(fields)])


def _iter_lines(value: Any) -> Iterator[str]:
    """Yield the lines of an artifact, or of a dict: aligned scalars, then indented sections."""
    if isinstance(value, Artifact):
        yield from _iter_artifact_lines(value)
        return
    sections = {name: item for name, item in value.items() if isinstance(item, dict | Artifact)}
    scalars = {
        name: item
        for name, item in value.items()
        if name not in sections and item not in (None, [])
    }
    name_width = max(map(len, scalars), default=0)
    yield from (f"{name:{name_width}}  {_format_cell(item)}" for name, item in scalars.items())
    for name, item in sections.items():
        if lines := [f"  {line}" for line in _iter_lines(item)]:
            yield from (name, *lines)


def _format_cell(value: Any) -> str:
    if isinstance(value, list):
        return " ".join(map(_format_cell, value))
    if isinstance(value, float):
        return f"{value:.4g}" if abs(value) < 1000 else f"{value:,.0f}"
    return (
        f"{value:,}" if type(value) is int and value > 9999 else str("" if value is None else value)
    )


def _iter_artifact_lines(artifact: Artifact) -> Iterator[str]:
    manifest = artifact.manifest
    creation_time = f"{manifest.created:%Y-%m-%d %H:%M} UTC"
    yield f"{manifest.kind} {artifact.root}, version {manifest.version}, {creation_time}"
    if manifest.kind != "comparison":  # its table repeats its settings
        sections = ("settings", "counts", "metrics", "state", "timings")
        yield from _iter_lines({name: getattr(manifest, name) for name in sections})
    if manifest.kind == "ledger" and (entry_count := len(artifact.read_later_log_entries())):
        yield f"{entry_count} later log entries are not in these counts. Exports include them."
    for table_name in (name for name in _DISPLAYED_TABLES if name in manifest.files):
        table = artifact.table(table_name).slice(0, _MAX_TABLE_ROWS)
        if not len(table):
            continue
        yield table_name
        table = table.select([name for name in table.column_names if name != "error"])
        columns = [
            [name, *map(_format_cell, table[name].to_pylist())] for name in table.column_names
        ]
        padded_columns = [
            [cell.rjust(max(map(len, column))) for cell in column] for column in columns
        ]
        yield from ("  ".join(row) for row in zip(*padded_columns, strict=True))
    if manifest.kind == "queue":
        yield f"report  {artifact.root / 'report.html'}"
    for name in ("plot", "markdown"):
        if name in manifest.files:
            yield f"{name}  {artifact.root / manifest.files[name].path}"
