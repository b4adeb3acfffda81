"""Distinguish the files that litmine wrote from a user's, before any deletion."""

import re

from litmine.store.hashing import compute_stream_checksum
from litmine.store.location import Location

DIGEST = "[0-9a-f]{32}"
TEMPORARY_NAME = re.compile(rf"\.{DIGEST}\.part")
"""The name of a file from `Location.create_staging_path`. A killed process leaves it behind."""
DATA_NAME = re.compile(
    rf"\w+(?:-contexts)?-(?P<checksum>{DIGEST})"
    r"\.(?:arrow|bin|int32|int64|json|keras|md|npy|npz|parquet|png|safetensors|zst)"
)
"""A name from `BlobStore.put_file`. A user's file can match, so `has_checksum_in_name` decides."""


def has_checksum_in_name(location: Location) -> bool:
    """Return whether the file's name contains the checksum of its content. This reads all of it."""
    if not (match := DATA_NAME.fullmatch(location.name)):
        return False
    try:
        with location.open() as source:
            return compute_stream_checksum(source) == match["checksum"]
    except OSError:  # unreadable, or deleted by a concurrent command
        return False
