"""A pretrained encoder's hyperparameters, float32 weights and tokenizer, and their artifact."""

from dataclasses import asdict, dataclass, replace

import numpy as np
import safetensors.numpy

from litmine.encoder.tokenizer import SubwordTokenizer
from litmine.errors import SettingsError
from litmine.store.artifact import Artifact
from litmine.store.blob_store import BlobStore
from litmine.store.manifest import File

ENCODER_KIND = "encoder"

Weights = dict[str, np.ndarray]
"""Arrays by the names of `EncoderConfig.weight_shapes`, plus those of an output layer."""


@dataclass(frozen=True)
class EncoderConfig:
    """The hyperparameters of a BERT encoder (Devlin et al. 2019)."""

    vocabulary_size: int
    max_tokens: int
    hidden_size: int
    intermediate_size: int
    layer_count: int
    head_count: int
    epsilon: float
    """The constant that layer normalization adds to the variance."""

    @property
    def weight_shapes(self) -> dict[str, tuple[int, ...]]:
        hidden, intermediate = self.hidden_size, self.intermediate_size
        shapes = {
            "words.embeddings": (self.vocabulary_size, hidden),
            "positions.embeddings": (self.max_tokens, hidden),
            **_get_norm_shapes("embedding_norm", hidden),
        }
        for prefix in (f"layer{index}" for index in range(self.layer_count)):
            for name in ("query", "key", "value", "attention_output"):
                shapes |= _get_dense_shapes(f"{prefix}.{name}", hidden, hidden)
            shapes |= _get_norm_shapes(f"{prefix}.attention_norm", hidden)
            shapes |= _get_dense_shapes(f"{prefix}.intermediate", hidden, intermediate)
            shapes |= _get_dense_shapes(f"{prefix}.output", intermediate, hidden)
            shapes |= _get_norm_shapes(f"{prefix}.output_norm", hidden)
        return shapes

    @property
    def language_model_shapes(self) -> dict[str, tuple[int, ...]]:
        """The shapes of the masked-language-model head, which a checkpoint may lack."""
        return {
            **_get_dense_shapes("transform", self.hidden_size, self.hidden_size),
            **_get_norm_shapes("transform_norm", self.hidden_size),
            "decoder.bias": (self.vocabulary_size,),
        }

    @property
    def default_learning_rate(self) -> float:
        """1e-4 for MiniLM's width, 3.5e-5 for BERT-base's and 2.3e-5 for BERT-large's."""
        return float(1e-4 * (384 / self.hidden_size) ** 1.5)


def _get_dense_shapes(name: str, input_size: int, units: int) -> dict[str, tuple[int, ...]]:
    return {f"{name}.kernel": (input_size, units), f"{name}.bias": (units,)}


def _get_norm_shapes(name: str, size: int) -> dict[str, tuple[int, ...]]:
    return {f"{name}.gamma": (size,), f"{name}.beta": (size,)}


@dataclass(frozen=True, eq=False)
class PretrainedEncoder:
    config: EncoderConfig
    weights: Weights
    tokenizer: SubwordTokenizer

    @classmethod
    def open(cls, artifact: Artifact) -> PretrainedEncoder:
        blob_store, files = artifact.files, artifact.manifest.files
        return cls(
            EncoderConfig(**blob_store.read_json(files["config"])),
            safetensors.numpy.load(blob_store.read_bytes(files["weights"])),
            SubwordTokenizer(blob_store.read_bytes(files["tokenizer"]).decode()),
        )

    def write_files(self, blob_store: BlobStore) -> dict[str, File]:
        """Write the encoder to `blob_store`, and return its `Manifest.files` entries."""
        weights = {name: np.ascontiguousarray(array) for name, array in self.weights.items()}
        return {
            "config": blob_store.put_json("config.json", asdict(self.config)),
            "weights": blob_store.put_bytes("weights.safetensors", safetensors.numpy.save(weights)),
            "tokenizer": blob_store.put_bytes("tokenizer.json", self.tokenizer.definition.encode()),
        }

    @property
    def has_language_model_head(self) -> bool:
        return self.weights.keys() >= self.config.language_model_shapes.keys()

    def select_layers(self, layer_count: int | None) -> PretrainedEncoder:
        """Return the encoder of the first `layer_count` layers, or of all if that is None."""
        if layer_count in (None, self.config.layer_count):
            return self
        assert layer_count
        if layer_count > self.config.layer_count:
            raise SettingsError(
                f"Cannot keep {layer_count} layers: the encoder has {self.config.layer_count}."
            )
        config = replace(self.config, layer_count=layer_count)
        names = config.weight_shapes | config.language_model_shapes
        weights = {name: array for name, array in self.weights.items() if name in names}
        return PretrainedEncoder(config, weights, self.tokenizer)
