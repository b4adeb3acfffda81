"""A trained classifier of any task: a cascade of calibrated scorers, and its storage."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from litmine.arguments import OneOrMany, to_list
from litmine.classifiers.calibration import PlattCalibrator, to_probabilities
from litmine.classifiers.encoder_scorer import EncoderScorer
from litmine.classifiers.ensemble import NetworkEnsemble
from litmine.classifiers.examples import LabelEncoder
from litmine.classifiers.ppi.stored_parser import open_parser
from litmine.classifiers.settings import LINEAR_NETWORK, SETTINGS_BY_KIND, ClassifierSettings
from litmine.classifiers.signature import compute_classifier_signature
from litmine.classifiers.triage.linear_scorer import LinearTriageScorer
from litmine.encoder.quantized import QuantizedEncoder
from litmine.store.artifact import Artifact
from litmine.store.blob_store import BlobStore
from litmine.store.feature_signature import check_signature
from litmine.store.location import PathLike
from litmine.store.manifest import File
from litmine.syntax.parser.model import ParserModel
from litmine.syntax.trees import Parser

_CALIBRATOR_KEYS = "blend", "encoder_blend"
"""The key of each stage's calibrator in `calibration.json`."""


class Scorer(Protocol):
    """The interface of every trained model."""

    def compute_scores(self, rows: Sequence[Any]) -> np.ndarray:
        """Return uncalibrated scores, with shape `(len(rows), class_count, score_count)`."""

    def get_weights(self) -> list[np.ndarray]:
        """Return the trained values, which must be equal on all workers."""

    def write_files(self, blob_store: BlobStore) -> dict[str, File]:
        """Write the model to `blob_store`, and return its `Manifest.files` entries."""


class Stage(NamedTuple):
    scorer: Scorer
    calibrator: PlattCalibrator
    """After the first stage, its input is the result of `stack_stage_scores`."""


def stack_stage_scores(previous_logits: np.ndarray, scores: np.ndarray) -> np.ndarray:
    return np.concatenate([previous_logits[..., None], scores], axis=-1)


@dataclass(frozen=True, eq=False)
class Classifier:
    settings: ClassifierSettings
    classes: LabelEncoder
    stages: Sequence[Stage]
    """The first stage scores all rows, and a later one those of `find_uncertain_rows`."""
    threshold: float
    """The minimum probability of a positive prediction. Unused if the classes are exclusive."""
    parser: Parser | None = None

    @classmethod
    def open(cls, uri: PathLike, *kinds: str) -> Classifier:
        """Load the classifier at the path or URI `uri`. `kinds` restricts the accepted tasks."""
        artifact = Artifact.open(uri, *(kinds or SETTINGS_BY_KIND))
        settings = SETTINGS_BY_KIND[artifact.manifest.kind](**artifact.manifest.settings)
        check_signature(artifact, compute_classifier_signature(settings))
        parser_artifact = open_parser(artifact)
        parser = ParserModel.open(parser_artifact) if parser_artifact else None
        metadata = artifact.files.read_json(artifact.manifest.files["calibration"])
        classes = LabelEncoder(**metadata["classes"])
        scorers: list[Scorer] = [
            LinearTriageScorer.open(artifact)
            if settings.network == LINEAR_NETWORK
            else NetworkEnsemble.open(artifact, settings, len(classes.names), parser)
        ]
        if settings.encoder:
            scorers.append(EncoderScorer(settings.kind, QuantizedEncoder.open(artifact)))
        stages = [
            Stage(scorer, PlattCalibrator(**metadata[key]))
            for scorer, key in zip(scorers, _CALIBRATOR_KEYS, strict=False)
        ]
        return cls(settings, classes, stages, metadata["threshold"], parser)

    def write_files(self, blob_store: BlobStore) -> dict[str, File]:
        """Write the model to `blob_store`, and return its `Manifest.files` entries."""
        metadata = {"classes": asdict(self.classes), "threshold": self.threshold}
        files: dict[str, File] = {}
        for stage, key in zip(self.stages, _CALIBRATOR_KEYS, strict=False):
            metadata[key] = asdict(stage.calibrator)
            files |= stage.scorer.write_files(blob_store)
        return files | {"calibration": blob_store.put_json("calibration.json", metadata)}

    def get_weights(self) -> list[np.ndarray]:
        return [array for stage in self.stages for array in stage.scorer.get_weights()]

    def get_settings[S: ClassifierSettings](self, settings_type: type[S]) -> S:
        """Return the training settings, narrowed to the `settings_type` of this model's task."""
        assert isinstance(self.settings, settings_type)
        return self.settings

    def probabilities(self, rows: OneOrMany[Any]) -> np.ndarray:
        """Return calibrated probabilities, with shape `(len(rows), len(classes.names))`."""
        rows = [[row] if isinstance(row, str) else row for row in to_list(rows)]
        return to_probabilities(self.compute_logits(rows), self.classes.exclusive)

    def compute_logits(self, rows: Sequence[Any]) -> np.ndarray:
        """Return the logits of `probabilities`."""
        return self.refine_logits(rows, self.compute_first_stage_logits(rows))

    def compute_first_stage_logits(self, rows: Sequence[Any]) -> np.ndarray:
        scorer, calibrator = self.stages[0]
        return calibrator.compute_logits(scorer.compute_scores(rows))

    def refine_logits(self, rows: Sequence[Any], first_stage_logits: np.ndarray) -> np.ndarray:
        """Return the logits of `rows` after the later stages have scored the uncertain ones."""
        logits = first_stage_logits.copy()
        for scorer, calibrator in self.stages[1:]:
            if len(indices := self.find_uncertain_rows(logits)):
                scores = scorer.compute_scores([rows[index] for index in indices])
                logits[indices] = calibrator.compute_logits(
                    stack_stage_scores(logits[indices], scores)
                )
        return logits

    def find_uncertain_rows(self, logits: np.ndarray) -> np.ndarray:
        """Return the indices of the rows whose highest probability is in the cascade's range."""
        probabilities = to_probabilities(logits, self.classes.exclusive)
        highest = probabilities[:, self.classes.decision_columns].max(axis=1)
        settings = self.settings
        return np.flatnonzero((highest >= settings.cascade_min) & (highest <= settings.cascade_max))
