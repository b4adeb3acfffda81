"""The settings of `litmine train` and `crossval` for the three classifiers."""

import os
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Optional, Self

from pydantic import Field, SerializerFunctionWrapHandler, model_serializer, model_validator

from litmine.errors import SettingsError
from litmine.settings import Settings
from litmine.store.artifact import STARTER_VECTORS
from litmine.store.location import PathLike
from litmine.training.devices import Device, Precision

RANDOM_VECTORS = "random"
"""The value of --vectors that selects randomly initialized embeddings."""
LINEAR_NETWORK = "linear"
"""The triage model that refines `starter:triage`. It has no neural network."""
_REFERENCE_DEFAULTS = {"members": 1, "freeze": False, "learning_rate": 0.001}
_ENCODER_PREFIXES = "encoder", "cascade"
_ENCODER_DEFAULTS = {
    "encoder_epochs": 3,
    "encoder_batch_size": 16,
    "encoder_freeze": True,
    "cascade_min": 0,
    "cascade_max": 1,
}

# A field whose default depends on `network` is never None after validation. Cyclopts validates
# the declared default against the annotation, so at run time the annotation must allow None.
if TYPE_CHECKING:
    type NetworkDefault[T] = T
else:
    NetworkDefault = Optional


def _declare_optional(**constraints: Any) -> Any:
    return Field(None, **constraints)


class ClassifierSettings(Settings):
    """An omitted setting takes the default of its network, which docs/classifiers.md lists."""

    kind: ClassVar[str]
    defaults: ClassVar[dict[str, dict[str, Any]]]
    encoder_defaults: ClassVar[dict[str, Any]]

    network: str = ""
    members: NetworkDefault[int] = _declare_optional(ge=1, le=20)
    """Number of networks in the ensemble. Each has a different validation split."""
    dim: int = Field(200, ge=1, le=4096)
    """Dimension of randomly initialized embeddings. Ignored with pretrained vectors."""
    cells: NetworkDefault[int] = _declare_optional(ge=1, le=4096)
    """Width of the network: LSTM cells per direction, or convolution filters."""
    dropout: NetworkDefault[float] = _declare_optional(ge=0, lt=1)
    """Fraction of units dropped during training."""
    learning_rate: NetworkDefault[float] = _declare_optional(gt=0)
    """Initial learning rate."""
    batch_size: NetworkDefault[int] = _declare_optional(ge=1)
    """Examples per step, summed over all workers. For the network 'paths', sentences per step."""
    epochs: NetworkDefault[int] = _declare_optional(ge=1)
    """Maximum number of passes over the training data."""
    patience: int | None = Field(None, ge=1)
    """Stop after this many epochs without a better validation score.

    By default, 'paths' and 'pooled' run all epochs.
    """
    validation: float = Field(0.15, gt=0, le=0.5)
    """Fraction of documents that each network holds out, for early stopping and calibration."""
    freeze: NetworkDefault[bool] = _declare_optional()
    """Do not fine-tune the pretrained embeddings."""
    workers: int = Field(1, ge=1)
    """Number of training processes. More than one requires Horovod."""
    device: Device = "auto"
    """'auto' uses one GPU per worker if available; 'cuda' fails if there are too few GPUs."""
    precision: Precision = "float32"
    """'mixed' computes matrix products in bfloat16, which the A100 and later GPUs support."""
    seed: int = Field(1, ge=0, lt=2**31)
    """Random seed for the data splits, weight initialization, shuffling and dropout."""
    encoder: str | None = None
    """A BERT-style model to fine-tune as a second stage after the network.

    A Hugging Face model name, a model directory, or the result of 'litmine pretrain'.
    """
    encoder_layers: int | None = Field(None, ge=1)
    """Keep only this many of the encoder's first layers, for faster training and scoring."""
    encoder_epochs: NetworkDefault[int] = _declare_optional(ge=1)
    """Passes of the encoder over its training examples."""
    encoder_learning_rate: float | None = Field(None, gt=0)
    """The encoder's peak learning rate. By default it decreases with the encoder's width."""
    encoder_batch_size: NetworkDefault[int] = _declare_optional(ge=1)
    """Examples per step of the encoder, summed over all workers."""
    encoder_max_tokens: NetworkDefault[int] = _declare_optional(ge=16)
    """Subword tokens of an example that the encoder reads, up to its own limit."""
    encoder_freeze: NetworkDefault[bool] = _declare_optional()
    """Do not fine-tune the encoder's word embeddings."""
    encoder_negatives: float | None = Field(None, ge=1)
    """Fine-tune on this many negatives per positive: those that the first stage scores highest."""
    cascade_min: NetworkDefault[float] = _declare_optional(ge=0, le=1)
    """The encoder skips an example whose highest first-stage probability is below this."""
    cascade_max: NetworkDefault[float] = _declare_optional(ge=0, le=1)
    """The encoder skips an example whose highest first-stage probability is above this."""

    @property
    def max_class_count(self) -> int | None:
        """The argument of `LabelEncoder.from_labels`."""
        return None

    @property
    def uses_parser(self) -> bool:
        return self.network == "paths"

    @classmethod
    def _select_network(cls, values: dict[str, Any]) -> dict[str, Any]:
        """Return `values`, with a `network` if they rule out the default one."""
        return values

    def adapt_to_vectors(self, vectors: PathLike) -> Self:
        """Return the settings to train with, given the value of --vectors."""
        return self

    @model_validator(mode="before")
    @classmethod
    def _apply_network_defaults(cls, values: dict[str, Any]) -> dict[str, Any]:
        values = {name: value for name, value in values.items() if value is not None}
        values = cls._select_network(values)
        network = values.get("network", cls.model_fields["network"].default)
        if isinstance(encoder := values.get("encoder"), os.PathLike):
            values["encoder"] = os.fspath(encoder)
        if encoder:
            values = _ENCODER_DEFAULTS | cls.encoder_defaults | values
        elif names := [name for name in values if name.startswith(_ENCODER_PREFIXES)]:
            raise ValueError(f"{names[0]} needs the name or path of a model as --encoder")
        return cls.defaults.get(str(network), {}) | values

    @model_validator(mode="after")
    def _check_cascade_range(self) -> Self:
        if self.encoder and self.cascade_min >= self.cascade_max:
            raise ValueError("cascade_min must be less than cascade_max")
        return self

    @model_serializer(mode="wrap")
    def _omit_unused_encoder_settings(self, serialize: SerializerFunctionWrapHandler) -> Any:
        return {
            name: value
            for name, value in serialize(self).items()
            if self.encoder or not name.startswith(_ENCODER_PREFIXES)
        }


def _build_defaults(
    cells: int, dropout: float, batch_size: int, epochs: int, patience: int | None, **overrides: Any
) -> dict[str, Any]:
    sizes = {"cells": cells, "batch_size": batch_size, "epochs": epochs, "patience": patience}
    return _REFERENCE_DEFAULTS | sizes | {"dropout": dropout} | overrides


class PpiSettings(ClassifierSettings):
    kind = "ppi"
    defaults = {
        "paths": _build_defaults(
            96, 0.3, 16, 25, None, members=3, freeze=True, learning_rate=0.003
        ),
        # Its validation score can fall for several epochs long before it converges.
        "hsieh": _build_defaults(400, 0.5, 16, 20, 10),
    }
    encoder_defaults = {"encoder_batch_size": 32, "encoder_max_tokens": 128, "cascade_min": 0.005}
    network: Literal["paths", "hsieh"] = "paths"
    """'paths' is an ensemble over dependency paths; 'hsieh' is the BiLSTM of Hsieh et al."""


class MethodSettings(ClassifierSettings):
    kind = "method"
    defaults = {
        "pooled": _build_defaults(
            256, 0.2, 64, 6, None, members=2, freeze=True, learning_rate=0.003
        ),
        "cnn": _build_defaults(64, 0.5, 128, 100, 5),
        "lstm": _build_defaults(128, 0.5, 128, 100, 5),
    }
    encoder_defaults = {"encoder_max_tokens": 256}
    network: Literal["pooled", "cnn", "lstm"] = "pooled"
    """'pooled' is a CNN ensemble; 'cnn' and 'lstm' are the networks of Burns et al."""
    target: Literal[
        "interaction",
        "interaction-group",
        "participant",
        "participant-group",
        "coprecipitation",
        "western-blot",
    ] = "interaction"
    """For PSI-MI data: the method to predict, as its code, its group or a binary label."""
    text: Literal["captions", "fragments", "both"] = "both"
    """For IntAct records: the text of a figure panel to use as input."""
    classes: int = Field(17, ge=1, le=1000)
    """Number of most frequent labels to use as classes. All remaining labels become 'other'."""
    single_label: bool = False
    """Exclude examples that have more than one method label."""
    mask_tagged: bool = False
    """For SourceData: mask the tokens that are annotated as the assay."""

    @property
    def max_class_count(self) -> int:
        return self.classes


TextField = Literal["title", "mesh", "abstract", "paragraphs", "captions", "fragments", "both"]


class TriageSettings(ClassifierSettings):
    kind = "triage"
    defaults = {
        LINEAR_NETWORK: {"text": "abstract"},
        "pooled": _build_defaults(
            128, 0.3, 32, 12, None, members=3, freeze=True, learning_rate=0.003, text="abstract"
        ),
        "simple-cnn": _build_defaults(8, 0.4, 256, 100, 5, freeze=True, text="title"),
        "cnn-bilstm": _build_defaults(64, 0.4, 256, 20, 5, freeze=True, text="abstract"),
        "attention": _build_defaults(64, 0.4, 30, 100, 10, freeze=True, text="captions"),
    }
    encoder_defaults = {"encoder_max_tokens": 384}
    network: Literal["linear", "pooled", "simple-cnn", "cnn-bilstm", "attention"] = "linear"
    """'linear' refines starter:triage; 'pooled' is a CNN and SVM ensemble; the rest are Burns's.

    The default is 'pooled' if --vectors, --workers or another setting needs a neural network.
    """
    text: NetworkDefault[TextField] = _declare_optional()
    """Input text of a paper, with its abstract as fallback. 'both' is captions and fragments."""
    negatives: float = Field(1, gt=0, le=100)
    """If all labels are positive: negative papers to sample from the corpus per positive paper."""

    @classmethod
    def _select_network(cls, values: dict[str, Any]) -> dict[str, Any]:
        linear_values = cls.defaults[LINEAR_NETWORK]
        neural_names = [
            name
            for name, field in cls.model_fields.items()
            if name in values.keys() - {"network", "negatives", "seed"}
            and values[name] != linear_values.get(name, field.default)
            and (name, values[name]) != ("device", "cpu")
        ]
        if neural_names and values.get("network") == LINEAR_NETWORK:
            raise ValueError(f"{neural_names[0]} does not apply to --network {LINEAR_NETWORK}")
        return {"network": "pooled"} | values if neural_names else values

    def adapt_to_vectors(self, vectors: PathLike) -> Self:
        if self.network != LINEAR_NETWORK or vectors == STARTER_VECTORS:
            return self
        if "network" in self.model_fields_set:
            raise SettingsError(f"vectors does not apply to --network {LINEAR_NETWORK}")
        return type(self)(network="pooled", **self.model_dump(exclude_unset=True))


class CrossvalSettings(Settings):
    folds: int = Field(10, ge=2, le=100)
    """Number of cross-validation folds."""
    repeats: int = Field(1, ge=1, le=100)
    """Number of repetitions, each with a different fold assignment and seed."""
    split: Literal["document", "example"] = "document"
    """Assign whole documents to folds, or single examples as in the published protocols."""
    max_folds: int | None = Field(None, ge=1)
    """Run only this many of the folds, for a quick estimate. A later run reuses them."""


SETTINGS_BY_KIND: dict[str, type[ClassifierSettings]] = {
    settings_type.kind: settings_type
    for settings_type in (PpiSettings, MethodSettings, TriageSettings)
}
