"""The transaction that writes an artifact's next version and commits its manifest."""

import logging
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any

import pyarrow as pa

from litmine.errors import LitmineError
from litmine.store.artifact import (
    INVENTORY,
    KIND_MARKER,
    MANIFEST,
    Artifact,
    get_version_path,
    parse_manifest,
)
from litmine.store.blob_store import BlobStore
from litmine.store.location import Location, PathLike
from litmine.store.manifest import BuildSpec, File, Manifest
from litmine.store.scratch import (
    SCRATCH_DIRECTORY,
    SPLITS_DIRECTORY,
    TRIALS_DIRECTORY,
    delete_scratch_files,
)
from litmine.store.snapshot import Snapshot, create_conflict_error

log = logging.getLogger(__name__)
_are_builds_forbidden = ContextVar("are_builds_forbidden", default=False)


class OutOfDateError(Exception):
    """Under `forbid_builds`, a stage has work to do."""


@contextmanager
def forbid_builds() -> Iterator[None]:
    """Make a stage raise `OutOfDateError` instead of working, unless it is up to date."""
    token = _are_builds_forbidden.set(True)
    try:
        yield
    finally:
        _are_builds_forbidden.reset(token)


class ArtifactTransaction:
    """The next version of an artifact, invisible to readers until `commit`.

    Once a concurrent writer has replaced the manifest, the transaction raises `ConflictError`: from
    `commit`, from any `time_step` block, and for a missing file of `files`, `scratch_files` or
    `previous`. A stage needs no handling of its own.
    """

    def __init__(
        self, output_path: PathLike, build_spec: BuildSpec, *, base_version: int | None = None
    ) -> None:
        """Start a transaction in `output_path`.

        `base_version` is the result of `get_latest_version` from before the inputs were listed. A
        version committed since then may have newer inputs, so replacing it is a conflict.
        """
        self.root = Location.from_path(output_path)
        self.build_spec = build_spec
        self.key = build_spec.key
        self.timings: dict[str, float] = {}
        self._start_time = time.perf_counter()
        if not _are_builds_forbidden.get():
            self._write_kind_marker()
        self._base_manifest = (self.root / MANIFEST).read_with_tag()
        self.snapshot = Snapshot(
            self.root / MANIFEST, self._base_manifest[1] if self._base_manifest else None
        )
        self.files = BlobStore(self.root, self.snapshot)
        self.previous: Artifact | None = None
        if self._base_manifest:
            manifest = parse_manifest(self._base_manifest[0], self.root / MANIFEST)
            self.previous = Artifact(self.root, manifest, self.snapshot)
            if base_version not in (None, manifest.version) and not self._is_up_to_date:
                raise create_conflict_error(self.root)

    def _write_kind_marker(self) -> None:
        """Write `KIND_MARKER`. Raise if the directory has other files or another artifact kind."""
        kind, marker = self.build_spec.kind, self.root / KIND_MARKER
        if marker.read_with_tag() is None:
            # Copying with `*` or with some S3 tools omits hidden files.
            tagged_manifest = (self.root / MANIFEST).read_with_tag()
            if tagged_manifest:
                kind = parse_manifest(tagged_manifest[0], self.root / MANIFEST).kind
            elif (self.root.stat() or self._has_visible_files()) and marker.read_with_tag() is None:
                raise LitmineError(f"{self.root} already holds other files. Choose a new --out.")
            marker.compare_and_swap(kind.encode(), None)
        if (stored_kind := marker.read().decode()) != self.build_spec.kind:
            if self._has_visible_files():
                raise LitmineError(
                    f"{self.root} holds a '{stored_kind}' artifact, not '{self.build_spec.kind}'. "
                    "Choose a new --out."
                )
            marker.write(self.build_spec.kind.encode())  # the other command failed before it wrote

    def _has_visible_files(self) -> bool:
        return any(file_stat.location.name[0] != "." for file_stat in self.root.iter_files())

    @property
    def _is_up_to_date(self) -> bool:
        return self.previous is not None and self.previous.manifest.key == self.key

    def get_up_to_date_artifact(self) -> Artifact | None:
        """Return the latest version if it was built from an equal build spec, or else None."""
        if self.previous and self._is_up_to_date:
            if not _are_builds_forbidden.get():
                log.info("%s is up to date", self.root)
            return Artifact(self.root, self.previous.manifest)
        self._raise_if_builds_forbidden()
        return None

    def _raise_if_builds_forbidden(self) -> None:
        if _are_builds_forbidden.get():
            raise OutOfDateError(self.root)

    @property
    def scratch(self) -> Location:
        """This build spec's checkpoint directory. `commit` deletes what `store.scratch` lists."""
        return self.root / SCRATCH_DIRECTORY / self.key

    @property
    def scratch_files(self) -> BlobStore:
        """The blob store for this build spec's intermediate data. `commit` deletes its files."""
        return BlobStore(self.scratch, self.snapshot)

    @contextmanager
    def time_step(self, step: str) -> Iterator[None]:
        """Add the duration of the block, in seconds, to `timings[step]`.

        Also check for a conflict before and after the block, so that no work starts that cannot be
        committed, and no failure that an engine suppressed is treated as a result.
        """
        self._raise_if_builds_forbidden()
        self.snapshot.raise_if_stale()
        start_time = time.perf_counter()
        with self.snapshot.detect_conflict():
            yield
        self.snapshot.raise_if_stale()
        self.timings[step] = self.timings.get(step, 0) + time.perf_counter() - start_time

    def commit(
        self,
        files: Mapping[str, File],
        *,
        counts: Mapping[str, int] | None = None,
        metrics: Mapping[str, Any] | None = None,
        state: Mapping[str, Any] | None = None,
        inventory: Iterable[File] = (),
    ) -> Artifact:
        self._raise_if_builds_forbidden()
        files = dict(files)
        if inventory_rows := [
            file.model_dump() for file in sorted(set(inventory), key=lambda file: file.path)
        ]:
            files[INVENTORY] = self.files.put_table(
                "inventory.parquet", pa.Table.from_pylist(inventory_rows)
            )
        timings = {**self.timings, "total": time.perf_counter() - self._start_time}
        manifest = Manifest(
            kind=self.build_spec.kind,
            version=self.previous.manifest.version + 1 if self.previous else 1,
            created=datetime.now(UTC),
            key=self.key,
            settings=self.build_spec.settings,
            inputs=self.build_spec.inputs,
            files=files,
            counts=dict(counts or {}),
            metrics=dict(metrics or {}),
            state=dict(state or {}),
            timings={step: round(seconds, 3) for step, seconds in timings.items()},
        )
        # A stale transaction could archive a version that `prune` has deleted.
        self.snapshot.raise_if_stale()
        with self.snapshot.detect_conflict():
            if self._base_manifest and self.previous:
                # Concurrent writers archive the same bytes, so this needs no lock.
                (self.root / get_version_path(self.previous.manifest.version)).write(
                    self._base_manifest[0]
                )
            publish_manifest(self.root, manifest, self.snapshot.tag)
        try:
            delete_scratch_files(
                self.root, [self.scratch.relative_to(self.root), SPLITS_DIRECTORY, TRIALS_DIRECTORY]
            )
        except OSError as error:
            log.warning("%s is committed, but scratch files remain: %s", self.root, error)
        return Artifact(self.root, manifest)


def publish_manifest(root: Location, manifest: Manifest, expected_tag: str | None) -> None:
    """Replace the manifest if it still has `expected_tag`, or else raise `ConflictError`."""
    if not (root / MANIFEST).compare_and_swap(
        manifest.model_dump_json(indent=2).encode(), expected_tag
    ):
        raise create_conflict_error(root)


def get_latest_version(output_path: PathLike) -> int:
    """Return the latest committed version number, or 0 if there is none."""
    return latest.manifest.version if (latest := Artifact.open_if_exists(output_path)) else 0
