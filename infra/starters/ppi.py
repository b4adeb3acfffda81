"""The recipe of `starter:ppi`."""

import json
import lzma
import os
import tarfile
from pathlib import Path

import litmine
from infra.starters.install import RUNS_DIRECTORY, Scores
from infra.starters.pair_calibration import calibrate_on_papers
from litmine.classifiers.ppi.labelled_files import PpiFiles
from litmine.store.artifact import Artifact

_BIONLP_DATASETS = ("2009-ge", "2011-epi", "2011-id", "2013-ge", "2013-pc")
_BIONLP_TRAINING_DATASETS = ("2009-ge", "2011-epi", "2013-ge")
_SETTINGS = litmine.PpiSettings(
    members=1,
    epochs=8,
    validation=0.06,
    encoder="sentence-transformers/all-MiniLM-L6-v2",
    encoder_epochs=3,
    encoder_negatives=1.25,
    encoder_max_tokens=52,
    encoder_learning_rate=1.5e-4,
    cascade_min=0.1,
    cascade_max=0.85,
)
_CALIBRATION_MODULUS = 10
"""RegulaTome's training papers whose PMID is a multiple of this are held out for calibration.

`starter:mentions` is not trained on them either.
"""


def build_ppi(data_directory: Path) -> tuple[Artifact, Scores]:
    dataset_directory = data_directory / "relations"
    devel_path = dataset_directory / "regulatome-devel.jsonl.xz"
    archives = {name: dataset_directory / f"bionlp-{name}.tar.xz" for name in _BIONLP_DATASETS}
    train_path = dataset_directory / "regulatome-train.jsonl.xz"
    calibration_path = extract_calibration_papers(train_path)
    sources = [
        train_path,
        *(extract_split(archives[name], "train") for name in _BIONLP_TRAINING_DATASETS),
        data_directory / "genes" / "BioRED_Train.PubTator.xz",
    ]
    test_paths = [
        devel_path,
        calibration_path,
        *(extract_split(archive, "devel") for archive in archives.values()),
        *sorted(data_directory.glob("ppi/train-test/*-test.xml")),
    ]
    trained = litmine.train_classifier(
        sources,
        RUNS_DIRECTORY / "ppi-uncalibrated",
        _SETTINGS,
        exclude=test_paths,
    )
    documents = PpiFiles.from_test_data([calibration_path]).read_name_pairs()
    model = calibrate_on_papers(trained, documents, RUNS_DIRECTORY / "ppi")
    return model, {
        "RegulaTome devel, given names": litmine.evaluate(model.root, [devel_path]),
        "RegulaTome devel, raw text": litmine.evaluate(
            model.root, [devel_path], mentions="starter:mentions"
        ),
    }


def extract_split(archive_path: Path, split: str) -> Path:
    """Write the files in the directory `split` of a BioNLP archive to a tar file, and return it."""
    output_path = RUNS_DIRECTORY / archive_path.name.replace(".tar.xz", f"-{split}.tar")
    output_path.parent.mkdir(parents=True, exist_ok=True)
    with tarfile.open(archive_path) as archive, tarfile.open(output_path, "w") as output:
        for member in archive:
            if member.isfile() and Path(member.name).parent.name == split:
                output.addfile(member, archive.extractfile(member))
    _copy_modification_time(archive_path, output_path)
    return output_path


def extract_calibration_papers(train_path: Path) -> Path:
    """Write the records of `train_path` that are held out for calibration, and return the file."""
    output_path = RUNS_DIRECTORY / "regulatome-calibration.jsonl"
    output_path.parent.mkdir(parents=True, exist_ok=True)
    with lzma.open(train_path) as records, output_path.open("wb") as output:
        output.writelines(
            record
            for record in records
            if int(json.loads(record)["id"].partition("_")[0]) % _CALIBRATION_MODULUS == 0
        )
    _copy_modification_time(train_path, output_path)
    return output_path


def _copy_modification_time(source_path: Path, output_path: Path) -> None:
    """The time is part of an input's fingerprint, which an interrupted training needs to resume."""
    os.utime(output_path, ns=(0, source_path.stat().st_mtime_ns))
