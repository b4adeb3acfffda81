"""The types of entity mentions, and a character span with a type."""

from enum import StrEnum
from typing import NamedTuple


class MentionType(StrEnum):
    PROTEIN = "protein"
    """One gene or its product. A fusion protein is one mention."""
    FAMILY = "family"
    COMPLEX = "complex"
    CELL_LINE = "cell_line"
    CHEMICAL = "chemical"
    DOMAIN = "domain"
    """A domain, motif or residue of a protein."""
    VARIANT = "variant"
    RNA = "rna"
    """A non-coding RNA, or a gene's transcript: the `VEGFA` of `VEGFA mRNA`."""
    DNA_ELEMENT = "dna_element"
    """A locus or a regulatory element: the `SOCS3` of `SOCS3 promoter`."""
    TAG = "tag"
    """An epitope tag, affinity tag or reporter."""
    REAGENT = "reagent"
    AUTHOR = "author"


CANDIDATE_TYPES = frozenset({MentionType.PROTEIN, MentionType.FAMILY, MentionType.COMPLEX})
"""The types of the mentions that can take part in an interaction."""
GENE_TYPES = CANDIDATE_TYPES | {MentionType.RNA, MentionType.DNA_ELEMENT}
"""The types of the mentions that can name a gene."""


class TypedSpan(NamedTuple):
    """The mention `sentence[start:end]`."""

    start: int
    end: int
    type: MentionType
