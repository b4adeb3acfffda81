"""The stored and exported form of a protein. docs/formats.md describes each field."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from litmine.entities.entity_linking import LinkedMention
from litmine.entities.gene_entry import GeneEntry
from litmine.entities.gene_names import normalize_gene_name
from litmine.entities.link_decisions import ScoredEntry

CANDIDATE = pa.struct(
    {"gene_id": pa.string(), "name": pa.string(), "taxon": pa.int32(), "score": pa.float64()}
)
PROTEIN = pa.struct(
    {
        "name": pa.string(),
        "id": pa.string(),
        "taxon": pa.int32(),
        "written": pa.list_(pa.string()),
        "key": pa.string(),
        "type": pa.string(),
        "gene_id": pa.string(),
        "uniprot": pa.string(),
        "link_score": pa.float64(),
        "candidates": pa.list_(CANDIDATE),
    }
)


def build_entry_record(entry: GeneEntry) -> dict[str, Any]:
    """Return the `PROTEIN` record of `entry`, with no written forms and no score."""
    return {
        "name": entry.symbol,
        "id": entry.id,
        "taxon": entry.taxon,
        "written": [],
        "key": entry.key,
        "type": entry.type.value,
        "gene_id": entry.gene_id,
        "uniprot": entry.uniprot,
        "link_score": None,
        "candidates": [],
    }


def build_candidate_records(candidates: Sequence[ScoredEntry]) -> list[dict[str, Any]]:
    return [
        {"gene_id": entry.gene_id, "name": entry.symbol, "taxon": entry.taxon, "score": score}
        for entry, score in candidates
    ]


def build_protein_record(mentions: Sequence[LinkedMention]) -> dict[str, Any]:
    """Return the `PROTEIN` record of `mentions`, which are not empty and have one key."""
    written = Counter(mention.name for mention in mentions)
    best = max(mentions, key=lambda mention: mention.link_score or 0)
    record = {
        "taxon": Counter(mention.taxon for mention in mentions).most_common(1)[0][0],
        "written": list(written),
        "type": best.type.value,
        "link_score": best.link_score,
    }
    if best.entry:
        return build_entry_record(best.entry) | record
    name = max(written, key=lambda n: (f"name:{normalize_gene_name(n)}" == best.key, written[n]))
    candidates = build_candidate_records(best.candidates)
    unlinked = {"name": name, "key": best.key, "candidates": candidates}
    return dict.fromkeys(PROTEIN.names) | record | unlinked
