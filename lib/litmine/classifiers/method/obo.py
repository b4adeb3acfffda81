"""Parsing the terms of an ontology in the OBO format, such as psi-mi.obo."""

import re
from typing import NamedTuple

_FIELD = re.compile(r"^(id|name|is_a|is_obsolete): *([^!\r\n]*)", re.MULTILINE)
_SYNONYM = re.compile(r'^synonym: *"((?:[^"\\\r\n]|\\.)*)"', re.MULTILINE)


class OntologyTerm(NamedTuple):
    code: str
    """The identifier, such as `MI:0019`."""
    name: str
    synonyms: tuple[str, ...]
    parents: tuple[str, ...]
    """The codes of its `is_a` relations."""


def parse_obo_terms(obo_text: str) -> dict[str, OntologyTerm]:
    """Return the terms of `obo_text` that are not obsolete, keyed by code."""
    terms = {}
    for stanza in obo_text.split("[Term]")[1:]:
        term_text = stanza.partition("[Typedef]")[0]
        fields = [(key, value.strip()) for key, value in _FIELD.findall(term_text)]
        if "id" in (values := dict(fields)) and "is_obsolete" not in values:
            terms[values["id"]] = OntologyTerm(
                values["id"],
                values.get("name", ""),
                tuple(dict.fromkeys(map(str.strip, _SYNONYM.findall(term_text)))),
                tuple(value for key, value in fields if key == "is_a"),
            )
    return terms
