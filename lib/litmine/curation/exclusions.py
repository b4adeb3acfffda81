"""The decided papers that `--exclude` keeps out of a queue."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from litmine.curation.decision_table import (
    DECISION_COLUMNS,
    has_decision_header,
    read_decision_rows,
)
from litmine.curation.paper_matching import contains_papers
from litmine.errors import InputError
from litmine.ledger.events import Record
from litmine.ledger.log import Ledger
from litmine.sources.gold import iter_gold_files
from litmine.sources.identifiers import (
    ID_HEADINGS,
    extract_paper_ids,
    has_id_header,
    is_boolean_cell,
    is_standard_id,
    normalize_paper_id,
)
from litmine.sources.interaction_files import detect_interaction_format, iter_mitab_file_rows
from litmine.sources.psi_mi import parse_mitab_paper_ids
from litmine.sources.table_reader import NumberedRows, find_header, normalize_cell, read_sheets
from litmine.store.artifact import Artifact
from litmine.store.location import Location, PathLike

_DECIDED_SCHEMA = pa.schema(
    {
        **dict.fromkeys(["id", "pmcid", "doi"], pa.string()),
        **dict.fromkeys(["accepted", "full_text"], pa.bool_()),
    }
)
_BIBLIOGRAPHIC_WORDS = frozenset(
    "title author authors citation journal year date abstract volume issue pages url link id "
    "pmid pmcid doi publication language keywords mesh".split()
)


@dataclass(frozen=True)
class Exclusions:
    papers: pa.Table
    """`full_text` is false for a decision that is known to be on the abstract alone."""

    @classmethod
    def from_ledger(cls, ledger: Ledger) -> Exclusions:
        papers = ledger.read_paper_table().select(_DECIDED_SCHEMA.names)
        return cls(papers.filter(papers["accepted"].is_valid()))

    @classmethod
    def concatenate(cls, items: Iterable[Exclusions]) -> Exclusions:
        return cls(
            pa.concat_tables([_DECIDED_SCHEMA.empty_table(), *(item.papers for item in items)])
        )

    @classmethod
    def from_paths(cls, paths: Iterable[PathLike]) -> Exclusions:
        """Read ledgers, decision tables, lists of ids, and MITAB or PSI-MI XML files."""
        return cls.concatenate(
            cls.from_ledger(Ledger.open(path))
            if Artifact.open_if_exists(path)
            else cls(pa.Table.from_pylist(_read_decided_papers(path), _DECIDED_SCHEMA))
            for path in paths
        )

    def compute_decided_mask(self, papers: pa.Table) -> np.ndarray:
        """Return which `papers` are decided. A full text reopens a rejection of the abstract."""
        is_final = pc.or_(self.papers["accepted"], self.papers["full_text"])
        is_abstract = ~papers["full_text"].to_numpy()
        return np.asarray(
            contains_papers(self.papers.filter(is_final), papers)
            | (contains_papers(self.papers.filter(pc.invert(is_final)), papers) & is_abstract)
        )


def _read_decided_papers(path: PathLike) -> list[Record]:
    """A table's blank rows exclude nothing. An id of any other file is excluded permanently."""
    if (ids := _read_curated_ids(path)) is None:
        sheets = read_sheets(path, DECISION_COLUMNS)
        if has_decision_header(sheets):
            return [
                row.paper
                | {"accepted": row.accepted, "full_text": row.paper.get("full_text") is not False}
                for row in read_decision_rows(sheets, path)
                if row.accepted is not None and not row.is_pair
            ]
        ids = extract_paper_ids(_select_id_cells(sheets[0], path), path)
    return [{"id": paper_id, "accepted": False, "full_text": True} for paper_id in ids]


def _read_curated_ids(path: PathLike) -> list[str] | None:
    """Return the publications of a MITAB or PSI-MI XML file, or None for any other format."""
    match detect_interaction_format(path):
        case "mitab":
            cells = dict.fromkeys(cells[8] for cells in iter_mitab_file_rows(path))
            return [paper_id for cell in cells for paper_id in parse_mitab_paper_ids(cell)]
        case "psi-mi":
            files = iter_gold_files(Location.from_path(path))
            return [str(row.pmid) for file in files for row in file.read_interactions() if row.pmid]
    return None


def _select_id_cells(rows: NumberedRows, path: PathLike) -> NumberedRows:
    """Return the part of `rows` that lists ids. Raise if another column could hold decisions."""
    if has_id_header(rows):
        header_index, column_indices = find_header(rows, {"id": ID_HEADINGS})
        headings, id_index, body = (
            rows[header_index][1],
            column_indices["id"],
            rows[header_index + 1 :],
        )
    else:
        has_flags = all(len(row) == 2 and is_boolean_cell(row[1]) for _, row in rows)
        if not has_flags and all(len(row) == 1 or all(map(_is_id_part, row)) for _, row in rows):
            return rows
        headings, id_index, body = [], 0, rows
    for column_index in range(max((len(cells) for _, cells in body), default=0)):
        heading = "".join(headings[column_index : column_index + 1])
        if column_index == id_index or _BIBLIOGRAPHIC_WORDS & {*normalize_cell(heading).split()}:
            continue
        cells = ["".join(cells[column_index : column_index + 1]) for _, cells in body]
        if (heading or any(cells)) and any(map(is_boolean_cell, cells)):
            raise InputError(
                f"{path}: the column {heading or column_index + 1!r} may hold decisions. Head the "
                "columns 'id' and 'decision' to exclude the rows that have one, or delete that "
                "column to exclude every id."
            )
    return rows if headings else [(line, cells[:1]) for line, cells in rows]


def _is_id_part(cell: str) -> bool:
    """Return whether `cell` is blank, an id, or a prefix such as `PMID:` that a space split off."""
    return normalize_cell(cell) in ("", *ID_HEADINGS) or is_standard_id(normalize_paper_id(cell))
