"""An artifact's log: numbered, immutable entries that writers add without replacing the manifest.

An entry is created by a conditional write, so concurrent writers agree on one order. Entries are
never deleted, because a writer that had not seen a deleted entry would reuse its number.
"""

from collections.abc import Iterator
from itertools import count

from litmine.store.location import Location

LOG_DIRECTORY = "log"
LOG_LENGTH_KEY = "log_length"
"""The key of `Manifest.state` that holds the number of entries that the version includes."""


def _get_entry_location(root: Location, entry_index: int) -> Location:
    return root / LOG_DIRECTORY / f"{entry_index:012d}.jsonl"


def iter_log_entries(root: Location, start_index: int) -> Iterator[bytes]:
    """Yield the content of each entry from `start_index` to the end of the log."""
    for entry_index in count(start_index):
        if (tagged_content := _get_entry_location(root, entry_index).read_with_tag()) is None:
            return
        yield tagged_content[0]


def write_log_entry(root: Location, entry_index: int, content: bytes) -> bool:
    """Create the entry durably. Return False if a concurrent writer has created it."""
    return _get_entry_location(root, entry_index).compare_and_swap(content, None)
