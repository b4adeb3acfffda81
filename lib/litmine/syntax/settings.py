"""The settings of `litmine parse`, `pairs` and `train parser`."""

from typing import Literal

from pydantic import Field

from litmine.settings import Settings

DEFAULT_PARSER = "starter:parser"


class ParserSettings(Settings):
    epochs: int = Field(16, ge=1)
    """Number of passes over the treebank."""
    beam: int = Field(8, ge=1, le=64)
    """Beam width: the most partial parses kept at each step, in training and parsing."""
    retokenise: bool = True
    """Convert the trees to litmine's tokenization, which keeps hyphens and which corpora use."""
    seed: int = Field(1, ge=0, lt=2**32)
    """Random seed for the sentence order."""


class PairsSettings(Settings):
    words: Literal["lemmas", "forms"] = "lemmas"
    """Use lemmas or inflected word forms. Both are lowercased."""
    min_count: int = Field(5, ge=1)
    """Drop words and contexts that occur fewer times than this."""
