"""The content-addressed store of an artifact's immutable files.

A file's name contains its checksum, so concurrent or repeated writes cannot corrupt each other, and
corruption is detected on read.
"""

import io
import json
import os
import re
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from litmine.errors import StorageError
from litmine.store.hashing import (
    compute_checksum,
    compute_file_checksum,
    compute_fingerprint,
    compute_stream_checksum,
)
from litmine.store.location import Location
from litmine.store.manifest import File
from litmine.store.ownership import DATA_NAME, DIGEST, TEMPORARY_NAME
from litmine.store.snapshot import Snapshot

DATA_DIRECTORY = "data"
RECORDS_DIRECTORY = "receipts"
RECORD_NAME = re.compile(rf"(?:record|receipt)-{DIGEST}\.json")
"""The name of a completion record in `RECORDS_DIRECTORY`. Version 1 used the second stem."""


def get_cache_directory() -> Path:
    """Return the directory for logs and for local copies of S3 files. It is safe to delete."""
    default = Path(os.getenv("XDG_CACHE_HOME") or Path.home() / ".cache") / "litmine"
    return Path(os.getenv("LITMINE_CACHE") or default)


@dataclass(frozen=True)
class BlobStore:
    root: Location
    snapshot: Snapshot | None = field(default=None, compare=False)
    """Set within a transaction, where a missing file may indicate a concurrent commit."""

    def put_file(
        self, name: str, write: Callable[[Path], object], directory: str = DATA_DIRECTORY
    ) -> File:
        """Call `write` with a temporary path, and store that file under `name` and its checksum."""
        with self._detect_conflict(), (self.root / directory / name).create_staging_path() as path:
            write(path)
            digest, name_path = compute_file_checksum(path), PurePosixPath(name)
            relative_path = f"{directory}/{name_path.stem}-{digest}{name_path.suffix}"
            file = File(path=relative_path, size=path.stat().st_size, checksum=digest)
            (self.root / relative_path).move_from(path)
        return file

    def put_bytes(self, name: str, content: bytes, directory: str = DATA_DIRECTORY) -> File:
        return self.put_file(name, lambda path: path.write_bytes(content), directory)

    def put_json(self, name: str, value: object, indent: int | None = 1) -> File:
        return self.put_bytes(name, json.dumps(value, indent=indent).encode())

    def put_array(self, name: str, array: np.ndarray) -> File:
        def write_array(path: Path) -> None:
            with path.open("wb") as sink:
                np.save(sink, array, allow_pickle=False)

        return self.put_file(name, write_array)

    def put_arrays(self, name: str, arrays: Mapping[str, np.ndarray]) -> File:
        """Store `arrays` as a compressed .npz file, for weights that are loaded in full."""
        np.savez_compressed(buffer := io.BytesIO(), allow_pickle=False, **arrays)
        return self.put_bytes(name, buffer.getvalue())

    def put_table(self, name: str, table: pa.Table, **options: Any) -> File:
        options = {"compression": "zstd", **options}
        return self.put_file(name, lambda path: pq.write_table(table, path, **options))

    def list_data_paths(self) -> set[str]:
        return {
            f"{DATA_DIRECTORY}/{file_stat.location.name}"
            for file_stat in (self.root / DATA_DIRECTORY).list_child_files()
        }

    def iter_record_files(self) -> Iterator[tuple[File, bytes]]:
        """Yield each completion record's file and content, skipping those with a bad checksum."""
        file_stats = (self.root / RECORDS_DIRECTORY).list_child_files()
        locations = sorted(
            file_stat.location
            for file_stat in file_stats
            if RECORD_NAME.fullmatch(file_stat.location.name)
        )
        with ThreadPoolExecutor(16) as pool:
            contents = pool.map(Location.read_with_tag, locations)
            for location, tagged_content in zip(locations, contents, strict=True):
                if (
                    tagged_content
                    and (digest := compute_checksum(tagged_content[0])) in location.name
                ):
                    path = location.relative_to(self.root)
                    yield (
                        File(path=path, size=len(tagged_content[0]), checksum=digest),
                        tagged_content[0],
                    )

    def copy_file(self, file: File, source: BlobStore) -> File:
        """Copy `file` from the blob store `source` into this one."""
        name = PurePosixPath(file.path).name.replace(f"-{file.checksum}", "")
        return self.put_file(name, lambda path: shutil.copyfile(source.get_local_path(file), path))

    def read_bytes(self, file: File) -> bytes:
        with self._wrap_read_errors(file):
            content = (self.root / file.path).read()
        self._verify_checksum(file, compute_checksum(content))
        return content

    def read_json(self, file: File) -> Any:
        return json.loads(self.read_bytes(file))

    def read_arrays(self, file: File) -> dict[str, np.ndarray]:
        return dict(np.load(io.BytesIO(self.read_bytes(file))))

    def read_table(self, file: File, columns: Sequence[str] | None = None) -> pa.Table:
        """Read `columns` (by default all) of a Parquet file.

        The whole file is verified in either case, because Parquet's checksums omit its footer.
        """
        parquet_file = pq.ParquetFile(pa.BufferReader(self.read_bytes(file)))
        return parquet_file.read(columns and list(columns), use_threads=False)

    def memory_map_array(self, file: File) -> np.ndarray:
        path = self.get_local_path(file)
        with self._wrap_read_errors(file):
            array: np.ndarray = np.load(path, mmap_mode="r")
        return array

    def get_local_path(self, file: File) -> Path:
        """Return the path of a verified local copy: the file itself, or a cached S3 download."""
        location = self.root / file.path
        path = self._cache_directory / location.name if location.is_remote else Path(location.uri)
        with self._wrap_read_errors(file):
            if location.is_remote and not (
                path.exists() and compute_file_checksum(path) == file.checksum
            ):
                with location.open() as source, Location.from_path(path).create() as sink:
                    shutil.copyfileobj(source, sink, 1 << 24)
            self._verify_checksum(file, compute_file_checksum(path))
        return path

    @property
    def _cache_directory(self) -> Path:
        return get_cache_directory() / "s3" / compute_fingerprint(self.root.uri)

    def clear_cache(self) -> None:
        """Delete the copies that `get_local_path` downloaded to this machine."""
        if not self.root.is_remote:
            return
        directory = Location.from_path(self._cache_directory)
        for location in (file_stat.location for file_stat in directory.list_child_files()):
            is_copy = DATA_NAME.fullmatch(location.name) or TEMPORARY_NAME.fullmatch(location.name)
            if is_copy and not location.is_symlink():
                location.delete()
        directory.remove_if_empty()

    def verify_file(self, file: File) -> None:
        with self._wrap_read_errors(file), (self.root / file.path).open() as source:
            self._verify_checksum(file, compute_stream_checksum(source))

    @contextmanager
    def _detect_conflict(self) -> Iterator[None]:
        try:
            yield
        except OSError:  # an S3 object that is deleted during a read gives no FileNotFoundError
            if self.snapshot:
                self.snapshot.raise_if_stale()
            raise

    @contextmanager
    def _wrap_read_errors(self, file: File) -> Iterator[None]:
        try:
            with self._detect_conflict():
                yield
        except OSError as error:
            raise StorageError(f"{self.root / file.path} cannot be read: {error}") from error

    def _verify_checksum(self, file: File, actual_checksum: str) -> None:
        if actual_checksum != file.checksum:
            raise StorageError(
                f"{self.root / file.path} is damaged: its checksum differs from the recorded one. "
                "Restore it from a backup, or rebuild the artifact in a new directory."
            )
