"""Convert the rows of one decision table to ledger events, without consulting the ledger."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from litmine.curation.corrections import PairParser, ParsedPair
from litmine.curation.decision_table import (
    DECISION_COLUMNS,
    PAIR_COLUMNS,
    DecisionRow,
    raise_row_errors,
    read_decision_rows,
)
from litmine.curation.decisions import (
    build_evidence,
    build_pair,
    create_pair_event,
    create_paper_event,
    get_default_curator,
    get_pair_keys,
)
from litmine.ledger.events import Action, Event, Record
from litmine.sources.table_reader import read_sheets
from litmine.store.hashing import compute_fingerprint
from litmine.store.location import Location

_INTERACTION_FIELDS = ("type", "type_term", "enzyme", "negative", "methods", "evidence")

type _ParsedRow = tuple[DecisionRow, ParsedPair | None]
"""A row and its pair, which is None for a row on a paper."""


def read_table_events(
    location: Location, parser: PairParser, curator: str | None, *, resolves: bool = False
) -> list[Event]:
    """Return an event for each row that has a decision, a correction or a note.

    `curator` is for the rows that name none, and defaults to the login name.
    """
    rows = read_decision_rows(read_sheets(location, DECISION_COLUMNS), location)
    paper_taxa, messages = _find_paper_taxa(rows), []
    rows_by_item = defaultdict[tuple[str, ...], list[_ParsedRow]](list)
    parsed_rows: list[_ParsedRow] = []
    for row in rows:
        try:
            taxon = paper_taxa.get(row.paper["id"])
            parsed_rows.append((row, parser.parse_row(row, taxon) if row.is_pair else None))
        except ValueError as error:
            messages.append(f"line {row.line}: {error}")
    for row, pair in _detach_copied_rows(parsed_rows):
        if _get_action(row, pair):
            name = row.cells.get("curator") or curator or ""
            rows_by_item[row.paper["id"], _get_key(pair), name.casefold()].append((row, pair))
    for item_rows in rows_by_item.values():
        lines = {row.accepted: row.line for row, _ in reversed(item_rows)}
        if lines.keys() >= {True, False}:
            first_line, second_line = sorted([lines[True], lines[False]])
            paper_id = item_rows[0][0].paper["id"]
            messages.append(f"lines {first_line} and {second_line} disagree about {paper_id}")
    raise_row_errors(location, messages)
    has_unnamed_rows = any(not name for _, _, name in rows_by_item)
    login_name = get_default_curator() if has_unnamed_rows else ""
    return [
        _create_event(item_rows, location, curator, login_name, resolves)
        for item_rows in rows_by_item.values()
    ]


def _find_paper_taxa(rows: Sequence[DecisionRow]) -> dict[str, int]:
    """Return the most frequent taxon among each paper's predicted proteins."""
    taxon_counts = Counter(
        (row.record["paper"]["id"], taxon)
        for row in rows
        for side in ("ab" if "pair" in row.record else "")
        if (taxon := row.record["pair"][side]["taxon"])
    )
    return dict(item for item, _ in reversed(taxon_counts.most_common()))


def _get_key(pair: ParsedPair | None) -> str:
    return (pair.key or get_pair_keys(pair.prediction)[0]) if pair else ""


def _get_action(row: DecisionRow, pair: ParsedPair | None) -> Action | None:
    if row.accepted is not None:
        return Action.ACCEPT if row.accepted else Action.REJECT
    if pair and (pair.changes or pair.is_added):
        return Action.CORRECT
    return Action.NOTE if row.cells.get("note") else None


def _detach_copied_rows(parsed_rows: Sequence[_ParsedRow]) -> Iterator[_ParsedRow]:
    """Yield the rows, with each that was copied and given other proteins or another id as added.

    Of the rows that share a key, the first whose proteins are unedited keeps it, or else the first.
    """

    def get_item(row: DecisionRow, pair: ParsedPair) -> tuple[str, ...]:
        return row.paper["id"], _get_key(pair), row.cells.get("curator", "").casefold()

    def get_protein_keys(pair: ParsedPair) -> set[str]:
        return {pair.interaction[side]["key"] for side in "ab"}

    protein_keys_by_item: dict[tuple[str, ...], set[str]] = {}
    pair_rows = [(row, pair) for row, pair in parsed_rows if pair]
    for row, pair in sorted(pair_rows, key=lambda item: bool(item[1].changes.keys() & {"a", "b"})):
        protein_keys_by_item.setdefault(get_item(row, pair), get_protein_keys(pair))
    for row, parsed_pair in parsed_rows:
        is_same_paper = row.record.get("paper", row.paper)["id"] == row.paper["id"]
        if parsed_pair is None or (
            is_same_paper
            and protein_keys_by_item[get_item(row, parsed_pair)] == get_protein_keys(parsed_pair)
        ):
            yield row, parsed_pair
            continue
        interaction = parsed_pair.interaction
        changes = {name: interaction[name] for name in _INTERACTION_FIELDS if interaction.get(name)}
        # The copied offsets and further sentences are those of the original pair.
        has_evidence = is_same_paper or "evidence" in parsed_pair.changes
        sentence = row.cells.get("evidence", "") if has_evidence else ""
        changes["evidence"] = [build_evidence(sentence, row.cells.get("where", ""))][
            : bool(sentence)
        ]
        yield row, ParsedPair(build_pair(interaction["a"], interaction["b"]), changes, None, True)


def _create_event(
    item_rows: Sequence[_ParsedRow],
    location: Location,
    curator: str | None,
    login_name: str,
    resolves: bool,
) -> Event:
    """Merge one curator's rows on one paper or pair. A pair may have a row for each method."""
    item_rows = sorted(item_rows, key=lambda item: item[0].accepted is None)
    row, pair = item_rows[0]
    named_curator = row.cells.get("curator") or curator
    action, notes = _get_action(row, pair), (other.cells.get("note") for other, _ in item_rows)
    assert action
    fields: dict[str, Any] = {
        "curator": named_curator or login_name,
        "is_default_curator": not named_curator,
        "note": "; ".join(dict.fromkeys(filter(None, notes))),
        "resolves": resolves and row.accepted is not None,
        "source": location.uri,
        "workbook_id": row.record.get("workbook", ""),
    }
    fields["row_fingerprint"] = compute_fingerprint(
        [action, fields["note"], fields["workbook_id"], row.paper.get("full_text")],
        [[other.cells.get(name, "") for name in PAIR_COLUMNS] for other, _ in item_rows if pair],
    )
    if pair is None:
        return create_paper_event(row.paper, action, **fields)
    changes: Record = {}
    methods: dict[str, Record] = {}
    for other_row, other_pair in item_rows:
        if other_pair and other_row.accepted == row.accepted:
            changes = other_pair.changes | changes
            for method in other_pair.interaction.get("methods") or ():
                methods.setdefault(method["code"] or method["name"], method)
    if len(methods) > len(pair.interaction.get("methods") or ()):
        changes["methods"] = list(methods.values())
    return create_pair_event(
        row.paper,
        pair.prediction,
        action,
        changes=changes,
        key=pair.key,
        is_added=pair.is_added,
        **fields,
    )
