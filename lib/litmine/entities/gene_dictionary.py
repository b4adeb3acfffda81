"""The gene dictionary: `starter:genes`, extended by the user's tables."""

import logging
import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import chain, islice

from litmine.entities.gene_entry import HUMAN_TAXON, GeneEntry, normalize_identifier
from litmine.entities.gene_files import GeneRow, find_gene_tables, read_gene_rows
from litmine.entities.gene_names import compute_word_key, is_descriptive, normalize_gene_name
from litmine.entities.gene_table import GeneTable, NameMatch
from litmine.entities.name_variants import MatchLevel, iter_name_variants, split_species_prefix
from litmine.entities.organisms import OrganismLexicon, get_organism_lexicon
from litmine.errors import InputError
from litmine.sources.organism_table import OrganismKind
from litmine.store.artifact import STARTER_PREFIX, Artifact
from litmine.store.location import PathLike

log = logging.getLogger(__name__)
STARTER_GENES = f"{STARTER_PREFIX}genes"
_SPLIT_NUMBER = re.compile(r"\d\W+\d")


class GeneDictionary:
    """Genes, families and complexes, by name or identifier.

    A gene of `tables` that the artifact `genes` also has is merged with it. `taxon` is the species
    of every mention, instead of the one that its text suggests.
    """

    def __init__(
        self,
        tables: Sequence[PathLike] = (),
        taxon: int | None = None,
        genes: PathLike = STARTER_GENES,
    ) -> None:
        self.artifact = Artifact.open(genes, "genes")
        self._base_table = GeneTable.open(self.artifact)
        rows = [row for path in find_gene_tables(tables) for row in read_gene_rows(path)]
        if tables and not rows:
            raise InputError(f"{tables[0]}: the protein table has a header but no genes.")
        self._user_organisms = {(row.organism, row.entry.taxon or 0) for row in rows}
        self._user_entries = self._merge_rows(rows)
        self._user_table = GeneTable.from_entries(self._user_entries.values())
        get_species = get_organism_lexicon().get_species
        self.user_taxa = frozenset(map(get_species, self._user_table.taxa))
        """The species of `tables`."""
        self.taxa = self._base_table.taxa | self.user_taxa
        """The species that have entries."""
        self.taxon = get_species(taxon) if taxon else None
        if self.taxon and self.taxon not in self.taxa:
            remedy = f"Get its tables with `litmine fetch genes --taxon {taxon}`."
            if tables:
                raise InputError(f"The protein tables have no entry of the taxon {taxon}. {remedy}")
            log.warning("No gene of the taxon %s is known, so none is linked. %s", taxon, remedy)

    @cached_property
    def organisms(self) -> OrganismLexicon:
        """organisms.tsv, the organisms that the user's tables name, and the artifact's."""
        user_names = [
            (name.rstrip(")").lower() if index else name, taxon)
            for organism, taxon in sorted(self._user_organisms)
            for index, name in enumerate(organism.split(" ("))
        ]
        other_names = zip(*self.artifact.table("organisms").to_pydict().values(), strict=True)
        return OrganismLexicon([*user_names, *other_names])

    def get_entry(self, identifier: str) -> GeneEntry | None:
        """Return the entry with an NCBI Gene, UniProt, HGNC or FamPlex `identifier`, or None."""
        if (normalized := normalize_identifier(identifier)) is None:
            return None
        entry = self._user_table.get_entry(normalized) or self._base_table.get_entry(normalized)
        return entry and self._user_entries.get(entry.key, entry)

    def find_matches(self, name: str) -> list[NameMatch]:
        """Return the names that equal `name` but for case, punctuation and word order.

        Punctuation between digits does count: `CDK1/2` is not `CDK12`.
        """
        keys = [normalize_gene_name(name)]
        if is_descriptive(name) or " " in name:
            keys.append(compute_word_key(name))
        matches = [match for key in keys for match in self._base_table.find_matches(key)]
        if self._user_entries:
            # A merged entry has all the names of the one that it replaces.
            matches = [match for match in matches if match.entry.key not in self._user_entries]
            matches += [match for key in keys for match in self._user_table.find_matches(key)]
        has_split_number = bool(_SPLIT_NUMBER.search(name))
        return [
            match
            for match in matches
            if has_split_number == bool(_SPLIT_NUMBER.search(match.name)) or " " in match.name
        ]

    def get_orthologs(self, human_gene_id: int) -> list[GeneEntry]:
        """Return the human gene with that NCBI Gene id, and its orthologs."""
        tables = (self._base_table, self._user_table) if human_gene_id else ()
        orthologs = chain.from_iterable(table.get_orthologs(human_gene_id) for table in tables)
        return list({ortholog.key: ortholog for ortholog in orthologs}.values())

    def find_entries(self, text: str, taxon: int | None = None) -> list[GeneEntry]:
        """Return the entries that the name or identifier `text` can mean, with their orthologs.

        Families come first, then official symbols, human genes and genes with more publications.
        `taxon`, or a species prefix in `text`, excludes the genes of other species.
        """
        if entry := self.get_entry(text):
            return [entry]
        if not (name := text.strip()):
            return []
        for level, variants in islice(iter_name_variants(name), MatchLevel.RENUMBERED):
            if matches := [match for variant in variants for match in self.find_matches(variant)]:
                if level and (prefixed := split_species_prefix(name)):
                    taxon = taxon or prefixed[0]
                return self._filter_by_taxon(self._rank_matches(matches), taxon)
        return []

    def _rank_matches(self, matches: Sequence[NameMatch]) -> list[GeneEntry]:
        symbol_keys = {entry.ortholog_key for entry, name in matches if name == entry.symbol}
        matched_entries = {match.entry.ortholog_key: match.entry for match in matches}
        return sorted(
            chain.from_iterable(
                self.get_orthologs(entry.human_gene_id) or [entry]
                for entry in matched_entries.values()
            ),
            key=lambda entry: (
                entry.taxon is not None,
                not entry.human_gene_id,
                entry.ortholog_key not in symbol_keys,
                entry.taxon != HUMAN_TAXON,
                -entry.publication_count,
                entry.key,
            ),
        )

    def search_prefix(
        self, prefix: str, limit: int = 20, taxon: int | None = None
    ) -> list[GeneEntry]:
        """Return `find_entries(prefix)`, then the entries with a name that starts with `prefix`."""
        entries = {entry.key: entry for entry in self.find_entries(prefix, taxon)}
        if (key := normalize_gene_name(prefix)).isalnum():
            for table in (self._user_table, self._base_table):
                for entry in table.iter_prefix_matches(key):
                    if len(entries) >= limit:
                        break
                    if self._filter_by_taxon([entry], taxon):
                        entries.setdefault(entry.key, entry)
        return list(entries.values())[:limit]

    def find_human_ortholog(self, entry: GeneEntry) -> GeneEntry | None:
        """Return the human gene of `entry`'s homology class, or else one that has its symbol."""
        if entry.taxon in (None, HUMAN_TAXON):
            return entry
        if entry.human_gene_id:
            orthologs = self.get_orthologs(entry.human_gene_id)
            return next((gene for gene in orthologs if gene.taxon == HUMAN_TAXON), None)
        entries = self.find_entries(entry.symbol, HUMAN_TAXON)
        return next((human_entry for human_entry in entries if human_entry.taxon), None)

    def _filter_by_taxon(self, entries: Iterable[GeneEntry], taxon: int | None) -> list[GeneEntry]:
        get_species = get_organism_lexicon().get_species
        return [
            entry
            for entry in entries
            if not (taxon and entry.taxon) or get_species(entry.taxon) == get_species(taxon)
        ]

    def _merge_rows(self, rows: Sequence[GeneRow]) -> dict[str, GeneEntry]:
        """Return an entry for each gene of `rows`, merged with the bundled one, by key.

        Two rows are one gene if they have the same NCBI Gene id. A row without one joins the gene
        with its symbol or identifier. An unreviewed accession is kept only as a last identifier.
        """
        entries, keys_by_symbol = dict[str, GeneEntry](), dict[tuple[int, str], str]()
        accessions = {row.entry.uniprot for row in rows if row.entry.uniprot}
        for entry, is_unreviewed, _ in sorted(
            rows, key=lambda row: (row.is_unreviewed, not row.entry.gene_id, not row.entry.hgnc_id)
        ):
            species = get_organism_lexicon().get_species(entry.taxon or 0)
            known = entries.get(entry.key) or self._base_table.get_entry(entry.key)
            if not (known or entry.gene_id):
                known = (
                    entries.get(keys_by_symbol.get((species, entry.symbol.casefold()), ""))
                    or self._find_by_symbol(species, entry.symbol)
                    or self._base_table.get_entry(entry.id)
                )
            if known:
                merged = _merge_names(entries.get(known.key, known), entry)
                if entry.uniprot and not is_unreviewed and merged.uniprot not in accessions:
                    merged = merged._replace(uniprot=entry.uniprot)
            else:
                merged = entry._replace(uniprot=None) if is_unreviewed and entry.gene_id else entry
                merged = self._add_human_ortholog(merged)
            entries[merged.key], keys_by_symbol[species, entry.symbol.casefold()] = (
                merged,
                merged.key,
            )
        return entries

    def _add_human_ortholog(self, entry: GeneEntry) -> GeneEntry:
        """Take the human gene with the symbol of a vertebrate's `entry` for its ortholog."""
        kind = get_organism_lexicon().kinds.get(entry.taxon or 0)
        if entry.taxon == HUMAN_TAXON or kind not in (OrganismKind.MAMMAL, OrganismKind.VERTEBRATE):
            return entry
        human = self._find_by_symbol(HUMAN_TAXON, entry.symbol) or entry
        return entry._replace(
            human_gene_id=human.human_gene_id, publication_count=human.publication_count
        )

    def _find_by_symbol(self, taxon: int, symbol: str) -> GeneEntry | None:
        for entry, name in self._base_table.find_matches(normalize_gene_name(symbol)):
            if entry.taxon == taxon and name == entry.symbol:
                return entry
        return None


def _merge_names(known: GeneEntry, new: GeneEntry) -> GeneEntry:
    aliases = dict.fromkeys([*known.aliases, *new.names])
    return known._replace(
        aliases=tuple(name for name in aliases if name not in (known.symbol, known.full_name)),
        hgnc_id=known.hgnc_id or new.hgnc_id,
    )
