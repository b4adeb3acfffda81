"""A temporary directory for large files, which the next run deletes if this process is killed."""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_PREFIX = "litmine-locked-"


@contextmanager
def create_temporary_directory() -> Iterator[Path]:
    """Delete the directories of killed processes, and yield a new one."""
    for directory in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
        with suppress(OSError), _lock_directory(directory, fcntl.LOCK_NB):
            if any(directory.iterdir()):  # an empty one may be new, and not locked yet
                shutil.rmtree(directory)
    with tempfile.TemporaryDirectory(prefix=_PREFIX) as name, _lock_directory(Path(name)):
        yield Path(name)


@contextmanager
def _lock_directory(directory: Path, flags: int = 0) -> Iterator[None]:
    """Hold an exclusive lock, which the system releases when the process ends."""
    descriptor = os.open(directory, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | flags)
        yield
    finally:
        os.close(descriptor)
