"""The recipe of `starter:ranker`. It runs the other starters, so rebuild it after any of them."""

from collections import Counter
from collections.abc import Sequence
from itertools import batched
from pathlib import Path
from typing import NamedTuple

import numpy as np

from infra.starters.curated_evaluation import (
    compute_ranking_metrics,
    get_curated_pair,
    matches_curated_method,
    select_informative_methods,
)
from infra.starters.curated_papers import CuratedPairs, read_curated_pairs, read_indexed_papers
from infra.starters.install import RUNS_DIRECTORY, Scores
from litmine.classifiers.model import Classifier
from litmine.corpus.stored_document import DocumentContent
from litmine.entities.gene_dictionary import GeneDictionary
from litmine.extraction.extractor import MIN_EVIDENCE_SCORE, Extractor
from litmine.extraction.interaction_features import compute_interaction_features
from litmine.extraction.interaction_ranking import rank_interactions
from litmine.extraction.interactions import Interaction, merge_relations
from litmine.extraction.mentions import MentionSentence
from litmine.extraction.method_features import compute_method_features, count_method_sources
from litmine.extraction.methods import (
    add_figure_panels,
    classify_methods,
    get_predicted_codes,
    predict_method_codes,
)
from litmine.extraction.models import ModelSelection
from litmine.extraction.paper_index import SUMMARY_SECTIONS, PaperIndex
from litmine.extraction.ranker import INTERCEPT, STARTER_RANKER, Features, Ranker, Weights
from litmine.extraction.relations import Relation
from litmine.linear_models.logistic_regression import fit_logistic_regression
from litmine.store.artifact import Artifact, fingerprint_file_input
from litmine.store.manifest import BuildSpec
from litmine.store.transaction import ArtifactTransaction

MAX_CURATED_PAIRS = 20
"""A paper with more is a screen, whose pairs are in tables."""
_PRIOR_DEVIATION = 0.3
"""Of the weight of a standardized feature."""
_METHOD_PRIOR_DEVIATION = 0.4
_MIN_SUPPORT = 0.03
_PAPERS_PER_BATCH = 16


class AnnotatedPaper(NamedTuple):
    index: PaperIndex
    relations: list[Relation]
    """Including those below the relation model's threshold."""
    interactions: list[Interaction]
    curated_pairs: CuratedPairs


def read_papers_with_pairs(
    data_directory: Path,
) -> dict[bool, list[tuple[DocumentContent, CuratedPairs]]]:
    """Return the papers with 1 to `MAX_CURATED_PAIRS` pairs, keyed by whether they are held out."""
    pairs_by_pmid = read_curated_pairs(data_directory)
    parts: dict[bool, list[tuple[DocumentContent, CuratedPairs]]] = {False: [], True: []}
    for paper in read_indexed_papers(data_directory):
        if paper.pmid in pairs_by_pmid and 0 < paper.pair_count <= MAX_CURATED_PAIRS:
            parts[paper.is_held_out].append((paper.document, pairs_by_pmid[paper.pmid]))
    return parts


def _build_annotated_paper(
    document: DocumentContent,
    sentences: Sequence[MentionSentence],
    relations: list[Relation],
    curated_pairs: CuratedPairs,
    threshold: float,
) -> AnnotatedPaper:
    interactions = merge_relations(
        relation for relation in relations if relation.score >= threshold
    )
    return AnnotatedPaper(PaperIndex(document, sentences), relations, interactions, curated_pairs)


def annotate_papers(
    papers: Sequence[tuple[DocumentContent, CuratedPairs]], extractor: Extractor
) -> list[AnnotatedPaper]:
    """Run the extraction steps that come before the ranker."""
    threshold, annotated = extractor.ppi_model.threshold, list[AnnotatedPaper]()
    for batch in batched(papers, _PAPERS_PER_BATCH, strict=False):
        sentences = extractor.find_mentions([document for document, _ in batch], Counter())
        relations = extractor.find_relations(
            sentences, min(MIN_EVIDENCE_SCORE, threshold), Counter()
        )
        annotated += [
            _build_annotated_paper(document, *annotations, curated_pairs, threshold)
            for (document, curated_pairs), *annotations in zip(
                batch, sentences, relations, strict=True
            )
        ]
    return annotated


def select_summary(paper: AnnotatedPaper, threshold: float) -> AnnotatedPaper:
    """Return the annotations of the title and abstract of `paper`."""
    index = paper.index
    sentences = [
        s
        for s, part in zip(index.sentences, index.sections, strict=True)
        if part in SUMMARY_SECTIONS
    ]
    relations = [
        r
        for r in paper.relations
        if index.sections[index.get_index(r.sentence)] in SUMMARY_SECTIONS
    ]
    passages = index.paper.passages[: sentences[-1].passage_index + 1] if sentences else ()
    return _build_annotated_paper(
        DocumentContent(passages, ()), sentences, relations, paper.curated_pairs, threshold
    )


def fit_weights(examples: Sequence[tuple[Features, bool]], prior_deviation: float) -> Weights:
    """Fit a logistic regression on standardized features, and return weights for raw ones."""
    names = list(examples[0][0])
    matrix = np.array([[features[name] for name in names] for features, _ in examples], float)
    means, deviations = matrix.mean(axis=0), matrix.std(axis=0)
    # The floor keeps the weight of a rare feature small.
    deviations = np.maximum(deviations, 0.2)
    labels = np.array([label for _, label in examples])
    *weights, intercept = fit_logistic_regression(
        (matrix - means) / deviations, labels, prior_deviation
    )
    raw_weights = np.append(weights / deviations, intercept - weights @ (means / deviations))
    return dict(zip([*names, INTERCEPT], raw_weights.round(4).tolist(), strict=True))


def build_pair_examples(
    papers: Sequence[AnnotatedPaper], dictionary: GeneDictionary
) -> list[tuple[Features, bool]]:
    return [
        (features, get_curated_pair(interaction, dictionary) in curated_pairs)
        for index, relations, interactions, curated_pairs in papers
        for interaction, features in zip(
            interactions, compute_interaction_features(index, interactions, relations), strict=True
        )
    ]


def build_method_examples(
    papers: Sequence[AnnotatedPaper], dictionary: GeneDictionary, method_model: Classifier
) -> list[tuple[Features, bool]]:
    """Label the candidate methods of each correct pair that has a curated method."""
    examples = []
    for index, _, interactions, curated_pairs in papers:
        for interaction in interactions:
            curated_codes = curated_pairs.get(get_curated_pair(interaction, dictionary), set())
            if curated_codes := select_informative_methods(curated_codes):
                with_panels = add_figure_panels(index, interaction)
                predictions = predict_method_codes([with_panels], method_model)
                sources = count_method_sources(
                    index, with_panels, get_predicted_codes(with_panels, predictions)
                )
                labels = [matches_curated_method(code, curated_codes) for code in sources]
                examples += zip(compute_method_features(index, sources), labels, strict=True)
    return examples


def fit_ranker(papers: Sequence[AnnotatedPaper], extractor: Extractor) -> Ranker:
    dictionary, method_model = extractor.dictionary, extractor.method_model
    full_texts = [paper for paper in papers if paper.index.has_long_body]
    summaries = [select_summary(paper, extractor.ppi_model.threshold) for paper in papers]
    return Ranker(
        fit_weights(build_pair_examples(full_texts, dictionary), _PRIOR_DEVIATION),
        fit_weights(build_pair_examples(summaries, dictionary), _PRIOR_DEVIATION),
        fit_weights(
            build_method_examples(papers, dictionary, method_model), _METHOD_PRIOR_DEVIATION
        ),
        _MIN_SUPPORT,
    )


def evaluate_ranker(
    ranker: Ranker, papers: Sequence[AnnotatedPaper], extractor: Extractor
) -> dict[str, float]:
    ranked = [rank_interactions(p.index, p.interactions, p.relations, ranker) for p in papers]
    indexes, curated_pairs = [p.index for p in papers], [p.curated_pairs for p in papers]
    results = classify_methods(indexes, ranked, extractor.method_model, ranker.method)
    return compute_ranking_metrics(
        list(zip(results, curated_pairs, strict=True)), extractor.dictionary
    )


def evaluate_baseline(
    papers: Sequence[AnnotatedPaper], dictionary: GeneDictionary
) -> dict[str, float]:
    """Score all asserted pairs, in the order of the sum of their relations' squared scores."""
    results = [
        (
            sorted(p.interactions, key=lambda i: -sum(r.score**2 for r in i.relations)),
            p.curated_pairs,
        )
        for p in papers
    ]
    metrics = compute_ranking_metrics(results, dictionary)
    return {
        name: metrics[name]
        for name in ("top_pair_accuracy", "recall_at_5", "recall", "median_pairs")
    }


def commit_ranker(
    training: Sequence[AnnotatedPaper],
    held_out: Sequence[AnnotatedPaper],
    extractor: Extractor,
    data_directory: Path,
) -> tuple[Artifact, Scores]:
    ranker = fit_ranker(training, extractor)
    inputs = [
        *map(fingerprint_file_input, sorted(data_directory.glob("curated/*.tsv*"))),
        *(item for item in extractor.selection.inputs if not item.uri.startswith(STARTER_RANKER)),
    ]
    transaction = ArtifactTransaction(RUNS_DIRECTORY / "ranker", BuildSpec("ranker", 1, {}, inputs))
    model = transaction.commit(
        ranker.write_files(transaction.files), counts={"documents": len(training)}
    )
    summaries = [select_summary(paper, extractor.ppi_model.threshold) for paper in held_out]
    summary_metrics = evaluate_ranker(ranker, summaries, extractor)
    return model, {
        "Held-out papers": evaluate_ranker(ranker, held_out, extractor),
        "The same, ordered by relation scores alone": evaluate_baseline(
            held_out, extractor.dictionary
        ),
        "Their titles and abstracts": {
            name: summary_metrics[name] for name in ("top_pair_accuracy", "recall_at_5")
        },
    }


def build_ranker(data_directory: Path) -> tuple[Artifact, Scores]:
    extractor, parts = Extractor(ModelSelection.from_uris()), read_papers_with_pairs(data_directory)
    training, held_out = (annotate_papers(parts[key], extractor) for key in (False, True))
    return commit_ranker(training, held_out, extractor, data_directory)
