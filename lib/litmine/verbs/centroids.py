"""A nearest-centroid classifier, using Euclidean distance between unit vectors."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from litmine.embeddings.vectors import Vectors, normalize_rows
from litmine.errors import InputError
from litmine.verbs.classes import VerbClasses

VALIDATED_CLASS_IDS = (
    "1.1.2 1.1.4 1.4.0 2.3.0 4.1.3 7.1.0 8.3.1 9.1.1 9.3.0 10.1.3 11.0.0 13.1.0 14.0.0 16.0.0"
)
"""The BioVerbNet 2019 classes whose new verbs experts validated. Only those are gold labels."""


class ClassAssignment(NamedTuple):
    nearest: str
    distance: float
    runner_up: str
    margin: float
    """The distance to `runner_up`, minus `distance`."""


class NearestCentroidClassifier:
    """Assigns verbs to the class with the nearest centroid of seed vectors.

    Centroids are normalized too: a large class has a short mean vector, which is near every verb.
    """

    def __init__(self, vectors: Vectors, classes: VerbClasses) -> None:
        self._vectors = vectors
        self._seeds = {
            class_id: [verb for verb in verb_class.seeds if verb in vectors]
            for class_id, verb_class in classes.items()
        }
        self._class_ids = [class_id for class_id, seeds in self._seeds.items() if seeds]
        if len(self._class_ids) < 2:
            raise InputError(
                "Fewer than two classes have a seed verb with a vector. "
                "Train the vectors on a larger corpus."
            )
        self._sums = np.array(
            [sum(map(self._get_unit_vector, self._seeds[class_id])) for class_id in self._class_ids]
        )

    def _get_unit_vector(self, verb: str) -> np.ndarray:
        return normalize_rows(self._vectors[verb].astype(np.float64))

    def assign_class(self, verb: str) -> ClassAssignment | None:
        """Return the nearest class, or None if `verb` has no vector.

        A seed verb is excluded from its own class's centroid (leave-one-out).
        """
        if verb not in self._vectors:
            return None
        vector, is_seed = (
            self._get_unit_vector(verb),
            np.array([verb in self._seeds[class_id] for class_id in self._class_ids]),
        )
        distances = np.linalg.norm(
            normalize_rows(self._sums - np.outer(is_seed, vector)) - vector, axis=1
        )
        distances[
            is_seed & np.array([len(self._seeds[class_id]) == 1 for class_id in self._class_ids])
        ] = 2
        first, second = np.argsort(distances, kind="stable")[:2]
        margin = float(distances[second] - distances[first])
        return ClassAssignment(
            self._class_ids[first], float(distances[first]), self._class_ids[second], margin
        )

    def compute_accuracy(self, gold_classes: Mapping[str, str]) -> float:
        """Return the accuracy on `gold_classes`. A verb without a vector counts as incorrect."""
        assignments = (
            (self.assign_class(verb), class_id) for verb, class_id in gold_classes.items()
        )
        return float(
            np.mean(
                [
                    bool(predicted and predicted.nearest == class_id)
                    for predicted, class_id in assignments
                ]
            )
        )


def score_classes(
    centroids: NearestCentroidClassifier, classes: VerbClasses, candidate_classes: Mapping[str, str]
) -> dict[str, float]:
    """Return leave-one-out accuracy on the seeds, a majority-class baseline and vector coverage.

    Add `candidate_agreement` if `candidate_classes` has gold labels for verbs that are not seeds.
    """
    seed_classes = {
        verb: class_id for class_id, verb_class in classes.items() for verb in verb_class.seeds
    }
    metrics = {
        "accuracy": centroids.compute_accuracy(seed_classes),
        "baseline_accuracy": max(len(verb_class.seeds) for verb_class in classes.values())
        / len(seed_classes),
        "coverage": float(
            np.mean([centroids.assign_class(verb) is not None for verb in seed_classes])
        ),
    }
    validated_ids: Sequence[str] = (
        VALIDATED_CLASS_IDS.split()
        if classes.keys() >= {*VALIDATED_CLASS_IDS.split()}
        else [*classes]
    )
    if gold := {
        verb: class_id
        for verb, class_id in candidate_classes.items()
        if class_id in validated_ids and verb not in seed_classes
    }:
        metrics |= {
            "candidate_agreement": centroids.compute_accuracy(gold),
            "validated_candidates": len(gold),
        }
    return metrics
