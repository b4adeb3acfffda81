"""The entries of the identifiers that an input file gives its own annotations."""

import re
from collections.abc import Sequence

from litmine.entities.alias_groups import AliasGroup
from litmine.entities.gene_dictionary import GeneDictionary
from litmine.entities.gene_entry import GeneEntry, normalize_identifier
from litmine.entities.link_queries import LinkQuery

_FIRST_IDENTIFIER = re.compile(r"([^,;|(]*)(?:\((?i:tax):([0-9]{1,9})\))?")
"""GNormPlus appends the taxon, as in `22059(Tax:10090)`."""
_MISSING_VALUES = ("", "-", "-1", "0", "none", "null", "na", "n/a")


def get_given_entries(group: AliasGroup, dictionary: GeneDictionary) -> dict[str | None, GeneEntry]:
    """Return an entry for each identifier of `group`'s annotations; of a list, for its first id.

    An identifier that `dictionary` lacks gets an entry of its own.
    """
    entries: dict[str | None, GeneEntry] = {}
    for mention in group.mentions:
        if not (mention.identifier and (match := _FIRST_IDENTIFIER.match(mention.identifier))):
            continue
        if (identifier := match[1].strip()).lower() not in _MISSING_VALUES:
            key = normalize_identifier(identifier) or identifier
            namespace, _, accession = key.partition(":")
            entries[mention.identifier] = dictionary.get_entry(identifier) or GeneEntry(
                key,
                group.names[0],
                int(match[2]) if match[2] else None,
                mention.type,
                uniprot=accession if namespace == "uniprotkb" else None,
            )
    return entries


def select_given_entry(
    entries: Sequence[GeneEntry], query: LinkQuery, predicted: GeneEntry | None
) -> GeneEntry | None:
    """Return the one of `entries`, given for other mentions of a name, that fits `query` best."""
    fitting = [e for e in entries if not query.is_explicit or e.taxon in (None, query.taxon)]
    return predicted if predicted in fitting else next(iter(fitting), None)
