"""Interpret a row of pair cells as a prediction and a curator's corrections to it."""

import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from litmine.classifiers.method.ontology import (
    Ontology,
    load_detection_methods,
    load_interaction_types,
)
from litmine.curation.decision_table import PAIR_COLUMNS, PROTEIN_COLUMNS, DecisionRow
from litmine.curation.decisions import (
    build_evidence,
    build_pair,
    get_general_type,
    normalize_version_1_name,
)
from litmine.curation.labels import format_method, format_methods
from litmine.curation.proteins import (
    build_protein,
    has_name,
    parse_identifier,
    parse_taxon,
    resolve_protein,
)
from litmine.curation.workbook import INTERACTION_TYPES, format_pair_cells
from litmine.entities.gene_dictionary import GeneDictionary
from litmine.ledger.events import Record
from litmine.sources.identifiers import parse_boolean_cell
from litmine.store.location import PathLike

_MI_CODE = re.compile(r"(?i)\(?\bMI:? ?\d{4}\)?")
_METHOD_SEPARATOR = re.compile(r"[;|\n]|(?<=MI:\d{4}),|(?<=MI:\d{4}\)),")
_SPREADSHEET_DATE = re.compile(r"(?i)\d{1,2}[-. ]+[a-z]{3}|\d{4}-\d\d-\d\d|\d\d?/\d\d?/\d{2,4}")
_LOSSY_CHARACTERS = re.compile(r"[?\x80-\U0010ffff]+")


class ParsedPair(NamedTuple):
    prediction: Record
    changes: Record
    key: str | None
    """The pair's key in a version 1 workbook. Otherwise None, and it derives from `prediction`."""
    is_added: bool = False

    @property
    def interaction(self) -> Record:
        return self.prediction | self.changes


def _is_unedited(cell: str, exported_text: str) -> bool:
    """Return whether `cell` is `exported_text`, as saved by a spreadsheet in any encoding."""
    cell, exported_text = (
        " ".join(text.removeprefix("'").split()) for text in (cell, exported_text)
    )
    # An encoding that lacks a character gives `?` for it, or `??` for a surrogate pair.
    cell_parts, exported_parts = (_LOSSY_CHARACTERS.split(text) for text in (cell, exported_text))
    return cell == exported_text or ("?" in cell and cell_parts == exported_parts)


class PairParser:
    """Parses the pair rows of tables. It opens the dictionary only if a protein needs a lookup."""

    def __init__(self, protein_tables: Sequence[PathLike] = ()) -> None:
        self._protein_tables = protein_tables

    @cached_property
    def _dictionary(self) -> GeneDictionary:
        return GeneDictionary(self._protein_tables)

    def parse_row(self, row: DecisionRow, paper_taxon: int | None = None) -> ParsedPair:
        """Return the pair of `row`, or raise ValueError.

        `paper_taxon` is the species of a typed name, if the row gives none.
        """
        cells = {name: row.cells[name] for name in PAIR_COLUMNS if name in row.cells}
        if prediction := row.record.get("pair"):
            exported_cells = format_pair_cells(prediction)
            edits = {
                name: cell
                for name, cell in cells.items()
                if not _is_unedited(cell, exported_cells[name])
                and not (name.startswith("protein") and _SPREADSHEET_DATE.fullmatch(cell))
            }
            return ParsedPair(prediction, self._parse_edits(prediction, edits, paper_taxon), None)
        key = row.cells.get("pair key", "").lower()
        if key and ":" not in key:
            return self._parse_version_1_row(cells, key, paper_taxon)
        blank_protein = build_protein("", None, None)
        blank_pair = build_pair(blank_protein, blank_protein)
        edits = {name: cell for name, cell in cells.items() if cell}
        changes = self._parse_edits(blank_pair, edits, paper_taxon)
        if not changes.keys() >= {"a", "b"}:
            raise ValueError("a pair needs both 'protein A' and 'protein B'")
        prediction = blank_pair | {side: changes.pop(side) for side in "ab"}
        return ParsedPair(prediction, changes, row.cells.get("pair key") or None, is_added=not key)

    def _parse_version_1_row(
        self, cells: Mapping[str, str], key: str, paper_taxon: int | None
    ) -> ParsedPair:
        """Such a row's only trace of its prediction is the two normalized names in `key`."""
        key_names = (key.removeprefix("pair ").split() * 2)[:2]
        if not key_names:
            raise ValueError("its 'pair key' is damaged")
        if normalize_version_1_name(cells.get("protein A", "")) == key_names[1] or (
            normalize_version_1_name(cells.get("protein B", "")) == key_names[0]
        ):
            key_names.reverse()
        proteins: list[Record] = []
        changes: Record = {}
        for side, key_name in zip("AB", key_names, strict=True):
            name, identifier = cells.get(f"protein {side}", ""), cells.get(f"identifier {side}", "")
            if not name or _SPREADSHEET_DATE.fullmatch(name):
                name = key_name
            entry = self._dictionary.get_entry(identifier) if identifier else None
            is_renamed = normalize_version_1_name(name) != key_name
            if is_renamed and (not identifier or (entry and has_name(entry, key_name))):
                taxon = entry.taxon if entry else paper_taxon
                protein = resolve_protein(self._dictionary, name, "", taxon)
            elif identifier:
                is_stale_name = entry and not is_renamed and not has_name(entry, name)
                protein = resolve_protein(
                    self._dictionary, "" if is_stale_name else name, identifier
                )
            else:
                protein = build_protein(name, None, None)
            proteins.append(build_protein(key_name, None, None) if is_renamed else protein)
            changes |= {side.lower(): protein} if is_renamed else {}
        pair: Record = build_pair(proteins[0], proteins[1]) | {"type": None}
        other_cells = {
            name: cell for name, cell in cells.items() if cell and name not in PROTEIN_COLUMNS
        }
        pair |= self._parse_edits(pair, other_cells, paper_taxon)
        return ParsedPair(pair | {"method": next(iter(pair["methods"]), None)}, changes, key)

    def _parse_edits(
        self, pair: Record, edits: Mapping[str, str], paper_taxon: int | None
    ) -> Record:
        """Return the field values of `pair` that the cells `edits` replace."""
        changes: Record = {}
        # A side with an identifier is first, because it gives the other side's name a species.
        for side in sorted("AB", key=lambda side: not edits.get(f"identifier {side}")):
            if any(name.endswith(f" {side}") for name in edits):
                partner = (pair | changes)["b" if side == "A" else "a"]
                changes[side.lower()] = self._correct_protein(
                    pair[side.lower()], edits, side, partner["taxon"] or paper_taxon
                )
        if "method" in edits:
            changes["methods"] = _parse_methods(edits["method"], pair.get("methods") or [])
        if "type" in edits:
            changes |= _parse_type(edits["type"], format_pair_cells(pair)["type"])
        if "enzyme" in edits:
            changes["enzyme"] = _parse_enzyme(edits["enzyme"], pair | changes)
            if changes["enzyme"] and "type" not in edits and pair.get("type") != "modification":
                changes["type"] = "modification"
        if "negative" in edits and (is_negative := parse_boolean_cell(edits["negative"])):
            changes["negative"] = is_negative
        if edits.keys() & {"evidence", "where"}:
            cells = format_pair_cells(pair) | dict(edits)
            evidence = build_evidence(cells["evidence"], cells["where"])
            changes["evidence"] = [evidence][: bool(cells["evidence"] or cells["where"])]
            changes["evidence"] += pair["evidence"][1:]
        return changes

    def _correct_protein(
        self, protein: Record, edits: Mapping[str, str], side: str, default_taxon: int | None
    ) -> Record:
        """Return `protein` as edited. An identifier that was left unedited is looked up again."""
        name, identifier = edits.get(f"protein {side}"), edits.get(f"identifier {side}")
        taxon = parse_taxon(self._dictionary, edits.get(f"taxon {side}", ""))
        if name and _SPREADSHEET_DATE.fullmatch(name) and not identifier:
            raise ValueError(f"the name '{name}' has become a date. Format its column as text")
        if identifier:
            entry = self._dictionary.get_entry(parse_identifier(identifier))
            name = name or ("" if entry else protein["name"])
            corrected = resolve_protein(self._dictionary, name, identifier, protein["taxon"])
            return corrected | ({"taxon": taxon} if taxon else {})
        if name == "" or not (name or protein["name"]):
            raise ValueError(f"'protein {side}' is blank")
        if identifier == "" and not name:
            return build_protein(protein["name"], None, taxon or protein["taxon"])
        entry = self._dictionary.get_entry(protein["id"]) if protein["id"] else None
        if entry and not taxon and has_name(entry, name or protein["name"]):
            return protein | {"name": name or protein["name"]}
        taxon = taxon or protein["taxon"] or default_taxon
        return resolve_protein(self._dictionary, name or protein["name"], "", taxon)


def _find_term(text: str, ontology: Ontology, exported_text: str) -> Record | None:
    """Return the term that `text` names. If its name and its code differ, the edited one wins."""
    by_code = ontology.find_term(text)
    name = _MI_CODE.sub("", text).strip()
    by_name = ontology.find_term(name) if name else None
    is_code_unedited = by_code is not None and by_code.code in exported_text
    term = by_name if name and is_code_unedited and name not in exported_text else by_code
    return term and {"name": term.name, "code": term.code}


def _parse_methods(cell: str, predicted_methods: Sequence[Record]) -> list[Record]:
    """Return the methods in `cell`. One that PSI-MI lacks keeps its text, and has no code."""
    ontology, methods = load_detection_methods(), list[Record]()
    exported_text = format_methods(predicted_methods)
    for text in filter(None, map(str.strip, _METHOD_SEPARATOR.split(cell))):
        parts = [text] if ontology.find_term(text) else [*map(str.strip, text.split(","))]
        for part in parts if all(map(ontology.find_term, parts)) else [text]:
            term = _find_term(part, ontology, exported_text)
            if term is None and (code := _MI_CODE.search(part)) and code[0] not in exported_text:
                # A participant identification method, such as a western blot, is not bundled.
                digits = re.sub(r"\D", "", code[0])
                term = {"name": _MI_CODE.sub("", part).strip() or part, "code": f"MI:{digits}"}
            elif term is None:
                unedited = (m for m in predicted_methods if part == format_method(m))
                term = next(unedited, {"name": _MI_CODE.sub("", part).strip(), "code": None})
            methods.append({"score": None} | term)
    return list({method["code"] or method["name"]: method for method in methods}.values())


def _parse_type(cell: str, exported_text: str) -> Record:
    if not cell or cell.lower() in INTERACTION_TYPES:
        return {"type": cell.lower() or None, "type_term": None}
    ontology = load_interaction_types()
    if not (term := _find_term(cell, ontology, exported_text)):
        raise ValueError(
            f"the type '{cell[:40]}' is not {', '.join(INTERACTION_TYPES)} "
            "or a PSI-MI interaction type"
        )
    return {"type": get_general_type(term["code"]), "type_term": term}


def _parse_enzyme(cell: str, pair: Record) -> str | None:
    for side in "ab":
        names = [side, pair[side]["name"], *pair[side]["written"]]
        if cell.casefold() in map(str.casefold, names):
            return side
    if cell:
        raise ValueError(f"the enzyme '{cell[:40]}' is not A, B or one of the pair's names")
    return None
