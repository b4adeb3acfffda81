"""Expansion of INPUT arguments to files, ordered so that later records override earlier ones."""

import fnmatch
import glob
import logging
import re
from collections import Counter, defaultdict
from collections.abc import Generator, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from litmine.errors import InputError
from litmine.sources.source_table import SourceFile, SourceTable
from litmine.sources.streams import ARCHIVE_EXTENSIONS, get_suffixes
from litmine.store.artifact import KIND_MARKER, MANIFEST
from litmine.store.hashing import compute_key64
from litmine.store.location import Location, PathLike

log = logging.getLogger(__name__)

LITERATURE_EXTENSIONS = (
    ".xml",
    ".nxml",
    ".txt",
    ".tsv",
    ".csv",
    ".nbib",
    ".ris",
    ".json",
    ".jsonl",
    ".pubtator",
    ".pdf",
    ".xlsx",
    ".tab",
    ".ciw",
    ".enw",
)
_NCBI_FILE_NAME = re.compile(r"(?:pubmed|medline)([0-9]{2})n([0-9]{4})\.xml(?:\.gz)?$")
_MAX_LOGGED_FILES = 5
_WILDCARD = re.compile(r"[*?[]")
_BASELINE_MARKER_NAME = re.compile(r"pubmed([0-9]{2})\.complete")


class DiscoveredInputs(NamedTuple):
    sources: SourceTable
    """In read order: a record overrides those from earlier files."""
    skipped: Counter[str]


def is_literature_file(path: str) -> bool:
    return is_visible_file(path, (*LITERATURE_EXTENSIONS, *ARCHIVE_EXTENSIONS))


def is_visible_file(path: str, extensions: Sequence[str]) -> bool:
    """Return whether `path` is not hidden and has one of `extensions` (any, if that is empty)."""
    is_hidden = any(
        (component.startswith((".", "~$")) and component.strip(".")) or component == "__MACOSX"
        for component in path.split("/")
    )
    return not is_hidden and (not extensions or get_suffixes(path)[0] in extensions)


def find_files(arguments: Sequence[PathLike], extensions: Sequence[str] = ()) -> list[Location]:
    """Expand `arguments` to unique gold data files.

    `extensions` filters the files in directories and glob matches, but not explicit file paths.
    """
    locations: list[Location] = []
    for argument in arguments:
        entries = _expand_argument(Location.from_path(argument))
        matches = [
            source.location
            for source, path in entries
            if source.is_explicit or is_visible_file(path, extensions)
        ]
        if not matches:
            raise InputError(
                f"{argument}: no such file, and no directory or pattern with "
                f"{' or '.join(extensions) or 'any'} files."
            )
        locations += matches
    return list(dict.fromkeys(locations))


def parse_ncbi_file_number(name: str) -> tuple[int, int] | None:
    """Return (two-digit year, serial number) for a name like `pubmed26n1335.xml.gz`, or None."""
    return (int(match[1]), int(match[2])) if (match := _NCBI_FILE_NAME.search(name)) else None


def get_baseline_marker_name(year: int) -> str:
    """Return the name of the marker file that declares the baseline of `year` complete."""
    return f"pubmed{year:02d}.complete"


def find_inputs(arguments: Sequence[PathLike]) -> DiscoveredInputs:
    """Expand `arguments` to literature files, omitting superseded PubMed baselines."""
    skipped, marked_years = Counter[str](), set[int]()

    def iter_literature_files(argument: PathLike) -> Iterator[SourceFile]:
        has_match = False
        for source, relative_path in _expand_argument(Location.from_path(argument)):
            if source.is_explicit or is_literature_file(relative_path):
                yield source
                has_match = True
            elif marker := _BASELINE_MARKER_NAME.fullmatch(source.location.name):
                marked_years.add(int(marker[1]))
            else:
                skipped["other_extension"] += 1
                if skipped["other_extension"] <= _MAX_LOGGED_FILES and is_visible_file(
                    relative_path, ()
                ):
                    log.info("Skipped %s: not a literature file extension.", source.location)
        if not has_match:
            raise InputError(
                f"{argument}: no such file, and no directory or pattern with literature files "
                f"({', '.join(LITERATURE_EXTENSIONS)}; compressed or in .tar or .zip archives)."
            )

    sources = SourceTable.from_files(
        source for argument in arguments for source in iter_literature_files(argument)
    )
    # Keep only the last occurrence of a duplicate file.
    uri_hashes = np.fromiter((compute_key64(source.location.uri) for source in sources), np.int64)
    sources = sources.select_rows(
        np.sort(len(sources) - 1 - np.unique(uri_hashes[::-1], return_index=True)[1])
    )
    ordered_sources = sources.select_rows(_order_ncbi_files(sources, marked_years))
    skipped["replaced_by_new_baseline"] = len(sources) - len(ordered_sources)
    return DiscoveredInputs(ordered_sources, +skipped)


def _expand_argument(location: Location) -> Iterator[tuple[SourceFile, str]]:
    """Yield each file that `location` matches, sorted by path, with its relative path."""
    if entry := location.stat():
        yield SourceFile(*entry[:3], is_explicit=True), ""
    elif not (yield from _walk_directory(location)) and _WILDCARD.search(location.uri):
        for match in _expand_glob(location):
            if entry := match.stat():
                yield SourceFile(*entry[:3], is_explicit=False), match.name
            else:
                yield from _walk_directory(match)


def _walk_directory(directory: Location) -> Generator[tuple[SourceFile, str], None, bool]:
    """Yield the files under `directory` and their relative paths, excluding artifact files.

    Return whether `directory` contains any file, excluded or not.
    """
    sources = SourceTable.from_files(
        SourceFile(*entry[:3], is_explicit=False) for entry in directory.iter_files()
    ).sort_by_uri()
    excluded_prefixes: tuple[str, ...] = ()
    for marker, *_ in sources.select_rows(
        sources.find_matching_rows(f"/{re.escape(KIND_MARKER)}$")
    ):
        root = marker.uri.removesuffix(KIND_MARKER)
        excluded_prefixes += (
            (root + MANIFEST, root + "versions/") if marker.read() == b"mirror" else (root,)
        )
    for source in sources:
        if not source.location.uri.startswith(excluded_prefixes):
            yield source, source.location.relative_to(directory)
    return bool(sources)


def _expand_glob(pattern: Location) -> list[Location]:
    if not pattern.is_remote:
        return sorted(map(Location, glob.glob(pattern.uri, recursive=True)))
    base_directory = Location(_WILDCARD.split(pattern.uri)[0].rpartition("/")[0])
    relative_pattern = pattern.relative_to(base_directory)
    depth, matches = relative_pattern.count("/") + 1, set()
    for entry in base_directory.iter_files():
        components = entry.location.relative_to(base_directory).split("/")
        candidate = "/".join(components if "**" in relative_pattern else components[:depth])
        if fnmatch.fnmatchcase(candidate, relative_pattern.replace("**/", "*")):
            matches.add(base_directory / candidate)
    return sorted(matches)


def _order_ncbi_files(sources: SourceTable, marked_years: set[int]) -> np.ndarray:
    """Return the row indices of `sources` to read, in order, without superseded NCBI files.

    NCBI files are sorted among themselves by (year, serial number). Other files keep their index.
    """
    ncbi_rows = sources.find_matching_rows(_NCBI_FILE_NAME.pattern)
    ncbi_files = [
        (file_number, row, location.uri.endswith(f"updatefiles/{location.name}"))
        for row, (location, *_) in zip(
            ncbi_rows.tolist(), sources.select_rows(ncbi_rows), strict=True
        )
        if (file_number := parse_ncbi_file_number(location.name))
    ]
    min_year = _find_latest_complete_baseline_year(
        [(file_number, is_update) for file_number, _, is_update in ncbi_files], marked_years
    )
    rows = np.arange(len(sources))
    rows[ncbi_rows] = [row if year >= min_year else -1 for (year, _), row, _ in sorted(ncbi_files)]
    return rows[rows >= 0]


def _find_latest_complete_baseline_year(
    files: list[tuple[tuple[int, int], bool]], marked_years: set[int]
) -> int:
    """Return the year of the latest complete baseline, or 0 if there is none.

    Each item of `files` is ((year, serial number), is an update file). A complete baseline replaces
    all files of earlier years, whereas an incomplete one only overrides their records.

    File names do not give a baseline's length. It is complete if its serial numbers have no gap,
    and either its year is in `marked_years` or the numbers continue in that year's `updatefiles`.
    """
    baselines, updates = defaultdict[int, set[int]](set), defaultdict[int, set[int]](set)
    for (year, serial), is_update in files:
        (updates if is_update else baselines)[year].add(serial)
    complete_years = (
        year
        for year, serials in baselines.items()
        if serials == set(range(1, len(serials) + 1))
        and (year in marked_years or len(serials) + 1 in updates[year])
    )
    return max(complete_years, default=0)
