"""Protein records for the names and identifiers that curators type."""

import re

from litmine.entities.gene_dictionary import GeneDictionary
from litmine.entities.gene_entry import GeneEntry, normalize_identifier
from litmine.entities.gene_names import normalize_gene_name
from litmine.entities.protein_record import PROTEIN, build_entry_record
from litmine.ledger.events import Record

_NAME_PREFIX = "name:"
_PREFIXED_IDENTIFIER = re.compile(r"([A-Za-z][\w /.-]*): ?(\S+)")
_ISOFORM_SUFFIX = re.compile(r"-[0-9]+$")
_TAXON = re.compile(r"(?i)(?:taxid: ?)?([1-9]\d{0,7})(?:\.0+|\(.*\))?")


def get_name_key(name: str) -> str:
    """Return the `key` of a protein that has no identifier."""
    return _NAME_PREFIX + normalize_gene_name(name)


def is_name_key(key: str) -> bool:
    return key.startswith(_NAME_PREFIX)


def get_protein_key(name: str, identifier: str | None) -> str:
    """Return the `key` of a protein that the dictionary was not consulted for."""
    return (normalize_identifier(identifier) or identifier) if identifier else get_name_key(name)


def parse_identifier(text: str) -> str:
    """Return `text` as MITAB's `database:accession`. Raise ValueError if it has no such form."""
    if normalized := normalize_identifier(text):
        isoform = _ISOFORM_SUFFIX.search(text) if normalized.startswith("uniprotkb:") else None
        return normalized.replace("ncbigene:", "entrez gene/locuslink:") + (
            isoform[0] if isoform else ""
        )
    if match := _PREFIXED_IDENTIFIER.fullmatch(text):
        return f"{match[1].lower()}:{match[2]}"
    raise ValueError(
        f"'{text[:40]}' is not a UniProt accession, an NCBI Gene id or DATABASE:ACCESSION"
    )


def parse_taxon(dictionary: GeneDictionary, text: str) -> int | None:
    """Return the NCBI taxon id or species name `text` as an id, or None if it is blank."""
    if not text:
        return None
    if match := _TAXON.fullmatch(text):
        return int(match[1])
    if taxon := dictionary.organisms.get_taxon(text):
        return taxon
    raise ValueError(f"'{text[:40]}' is not an NCBI taxon id, such as 9606, or a known species")


def has_name(entry: GeneEntry, name: str) -> bool:
    return normalize_gene_name(name) in map(normalize_gene_name, entry.names)


def find_unique_entry(dictionary: GeneDictionary, name: str, taxon: int | None) -> GeneEntry | None:
    """Return the entry whose symbol is `name`, or else the only one that `name` can mean.

    Without `taxon`, only a family or complex can be unique.
    """
    entries = [entry for entry in dictionary.find_entries(name, taxon) if taxon or not entry.taxon]
    key = normalize_gene_name(name)
    matches = [entry for entry in entries if normalize_gene_name(entry.symbol) == key] or entries
    return matches[0] if len(matches) == 1 else None


def resolve_protein(
    dictionary: GeneDictionary, name: str = "", identifier: str = "", taxon: int | None = None
) -> Record:
    """Return the protein with `identifier`, which is kept as given, or else with `name`.

    A name that is unknown or ambiguous in `taxon` gives a protein without an identifier.
    """
    protein_id = parse_identifier(identifier) if identifier else None
    entry = (
        dictionary.get_entry(protein_id)
        if protein_id
        else find_unique_entry(dictionary, name, taxon)
    )
    if entry is None:
        return build_protein(name or identifier, protein_id, taxon)
    record = build_entry_record(entry) | {"written": [name] if name else []}
    if protein_id and name and not has_name(entry, name):
        record["name"] = name
    return record | {"id": protein_id or entry.id}


def build_protein(name: str, protein_id: str | None, taxon: int | None) -> Record:
    """Return a protein record with only these values, and their `key`."""
    return dict.fromkeys(PROTEIN.names) | {
        "name": name,
        "id": protein_id,
        "taxon": taxon,
        "written": [name],
        "key": get_protein_key(name, protein_id),
        "candidates": [],
    }
