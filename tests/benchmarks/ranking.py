"""The order and the methods of mined pairs, against what databases curated from held-out papers."""

from collections import Counter
from itertools import batched

from infra.starters.curated_evaluation import compute_ranking_metrics
from infra.starters.ranker import read_papers_with_pairs
from litmine.extraction.extractor import Extractor
from litmine.extraction.models import ModelSelection
from tests.benchmarks.harness import ResultRow
from tests.support import DATA_DIRECTORY

_MEASURES = {
    "top_pair_accuracy": "the top pair is curated",
    "recall_at_5": "curated pairs in the top five",
    "recall": "curated pairs among all reported pairs",
    "median_pairs": "median number of reported pairs",
    "correct_pairs_with_curated_method": "correct pairs that have a curated method",
    "best_method_accuracy": "fraction of those whose best method matches",
    "any_method_accuracy": "fraction of those with any matching method",
}


def benchmark_pairs(_work_directory, full):
    papers = read_papers_with_pairs(DATA_DIRECTORY)[True][:: 1 if full else 8]
    extractor, results = Extractor(ModelSelection.from_uris()), []
    for batch in batched(papers, 16, strict=False):
        documents, curated_pairs = zip(*batch, strict=True)
        annotations = extractor.annotate_papers(documents, Counter())
        results += zip((paper.interactions for paper in annotations), curated_pairs, strict=True)
    metrics = compute_ranking_metrics(results, extractor.dictionary)
    for name, measure in _MEASURES.items():
        yield ResultRow(f"{len(papers)} held-out papers: {measure}", metrics[name])
