"""Each algorithm's parameters and their defaults. `EmbedSettings` documents and validates them."""

from dataclasses import dataclass
from typing import Literal

from litmine.training.devices import Precision

ElmoPreset = Literal["small", "paper"]


@dataclass(frozen=True)
class TrainingParameters:
    epochs: int = 5
    alpha: float = 0.1


@dataclass(frozen=True)
class SkipGramParameters(TrainingParameters):
    dim: int = 200
    window: int = 2
    negative: int = 5
    sample: float = 1e-4


@dataclass(frozen=True)
class FastTextParameters(SkipGramParameters):
    window: int = 5
    alpha: float = 0.05
    min_n: int = 3
    max_n: int = 6
    buckets: int = 2_000_000


@dataclass(frozen=True)
class DependencyParameters(SkipGramParameters):
    bags: tuple[str, ...] = ()


@dataclass(frozen=True)
class GloveParameters(TrainingParameters):
    epochs: int = 15
    dim: int = 200
    window: int = 10
    x_max: float = 10.0


@dataclass(frozen=True)
class ElmoParameters(TrainingParameters):
    epochs: int = 2
    alpha: float = 0.002
    preset: ElmoPreset = "small"
    workers: int = 1
    precision: Precision = "float32"
