"""One version of a queue, with what the server derives from it."""

import threading
from concurrent.futures import Future
from typing import Literal

import numpy as np

from litmine.curation.backlog import Backlog
from litmine.curation.paper_status import PaperStatuses
from litmine.curation.queue import select_papers
from litmine.curation.search.index import SearchIndex
from litmine.curation.settings import QueueView
from litmine.ledger.log import Ledger

Order = Literal["rank", "novelty", "pairs", "year"]
"""`rank` is the order that `mine` was given, with the current scores."""
_SORT_COLUMNS = {"pairs": "pair_count", "year": "year"}


class Ranking:
    """The papers' scores after learning from `decisions`, and the orders that follow from them."""

    def __init__(self, backlog: Backlog, scores: np.ndarray, decisions: dict[int, bool]) -> None:
        self.scores, self.decisions = scores, decisions
        index = backlog.index
        self._index = index.set_column(index.column_names.index("score"), "score", [scores])
        self._rank_order = backlog.artifact.manifest.settings.get("order", "score")
        self._orders: dict[Order, np.ndarray] = {}

    def get_order(self, order: Order) -> np.ndarray:
        """Return the indices of the papers that are not withdrawn, best first."""
        if order not in self._orders:
            if order in ("rank", "novelty"):
                view = QueueView(order=self._rank_order if order == "rank" else order)
                is_decided = np.zeros(len(self._index), bool)
                indices = select_papers(self._index, is_decided, view)
            else:
                indices = self.get_order("rank")
                values = self._index[_SORT_COLUMNS[order]].fill_null(0).to_numpy()
                indices = indices[np.argsort(-values[indices], kind="stable")]
            self._orders[order] = indices
        return self._orders[order]


class Snapshot:
    def __init__(self, backlog: Backlog) -> None:
        self.backlog = backlog
        self.ranking = Ranking(backlog, backlog.index["score"].to_numpy(), {})
        """Replaced as a whole when the scores change."""
        self.retractions = backlog.artifact.table("retractions").to_pylist()
        self.search_index = Future[SearchIndex]()
        self._statuses: PaperStatuses | None = None
        threading.Thread(target=self._build_search_index, daemon=True).start()

    def _build_search_index(self) -> None:
        try:
            search_index = SearchIndex(self.backlog)
            # The first lookup by identifier, and the first by prefix, each build an index.
            self.backlog.dictionary.get_entry("1")
            self.search_index.set_result(search_index)
        except Exception as error:  # each request that needs the index raises it
            self.search_index.set_exception(error)
        else:
            self.backlog.dictionary.search_prefix("a")

    def get_statuses(self, ledger: Ledger) -> PaperStatuses:
        statuses = self._statuses
        if statuses is None or statuses.position != ledger.position:
            statuses = self._statuses = PaperStatuses(self.backlog.index, ledger)
        return statuses
