"""A ledger's accepted interactions, events and conflicts as tables."""

import json
from collections.abc import Iterable
from typing import BinaryIO

from litmine.curation import psi_mi_terms
from litmine.curation.accepted import InteractionRow
from litmine.curation.labels import format_location
from litmine.curation.workbook import format_boolean
from litmine.ledger.events import Event, Record
from litmine.sources.table_writer import Sheet, build_sheet_columns, write_delimited, write_workbook

_COLUMN_WIDTHS = {
    "id": 12,
    "pmid": 10,
    "pmcid": 12,
    "doi": 24,
    **{
        f"{name}_{side}": width
        for side in "ab"
        for name, width in (("protein", 14), ("identifier", 20), ("taxon", 9))
    },
    "type": 13,
    "interaction_type": 22,
    "interaction_type_code": 10,
    "enzyme": 8,
    "negative": 9,
    "method": 28,
    "method_code": 12,
    "evidence": 100,
    "location": 24,
    "curator": 14,
    "date": 11,
    "corrected": 14,
    "note": 30,
    "retracted": 10,
    "title": 60,
    "interaction_id": 18,
}
_EVENT_COLUMNS = (
    "id pair curator accepted recorded full_text note file title abstract action event_id undoes"
).split()


def _build_table_row(row: InteractionRow) -> Record:
    pair, interaction_type = row.pair, psi_mi_terms.get_interaction_type(row)
    evidence = next(iter(pair["evidence"]), None)
    has_enzyme = pair["type"] == "modification" and pair["enzyme"]
    return row.paper | {
        **{
            f"{column}_{side}": pair[side][field]
            for side in "ab"
            for column, field in (("protein", "name"), ("identifier", "id"), ("taxon", "taxon"))
        },
        "type": pair["type"],
        "interaction_type": interaction_type.name,
        "interaction_type_code": interaction_type.code,
        "enzyme": pair["enzyme"].upper() if has_enzyme else None,
        "negative": format_boolean(row.is_negative),
        "method": "; ".join(method["name"] for method in pair["methods"]),
        "method_code": "; ".join(term.code for term in psi_mi_terms.get_detection_methods(row)),
        "evidence": evidence and evidence["text"],
        "location": evidence and format_location(evidence),
        "curator": "; ".join(row.curators),
        "date": f"{max(vote.time for vote in row.votes):%Y-%m-%d}",
        "corrected": "; ".join(
            name for name in row.corrected_fields if name not in ("method", "type_term")
        ),
        "note": "; ".join(dict.fromkeys(event.note for event in row.notes)),
        "retracted": format_boolean(row.paper["retracted"]),
        "interaction_id": pair["id"],
    }


def write_interactions_csv(rows: Iterable[InteractionRow], sink: BinaryIO) -> None:
    cells = ([record[name] for name in _COLUMN_WIDTHS] for record in map(_build_table_row, rows))
    write_delimited(list(_COLUMN_WIDTHS), cells, sink, ",")


def write_interactions_xlsx(rows: Iterable[InteractionRow], sink: BinaryIO) -> None:
    columns = build_sheet_columns(_COLUMN_WIDTHS)
    write_workbook([Sheet.from_records("Interactions", columns, map(_build_table_row, rows))], sink)


def write_interactions_jsonl(rows: Iterable[InteractionRow], sink: BinaryIO) -> None:
    """Write each row's table columns, and its whole pair as `pair`."""
    for row in rows:
        table_row = _build_table_row(row)
        record = {name: table_row[name] for name in _COLUMN_WIDTHS} | {"pair": row.pair}
        sink.write(json.dumps(record).encode() + b"\n")


def write_events_csv(events: Iterable[Event], sink: BinaryIO) -> None:
    cells = (
        [
            *(event.paper["id"], event.pair_key, event.curator, event.accepted, event.time),
            *(event.full_text, event.note, event.source),
            *(event.paper.get("title"), event.paper.get("abstract")),
            *(event.action.value, event.id, event.undoes),
        ]
        for event in events
    )
    write_delimited(_EVENT_COLUMNS, cells, sink, ",")
