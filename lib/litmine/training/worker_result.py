"""The result that each worker of a training job returns."""

import shutil
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from litmine.errors import LitmineError
from litmine.store.blob_store import BlobStore
from litmine.store.hashing import compute_checksum, compute_fingerprint
from litmine.store.manifest import File


class WorkerResult(NamedTuple):
    weights_fingerprint: str
    """The fingerprint of this worker's trained weights."""
    files: dict[str, File]
    """The stored model. Empty except on rank 0."""
    metrics: dict[str, Any]


def compute_weights_fingerprint(weights: Iterable[np.ndarray]) -> str:
    return compute_fingerprint([compute_checksum(array.tobytes()) for array in weights])


def store_network(network: Any, blob_store: BlobStore) -> File:
    def write_network(path: Path) -> None:
        with tempfile.TemporaryDirectory() as directory:  # Keras requires the .keras extension
            network.save(temporary_path := Path(directory) / "network.keras")
            shutil.move(temporary_path, path)

    return blob_store.put_file("network.keras", write_network)


def get_consistent_result(results: Sequence[WorkerResult]) -> WorkerResult:
    """Return the result of rank 0, or raise `LitmineError` if the workers' weights differ."""
    if len({result.weights_fingerprint for result in results}) > 1:
        raise LitmineError(
            f"The {len(results)} workers ended with different weights, so no model was saved."
        )
    return results[0]
