"""`litmine decide`: append to a ledger what its tables say that they did not say before."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from litmine.arguments import OneOrMany, to_list, to_nonempty_list
from litmine.curation.corrections import PairParser
from litmine.curation.decisions import create_undo_event
from litmine.curation.table_events import read_table_events
from litmine.errors import InputError
from litmine.ledger.events import Action, Event
from litmine.ledger.log import Ledger
from litmine.ledger.state import remove_undone_events, resolve_paper
from litmine.ledger.version_1 import VERSION_1_ID_PREFIX
from litmine.sources.input_discovery import find_files
from litmine.store.artifact import Artifact, fingerprint_file_input
from litmine.store.location import Location, PathLike

log = logging.getLogger(__name__)
_NUMBER = re.compile(r"([0-9]+)")
_MAX_RECORDED_INPUTS = 50
_MAX_WARNINGS = 10


def decide(
    workbooks: OneOrMany[PathLike],
    out: PathLike,
    *,
    curator: str | None = None,
    resolve: bool = False,
    proteins: OneOrMany[PathLike] = (),
) -> Artifact:
    """Add the decisions, corrections and notes of `workbooks`, in that order, to the ledger `out`.

    `curator` is for rows that name none. With `resolve`, each decision replaces every curator's
    earlier ones. `proteins` are tables that extend the dictionary for corrected names.
    """
    locations = _find_tables(to_nonempty_list(workbooks, "workbooks"))
    parser, curator = PairParser(to_list(proteins)), (curator or "").strip() or None
    tables = [read_table_events(path, parser, curator, resolves=resolve) for path in locations]
    ledger = Ledger.open_or_create(out)
    papers = [event.paper for events in tables for event in events]
    states = iter(ledger.get_papers(papers))
    histories: dict[str, list[Event]] = {}
    new_events: list[Event] = []
    for location, events in zip(locations, tables, strict=True):
        if not events:
            log.warning("%s has no decisions in it", location)
        events_by_id = defaultdict[str, list[Event]](list)
        for event, state in zip(events, states, strict=False):
            events_by_id[state.paper["id"]].append(event)
            if state.paper["id"] not in histories:
                histories[state.paper["id"]] = list(state.events)
        for paper_id, paper_events in events_by_id.items():
            selected_events = list(_iter_new_events(paper_events, histories[paper_id]))
            histories[paper_id] += selected_events
            new_events += selected_events
    ledger.append(new_events)
    if not new_events:
        log.info("%s has all of these decisions already", ledger.artifact.root)
    new_ids = {event.id for event in new_events}
    _log_incomplete_pairs([event for events in tables for event in events if event.id in new_ids])
    inputs = [*map(fingerprint_file_input, locations[:_MAX_RECORDED_INPUTS])]
    return ledger.checkpoint({"curator": curator}, inputs)


def _find_tables(paths: Sequence[PathLike]) -> list[Location]:
    """Return the files in argument order. In a directory, `week9` precedes `week10`."""

    def get_sort_key(location: Location) -> list[str]:
        return [
            part.zfill(20) if part.isdecimal() else part for part in _NUMBER.split(location.uri)
        ]

    locations = (
        location
        for path in paths
        for location in sorted(find_files([path], (".xlsx", ".csv", ".tsv")), key=get_sort_key)
        if not location.name.startswith("~$")  # Excel's lock file
    )
    return list(dict.fromkeys(locations))


def _get_table_curator(event: Event) -> str:
    """Return the curator as the table names them: empty if neither it nor `--curator` does."""
    return "" if event.is_default_curator else event.curator.casefold()


def _iter_new_events(table_events: Sequence[Event], history: list[Event]) -> Iterator[Event]:
    """Yield the events to append for one table's rows on one paper, whose events are `history`."""
    source = table_events[0].source
    imported_events = {
        (event.pair_key, _get_table_curator(event)): event
        for event in history
        if event.source == source
    }
    new_events = []
    for event in table_events:
        previous = imported_events.pop((event.pair_key, _get_table_curator(event)), None)
        if previous is None:
            unnamed = imported_events.get((event.pair_key, ""))
            if unnamed and unnamed.row_fingerprint == event.row_fingerprint:
                yield create_undo_event(unnamed, event.curator)  # its curator is now known
            new_events += _reconcile_with_version_1(event, history)
        elif previous.row_fingerprint != event.row_fingerprint or (
            event.resolves and not previous.resolves
        ):
            new_events.append(_revert_removed_corrections(event, previous))
    for event in new_events:
        _check_default_curator(event, history)
    yield from new_events
    # An added pair's key depends on its proteins, so editing them in its row replaces the pair.
    for added in (event for event in new_events if event.is_added):
        removed_keys = {
            key
            for (key, curator), event in imported_events.items()
            if event.is_added
            and curator == _get_table_curator(added)
            and _share_protein(event, added)
        }
        for event in remove_undone_events(history):
            if event.source == source and event.pair_key in removed_keys:
                log.warning(
                    "%s no longer has '%s' of %s", source, event.pair_key, event.paper["id"]
                )
                # With this `source`, the undo is the row's latest state, so the row can return.
                fields = added.model_dump(include={"curator", "is_default_curator", "source"})
                yield create_undo_event(event, **fields)
        imported_events = {k: e for k, e in imported_events.items() if k[0] not in removed_keys}


def _share_protein(first: Event, second: Event) -> bool:
    first_names, second_names = (
        {(event.interaction or {})[side]["name"] for side in "ab"} for event in (first, second)
    )
    return bool(first_names & second_names)


def _revert_removed_corrections(event: Event, previous: Event) -> Event:
    """Return `event`, also setting the fields that its row corrected when it was last imported."""
    if not event.interaction or event.workbook_id != previous.workbook_id:
        return event
    reverted_values = {name: event.interaction.get(name) for name in previous.replaced_values}
    return event.model_copy(
        update={
            "interaction": event.interaction | reverted_values,
            "replaced_values": reverted_values | event.replaced_values,
        }
    )


def _reconcile_with_version_1(event: Event, history: Sequence[Event]) -> list[Event]:
    """Return `event` as it continues the rows that version 1 imported from the same file.

    Version 1 stored the file's name, and a pair's key alone. An unchanged vote is not repeated,
    since it may have been superseded, but its pair's fields are added.
    """
    matches = [
        earlier
        for earlier in history
        if earlier.id.startswith(VERSION_1_ID_PREFIX)
        and event.source.endswith(f"/{earlier.source}")
        and earlier.pair_key == event.pair_key
        and _get_table_curator(event) in ("", earlier.curator.casefold())
    ]
    if not matches or event.resolves:
        return [event]
    event = event.model_copy(update={"curator": matches[-1].curator})
    if event.accepted != matches[-1].accepted:
        return [event]
    if event.note == matches[-1].note and not event.pair_key:
        return []
    return [event.model_copy(update={"action": Action.CORRECT if event.pair_key else Action.NOTE})]


def _check_default_curator(event: Event, history: list[Event]) -> None:
    """Refuse an unnamed vote that would replace an opposite one, which may be another person's.

    Files whose names differ only in numbers, in one directory, are taken to be one person's.
    """

    def get_series(uri: str) -> tuple[str, str]:
        directory, _, name = uri.rpartition("/")
        return directory, _NUMBER.sub("", name.partition(".")[0])

    if not (history and event.is_default_curator) or event.accepted is None or event.resolves:
        return
    state = resolve_paper(event.paper["id"], history)
    item = state.find_pair(event.pair_keys) if event.pair_keys else state
    for vote in item.votes if item else ():
        if (
            vote.curator.casefold() == event.curator.casefold()
            and vote.accepted != event.accepted
            and not vote.id.startswith(VERSION_1_ID_PREFIX)
            and get_series(vote.source) != get_series(event.source)
        ):
            raise InputError(
                f"{event.source}: it names no curator, and reverses {vote.curator}'s decision on "
                f"{event.paper['id']} in {vote.source or 'the review page'}. Say whose it is: pass "
                f"--curator {vote.curator} to replace that decision, or another curator's name."
            )


def _log_incomplete_pairs(events: Sequence[Event]) -> None:
    """Warn of typed values that are stored, but that a database export cannot identify."""
    messages = []
    for event in events:
        if not event.interaction or event.action not in (Action.ACCEPT, Action.CORRECT):
            continue
        context = f"{event.source}, paper {event.paper['id']}"
        messages += [
            f"{context}: '{protein['name']}' has no identifier. Add one, or its taxon"
            for side in "ab"
            if (event.is_added or side in event.replaced_values)
            and not (protein := event.interaction[side])["id"]
        ]
        messages += [
            f"{context}: '{method['name']}' is not a PSI-MI method, so it is exported as a comment"
            for method in event.interaction.get("methods") or ()
            if not method["code"] and "methods" in event.replaced_values
        ]
        if event.action is Action.CORRECT and (event.is_added or event.replaced_values):
            messages.append(f"{context}: an added or corrected pair has no decision yet")
    for message in messages[:_MAX_WARNINGS]:
        log.warning("%s", message)
    if len(messages) > _MAX_WARNINGS:
        log.warning("...and %d more such pairs", len(messages) - _MAX_WARNINGS)
