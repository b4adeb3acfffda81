"""Upgrade manifests of earlier format versions in memory. Stored files are never rewritten."""

from collections.abc import Callable
from typing import Any

from litmine.store.manifest import FORMAT_VERSION, Manifest

_VERSION_1_STATE_KEYS: dict[str, dict[str, str]] = {
    "corpus": {"refreshed": "refreshed"},
    "mentions": {"eagerness": "outside_tag_penalty"},
    "queue": {"mined_to": "mined_to", "models": "models", "ranked_by": "ranked_by"},
    "search": {"complete": "complete", "pool": "pool"},
}
"""By artifact kind, the keys of `metrics` that hold run-time state, and their `state` keys."""

_VERSION_1_SIGNATURES = {
    "mentions": "6bc9b30856825ba87146edf41e3881b1",
    "parser": "378eac525357a94ba4c1b3b64690038c",
    "paths": "69df038f53fac580a7a8cda5347b3b14",
    "hsieh": "5ae44923353d1a161300cc8493db5a9e",
    "words": "c135bdf198e62d1c95b87a2e53351867",
    "masked words": "06b919d5a46a8ef8bce1be986f849cb1",
    "words and n-grams": "f702b6333dd9c2004af555be47404a27",
}
"""The signatures of the features that every version 1 model was trained with. Never update them."""
_VERSION_1_PARSER = {"uri": "starter:parser", "fingerprint": "ffac069ada7bee9b370421352654d6e5"}


def _get_version_1_feature_set(manifest: Manifest) -> str | None:
    """Return a key of `_VERSION_1_SIGNATURES`, or None if the artifact is not such a model."""
    match manifest.kind, manifest.settings:
        case (("mentions" | "parser") as kind, _):
            return kind
        case "ppi", {"network": ("paths" | "hsieh") as network}:
            return str(network)
        case "triage", {"network": "pooled"}:
            return "words and n-grams"
        case "method", {"mask_tagged": True}:
            return "masked words"
        case (("method" | "triage"), _):
            return "words"
    return None


def _migrate_version_1(manifest: Manifest) -> Manifest:
    """Move run-time state from `metrics` to `state`, and add a model's signature and parser."""
    metrics, state_keys = dict(manifest.metrics), _VERSION_1_STATE_KEYS.get(manifest.kind, {})
    state: dict[str, Any] = {
        state_key: metrics.pop(metrics_key)
        for metrics_key, state_key in state_keys.items()
        if metrics_key in metrics
    }
    if "complete" in state:
        metrics["complete"] = state["complete"]  # documented for users
    if feature_set := _get_version_1_feature_set(manifest):
        state["feature_signature"] = _VERSION_1_SIGNATURES[feature_set]
    if feature_set == "paths":
        # `inputs` differs from the released parser only if the user retrained the starters.
        parsers = (item.model_dump() for item in manifest.inputs if item.uri == "starter:parser")
        state["parser"] = next(parsers, _VERSION_1_PARSER)
    return manifest.model_copy(update={"metrics": metrics, "state": state})


_MIGRATIONS: dict[int, Callable[[Manifest], Manifest]] = {1: _migrate_version_1}
"""Keyed by the format version that each function reads. It returns the next version's content."""


def migrate_manifest(manifest: Manifest) -> Manifest:
    """Return `manifest` at `FORMAT_VERSION`."""
    for version in range(manifest.format_version, FORMAT_VERSION):
        manifest = _MIGRATIONS[version](manifest).model_copy(update={"format_version": version + 1})
    return manifest
