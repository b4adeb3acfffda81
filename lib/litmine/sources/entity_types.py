"""The entity types that annotated corpora use for proteins, families and complexes."""

from typing import Literal

type ProteinType = Literal["protein", "family", "complex"]

_PROTEIN_TYPES: dict[str, ProteinType] = {
    **dict.fromkeys(["gene", "geneorgeneproduct", "protein", "ggp"], "protein"),
    **dict.fromkeys(["familyname", "family", "proteinfamily"], "family"),
    **dict.fromkeys(["complex", "proteincomplex"], "complex"),
}


def normalize_entity_type(entity_type: str) -> str:
    return "".join(filter(str.isalpha, entity_type.lower()))


def parse_protein_type(entity_type: str) -> ProteinType | None:
    """Return what a corpus calls `entity_type`, or None if that cannot be a partner."""
    return _PROTEIN_TYPES.get(normalize_entity_type(entity_type))
