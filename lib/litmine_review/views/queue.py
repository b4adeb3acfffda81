"""The list of papers, and its filters."""

import math
from typing import Any

from flask import Blueprint, render_template, request

from litmine.curation.report.evidence import RelationRow, group_by_evidence
from litmine.curation.search.matches import explain_match
from litmine_review.context import RequestContext, get_context

blueprint = Blueprint("queue", __name__)
_PAGE_SIZE = 20


def _get_filter_options(context: RequestContext, *, wait: bool) -> dict[str, Any]:
    """Return the methods and species to offer. Until the index is built, only the selected ones."""
    method, species = context.paper_filter.method, context.paper_filter.species
    method_names, taxa = {method: method} if method else {}, [species] if species else []
    if is_complete := wait or context.snapshot.search_index.done():
        search_index = context.snapshot.search_index.result()
        method_names |= search_index.method_names
        taxa = list(dict.fromkeys([*search_index.taxa, *taxa]))
    return {"method_names": method_names, "taxa": taxa, "has_all_options": is_complete}


@blueprint.get("/")
def show_queue() -> str:
    context = get_context()
    listed_papers = context.filter_by_decision(context.matching_papers)
    page_count = max(math.ceil(len(listed_papers) / _PAGE_SIZE), 1)
    page = min(max(request.args.get("page", 1, type=int), 1), page_count)
    paper_indices = listed_papers[(page - 1) * _PAGE_SIZE : page * _PAGE_SIZE].tolist()
    papers, ranks, cards = context.backlog.read_papers(paper_indices), context.compute_ranks(), []
    has_reasons = context.paper_filter.needs_search_index or context.paper_filter.novelty
    for paper_index, paper in zip(paper_indices, papers.to_pylist(), strict=True):
        rows = [RelationRow(pair) for pair in paper["pairs"][:1]]
        cards.append(
            {
                "paper": paper,
                "rank": int(ranks[paper_index]),
                "score": float(context.ranking.scores[paper_index]),
                "status": context.statuses.get_status(paper_index),
                "groups": group_by_evidence(rows, f"paper{paper_index}-", max_sentences=1),
                "reasons": explain_match(
                    context.backlog.dictionary, paper, context.paper_filter, context.terms
                )
                if has_reasons
                else [],
            }
        )
    return render_template(
        "queue.html",
        cards=cards,
        listed_count=len(listed_papers),
        page=page,
        page_count=page_count,
        **_get_filter_options(context, wait="wait" in request.args),
    )
