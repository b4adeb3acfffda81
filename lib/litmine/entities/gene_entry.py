"""A gene, family or complex of the dictionary, and the spellings of its identifiers."""

import re
from typing import NamedTuple

from litmine.entities.mention_types import MentionType

HUMAN_TAXON = 9606
_IDENTIFIER_PATTERNS = {
    "ncbigene": re.compile(
        r"(?i)(?:(?:ncbi[ _]?gene|gene(?:[ _]?id)?|entrez(?:[ _]?gene)?(?:/locuslink)?): ?)?"
        r"0*([1-9][0-9]{0,9})"
    ),
    "uniprotkb": re.compile(
        r"(?i)(?:uniprot(?:kb)?: ?)?"
        r"([OPQ][0-9][A-Z0-9]{3}[0-9]|[A-NR-Z][0-9](?:[A-Z][A-Z0-9]{2}[0-9]){1,2})(?:-[0-9]+)?"
    ),
    "hgnc": re.compile(r"(?i)(?:hgnc: ?)+([0-9]{1,9})"),
    "famplex": re.compile(r"(?i)(?:famplex|fplx): ?(\w+)"),
}


class GeneEntry(NamedTuple):
    key: str
    """`ncbigene:7157` or `famplex:AKT`; without either, another identifier, such as `hgnc:5`."""
    symbol: str
    taxon: int | None
    """None for a family or complex, and for an input's identifier of unknown species."""
    type: MentionType = MentionType.PROTEIN
    full_name: str = ""
    aliases: tuple[str, ...] = ()
    uniprot: str | None = None
    hgnc_id: str | None = None
    human_gene_id: int = 0
    """The NCBI Gene id of this gene or of its human ortholog, or 0."""
    publication_count: int = 0
    """Of the human gene, rounded down to a power of two."""
    members: tuple[str, ...] = ()
    """The NCBI Gene ids of the human genes of a family or complex."""

    @property
    def gene_id(self) -> str | None:
        namespace, _, value = self.key.partition(":")
        return value if namespace == "ncbigene" else None

    @property
    def id(self) -> str:
        """The identifier for MITAB: the UniProt accession if there is one."""
        if self.uniprot:
            return f"uniprotkb:{self.uniprot}"
        return f"entrez gene/locuslink:{self.gene_id}" if self.gene_id else self.key

    @property
    def ortholog_key(self) -> str:
        """A key that is equal for a human gene and its orthologs."""
        return f"ncbigene:{self.human_gene_id}" if self.human_gene_id else self.key

    @property
    def names(self) -> tuple[str, ...]:
        """The symbol, the full name if there is one, and the aliases."""
        return (self.symbol, *filter(None, [self.full_name]), *self.aliases)


def normalize_identifier(identifier: str) -> str | None:
    """Return `identifier` as `ncbigene:…`, `uniprotkb:…`, `hgnc:…` or `famplex:…`, or None."""
    for namespace, pattern in _IDENTIFIER_PATTERNS.items():
        if match := pattern.fullmatch(identifier.strip()):
            return f"{namespace}:{match[1].upper() if namespace == 'uniprotkb' else match[1]}"
    return None
