"""Detect that another command has replaced an artifact's manifest."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from litmine.errors import ConflictError
from litmine.store.location import Location


@dataclass(frozen=True)
class Snapshot:
    """The manifest that a transaction started from. It is small enough to send to each task.

    A commit deletes scratch files and `prune` deletes unreferenced files, but each replaces the
    manifest first. So a failure under a stale snapshot is a conflict, whatever its type.
    """

    manifest_location: Location
    tag: str | None
    """The tag from `Location.read_with_tag`, or None if there was no manifest."""

    @property
    def root(self) -> Location:
        return self.manifest_location.parent

    def is_stale(self) -> bool:
        tagged_content = self.manifest_location.read_with_tag()
        return (tagged_content[1] if tagged_content else None) != self.tag

    def raise_if_stale(self) -> None:
        if self.is_stale():
            raise create_conflict_error(self.root)

    @contextmanager
    def detect_conflict(self) -> Iterator[None]:
        """Replace any exception with `ConflictError` if the snapshot is stale."""
        try:
            yield
        except Exception as error:  # Spark, Ray and TensorFlow wrap errors in types of their own
            if self.is_stale():
                raise create_conflict_error(self.root) from error
            raise


def create_conflict_error(root: Location) -> ConflictError:
    return ConflictError(
        f"{root} was changed by another command while this one ran, so this one published "
        "nothing. Run it again."
    )
