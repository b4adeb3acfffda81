"""Compare predicted pairs with a team's own MITAB.

A pair is stored as the sum of its two proteins' hashes, which is independent of their order. Adding
a publication's hash gives the pair as curated from that paper.
"""

from array import array
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import product
from typing import get_args

import numpy as np
import pyarrow as pa

from litmine.corpus.reader import get_id_aliases
from litmine.curation.proteins import find_unique_entry, get_name_key, get_protein_key
from litmine.curation.settings import Novelty
from litmine.entities.gene_dictionary import GeneDictionary
from litmine.errors import InputError
from litmine.sources.interaction_files import detect_interaction_format, iter_mitab_file_rows
from litmine.sources.psi_mi import MitabField, parse_mitab_cell, parse_mitab_paper_ids
from litmine.store.hashing import compute_key64
from litmine.store.location import PathLike

NOVELTIES: tuple[Novelty, ...] = get_args(Novelty)
PROTEIN_COLUMNS = tuple(f"{side}_{name}" for side in "ab" for name in ("key", "id", "name"))
"""The columns of `INTERACTION` that `KnownPairs.classify_pairs` reads."""
_NEGATIVE_COLUMN = 35
_GENE_DATABASES = ("uniprot", "entrez", "ncbigene", "hgnc", "famplex")
_NAME_DESCRIPTIONS = ("gene name", "display_short", "author assigned name")


@dataclass(frozen=True)
class KnownPairs:
    hashes: np.ndarray
    """Sorted `uint64`."""

    @classmethod
    def from_table(cls, table: pa.Table) -> KnownPairs:
        return cls(table["hash"].to_numpy())

    def to_table(self) -> pa.Table:
        return pa.table({"hash": self.hashes})

    @classmethod
    def from_files(cls, paths: Sequence[PathLike], dictionary: GeneDictionary) -> KnownPairs:
        """Read MITAB files. A negative row makes its pair curated from its paper, but not known."""

        @cache
        def hash_interactor(*cells: str) -> tuple[int, ...]:
            return tuple(map(compute_key64, _identify_interactor(dictionary, *cells)))

        @cache
        def hash_publications(cell: str) -> tuple[int, ...]:
            return tuple(map(compute_key64, parse_mitab_paper_ids(cell)))

        hashes = array("Q")
        for path in paths:
            if detect_interaction_format(path) != "mitab":
                raise InputError(f"{path}: --known needs MITAB, with 15 or more columns.")
            for cells in iter_mitab_file_rows(path):
                a, b = (hash_interactor(*cells[side:6:2], cells[9 + side]) for side in (0, 1))
                is_negative = "".join(cells[_NEGATIVE_COLUMN:][:1]).lower() == "true"
                offsets = hash_publications(cells[8]) + (() if is_negative else (0,))
                # A row without interactor B describes an intramolecular interaction.
                hashes.extend(sum(terms) % 2**64 for terms in product(a or b, b or a, offsets))
        return cls(np.unique(np.frombuffer(hashes, np.uint64)))

    def _contains(self, hashes: np.ndarray) -> np.ndarray:
        if not len(self.hashes):
            return np.zeros(hashes.shape, bool)
        indices = np.minimum(np.searchsorted(self.hashes, hashes), len(self.hashes) - 1)
        return np.asarray(self.hashes[indices] == hashes)

    def classify_pairs(self, interactions: pa.Table, papers: pa.Table) -> np.ndarray:
        """Return an index into `NOVELTIES` for each of `interactions`, whose papers are `papers`.

        A linked protein matches by identifier. It also matches by name in its own paper, where a
        curator's choice of species overrides the predicted one.
        """
        identifier_hashes, name_hashes = [], []
        for side in "ab":
            keys = _hash_column(interactions[f"{side}_key"], str)
            ids = _hash_column(interactions[f"{side}_id"], lambda text: get_protein_key("", text))
            identifier_hashes.append(np.stack([keys, np.where(ids == 0, keys, ids)]))
            name_hashes.append(_hash_column(interactions[f"{side}_name"], get_name_key))
        pair_hashes = np.stack([a + b for a, b in product(*identifier_hashes)])
        is_known = self._contains(pair_hashes).any(axis=0)
        pair_hashes = np.vstack([pair_hashes, name_hashes[0] + name_hashes[1]])
        is_curated = np.zeros(len(interactions), bool)
        for aliases in get_id_aliases(papers):
            paper_hashes = _hash_column(aliases, str)
            is_curated |= self._contains(pair_hashes + paper_hashes).any(axis=0) & (
                paper_hashes != 0
            )
        return np.where(is_curated, NOVELTIES.index("curated"), is_known * NOVELTIES.index("known"))


def _hash_column(column: pa.ChunkedArray, normalize: Callable[[str], str]) -> np.ndarray:
    """Return the hash of each normalized value, or 0 for a null."""
    encoded = column.combine_chunks().dictionary_encode()
    hashes = [*(compute_key64(normalize(text)) for text in encoded.dictionary.to_pylist()), 0]
    return np.array(hashes, np.uint64)[encoded.indices.fill_null(-1).to_numpy()]


def _identify_interactor(
    dictionary: GeneDictionary,
    id_cell: str,
    alternative_cell: str,
    alias_cell: str,
    taxon_cell: str,
) -> set[str]:
    """Return the protein keys of an interactor: its gene's or else its own, and its names'."""
    identifiers = parse_mitab_cell(id_cell)
    alternatives = [*identifiers, *parse_mitab_cell(alternative_cell)]
    entries = (
        dictionary.get_entry(_format_identifier(field))
        for field in alternatives
        if field.database.startswith(_GENE_DATABASES)
    )
    entry = next(filter(None, entries), None)
    aliases = [*parse_mitab_cell(alias_cell), *alternatives]
    names = [
        *(field.value for field in identifiers if field.database == "unknown"),
        *(f.value for text in _NAME_DESCRIPTIONS for f in aliases if f.description == text),
    ]
    taxa = [int(field.value) for field in parse_mitab_cell(taxon_cell) if field.value.isdecimal()]
    if entry is None and names and taxa:
        entry = find_unique_entry(dictionary, names[0], taxa[0])
    if entry:
        genes = dictionary.get_orthologs(entry.human_gene_id) or [entry]
        return {entry.key, *(get_name_key(gene.symbol) for gene in genes)}
    keys = {get_protein_key("", _format_identifier(field)) for field in identifiers}
    return keys | set(map(get_name_key, names[:1]))


def _format_identifier(field: MitabField) -> str:
    """Return `field` with its database's usual name, and without a UniProt chain suffix."""
    if field.database.startswith("uniprot"):
        return f"uniprotkb:{field.value.partition('-')[0]}"
    return f"{field.database}:{field.value}"
