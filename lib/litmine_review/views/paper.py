"""A paper's page, and the fragments that it loads on demand."""

from flask import Blueprint, render_template, request

from litmine.curation.decisions import build_pair
from litmine.curation.proteins import build_protein
from litmine.curation.report.evidence import EvidenceGroup, group_by_evidence
from litmine.curation.search.matches import list_proteins
from litmine.curation.search.query import MAX_QUERY_LENGTH
from litmine.errors import InputError
from litmine.ledger.state import remove_undone_events
from litmine.store.artifact import STARTER_PREFIX
from litmine_review import correction_form
from litmine_review.context import get_context
from litmine_review.pair_rows import build_rows, require_row
from litmine_review.reader import iter_reader_passages

blueprint = Blueprint("paper", __name__)
_SECTION_TITLES = {
    None: "Interactions",
    "negated": "Negated or speculated",
    "speculated": "Negated or speculated",
}
_OTHER_SECTION_TITLE = "Other statements"


@blueprint.get("/paper")
def show_paper() -> str:
    context = get_context()
    paper_index, paper = context.require_paper(request.args["id"])
    state = context.ledger.get_paper(paper)
    rows = build_rows(paper, state)
    sections: dict[str, list[EvidenceGroup]] = {
        title: [] for title in (*_SECTION_TITLES.values(), _OTHER_SECTION_TITLE)
    }
    rows.sort(key=lambda row: _get_section_index(row.pair.get("reason")))
    for group in group_by_evidence(rows, "quote"):
        reason = group.rows[0].pair.get("reason")
        sections[_SECTION_TITLES.get(reason, _OTHER_SECTION_TITLE)].append(group)
    # The script replaces only the regions that a decision changes, and the text is not one.
    documents = (
        []
        if "X-Requested-With" in request.headers
        else context.backlog.read_documents([paper_index])
    )
    previous_index, next_index = context.find_neighbours(paper_index)
    return render_template(
        "paper.html",
        paper=paper,
        state=state,
        status=context.statuses.get_status(paper_index),
        rank=int(context.compute_ranks()[paper_index]),
        score=float(context.ranking.scores[paper_index]),
        sections=sections,
        proteins=list_proteins(paper),
        passages=[
            p
            for document in documents
            for p in iter_reader_passages(paper, document, context.terms)
        ],
        effective_event_ids={event.id for event in remove_undone_events(state.events)},
        previous_url=None if previous_index is None else context.build_paper_url(previous_index),
        next_url=None if next_index is None else context.build_paper_url(next_index),
    )


def _get_section_index(reason: str | None) -> int:
    return 0 if reason is None else 1 if reason in _SECTION_TITLES else 2


@blueprint.get("/paper/explanation")
def show_explanation() -> str:
    context = get_context()
    paper_index, _ = context.require_paper(request.args["id"])
    (document,) = context.backlog.read_documents([paper_index])
    model_uri = context.backlog.artifact.manifest.state.get("triage") or f"{STARTER_PREFIX}triage"
    explanation = context.workspace.explain_score(model_uri, document)
    return render_template("explanation.html", words=explanation["words"])


@blueprint.get("/paper/pair-form")
def show_pair_form() -> str:
    """Return the form that corrects the pair `key`, or without `key` the form that adds one."""
    context = get_context()
    _, paper = context.require_paper(request.args["id"])
    dictionary, proteins = context.backlog.dictionary, list_proteins(paper)
    if key := request.args.get("key"):
        pair = require_row(paper, context.ledger.get_paper(paper), key).pair
        choices = {
            side: correction_form.list_current_choices(dictionary, pair[side]) for side in "ab"
        }
    else:
        taxon = next((protein["taxon"] for protein in proteins if protein["taxon"]), None)
        blank_protein = build_protein("", None, taxon)
        pair, choices = build_pair(blank_protein, blank_protein), {"a": [], "b": []}
    return render_template(
        "pair_form.html",
        paper=paper,
        key=key,
        pair=pair,
        choices=choices,
        taxa=sorted(dictionary.taxa),
        type_choices=correction_form.list_type_choices(),
        type_value=correction_form.get_type_value(pair),
    )


@blueprint.get("/choices/proteins")
def list_proteins_by_name() -> list[correction_form.Choice]:
    dictionary = get_context().backlog.dictionary
    try:
        taxon = correction_form.parse_species(dictionary, request.args.get("species", ""))
    except InputError:  # it is being typed, and is reported if it is submitted
        taxon = None
    name = request.args.get("name", "")[:MAX_QUERY_LENGTH]
    return correction_form.list_protein_choices(dictionary, name, taxon)


@blueprint.get("/choices/methods")
def list_methods_by_name() -> list[correction_form.Choice]:
    return correction_form.list_method_choices(request.args.get("name", "")[:MAX_QUERY_LENGTH])
