"""Calibration of a `ppi` model on whole papers, which is what a pair's score describes.

Training calibrates on selected sentences with given names, and a pair takes its best sentence's
score, so the trained probabilities are too high for pairs that are mined from raw text.
"""

from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, logit

from litmine.classifiers.calibration import PlattCalibrator
from litmine.classifiers.model import Classifier
from litmine.classifiers.ppi.name_pair_scoring import match_predictions
from litmine.extraction.end_to_end import predict_from_raw_text
from litmine.extraction.extractor import MIN_EVIDENCE_SCORE, Extractor
from litmine.extraction.models import ModelSelection
from litmine.sources.name_pairs import NamePairDocument
from litmine.store.artifact import Artifact
from litmine.store.manifest import BuildSpec
from litmine.store.transaction import ArtifactTransaction

_MIN_PRECISION = 0.58
"""A curator's cost is in wrong pairs, so the threshold maximizes F1 only above this precision."""
_MIN_CASCADE_SCORE = 0.25
"""Lower first-stage scores seldom reach the threshold, and would double the encoder's work."""


class LogitTransform(NamedTuple):
    slope: float = 1
    shift: float = 0

    def transform_probability(self, probability: float) -> float:
        return float(expit(self.slope * logit(probability) + self.shift))


def calibrate_on_papers(
    model: Artifact, documents: Sequence[NamePairDocument], output_directory: Path
) -> Artifact:
    """Return a copy of `model` whose scale and threshold fit `documents`, which it has not seen."""
    permissive = copy_with_transform(
        model,
        LogitTransform(),
        MIN_EVIDENCE_SCORE,
        output_directory.with_suffix(".permissive"),
        _MIN_CASCADE_SCORE,
    )
    extractor = Extractor(ModelSelection.from_uris([permissive.name]))
    predictions = [item for item in predict_from_raw_text(extractor, documents) if item.score]
    scores, is_correct, true_count = match_predictions(predictions, documents)
    calibrator = PlattCalibrator.fit(logit(scores)[:, None, None], is_correct[:, None], False)
    transform = LogitTransform(calibrator.weights[0], calibrator.shifts[0])
    # The expected counts are smoother than the observed ones, which have a few hundred pairs.
    hit_counts = np.cumsum([*map(transform.transform_probability, scores)])
    prediction_counts = np.arange(1, len(scores) + 1)
    f1_scores = 2 * hit_counts / (prediction_counts + true_count)
    best_index = np.argmax(f1_scores * (hit_counts >= _MIN_PRECISION * prediction_counts))
    threshold = round(transform.transform_probability(scores[best_index]), 2)
    return copy_with_transform(model, transform, threshold, output_directory, _MIN_CASCADE_SCORE)


def copy_with_transform(
    model: Artifact,
    transform: LogitTransform,
    threshold: float,
    output_directory: Path,
    min_cascade_score: float = 0,
) -> Artifact:
    """Copy the cascade `model`, with `transform` applied to its logits and with `threshold`."""
    manifest, (slope, shift) = model.manifest, transform
    first, second = (stage.calibrator for stage in Classifier.open(model).stages)
    first_stage_weight, encoder_weight = second.weights
    first = replace(
        first,
        weights=[slope * weight for weight in first.weights],
        shifts=[slope * value + shift for value in first.shifts],
    )
    second = replace(  # its first input is the transformed logit of the first stage
        second,
        weights=[first_stage_weight, slope * encoder_weight],
        shifts=[slope * value + shift * (1 - first_stage_weight) for value in second.shifts],
    )
    calibration: dict[str, Any] = model.files.read_json(manifest.files["calibration"])
    calibration |= {"threshold": threshold, "blend": asdict(first), "encoder_blend": asdict(second)}
    cascade_range = {
        "cascade_min": max(manifest.settings["cascade_min"], min_cascade_score),
        "cascade_max": manifest.settings["cascade_max"],
    }
    settings = manifest.settings | {
        name: transform.transform_probability(value) for name, value in cascade_range.items()
    }
    transaction = ArtifactTransaction(
        output_directory, BuildSpec(manifest.kind, 1, settings, manifest.inputs)
    )
    files = {
        name: transaction.files.copy_file(file, model.files)
        for name, file in manifest.files.items()
    } | {"calibration": transaction.files.put_json("calibration.json", calibration)}
    metrics = {  # the validation metrics are of the trained scale and threshold
        name: value for name, value in manifest.metrics.items() if "validation_" not in name
    } | {"threshold": threshold, "paper_calibration": transform._asdict()}
    return transaction.commit(files, counts=manifest.counts, metrics=metrics, state=manifest.state)
