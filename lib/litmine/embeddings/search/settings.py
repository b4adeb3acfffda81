"""The settings of `litmine search embeddings`."""

import math
from itertools import product
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from litmine.embeddings.settings import EmbedSettings, get_applicable_settings
from litmine.settings import Settings
from litmine.training.devices import Device

DEFAULT_SPACE: dict[str, tuple[Any, ...]] = {
    "algorithm": ("sgns", "fasttext", "glove"),
    "dim": (100, 200, 300),
    "window": (1, 2, 5, 10),
    "negative": (5, 11),
    "sample": (1e-5, 1e-4, 1e-3),
}
DEFAULT_TRIAL_COUNT = 20
MAX_COMBINATIONS = 100_000


class TrialSettings(Settings):
    max_trials: int | None = Field(None, ge=1)
    """Maximum number of trials. The default is 20 with --strategy optuna, otherwise no limit."""
    max_hours: float | None = Field(None, gt=0)
    """Time limit in hours. Finished trials are kept, and running trials are discarded."""
    corpus_fraction: float = Field(1, gt=0, le=1)
    """Fraction of the sentences to train on. Every trial uses the same sentences."""
    cpus_per_trial: int = Field(1, ge=1)
    """CPU cores that each trial reserves and uses."""
    device: Device = "auto"
    """Device that trials train on, as in `embed`. GloVe trials always use the CPU."""
    gpus_per_trial: float = Field(0, ge=0)
    """GPUs that each trial reserves. With --device cuda the default is 0.25."""
    seed: int = Field(1, ge=0, lt=2**32)
    """Random seed of the search and of every trial."""

    @property
    def effective_gpus_per_trial(self) -> float:
        return self.gpus_per_trial or (0.25 if self.device == "cuda" else 0)


class SearchSettings(TrialSettings):
    """The values to try for each setting of `embed`. Without any, a default space is searched."""

    algorithm: tuple[Literal["sgns", "fasttext", "glove", "elmo"], ...] = ()
    dim: tuple[int, ...] = ()
    window: tuple[int, ...] = ()
    negative: tuple[int, ...] = ()
    sample: tuple[float, ...] = ()
    min_count: tuple[int, ...] = ()
    lowercase: tuple[bool, ...] = ()
    epochs: tuple[int, ...] = ()
    alpha: tuple[float, ...] = ()
    min_n: tuple[int, ...] = ()
    max_n: tuple[int, ...] = ()
    x_max: tuple[float, ...] = ()
    preset: tuple[Literal["small", "paper"], ...] = ()

    objective: Literal["similarity", "ppi"] = "similarity"
    """Spearman correlation on the tuning half of word pairs, or a PPI model's validation score."""
    strategy: Literal["grid", "optuna"] = "optuna"
    """Try combinations in grid order, or let Optuna sample each one based on earlier results."""
    early_stopping: bool = True
    """Stop a trial that scores below the median after one third or two thirds of its epochs."""

    @property
    def space(self) -> dict[str, tuple[Any, ...]]:
        """The distinct values of each searched setting, or `DEFAULT_SPACE` if none is set."""
        names = [name for name in EmbedSettings.model_fields if name in type(self).model_fields]
        requested_values = {
            name: getattr(self, name) for name in names if name not in TrialSettings.model_fields
        }
        return {
            name: tuple(dict.fromkeys(values))
            for name, values in requested_values.items()
            if values
        } or DEFAULT_SPACE

    def build_candidate(self, point: dict[str, Any]) -> EmbedSettings:
        """Return the settings for `point`, omitting those that its algorithm does not support."""
        applicable_names = get_applicable_settings(point.get("algorithm", "sgns"))
        return EmbedSettings(
            **{name: value for name, value in point.items() if name in applicable_names},
            seed=self.seed,
        )

    def build_grid(self) -> dict[EmbedSettings, dict[str, Any]]:
        """Map each distinct candidate to the first point of `space` that produces it."""
        grid: dict[EmbedSettings, dict[str, Any]] = {}
        for values in product(*self.space.values()):
            point = dict(zip(self.space, values, strict=True))
            grid.setdefault(self.build_candidate(point), point)
        return grid

    @model_validator(mode="after")
    def _validate_space(self) -> Self:
        if math.prod(map(len, self.space.values())) > MAX_COMBINATIONS:
            raise ValueError(f"the search space has more than {MAX_COMBINATIONS:,} combinations")
        applicable_names = set().union(
            *map(get_applicable_settings, self.space.get("algorithm", ["sgns"]))
        )
        if unsupported_names := sorted(self.space.keys() - applicable_names):
            raise ValueError(
                f"no searched algorithm has the setting {', '.join(unsupported_names)}"
            )
        self.build_grid()
        return self
