"""Read a queue of format version 1, in memory.

Its `pieces` hold every paper that was scored, including those that `--top` cut, and its `carried`
table holds those of earlier input files. Together they are its backlog.
"""

import json
from itertools import batched

import pyarrow as pa

from litmine.curation.proteins import get_protein_key
from litmine.curation.schema import PAIR_LISTS
from litmine.extraction.schema import MINED_PAPER, compute_interaction_id
from litmine.ledger.events import Record
from litmine.store.artifact import Artifact
from litmine.store.manifest import File
from litmine.store.task_cache import TASK_RESULTS_TABLE


def is_version_1_queue(artifact: Artifact) -> bool:
    return "backlog" not in artifact.manifest.files


def list_paper_files(artifact: Artifact) -> list[File]:
    pieces = map(json.loads, artifact.table(TASK_RESULTS_TABLE)["piece"].to_pylist())
    return [*(File(**piece["papers"]) for piece in pieces), artifact.manifest.files["carried"]]


def migrate_papers(papers: pa.Table) -> pa.Table:
    """Return `papers` as `MINED_PAPER` rows. A new field is null or empty unless derivable."""
    rows = (row for batch in papers.to_batches(1024) for row in batch.to_pylist())
    batches = (
        pa.RecordBatch.from_pylist(batch, MINED_PAPER)
        for batch in batched(map(_migrate_paper, rows), 1024, strict=False)
    )
    return pa.Table.from_batches(batches, MINED_PAPER)


def _migrate_paper(paper: Record) -> Record:
    paper = {"proteins": [], "named_methods": []} | paper
    for name in PAIR_LISTS:
        for pair in paper.setdefault(name, []):
            for protein in (pair["a"], pair["b"]):
                key = protein.setdefault("key", get_protein_key(protein["name"], protein["id"]))
                for field, prefix in (("gene_id", "ncbigene:"), ("uniprot", "uniprotkb:")):
                    protein.setdefault(
                        field, key[len(prefix) :] if key.startswith(prefix) else None
                    )
                protein.setdefault("candidates", [])
            keys = pair["a"]["key"], pair["b"]["key"]
            pair.setdefault("id", compute_interaction_id(paper["id"], *keys))
            pair.setdefault("methods", [pair["method"]] if pair["method"] else [])
            if "assertion" in pair:
                pair.setdefault("reason", pair["assertion"])
    return paper
