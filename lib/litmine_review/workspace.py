"""The server's state: a ledger, the latest version of a queue, and the background tasks."""

import logging
import threading
from collections.abc import Callable
from typing import Any, Self

from litmine.corpus.stored_document import DocumentContent
from litmine.curation.backlog import Backlog
from litmine.errors import InputError
from litmine.ledger.events import Event
from litmine.ledger.log import Ledger
from litmine.store.artifact import Artifact
from litmine.store.location import Location, PathLike
from litmine_review import worker
from litmine_review.snapshot import Ranking, Snapshot

log = logging.getLogger(__name__)
_POLL_INTERVAL_SECONDS = 2
_EVENTS_PER_CHECKPOINT = 100


class Workspace:
    """Its methods are thread-safe. As a context manager, it runs its background tasks."""

    def __init__(self, queue: PathLike, ledger: PathLike) -> None:
        backlog = Backlog.open(queue)
        if (existing := Artifact.open_if_exists(ledger)) and existing.is_pinned:
            raise InputError(f"{ledger} is a fixed version. Omit @N to add decisions to it.")
        if Location.from_path(ledger).uri.startswith(f"{backlog.artifact.root.uri}/"):
            raise InputError(f"{ledger} is inside the queue. Give --ledger its own directory.")
        self.ledger = Ledger.open_or_create(ledger)
        self.snapshot = Snapshot(backlog)
        """Replaced as a whole when `mine` commits a version."""
        self._ranking_worker, self._explanation_worker = (worker.create_worker() for _ in range(2))
        self._is_closed, self._has_new_events = threading.Event(), threading.Event()
        self._checkpoint_position = self.ledger.position

    def __enter__(self) -> Self:
        for task, trigger in (
            (self._update_ranking, self._has_new_events),
            (self._update_snapshot, threading.Event()),
            (self._write_checkpoint_if_due, threading.Event()),
        ):
            threading.Thread(target=self._repeat_task, args=(task, trigger), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._is_closed.set()
        self._ranking_worker.terminate_workers()
        self._explanation_worker.terminate_workers()
        if self.ledger.position > self._checkpoint_position:
            self.ledger.checkpoint()

    def append_event(self, event: Event) -> None:
        """Return only when `event` is durable."""
        self.ledger.append([event])
        self._has_new_events.set()

    def explain_score(self, model_uri: str, document: DocumentContent) -> dict[str, Any]:
        return self._explanation_worker.submit(worker.explain_score, model_uri, document).result()

    def _repeat_task(self, task: Callable[[], None], trigger: threading.Event) -> None:
        """Run `task` at each poll interval, and whenever `trigger` is set, until closed."""
        last_error_message = None
        while not self._is_closed.is_set():
            trigger.clear()
            try:
                task()
                last_error_message = None
            except Exception as error:  # decisions do not depend on any task, so keep serving
                if str(error) != last_error_message and not self._is_closed.is_set():
                    log.warning("A background task failed, and will be retried: %s", error)
                last_error_message = str(error)
            trigger.wait(_POLL_INTERVAL_SECONDS)

    def _update_snapshot(self) -> None:
        artifact = self.snapshot.backlog.artifact
        if not artifact.is_pinned and (latest := Artifact.open(artifact.root)) != artifact:
            snapshot = Snapshot(Backlog.open(latest))
            snapshot.search_index.result()
            self.snapshot = snapshot

    def _update_ranking(self) -> None:
        snapshot = self.snapshot
        decisions = snapshot.get_statuses(self.ledger).get_decisions()
        if len(set(decisions.values())) < 2:  # learning needs an acceptance and a rejection
            decisions = {}
        if decisions != snapshot.ranking.decisions:
            arguments = snapshot.backlog.artifact.name, decisions
            scores = self._ranking_worker.submit(worker.compute_scores, *arguments).result()
            ranking = Ranking(snapshot.backlog, scores, decisions)
            ranking.get_order("rank")  # sorted here, and not in a request
            snapshot.ranking = ranking

    def _write_checkpoint_if_due(self) -> None:
        if (position := self.ledger.position) >= self._checkpoint_position + _EVENTS_PER_CHECKPOINT:
            self.ledger.checkpoint()
            self._checkpoint_position = position
