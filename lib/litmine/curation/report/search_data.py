"""The data with which the static report searches and filters, since a browser has no dictionary."""

from collections import Counter, defaultdict
from typing import Any

from litmine.curation.proteins import is_name_key
from litmine.curation.search.index import get_method_values
from litmine.curation.search.matches import (
    format_pair_name,
    iter_methods,
    iter_search_fields,
    list_proteins,
    list_relations,
)
from litmine.curation.search.query import list_orthologs
from litmine.entities.gene_dictionary import GeneDictionary
from litmine.entities.gene_entry import HUMAN_TAXON, GeneEntry
from litmine.ledger.events import Record


class SearchDataBuilder:
    """Collects the proteins, methods and species of the papers that it describes.

    A protein's group is its `ortholog_key`, or its own key if the dictionary lacks it.
    """

    def __init__(self, dictionary: GeneDictionary) -> None:
        self._dictionary = dictionary
        self._groups_by_key: dict[str, str] = {}
        self._names_by_group = defaultdict[str, set[str]](set)
        self._members_by_group = defaultdict[str, set[str]](set)
        self.method_names: dict[str, str] = {}
        self.taxon_counts = Counter[int]()

    def get_group(self, protein: Record) -> str:
        key = protein["key"]
        if key not in self._groups_by_key:
            entries = [match.entry for match in self._dictionary.find_matches(protein["name"])]
            if entry := next((entry for entry in entries if entry.key == key), None):
                group, entries = entry.ortholog_key, list_orthologs(self._dictionary, entry)
                self._members_by_group[group].update(f"ncbigene:{gene}" for gene in entry.members)
            else:
                group, entries = key, entries if is_name_key(key) else []
            self._groups_by_key[key] = group
            self._names_by_group[group].add(key)
            for entry in entries:
                is_main_entry = entry.key == key or entry.taxon in (None, HUMAN_TAXON)
                self._names_by_group[group].update(
                    _list_names(entry) if is_main_entry else [entry.symbol]
                )
        return self._groups_by_key[key]

    def describe_paper(self, paper: Record) -> Record:
        """Return what report.js needs to filter `paper`, and to say why it matches."""
        proteins, methods = list_proteins(paper), list(iter_methods(paper))
        self.taxon_counts.update(filter(None, (protein["taxon"] for protein in proteins)))
        self.method_names |= {value: name for value, name, _ in methods}
        return {
            "ids": [paper[name].lower() for name in ("id", "pmid", "pmcid", "doi") if paper[name]],
            "year": paper["year"],
            "fields": [field for field in iter_search_fields(paper) if field[0] != "Name"],
            "proteins": [
                [self.get_group(p), p["taxon"], p["name"], *p["written"]] for p in proteins
            ],
            "relations": [
                [
                    *(self.get_group(pair[side]) for side in "ab"),
                    *(format_pair_name(pair), pair.get("reason"), pair["novelty"]),
                ]
                for pair in list_relations(paper)
            ],
            "methods": [[value, subject] for value, _, subject in methods],
        }

    def build_lookup_tables(self) -> dict[str, Any]:
        """Return each group's names and family members, and each method's name and ancestors."""
        return {
            "groups": [
                [group, sorted(names), sorted(self._members_by_group[group])]
                for group, names in self._names_by_group.items()
            ],
            "methods": [
                [value, [name, sorted(get_method_values(value))]]
                for value, name in self.method_names.items()
            ],
        }


def _list_names(entry: GeneEntry) -> list[str]:
    """Return the names and identifiers of `entry`."""
    hgnc_id = entry.hgnc_id and f"hgnc:{entry.hgnc_id}"
    return [
        *entry.names,
        *filter(None, (entry.key, entry.id, entry.uniprot, entry.gene_id, hgnc_id)),
    ]
