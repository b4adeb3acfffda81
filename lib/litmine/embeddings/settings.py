"""The settings of `litmine embed`."""

from dataclasses import asdict, fields
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from litmine.embeddings.parameters import (
    DependencyParameters,
    ElmoParameters,
    ElmoPreset,
    FastTextParameters,
    GloveParameters,
    SkipGramParameters,
    TrainingParameters,
)
from litmine.settings import Settings
from litmine.training.devices import Device, Precision

Algorithm = Literal["sgns", "fasttext", "glove", "deps", "elmo"]
CUDA_KERNEL_ALGORITHMS = ("sgns", "fasttext", "deps")
GPU_ALGORITHMS = (*CUDA_KERNEL_ALGORITHMS, "elmo")
DEFAULTS: dict[str, dict[str, Any]] = {
    "sgns": asdict(SkipGramParameters()),
    "fasttext": asdict(FastTextParameters()),
    "glove": asdict(GloveParameters()),
    "deps": asdict(DependencyParameters()),
    "elmo": asdict(ElmoParameters()),
}
"""The algorithm-specific settings that each algorithm accepts, with their defaults."""
_ALGORITHM_SPECIFIC_SETTINGS = {name for defaults in DEFAULTS.values() for name in defaults}


class EmbedSettings(Settings):
    """An omitted setting takes its algorithm's default, which docs/embeddings.md lists."""

    algorithm: Algorithm = "sgns"
    """Skip-gram, skip-gram with subwords, GloVe, dependency contexts, or an ELMo language model."""
    dim: int | None = Field(None, ge=2, le=4096)
    """Number of dimensions of a vector."""
    window: int | None = Field(None, ge=1, le=100)
    """Maximum number of context words on each side of a word."""
    negative: int | None = Field(None, ge=1, le=100)
    """Number of negative samples for each positive pair."""
    sample: float | None = Field(None, ge=0, lt=1)
    """Subsample words above this relative frequency; 0 disables subsampling."""
    min_count: int = Field(5, ge=1)
    """Exclude words with fewer occurrences than this."""
    lowercase: bool = False
    """Convert the text to lower case."""
    epochs: int | None = Field(None, ge=1)
    """Number of passes over the corpus."""
    alpha: float | None = Field(None, gt=0)
    """Initial learning rate."""
    min_n: int | None = Field(None, ge=1)
    """fastText: minimum length of a character n-gram."""
    max_n: int | None = Field(None, ge=1, le=20)
    """fastText: maximum length of a character n-gram."""
    buckets: int | None = Field(None, ge=1, lt=2**31)
    """fastText: number of hash buckets for n-grams."""
    x_max: float | None = Field(None, gt=0)
    """GloVe: the co-occurrence count at which a pair reaches full weight."""
    bags: tuple[str, ...] | None = None
    """deps: the context bags to train on; by default all but 'window'."""
    preset: ElmoPreset | None = None
    """ELMo: network size; small trains on two cores, and paper gives 3 x 1,024 dimensions."""
    workers: int | None = Field(None, ge=1)
    """ELMo: number of training processes. More than one run under Horovod."""
    precision: Precision | None = None
    """ELMo: mixed multiplies matrices in bfloat16, which the A100 and later GPUs support."""
    threads: int | None = Field(None, ge=1)
    """Number of training threads; by default one per core. With 1, a CPU run is reproducible."""
    seed: int = Field(1, ge=0, lt=2**32)
    """Random seed of the initial vectors, the shuffling and the negative samples."""
    device: Device = "auto"
    """With auto, only ELMo uses a GPU. sgns, fasttext and deps need cuda. GloVe uses the CPU."""

    @model_validator(mode="before")
    @classmethod
    def _apply_algorithm_defaults(cls, values: dict[str, Any]) -> dict[str, Any]:
        values = {name: value for name, value in values.items() if value is not None}
        algorithm = values.get("algorithm", "sgns")
        if isinstance(algorithm, str) and algorithm in DEFAULTS:
            if unsupported := sorted(
                values.keys() - get_applicable_settings(algorithm) & _ALGORITHM_SPECIFIC_SETTINGS
            ):
                raise ValueError(f"{algorithm} has no setting {', '.join(unsupported)}")
            return DEFAULTS[algorithm] | values
        return values

    @model_validator(mode="after")
    def _validate_combination(self) -> Self:
        if (self.min_n or 0) > (self.max_n or 0):
            raise ValueError("min_n is greater than max_n")
        if self.device == "cuda" and self.algorithm not in GPU_ALGORITHMS:
            raise ValueError(f"{self.algorithm} has no GPU kernel, so leave out --device cuda")
        return self

    @property
    def uses_cuda_kernels(self) -> bool:
        """Whether the `cuda` kernels train. `auto` never selects them: no GPU has run them."""
        return self.device == "cuda" and self.algorithm in CUDA_KERNEL_ALGORITHMS

    def get_parameters[P: TrainingParameters](self, parameter_type: type[P]) -> P:
        """Return the settings that `parameter_type` names, which must apply to this algorithm."""
        values = self.model_dump(exclude_none=True)
        return parameter_type(
            **{field.name: values[field.name] for field in fields(parameter_type)}
        )


def get_applicable_settings(algorithm: str) -> set[str]:
    """Return the names of the settings that `algorithm` accepts."""
    return set(EmbedSettings.model_fields) - _ALGORITHM_SPECIFIC_SETTINGS | set(DEFAULTS[algorithm])
