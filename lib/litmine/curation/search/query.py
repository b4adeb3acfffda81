"""Parse a search query into terms, each a phrase and the proteins that it can name."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from litmine.curation.proteins import get_name_key
from litmine.curation.search.phrases import Phrase
from litmine.entities.gene_dictionary import GeneDictionary
from litmine.entities.gene_entry import GeneEntry
from litmine.sources.document import Document

MAX_QUERY_LENGTH = 200
MAX_NAME_WORDS = 8
_QUERY_TOKEN = re.compile(r'["“”]([^"“”]*)["“”]|(?i:(?:pmid|pmcid|doi):?\s+)?([^\s"“”]+)')


class Term(NamedTuple):
    text: str
    phrase: Phrase
    protein_keys: frozenset[str]
    paper_id: str


def list_orthologs(dictionary: GeneDictionary, entry: GeneEntry) -> list[GeneEntry]:
    """Return `entry` and the same gene in other species."""
    return dictionary.get_orthologs(entry.human_gene_id) or [entry]


def get_entry_keys(dictionary: GeneDictionary, entries: Sequence[GeneEntry]) -> frozenset[str]:
    """Return the protein keys of `entries` and their families' members, in every species.

    A mention that was not linked has the key of its name, so those are included too.
    """
    members = (dictionary.get_entry(gene_id) for entry in entries for gene_id in entry.members)
    genes = {entry.ortholog_key: entry for entry in (*entries, *filter(None, members))}
    keys = (other.key for entry in genes.values() for other in list_orthologs(dictionary, entry))
    return frozenset([*keys, *(get_name_key(name) for entry in entries for name in entry.names)])


def get_ortholog_keys(dictionary: GeneDictionary, key: str) -> frozenset[str]:
    """Return the protein key `key` and those of the same gene in other species."""
    entry = dictionary.get_entry(key)
    orthologs = list_orthologs(dictionary, entry) if entry else []
    return frozenset([key, *(ortholog.key for ortholog in orthologs)])


def parse_query(dictionary: GeneDictionary, query: str) -> list[Term]:
    """Return a term for each quoted phrase, each longest protein name, and each other word."""
    tokens, terms = _QUERY_TOKEN.findall(query), []
    while tokens:
        for word_count in range(min(len(tokens), MAX_NAME_WORDS), 0, -1):
            if word_count > 1 and any(quoted for quoted, _ in tokens[:word_count]):
                continue
            text = " ".join(quoted or word for quoted, word in tokens[:word_count])
            if entries := dictionary.find_entries(text):
                break
        del tokens[:word_count]
        if (phrase := Phrase.from_text(text)).key:
            keys = get_entry_keys(dictionary, entries) | {get_name_key(text), text}
            (document := Document()).set_identifier(text)
            terms.append(Term(text, phrase, keys, document.id or text))
    return terms
