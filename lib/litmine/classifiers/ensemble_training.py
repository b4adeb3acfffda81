"""Training of a classifier's first stage: its networks, its linear model and its calibration."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import keras
import numpy as np

from litmine.classifiers.architecture import Network, NetworkSpec, TokenizedItem, group_by_text
from litmine.classifiers.architecture_registry import ARCHITECTURES
from litmine.classifiers.calibration import PlattCalibrator
from litmine.classifiers.embedding_table import EmbeddingTable
from litmine.classifiers.ensemble import NetworkEnsemble
from litmine.classifiers.examples import Examples, LabelEncoder
from litmine.classifiers.linear import HashedTfidfVectorizer, compute_margins, fit_linear_svm
from litmine.classifiers.model import Classifier, Stage
from litmine.classifiers.settings import ClassifierSettings
from litmine.classifiers.targets import Targets, compute_distributed_logits
from litmine.store.checkpoint import Checkpoint
from litmine.store.location import Location, PathLike
from litmine.syntax.parser_loader import ParserReference
from litmine.syntax.settings import DEFAULT_PARSER
from litmine.training.batches import Batch, bucket_by_length, shard_batch
from litmine.training.collective import Collective
from litmine.training.loop import EpochResult, TrainingTask, train_network
from litmine.training.splits import compute_validation_mask

log = logging.getLogger(__name__)


class FitResult(NamedTuple):
    classifier: Classifier
    metrics: dict[str, Any]
    validation_mask: np.ndarray
    """The examples on which a later stage is calibrated."""
    validation_logits: np.ndarray
    """Their calibrated logits, from models that were not trained on them."""


def fit_ensemble(
    examples: Examples,
    classes: LabelEncoder,
    settings: ClassifierSettings,
    vectors_uri: PathLike | None,
    collective: Collective,
    checkpoint_directory: Location | None = None,
) -> FitResult:
    """Train a classifier whose only stage is the ensemble of `settings.network`.

    Each member has a different validation split. The calibrator is fitted on the pooled scores of
    those splits.
    """
    architecture = ARCHITECTURES[settings.kind, settings.network]
    targets = Targets.from_examples(examples, classes)
    parser = (
        ParserReference.from_uri(DEFAULT_PARSER).load_parser() if settings.uses_parser else None
    )
    items = architecture.prepare_items(examples.rows, parser)
    passages = (tokens for group in group_by_text(items)[0] for tokens in items[group[0]].passages)
    table = EmbeddingTable.from_sentences(passages, vectors_uri, settings.dim, settings.freeze)
    ensemble = NetworkEnsemble(NetworkSpec(settings, len(classes.names), table), parser)
    if architecture.extract_features:
        features = [architecture.extract_features(item) for item in items]
        vectorizer = HashedTfidfVectorizer.fit(features, len(classes.names))
        tfidf = vectorizer.transform(features)

    def fit_svm(is_used: np.ndarray) -> np.ndarray:
        return fit_linear_svm(tfidf, targets.is_positive, architecture.svm_cost, is_used)

    members, histories, member_scores, validation_masks = [], [], [], []
    for member_index in range(settings.members):
        validation_mask = compute_validation_mask(
            examples.documents,
            targets.is_positive,
            settings.validation,
            settings.seed,
            member_index,
        )
        checkpoint = (
            Checkpoint(checkpoint_directory / f"member{member_index}.npz")
            if checkpoint_directory
            else None
        )
        log.info("Training network %d of %d", member_index + 1, settings.members)
        member, history, logits = _fit_member(
            ensemble, items, targets, validation_mask, member_index, collective, checkpoint
        )
        scores = [logits]
        if architecture.extract_features:
            svm_weights = fit_svm(targets.is_labelled & ~validation_mask[:, None])
            scores.append(compute_margins(tfidf[validation_mask], svm_weights))
        members.append(member)
        histories.append(history)
        member_scores.append(np.stack(scores, axis=-1).astype(np.float64))
        validation_masks.append(validation_mask)

    validation_scores = np.concatenate(member_scores)
    validation_targets = targets.select_rows(np.nonzero(validation_masks)[1])
    calibrator = PlattCalibrator.fit(
        validation_scores,
        validation_targets.is_positive,
        classes.exclusive,
        validation_targets.is_labelled,
    )
    threshold, validation_metrics = validation_targets.fit_threshold(calibrator(validation_scores))
    linear_model = (
        (vectorizer, fit_svm(targets.is_labelled)) if architecture.extract_features else None
    )
    seconds = sum(epoch.seconds for history in histories for epoch in history)
    metrics = {
        "epochs": [len(history) for history in histories],
        "loss": [epoch.loss for epoch in histories[0]],
        "examples_per_second": round(
            int((~validation_mask).sum()) * sum(map(len, histories)) / seconds
        ),
        **validation_metrics,
    }
    stage = Stage(replace(ensemble, members=members, linear_model=linear_model), calibrator)
    return FitResult(
        Classifier(settings, classes, [stage], threshold, parser),
        metrics,
        validation_masks[0],
        calibrator.compute_logits(member_scores[0]),
    )


def _fit_member(
    ensemble: NetworkEnsemble,
    items: Sequence[TokenizedItem],
    targets: Targets,
    validation_mask: np.ndarray,
    member_index: int,
    collective: Collective,
    checkpoint: Checkpoint | None,
) -> tuple[Network, list[EpochResult], np.ndarray]:
    """Train one network for `ensemble`, and return `(member, history, validation_logits)`."""
    (settings, _, table), architecture = ensemble.spec, ensemble.architecture
    seed = settings.seed + 1000 * member_index
    train_items, validation_items = (
        [items[index] for index in np.flatnonzero(mask).tolist()]
        for mask in (~validation_mask, validation_mask)
    )
    groups, token_counts = group_by_text(train_items)
    train_targets = targets.to_batch_targets()[~validation_mask]
    keras.utils.set_random_seed(seed)
    model, optimizer, batch_size, export_network = architecture.network_factory.create_trainable(
        ensemble.spec, architecture.build_inputs(train_items[:1], table), seed, len(groups)
    )

    def iter_batches(epoch: int) -> Iterator[Batch]:
        for batch in bucket_by_length(
            token_counts, batch_size, np.random.default_rng([seed, epoch])
        ):
            group_indices, weights = shard_batch(batch, collective)
            item_indices = np.concatenate([groups[index] for index in group_indices])
            inputs = architecture.build_inputs(
                [train_items[index] for index in item_indices], table
            )
            group_sizes = [len(groups[index]) for index in group_indices]
            yield Batch(inputs, train_targets[item_indices], np.repeat(weights, group_sizes))

    def compute_losses(logits: Any, batch_targets: Any) -> Any:
        return targets.compute_losses(logits, batch_targets) + sum(model.losses)

    def compute_validation_logits() -> np.ndarray:
        return compute_distributed_logits(
            replace(ensemble, members=[export_network()]).compute_network_logits,
            validation_items,
            collective,
            f"Lower --learning-rate from {settings.learning_rate:g}.",
        )

    validation_targets = targets.select_rows(validation_mask)
    task = TrainingTask(
        model,
        optimizer,
        compute_losses,
        iter_batches,
        len(train_items),
        lambda: validation_targets.compute_ranking_score(compute_validation_logits()),
    )
    history = train_network(
        task,
        epochs=settings.epochs,
        patience=settings.patience,
        collective=collective,
        checkpoint=checkpoint,
    )
    return export_network(), history, compute_validation_logits()
