"""Pins: records in an artifact of the versions that other artifacts need, which `prune` keeps."""

import logging
import re
from collections.abc import Iterable

from litmine.errors import StorageError
from litmine.store.artifact import STARTER_PREFIX
from litmine.store.hashing import compute_fingerprint
from litmine.store.location import Location
from litmine.store.ownership import DIGEST

log = logging.getLogger(__name__)
_PINS_DIRECTORY = "pins"
_PIN_NAME = re.compile(rf"([0-9]+)-{DIGEST}\.txt")


def _get_pin_locations(names: Iterable[str], holder: Location) -> set[Location]:
    """Return the pin of each `PATH@N` in `names`. A starter is never pruned, so it has none."""
    versions = (name.rpartition("@") for name in names if not name.startswith(STARTER_PREFIX))
    return {
        Location(uri) / _PINS_DIRECTORY / f"{version}-{compute_fingerprint(holder.uri)}.txt"
        for uri, _, version in versions
    }


def add_pins(names: Iterable[str], holder: Location) -> None:
    """Record that the artifact at `holder` needs each `Artifact.name` in `names`."""
    for location in _get_pin_locations(names, holder):
        try:
            if not location.stat():
                location.write(f"{holder}\n".encode())
        except (OSError, StorageError) as error:  # a shared model may be read-only
            log.warning(
                "%s is not written, so `prune` may delete that version: %s", location, error
            )


def remove_pins(names: Iterable[str], holder: Location) -> None:
    for location in _get_pin_locations(names, holder):
        try:
            location.delete()
        except (OSError, StorageError) as error:
            log.warning("%s is obsolete, but cannot be deleted: %s", location, error)


def list_pins(root: Location) -> dict[int, Location]:
    """Return the pinned versions of the artifact at `root`, each with one of its pins."""
    return {
        int(match[1]): file_stat.location
        for file_stat in (root / _PINS_DIRECTORY).list_child_files()
        if (match := _PIN_NAME.fullmatch(file_stat.location.name))
    }
