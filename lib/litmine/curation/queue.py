"""The queue: a query that selects and orders the undecided papers of a backlog."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from litmine.curation.backlog import Backlog
from litmine.curation.exclusions import Exclusions
from litmine.curation.schema import NOVELTY_COUNT_COLUMNS, QUEUED_PAPER
from litmine.curation.settings import QueueView
from litmine.curation.version_1 import is_version_1_queue
from litmine.errors import InputError
from litmine.ledger.log import Ledger
from litmine.store.artifact import Artifact
from litmine.store.location import Location, PathLike

log = logging.getLogger(__name__)
_BATCH_ROWS = 4096


def select_papers(index: pa.Table, is_decided: np.ndarray, view: QueueView) -> np.ndarray:
    """Return the rows of the `BACKLOG` table `index` that `view` lists, in rank order."""
    keep_mask = ~index["withdrawn"].to_numpy() & ~is_decided
    sort_columns = {"score": index["score"], "id": index["id"]}
    sort_keys = [("score", "descending"), ("id", "ascending")]
    if view.novelty or view.order == "novelty":
        if index["new_pairs"].null_count:
            raise InputError(
                "--novelty and --order novelty need a queue that was mined with --known."
            )
        has_pairs = {
            novelty: index[name].to_numpy() > 0 for novelty, name in NOVELTY_COUNT_COLUMNS.items()
        }
        if view.novelty:
            keep_mask &= np.any([has_pairs[novelty] for novelty in view.novelty], axis=0)
        if view.order == "novelty":
            # A paper without pairs precedes one that the team has curated already.
            sort_columns["tier"] = np.select(list(has_pairs.values()), [0, 1, 3], default=2)
            sort_keys.insert(0, ("tier", "ascending"))
    candidates = pa.table(sort_columns).filter(keep_mask)
    if view.top and view.top < len(candidates):
        order = pc.select_k_unstable(candidates, view.top, sort_keys)
    else:
        order = pc.sort_indices(candidates, sort_keys)
    return np.asarray(np.flatnonzero(keep_mask)[order.to_numpy()])


def build_ranking(index: pa.Table, paper_indices: np.ndarray, version: int) -> pa.Table:
    """Return the `ranking` table that lists `paper_indices` of `index` in the queue's `version`."""
    rows = index.select(["id", "score", "added_version"]).take(paper_indices)
    is_carried_over = pc.less(rows["added_version"], version)
    columns = [rows["id"], rows["score"], paper_indices, is_carried_over]
    return pa.table(columns, ["id", "score", "paper_index", "carried_over"])


@dataclass(frozen=True)
class Queue:
    """The papers that `mine` listed for one version, or those of a later `select`."""

    artifact: Artifact
    selected_ranking: pa.Table | None = field(default=None, compare=False, repr=False)

    @classmethod
    def open(cls, uri: PathLike) -> Queue:
        return cls(Artifact.open(uri, "queue"))

    def __fspath__(self) -> str:
        if self.selected_ranking is not None:
            raise InputError(
                "The result of `select` is not stored. Pass the whole queue, and its `view`."
            )
        return self.artifact.name

    @property
    def report(self) -> Location:
        """The latest version as a web page."""
        return self.artifact.root / "report.html"

    @cached_property
    def backlog(self) -> Backlog:
        return Backlog(self.artifact)

    @cached_property
    def ranking(self) -> pa.Table:
        """The `id`, `score`, `paper_index` and `carried_over` of each paper, best first."""
        if self.selected_ranking is not None:
            return self.selected_ranking
        ranking = self.artifact.table("ranking")
        if not is_version_1_queue(self.artifact):
            return ranking
        paper_indices = pc.index_in(ranking["id"], self.backlog.index["id"])
        return ranking.append_column("paper_index", paper_indices)

    def open_ledgers(self) -> list[Ledger]:
        """Return the current state of the ledgers that `mine` excluded."""
        ledgers = []
        for uri in self.artifact.manifest.state.get("ledgers", ()):
            if artifact := Artifact.open_if_exists(uri):
                ledgers.append(Ledger.open(artifact))
            else:
                log.warning("The queue's ledger %s is missing, so it is not applied", uri)
        return ledgers

    def select(self, view: QueueView, exclude: Sequence[PathLike] = ()) -> Queue:
        """Query the backlog again, without the papers that were decided since, or by `exclude`."""
        index = self.backlog.index
        exclusions = Exclusions.concatenate(
            [*map(Exclusions.from_ledger, self.open_ledgers()), Exclusions.from_paths(exclude)]
        )
        is_decided = index["decided"].to_numpy() | exclusions.compute_decided_mask(index)
        paper_indices = select_papers(index, is_decided, view)
        return Queue(
            self.artifact, build_ranking(index, paper_indices, self.artifact.manifest.version)
        )

    def __len__(self) -> int:
        if self.selected_ranking is not None:
            return len(self.selected_ranking)
        return self.artifact.manifest.counts["papers"]

    def __iter__(self) -> Iterator[dict[str, Any]]:
        for table in self.tables():
            for batch in table.to_batches(256):
                yield from batch.to_pylist()

    def tables(self) -> Iterator[pa.Table]:
        """Yield the papers in rank order, as `QUEUED_PAPER` tables of a bounded size."""
        for start in range(0, len(self), _BATCH_ROWS):
            ranking = self.ranking.slice(start, _BATCH_ROWS)
            papers = self.backlog.read_papers(ranking["paper_index"].to_numpy())
            ranks = np.arange(start, start + len(ranking)) + 1
            yield pa.table([ranks, *papers.columns, ranking["carried_over"]], schema=QUEUED_PAPER)
