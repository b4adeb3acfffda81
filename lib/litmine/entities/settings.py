"""The settings of `litmine train mentions`."""

from pydantic import Field

from litmine.settings import Settings


class MentionSettings(Settings):
    epochs: int = Field(20, ge=1)
    """Number of passes over the training sentences."""
    seed: int = Field(1, ge=0, lt=2**32)
    """Random seed for the sentence order and the validation split."""
