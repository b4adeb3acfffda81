"""The recipe of `starter:method`."""

from pathlib import Path

import litmine
from infra.starters.install import RUNS_DIRECTORY, Scores
from litmine.store.artifact import Artifact

_MAX_METHOD_CLASSES = 160


def build_method(data_directory: Path) -> tuple[Artifact, Scores]:
    dataset_directory = data_directory / "methods"
    sources, groups = (
        [dataset_directory / "sourcedata.tar.gz", dataset_directory / "biocemid"],
        dataset_directory / "psi-mi.obo.gz",
    )
    settings = litmine.MethodSettings(
        classes=_MAX_METHOD_CLASSES, members=1, epochs=10, learning_rate=0.005
    )
    model = litmine.train_classifier(sources, RUNS_DIRECTORY / "method", settings, groups=groups)
    validation_metrics = {
        name.removeprefix("validation_"): value
        for name, value in model.manifest.metrics.items()
        if name.startswith("validation_")
    }
    return model, {"Held-out papers": validation_metrics}
