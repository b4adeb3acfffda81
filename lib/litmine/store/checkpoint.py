"""An atomically written file of named arrays, from which a training run resumes."""

import io
import logging
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from litmine.store.location import Location

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Checkpoint:
    location: Location

    def save(self, arrays: Mapping[str, np.ndarray]) -> None:
        with self.location.create() as sink:
            np.savez(sink, allow_pickle=False, **arrays)

    def load(self) -> dict[str, np.ndarray] | None:
        """Return the saved arrays, or None if the file is missing or corrupt."""
        if self.location.stat() is None:
            return None
        try:
            with (
                self.location.open() as source,
                np.load(io.BufferedReader(source, 1 << 24)) as archive,
            ):
                return dict(archive)
        except zipfile.BadZipFile, ValueError, EOFError:
            log.warning("%s is damaged, so training restarts from the first epoch", self.location)
            return None
