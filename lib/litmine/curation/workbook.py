"""Write the workbook in which curators decide on papers and pairs.

Each row has a hidden `record` cell with its prediction as JSON. `decide` finds a correction by
comparing the visible cells with it, so importing a workbook needs no queue.
"""

import json
import re
import uuid
from collections.abc import Sequence
from typing import BinaryIO

from litmine.curation.decisions import PAPER_FIELDS, get_pair_keys
from litmine.curation.labels import format_location, format_method, format_methods
from litmine.errors import LitmineError
from litmine.ledger.events import Record
from litmine.sources.table_writer import (
    MAX_CELL_CHARACTERS,
    Sheet,
    SheetColumn,
    build_sheet_columns,
    write_workbook,
)
from litmine.store.location import Location

INTERACTION_TYPES = ("binding", "modification", "regulation")
_CURATOR_NAME = re.compile(r"\w[\w .'-]*")
_MAX_RECORD_TITLE_CHARACTERS = 1000
_DECISION_COLUMNS = [
    SheetColumn("decision", 10, editable=True, choices=["yes", "no"]),
    SheetColumn("curator", 12, editable=True),
    SheetColumn("note", 24, editable=True),
]
_RECORD_COLUMN = SheetColumn("record", 8, hidden=True)
_PAPER_COLUMNS = [
    *build_sheet_columns({"id": 12, "rank": 6, "score": 7}),
    *_DECISION_COLUMNS,
    *build_sheet_columns({"title": 80, "pairs": 40, "year": 6, "journal": 20, "full text": 9}),
    *build_sheet_columns({"retracted": 10, "licence": 12, "abstract": 80}),
    _RECORD_COLUMN,
]
_PAIR_COLUMNS = [
    *build_sheet_columns({"id": 12, "protein A": 16, "protein B": 16, "score": 7}),
    *_DECISION_COLUMNS,
    *build_sheet_columns({"evidence": 110, "where": 24, "method": 28}),
    *build_sheet_columns({"identifier A": 18, "identifier B": 18, "pair key": 24}),
    *build_sheet_columns({"taxon A": 9, "taxon B": 9, "type": 13}),
    SheetColumn("enzyme", 9, choices=["A", "B"]),
    SheetColumn("negative", 10, choices=["yes", "no"]),
    SheetColumn("novelty", 9),
    _RECORD_COLUMN,
]


def format_boolean(value: object) -> str:
    return "yes" if value else "no"


def format_pair_cells(pair: Record) -> dict[str, str]:
    """Return the text of each cell that a curator can correct, by heading."""
    evidence = next(iter(pair["evidence"]), None)
    cells = {
        "evidence": evidence["text"] if evidence else "",
        "where": format_location(evidence) if evidence else "",
        "method": format_methods(pair.get("methods") or ()),
        "type": format_method(pair.get("type_term")) or pair.get("type") or "",
        "enzyme": (pair.get("enzyme") or "").upper(),
        "negative": format_boolean(pair.get("negative")),
    }
    for side in "AB":
        protein = pair[side.lower()]
        cells[f"protein {side}"] = protein["name"]
        cells[f"identifier {side}"] = protein["id"] or ""
        cells[f"taxon {side}"] = str(protein["taxon"] or "")
    return cells


def write_queue_workbook(papers: Sequence[Record], sink: BinaryIO, curator: str = "") -> None:
    workbook_id = uuid.uuid4().hex[:12]
    paper_rows, pair_rows = [], []
    for paper in papers:
        record = {
            "workbook": workbook_id,
            "paper": {name: paper[name] for name in (*PAPER_FIELDS, "full_text")}
            | {"title": (paper["title"] or "")[:_MAX_RECORD_TITLE_CHARACTERS]},
        }
        paper_rows.append(
            _build_paper_row(paper) | {"curator": curator, "record": _to_json(record)}
        )
        pair_rows += [
            _build_pair_row(paper, pair)
            | {"curator": curator, "record": _serialize_pair_record(record, pair)}
            for pair in paper["pairs"]
        ]
    sheets = ("Papers", _PAPER_COLUMNS, paper_rows), ("Pairs", _PAIR_COLUMNS, pair_rows)
    write_workbook([Sheet.from_records(*sheet) for sheet in sheets], sink)


def write_curator_workbooks(
    papers: Sequence[Record], curators: Sequence[str], output_directory: Location
) -> None:
    """Distribute `papers` round-robin, so that each curator's have a similar range of ranks."""
    has_duplicates = len({name.casefold() for name in curators}) < len(curators)
    if has_duplicates or not all(map(_CURATOR_NAME.fullmatch, curators)):
        raise LitmineError(
            "Curators' names become file names, so they must be plain and all different."
        )
    locations = [output_directory / f"{name}.xlsx" for name in curators]
    if existing := next((location for location in locations if location.stat()), None):
        raise LitmineError(
            f"{existing} exists, and may hold someone's decisions. Choose another --out."
        )
    for index, (name, location) in enumerate(zip(curators, locations, strict=True)):
        with location.create() as sink:
            write_queue_workbook(papers[index :: len(curators)], sink, name)


def _build_paper_row(paper: Record) -> Record:
    return paper | {
        "score": paper["score"] and round(paper["score"], 3),
        "pairs": "; ".join(f"{pair['a']['name']} + {pair['b']['name']}" for pair in paper["pairs"]),
        "full text": format_boolean(paper["full_text"]),
        "retracted": format_boolean(paper["retracted"]),
        "licence": paper["license"],
    }


def _build_pair_row(paper: Record, pair: Record) -> Record:
    return format_pair_cells(pair) | {
        "id": paper["id"],
        "score": pair["score"] and round(pair["score"], 3),
        "novelty": pair["novelty"],
        "pair key": get_pair_keys(pair)[0],
    }


def _to_json(record: Record) -> str:
    """Return ASCII, which survives a CSV in any encoding."""
    return json.dumps(record, separators=(",", ":"))


def _serialize_pair_record(record: Record, pair: Record) -> str:
    """Return `record` with `pair`, omitting its captions and later sentences to fit in a cell."""
    pair = pair | {side: pair[side] | {"candidates": []} for side in "ab"}
    uncaptioned = [evidence | {"caption": None} for evidence in pair["evidence"]]
    for evidence_list in (pair["evidence"], uncaptioned, uncaptioned[:1], []):
        text = _to_json(record | {"pair": pair | {"evidence": evidence_list}})
        if len(text) <= MAX_CELL_CHARACTERS:
            break
    return text
