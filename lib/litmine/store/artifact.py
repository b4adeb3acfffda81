"""A committed version of an artifact."""

import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path

import pyarrow as pa
from pydantic import ValidationError

from litmine.errors import InputError
from litmine.store.append_log import LOG_LENGTH_KEY, iter_log_entries
from litmine.store.blob_store import BlobStore
from litmine.store.hashing import compute_checksum, compute_fingerprint
from litmine.store.location import Location, PathLike
from litmine.store.manifest import FORMAT_VERSION, File, Input, Manifest
from litmine.store.migrations import migrate_manifest
from litmine.store.snapshot import Snapshot

MANIFEST = "manifest.json"
VERSIONS = "versions"
KIND_MARKER = ".litmine"
"""The marker file that is written first and contains the artifact kind.

It distinguishes an uncommitted artifact from a directory of unrelated files.
"""
INVENTORY = "inventory"
"""The name of the table of the files that are too numerous to list in the manifest."""
STARTER_PREFIX = "starter:"
"""The URI prefix of a model that ships in the package."""
STARTER_VECTORS = f"{STARTER_PREFIX}vectors"
STARTER_DIRECTORY = Location.from_path(Path(__file__).parents[1] / "starter")
_COMMAND_BY_KIND = {
    "corpus": "corpus",
    "parsed": "parse",
    "pairs": "pairs",
    "queue": "mine",
    "ledger": "decide",
}
_PINNED_URI = re.compile(r"(.+)@(\d+)")


def get_version_path(version: int) -> str:
    return f"{VERSIONS}/{version:06d}.json"


def parse_manifest(content: bytes, location: Location) -> Manifest:
    try:
        manifest = Manifest.model_validate_json(content)
    except ValidationError as error:
        raise InputError(f"{location} is damaged, or is not a litmine manifest.") from error
    if manifest.format_version > FORMAT_VERSION:
        raise InputError(f"{location} was written by a newer litmine. Upgrade to read it.")
    return migrate_manifest(manifest)


def _format_remedy(kinds: Sequence[str]) -> str:
    command = _COMMAND_BY_KIND.get(kinds[0]) if kinds else None
    producer = f"`litmine {command}`" if command else "an earlier command"
    return f"Pass the --out directory of {producer}."


@dataclass(frozen=True)
class Artifact:
    root: Location
    manifest: Manifest = field(hash=False)
    snapshot: Snapshot | None = field(default=None, compare=False, repr=False)
    """Set when a transaction reads the version that it replaces."""
    is_pinned: bool = field(default=False, compare=False, repr=False)
    """Whether it was opened as `PATH@N`, which excludes the log entries after that version."""

    @classmethod
    def open(cls, uri: PathLike, *kinds: str) -> Artifact:
        """Open the latest version, or version N of `PATH@N`, and require one of `kinds` if any."""
        artifact = cls.open_if_exists(uri)
        if artifact is None:
            raise InputError(
                f"{uri} is not a finished litmine artifact: it has no {MANIFEST}. "
                + _format_remedy(kinds)
            )
        if kinds and artifact.manifest.kind not in kinds:
            raise InputError(
                f"{artifact.root} is a '{artifact.manifest.kind}' artifact, "
                f"but this needs '{' or '.join(kinds)}'. {_format_remedy(kinds)}"
            )
        return artifact

    @classmethod
    def open_if_exists(cls, path: PathLike) -> Artifact | None:
        """Like `open`, but return None if `path` has no manifest."""
        if isinstance(path, Artifact):
            return path
        root = Location.from_path(path)
        if isinstance(path, str) and path.startswith(STARTER_PREFIX):
            root = STARTER_DIRECTORY / path.removeprefix(STARTER_PREFIX)
        if tagged_content := (root / MANIFEST).read_with_tag():
            return cls(root, parse_manifest(tagged_content[0], root / MANIFEST))
        if (match := _PINNED_URI.fullmatch(root.uri)) and (latest := cls.open_if_exists(match[1])):
            return latest.open_version(int(match[2]))
        return None

    def __fspath__(self) -> str:
        """Let a function's result be passed to another function in place of its directory."""
        return self.name if self.is_pinned else self.root.uri

    def open_version(self, version: int) -> Artifact:
        if version == self.manifest.version:
            return replace(self, is_pinned=True)
        location = self.root / get_version_path(version)
        if not (tagged_content := location.read_with_tag()):
            raise InputError(
                f"{self.root} has no version {version}: the latest is {self.manifest.version}, "
                "and earlier ones may have been pruned."
            )
        return Artifact(self.root, parse_manifest(tagged_content[0], location), is_pinned=True)

    @property
    def name(self) -> str:
        """The URI that opens this exact version on any machine."""
        if self.root == STARTER_DIRECTORY / self.root.name:
            return STARTER_PREFIX + self.root.name
        return f"{self.root}@{self.manifest.version}"

    @property
    def files(self) -> BlobStore:
        return BlobStore(self.root, self.snapshot)

    def table(self, name: str) -> pa.Table:
        return self.files.read_table(self.manifest.files[name])

    def read_later_log_entries(self) -> list[bytes]:
        """Return the log entries that were appended after this version, unless it is pinned."""
        start_index = self.manifest.state.get(LOG_LENGTH_KEY, 0)
        return [] if self.is_pinned else list(iter_log_entries(self.root, start_index))

    def to_input(self) -> Input:
        """Return a fingerprint of this version's content, for derived artifacts' manifests."""
        checksums = {name: file.checksum for name, file in self.manifest.files.items()}
        if self.manifest.kind == "ledger":
            entries = self.read_later_log_entries()
            checksums |= {f"log/{i}": compute_checksum(entry) for i, entry in enumerate(entries)}
        uri = self.name if self.name.startswith(STARTER_PREFIX) else self.root.uri
        return Input(uri=uri, fingerprint=compute_fingerprint(checksums))

    def verify_checksums(self) -> None:
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(self.files.verify_file, self.list_files()))

    def list_files(self) -> list[File]:
        """Return the files of the manifest and of the inventory table."""
        inventory_rows = (
            self.table(INVENTORY).to_pylist() if INVENTORY in self.manifest.files else []
        )
        return [*self.manifest.files.values(), *(File(**row) for row in inventory_rows)]

    def list_paths(self) -> set[str]:
        """Return the paths of `list_files`, without constructing an object for each."""
        paths = {file.path for file in self.manifest.files.values()}
        if inventory := self.manifest.files.get(INVENTORY):
            paths.update(self.files.read_table(inventory, ["path"])["path"].to_pylist())
        return paths


def fingerprint_input(path: PathLike) -> Input:
    """Return the `Input` for `path`, which is an artifact or a regular file."""
    artifact = Artifact.open_if_exists(path)
    return artifact.to_input() if artifact else fingerprint_file_input(path)


def fingerprint_file_input(path: PathLike) -> Input:
    """Return the `Input` for a regular file, from its size and its modification time or ETag."""
    file_stat = Location.from_path(path).stat()
    if file_stat is None:
        raise InputError(f"{path}: no such file.")
    return Input(
        uri=file_stat.location.uri,
        fingerprint=compute_fingerprint(file_stat.size, file_stat.version_tag),
    )
