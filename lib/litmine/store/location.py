"""A local path or an S3 URI, behind one interface."""

import os
import re
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from stat import S_ISREG
from types import ModuleType
from typing import BinaryIO, NamedTuple, cast

import pyarrow as pa

from litmine.errors import LitmineError
from litmine.store.hashing import compute_checksum

_S3_SCHEME = "s3://"
_URI_WITH_CREDENTIALS = re.compile(r"\w+://[^/:]*:[^@]*@")


def _import_s3() -> ModuleType:
    from litmine.store import s3  # noqa: PLC0415 (boto3 is slow to import)

    return s3


class FileStat(NamedTuple):
    """A file's metadata. `size` and `version_tag` identify its content without reading it."""

    location: Location
    size: int
    version_tag: str
    """The ETag on S3, or the modification time in nanoseconds on disk."""
    mtime: float
    """The modification time, in seconds since the epoch."""


@dataclass(frozen=True, order=True, slots=True)
class Location:
    uri: str

    @classmethod
    def from_path(cls, path: PathLike) -> Location:
        if isinstance(path, Location):
            return path
        if not (uri := os.fspath(path)):
            raise LitmineError("A path is an empty string. Use '.' for the current directory.")
        if _URI_WITH_CREDENTIALS.match(uri):
            raise LitmineError(
                "A URI contains credentials, which would be written to manifests and logs. "
                "Use the standard AWS configuration instead, such as ~/.aws/credentials."
            )
        if uri.startswith(_S3_SCHEME):
            return cls(uri.rstrip("/"))
        if "://" in uri:
            raise LitmineError(f"{uri}: only local paths and s3:// URIs are supported.")
        return cls(os.path.abspath(os.path.expanduser(uri)))

    def __str__(self) -> str:
        return self.uri

    def __truediv__(self, name: str) -> Location:
        return Location(f"{self.uri}/{name}")

    @property
    def name(self) -> str:
        return self.uri.rpartition("/")[2]

    @property
    def parent(self) -> Location:
        return Location(self.uri.rpartition("/")[0])

    @property
    def is_remote(self) -> bool:
        return self.uri.startswith(_S3_SCHEME)

    @property
    def _s3_path(self) -> str:
        return self.uri.removeprefix(_S3_SCHEME)

    def relative_to(self, directory: Location) -> str:
        return self.uri.removeprefix(directory.uri.rstrip("/") + "/")

    def stat(self) -> FileStat | None:
        """Return the file's metadata, or None if this is a directory or does not exist."""
        if self.is_remote:
            # A key sorts before every other key that starts with it.
            first_object = next(self._iter_s3_objects(self._s3_path), None)
            return first_object if first_object and first_object.location == self else None
        return _stat_local_file(self.uri)

    def iter_files(self) -> Iterator[FileStat]:
        """Yield every file below this directory in arbitrary order, following symlinks."""
        if self.is_remote:
            yield from self._iter_s3_objects(f"{self._s3_path}/")
            return
        visited_directories = set()
        for directory, subdirectories, names in os.walk(
            self.uri, onerror=_raise_unless_missing, followlinks=True
        ):
            if (real_path := os.path.realpath(directory)) in visited_directories:
                subdirectories.clear()
                continue
            visited_directories.add(real_path)
            for name in names:
                if file_stat := Location(os.path.join(directory, name)).stat():
                    yield file_stat

    def list_child_files(self) -> list[FileStat]:
        """Return the files directly in this directory, including symlinks to files."""
        if self.is_remote:
            return list(self._iter_s3_objects(f"{self._s3_path}/", recursive=False))
        names = os.listdir(self.uri) if os.path.isdir(self.uri) else []
        return [file_stat for name in names if (file_stat := (self / name).stat())]

    def list_regular_files(self) -> list[FileStat]:
        """Return the files below this directory, without symlinks or unreadable directories."""
        if self.is_remote:
            return list(self.iter_files())
        paths = (f"{parent}/{name}" for parent, _, names in os.walk(self.uri) for name in names)
        return [
            file_stat
            for path in paths
            if not os.path.islink(path) and (file_stat := Location(path).stat())
        ]

    def is_symlink(self) -> bool:
        return not self.is_remote and os.path.islink(self.uri)

    @staticmethod
    def _iter_s3_objects(prefix: str, *, recursive: bool = True) -> Iterator[FileStat]:
        objects = _import_s3().iter_objects(prefix, recursive=recursive)
        return (FileStat(Location(_S3_SCHEME + path), *metadata) for path, *metadata in objects)

    def open(self) -> pa.NativeFile:
        """Open for reading, with random access."""
        if self.is_remote:
            return _import_s3().open_object(self._s3_path)
        return pa.OSFile(self.uri)

    def read(self) -> bytes:
        with self.open() as source:
            return cast(bytes, source.read())

    @contextmanager
    def create(self) -> Iterator[BinaryIO]:
        """Open for an atomic write: the file appears when the block exits without an error."""
        with self.create_staging_path() as path:
            with path.open("wb") as sink:
                yield sink
            self.move_from(path)

    @contextmanager
    def create_staging_path(self) -> Iterator[Path]:
        """Yield a hidden temporary path for `move_from` of this location or a sibling."""
        directory = Path(tempfile.gettempdir()) if self.is_remote else Path(self.uri).parent
        directory.mkdir(parents=True, exist_ok=True)
        path = directory / f".{uuid.uuid4().hex}.part"
        try:
            yield path
        finally:
            path.unlink(missing_ok=True)

    def move_from(self, path: Path) -> None:
        """Atomically move the complete local file `path` to this location."""
        if self.is_remote:
            _import_s3().upload_file(path, self._s3_path)
            path.unlink()
        else:
            with path.open("rb") as source:
                os.fsync(source.fileno())
            path.replace(self.uri)

    def write(self, content: bytes | memoryview) -> None:
        with self.create() as sink:
            sink.write(content)

    def read_with_tag(self) -> tuple[bytes, str] | None:
        """Return the content and the tag for `compare_and_swap`, or None if there is no file."""
        if self.is_remote:
            return cast("tuple[bytes, str] | None", _import_s3().get_object(self._s3_path))
        if not os.path.isfile(self.uri):
            return None
        try:
            content = Path(self.uri).read_bytes()
        except FileNotFoundError:  # deleted by a concurrent command
            return None
        return content, compute_checksum(content)

    def compare_and_swap(self, content: bytes, expected_tag: str | None) -> bool:
        """Write `content` atomically if the file still has `expected_tag`, and return success.

        The tag is from `read_with_tag`. None requires that the file does not exist.
        """
        if self.is_remote:
            return bool(_import_s3().put_object_if_match(self._s3_path, content, expected_tag))
        from filelock import FileLock  # noqa: PLC0415 (readers never need it)

        with FileLock(Path(self.uri).with_name(".lock")):
            tagged_content = self.read_with_tag()
            if (tagged_content and tagged_content[1]) != expected_tag:
                return False
            self.write(content)
        return True

    def delete(self) -> None:
        if self.is_remote:
            _import_s3().delete_object(self._s3_path)
        else:
            Path(self.uri).unlink(missing_ok=True)

    def remove_if_empty(self) -> None:
        """Remove this directory if it has no content. S3 has no directories."""
        if not self.is_remote:
            with suppress(OSError):
                os.rmdir(self.uri)


PathLike = str | os.PathLike[str] | Location


def _stat_local_file(path: str) -> FileStat | None:
    """Use one system call, so that a concurrent deletion gives None and no error."""
    try:
        stat_result = os.stat(path)
    except OSError, ValueError:
        return None
    if not S_ISREG(stat_result.st_mode):
        return None
    return FileStat(
        Location(path), stat_result.st_size, str(stat_result.st_mtime_ns), stat_result.st_mtime
    )


def _raise_unless_missing(error: OSError) -> None:
    if not isinstance(error, FileNotFoundError | NotADirectoryError):
        raise error
