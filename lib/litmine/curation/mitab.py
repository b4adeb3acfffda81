"""Write interactions as PSI-MITAB 2.7."""

import re
from collections.abc import Iterable
from typing import BinaryIO

from litmine.curation import psi_mi_terms
from litmine.curation.accepted import InteractionRow
from litmine.curation.psi_mi_terms import Term
from litmine.ledger.events import Record

_HEADINGS = """
    ID(s) interactor *; Alt. ID(s) interactor *; Alias(es) interactor *;
    Interaction detection method(s); Publication 1st author(s); Publication Identifier(s);
    Taxid interactor *; Interaction type(s); Source database(s); Interaction identifier(s);
    Confidence value(s); Expansion method(s); Biological role(s) interactor *;
    Experimental role(s) interactor *; Type(s) interactor *; Xref(s) interactor *;
    Interaction Xref(s); Annotation(s) interactor *; Interaction annotation(s); Host organism(s);
    Interaction parameter(s); Creation date; Update date; Checksum(s) interactor *;
    Interaction Checksum(s); Negative; Feature(s) interactor *; Stoichiometry(s) interactor *;
    Identification method participant *
"""
COLUMNS = list(
    dict.fromkeys(
        heading.strip().replace("*", side) for heading in _HEADINGS.split(";") for side in "AB"
    )
)
_RESERVED_CHARACTERS = re.compile(r'[|():"]')
_UNKNOWN_TAXON = "taxid:-3(unknown)"
_SOURCE_DATABASE = Term("MI:0489", "source database")


def _escape_value(text: str) -> str:
    text = " ".join(text.replace("\\", "/").split())
    return '"{}"'.format(text.replace('"', '\\"')) if _RESERVED_CHARACTERS.search(text) else text


def _format_fields(fields: Iterable[tuple[str, str]]) -> str:
    return "|".join(f"{database}:{_escape_value(value)}" for database, value in fields)


def _format_term(term: Term) -> str:
    return f'psi-mi:"{term.code}"({_escape_value(term.name)})'


def _build_interactor_cells(pair: Record, side: str) -> dict[str, str]:
    protein = pair[side]
    references = psi_mi_terms.get_protein_references(protein) or [("unknown", protein["name"])]
    cells = {
        "ID(s)": _format_fields(references[:1]),
        "Alt. ID(s)": _format_fields(references[1:]),
        "Alias(es)": "|".join(
            f"unknown:{_escape_value(name)}(author assigned name)"
            for name in psi_mi_terms.get_protein_names(protein)
        ),
        "Taxid": f"taxid:{protein['taxon']}" if protein["taxon"] else _UNKNOWN_TAXON,
        "Biological role(s)": _format_term(psi_mi_terms.get_biological_role(pair, side)),
        "Experimental role(s)": _format_term(psi_mi_terms.UNSPECIFIED_ROLE),
        "Type(s)": _format_term(psi_mi_terms.get_interactor_type(protein)),
    }
    return {f"{heading} interactor {side.upper()}": cell for heading, cell in cells.items()}


def _build_cells(row: InteractionRow) -> dict[str, str]:
    cells = _build_interactor_cells(row.pair, "a") | _build_interactor_cells(row.pair, "b")
    cells |= {
        "Publication Identifier(s)": _format_fields(psi_mi_terms.get_paper_references(row.paper)),
        "Interaction type(s)": _format_term(psi_mi_terms.get_interaction_type(row)),
        "Source database(s)": _format_term(_SOURCE_DATABASE),
        "Interaction annotation(s)": _format_fields(psi_mi_terms.build_annotations(row)),
        "Negative": "true" if row.is_negative else "false",
    }
    if not row.votes:
        return cells | {"Confidence value(s)": f"litmine:{row.pair['score']:.3f}"}
    times = [vote.time for vote in row.votes]
    return cells | {
        "Interaction identifier(s)": f"litmine:{row.pair['id']}",
        "Creation date": f"{min(times):%Y/%m/%d}",
        "Update date": f"{max(times):%Y/%m/%d}",
    }


def write_mitab(rows: Iterable[InteractionRow], sink: BinaryIO) -> None:
    """Write a line for each detection method of each row, as the format recommends."""
    sink.write(("#" + "\t".join(COLUMNS) + "\n").encode())
    for row in rows:
        cells = _build_cells(row)
        for method in psi_mi_terms.get_detection_methods(row):
            cells["Interaction detection method(s)"] = _format_term(method)
            sink.write(("\t".join(cells.get(column) or "-" for column in COLUMNS) + "\n").encode())
