"""The recipe of `starter:parser`."""

from pathlib import Path

import litmine
from infra.starters.install import RUNS_DIRECTORY, Scores
from litmine.store.artifact import STARTER_VECTORS, Artifact


def build_parser(data_directory: Path) -> tuple[Artifact, Scores]:
    clusters = litmine.WordClusters(STARTER_VECTORS)
    model = litmine.train_parser(
        [data_directory / "craft/train"], RUNS_DIRECTORY / "parser", clusters=clusters
    )
    return model, {"CRAFT test": litmine.evaluate(model.root, [data_directory / "craft/test"])}
