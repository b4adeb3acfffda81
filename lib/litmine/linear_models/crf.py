"""A linear-chain conditional random field (CRF), which assigns one class to each token.

The first `class_count ** 2` entries of the weight table are the transition weights, indexed by
`(previous_class, class)`.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from litmine.linear_models.averaged_weights import (
    AveragedWeights,
    create_weights,
    quantize_average,
    update_weights,
)
from litmine.linear_models.feature_hashing import gather_atoms, hash_features
from litmine.linear_models.jit import kernel
from litmine.linear_models.minibatches import DROPOUT, sample_minibatches

_LEARNING_RATE, _MIN_GRADIENT = 0.05, 0.01


class CrfInputs(NamedTuple):
    """A batch of sentences, with the feature templates to apply to each token."""

    tokens: np.ndarray
    """Shape `(token_count + 1, attribute_count)`. The last row is read for an empty slot."""
    slots: np.ndarray
    """Shape `(token_count, slot_count)`: the rows of `tokens` that each token's features read."""
    bounds: np.ndarray
    """The first token index of each sentence, followed by `token_count`."""
    templates: np.ndarray


def build_window_slots(bounds: np.ndarray, radius: int) -> np.ndarray:
    """Return each token's neighbour indices within `radius`, with -1 outside its sentence."""
    lengths = np.diff(bounds)
    rows = np.arange(bounds[-1])[:, None] + np.arange(-radius, radius + 1)
    starts, ends = (np.repeat(offsets, lengths)[:, None] for offsets in (bounds[:-1], bounds[1:]))
    return np.where((rows >= starts) & (rows < ends), rows, -1)


@kernel
def compute_features(inputs: CrfInputs, start: int, end: int, table_size: int) -> np.ndarray:
    """Return offsets into the weight table, of shape `(end - start, template_count)`."""
    atoms = np.zeros(inputs.slots.shape[1] * inputs.tokens.shape[1] + 1, np.uint64)
    features = np.empty((end - start, len(inputs.templates)), np.uint32)
    for token_index in range(end - start):
        gather_atoms(inputs.tokens, inputs.slots[start + token_index], atoms)
        hash_features(atoms, inputs.templates, table_size, features[token_index])
    return features


@kernel
def compute_emissions(features: np.ndarray, weights: np.ndarray, bias: np.ndarray) -> np.ndarray:
    """Return the emission scores, of shape `(token_count, class_count)`."""
    scores = np.empty((len(features), len(bias)), np.float32)
    for token_index in range(len(features)):
        token_scores = scores[token_index]
        for class_index in range(len(bias)):
            token_scores[class_index] = bias[class_index]
        for feature in features[token_index]:
            feature_weights = weights[feature : feature + len(bias)]
            for class_index in range(len(bias)):
                token_scores[class_index] += feature_weights[class_index]
    return scores


@kernel
def decode_viterbi(
    scores: np.ndarray, transitions: np.ndarray, prune_margin: float, path: np.ndarray
) -> None:
    """Write the highest-scoring class sequence to `path`. Overwrite `scores`.

    Skip a previous class that scores more than `prune_margin` below the best. The result is exact
    if `prune_margin` is at least the range of every column of `transitions`.
    """
    token_count, class_count = scores.shape
    backpointers, best_scores, best_class = (
        np.empty((token_count, class_count), np.int32),
        np.empty(class_count, np.float32),
        0,
    )
    for position in range(token_count):
        if position:
            previous_scores, pointers = scores[position - 1], backpointers[position]
            for class_index in range(class_count):
                best_scores[class_index] = -np.inf
            for previous in range(class_count):
                if previous_scores[previous] >= previous_scores[best_class] - prune_margin:
                    for class_index in range(class_count):
                        score = previous_scores[previous] + transitions[previous, class_index]
                        pointers[class_index] = (
                            previous if score > best_scores[class_index] else pointers[class_index]
                        )
                        best_scores[class_index] = (
                            score if score > best_scores[class_index] else best_scores[class_index]
                        )
            for class_index in range(class_count):
                scores[position, class_index] += best_scores[class_index]
        for class_index in range(class_count):
            best_class = (
                class_index
                if scores[position, class_index] > scores[position, best_class]
                else best_class
            )
    for position in range(token_count - 1, -1, -1):
        path[position], best_class = best_class, backpointers[position, best_class]


@kernel
def _decode_sentences(
    inputs: CrfInputs,
    weights: np.ndarray,
    transitions: np.ndarray,
    prune_margin: float,
    bias: np.ndarray,
) -> np.ndarray:
    predicted = np.empty(inputs.bounds[-1], np.int32)
    for sentence in range(len(inputs.bounds) - 1):
        start, end = inputs.bounds[sentence], inputs.bounds[sentence + 1]
        scores = compute_emissions(
            compute_features(inputs, start, end, len(weights)), weights, bias
        )
        decode_viterbi(scores, transitions, prune_margin, predicted[start:end])
    return predicted


def predict_crf(inputs: CrfInputs, weights: np.ndarray, bias: np.ndarray) -> np.ndarray:
    """Return the class index of each token. `bias` is added to each token's emission scores."""
    transitions = weights[: len(bias) ** 2].reshape(len(bias), -1).astype(np.float32)
    return _decode_sentences(
        inputs, weights, transitions, float(np.ptp(transitions, axis=0).max()), bias
    )


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def exponentiate_scores(scores: np.ndarray) -> np.ndarray:
    """Return `exp(scores)`, with each row scaled to a maximum of 1."""
    factors = np.empty(scores.shape)
    for position in range(len(scores)):
        max_score = scores[position, 0]
        for class_index in range(scores.shape[1]):
            max_score = max(max_score, scores[position, class_index])
        for class_index in range(scores.shape[1]):
            factors[position, class_index] = (
                np.exp(scores[position, class_index] - max_score) + 1e-30
            )
    return factors


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def compute_marginals(
    emission_factors: np.ndarray, transition_factors: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the class marginals of each token, and the expected count of each transition.

    The arguments are exponentiated scores. They and the results have the shapes
    `(token_count, class_count)` and `(class_count, class_count)`.
    """
    token_count, class_count = emission_factors.shape
    forward, pair_counts = np.empty(emission_factors.shape), np.zeros(transition_factors.shape)
    for position in range(token_count):
        total = 0.0
        for class_index in range(class_count):
            incoming = 0.0 if position else 1.0
            for previous in range(class_count if position else 0):
                incoming += (
                    forward[position - 1, previous] * transition_factors[previous, class_index]
                )
            forward[position, class_index] = incoming * emission_factors[position, class_index]
            total += forward[position, class_index]
        for class_index in range(class_count):
            forward[position, class_index] /= total
    backward, message = np.ones(class_count), np.empty(class_count)
    for position in range(token_count - 1, 0, -1):
        for class_index in range(class_count):
            message[class_index] = backward[class_index] * emission_factors[position, class_index]
        total = 0.0
        for previous in range(class_count):
            outgoing = 0.0
            for class_index in range(class_count):
                outgoing += transition_factors[previous, class_index] * message[class_index]
            backward[previous] = outgoing
            total += forward[position - 1, previous] * outgoing
        for previous in range(class_count):
            scaled_forward = forward[position - 1, previous] / total
            for class_index in range(class_count):
                pair_counts[previous, class_index] += scaled_forward * message[class_index]
            forward[position - 1, previous] = scaled_forward * backward[previous]
            backward[previous] /= total
    return forward, pair_counts * transition_factors


@kernel
def _train_minibatch(
    inputs: CrfInputs,
    gold_classes: np.ndarray,
    sentence_indices: np.ndarray,
    class_count: int,
    table: AveragedWeights,
) -> None:
    """Apply one SGD step per sentence, to minimize the negative log-likelihood of `gold_classes`.

    Gradients of magnitude `_MIN_GRADIENT` or less are skipped, which keeps the weights sparse.
    """
    bias, transition_offset = np.zeros(class_count, np.float32), np.empty(1, np.uint32)
    transitions = table.weights[: class_count * class_count].reshape(class_count, class_count)
    for sentence in sentence_indices:
        start, end = inputs.bounds[sentence], inputs.bounds[sentence + 1]
        features, gold = (
            compute_features(inputs, start, end, len(table.weights)),
            gold_classes[start:end],
        )
        gradients, pair_gradients = compute_marginals(
            exponentiate_scores(compute_emissions(features, table.weights, bias)),
            np.exp(transitions.astype(np.float64)),
        )
        for position in range(end - start):
            gradients[position, gold[position]] -= 1
            pair_gradients[gold[position - 1], gold[position]] -= position > 0
            for class_index in range(class_count):
                if abs(gradients[position, class_index]) > _MIN_GRADIENT:
                    update_weights(
                        table,
                        features[position],
                        class_index,
                        -_LEARNING_RATE * gradients[position, class_index],
                    )
        for previous in range(class_count):
            transition_offset[0] = previous * class_count
            for class_index in range(class_count):
                if abs(pair_gradients[previous, class_index]) > _MIN_GRADIENT:
                    update_weights(
                        table,
                        transition_offset,
                        class_index,
                        -_LEARNING_RATE * pair_gradients[previous, class_index],
                    )
        table.step[0] += 1


def train_crf(
    inputs: CrfInputs,
    gold_classes: np.ndarray,
    epoch_orders: list[np.ndarray],
    class_count: int,
    table_size: int,
) -> np.ndarray:
    """Return quantized, averaged weights. `epoch_orders` has each epoch's sentence indices."""
    table, gold_classes = create_weights(table_size), gold_classes.astype(np.int32)
    for templates, sentences in sample_minibatches(inputs.templates, epoch_orders):
        _train_minibatch(
            inputs._replace(templates=templates), gold_classes, sentences, class_count, table
        )
    # Inference drops no template, so scale the transition weights to match the emission scores.
    for array in (table.weights, table.weighted_updates):
        array[: class_count * class_count] /= 1 - DROPOUT
    return quantize_average(table)
