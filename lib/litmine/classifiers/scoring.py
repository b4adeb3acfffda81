"""Evaluation of a stored classifier on labelled data."""

import logging
from collections.abc import Sequence

from litmine.classifiers.datasets import open_labelled_dataset
from litmine.classifiers.model import Classifier
from litmine.classifiers.ppi.labelled_files import PpiFiles
from litmine.classifiers.ppi.name_pair_scoring import (
    score_given_names,
    select_unseen_documents,
)
from litmine.sources.name_pairs import NamePairDocument
from litmine.store.artifact import Artifact
from litmine.store.location import PathLike
from litmine.training.metrics import compute_class_metrics

log = logging.getLogger(__name__)


def read_training_document_ids(artifact: Artifact) -> set[str]:
    return set(artifact.files.read_json(artifact.manifest.files["documents"]))


def score_classifier(
    artifact: Artifact,
    data: Sequence[PathLike],
    corpus: Sequence[PathLike] = (),
    groups: PathLike | None = None,
) -> dict[str, float]:
    """Return metrics on `data`, excluding the model's training documents unless none remain."""
    model = Classifier.open(artifact)
    dataset = open_labelled_dataset(data, model.settings, corpus, groups)
    if artifact.manifest.kind == "ppi" and (files := PpiFiles.from_test_data(data)).name_pairs:
        return _score_name_pairs(
            model, files.read_name_pairs(), read_training_document_ids(artifact)
        )
    all_examples = dataset.read_examples()
    training_ids = read_training_document_ids(artifact) & set(all_examples.documents)
    examples = all_examples.exclude_documents(training_ids)
    _log_training_overlap(len(training_ids), has_unseen=bool(examples.rows))
    examples = examples if examples.rows else all_examples
    targets = model.classes.encode_labels(examples.labels)
    probabilities = model.probabilities(examples.rows) * examples.compute_label_mask(model.classes)
    columns = model.classes.decision_columns
    metrics = compute_class_metrics(
        targets[:, columns], probabilities[:, columns], model.threshold, model.classes.exclusive
    )
    return metrics | {"examples": len(targets), "documents_seen_in_training": len(training_ids)}


def _score_name_pairs(
    model: Classifier, all_documents: Sequence[NamePairDocument], training_ids: set[str]
) -> dict[str, float]:
    unseen_documents = select_unseen_documents(all_documents, training_ids)
    seen_count = len(all_documents) - len(unseen_documents)
    _log_training_overlap(seen_count, has_unseen=bool(unseen_documents))
    documents = unseen_documents or all_documents
    return score_given_names(model, documents) | {"documents_seen_in_training": seen_count}


def _log_training_overlap(seen_count: int, *, has_unseen: bool) -> None:
    if not has_unseen:
        log.warning("All documents are in the model's training data, so the metrics are optimistic")
    elif seen_count:
        log.info("Excluding %d documents that are in the model's training data", seen_count)
