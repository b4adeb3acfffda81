"""Route litmine's log messages to stderr, and the engines' output to a log file."""

import logging
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from litmine.progress import redirect_progress_bars
from litmine.store.blob_store import get_cache_directory


@contextmanager
def redirect_engine_output() -> Iterator[None]:
    """Redirect file descriptor 2 to a log file: the JVM and TensorFlow write to it directly."""
    log_path = (
        get_cache_directory() / "logs" / f"{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}.log"
    )
    try:
        log_path.parent.mkdir(parents=True, exist_ok=True)
        log_file = log_path.open("a")
    except OSError:  # a read-only cache directory must not fail the command
        log_file = Path(os.devnull).open("a")  # noqa: SIM115
    with log_file, open(os.dup(2), "w", buffering=1) as terminal:
        litmine_loggers = [*map(logging.getLogger, ("litmine", "litmine_jobs", "litmine_review"))]
        handler = logging.StreamHandler(terminal)
        for logger in litmine_loggers:
            logger.addHandler(handler)
            logger.setLevel(logging.INFO)
            logger.propagate = False
        logging.basicConfig(stream=sys.stderr, format="%(asctime)s %(name)s %(message)s")
        logging.captureWarnings(capture=True)
        os.dup2(log_file.fileno(), 2)
        try:
            with redirect_progress_bars(terminal):
                yield
        finally:
            sys.stderr.flush()
            os.dup2(terminal.fileno(), 2)
            for logger in litmine_loggers:
                logger.removeHandler(handler)
            if log_file.name == str(log_path) and not log_path.stat().st_size:
                log_path.unlink()
