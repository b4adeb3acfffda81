"""The schema of `manifest.json`: an artifact's kind, settings, inputs and files."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

from pydantic import BaseModel, ConfigDict, Field

from litmine.store.hashing import compute_fingerprint

FORMAT_VERSION = 2


class File(BaseModel):
    """An immutable file. Its path, relative to the artifact, contains its checksum."""

    model_config = ConfigDict(frozen=True)
    path: str
    size: int
    checksum: str


class Input(BaseModel):
    model_config = ConfigDict(frozen=True)
    uri: str
    fingerprint: str


def tag_inputs_with_role(role: str, inputs: Sequence[Input]) -> list[Input]:
    """Return `inputs` with `role` hashed into their fingerprints.

    The same file then has different fingerprints as a test set and as training data, for example.
    """
    return [
        Input(uri=item.uri, fingerprint=compute_fingerprint(role, item.fingerprint))
        for item in inputs
    ]


class Manifest(BaseModel):
    model_config = ConfigDict(frozen=True)
    kind: str
    format_version: int = Field(FORMAT_VERSION, ge=1)
    version: int
    created: datetime
    key: str
    """A fingerprint of the inputs, the settings and the stage version."""
    settings: dict[str, Any]
    inputs: list[Input]
    files: dict[str, File]
    counts: dict[str, int]
    metrics: dict[str, Any]
    """Measurements for the user. No command depends on them."""
    state: dict[str, Any] = {}
    """Values that later commands read, such as the models that a queue pins."""
    timings: dict[str, float]
    pruned: datetime | None = None


class BuildSpec(NamedTuple):
    """Everything that determines a result. An artifact with an equal `key` is up to date."""

    kind: str
    stage_version: int
    settings: dict[str, Any]
    inputs: list[Input]
    unkeyed_settings: tuple[str, ...] = ()
    """The settings that are recorded but excluded from `key`, so a change causes no rebuild."""

    @property
    def key(self) -> str:
        keyed_settings = {
            name: value
            for name, value in self.settings.items()
            if name not in self.unkeyed_settings
        }
        input_fingerprints = [item.fingerprint for item in self.inputs]
        return compute_fingerprint(
            self.kind, self.stage_version, keyed_settings, input_fingerprints
        )
