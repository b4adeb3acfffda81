"""Evaluating an artifact against the gold data for its kind."""

from collections.abc import Callable, Sequence
from typing import Any

from litmine.arguments import OneOrMany, to_list, to_nonempty_list
from litmine.classifiers.settings import SETTINGS_BY_KIND
from litmine.corpus.lookup import get_corpus_inputs
from litmine.embeddings.formats import load_vectors
from litmine.embeddings.similarity import average_scores, read_word_pairs, score_word_pairs
from litmine.sources.input_discovery import find_files
from litmine.store.artifact import (
    STARTER_PREFIX,
    Artifact,
    fingerprint_file_input,
    fingerprint_input,
)
from litmine.store.location import Location, PathLike
from litmine.store.manifest import BuildSpec
from litmine.store.transaction import ArtifactTransaction

STAGE_VERSION = 1
Metrics = dict[str, Any]


def evaluate(
    subject: PathLike,
    data: OneOrMany[PathLike],
    out: PathLike | None = None,
    *,
    corpus: OneOrMany[PathLike] = (),
    groups: PathLike | None = None,
    mentions: PathLike | None = None,
) -> Metrics:
    """Return the metrics of `subject` on `data`: word pairs for vectors, or labelled data.

    With `out`, store the metrics as a report artifact, or reuse that report if it is up to date.
    With the tagger `mentions`, score a `ppi` model end to end from raw text. A `genes` dictionary
    is always scored from raw text, by default with `starter:mentions`.
    """
    data = to_nonempty_list(data, "data")
    corpus = to_list(corpus)
    is_file = Location.from_path(subject).stat() is not None
    kinds = (*_EVALUATORS_BY_KIND, "genes", *SETTINGS_BY_KIND)
    artifact = None if is_file else Artifact.open(subject, *kinds)
    is_dictionary = artifact is not None and artifact.manifest.kind == "genes"
    if is_dictionary:
        mentions = mentions or f"{STARTER_PREFIX}mentions"
    transaction = None
    if out:
        inputs = [
            fingerprint_input(subject),
            *map(fingerprint_file_input, find_files([*data, *filter(None, [groups])])),
            *get_corpus_inputs(corpus),
            *([fingerprint_input(mentions)] if mentions else []),
        ]
        transaction = ArtifactTransaction(out, BuildSpec("report", STAGE_VERSION, {}, inputs))
        if cached_report := transaction.get_up_to_date_artifact():
            return cached_report.manifest.metrics
    metrics: Metrics
    if is_dictionary and mentions:
        metrics = _evaluate_linking(subject, mentions, data)
    elif mentions:
        from litmine.extraction.end_to_end import score_end_to_end

        metrics = score_end_to_end(Artifact.open(subject, "ppi"), mentions, data)
    elif artifact is None:
        metrics = _evaluate_vectors(subject, data)
    elif artifact.manifest.kind in SETTINGS_BY_KIND:
        from litmine.classifiers.scoring import score_classifier

        metrics = score_classifier(artifact, data, corpus, groups)
    else:
        metrics = _EVALUATORS_BY_KIND[artifact.manifest.kind](artifact, data)
    if transaction:
        transaction.commit({}, metrics=metrics)
    return metrics


def _evaluate_vectors(subject: PathLike, data: Sequence[PathLike]) -> Metrics:
    benchmarks = [read_word_pairs(path) for path in data]
    vectors = load_vectors(subject)
    scores = [score_word_pairs(vectors, pairs) for pairs in benchmarks]
    scores_by_file = dict(zip(map(str, data), scores, strict=True))
    return {**average_scores(scores), **({"by_file": scores_by_file} if len(data) > 1 else {})}


def _evaluate_parser(artifact: Artifact, data: Sequence[PathLike]) -> Metrics:
    from litmine.syntax.evaluation import score_parser
    from litmine.syntax.parser.model import ParserModel

    return score_parser(ParserModel.open(artifact), data, artifact.manifest.settings["retokenise"])


def _evaluate_mention_tagger(artifact: Artifact, data: Sequence[PathLike]) -> Metrics:
    from litmine.entities.train import score_mentions

    return score_mentions(artifact, data)


def _evaluate_linking(genes: PathLike, mentions: PathLike, data: Sequence[PathLike]) -> Metrics:
    from litmine.entities.gene_dictionary import GeneDictionary
    from litmine.entities.tagger import MentionTagger
    from litmine.extraction.linking_evaluation import score_linking

    return score_linking(GeneDictionary(genes=genes), MentionTagger.open(mentions), data)


_EVALUATORS_BY_KIND: dict[str, Callable[[Artifact, Sequence[PathLike]], Metrics]] = {
    "vectors": _evaluate_vectors,
    "search": _evaluate_vectors,
    "parser": _evaluate_parser,
    "mentions": _evaluate_mention_tagger,
}
