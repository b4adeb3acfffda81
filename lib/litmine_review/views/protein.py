"""A protein's page: its partners across papers."""

from flask import Blueprint, render_template, request

from litmine.curation.claims import Stance, iter_claims
from litmine.curation.partners import find_partners
from litmine.curation.proteins import is_name_key
from litmine.curation.search.query import MAX_QUERY_LENGTH
from litmine.errors import InputError
from litmine_review.context import get_context
from litmine_review.network_layout import build_layout, select_partners

blueprint = Blueprint("protein", __name__)
_MAX_TABLE_ROWS = 300


@blueprint.get("/protein")
def show_protein() -> str:
    """`name` is any name, identifier or key."""
    context, query = get_context(), request.args.get("name", "").strip()
    if len(query) > MAX_QUERY_LENGTH:
        raise InputError(f"A protein's name has at most {MAX_QUERY_LENGTH} characters.")
    if not query:
        return render_template(
            "protein.html", query="", name="", entry=None, partners=[], layout=None
        )
    backlog, ledgers = context.backlog, [context.ledger]
    entry = None if is_name_key(query) else next(iter(backlog.dictionary.find_entries(query)), None)
    partners = find_partners(backlog, query, ledgers, _MAX_TABLE_ROWS + 1)
    name = (
        entry.symbol
        if entry
        else partners[0]["protein"]["name"]
        if partners
        else query.removeprefix("name:")
    )
    drawn_partners = select_partners(partners)
    linked_keys = {
        (claim.a.key, claim.b.key)
        for claim in iter_claims(backlog, ledgers, set(drawn_partners))
        if claim.stance is Stance.SUPPORTING and {claim.a.key, claim.b.key} <= drawn_partners.keys()
    }
    layout = build_layout(name, drawn_partners, sorted(linked_keys))
    return render_template(
        "protein.html",
        query=query,
        name=name,
        entry=entry,
        partners=partners[:_MAX_TABLE_ROWS],
        is_truncated=len(partners) > _MAX_TABLE_ROWS,
        layout=layout if drawn_partners else None,
    )
