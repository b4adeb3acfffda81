"""Masked-language-model training of an encoder on one worker."""

import logging
from collections.abc import Iterator
from itertools import batched, islice
from typing import Any

import keras
import numpy as np

from litmine.encoder.masked_text import SequenceStream, mask_sequences
from litmine.encoder.network import build_inputs, build_language_model_network, create_optimizer
from litmine.encoder.pretrained import PretrainedEncoder, Weights
from litmine.encoder.settings import PretrainSettings
from litmine.encoder.tokenizer import TokenSequence
from litmine.store.checkpoint import Checkpoint
from litmine.training.batches import Batch, shard_batch
from litmine.training.collective import Collective
from litmine.training.loop import TrainingTask, compile_inference, train_network
from litmine.training.precision import precision_scope

log = logging.getLogger(__name__)
_FREQUENCY_SAMPLE_TOKENS = 1_000_000


def train_language_model(
    pretrained: PretrainedEncoder,
    stream: SequenceStream,
    settings: PretrainSettings,
    collective: Collective,
    checkpoint: Checkpoint,
) -> tuple[PretrainedEncoder, dict[str, Any]]:
    """Train `pretrained` for `settings.steps` steps, and return `(encoder, metrics)`."""
    config, tokenizer = pretrained.config, pretrained.tokenizer
    log_frequencies = stream.compute_log_frequencies(
        config.vocabulary_size, _FREQUENCY_SAMPLE_TOKENS
    )
    weights = pretrained.weights
    if not pretrained.has_language_model_head:
        log.info("The encoder has no language-model head, so a new one is trained")
        weights = weights | _initialize_head(config.hidden_size, log_frequencies)
    keras.utils.set_random_seed(settings.seed)
    with precision_scope(settings.precision):
        network = build_language_model_network(config, weights)

    def build_batch(masked: tuple[np.ndarray, ...], indices: np.ndarray) -> Batch:
        """Return this worker's shard of the rows `indices` of a result of `mask_sequences`."""
        indices, row_weights = shard_batch(indices, collective)
        token_ids, positions, targets = (array[indices] for array in masked)
        inputs = build_inputs(list(map(TokenSequence, token_ids, positions, strict=True)))
        token_weights = np.broadcast_to(row_weights[:, None] / targets.shape[1], targets.shape)
        return Batch(inputs | {"targets": targets}, np.zeros((), np.float32), token_weights)

    def iter_batches(_epoch: int) -> Iterator[Batch]:
        rng = np.random.default_rng(settings.seed)
        batches = batched(stream.iter_sequences(settings.seed), settings.batch_size, strict=True)
        for sequences in islice(batches, settings.steps):
            masked = mask_sequences(np.stack(sequences), tokenizer, settings.mask_rate, rng)
            yield build_batch(masked, np.arange(len(sequences)))

    validation = mask_sequences(
        stream.validation_sequences, tokenizer, settings.mask_rate, np.random.default_rng(0)
    )
    validation_indices = np.arange(len(stream.validation_sequences))
    compute_token_losses = compile_inference(network.model)

    def compute_validation_loss() -> float:
        loss = np.zeros((), np.float32)
        for indices in batched(validation_indices, settings.batch_size, strict=False):
            batch = build_batch(validation, np.array(indices))
            loss += (compute_token_losses(batch.inputs) * batch.weights).sum()
        return float(collective.allreduce([loss])[0]) / len(validation_indices)

    initial_loss = compute_validation_loss()
    log.info("Held-out loss before training: %.4f", initial_loss)
    task = TrainingTask(
        network.model,
        create_optimizer(settings.learning_rate or config.default_learning_rate, settings.steps),
        lambda losses, _targets: losses,
        iter_batches,
        settings.steps * settings.batch_size,
        lambda: -compute_validation_loss(),
    )
    (result,) = train_network(
        task, epochs=1, patience=None, collective=collective, checkpoint=checkpoint
    )
    metrics = {
        "initial_validation_loss": initial_loss,
        "validation_loss": -result.validation_score,
        "unigram_validation_loss": float(-log_frequencies[validation[2]].mean()),
        "loss": result.loss,
        "tokens_per_second": round(task.epoch_weight * stream.sequence_length / result.seconds),
    }
    return PretrainedEncoder(config, network.export_weights(config), tokenizer), metrics


def _initialize_head(hidden_size: int, log_frequencies: np.ndarray) -> Weights:
    """Return a head that predicts nearly the unigram distribution.

    Its loss starts low and its gradients small, so the first steps do not damage the encoder.
    """
    return {
        "transform.kernel": np.eye(hidden_size, dtype=np.float32),
        "transform_norm.gamma": np.full(hidden_size, 0.3, np.float32),
        "decoder.bias": log_frequencies,
    }
