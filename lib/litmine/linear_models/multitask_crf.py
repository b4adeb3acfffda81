"""A CRF that learns several related tasks at once, from partial labels.

A task's weights are the sum of a shared table and the task's own (Daumé III, 2007). A token's
label is the set of classes that it may have, and training maximizes the total probability of the
class sequences that fit those sets.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from litmine.linear_models.averaged_weights import (
    AveragedWeights,
    compute_average,
    create_weights,
    update_weights,
)
from litmine.linear_models.crf import (
    CrfInputs,
    compute_emissions,
    compute_features,
    compute_marginals,
    decode_viterbi,
    exponentiate_scores,
)
from litmine.linear_models.jit import kernel
from litmine.linear_models.minibatches import sample_minibatches

_LEARNING_RATE, _MIN_GRADIENT = 0.015, 0.02
_WEIGHT_UNIT = 1 / 40
"""The score that a quantized weight of 1 stands for."""
_EMISSION_SCALE = 0.8
"""Compensates for template dropout. It validates better than the retention probability, 0.7."""


class CrfWeights(NamedTuple):
    """The weights of one task."""

    emissions: np.ndarray
    """The table that features hash into, as int16 multiples of `_WEIGHT_UNIT`."""
    transitions: np.ndarray
    """Shape `(class_count, class_count)`, indexed by `(previous_class, class)`."""

    def compute_scores(self, inputs: CrfInputs) -> np.ndarray:
        """Return the emission scores, of shape `(token_count, class_count)`."""
        return _score_sentences(inputs, self.emissions, len(self.transitions))

    def compute_probabilities(self, scores: np.ndarray, bounds: np.ndarray) -> np.ndarray:
        """Return each token's class marginals. `bounds` delimits the sentences in `scores`."""
        return _marginalize_sentences(scores, bounds, np.exp(self.transitions.astype(np.float64)))

    def decode_classes(self, scores: np.ndarray, bounds: np.ndarray) -> np.ndarray:
        """Return each token's class in the highest-scoring sequence of its sentence."""
        return _decode_sentences(scores.copy(), bounds, self.transitions)


@kernel
def _score_sentences(inputs: CrfInputs, weights: np.ndarray, class_count: int) -> np.ndarray:
    scores = np.empty((inputs.bounds[-1], class_count), np.float32)
    bias = np.zeros(class_count, np.float32)
    for sentence in range(len(inputs.bounds) - 1):
        start, end = inputs.bounds[sentence], inputs.bounds[sentence + 1]
        features = compute_features(inputs, start, end, len(weights))
        scores[start:end] = compute_emissions(features, weights, bias) * _WEIGHT_UNIT
    return scores


@kernel
def _marginalize_sentences(
    scores: np.ndarray, bounds: np.ndarray, transition_factors: np.ndarray
) -> np.ndarray:
    marginals = np.empty(scores.shape, np.float32)
    for sentence in range(len(bounds) - 1):
        start, end = bounds[sentence], bounds[sentence + 1]
        factors = exponentiate_scores(scores[start:end])
        marginals[start:end] = compute_marginals(factors, transition_factors)[0]
    return marginals


@kernel
def _decode_sentences(
    scores: np.ndarray, bounds: np.ndarray, transitions: np.ndarray
) -> np.ndarray:
    classes, prune_margin = np.empty(len(scores), np.int32), np.ptp(transitions)
    for sentence in range(len(bounds) - 1):
        start, end = bounds[sentence], bounds[sentence + 1]
        decode_viterbi(scores[start:end], transitions, np.float64(prune_margin), classes[start:end])
    return classes


class MultitaskCrfTrainer:
    """Trains by averaged stochastic gradient descent.

    `allowed` is a boolean array of shape `(token_count, class_count)`, and `tasks` has each
    sentence's task index.
    """

    def __init__(
        self, inputs: CrfInputs, allowed: np.ndarray, tasks: np.ndarray, table_size: int
    ) -> None:
        self._inputs, self._allowed, self._tasks = inputs, allowed, tasks
        self._table_size = table_size
        table_count, class_count = int(tasks.max(initial=0)) + 2, allowed.shape[1]
        self._emissions = create_weights(table_count * table_size)
        self._transitions = create_weights(table_count * class_count**2)._replace(
            step=self._emissions.step
        )

    def train_epochs(self, epoch_orders: Sequence[np.ndarray]) -> None:
        """Continue training. `epoch_orders` has each epoch's sentence indices."""
        for templates, sentences in sample_minibatches(self._inputs.templates, epoch_orders):
            _train_minibatch(
                self._inputs._replace(templates=templates),
                self._allowed,
                sentences,
                self._tasks[sentences],
                self._emissions,
                self._transitions,
                _LEARNING_RATE,
            )

    def export_weights(self, task: int) -> CrfWeights:
        class_count = self._allowed.shape[1]
        scale = _EMISSION_SCALE / _WEIGHT_UNIT
        emissions = _sum_task_weights(self._emissions, task, self._table_size) * scale
        transitions = _sum_task_weights(self._transitions, task, class_count**2)
        return CrfWeights(
            np.clip(np.round(emissions), -(2**15), 2**15 - 1).astype(np.int16),
            transitions.reshape(class_count, class_count).astype(np.float32),
        )


def _sum_task_weights(table: AveragedWeights, task: int, size: int) -> np.ndarray:
    """Return the shared weights, which are the first `size` of `table`, plus those of `task`."""
    shared, own = (
        compute_average(
            AveragedWeights(table.weights[part], table.weighted_updates[part], table.step)
        )
        for part in (slice(size), slice((task + 1) * size, (task + 2) * size))
    )
    return shared + own


@kernel
def _train_minibatch(
    inputs: CrfInputs,
    allowed: np.ndarray,
    sentence_indices: np.ndarray,
    tasks: np.ndarray,
    emissions: AveragedWeights,
    transitions: AveragedWeights,
    learning_rate: float,
) -> None:
    """Apply one step per sentence: add `learning_rate` times `E[features | allowed] - E[features]`.

    Gradients of magnitude `_MIN_GRADIENT` or less are skipped, which keeps the weights sparse.
    """
    class_count, template_count = allowed.shape[1], len(inputs.templates)
    transition_tables = transitions.weights.reshape(-1, class_count, class_count)
    table_size = len(emissions.weights) // len(transition_tables)
    bias, row_offsets = np.zeros(class_count, np.float32), np.empty(2, np.uint32)
    for batch_index, sentence in enumerate(sentence_indices):
        start, end = inputs.bounds[sentence], inputs.bounds[sentence + 1]
        table_index = tasks[batch_index] + 1
        shared_features = compute_features(inputs, start, end, table_size)
        features = np.empty((end - start, 2 * template_count), np.uint32)
        for position in range(end - start):
            for template in range(template_count):
                feature = shared_features[position, template]
                features[position, template] = feature
                features[position, template_count + template] = feature + table_index * table_size
        factors = exponentiate_scores(compute_emissions(features, emissions.weights, bias))
        transition_factors = np.exp(
            (transition_tables[0] + transition_tables[table_index]).astype(np.float64)
        )
        marginals, pair_counts = compute_marginals(factors, transition_factors)
        targets, target_pair_counts = compute_marginals(
            factors * allowed[start:end], transition_factors
        )
        for position in range(end - start):
            for class_index in range(class_count):
                gradient = targets[position, class_index] - marginals[position, class_index]
                if abs(gradient) > _MIN_GRADIENT:
                    update_weights(
                        emissions, features[position], class_index, learning_rate * gradient
                    )
        for previous in range(class_count):
            row_offsets[0] = previous * class_count
            row_offsets[1] = (table_index * class_count + previous) * class_count
            for class_index in range(class_count):
                gradient = (
                    target_pair_counts[previous, class_index] - pair_counts[previous, class_index]
                )
                update_weights(transitions, row_offsets, class_index, learning_rate * gradient)
        emissions.step[0] += 1
