"""Readers for curated interactions in PSI-MI XML 2.5 and 3.0, and in MITAB."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple
from xml.etree import ElementTree as ET

from litmine.errors import InputError
from litmine.sources.document import parse_doi, parse_pmcid, parse_pmid

PSI_MI_ROOT_TAG = "entrySet"
_MI_CODE = re.compile(r"MI:\d{4}")
_PUBMED_XREF = re.compile(r"(?:^|\|)pubmed:\"?(\d+)")
_FIGURE_LEGEND = re.compile(r'(?:^|\|)"?figure legend"?:(?:"((?:[^"\\]|\\.)*)"|([^|]*))')
_MIN_MITAB_COLUMNS = 15
_MITAB_SIGNATURE = re.compile(
    rb"(?im)^\"?#?[ ]*ID\(?s?\)? ?(?:interactor )?A\"?\t"
    rb"|^(?:[^\t\n]*\t){6}\"?(?:psi-mi:)?\"*MI:\d{4}"
    rb"|^(?:[^\t\n:]+:[^\t\n]+\t){2}(?:[^\t\n]*\t){6}(?:[^\t\n]*\|)?pubmed:"
)
_MITAB_FIELD = re.compile(
    r'(?:^|\|)([^:|]+):(?:"((?:[^"\\]|\\.)*)"|([^|(]*))(?:\(("[^"]*"|[^|]*)\))?'
)
_PAPER_ID_PARSERS: dict[str, Callable[[str], object]] = {
    "pubmed": parse_pmid,
    "pmid": parse_pmid,
    "pmc": parse_pmcid,
    "doi": lambda value: (doi := parse_doi(value)) and f"doi:{doi}",
}


class MitabField(NamedTuple):
    database: str
    """In lower case."""
    value: str
    description: str


class CuratedInteraction(NamedTuple):
    pmid: int | None
    legend: str
    """A free-text figure reference, such as `Fig 5A, 5B.`"""
    methods: tuple[str, ...]
    """PSI-MI codes of the interaction detection methods."""
    participant_methods: tuple[str, ...]


def is_mitab(content: bytes) -> bool:
    """Return whether a line of `content`, the start of a file, is a MITAB header or row."""
    return bool(_MITAB_SIGNATURE.search(content.removeprefix(b"\xef\xbb\xbf").lstrip()))


def iter_mitab_rows(lines: Iterable[str]) -> Iterator[list[str]]:
    """Yield the cells of each data row, without the quotes that a spreadsheet adds."""
    for line_number, line in enumerate(lines, 1):
        if not line.strip() or line.lstrip('"').startswith(("#", "ID")):
            continue
        cells = line.rstrip("\r\n").split("\t")
        if len(cells) < _MIN_MITAB_COLUMNS:
            raise InputError(
                f"line {line_number} has {len(cells)} columns, but MITAB has 15 or more."
            )
        if '""' in line or line.startswith('"'):
            cells = [
                cell[1:-1].replace('""', '"') if cell[:1] == cell[-1:] == '"' else cell
                for cell in cells
            ]
        yield cells


def parse_mitab_cell(cell: str) -> list[MitabField]:
    """Return the `database:value(description)` fields of `cell`."""
    return [
        MitabField(database.strip('" ').lower(), (quoted or value).strip(), description.strip('"'))
        for database, quoted, value, description in _MITAB_FIELD.findall(cell)
    ]


def parse_mitab_paper_ids(cell: str) -> list[str]:
    """Return the PMIDs, PMCIDs and DOIs of a publication cell, as a corpus writes them."""
    ids = (
        _PAPER_ID_PARSERS[field.database](field.value)
        for field in parse_mitab_cell(cell)
        if field.database in _PAPER_ID_PARSERS
    )
    return [str(paper_id) for paper_id in ids if paper_id]


def read_mitab(lines: Iterable[str]) -> Iterator[CuratedInteraction]:
    """Yield one interaction per row. Before MITAB 2.7, legends or participant methods are empty."""
    for cells in iter_mitab_rows(lines):
        pmid_match = _PUBMED_XREF.search(cells[8])
        legends = _FIGURE_LEGEND.findall("".join(cells[27:28]))
        yield CuratedInteraction(
            parse_pmid(pmid_match and pmid_match[1]),
            "; ".join(quoted or unquoted for quoted, unquoted in legends),
            tuple(_MI_CODE.findall(cells[6])),
            tuple(dict.fromkeys(_MI_CODE.findall(" ".join(cells[40:42])))),
        )


def read_psi_mi(root: ET.Element) -> Iterator[CuratedInteraction]:
    """Yield one record per (interaction, experiment), from compact or expanded PSI-MI XML."""
    for entry in root.iterfind("{*}entry"):
        experiments_by_id = {
            description.get("id"): description
            for description in entry.iterfind("{*}experimentList/{*}experimentDescription")
        }
        for node in entry.iterfind("{*}interactionList/{*}interaction"):
            for link in node.iterfind("{*}experimentList/*"):
                experiment = link if len(link) else experiments_by_id.get((link.text or "").strip())
                if experiment is None:  # a dangling reference, as in an official PSI-MI sample
                    experiment = ET.Element("missing")
                participant_methods = _extract_mi_codes(
                    node, "{*}participantList/*/*/{*}participantIdentificationMethod"
                )
                yield CuratedInteraction(
                    _extract_pmid(experiment),
                    _extract_legend(node) or _extract_legend(experiment),
                    _extract_mi_codes(experiment, "{*}interactionDetectionMethod"),
                    participant_methods
                    or _extract_mi_codes(experiment, "{*}participantIdentificationMethod"),
                )


def _extract_mi_codes(node: ET.Element, path: str) -> tuple[str, ...]:
    """Return the first PSI-MI code of each term at `path` under `node`, without duplicates."""
    terms = (
        (reference.get("id", "") for reference in term.iterfind("{*}xref/*"))
        for term in node.iterfind(path)
    )
    return tuple(
        dict.fromkeys(filter(None, (next(filter(_MI_CODE.fullmatch, ids), "") for ids in terms)))
    )


def _extract_pmid(experiment: ET.Element) -> int | None:
    references = experiment.iterfind("{*}bibref/{*}xref/*")
    return next(
        (
            parse_pmid(reference.get("id"))
            for reference in references
            if reference.get("db", "").lower() == "pubmed"
        ),
        None,
    )


def _extract_legend(node: ET.Element) -> str:
    attributes = node.iterfind("{*}attributeList/{*}attribute")
    return "; ".join(
        attribute.text or ""
        for attribute in attributes
        if attribute.get("name", "").lower() == "figure legend"
    )
