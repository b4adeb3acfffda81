"""Gene entries with an index of their names, as two Arrow tables that can be memory-mapped."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import xxhash

from litmine.entities.gene_entry import GeneEntry
from litmine.entities.gene_names import GREEK_LETTER_NAMES, compute_name_keys, normalize_gene_name
from litmine.entities.mention_types import MentionType
from litmine.store.artifact import Artifact
from litmine.store.blob_store import BlobStore
from litmine.store.manifest import File

_ENTRY_SCHEMA = pa.schema(
    {
        "human_gene_id": pa.uint32(),
        "taxon": pa.uint32(),
        "type": pa.dictionary(pa.int8(), pa.string()),
        "publication_count": pa.uint16(),
        "identifiers": pa.string(),  # key, UniProt accession, HGNC id and members, tab-separated
        "names": pa.string(),  # symbol, full name and aliases, tab-separated
    }
)
_INDEX_SCHEMA = pa.schema({"hash": pa.uint32(), "row": pa.uint32(), "name_index": pa.uint8()})
_MAX_NAMES = 256


class NameMatch(NamedTuple):
    entry: GeneEntry
    name: str
    """The name of `entry` that matched."""


class GeneTable:
    """`entries` is sorted by `human_gene_id`, and `index` by the hash of a name's key."""

    def __init__(self, entries: pa.Table, index: pa.Table) -> None:
        self._entries, self._index = entries, index
        self._types, self._identifiers, self._names = (
            _get_array(entries, name) for name in ("type", "identifiers", "names")
        )
        self._human_gene_ids, self._taxa, self._publication_counts = (
            _get_array(entries, name).to_numpy()
            for name in ("human_gene_id", "taxon", "publication_count")
        )
        self._hashes, self._rows, self._name_indices = (
            _get_array(index, name).to_numpy() for name in _INDEX_SCHEMA.names
        )
        self._entries_by_row: dict[int, GeneEntry] = {}

    @classmethod
    def from_entries(cls, entries: Iterable[GeneEntry]) -> GeneTable:
        sorted_entries = sorted(entries, key=lambda entry: (entry.human_gene_id, entry.key))
        index_rows = sorted(
            (_hash_key(key), row, name_index)
            for row, entry in enumerate(sorted_entries)
            for name_index, name in enumerate(entry.names[:_MAX_NAMES])
            for key in compute_name_keys(name)
        )
        entry_rows = (
            (
                entry.human_gene_id,
                entry.taxon or 0,
                entry.type.value,
                entry.publication_count,
                "\t".join([entry.key, entry.uniprot or "", entry.hgnc_id or "", *entry.members]),
                "\t".join([entry.symbol, entry.full_name, *entry.aliases]),
            )
            for entry in sorted_entries
        )
        return cls(_build_table(entry_rows, _ENTRY_SCHEMA), _build_table(index_rows, _INDEX_SCHEMA))

    @classmethod
    def open(cls, artifact: Artifact) -> GeneTable:
        def map_table(name: str) -> pa.Table:
            path = artifact.files.get_local_path(artifact.manifest.files[name])
            return pa.ipc.open_file(pa.memory_map(str(path))).read_all()

        return cls(map_table("entries"), map_table("index"))

    def save(self, store: BlobStore) -> dict[str, File]:
        def put_table(name: str, table: pa.Table) -> File:
            def write_table(path: Path) -> None:
                with pa.ipc.new_file(str(path), table.schema) as writer:
                    writer.write_table(table)

            return store.put_file(f"{name}.arrow", write_table)

        return {
            "entries": put_table("entries", self._entries),
            "index": put_table("index", self._index),
        }

    @cached_property
    def taxa(self) -> frozenset[int]:
        return frozenset(np.unique(self._taxa).tolist()) - {0}

    def find_matches(self, key: str) -> list[NameMatch]:
        """Return the names that have `key` among their `compute_name_keys`."""
        matches = []
        for position in _find_equal_range(self._hashes, _hash_key(key)):
            entry = self._get_entry(self._rows.item(position))
            name = entry.names[self._name_indices.item(position)]
            if normalize_gene_name(name) == key or key in compute_name_keys(name):
                matches.append(NameMatch(entry, name))
        return matches

    def get_orthologs(self, human_gene_id: int) -> list[GeneEntry]:
        """Return the human gene and its orthologs."""
        return list(map(self._get_entry, _find_equal_range(self._human_gene_ids, human_gene_id)))

    def get_entry(self, identifier: str) -> GeneEntry | None:
        """Return the entry with `identifier`, which is a result of `normalize_identifier`."""
        row = self._rows_by_identifier.get(identifier)
        return None if row is None else self._get_entry(row)

    def iter_prefix_matches(self, prefix: str) -> Iterator[GeneEntry]:
        """Yield the entries with a name that starts with the normalized name `prefix`.

        Those whose symbol does come first, and then those with more publications.
        """
        names = self._normalized_names
        rows = pc.indices_nonzero(pc.match_substring(names, f"\t{prefix}")).to_numpy()
        is_symbol = pc.starts_with(names.take(rows), f"\t{prefix}").to_numpy(zero_copy_only=False)
        order = np.lexsort((-self._publication_counts[rows].astype(int), ~is_symbol))
        return map(self._get_entry, rows[order].tolist())

    @cached_property
    def _normalized_names(self) -> pa.Array:
        """Each entry's names in the form of `normalize_gene_name`, each with a leading tab."""
        names = pc.utf8_lower(pc.binary_join_element_wise("", self._names, "\t"))
        names = pc.replace_substring_regex(names, r"[^\pL\pN\t]+", "")
        is_greek = pc.invert(pc.string_is_ascii(names))
        spelled_out = [
            text.translate(GREEK_LETTER_NAMES) for text in names.filter(is_greek).tolist()
        ]
        return pc.replace_with_mask(names, is_greek, pa.array(spelled_out, pa.string()))

    @cached_property
    def _rows_by_identifier(self) -> dict[str, int]:
        rows_by_identifier = {}
        # Of the genes that share an accession, the one with the most publications is kept.
        rows = np.argsort(self._publication_counts, kind="stable")
        for row, text in zip(rows.tolist(), self._identifiers.take(rows).tolist(), strict=True):
            key, uniprot, hgnc_id = text.split("\t", 3)[:3]
            rows_by_identifier[key] = row
            if uniprot:
                rows_by_identifier[f"uniprotkb:{uniprot}"] = row
            if hgnc_id:
                rows_by_identifier[f"hgnc:{hgnc_id}"] = row
        return rows_by_identifier

    def _get_entry(self, row: int) -> GeneEntry:
        if (entry := self._entries_by_row.get(row)) is None:
            key, uniprot, hgnc_id, *members = self._identifiers[row].as_py().split("\t")
            symbol, full_name, *aliases = self._names[row].as_py().split("\t")
            entry = self._entries_by_row[row] = GeneEntry(
                key,
                symbol,
                self._taxa.item(row) or None,
                MentionType(self._types[row].as_py()),
                full_name,
                tuple(aliases),
                uniprot or None,
                hgnc_id or None,
                self._human_gene_ids.item(row),
                self._publication_counts.item(row),
                tuple(members),
            )
        return entry


def _hash_key(key: str) -> int:
    return xxhash.xxh32_intdigest(key.encode(errors="replace"))


def _find_equal_range(sorted_values: np.ndarray, value: int) -> range:
    # With a Python int, NumPy would convert the whole array to int64.
    scalar = np.uint32(value)
    return range(sorted_values.searchsorted(scalar), sorted_values.searchsorted(scalar, "right"))


def _get_array(table: pa.Table, name: str) -> pa.Array:
    """Return a column's only chunk. `combine_chunks` would copy it out of the memory map."""
    return table[name].chunk(0)


def _build_table(rows: Iterable[tuple[object, ...]], schema: pa.Schema) -> pa.Table:
    columns = list(zip(*rows, strict=True)) or [()] * len(schema)
    return pa.table(
        [pa.array(column, field.type) for column, field in zip(columns, schema, strict=True)],
        schema=schema,
    )
