"""The Arrow schema of a mined paper. docs/formats.md describes each field."""

from enum import StrEnum

import pyarrow as pa

from litmine.entities.protein_record import PROTEIN
from litmine.store.hashing import compute_fingerprint

_INTERACTION_ID_LENGTH = 16
_SPAN = pa.list_(pa.int32())


class ExclusionReason(StrEnum):
    """Why an interaction is in a paper's `other_relations`, and not in its `pairs`."""

    NEGATED = "negated"
    SPECULATED = "speculated"
    REGULATION = "regulation"
    BACKGROUND = "background"
    WEAK = "weak"


METHOD = pa.struct({"name": pa.string(), "code": pa.string(), "score": pa.float64()})
EVIDENCE = pa.struct(
    {
        "text": pa.string(),
        "score": pa.float64(),
        "a": _SPAN,
        "b": _SPAN,
        "kind": pa.string(),
        "section": pa.list_(pa.string()),
        "panels": pa.list_(pa.string()),
        "method": METHOD,
        "passage": pa.int32(),
        "start": pa.int32(),
        "caption": pa.string(),
    }
)
PAIR = pa.struct(
    {
        "id": pa.string(),
        "a": PROTEIN,
        "b": PROTEIN,
        "type": pa.string(),
        "enzyme": pa.string(),
        "score": pa.float64(),
        "relevance": pa.float64(),
        "method": METHOD,
        "methods": pa.list_(METHOD),
        "sentences": pa.int32(),
        "evidence": pa.list_(EVIDENCE),
    }
)
OTHER_RELATION = pa.struct([*PAIR, ("assertion", pa.string()), ("reason", pa.string())])
MENTIONED_PROTEIN = pa.struct(map(PROTEIN.field, ["key", "name", "taxon", "written"]))
CORPUS_FIELDS = pa.schema(
    {
        **dict.fromkeys(["id", "pmid", "pmcid", "doi", "title", "journal"], pa.string()),
        "year": pa.int16(),
        "license": pa.string(),
        "retracted": pa.bool_(),
        "hash": pa.string(),
    }
)
"""The fields that a mined paper copies from the corpus."""
MINED_PAPER = pa.schema(
    [
        *CORPUS_FIELDS,
        ("abstract", pa.string()),
        ("full_text", pa.bool_()),
        ("score", pa.float64()),
        ("evidence_score", pa.float64()),
        ("pairs", pa.list_(PAIR)),
        ("other_relations", pa.list_(OTHER_RELATION)),
        ("proteins", pa.list_(MENTIONED_PROTEIN)),
        ("named_methods", pa.list_(pa.string())),
    ]
)


def compute_interaction_id(paper_id: str, first_key: str, second_key: str) -> str:
    """Return an id that depends neither on the order of the protein keys nor on any model."""
    return compute_fingerprint(paper_id, sorted([first_key, second_key]))[:_INTERACTION_ID_LENGTH]
