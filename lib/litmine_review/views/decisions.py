"""The routes that append to the ledger. Each responds only after its event is durable."""

from typing import Any

from flask import Blueprint, abort, request

from litmine.curation.decisions import (
    build_pair,
    create_added_pair_event,
    create_pair_event,
    create_paper_event,
    create_undo_event,
)
from litmine.curation.report.evidence import RelationRow
from litmine.curation.search.matches import format_pair_name
from litmine.errors import InputError
from litmine.ledger.events import Action, Event, Record
from litmine_review.context import RequestContext, get_context
from litmine_review.correction_form import KEEP, parse_changes, parse_protein
from litmine_review.pair_rows import build_rows, compute_version, find_prediction, require_row

blueprint = Blueprint("decisions", __name__)
_MAX_TEXT_LENGTH = 10_000
_MAX_TITLE_LENGTH = 60
ACTION_LABELS = {
    Action.ACCEPT: "accepted",
    Action.REJECT: "rejected",
    Action.SKIP: "skipped",
    Action.CORRECT: "corrected",
    Action.NOTE: "noted on",
    Action.UNDO: "undid a change to",
}


@blueprint.app_template_filter("describe_event")
def describe_event(event: Event) -> str:
    """Return a phrase such as `accepted TP53 + MDM2`."""
    label = "added" if event.is_added and event.accepted else ACTION_LABELS[event.action]
    if event.interaction:
        return f"{label} {format_pair_name(event.interaction)}"
    return f"{label} {'a pair' if event.pair_key else 'the paper'}"


def _get_text(name: str) -> str:
    if len(text := request.form.get(name, "").replace("\r\n", "\n").strip()) > _MAX_TEXT_LENGTH:
        raise InputError(f"The {name} has more than {_MAX_TEXT_LENGTH:,} characters. Shorten it.")
    return text


def _get_action(*allowed_actions: Action) -> Action:
    if (action := request.form.get("action", "")) not in allowed_actions:
        raise InputError(f"The action '{action[:40]}' is not {', '.join(allowed_actions)}.")
    if action == Action.NOTE and not _get_text("note"):
        raise InputError("The note is empty.")
    return Action(action)


def _require_paper(context: RequestContext) -> tuple[int | None, Record]:
    """Return the posted paper. One that only the ledger has, as a conflict may, has no index."""
    paper_id = request.form["id"]
    if context.backlog.find_paper(paper_id) is None:
        state = context.ledger.get_paper(paper_id)
        if state.events:
            return None, state.paper | {"pairs": [], "other_relations": []}
    return context.require_paper(paper_id)


def _check_version(paper: Record, row: RelationRow | None = None) -> None:
    if request.form.get("version") != compute_version(paper, row.pair if row else None):
        subject = "pair" if row else "paper"
        abort(409, f"This {subject} changed after the page showed it. Check it, and decide again.")


def _save_event(context: RequestContext, paper: Record, event: Event) -> dict[str, Any]:
    """Append `event`, and return what the page needs to confirm it and to undo it."""
    context.workspace.append_event(event)
    title = paper.get("title") or paper["id"]
    if len(title) > _MAX_TITLE_LENGTH:
        title = title[: _MAX_TITLE_LENGTH - 1] + "…"
    message = f"Saved: {describe_event(event)}" + ("." if event.interaction else f" “{title}”")
    if event.accepted is not None and context.ledger.get_paper(paper).conflicts:
        message += " This paper has a conflict."
    undo = None if event.undoes else {"id": paper["id"], "event": event.id}
    return {"message": message, "undo": undo}


@blueprint.post("/paper/decision")
def decide_paper() -> dict[str, Any]:
    """Record a decision or a note. `next` is the URL of the paper to read after it."""
    context = get_context()
    action = _get_action(Action.ACCEPT, Action.REJECT, Action.SKIP, Action.NOTE)
    paper_index, paper = _require_paper(context)
    decision_filter = context.paper_filter.decision  # an invalid filter must fail before the append
    if "resolves" not in request.form:
        _check_version(paper)
    fields = {"note": _get_text("note"), "resolves": "resolves" in request.form}
    matching_papers = context.matching_papers
    result = _save_event(
        context, paper, create_paper_event(paper, action, context.curator, **fields)
    )
    if paper_index is None or action is Action.NOTE:
        return result
    if decision_filter == "undecided":
        # Learning moves papers above the current one, so the best remaining one is next.
        remaining = context.filter_by_decision(matching_papers)
        next_index = next(iter(remaining[remaining != paper_index][:1].tolist()), None)
    else:
        _, next_index = context.find_neighbours(paper_index)
    if next_index is None:
        return result | {"next": context.build_url("queue.show_queue")}
    return result | {"next": context.build_paper_url(next_index)}


@blueprint.post("/pair/decision")
def decide_pair() -> dict[str, Any]:
    context = get_context()
    action = _get_action(Action.ACCEPT, Action.REJECT, Action.SKIP, Action.NOTE)
    _, paper = _require_paper(context)
    row = require_row(paper, context.ledger.get_paper(paper), request.form["key"])
    _check_version(paper, row)
    prediction, note = find_prediction(paper, row), _get_text("note")
    event = create_pair_event(paper, prediction, action, context.curator, key=row.key, note=note)
    return _save_event(context, paper, event)


@blueprint.post("/pair/resolution")
def resolve_pair_conflict() -> dict[str, Any]:
    """Replace every vote on the pair `key`, which the queue need not have."""
    context = get_context()
    action, key = _get_action(Action.ACCEPT, Action.REJECT), request.form["key"]
    _, paper = _require_paper(context)
    pair_state = context.ledger.get_paper(paper).pairs.get(key)
    if pair_state is None or not pair_state.votes:
        abort(409, "This pair has no votes to resolve.")
    vote = pair_state.votes[-1]
    event = Event(
        curator=context.curator,
        action=action,
        paper=vote.paper,
        full_text=vote.full_text,
        pair_keys=vote.pair_keys,
        interaction=pair_state.prediction or None,
        resolves=True,
    )
    return _save_event(context, paper, event)


@blueprint.post("/pair/correction")
def correct_pair() -> dict[str, Any]:
    context = get_context()
    action = _get_action(Action.ACCEPT, Action.CORRECT)
    _, paper = _require_paper(context)
    row = require_row(paper, context.ledger.get_paper(paper), request.form["key"])
    _check_version(paper, row)
    changes, note = (
        parse_changes(context.backlog.dictionary, request.form, row.pair),
        _get_text("note"),
    )
    if action is Action.CORRECT and not (changes or note):
        raise InputError("No field was changed.")
    prediction = find_prediction(paper, row)
    event = create_pair_event(
        paper, prediction, action, context.curator, changes, row.key, note=note
    )
    return _save_event(context, paper, event)


@blueprint.post("/pair/addition")
def add_pair() -> dict[str, Any]:
    context = get_context()
    _, paper = _require_paper(context)
    dictionary, form = context.backlog.dictionary, request.form.copy()
    a, b = (parse_protein(dictionary, form, side) for side in "ab")
    if not (a and b):
        raise InputError("A pair needs two proteins.")
    for row in build_rows(paper, context.ledger.get_paper(paper)):
        for pair in (row.pair, find_prediction(paper, row)):
            if {pair["a"]["key"], pair["b"]["key"]} == {a["key"], b["key"]}:
                name = format_pair_name(pair)
                raise InputError(f"This paper already has the pair {name}. Accept or correct it.")
    form["a_choice"] = form["b_choice"] = KEEP
    changes = parse_changes(dictionary, form, build_pair(a, b))
    sentence, note = _get_text("sentence"), _get_text("note")
    event = create_added_pair_event(paper, a, b, context.curator, changes, sentence, note=note)
    return _save_event(context, paper, event)


@blueprint.post("/undo")
def undo_event() -> dict[str, Any]:
    """Cancel one of the curator's own events. `paper` is the URL of its paper, if it is queued."""
    context = get_context()
    paper_index, paper = _require_paper(context)
    events = context.ledger.get_paper(paper).events
    event = next((event for event in events if event.id == request.form["event"]), None)
    if event is None or event.curator.casefold() != context.curator.casefold():
        abort(404, f"{context.curator} has no such change to undo.")
    result = _save_event(context, paper, create_undo_event(event, context.curator))
    result["message"] = f"Undone: {describe_event(event)}."
    return result | {"paper": None if paper_index is None else context.build_paper_url(paper_index)}
