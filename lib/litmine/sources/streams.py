"""Size-limited decompression of files and archive members."""

import bz2
import errno
import io
import lzma
import os
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import copy
from typing import IO, Any

import pyarrow as pa
from isal import igzip, isal_zlib

from litmine.errors import InputError, StorageError
from litmine.store.location import Location, PathLike

MAX_COMPRESSION_RATIO = 300
"""A file above this ratio is rejected as a decompression bomb. Typical ratios are 4 to 15."""
MIN_DECOMPRESSION_LIMIT_BYTES = 256 << 20
"""Any file may decompress to this size, whatever its compression ratio."""
MAX_RECORD_BYTES = 128 << 20
ARCHIVE_EXTENSIONS = (".tar", ".zip", ".meca")

_DECOMPRESSORS: dict[str, Callable[[IO[bytes]], Any]] = {
    ".gz": igzip.open,
    ".xz": lzma.open,
    ".bz2": bz2.open,
    ".zst": lambda source: pa.CompressedInputStream(source, "zstd"),
}
_MECA_TRANSFER_FILE = re.compile(r"(?:[^/]*-)?transfer\.xml")
_MECA_AUXILIARY_FILE = re.compile(r"(?:manifest|transfer|directives|reviews)\.xml$|supplements/")
CORRUPTION_ERRORS: tuple[Any, ...] = (
    EOFError,
    OSError,
    lzma.LZMAError,
    zlib.error,
    isal_zlib.error,
    tarfile.TarError,
    zipfile.BadZipFile,
    pa.ArrowInvalid,
    NotImplementedError,  # raised by zipfile for an unsupported compression method
)


def get_suffixes(name: str) -> tuple[str, str]:
    """Return the lowercase (format suffix, compression suffix) of `name`. Either may be empty."""
    extensions = name.rpartition("/")[2].lower().replace(".tgz", ".tar.gz").split(".")[1:]
    compression = (
        f".{extensions.pop()}" if extensions and f".{extensions[-1]}" in _DECOMPRESSORS else ""
    )
    return f".{extensions[-1]}" if extensions else "", compression


def is_archive(name: str) -> bool:
    return get_suffixes(name)[0] in ARCHIVE_EXTENSIONS


class DecompressionLimit:
    """Limits the total decompressed size of one file, summed over its archive members."""

    def __init__(self, compressed_size: int) -> None:
        self.remaining_bytes = max(
            MIN_DECOMPRESSION_LIMIT_BYTES, compressed_size * MAX_COMPRESSION_RATIO
        )

    def consume_bytes(self, byte_count: int) -> None:
        self.remaining_bytes -= byte_count
        if self.remaining_bytes < 0:
            raise InputError(
                f"it decompresses to over {MAX_COMPRESSION_RATIO} times its size, so it may be a "
                "decompression bomb. If you trust it, decompress it first."
            )


class DecompressedStream(io.RawIOBase):
    """A file or archive member, decompressed according to the suffix of `name`."""

    def __init__(self, name: str, source: IO[bytes], limit: DecompressionLimit) -> None:
        self.name = name
        compression = get_suffixes(name)[1]
        self._source = _DECOMPRESSORS[compression](source) if compression else source
        self._limit = limit

    def read(self, size: int = -1) -> bytes:
        content: bytes = self._source.read(size)
        self._limit.consume_bytes(len(content))
        return content

    def readable(self) -> bool:
        return True


def _is_storage_failure(error: Exception) -> bool:
    return getattr(error, "errno", None) in (errno.EIO, errno.ENOSPC, errno.ESTALE)


@contextmanager
def wrap_read_errors(name: object) -> Iterator[None]:
    """Re-raise read errors as InputError or StorageError, with `name` as the message prefix."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}: {error}") from error
    except EOFError as error:
        raise InputError(f"{name}: the file is cut short. Download it again.") from error
    except UnicodeError as error:
        raise InputError(f"{name}: this is not UTF-8 text. Save it as UTF-8.") from error
    except FileNotFoundError as error:
        raise InputError(f"{name}: no such file.") from error
    except CORRUPTION_ERRORS as error:
        if _is_storage_failure(error):  # --skip-damaged must not skip these as corrupt files
            raise StorageError(f"{name} cannot be read: {error}") from error
        raise InputError(f"{name}: the file is damaged or cannot be read ({error}).") from error


@contextmanager
def _open_buffered(location: Location) -> Iterator[tuple[IO[bytes], DecompressionLimit]]:
    if os.path.isdir(location.uri):
        raise InputError("this is a directory. Specify a file in it.")
    with location.open() as source:
        if not source.size():
            raise InputError("the file is empty.")
        # Each read of an S3 object is a request, and decompressors read little at a time.
        buffer_size = min(source.size(), 16 << 20 if location.is_remote else 1 << 20)
        yield io.BufferedReader(source, buffer_size), DecompressionLimit(source.size())


@contextmanager
def open_stream(path: PathLike) -> Iterator[DecompressedStream]:
    """Open `path` for decompressed reading. Read errors in the `with` block name the file."""
    location = Location.from_path(path)
    with wrap_read_errors(location), _open_buffered(location) as (source, limit):
        yield DecompressedStream(location.name, source, limit)


def iter_stream_blocks(stream: DecompressedStream) -> Iterator[bytes]:
    return iter(lambda: stream.read(1 << 22), b"")


def read_all_bytes(stream: DecompressedStream) -> bytes:
    return b"".join(iter_stream_blocks(stream))


def read_all_text(stream: DecompressedStream) -> str:
    return read_all_bytes(stream).decode("utf-8-sig")


def iter_stream_lines(stream: DecompressedStream) -> Iterator[str]:
    """Iterate over the UTF-8 lines of `stream` without loading it into memory."""
    return io.TextIOWrapper(stream, "utf-8-sig")


def read_text(path: PathLike) -> str:
    with open_stream(path) as stream:
        return read_all_text(stream)


def iter_members(location: Location) -> Iterator[DecompressedStream]:
    """Yield each file of the archive at `location` in stored order, or the file itself."""
    with _open_buffered(location) as (source, limit):
        suffix = get_suffixes(location.name)[0]
        if suffix in (".zip", ".meca"):
            yield from _iter_zip_members(source, limit)
        elif suffix == ".tar":
            yield from _iter_tar_members(
                DecompressedStream(location.name, source, copy(limit)), limit
            )
        else:
            yield DecompressedStream(location.name, source, limit)


def _iter_zip_members(source: IO[bytes], limit: DecompressionLimit) -> Iterator[DecompressedStream]:
    with zipfile.ZipFile(source) as archive:
        members = archive.infolist()
        if any(_MECA_TRANSFER_FILE.fullmatch(member.filename) for member in members):
            members = [member for member in members if _is_meca_article(member.filename)]
        for member in members:
            if member.flag_bits & 1:
                raise InputError("the archive is encrypted. Extract it first.")
            if not member.is_dir():
                with archive.open(member) as content:
                    yield DecompressedStream(member.filename, content, limit)


def _is_meca_article(path: str) -> bool:
    """Return whether `path` in a MECA package is JATS, not its PDF, a supplement or metadata."""
    return path.lower().endswith(".xml") and not _MECA_AUXILIARY_FILE.search(path)


def _iter_tar_members(source: Any, limit: DecompressionLimit) -> Iterator[DecompressedStream]:
    with tarfile.open(fileobj=source, mode="r|", bufsize=1 << 16) as archive:
        while member := archive.next():
            # tarfile caches every header, so memory would grow with the member count.
            archive.members.clear()  # type: ignore[attr-defined]
            if member.isfile() and (content := archive.extractfile(member)):
                yield DecompressedStream(member.name, content, limit)
        # tarfile treats a missing or corrupt header as EOF. A complete archive ends in zero blocks.
        if archive.fileobj.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
            raise EOFError
    while source.read(1 << 20):  # the decompressor verifies its checksum only at EOF
        pass
