"""The scorer of `--encoder`: a fine-tuned transformer encoder with int8 weights."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from litmine.classifiers.architecture_registry import ENCODER_SEGMENTERS
from litmine.encoder.quantized import QuantizedEncoder
from litmine.store.blob_store import BlobStore
from litmine.store.manifest import File


@dataclass(frozen=True, eq=False)
class EncoderScorer:
    kind: str
    encoder: QuantizedEncoder

    def write_files(self, blob_store: BlobStore) -> dict[str, File]:
        return self.encoder.write_files(blob_store)

    def get_weights(self) -> list[np.ndarray]:
        return [np.frombuffer(self.encoder.graph, np.uint8)]

    def compute_scores(self, rows: Sequence[Any]) -> np.ndarray:
        return self.encoder.compute_logits(ENCODER_SEGMENTERS[self.kind](rows))[..., None]
