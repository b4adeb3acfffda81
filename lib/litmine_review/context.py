"""What one request sees: one version of the queue, the ledger's latest events, and its filters."""

from functools import cached_property
from typing import Any, Literal
from urllib.parse import unquote

import numpy as np
from flask import abort, current_app, g, request, url_for

from litmine.curation.paper_status import PaperStatuses
from litmine.curation.search.filters import PaperFilter
from litmine.curation.search.index import compute_metadata_mask
from litmine.curation.search.query import Term, parse_query
from litmine.ledger.events import Record
from litmine.ledger.state import Status
from litmine_review.access import get_cookie_name
from litmine_review.snapshot import Order
from litmine_review.workspace import Workspace


class ReviewFilter(PaperFilter):
    decision: Literal["undecided", "skipped", "accepted", "rejected", "conflict", "any"] = (
        "undecided"
    )
    order: Order = "rank"


class RequestContext:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace, self.ledger = workspace, workspace.ledger
        self.snapshot = workspace.snapshot
        self.backlog, self.ranking = self.snapshot.backlog, self.snapshot.ranking
        self.ledger.refresh()

    @cached_property
    def curator(self) -> str:
        name = unquote(request.cookies.get(get_cookie_name("curator"), ""))
        return name or current_app.config["CURATOR"]

    @property
    def statuses(self) -> PaperStatuses:
        return self.snapshot.get_statuses(self.ledger)

    @cached_property
    def filter_values(self) -> dict[str, Any]:
        """The URL parameters that belong to `ReviewFilter` and are not empty."""
        values: dict[str, Any] = {
            name: request.args.get(name) for name in ReviewFilter.model_fields
        }
        values["pair"] = request.args.getlist("pair")
        return {name: value for name, value in values.items() if value}

    @cached_property
    def paper_filter(self) -> ReviewFilter:
        return ReviewFilter(**self.filter_values)

    @cached_property
    def terms(self) -> list[Term]:
        return (
            parse_query(self.backlog.dictionary, self.paper_filter.q) if self.paper_filter.q else []
        )

    def build_url(self, endpoint: str, **parameters: Any) -> str:
        """Return the URL of `endpoint` with the current filters, and `parameters` over them."""
        return url_for(endpoint, **self.filter_values | parameters)

    @cached_property
    def matching_papers(self) -> np.ndarray:
        """The indices of the papers that meet every filter except `decision`, in order."""
        mask = compute_metadata_mask(self.backlog.index, self.paper_filter)
        if self.paper_filter.needs_search_index:
            mask &= self.snapshot.search_index.result().compute_mask(self.paper_filter, self.terms)
        order = self.ranking.get_order(self.paper_filter.order)
        return np.asarray(order[mask[order]])

    def filter_by_decision(self, paper_indices: np.ndarray) -> np.ndarray:
        if self.paper_filter.decision == "any":
            return paper_indices
        mask = self.statuses.compute_mask(self.paper_filter.decision)
        return np.asarray(paper_indices[mask[paper_indices]])

    def compute_ranks(self) -> np.ndarray:
        """Return each paper's rank among the undecided papers, or 0 if it is not one."""
        order = self.ranking.get_order("rank")
        order = order[self.statuses.compute_mask(Status.UNDECIDED)[order]]
        ranks = np.zeros(len(self.backlog.index), np.int64)
        ranks[order] = np.arange(len(order)) + 1
        return ranks

    def find_neighbours(self, paper_index: int) -> tuple[int | None, int | None]:
        """Return the listed papers before and after `paper_index`, which need not be listed."""
        papers = self.matching_papers
        position = next(iter(np.flatnonzero(papers == paper_index).tolist()), -1)
        previous_papers = self.filter_by_decision(papers[: max(position, 0)])[-1:]
        next_papers = self.filter_by_decision(papers[position + 1 :])[:1]
        return next(iter(previous_papers.tolist()), None), next(iter(next_papers.tolist()), None)

    def build_paper_url(self, paper_index: int) -> str:
        return self.build_url("paper.show_paper", id=self.backlog.index["id"][paper_index].as_py())

    def require_paper(self, paper_id: str) -> tuple[int, Record]:
        """Return the index and the record of the paper `paper_id`, or abort with 404."""
        if (paper_index := self.backlog.find_paper(paper_id)) is None:
            abort(404, f"The queue has no paper with the id '{paper_id[:80]}'.")
        return paper_index, self.backlog.get_paper(paper_index)


def get_context() -> RequestContext:
    if "context" not in g:
        g.context = RequestContext(current_app.config["WORKSPACE"])
    context: RequestContext = g.context
    return context
