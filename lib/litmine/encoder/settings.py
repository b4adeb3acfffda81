"""The settings of `litmine pretrain`."""

from pydantic import Field

from litmine.settings import Settings
from litmine.training.devices import Device, Precision


class PretrainSettings(Settings):
    steps: int = Field(10_000, ge=1)
    """Number of weight updates. The corpus is read again if they need more text than it has."""
    batch_size: int = Field(32, ge=1)
    """Sequences per step, summed over all workers."""
    max_tokens: int = Field(128, ge=16)
    """Subword tokens per sequence, up to the encoder's own limit."""
    mask_rate: float = Field(0.15, gt=0, le=0.5)
    """Fraction of the tokens to predict."""
    learning_rate: float | None = Field(None, gt=0)
    """Peak learning rate. By default it decreases with the encoder's width."""
    layers: int | None = Field(None, ge=1)
    """Keep only this many of the encoder's first layers."""
    workers: int = Field(1, ge=1)
    """Number of training processes. More than one requires Horovod."""
    device: Device = "auto"
    """'auto' uses one GPU per worker if available; 'cuda' fails if there are too few GPUs."""
    precision: Precision = "float32"
    """'mixed' computes matrix products in bfloat16, which the A100 and later GPUs support."""
    seed: int = Field(1, ge=0, lt=2**31)
    """Random seed for shuffling, masking and dropout."""
