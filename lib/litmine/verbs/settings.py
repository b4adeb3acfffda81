"""The settings of `litmine search contexts`."""

from typing import Any, Literal

from pydantic import Field

from litmine.embeddings.search.settings import TrialSettings
from litmine.embeddings.settings import EmbedSettings


class ContextSettings(TrialSettings):
    """`embed` settings that are omitted take the defaults of --algorithm deps."""

    threshold: float = Field(0.2, ge=-1, le=1)
    """Minimum score that a context bag must reach alone to enter the search."""
    protocol: Literal["held-out", "paper"] = "held-out"
    """held-out selects on half of the word pairs, with the window as an extra bag.

    It expands the two best subsets of a level. paper selects on all pairs and without the window,
    and expands every subset that beats its parent, as Chiu et al. did.
    """
    bags: tuple[str, ...] = ()
    """Search only these context bags."""
    dim: int | None = Field(None, ge=2, le=4096)
    """Number of dimensions of each vector."""
    epochs: int | None = Field(None, ge=1)
    """Number of passes over the (word, context) pairs."""
    negative: int | None = Field(None, ge=1, le=100)
    """Number of negative samples per (word, context) pair."""
    sample: float | None = Field(None, ge=0, lt=1)
    """Subsample words and contexts above this relative frequency; 0 keeps all."""
    alpha: float | None = Field(None, gt=0)
    """Initial learning rate."""
    min_count: int = Field(5, ge=1)
    """Drop words and contexts that occur fewer times than this. The paper uses 100."""

    @property
    def beam_width(self) -> int | None:
        """Many subsets beat their parent by chance, so an unbounded beam grows exponentially."""
        return None if self.protocol == "paper" else 2

    @property
    def _shared_embed_settings(self) -> dict[str, Any]:
        return self.model_dump(include=EmbedSettings.model_fields.keys() - {"bags", "device"})

    def build_embed_settings(self, bags: tuple[str, ...]) -> EmbedSettings:
        """Return the `embed` settings for `bags`, or the paper's bag-of-words baseline if empty."""
        if not bags:
            return EmbedSettings(algorithm="sgns", window=5, **self._shared_embed_settings)
        return EmbedSettings(algorithm="deps", bags=bags, **self._shared_embed_settings)
