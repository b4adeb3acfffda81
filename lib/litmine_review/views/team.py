"""The team's progress, its conflicts, and the ledger's downloads."""

import math
import tempfile
from collections import Counter, defaultdict
from datetime import UTC, datetime, timedelta
from urllib.parse import quote

from flask import Blueprint, Response, abort, jsonify, render_template, request, send_file

from litmine.curation.report.rendering import format_count
from litmine.errors import InputError
from litmine.ledger.events import Event
from litmine.ledger.log import Ledger
from litmine.ledger.state import remove_undone_events
from litmine_review.access import get_cookie_name
from litmine_review.context import get_context
from litmine_review.settings import MAX_CURATOR_LENGTH

blueprint = Blueprint("team", __name__)
_CONFLICTS_PER_PAGE = 50
_ACTIVITY_DAYS = 7
_ACTIVITY_READ_SIZES = (500, 3000, 20_000)
DOWNLOADS = {
    "mitab": ("interactions.mitab.tsv", "PSI-MI TAB"),
    "psi-xml": ("interactions.psi.xml", "PSI-MI XML"),
    "xlsx": ("interactions.xlsx", "Excel workbook"),
    "csv": ("interactions.csv", "CSV"),
    "jsonl": ("interactions.jsonl", "JSON Lines"),
    "conflicts": ("conflicts.csv", "Conflicts, as CSV"),
    "decisions": ("decisions.csv", "Every decision, as CSV"),
}
"""The file name and the label of each of `LEDGER_FORMATS`."""


def _read_recent_events(ledger: Ledger) -> list[Event]:
    """Return the events of the last `_ACTIVITY_DAYS`, up to the largest read size."""
    min_time = datetime.now(UTC) - timedelta(days=_ACTIVITY_DAYS)
    for count in _ACTIVITY_READ_SIZES:
        events = list(ledger.read_events(max(ledger.position - count, 0)))
        if len(events) < count or events[0].time < min_time:
            break
    return [event for event in events if event.time >= min_time]


@blueprint.get("/progress")
def show_progress() -> str:
    context = get_context()
    events = _read_recent_events(context.ledger)
    latest_votes = {
        (event.curator, event.paper["id"], event.pair_key): event.accepted
        for event in remove_undone_events(events)
        if event.accepted is not None
    }
    counts_by_curator = defaultdict[str, Counter[tuple[bool, bool]]](Counter)
    for (curator, _, pair_key), is_accepted in latest_votes.items():
        counts_by_curator[curator][bool(pair_key), is_accepted] += 1
    is_truncated = len(events) >= _ACTIVITY_READ_SIZES[-1]
    return render_template(
        "progress.html",
        pair_counts=Counter(context.ledger.read_pair_table()["accepted"].to_pylist()),
        counts_by_curator=counts_by_curator,
        activity_period=format_count(len(events), "event")
        if is_truncated
        else f"{_ACTIVITY_DAYS} days",
        downloads=DOWNLOADS,
    )


@blueprint.get("/conflicts")
def show_conflicts() -> str:
    context = get_context()
    paper_ids = context.ledger.read_conflicts()["id"].unique().sort().to_pylist()
    page_count = max(math.ceil(len(paper_ids) / _CONFLICTS_PER_PAGE), 1)
    page = min(max(request.args.get("page", 1, type=int), 1), page_count)
    page_ids = paper_ids[(page - 1) * _CONFLICTS_PER_PAGE : page * _CONFLICTS_PER_PAGE]
    return render_template(
        "conflicts.html",
        states=list(context.ledger.iter_papers(page_ids)),
        queued_ids={name for name in page_ids if context.backlog.find_paper(name) is not None},
        page=page,
        page_count=page_count,
    )


@blueprint.get("/download/<format_name>")
def download_ledger(format_name: str) -> Response:
    from litmine.curation.export import LEDGER_FORMATS  # its writers are slow to import

    if format_name not in DOWNLOADS:
        abort(404, f"The formats are {', '.join(DOWNLOADS)}.")
    file = tempfile.TemporaryFile(prefix="litmine-")  # noqa: SIM115 (the response closes it)
    LEDGER_FORMATS[format_name](get_context().ledger, file)
    file.seek(0)
    return send_file(file, as_attachment=True, download_name=DOWNLOADS[format_name][0], max_age=0)


@blueprint.post("/curator")
def set_curator() -> Response:
    """Record this browser's decisions under `name`, so that a team can share one server."""
    name = " ".join(request.form["name"].split())
    if not (name.isprintable() and 0 < len(name) <= MAX_CURATOR_LENGTH):
        raise InputError(f"A curator's name has 1 to {MAX_CURATOR_LENGTH} printable characters.")
    response = jsonify(message=f"Decisions are recorded as {name}.")
    response.set_cookie(get_cookie_name("curator"), quote(name), httponly=True, samesite="Lax")
    return response
