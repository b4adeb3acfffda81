"""Parsers for the paper ids and yes/no decisions in manually edited tables."""

import re
import unicodedata
from collections.abc import Sequence

from litmine.errors import InputError
from litmine.sources.document import Document
from litmine.sources.table_reader import (
    NumberedRows,
    TableRecord,
    extract_records,
    find_header,
    normalize_cell,
)
from litmine.store.location import PathLike

ID_HEADINGS = (
    "id",
    "pmid",
    "pubmed id",
    "pubmed",
    "pubid",
    "paper",
    "pmcid",
    "doi",
    "document",
    "identifier",
)
DECISION_HEADINGS = (
    *"decision verdict relevant relevance curatable curated triage contains_interactions".split(),
    *"include included accept accepted keep label class status".split(),
)
_BOOLEAN_SPELLINGS = {
    True: "yes y true t accept accepted include included relevant positive pos curatable",
    False: "no n false f reject rejected exclude excluded irrelevant negative neg",
}
_BOOLEAN_BY_SPELLING = {
    word: value for value, words in _BOOLEAN_SPELLINGS.items() for word in words.split()
}
_BOOLEAN_BY_SPELLING["not relevant"] = False
_BOOLEAN_BY_NUMBER = {1: True, 0: False, -1: False}
_NUMBER = re.compile(r"([+-]?) ?(\d{1,9})(?:[.,]0*)?")
_DASHES = str.maketrans("\u2010\u2011\u2012\u2013\u2014\u2212", "------")
_WORDS = re.compile(r"[a-z]+(?:[ _-][a-z]+)?[.!]?")
_SUMMARY_LABEL = re.compile(r"(?i)(?:grand |sub-?)?(?:totals?|sum|count|average|mean|n/?a)\W*")
_NUMBER_LIST = re.compile(r"(?i)(?:pmid|pmc|[\d\W])+")
_ID_AFFIXES = re.compile(r"(?i)^(?:'|pubmed:|https?://pubmed\.ncbi\.nlm\.nih\.gov/)|/$")
_SCIENTIFIC_NOTATION = re.compile(r"(\d)(?:[.,](\d+))?[eE]\+?(\d\d?)")
_FORMATTED_INTEGER = re.compile(r"(\d+)[.,]0+|\d{1,3}(?:[,. ]\d{3})+")


def normalize_paper_id(cell: str) -> str:
    """Return the id in `cell` in corpus form: a PMID, a PMCID, `doi:<DOI>` or a free-form name.

    Undo spreadsheet number formatting. Raise InputError if scientific notation has lost digits.
    """
    cell = _ID_AFFIXES.sub("", unicodedata.normalize("NFKC", cell).strip())
    if scientific_match := _SCIENTIFIC_NOTATION.fullmatch(cell):
        if len(scientific_match[2] or "") != int(scientific_match[3]):
            raise InputError(
                f"The id {cell} may have lost digits. Format its column as text or integers."
            )
        cell = scientific_match[1] + (scientific_match[2] or "")
    if integer_match := _FORMATTED_INTEGER.fullmatch(cell):
        cell = integer_match[1] or re.sub(r"\D", "", cell)
    (document := Document()).set_identifier(cell)
    return document.id or ""


def is_standard_id(identifier: str) -> bool:
    """Return whether the normalized `identifier` is a PMID, PMCID or DOI."""
    return identifier.isdecimal() or identifier.startswith(("PMC", "doi:"))


def find_invalid_ids(records: Sequence[TableRecord]) -> list[str]:
    """Return a message for each record whose `id` cell is not blank and is no paper's id.

    A free-form id, such as a file's name, is valid in a row that has a `title` cell, or in a table
    where most ids are free-form. A summary label or a list of ids is never valid.
    """
    messages, free_form_records = {}, []
    for record in records:
        try:
            paper_id = normalize_paper_id(record.cells["id"])
        except InputError as error:
            messages[record.line] = f"line {record.line}: {str(error).removesuffix('.')}"
            continue
        if paper_id and not is_standard_id(paper_id):
            free_form_records.append(record)
    expects_standard_ids = 2 * len(free_form_records) <= len(records)
    for line, cells in free_form_records:
        is_malformed = _SUMMARY_LABEL.fullmatch(cells["id"]) or _NUMBER_LIST.fullmatch(cells["id"])
        if not cells.get("title") and (is_malformed or expects_standard_ids):
            messages[line] = f"line {line}: '{cells['id'][:40]}' is not one PMID, PMCID or DOI"
    return [messages[line] for line in sorted(messages)]


def _find_boolean(cell: str) -> bool | None:
    """Return the boolean that `cell` spells, or None. A sign or a question mark is significant."""
    text = unicodedata.normalize("NFKC", cell).casefold().translate(_DASHES).strip(" '\"")
    if number_match := _NUMBER.fullmatch(text):
        return _BOOLEAN_BY_NUMBER.get(int(number_match[1] + number_match[2]))
    return _BOOLEAN_BY_SPELLING.get(normalize_cell(text)) if _WORDS.fullmatch(text) else None


def is_boolean_cell(cell: str) -> bool:
    """Return whether `cell` is empty or a recognized spelling of yes or no."""
    return not cell or _find_boolean(cell) is not None


def parse_boolean_cell(cell: str) -> bool | None:
    """Return the boolean in `cell`, or None (not False) if blank. Raise ValueError if invalid."""
    if not cell.strip():
        return None
    if (value := _find_boolean(cell.strip())) is None:
        raise ValueError(f"'{cell[:40]}' is neither yes nor no")
    return value


def extract_paper_ids(rows: NumberedRows, path: PathLike) -> list[str]:
    """Return the unique ids in the id column or, without a header, each PMID, PMCID and DOI."""
    if has_id_header(rows):
        records = extract_records(rows, {"id": ID_HEADINGS}, ["id"]) or []
        cells = [record.cells["id"] for record in records if normalize_cell(record.cells["id"])]
        ids = [*map(normalize_paper_id, cells)]
    else:
        cells = [cell for _, row_cells in rows for cell in row_cells]
        ids = [*filter(is_standard_id, map(normalize_paper_id, cells))]
    if not any(ids):
        raise InputError(f"{path}: it lists no PMIDs, PMCIDs or DOIs.")
    return list(dict.fromkeys(filter(None, ids)))


def has_id_header(rows: NumberedRows) -> bool:
    """Return whether a row has an id heading and no id. `PMID: 123` split at its space has one."""
    header_index, column_indices = find_header(rows, {"id": ID_HEADINGS})
    if not column_indices:
        return False
    next_cells = rows[header_index][1][column_indices["id"] + 1 :][:1]
    return not any(is_standard_id(normalize_paper_id(cell)) for cell in next_cells)
