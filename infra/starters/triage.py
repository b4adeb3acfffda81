"""The recipe of `starter:triage`."""

import gzip
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

import litmine
from infra.starters.curated_papers import (
    IndexedPaper,
    read_index_pmids,
    read_indexed_papers,
    read_listed_pmids,
)
from infra.starters.install import RUNS_DIRECTORY, Scores
from litmine.classifiers.signature import compute_classifier_signature
from litmine.classifiers.triage.features import CONCEPT_FEATURE_COUNT, TermVocabulary, TextCounts
from litmine.classifiers.triage.linear_scorer import LinearModel, LinearTriageScorer, apply_weights
from litmine.classifiers.triage.text_fields import get_triage_texts
from litmine.classifiers.triage.training import build_linear_classifier
from litmine.corpus.lookup import get_corpus_inputs, open_or_build_corpus
from litmine.linear_models.logistic_regression import fit_logistic_regression
from litmine.store.artifact import Artifact
from litmine.store.feature_signature import FEATURE_SIGNATURE
from litmine.store.manifest import BuildSpec
from litmine.store.transaction import ArtifactTransaction
from litmine.training.metrics import compute_class_metrics

_TERM_DEVIATION, _CONCEPT_DEVIATION = 3.0, 0.05
_MIN_TERM_FREQUENCY, _MIN_REFINEMENT_TERM_FREQUENCY = 5, 30
_MIN_ABSTRACT_LENGTH = 400
_JOURNAL_SMOOTHING = 2
"""The weight of the pseudo-papers of each class that are added to each journal."""
_FOLD_COUNT = 5
BIOCREATIVE_TRAINING_SET = "triage/PMtask_Triage_TrainingSet.xml.gz"
BIOCREATIVE_TEST_SET = "triage/PMtask_Triage_TestSet.xml.gz"
SAMPLE_WEIGHTS = {
    "pubmed/[fms]*": (0.025, 0.25),
    "pmc/*.tar.gz": (0.1, 0.25),
    BIOCREATIVE_TRAINING_SET: (0, 0.08),
}
"""Other literature, with the weight of a paper that no database lists and of one that is listed.

These samples are not random, so they count for less than an indexed paper, whose weight is about 1.
"""


class TriageExample(NamedTuple):
    id: str
    passages: list[str]
    label: bool
    weight: float


def compute_balanced_weights(labels: np.ndarray) -> np.ndarray:
    """Return weights with a mean of 1 that give both classes the same total."""
    return np.where(labels, 0.5 / labels.mean(), 0.5 / (1 - labels.mean()))


def build_indexed_examples(papers: Sequence[IndexedPaper]) -> list[TriageExample]:
    """Weight `papers` to balance the classes in each journal, which then has no signal."""
    labels = np.array([paper.is_curated for paper in papers])
    journals = np.array([paper.document.journal or "" for paper in papers])
    weights = compute_balanced_weights(labels)
    for mask in (journals == journal for journal in set(journals)):
        positive_fraction = (weights[mask & labels].sum() + _JOURNAL_SMOOTHING) / (
            weights[mask].sum() + 2 * _JOURNAL_SMOOTHING
        )
        weights[mask] *= 0.5 / np.where(labels[mask], positive_fraction, 1 - positive_fraction)
    return [
        TriageExample(paper.pmid, get_triage_texts("abstract", paper.document), label, weight)
        for paper, label, weight in zip(papers, labels, weights, strict=True)
    ]


def read_biocreative_pmids(path: Path) -> set[str]:
    return set(re.findall(r"<id>(\d+)</id>", gzip.decompress(path.read_bytes()).decode()))


def read_sample_examples(data_directory: Path, excluded_pmids: set[str]) -> list[TriageExample]:
    """Return the papers of `SAMPLE_WEIGHTS`, labelled by whether a database lists their PMID."""
    listed_pmids, examples = read_listed_pmids(data_directory), dict[str, TriageExample]()
    for pattern, weights in SAMPLE_WEIGHTS.items():
        with open_or_build_corpus(_find_sample_paths(data_directory, pattern)) as corpus:
            for paper in corpus.iter_documents(unindexed=True):
                passages, label = get_triage_texts("abstract", paper), paper.pmid in listed_pmids
                if weights[label] and sum(map(len, passages)) >= _MIN_ABSTRACT_LENGTH:
                    examples[paper.id] = TriageExample(paper.id, passages, label, weights[label])
    return [example for example in examples.values() if example.id not in excluded_pmids]


def _find_sample_paths(data_directory: Path, pattern: str) -> list[Path]:
    return sorted(path for path in data_directory.glob(pattern) if path.suffix != ".tsv")


def _fit_prior(counts: TextCounts, labels: np.ndarray, weights: np.ndarray) -> LinearModel:
    """Fit a logistic regression on TF-IDF, scaled by the root of each term's log-count ratio."""
    frequencies = counts.compute_document_frequencies()
    keep_mask = frequencies >= _MIN_TERM_FREQUENCY
    positive, negative = (
        1 + counts.compute_document_frequencies(weights * mask)[keep_mask]
        for mask in (labels, ~labels)
    )
    log_ratios = np.log(positive / positive.sum() / (negative / negative.sum()))
    idf = 1 + np.log(len(labels) / frequencies[keep_mask])
    vocabulary = TermVocabulary(counts.keys[keep_mask], idf * np.sqrt(np.abs(log_ratios)))
    deviations = np.repeat(
        [_TERM_DEVIATION, _CONCEPT_DEVIATION], [keep_mask.sum(), CONCEPT_FEATURE_COUNT]
    )
    matrix = vocabulary.build_matrix(counts)
    return LinearModel(vocabulary, fit_logistic_regression(matrix, labels, deviations, 0, weights))


def fit_triage_scorer(
    indexed: Sequence[TriageExample], samples: Sequence[TriageExample]
) -> tuple[LinearTriageScorer, np.ndarray]:
    """Return the scorer, calibrated on `indexed`, and their cross-validated logits."""
    _, passages, label_list, weight_list = zip(*indexed, *samples, strict=True)
    counts = TextCounts.from_texts(passages)
    labels, weights = np.array(label_list), np.array(weight_list)
    held_out_logits = np.zeros(len(indexed))
    for fold in range(_FOLD_COUNT):
        test_indices, fold_weights = np.arange(fold, len(indexed), _FOLD_COUNT), weights.copy()
        fold_weights[test_indices] = 0
        vocabulary, coefficients = _fit_prior(counts, labels, fold_weights)
        matrix = vocabulary.build_matrix(counts)[test_indices]
        held_out_logits[test_indices] = apply_weights(matrix, coefficients)
    indexed_labels = labels[: len(indexed)]
    slope, intercept = fit_logistic_regression(
        held_out_logits[:, None], indexed_labels, 1, 1, compute_balanced_weights(indexed_labels)
    )
    vocabulary, coefficients = _fit_prior(counts, labels, weights)
    prior = LinearModel(vocabulary, coefficients * slope)
    prior.weights[-1] += intercept

    frequencies = counts.compute_document_frequencies()
    is_frequent = frequencies >= _MIN_REFINEMENT_TERM_FREQUENCY
    idf = 1 + np.log(len(labels) / frequencies[is_frequent])
    identity = np.append(np.zeros(len(idf) + CONCEPT_FEATURE_COUNT), [1, 0])
    refinement = LinearModel(TermVocabulary(counts.keys[is_frequent], idf), identity)
    return LinearTriageScorer(prior, refinement), held_out_logits * slope + intercept


def compute_balanced_average_precision(labels: np.ndarray, scores: np.ndarray) -> float:
    """Return the average precision of the positives among as many negatives."""
    from sklearn.metrics import average_precision_score  # noqa: PLC0415 (slow to import)

    weights = compute_balanced_weights(labels)
    return float(average_precision_score(labels, scores, sample_weight=weights))


def read_training_examples(
    data_directory: Path, papers: Sequence[IndexedPaper]
) -> tuple[list[TriageExample], list[TriageExample]]:
    """Return the arguments of `fit_triage_scorer`, without held-out or BioCreative test papers."""
    test_pmids = read_biocreative_pmids(data_directory / BIOCREATIVE_TEST_SET)
    indexed = build_indexed_examples(
        [paper for paper in papers if not paper.is_held_out and paper.pmid not in test_pmids]
    )
    excluded_pmids = read_index_pmids(data_directory) | test_pmids
    return indexed, read_sample_examples(data_directory, excluded_pmids)


def build_triage(data_directory: Path) -> tuple[Artifact, Scores]:
    papers = read_indexed_papers(data_directory)
    indexed, samples = read_training_examples(data_directory, papers)
    scorer, held_out_logits = fit_triage_scorer(indexed, samples)
    settings = litmine.TriageSettings(network="linear")
    labels = np.array([example.label for example in indexed])
    classifier, metrics = build_linear_classifier(scorer, settings, labels, held_out_logits)

    patterns = "curated/*.tar.xz", *SAMPLE_WEIGHTS
    paths = [path for pattern in patterns for path in _find_sample_paths(data_directory, pattern)]
    spec = BuildSpec("triage", 1, settings.model_dump(mode="json"), get_corpus_inputs(paths))
    transaction = ArtifactTransaction(RUNS_DIRECTORY / "triage", spec)
    # A paper whose XML has no PMID has its PMCID as its id.
    training_pmids = {example.id for example in indexed}
    document_ids = {example.id for example in (*indexed, *samples)} | {
        paper.document.id for paper in papers if paper.pmid in training_pmids
    }
    files = classifier.write_files(transaction.files) | {
        name: transaction.files.put_json(f"{name}.json", ids, None)
        for name, ids in {"documents": sorted(document_ids), "missing": []}.items()
    }
    model = transaction.commit(
        files,
        counts={"documents": len(indexed) + len(samples)},
        metrics=metrics,
        state={FEATURE_SIGNATURE: compute_classifier_signature(settings)},
    )

    held_out = build_indexed_examples([paper for paper in papers if paper.is_held_out])
    held_out_labels = np.array([example.label for example in held_out])
    probabilities = classifier.probabilities([example.passages for example in held_out])
    class_metrics = compute_class_metrics(
        held_out_labels[:, None], probabilities, classifier.threshold, exclusive=False
    )
    return model, {
        "Held-out papers": {
            "papers": len(held_out),
            "curated": int(held_out_labels.sum()),
            "balanced_average_precision": compute_balanced_average_precision(
                held_out_labels, probabilities[:, 0]
            ),
            **{name: class_metrics[name] for name in ("precision", "recall", "baseline_f1", "f1")},
        }
    }
