"""Readers for gene tables: NCBI's gene_info, HGNC's downloads and UniProt's TSV."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from litmine.entities.gene_entry import HUMAN_TAXON, GeneEntry
from litmine.entities.mention_types import MentionType
from litmine.entities.organisms import get_organism_lexicon
from litmine.errors import InputError
from litmine.sources.input_discovery import find_files
from litmine.sources.table_reader import ColumnAliases, TableRecord, extract_records, read_sheets
from litmine.store.location import Location, PathLike

_GENE_INFO_COLUMNS: ColumnAliases = {
    "taxon": ("tax_id",),
    "gene_id": ("GeneID",),
    "symbol": ("Symbol",),
    "locus_tag": ("LocusTag",),
    "synonyms": ("Synonyms",),
    "references": ("dbXrefs",),
    "description": ("description",),
    "type": ("type_of_gene",),
    "official_symbol": ("Symbol_from_nomenclature_authority",),
    "official_name": ("Full_name_from_nomenclature_authority",),
    "designations": ("Other_designations",),
}
_HGNC_COLUMNS: ColumnAliases = {
    "id": ("hgnc_id",),
    "symbol": ("symbol", "approved symbol"),
    "name": ("name", "approved name"),
    "aliases": ("alias_symbol", "alias symbols"),
    "previous": ("prev_symbol", "previous symbols"),
    "alias_names": ("alias_name", "alias names"),
    "previous_names": ("prev_name", "previous name"),
    "accessions": ("uniprot_ids", "UniProt ID(supplied by UniProt)"),
    "gene_id": ("entrez_id", "NCBI Gene ID", "NCBI Gene ID(supplied by NCBI)"),
    "type": ("locus_type",),
    "status": ("status",),
}
_UNIPROT_COLUMNS: ColumnAliases = {
    "id": ("entry", "accession"),
    "genes": ("gene names",),
    "names": ("protein names",),
    "taxon": ("organism (id)", "organism id"),
    "organism": ("organism",),
    "gene_ids": ("GeneID", "Cross-reference (GeneID)"),
    "reviewed": ("reviewed", "status"),
}
_ALL_COLUMNS = {
    f"{table_index} {name}": aliases
    for table_index, columns in enumerate([_GENE_INFO_COLUMNS, _HGNC_COLUMNS, _UNIPROT_COLUMNS])
    for name, aliases in columns.items()
}
_NUMBER = re.compile(r"[0-9]{1,10}")
_HGNC_REFERENCE = re.compile(r"HGNC:([0-9]+)")
_UNIPROT_SECTION = re.compile(r" \[(?:Cleaved into|Includes|Contains): ")
_PARENTHESIS = re.compile(r"[()]")


class GeneRow(NamedTuple):
    entry: GeneEntry
    is_unreviewed: bool = False
    """True for a UniProt entry of TrEMBL."""
    organism: str = ""
    """UniProt's name of the organism, such as `Glycine max (Soybean)`."""


def find_gene_tables(paths: Sequence[PathLike]) -> list[Location]:
    """Expand the directories and globs in `paths`, such as the `--out` of `fetch genes`."""
    return find_files(paths, (".gene_info", ".tsv", ".txt", ".csv", ".xlsx"))


def read_gene_rows(path: PathLike) -> list[GeneRow]:
    """Return the genes of the table at `path`, whose format is recognized by its header."""
    rows = read_sheets(path, _ALL_COLUMNS)[0]
    if (
        records := extract_records(rows, _GENE_INFO_COLUMNS, ("taxon", "gene_id", "symbol"))
    ) is not None:
        return list(_parse_gene_info(records, path))
    if (records := extract_records(rows, _HGNC_COLUMNS, ("id", "symbol"))) is not None:
        return list(_parse_hgnc(records))
    if (records := extract_records(rows, _UNIPROT_COLUMNS, ("id", "genes"))) is not None:
        return list(_parse_uniprot(records, path))
    raise InputError(
        f"{path}: expected NCBI's gene_info (columns tax_id, GeneID, Symbol), an HGNC table "
        "(columns hgnc_id, symbol) or a UniProt table (columns Entry, Gene Names)."
    )


def split_uniprot_names(description: str) -> list[str]:
    """Return the recommended name and the alternative names in UniProt's `Protein names`.

    Alternatives are the parenthesized groups that end `description`. Other brackets belong to a
    name, as in `Poly [ADP-ribose] polymerase 1` and `tRNA (guanine-N(7)-)-methyltransferase`.
    """
    text, alternatives, depth = _UNIPROT_SECTION.split(description)[0].strip(), list[str](), 0
    end = len(text)
    for match in reversed(list(_PARENTHESIS.finditer(text))):
        if depth == 0 and (match[0] != ")" or match.end() != end):
            break
        depth += 1 if match[0] == ")" else -1
        if depth == 0:
            if not text.endswith(" ", 0, match.start()):
                break
            alternatives.append(text[match.end() : end - 1])
            end = match.start() - 1
    return [text[:end], *(name for name in reversed(alternatives) if not name.startswith("EC "))]


def _clean_names(names: Iterable[str]) -> tuple[str, ...]:
    """Return the distinct `names` with single spaces. gene_info has `-` for an empty field."""
    cleaned = (" ".join(name.split()) for name in names)
    return tuple(dict.fromkeys(name for name in cleaned if name not in ("", "-")))


def _build_entry(
    key: str, taxon: int, symbol: str, full_name: str, aliases: Iterable[str]
) -> GeneEntry:
    symbol, full_name = (" ".join(_clean_names([name])) for name in (symbol, full_name))
    return GeneEntry(
        key,
        symbol or key,
        taxon,
        full_name=full_name,
        aliases=tuple(name for name in _clean_names(aliases) if name not in (symbol, full_name)),
    )


def _parse_id(text: str) -> int | None:
    """Return the first number in `text`, if it is positive and fits in 32 bits."""
    return int(match[0]) if (match := _NUMBER.search(text)) and 0 < int(match[0]) < 2**32 else None


def _parse_gene_info(records: Iterable[TableRecord], path: PathLike) -> Iterator[GeneRow]:
    for line_number, row in records:
        gene_id, taxon = _parse_id(row["gene_id"]), _parse_id(row["taxon"])
        if not (gene_id and taxon):
            raise InputError(f"{path}, line {line_number}: tax_id and GeneID must be numbers.")
        if row["symbol"] == "NEWENTRY" or row["type"] == "biological-region":
            continue
        names = ("official_symbol", "official_name", "synonyms", "designations", "locus_tag")
        aliases = "|".join(row[name] for name in names).split("|")
        entry = _build_entry(
            f"ncbigene:{gene_id}", taxon, row["symbol"], row["description"], aliases
        )
        hgnc_match = _HGNC_REFERENCE.search(row["references"])
        yield GeneRow(
            entry._replace(
                type=_get_type(row["type"]),
                hgnc_id=hgnc_match[1] if hgnc_match else None,
                human_gene_id=gene_id if taxon == HUMAN_TAXON else 0,
            )
        )


def _get_type(gene_type: str) -> MentionType:
    if "RNA" in gene_type:
        return MentionType.RNA
    is_coding = "protein" in gene_type or gene_type in ("", "-")
    return MentionType.PROTEIN if is_coding else MentionType.DNA_ELEMENT


def _parse_hgnc(records: Iterable[TableRecord]) -> Iterator[GeneRow]:
    for _, row in records:
        if "withdrawn" in row["status"].lower() or not (hgnc_id := _parse_id(row["id"])):
            continue
        gene_id = _parse_id(row["gene_id"])
        aliases = [
            *re.split(r"\||, ", f"{row['aliases']}|{row['previous']}"),
            *f"{row['alias_names']}|{row['previous_names']}".split("|"),
        ]
        key = f"ncbigene:{gene_id}" if gene_id else f"hgnc:{hgnc_id}"
        yield GeneRow(
            _build_entry(key, HUMAN_TAXON, row["symbol"], row["name"], aliases)._replace(
                type=_get_type(row["type"]),
                uniprot=next(iter(re.findall(r"\w+", row["accessions"])), None),
                hgnc_id=str(hgnc_id),
                human_gene_id=gene_id or 0,
            )
        )


def _parse_uniprot(records: Iterable[TableRecord], path: PathLike) -> Iterator[GeneRow]:
    lexicon = get_organism_lexicon()
    for line_number, row in records:
        taxon = _parse_id(row["taxon"]) or lexicon.get_taxon(row["organism"].partition(" (")[0])
        if not taxon:
            raise InputError(
                f"{path}, line {line_number}: the organism has no known taxon id. "
                "Download the table with the column 'Organism (ID)'."
            )
        if not (accession := "".join(row["id"].split())):
            continue
        full_name, *other_names = split_uniprot_names(row["names"])
        symbol, *synonyms = row["genes"].replace(";", " ").split() or [accession]
        gene_id = _parse_id(row["gene_ids"])
        key = f"ncbigene:{gene_id}" if gene_id else f"uniprotkb:{accession}"
        entry = _build_entry(key, taxon, symbol, full_name, [*synonyms, *other_names])
        yield GeneRow(
            entry._replace(
                uniprot=accession, human_gene_id=(gene_id or 0) if taxon == HUMAN_TAXON else 0
            ),
            row["reviewed"].lower() == "unreviewed",
            row["organism"],
        )
