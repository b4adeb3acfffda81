"""A search objective that scores embeddings by a `ppi` model trained on them, as in Burns et al."""

import tempfile

from litmine.arguments import OneOrMany, to_nonempty_list
from litmine.classifiers.datasets import open_labelled_dataset
from litmine.classifiers.settings import PpiSettings
from litmine.classifiers.train import train_classifier
from litmine.embeddings.vectors import Vectors
from litmine.store.artifact import Artifact
from litmine.store.hashing import compute_fingerprint
from litmine.store.location import Location, PathLike
from litmine.store.manifest import Input


class PpiObjective:
    """Average precision on the validation documents, which are the same in all trials."""

    def __init__(self, data: OneOrMany[PathLike], settings: PpiSettings) -> None:
        data = to_nonempty_list(data, "data")
        dataset = open_labelled_dataset(data, settings)
        dataset.read_examples()  # an invalid file must fail the search before any trial starts
        self.data, self.settings = [Location.from_path(path) for path in data], settings
        settings_input = Input(
            uri="classifier settings", fingerprint=compute_fingerprint(settings.model_dump())
        )
        self.inputs = [*dataset.inputs, settings_input]

    def compute_final_metrics(self, vectors: Artifact) -> dict[str, float]:
        with tempfile.TemporaryDirectory(prefix="litmine-") as output_directory:
            metrics = train_classifier(
                self.data, output_directory, self.settings, vectors=vectors.root
            ).manifest.metrics
        return {"score": metrics["validation_average_precision"], "f1": metrics["validation_f1"]}

    def compute_interim_metrics(self, vectors: Vectors) -> None:
        return None
