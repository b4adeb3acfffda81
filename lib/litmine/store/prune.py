"""Delete old versions, and litmine's files that no remaining version or completion record uses."""

import logging
import re
import time
from contextlib import suppress
from datetime import UTC, datetime
from typing import NamedTuple

from pydantic import Field

from litmine.errors import InputError, StorageError
from litmine.settings import Settings
from litmine.store.artifact import MANIFEST, VERSIONS, Artifact, parse_manifest
from litmine.store.blob_store import DATA_DIRECTORY, RECORD_NAME, RECORDS_DIRECTORY
from litmine.store.completion_record import TaskOutput, read_completion_records
from litmine.store.location import FileStat, Location, PathLike
from litmine.store.ownership import TEMPORARY_NAME, has_checksum_in_name
from litmine.store.pins import list_pins
from litmine.store.receipts_v1 import VERSION_1_RECEIPT_TYPES
from litmine.store.scratch import list_scratch_files, remove_empty_directories
from litmine.store.snapshot import Snapshot, create_conflict_error
from litmine.store.transaction import publish_manifest

log = logging.getLogger(__name__)
_VERSION_NAME = re.compile(r"[0-9]{6}\.json")


class PruneSettings(Settings):
    keep: int = Field(3, ge=1)
    """The number of most recent versions to keep."""
    grace_hours: float = Field(24, ge=0)
    """Also keep what was current or written within this many hours, since a job may be using it."""


class PruneResult(NamedTuple):
    """The numbers of versions, files and bytes that were deleted."""

    versions: int
    files: int
    bytes: int


def prune(uri: PathLike, settings: PruneSettings | None = None) -> PruneResult:
    """Delete the expired versions and unreferenced files of the artifact at `uri`."""
    settings = settings or PruneSettings()
    root = Artifact.open(uri).root
    latest, tag = _read_latest_version(root)
    cutoff_time = time.time() - settings.grace_hours * 3600

    with Snapshot(root / MANIFEST, tag).detect_conflict():
        used_paths, expired_paths, expired_versions = _scan_versions(
            latest, settings.keep, cutoff_time
        )

    def list_unused_files(directory: Location) -> list[FileStat]:
        return [
            file_stat
            for file_stat in directory.list_child_files()
            if file_stat.mtime <= cutoff_time
            and file_stat.location.relative_to(root) not in used_paths
            and not file_stat.location.is_symlink()
        ]

    unused_records = [
        file_stat
        for file_stat in list_unused_files(root / RECORDS_DIRECTORY)
        if RECORD_NAME.fullmatch(file_stat.location.name)
    ]
    if unused_records:
        _invalidate_transactions(latest)
    for file_stat in expired_versions:
        file_stat.location.delete()
    deleted = _delete_unchanged(unused_records)

    version_1_type = VERSION_1_RECEIPT_TYPES.get(latest.manifest.kind)
    for _, record in read_completion_records(latest.files, TaskOutput, version_1_type):
        used_paths.update(file.path for file in record.files)  # a recent record lists older files
    garbage = [
        file_stat
        for file_stat in list_unused_files(root / DATA_DIRECTORY)
        if file_stat.location.relative_to(root) in expired_paths
        or TEMPORARY_NAME.fullmatch(file_stat.location.name)
        or has_checksum_in_name(file_stat.location)
    ]
    for directory in (root, root / RECORDS_DIRECTORY, root / VERSIONS):
        garbage += [
            file_stat
            for file_stat in list_unused_files(directory)
            if TEMPORARY_NAME.fullmatch(file_stat.location.name)
        ]
    scratch_files = list_scratch_files(root)
    if all(file_stat.mtime <= cutoff_time for file_stat in scratch_files):
        garbage += scratch_files
    if (
        unused_records or garbage
    ):  # a writer may have read the records while they were being deleted
        _invalidate_transactions(latest)
    deleted += _delete_unchanged(garbage)
    remove_empty_directories(root, [file_stat.location for file_stat in deleted])
    return PruneResult(
        len(expired_versions), len(deleted), sum(file_stat.size for file_stat in deleted)
    )


def _read_latest_version(root: Location) -> tuple[Artifact, str]:
    content, tag = (root / MANIFEST).read_with_tag() or (b"", "")
    return Artifact(root, parse_manifest(content, root / MANIFEST)), tag


def _scan_versions(
    latest: Artifact, keep_count: int, cutoff_time: float
) -> tuple[set[str], set[str], list[FileStat]]:
    """Return the paths in kept versions, those in expired versions, and the expired manifests."""
    used_paths, expired_paths, expired_versions = latest.list_paths(), set[str](), []
    pins = list_pins(latest.root)
    for file_stat in (latest.root / VERSIONS).list_child_files():
        if not _VERSION_NAME.fullmatch(file_stat.location.name):
            continue
        version = int(file_stat.location.name.removesuffix(".json"))
        version_age = latest.manifest.version - version
        try:
            archived = latest.open_version(version)
        except InputError:
            if (0 < version_age < keep_count and version > 0) or version in pins:
                raise  # a version to keep is damaged, so its files are unknown
            continue  # a user's file
        # A version is archived when it is replaced, which is the last time a reader could open it.
        if (
            version_age < keep_count
            or file_stat.mtime > cutoff_time
            or file_stat.location.is_symlink()
        ):
            used_paths |= archived.list_paths()
        elif pin := pins.get(version):
            holder = pin.read().decode(errors="replace").strip()
            log.info("Kept version %d for %s. To release it, delete %s", version, holder, pin)
            used_paths |= archived.list_paths()
        else:
            expired_versions.append(file_stat)
            with suppress(StorageError):  # without its inventory, checksums identify its files
                expired_paths |= archived.list_paths()
    return used_paths, expired_paths, expired_versions


def _invalidate_transactions(expected: Artifact) -> None:
    """Replace the manifest, so that no running writer commits files that are about to be deleted.

    Raise `ConflictError` if a version later than `expected` exists, since it may use those files.
    """
    latest, tag = _read_latest_version(expected.root)
    if latest.manifest.version != expected.manifest.version:
        raise create_conflict_error(latest.root)
    publish_manifest(
        latest.root, latest.manifest.model_copy(update={"pruned": datetime.now(UTC)}), tag
    )


def _delete_unchanged(file_stats: list[FileStat]) -> list[FileStat]:
    """Delete and return the `file_stats` that were not written again after they were listed."""
    deleted = []
    for file_stat in file_stats:
        if file_stat.location.stat() == file_stat:
            file_stat.location.delete()
            deleted.append(file_stat)
    return deleted
