import numpy as np

from litmine.linear_models.crf import CrfInputs, build_window_slots
from litmine.linear_models.feature_hashing import compile_templates
from litmine.linear_models.multitask_crf import MultitaskCrfTrainer

TEMPLATES = compile_templates("0.word " * 20, ["0"], ["word"])
CLASS_COUNT = 3


def build_inputs(words):
    """Return one single-token sentence per word id."""
    bounds = np.arange(len(words) + 1)
    tokens = np.array([*words, 0], np.uint64)[:, None]
    return CrfInputs(tokens, build_window_slots(bounds, 0), bounds, TEMPLATES)


def train_and_predict(examples, words):
    """Train on `(word, allowed classes, task)` rows. Return each task's classes for `words`."""
    allowed = np.array([[index in row[1] for index in range(CLASS_COUNT)] for row in examples])
    tasks = np.array([row[2] for row in examples])
    trainer = MultitaskCrfTrainer(
        build_inputs([row[0] for row in examples]), allowed, tasks, 1 << 16
    )
    trainer.train_epochs([np.arange(len(examples))] * 60)
    inputs, predictions = build_inputs(words), []
    for weights in map(trainer.export_weights, range(tasks.max() + 1)):
        scores = weights.compute_scores(inputs)
        classes = weights.decode_classes(scores, inputs.bounds)
        probabilities = weights.compute_probabilities(scores, inputs.bounds)
        assert probabilities.argmax(axis=1).tolist() == classes.tolist()
        predictions.append(classes.tolist())
    return predictions


def test_tasks_share_weights_and_keep_their_differences():
    examples = [(1, {1}, 0), (1, {2}, 1), (2, {2}, 0), (3, {1}, 1)]
    assert train_and_predict(examples, [1, 2, 3]) == [[1, 2, 1], [2, 2, 1]]


def test_partial_labels_select_their_common_class():
    examples = [(1, {0, 2}, 0), (1, {1, 2}, 0), (2, {0, 1}, 0), (2, {1, 2}, 0)]
    assert train_and_predict(examples, [1, 2]) == [[2, 1]]
