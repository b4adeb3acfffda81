"""The entries and organism names of `starter:genes`, from the files that its card lists."""

import csv
import re
import tarfile
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import pyarrow as pa

from litmine.entities.gene_entry import HUMAN_TAXON, GeneEntry
from litmine.entities.gene_files import read_gene_rows
from litmine.entities.gene_names import compute_name_keys
from litmine.entities.mention_types import MentionType
from litmine.entities.organisms import EUKARYOTES_TAXON, get_organism_lexicon
from litmine.sources.streams import read_text

_RAT_TAXON = 10116
_TAXON_BY_FILE = {
    "Homo_sapiens": HUMAN_TAXON,
    "Mus_musculus": 10090,
    "Danio_rerio": 7955,
    "Drosophila_melanogaster": 7227,
    "Saccharomyces_cerevisiae": 559292,
}
_PLACEHOLDER_NAME = re.compile(
    r"LOC\d+|Gm\d+|\w+Rik|[A-Z]{1,2}\d{6}|C\d{5}|(?:KIAA|FLJ|MGC|DKFZp|mKIAA)\d{5,}\w*|.*-P[A-Z]+"
    r"|\w+:.*|.*\\.*|Dmel_.*|l\(\d\).*|anon-.*|[a-z]{2}\d\d[a-h]\d\d|(?:uncharacterized|hypothetical).*"
    r"|(?:LOW QUALITY|epididymis|epididymal|testicular|testis tissue|RIKEN cDNA|predicted gene).*"
)
"""Clone ids, transcript ids and the like, which no paper uses as a name."""
_MIN_NONCODING_PUBLICATIONS = 8
_SINGLE_GENE_NAMES = ("VEGF", "vascular endothelial growth factor", "CREB", "eotaxin")
"""FamPlex lists these as families, but by convention they mean VEGFA, CREB1 and CCL11."""
_FAMILY_SYMBOLS = {
    "9_1_1": "9-1-1",
    "AP1": "AP-1",
    "APC_C": "APC/C",
    "Arp2_3_protein": "Arp2/3",
    "IKB": "IkappaB",
    "NFkappaB": "NF-kappaB",
    "p14_3_3": "14-3-3",
    "PPP1": "PP1",
    "PPP2": "PP2A",
    "SWI_SNF": "SWI/SNF",
    "TGFB": "TGF-beta",
}
"""The usual spellings of the FamPlex ids that are not names."""
_CLADES_BY_TREE_NUMBER = {
    "B01.050.500": 33208,
    "B01.050.150.900.493": 7742,
    "B01.300": 4751,
    "B01.875": 33090,
    "B01.650": 33090,
    "B01.050": None,
    "B01": EUKARYOTES_TAXON,
    "B02": 2157,
    "B03": 2,
}
_LATIN_NAME = re.compile(r"[A-Z][a-z]{3,}(?:us|a|um|is|es|er|on|x|as)(?: [a-z]{4,})?")
_compute_keys = cache(compute_name_keys)


def read_dictionary_entries(directory: Path) -> list[GeneEntry]:
    """Return the genes of six organisms, with their orthologs marked, and FamPlex's entities."""
    entries = {
        entry.key: entry
        for name, taxon in _TAXON_BY_FILE.items()
        for entry, *_ in read_gene_rows(directory / f"{name}.gene_info.xz")
        if entry.taxon == taxon
    }
    for hgnc, *_ in read_gene_rows(directory / "hgnc_entries.tsv.xz"):
        if hgnc.gene_id:
            known = entries.get(hgnc.key, hgnc)
            aliases = (*known.names, *hgnc.aliases)
            entries[hgnc.key] = hgnc._replace(aliases=aliases, type=known.type)
    _add_homology(entries, _read_tsv(directory / "HOM_AllOrganism.rpt.xz"))
    publication_counts = {
        int(row["gene_id"]): 1 << (int(row["papers"]).bit_length() - 1)
        for row in _read_tsv(directory / "human_geneid_papercount.tsv.xz")
    }
    genes = [
        entry._replace(publication_count=publication_counts.get(entry.human_gene_id, 0))
        for entry in entries.values()
    ]
    genes = [
        _remove_redundant_aliases(gene, entries.get(gene.ortholog_key, gene))
        for gene in filter(_is_named_in_papers, genes)
    ]
    return _add_famplex(genes, directory / "famplex.tar.xz")


def _read_tsv(path: Path) -> list[dict[str, str]]:
    lines = read_text(path).splitlines()
    return list(csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE))


def _add_homology(entries: dict[str, GeneEntry], rows: list[dict[str, str]]) -> None:
    """Add the rat genes of MGI's `rows` to `entries`, and set each ortholog's `human_gene_id`."""
    classes = defaultdict[str, list[str]](list)
    for row in rows:
        key = f"ncbigene:{row['EntrezGene ID']}"
        if int(row["NCBI Taxon ID"]) == _RAT_TAXON and row["EntrezGene ID"]:
            aliases = tuple(filter(None, (row["Synonyms"] or "").split("|")))
            entries[key] = GeneEntry(
                key, row["Symbol"], _RAT_TAXON, full_name=row["Name"] or "", aliases=aliases
            )
        if key in entries:
            classes[row["DB Class Key"]].append(key)
    humans = [entry for entry in entries.values() if entry.taxon == HUMAN_TAXON]
    ids_by_symbol = {entry.symbol.casefold(): entry.human_gene_id for entry in humans}
    for keys in classes.values():
        human_ids = [
            entries[key].human_gene_id for key in keys if entries[key].taxon == HUMAN_TAXON
        ]
        for entry in map(entries.__getitem__, keys if human_ids else ()):
            if (namesake := ids_by_symbol.get(entry.symbol.casefold())) in human_ids:
                entries[entry.key] = entry._replace(human_gene_id=namesake)
            elif not entry.human_gene_id:
                entries[entry.key] = entry._replace(human_gene_id=min(human_ids))
    for entry in list(entries.values()):
        if entry.taxon in (10090, _RAT_TAXON, 7955) and not entry.human_gene_id:
            human_id = ids_by_symbol.get(entry.symbol.casefold(), 0)
            entries[entry.key] = entry._replace(human_gene_id=human_id)


def _remove_redundant_aliases(entry: GeneEntry, human_ortholog: GeneEntry) -> GeneEntry:
    """Drop placeholder names, and descriptions that an earlier name or `human_ortholog` has."""
    full_name = "" if _PLACEHOLDER_NAME.fullmatch(entry.full_name) else entry.full_name
    seen_keys, aliases = set(_compute_keys(full_name)), []
    if human_ortholog.key != entry.key:
        seen_keys = seen_keys.union(*map(_compute_keys, human_ortholog.names))
    for alias in dict.fromkeys(entry.aliases):
        keys = _compute_keys(alias)
        is_repeated = alias == entry.symbol or (" " in alias and keys <= seen_keys)
        if not (is_repeated or len(alias) > 80 or _PLACEHOLDER_NAME.fullmatch(alias)):
            aliases.append(alias)
            seen_keys |= keys
    return entry._replace(full_name=full_name, aliases=tuple(aliases))


def _is_named_in_papers(entry: GeneEntry) -> bool:
    if entry.type is MentionType.PROTEIN:
        return bool(entry.human_gene_id) or not _PLACEHOLDER_NAME.fullmatch(entry.symbol)
    if entry.type is MentionType.DNA_ELEMENT and not entry.hgnc_id:
        return False
    is_micro_rna = entry.symbol.lower().startswith("mir")
    return is_micro_rna or entry.publication_count >= _MIN_NONCODING_PUBLICATIONS


def _add_famplex(genes: list[GeneEntry], path: Path) -> list[GeneEntry]:
    """Return `genes`, with the common names that FamPlex gives them, and its families."""
    with tarfile.open(path) as archive:
        entities, relations, groundings = (
            list(
                csv.reader(archive.extractfile(f"famplex/{name}.csv").read().decode().splitlines())
            )
            for name in ("entities", "relations", "grounding_map")
        )
    humans = [gene for gene in genes if gene.taxon == HUMAN_TAXON]
    genes_by_reference = {
        reference: gene
        for gene in humans
        for reference in [*(("HGNC", name) for name in gene.aliases), ("UP", gene.uniprot)]
    } | {("HGNC", gene.symbol): gene for gene in humans}
    names, children, complexes = defaultdict(list), defaultdict(list), set()
    for name, namespace, identifier, *_ in groundings:
        gene = genes_by_reference.get((namespace, identifier))
        names[gene.key if gene else f"{namespace}:{identifier}"].append(name)
    for namespace, child, relation, _, parent in relations:
        children[parent].append((namespace, child))
        if relation == "partof":
            complexes.add(parent)

    def iter_members(entity: str) -> Iterator[GeneEntry]:
        for reference in children[entity] or [("HGNC", entity)]:
            if reference[0] == "FPLX":
                yield from iter_members(reference[1])
            elif (gene := genes_by_reference.get(reference)) and (
                children[entity] or gene.symbol == entity
            ):
                yield gene

    families = [
        _build_family(
            entity, names[f"FPLX:{entity}"], set(iter_members(entity)), entity in complexes
        )
        for (entity,) in entities
    ]
    return families + [
        gene._replace(aliases=(*gene.aliases, *(n for n in names[gene.key] if n not in gene.names)))
        for gene in genes
    ]


def _build_family(
    entity: str, names: list[str], members: set[GeneEntry], is_complex: bool
) -> GeneEntry:
    """Return a FamPlex entity, without the names that are a member's symbol or full name."""
    member_names = [name for gene in members for name in (gene.symbol, gene.full_name)]
    member_keys = set().union(*map(compute_name_keys, [*member_names, *_SINGLE_GENE_NAMES]))
    symbol = _FAMILY_SYMBOLS.get(entity) or entity.replace("_", " ")
    if compute_name_keys(symbol) & member_keys:
        symbol += " complex" if is_complex else " family"
    return GeneEntry(
        f"famplex:{entity}",
        symbol,
        None,
        MentionType.COMPLEX if is_complex else MentionType.FAMILY,
        aliases=tuple(
            name
            for name in dict.fromkeys([*names, entity.replace("_", " ")])
            if name != symbol and not compute_name_keys(name) & member_keys
        ),
        members=tuple(sorted(gene.gene_id for gene in members)),
    )


def read_organism_names(mesh_tree_path: Path) -> pa.Table:
    """Return MeSH's Latin genera and species that organisms.tsv lacks, each with its clade."""
    lexicon, taxa_by_name = get_organism_lexicon(), {}
    lines = [
        line.rsplit(";", 1) for line in read_text(mesh_tree_path).splitlines() if ";B0" in line
    ]
    for name, tree_number in lines:
        clades = (
            t for prefix, t in _CLADES_BY_TREE_NUMBER.items() if tree_number.startswith(prefix)
        )
        taxon, mentions = next(clades, None), list(lexicon.find_mentions(name))
        # Higher ranks have English names, and short ones are often other words.
        is_specific = tree_number.count(".") >= 3 and len(name) > 6 and not name.endswith("ates")
        if taxon and is_specific and _LATIN_NAME.fullmatch(name) and not mentions:
            taxa_by_name[name] = taxon
    return pa.table({"name": list(taxa_by_name), "taxon": list(taxa_by_name.values())})
