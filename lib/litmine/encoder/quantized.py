"""A fine-tuned encoder with int8 weights, which scores on ONNX Runtime without TensorFlow."""

import os
from collections.abc import Sequence
from compression import zstd
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from litmine.encoder.tokenizer import Segments, SubwordTokenizer, TokenSequence
from litmine.parallel import get_usable_core_count
from litmine.store.artifact import Artifact
from litmine.store.blob_store import BlobStore
from litmine.store.manifest import File

MAX_TOKENS_KEY = "max_tokens"
"""The key of the longest accepted sequence in the graph's metadata."""


@dataclass(frozen=True, eq=False)
class QuantizedEncoder:
    graph: bytes
    """The result of `export_classifier`."""
    tokenizer: SubwordTokenizer

    @classmethod
    def open(cls, artifact: Artifact) -> QuantizedEncoder:
        graph, definition = (
            zstd.decompress(artifact.files.read_bytes(artifact.manifest.files[name]))
            for name in ("encoder", "tokenizer")
        )
        return cls(graph, SubwordTokenizer(definition.decode()))

    def write_files(self, blob_store: BlobStore) -> dict[str, File]:
        """Write the encoder to `blob_store`, and return its `Manifest.files` entries."""
        definition = self.tokenizer.definition.encode()
        return {
            "encoder": blob_store.put_bytes("encoder_onnx.zst", zstd.compress(self.graph)),
            "tokenizer": blob_store.put_bytes("tokenizer_json.zst", zstd.compress(definition)),
        }

    @cached_property
    def _session(self) -> Any:
        # ONNX Runtime sends usage events to Microsoft unless this is set before its import.
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime  # noqa: PLC0415

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # a sequence is too small to divide efficiently
        return onnxruntime.InferenceSession(self.graph, options, ["CPUExecutionProvider"])

    def compute_logits(self, rows: Sequence[Segments]) -> np.ndarray:
        """Return logits of shape `(len(rows), class_count)`."""
        session = self._session
        max_tokens = int(session.get_modelmeta().custom_metadata_map[MAX_TOKENS_KEY])

        def score_sequence(sequence: TokenSequence) -> np.ndarray:
            inputs = {"token_ids": sequence.token_ids[None], "positions": sequence.positions}
            return session.run(None, inputs)[0]

        with ThreadPoolExecutor(_get_thread_count()) as pool:
            logits = list(
                pool.map(score_sequence, self.tokenizer.encode_segments(rows, max_tokens))
            )
        return np.array(logits, np.float32).reshape(len(rows), session.get_outputs()[0].shape[1])


def _get_thread_count() -> int:
    """Return `OMP_NUM_THREADS`, which Spark and Ray set to a task's cores, or else all cores."""
    setting = os.getenv("OMP_NUM_THREADS", "")
    return (int(setting) if setting.isdecimal() else 0) or get_usable_core_count()
