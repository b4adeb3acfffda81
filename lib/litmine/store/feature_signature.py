"""The check that a stored model's features are the ones that the running code computes.

Weights are indexed by hashed features, so changed features would give wrong output and no error.
A signature is a fingerprint of the feature ids of a fixed probe input. It follows behaviour, and
is independent of identifiers, comments and the platform.
"""

from litmine.errors import InputError
from litmine.store.artifact import Artifact

FEATURE_SIGNATURE = "feature_signature"
"""The key in `Manifest.state`."""


def has_signature(model: Artifact | None, signature: str) -> bool:
    """Return whether `model` has `signature`. Training requires it of an up-to-date model."""
    return model is not None and model.manifest.state.get(FEATURE_SIGNATURE) == signature


def check_signature(model: Artifact, signature: str) -> None:
    """Raise `InputError` unless `model` was trained with the features of `signature`."""
    if not has_signature(model, signature):
        raise InputError(
            f"{model.name}: its {model.manifest.kind} weights were trained with other features "
            f"than this version of litmine computes ({FEATURE_SIGNATURE} is "
            f"{model.manifest.state.get(FEATURE_SIGNATURE)}, expected {signature}). "
            "Run its `litmine train` command again, or use the litmine version that trained it."
        )
