"""`starter:triage` on held-out papers, and its refinement by a simulated curator.

To compare with ASReview, set ASREVIEW_PYTHON to the interpreter of an environment that has it.
"""

import json
import os
import re
import subprocess
import time
from pathlib import Path

import numpy as np
from scipy.stats import spearmanr
from sklearn.metrics import roc_auc_score

import litmine
from infra.starters import triage as recipe
from infra.starters.curated_papers import read_indexed_papers
from litmine.classifiers.datasets import open_labelled_dataset
from litmine.classifiers.triage.linear_scorer import STARTER_TRIAGE
from litmine.classifiers.triage.refinement import Reranker
from litmine.classifiers.triage.text_fields import get_triage_texts
from litmine.corpus.stored_document import DocumentContent
from litmine.linear_models.logistic_regression import compute_sigmoid
from litmine.training.metrics import compute_average_precision
from tests.benchmarks.harness import ResultRow
from tests.support import DATA_DIRECTORY

_KEYWORDS = re.compile(r"(?i)interact|\bbind|complex|immunoprecipit|two-hybrid|pull-?down")
_TARGET_RECALL = 0.95


def _compare(measure, value, peer, peer_value):
    return ResultRow(measure, value, peer, peer_value, as_ratio=False)


def benchmark_triage(_work_directory, _full):
    papers = [paper for paper in read_indexed_papers(DATA_DIRECTORY) if paper.is_held_out]
    labels, model = (
        np.array([p.is_curated for p in papers]),
        litmine.Classifier.open(STARTER_TRIAGE),
    )
    texts = [get_triage_texts("abstract", paper.document) for paper in papers]
    scores = model.probabilities(texts)[:, 0]
    keyword_counts = np.array([len(_KEYWORDS.findall(" ".join(text))) for text in texts])
    yield _compare(
        f"Triage of {len(papers)} held-out papers, balanced average precision",
        recipe.compute_balanced_average_precision(labels, scores),
        "Keywords in the abstract",
        recipe.compute_balanced_average_precision(labels, keyword_counts),
    )

    abstracts = [
        DocumentContent(tuple(p for p in paper.document.passages if p.kind != "paragraph"), ())
        for paper in papers
    ]
    has_abstract = [any(p.kind == "abstract" for p in paper.passages) for paper in abstracts]
    abstract_scores = model.probabilities([get_triage_texts("abstract", p) for p in abstracts])
    yield ResultRow(
        "Largest change of a score when a paper with an abstract loses its body",
        np.abs(abstract_scores[:, 0] - scores)[has_abstract].max(),
    )

    journals = np.array([paper.document.journal or "" for paper in papers])
    lengths = np.array([sum(len(p.text) for p in paper.document.passages) for paper in papers])
    length_quintiles = np.argsort(np.argsort(lengths)) * 5 // len(papers)
    for name, groups in (("journal", journals), ("fifth by length", length_quintiles)):
        is_compared = (labels[:, None] & ~labels) & (groups[:, None] == groups)
        yield _compare(
            f"Area under the ROC curve, comparing papers of one {name}",
            (scores[:, None] > scores)[is_compared].mean(),
            "Comparing all papers",
            roc_auc_score(labels, scores),
        )
    for name, mask in (("curated", labels), ("random", ~labels)):
        correlation = spearmanr(scores[mask], lengths[mask]).statistic
        yield ResultRow(f"Rank correlation of score and length, {name} papers", correlation)
    doubled_scores = model.probabilities([text * 2 for text in texts])[:, 0]
    yield ResultRow(
        "Mean change of a score when the text is doubled", np.mean(doubled_scores - scores)
    )


def _read_biocreative(relative_path):
    dataset = open_labelled_dataset([DATA_DIRECTORY / relative_path], litmine.TriageSettings())
    examples = dataset.read_examples()
    texts = [(row[0], " ".join(row[1:])) for row in examples.rows]
    return texts, np.array([bool(labels) for labels in examples.labels])


def _fit_prior_without_biocreative():
    """Return the scorer of `starter:triage`'s recipe, with no abstract of BioCreative VI."""
    pmids = recipe.read_biocreative_pmids(DATA_DIRECTORY / recipe.BIOCREATIVE_TRAINING_SET)
    parts = recipe.read_training_examples(DATA_DIRECTORY, read_indexed_papers(DATA_DIRECTORY))
    parts = ([example for example in part if example.id not in pmids] for part in parts)
    return recipe.fit_triage_scorer(*parts)[0]


def simulate_curator(reranker, labels, batch_size):
    """Return the reading order of a curator who decides the top `batch_size` papers each round."""
    order = []
    while labels[order].sum() < _TARGET_RECALL * labels.sum():
        scores = reranker.compute_scores({index: labels[index] for index in order})
        scores[order] = -1
        order += np.argsort(-scores, kind="stable")[:batch_size].tolist()
    return order


def compute_fraction_read(labels, order):
    found_counts = np.cumsum(labels[order])
    return (np.searchsorted(found_counts, _TARGET_RECALL * labels.sum()) + 1) / len(labels)


def _run_asreview(work_directory, texts, labels, first_indices, batch_size):
    task = {"texts": texts, "labels": labels.tolist(), "first_indices": first_indices}
    process = subprocess.run(
        [os.environ["ASREVIEW_PYTHON"], "-P", Path(__file__).with_name("triage_peer.py")],
        input=json.dumps(task | {"batch_size": batch_size}),
        cwd=work_directory,  # importing asreview creates a cache file
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    )
    return json.loads(process.stdout)


def benchmark_refinement(work_directory, full):
    """The refinement's settings were chosen on the training abstracts, and never on the test's."""
    prior, batch_size, draw_count = (
        _fit_prior_without_biocreative(),
        *((25, 30) if full else (100, 10)),
    )
    for name, relative_path in (
        ("training", recipe.BIOCREATIVE_TRAINING_SET),
        ("test", recipe.BIOCREATIVE_TEST_SET),
    ):
        texts, labels = _read_biocreative(relative_path)
        prior_scores = compute_sigmoid(prior.compute_scores(texts).ravel())
        reranker, dataset = Reranker(texts, prior_scores), f"BioCreative VI {name} abstracts"
        for decision_count in (50, 200):
            results, start_time = [], time.process_time()
            for seed in range(draw_count):
                permutation = np.random.default_rng(seed).permutation(len(labels))
                decided, undecided = np.split(permutation, [decision_count])
                scores = reranker.compute_scores({index: labels[index] for index in decided})
                results.append(
                    [
                        compute_average_precision(labels[undecided], values[undecided])
                        for values in (scores, prior_scores)
                    ]
                )
            seconds = (time.process_time() - start_time) / draw_count
            refined, unrefined = np.array(results).T
            measure = f"{dataset}, {decision_count} random decisions"
            yield _compare(
                f"{measure}: average precision", refined.mean(), "No decisions", unrefined.mean()
            )
            yield ResultRow(
                f"{measure}: least gain in {draw_count} draws", min(refined - unrefined)
            )
            yield ResultRow(f"{measure}: CPU seconds to rerank", seconds)

        order = simulate_curator(reranker, labels, batch_size)
        measure = f"{dataset}: fraction read at 95% recall, reranking every {batch_size}"
        fraction_read = compute_fraction_read(labels, order)
        static_fraction = compute_fraction_read(labels, np.argsort(-prior_scores))
        yield _compare(measure, fraction_read, "No reranking", static_fraction)
        if "ASREVIEW_PYTHON" in os.environ:
            peer_order = _run_asreview(
                work_directory, texts, labels, order[:batch_size], batch_size
            )
            peer_fraction = compute_fraction_read(labels, peer_order)
            yield _compare(measure, fraction_read, "ASReview's default", peer_fraction)
