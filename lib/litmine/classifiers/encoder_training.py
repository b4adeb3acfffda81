"""Training of a classifier's second stage: fine-tuning an encoder, and calibrating the cascade."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache

import keras
import numpy as np

from litmine.classifiers.architecture_registry import ENCODER_SEGMENTERS
from litmine.classifiers.calibration import PlattCalibrator, to_probabilities
from litmine.classifiers.encoder_scorer import EncoderScorer
from litmine.classifiers.ensemble_training import FitResult
from litmine.classifiers.examples import Examples
from litmine.classifiers.model import Classifier, Stage, stack_stage_scores
from litmine.classifiers.settings import ClassifierSettings
from litmine.classifiers.targets import Targets, compute_distributed_logits
from litmine.encoder.network import build_classifier_network, build_inputs, create_optimizer
from litmine.encoder.onnx_export import export_classifier
from litmine.encoder.pretrained import PretrainedEncoder
from litmine.encoder.quantized import QuantizedEncoder
from litmine.encoder.tokenizer import Segments
from litmine.store.checkpoint import Checkpoint
from litmine.store.location import Location
from litmine.training.batches import Batch, bucket_by_length, limit_batch_size, shard_batch
from litmine.training.collective import Collective
from litmine.training.loop import EpochResult, TrainingTask, train_network
from litmine.training.precision import precision_scope

log = logging.getLogger(__name__)


def add_encoder_stage(
    first_stage: FitResult,
    examples: Examples,
    settings: ClassifierSettings,
    pretrained: PretrainedEncoder,
    collective: Collective,
    checkpoint_directory: Location | None = None,
) -> FitResult:
    """Fine-tune `pretrained`, and append it to the classifier that was trained on `examples`.

    The quantized encoder is calibrated together with the first stage, on the validation examples
    that the cascade passes to it.
    """
    classifier = replace(first_stage.classifier, settings=settings)
    targets = Targets.from_examples(examples, classifier.classes)
    validation_indices = np.flatnonzero(first_stage.validation_mask)
    validation_targets = targets.select_rows(validation_indices)
    uncertain_indices = classifier.find_uncertain_rows(first_stage.validation_logits)
    uncertain_targets = validation_targets.select_rows(uncertain_indices)
    train_indices = _select_training_rows(
        classifier, examples, targets, np.flatnonzero(~first_stage.validation_mask)
    )
    train_rows, uncertain_rows = (
        ENCODER_SEGMENTERS[settings.kind]([examples.rows[index] for index in indices])
        for indices in (train_indices, validation_indices[uncertain_indices])
    )

    @lru_cache(maxsize=1)
    def compute_cascade(encoder: QuantizedEncoder) -> tuple[PlattCalibrator, np.ndarray]:
        """Return the second stage's calibrator, and the cascade's validation logits."""
        encoder_logits = compute_distributed_logits(
            encoder.compute_logits, uncertain_rows, collective, "Lower --encoder-learning-rate."
        )
        logits = first_stage.validation_logits.copy()
        scores = stack_stage_scores(logits[uncertain_indices], encoder_logits[..., None])
        calibrator = PlattCalibrator.fit(
            scores, uncertain_targets.is_positive, targets.exclusive, uncertain_targets.is_labelled
        )
        logits[uncertain_indices] = calibrator.compute_logits(scores)
        return calibrator, logits

    log.info("Fine-tuning %s on %d examples", settings.encoder, len(train_rows))
    encoder, history = _fine_tune_encoder(
        pretrained,
        train_rows,
        targets.select_rows(train_indices),
        settings,
        lambda encoder: validation_targets.compute_ranking_score(compute_cascade(encoder)[1]),
        collective,
        Checkpoint(checkpoint_directory / "checkpoint.npz") if checkpoint_directory else None,
    )
    calibrator, logits = compute_cascade(encoder)
    threshold, validation_metrics = validation_targets.fit_threshold(
        to_probabilities(logits, targets.exclusive)
    )
    seconds = sum(epoch.seconds for epoch in history)
    encoder_metrics = {
        "examples": len(train_rows),
        "loss": [epoch.loss for epoch in history],
        "examples_per_second": round(len(train_rows) * len(history) / seconds),
        "scored_fraction": len(uncertain_indices) / len(validation_indices),
        "first_stage_score": validation_targets.compute_ranking_score(
            first_stage.validation_logits
        ),
        "cascade_score": validation_targets.compute_ranking_score(logits),
    }
    stages = [*classifier.stages, Stage(EncoderScorer(settings.kind, encoder), calibrator)]
    return FitResult(
        replace(classifier, stages=stages, threshold=threshold),
        first_stage.metrics | validation_metrics | {"encoder": encoder_metrics},
        first_stage.validation_mask,
        logits,
    )


def _select_training_rows(
    classifier: Classifier, examples: Examples, targets: Targets, indices: np.ndarray
) -> np.ndarray:
    """Return the positive examples among `indices`, and the negatives that score highest."""
    ratio = classifier.settings.encoder_negatives
    is_negative = ~targets.is_positive[indices, targets.decision_columns].any(axis=1)
    if ratio is None or is_negative.sum() <= (max_count := int(ratio * (~is_negative).sum())):
        return indices
    negatives = indices[is_negative]
    logits = classifier.compute_logits([examples.rows[index] for index in negatives])
    masked_logits = np.where(targets.is_labelled[negatives], logits, -np.inf)
    scores = masked_logits[:, targets.decision_columns].max(axis=1)
    hard_negatives = negatives[np.argsort(-scores, kind="stable")[:max_count]]
    return np.union1d(indices[~is_negative], hard_negatives)


def _fine_tune_encoder(
    pretrained: PretrainedEncoder,
    rows: Sequence[Segments],
    targets: Targets,
    settings: ClassifierSettings,
    compute_validation_score: Callable[[QuantizedEncoder], float],
    collective: Collective,
    checkpoint: Checkpoint | None,
) -> tuple[QuantizedEncoder, list[EpochResult]]:
    config, tokenizer = pretrained.config, pretrained.tokenizer
    max_tokens = min(settings.encoder_max_tokens, config.max_tokens)
    sequences = tokenizer.encode_segments(rows, max_tokens)
    lengths = np.array([len(sequence.token_ids) for sequence in sequences])
    batch_targets = targets.to_batch_targets()
    batch_size = limit_batch_size(settings.encoder_batch_size, len(rows))
    keras.utils.set_random_seed(settings.seed)
    weights = pretrained.weights | {"head.bias": _compute_prior_logits(targets)}
    with precision_scope(settings.precision):
        network = build_classifier_network(config, weights, len(rows[0]), batch_targets.shape[1])
    network.layers_by_name["words"].trainable = not settings.encoder_freeze

    def iter_batches(epoch: int) -> Iterator[Batch]:
        rng = np.random.default_rng([settings.seed, epoch])
        for batch in bucket_by_length(lengths, batch_size, rng):
            indices, example_weights = shard_batch(batch, collective)
            inputs = build_inputs([sequences[index] for index in indices])
            yield Batch(inputs, batch_targets[indices], example_weights)

    optimizer = create_optimizer(
        settings.encoder_learning_rate or config.default_learning_rate,
        settings.encoder_epochs * -(-len(rows) // batch_size),
    )

    @lru_cache(maxsize=1)
    def export_encoder(_step_count: int) -> QuantizedEncoder:
        graph = export_classifier(config, network.export_weights(config), max_tokens)
        return QuantizedEncoder(graph, tokenizer)

    task = TrainingTask(
        network.model,
        optimizer,
        targets.compute_losses,
        iter_batches,
        len(rows),
        lambda: compute_validation_score(export_encoder(int(optimizer.iterations))),
    )
    history = train_network(
        task,
        epochs=settings.encoder_epochs,
        patience=None,
        collective=collective,
        checkpoint=checkpoint,
    )
    return export_encoder(int(optimizer.iterations)), history


def _compute_prior_logits(targets: Targets) -> np.ndarray:
    """Return the logit of each class's smoothed frequency, which spares the first updates."""
    rates = (targets.is_positive.sum(axis=0) + 1) / (targets.is_labelled.sum(axis=0) + 2)
    return np.log(rates if targets.exclusive else rates / (1 - rates)).astype(np.float32)
