"""Resolve events into the current state of each paper and pair. Nothing here reads storage."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Literal, NamedTuple

from litmine.ledger.events import Action, Event, Record, get_paper_aliases

_OPPOSITE_SIDES = {"a": "b", "b": "a"}


class Status(StrEnum):
    UNDECIDED = "undecided"
    SKIPPED = "skipped"
    ACCEPTED = "accepted"
    REJECTED = "rejected"
    CONFLICT = "conflict"


class Conflict(NamedTuple):
    id: str
    pair: str
    """The pair's key, or the empty string if the curators disagree about the paper."""
    yes: str
    no: str
    """The names of the curators on each side, joined by commas."""
    reason: Literal["curators_disagree", "paper_rejected"]


@dataclass(frozen=True, slots=True)
class _DecisionState:
    status: Status
    votes: list[Event]
    """The accept and reject events that are in effect."""
    notes: list[Event]
    """The events that have a note and are not undone."""

    @property
    def accepted(self) -> bool | None:
        """The decision, or None while there is none or there is a conflict."""
        return {Status.ACCEPTED: True, Status.REJECTED: False}.get(self.status)


@dataclass(frozen=True, slots=True)
class PairState(_DecisionState):
    key: str
    prediction: Record
    interaction: Record
    """`prediction` with the last correction of each field."""
    corrected_fields: tuple[str, ...]
    is_added: bool


@dataclass(frozen=True, slots=True)
class PaperState(_DecisionState):
    paper: Record
    """The latest known value of each bibliographic field."""
    events: list[Event]
    """Every event on the paper or its pairs, including those that are undone."""
    pairs: dict[str, PairState]
    conflicts: list[Conflict]

    @property
    def is_abstract_only(self) -> bool:
        """Whether every vote is known to be on the abstract alone."""
        return all(vote.full_text is False for vote in self.votes)

    def find_pair(self, keys: Iterable[str]) -> PairState | None:
        """Return the state of the first of `keys` that has one."""
        return next((self.pairs[key] for key in keys if key in self.pairs), None)


def _get_id_priority(paper_id: str) -> int:
    """Return 0 for a PMID, 1 for a PMCID and 2 for any other id, as the corpus prefers them."""
    return 0 if paper_id.isdecimal() else 1 if paper_id.startswith("PMC") else 2


def build_preferred_id_map(papers: Iterable[Record]) -> dict[str, str]:
    """Map each PMCID and DOI of `papers` to the best id that its paper is known by."""
    preferred_ids: dict[str, str] = {}
    aliases = dict.fromkeys(map(get_paper_aliases, papers))
    for paper_id, *other_ids in sorted(aliases, key=lambda ids: _get_id_priority(ids[0])):
        for alias in filter(None, other_ids):
            preferred_ids.setdefault(alias, preferred_ids.get(paper_id, paper_id))
    return preferred_ids


def resolve_papers(events: Iterable[Event], preferred_ids: dict[str, str]) -> Iterator[PaperState]:
    """Yield the state of each paper of `events`, which must include all events of those papers."""
    events_by_id = defaultdict[str, list[Event]](list)
    for event in events:
        paper_id: str = event.paper["id"]
        events_by_id[preferred_ids.get(paper_id, paper_id)].append(event)
    return (resolve_paper(paper_id, events) for paper_id, events in events_by_id.items())


def resolve_paper(paper_id: str, events: list[Event]) -> PaperState:
    """Return the state after `events`, which are in ledger order."""
    paper: Record = {}
    for event in events:
        paper |= {name: value for name, value in event.paper.items() if value not in (None, "")}
    paper["id"] = paper_id
    events_by_key = _group_by_pair(remove_undone_events(events))
    paper_events = events_by_key.pop("", [])
    votes = _select_effective_votes(paper_events)
    status = _compute_status(paper_events, votes)
    conflicts = [_build_conflict(paper_id, "", votes)] if status is Status.CONFLICT else []
    pairs = {}
    for key, pair_events in events_by_key.items():
        pair_votes = _select_effective_votes(pair_events)
        pair_status = _compute_status(pair_events, pair_votes)
        if pair_status is Status.CONFLICT:
            conflicts.append(_build_conflict(paper_id, key, pair_votes))
        elif pair_status is Status.ACCEPTED and not all(vote.accepted for vote in votes):
            pair_status = Status.CONFLICT
            rejections = [vote for vote in votes if not vote.accepted]
            conflict = _build_conflict(paper_id, key, pair_votes + rejections)
            conflicts.append(conflict._replace(reason="paper_rejected"))
        pairs[key] = _build_pair_state(key, pair_events, pair_status, pair_votes)
    if any(conflict.reason == "paper_rejected" for conflict in conflicts):
        status = Status.CONFLICT
    notes = [event for event in paper_events if event.note]
    return PaperState(status, votes, notes, paper, events, pairs, conflicts)


def remove_undone_events(events: Sequence[Event]) -> list[Event]:
    """Return `events` without undo events and their targets. An undone undo has no effect."""
    undone_ids, remaining = set[str](), []
    for event in reversed(events):
        if event.id in undone_ids:
            continue
        if event.undoes:
            undone_ids.add(event.undoes)
        else:
            remaining.append(event)
    return remaining[::-1]


def _group_by_pair(events: Sequence[Event]) -> dict[str, list[Event]]:
    """Group by pair key. An event with a version 1 key joins the pair that lists that key."""
    current_keys = {alias: event.pair_key for event in events for alias in event.pair_keys[1:]}
    events_by_key = defaultdict[str, list[Event]](list)
    for event in events:
        events_by_key[current_keys.get(event.pair_key, event.pair_key)].append(event)
    return events_by_key


def _select_effective_votes(events: Sequence[Event]) -> list[Event]:
    """Return each curator's latest vote since the last resolution.

    If any is on the full text, omit those that are known to be on the abstract alone.
    """
    votes_by_curator: dict[str, Event] = {}
    for event in events:
        if event.accepted is not None:
            if event.resolves:
                votes_by_curator.clear()
            votes_by_curator[event.curator.casefold()] = event
    votes = list(votes_by_curator.values())
    if any(vote.full_text for vote in votes):
        return [vote for vote in votes if vote.full_text is not False]
    return votes


def _compute_status(events: Sequence[Event], votes: Sequence[Event]) -> Status:
    if not votes:
        is_skipped = any(event.action is Action.SKIP for event in events)
        return Status.SKIPPED if is_skipped else Status.UNDECIDED
    if len({vote.accepted for vote in votes}) > 1:
        return Status.CONFLICT
    return Status.ACCEPTED if votes[0].accepted else Status.REJECTED


def _build_conflict(paper_id: str, pair_key: str, votes: Sequence[Event]) -> Conflict:
    yes, no = (
        ", ".join(vote.curator for vote in votes if vote.accepted is accepted)
        for accepted in (True, False)
    )
    return Conflict(paper_id, pair_key, yes, no, "curators_disagree")


def _build_pair_state(
    key: str, events: Sequence[Event], status: Status, votes: list[Event]
) -> PairState:
    """Apply every correction, in order, to the prediction that a curator last confirmed.

    Corrections merge by field, so two curators who correct different fields both keep their work.
    """
    confirmations = [event for event in events if event.action in (Action.ACCEPT, Action.CORRECT)]
    predictions = (event.prediction for event in reversed([*events, *confirmations]))
    prediction = next(filter(None, predictions), {})
    corrections: Record = {}
    for event in events:
        corrections |= _get_corrections(event, prediction)
    notes = [event for event in events if event.note]
    is_added = any(event.is_added for event in events)
    interaction = prediction | corrections
    return PairState(status, votes, notes, key, prediction, interaction, (*corrections,), is_added)


def _get_corrections(event: Event, prediction: Record) -> Record:
    """Return the values that `event` sets, with its sides in the order that `prediction` has."""
    if not (event.replaced_values and event.interaction and event.prediction):
        return {}
    corrections = {name: event.interaction[name] for name in event.replaced_values}

    def count_shared_names(event_side: str, side: str) -> int:
        proteins = (event.prediction or {})[event_side], prediction[side]
        first, second = ({protein["name"], *protein.get("written", ())} for protein in proteins)
        return len(first & second)

    swapped_count = count_shared_names("a", "b") + count_shared_names("b", "a")
    if swapped_count <= count_shared_names("a", "a") + count_shared_names("b", "b"):
        return corrections
    if corrections.get("enzyme"):
        corrections["enzyme"] = _OPPOSITE_SIDES[corrections["enzyme"]]
    return {_OPPOSITE_SIDES.get(name, name): value for name, value in corrections.items()}
