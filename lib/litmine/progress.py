"""Progress reporting: a bar on a terminal, or periodic log lines otherwise."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple, Protocol, TextIO

log = logging.getLogger(__name__)
_LOG_INTERVAL_SECONDS, _SAMPLE_INTERVAL_SECONDS = 20, 10
_output_stream: ContextVar[TextIO | None] = ContextVar("stream", default=None)


@contextmanager
def redirect_progress_bars(stream: TextIO) -> Iterator[None]:
    """Draw progress bars on `stream`, for a caller that has redirected stderr."""
    token = _output_stream.set(stream)
    try:
        yield
    finally:
        _output_stream.reset(token)


class ProgressSample(NamedTuple):
    unit: str
    completed_fraction: float
    rate: float
    """In `unit` per second, since the start of the step."""
    loss: float | None


_listeners: set[Callable[[ProgressSample], None]] = set()


def add_progress_listener(listener: Callable[[ProgressSample], None]) -> None:
    """Call `listener` every `_SAMPLE_INTERVAL_SECONDS` of each step, and when a step completes."""
    _listeners.add(listener)


class ProgressCallback(Protocol):
    def __call__(self, amount: float = 1, loss: float | None = None) -> None: ...


@contextmanager
def track_progress(label: str, total: float, unit: str) -> Iterator[ProgressCallback]:
    """Yield a callback that advances a bar towards `total`, measured in `unit`.

    The bar shows the rate, and the `loss` if the callback receives one.
    """
    from rich.console import Console  # noqa: PLC0415 (slow to import)
    from rich.progress import Progress, TextColumn  # noqa: PLC0415

    columns = [*Progress.get_default_columns(), TextColumn("{task.fields[status]}")]
    console = Console(file=_output_stream.get() or sys.stderr)
    start_time = last_log_time = last_sample_time = time.perf_counter()
    with Progress(
        *columns,
        console=console,
        transient=True,
        disable=not console.file.isatty(),
        redirect_stdout=False,
        redirect_stderr=False,
    ) as bar:
        task_id = bar.add_task(label, total=total, status="")

        def advance_bar(amount: float = 1, loss: float | None = None) -> None:
            nonlocal last_log_time, last_sample_time
            completed, now = bar.tasks[0].completed + amount, time.perf_counter()
            rate = completed / (now - start_time)
            status = f"{rate:,.{0 if rate > 10 else 2}f} {unit}/s"
            status += "" if loss is None else f"  loss {loss:.4f}"
            bar.update(task_id, advance=amount, status=status)
            if bar.disable and now - last_log_time > _LOG_INTERVAL_SECONDS:
                log.info("%s: %.0f%%  %s", label, bar.tasks[0].percentage, status)
                last_log_time = now
            if bar.finished or now - last_sample_time > _SAMPLE_INTERVAL_SECONDS:
                for listener in _listeners:
                    listener(ProgressSample(unit, bar.tasks[0].percentage / 100, rate, loss))
                last_sample_time = now

        yield advance_bar
