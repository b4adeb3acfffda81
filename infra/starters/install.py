"""Copying a trained model into the package, and updating its model card."""

import shutil
from pathlib import Path

from litmine.classifiers.ppi.stored_parser import PARSER_KEY
from litmine.store.artifact import MANIFEST, STARTER_DIRECTORY, Artifact
from litmine.store.manifest import Input

RUNS_DIRECTORY = Path("runs/starters")
type Scores = dict[str, dict[str, float]]
"""Metrics by the name of the evaluation dataset."""


def install_starter(name: str, model: Artifact, scores: Scores) -> None:
    """Copy `model` into the package as `starter:<name>`, and write `scores` to its model card.

    The manifest's inputs keep their fingerprints and file names, but not their directories.
    A `ppi` model's copy of its parser is omitted: it resolves to `starter:parser` by fingerprint.
    """
    starter_directory = Path(STARTER_DIRECTORY.uri) / name
    shutil.rmtree(starter_directory / "data", ignore_errors=True)
    (starter_directory / "data").mkdir(parents=True)
    files = {
        key: file
        for key, file in model.manifest.files.items()
        if key.partition(".")[0] != PARSER_KEY
    }
    for file in files.values():
        shutil.copyfile(model.files.get_local_path(file), starter_directory / file.path)
    inputs = [
        Input(uri=model_input.uri.rpartition("/")[2], fingerprint=model_input.fingerprint)
        for model_input in model.manifest.inputs
    ]
    manifest = model.manifest.model_copy(update={"version": 1, "inputs": inputs, "files": files})
    (starter_directory / MANIFEST).write_text(manifest.model_dump_json(indent=2) + "\n")

    rows = (
        f"| {dataset} | {metric} | {value:,} |"
        if isinstance(value, int)
        else f"| {dataset} | {metric} | {value:.3f} |"
        for dataset, metrics in scores.items()
        for metric, value in metrics.items()
    )
    table = "\n".join(["## Scores", "", "| Data | Metric | Value |", "|---|---|---|", *rows, ""])
    card_path = starter_directory / "CARD.md"
    card_path.write_text(card_path.read_text().partition("## Scores")[0] + table)
