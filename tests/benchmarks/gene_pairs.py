"""`mine` from raw abstracts to pairs of NCBI Gene ids, on BioCreative VI's relation test set.

The README reports this figure because no model or rule was developed on that set. Keep it so.
"""

import lzma
from itertools import combinations
from xml.etree import ElementTree as ET

import litmine
from litmine.training.metrics import compute_overlap_metrics
from tests.benchmarks.harness import ResultRow
from tests.support import DATA_DIRECTORY, write_file

TEST_PATH = DATA_DIRECTORY / "relations" / "PMtask_Relations_TestSet.xml.xz"


def run_benchmark(work_directory, _full_size):
    records, gold_pairs = [], set()
    for document in ET.fromstring(lzma.decompress(TEST_PATH.read_bytes())).iter("document"):
        pmid = document.findtext("id")
        title, *abstract = (passage.findtext("text") for passage in document.iter("passage"))
        records.append(f"{pmid}|t|{title}\n{pmid}|a|{' '.join(abstract)}\n\n")
        for relation in document.iter("relation"):
            gene_ids = (relation.findtext(f"infon[@key='{key}']") for key in ("Gene1", "Gene2"))
            gold_pairs.add((pmid, frozenset(gene_ids)))
    input_path = write_file(work_directory / "abstracts.pubtator", "".join(records))
    mined_pairs, top_pairs, gene_pairs = set(), set(), set()
    for paper in litmine.mine(input_path, work_directory / "gene-pairs"):
        pairs = [
            (paper["id"], frozenset(str(pair[side]["gene_id"]) for side in "ab"))
            for pair in paper["pairs"]
            if pair["a"]["gene_id"] and pair["b"]["gene_id"]
        ]
        mined_pairs.update(pairs)
        top_pairs.update(pairs[:1])
        keys = [protein["key"].partition(":") for protein in paper["proteins"]]
        gene_ids = [identifier for namespace, _, identifier in keys if namespace == "ncbigene"]
        gene_pairs.update((paper["id"], frozenset(pair)) for pair in combinations(gene_ids, 2))
    for label, pairs in (("linked pairs", mined_pairs), ("each paper's top one", top_pairs)):
        metrics, baseline = (
            compute_overlap_metrics(len(predicted & gold_pairs), len(predicted), len(gold_pairs))
            for predicted in (pairs, gene_pairs)
        )
        for name, value in metrics.items():
            yield ResultRow(
                f"{len(records)} abstracts, {label}: {name}",
                value,
                "every pair of linked genes",
                baseline[name],
                as_ratio=False,
            )
