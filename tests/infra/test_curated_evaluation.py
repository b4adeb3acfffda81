from types import SimpleNamespace

import pytest

from infra.starters.curated_evaluation import compute_ranking_metrics
from litmine.entities.gene_dictionary import GeneDictionary

TP53_MDM2 = frozenset(["HGNC:11998", "HGNC:6973"])
BRCA1_BARD1 = frozenset(["HGNC:1100", "HGNC:952"])


def test_ranking_metrics_count_orthologs_and_omit_excluded_pairs():
    dictionary = GeneDictionary()

    def build_interaction(gene_ids, code=None, reason=None):
        a, b = (
            SimpleNamespace(entry=dictionary.get_entry(gene_id)) for gene_id in gene_ids.split()
        )
        methods = [SimpleNamespace(code=code)] if code else []
        return SimpleNamespace(
            relations=[SimpleNamespace(a=a, b=b)], methods=methods, reason=reason
        )

    mouse_pair = build_interaction("22059 17246", "MI:0019")
    background_pair = build_interaction("672 580", reason="background")
    papers = [
        ([background_pair, mouse_pair], {TP53_MDM2: {"MI:0004"}, BRCA1_BARD1: set()}),
        ([build_interaction("672 unlinked"), mouse_pair], {TP53_MDM2: {"MI:0096", "MI:0045"}}),
        ([], {TP53_MDM2: {"MI:0018"}}),
    ]
    metrics = compute_ranking_metrics(papers, dictionary)
    assert metrics["top_pair_accuracy"] == pytest.approx(1 / 3)
    assert (metrics["recall_at_5"], metrics["median_pairs"]) == (0.5, 1)
    assert (metrics["correct_pairs"], metrics["best_method_accuracy"]) == (2, 0.5)
