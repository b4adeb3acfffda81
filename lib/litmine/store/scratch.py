"""The layout of an artifact's `scratch/` directory, and the deletion of litmine's files in it."""

import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from litmine.store.blob_store import BlobStore
from litmine.store.location import FileStat, Location
from litmine.store.ownership import DIGEST, TEMPORARY_NAME, has_checksum_in_name

SCRATCH_DIRECTORY = "scratch"
SPLITS_DIRECTORY = f"{SCRATCH_DIRECTORY}/unpacked"
"""The splits of a corpus's large input files, in a directory for each file."""
TRIALS_DIRECTORY = f"{SCRATCH_DIRECTORY}/trials"
"""The trials of a search. Each one is a separate artifact."""

_TEMPORARY_PATTERN = TEMPORARY_NAME.pattern
_BUILD_SPEC_DIRECTORY = rf"(?:{TRIALS_DIRECTORY}/{DIGEST}/)?{SCRATCH_DIRECTORY}/{DIGEST}"
_SPLIT_DIRECTORY = rf"{SPLITS_DIRECTORY}/[0-9a-f]{{16}}"
_TRIAL_DIRECTORY = rf"{TRIALS_DIRECTORY}/{DIGEST}"
_DIRECTORY = rf"(?:{_BUILD_SPEC_DIRECTORY}|{_SPLIT_DIRECTORY}|{_TRIAL_DIRECTORY})"
_RESERVED_PATH = re.compile(
    rf"{_BUILD_SPEC_DIRECTORY}/(?:checkpoint|member[0-9]+)\.npz"
    rf"|{_SPLIT_DIRECTORY}/pieces\.json"
    rf"|{_TRIAL_DIRECTORY}/(?:manifest\.json|\.litmine|\.lock)"
    rf"|{_DIRECTORY}/(?:data/)?{_TEMPORARY_PATTERN}"
    # These grow with the corpus, so a commit cannot afford to read them for their checksums.
    rf"|{_DIRECTORY}/data/(?:ids|pairs|cooccurrence|piece|vectors|ngrams)-{DIGEST}"
    r"\.(?:int32|int64|bin|arrow|npy)"
)
"""Paths, relative to the artifact, that identify a file as litmine's without reading it."""
_DATA_PATH = re.compile(rf"{_DIRECTORY}/data/[^/]+")


def list_scratch_files(
    root: Location, prefixes: Sequence[str] = (SCRATCH_DIRECTORY,)
) -> list[FileStat]:
    """Return litmine's files below the directories `prefixes` of the artifact at `root`."""
    directories = tuple(f"{prefix}/" for prefix in prefixes)

    def is_selected(file_stat: FileStat) -> bool:
        path = file_stat.location.relative_to(root)
        return path.startswith(directories) and bool(
            _RESERVED_PATH.fullmatch(path)
            or (_DATA_PATH.fullmatch(path) and has_checksum_in_name(file_stat.location))
        )

    return list(filter(is_selected, (root / SCRATCH_DIRECTORY).list_regular_files()))


def delete_scratch_files(root: Location, prefixes: Sequence[str]) -> None:
    """Delete `list_scratch_files(root, prefixes)`, and this machine's cached copies."""
    locations = [file_stat.location for file_stat in list_scratch_files(root, prefixes)]
    # An index or manifest is deleted before the files that it lists, in case of an interruption.
    indexes = {location for location in locations if location.name.endswith(".json")}
    with ThreadPoolExecutor(16) as pool:
        for batch in (indexes, set(locations) - indexes):
            list(pool.map(Location.delete, batch))
    remove_empty_directories(root, locations)
    blob_store_roots = {
        location.parent.parent for location in locations if location.parent.name == "data"
    }
    for directory in blob_store_roots.union(root / prefix for prefix in prefixes):
        BlobStore(directory).clear_cache()


def remove_empty_directories(root: Location, deleted: Sequence[Location]) -> None:
    """Remove the directories below `scratch/` that deleting the files `deleted` left empty."""
    for directory in {location.parent for location in deleted}:
        while directory.relative_to(root).startswith(f"{SCRATCH_DIRECTORY}/"):
            if re.fullmatch(_TRIAL_DIRECTORY, directory.relative_to(root)):
                (
                    directory / SCRATCH_DIRECTORY
                ).remove_if_empty()  # the trial's own commit emptied it
            directory.remove_if_empty()
            directory = directory.parent  # noqa: PLW2901
