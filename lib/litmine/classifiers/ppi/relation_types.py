"""The types of relations between two proteins, and the classes of a typed `ppi` model.

The classes are not exclusive. `YES` is a binding or a modification, and is the only class of a
model that was trained on untyped data. `MODIFIES` and `MODIFIED_BY` describe the mention that comes
first in the sentence.
"""

import re
from enum import StrEnum

from litmine.classifiers.examples import YES

BINDING, MODIFIES, MODIFIED_BY, REGULATION = "binding", "modifies", "modified_by", "regulation"
INTERACTION_CLASSES = (BINDING, MODIFIES, MODIFIED_BY)
CLASS_NAMES = (YES, *INTERACTION_CLASSES, REGULATION)


class RelationType(StrEnum):
    BINDING = "binding"
    MODIFICATION = "modification"
    """An enzyme adds a group to its substrate, removes one, or cleaves it."""
    REGULATION = "regulation"
    """One protein changes the level or the activity of the other, perhaps indirectly."""


_ANNOTATION_PATTERNS = {
    RelationType.BINDING: r"complex[_ -]formation|bind(?:s|ing)?|interact(?:s|ion)|ppi",
    RelationType.MODIFICATION: r"(?:other_)?catalysis_of_.+|[a-z-]+ylation|(?:de)?ubiquitination"
    r"|(?:protein_)?modification|cleavage",
    RelationType.REGULATION: r".*regulation.*|(?:positive|negative)_correlation",
}


def parse_relation_type(annotation_type: str) -> RelationType | None:
    """Return the type that a corpus calls `annotation_type`, or None if it is none of them."""
    for relation_type, pattern in _ANNOTATION_PATTERNS.items():
        if re.fullmatch(pattern, annotation_type, re.IGNORECASE):
            return relation_type
    return None
