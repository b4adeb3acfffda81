"""Stream a database's interaction file, which may be compressed, archived and very large."""

from collections.abc import Generator, Iterator
from contextlib import closing
from typing import Literal

from litmine.sources.input_discovery import is_visible_file
from litmine.sources.psi_mi import PSI_MI_ROOT_TAG, is_mitab, iter_mitab_rows
from litmine.sources.streams import (
    DecompressedStream,
    is_archive,
    iter_members,
    iter_stream_lines,
    wrap_read_errors,
)
from litmine.store.location import Location, PathLike

_HEAD_BYTES = 1 << 16


def _iter_streams(path: PathLike) -> Generator[DecompressedStream]:
    location = Location.from_path(path)
    for stream in iter_members(location):
        is_data = is_visible_file(stream.name, ()) and "readme" not in stream.name.lower()
        if is_data or not is_archive(location.name):
            yield stream


def detect_interaction_format(path: PathLike) -> Literal["mitab", "psi-mi"] | None:
    """Return the format of the file at `path`, or of an archive's first file, if it is either."""
    with wrap_read_errors(path), closing(_iter_streams(path)) as streams:
        head = next((stream.read(_HEAD_BYTES) for stream in streams), b"")
    if is_mitab(head):
        return "mitab"
    return "psi-mi" if f"<{PSI_MI_ROOT_TAG}".encode() in head else None


def iter_mitab_file_rows(path: PathLike) -> Iterator[list[str]]:
    """Yield the cells of each MITAB row of the file at `path`, or of each file of an archive."""
    with wrap_read_errors(path):
        for stream in _iter_streams(path):
            yield from iter_mitab_rows(iter_stream_lines(stream))
