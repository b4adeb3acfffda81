"""Shared benchmark utilities: result rows, and timing and memory measurement of a command."""

import os
import subprocess
import time
from contextlib import contextmanager, suppress
from typing import NamedTuple

import psutil
from threadpoolctl import threadpool_limits

# OPENBLAS_* variables slow a current OpenBLAS, which would bias the comparison against gensim.
ENVIRONMENT = {name: value for name, value in os.environ.items() if "OPENBLAS" not in name}


def _format_number(value):
    return f"{value:,.0f}" if value >= 1000 else f"{value:.4g}"


class ResultRow(NamedTuple):
    measure: str
    value: float
    peer: str = ""
    peer_value: float | None = None
    lower_is_better: bool = False
    """True for measures such as seconds and error counts."""
    as_ratio: bool = True
    """Whether the advantage is shown as a ratio rather than as a difference."""

    def __str__(self):
        cells = [self.measure, _format_number(self.value), self.peer, "", ""]
        if self.peer_value is not None:
            ratio = (
                self.peer_value / self.value
                if self.lower_is_better
                else self.value / self.peer_value
            )
            advantage = f"{ratio:.1f}x" if self.as_ratio else f"{self.value - self.peer_value:+.3f}"
            cells[3:] = _format_number(self.peer_value), advantage
        return f"| {' | '.join(cells)} |"


class CommandMeasurement(NamedTuple):
    seconds: float
    stdout: str
    peak_memory_mb: dict[str, float]
    """Peak RSS in MB by role: `driver` (the command), `jvm`, and `worker` (any other child).

    With a memory limit, `all` is the peak total PSS, which counts shared pages once.
    """


def time_command(*command, memory_limit_mb=None):
    """Run and measure `command`. Kill it if its processes' total PSS exceeds `memory_limit_mb`."""
    start_time = time.perf_counter()
    process = psutil.Popen(
        list(map(str, command)), env=ENVIRONMENT, stdout=subprocess.PIPE, text=True
    )
    peak_memory_mb = dict.fromkeys(["driver", "jvm", "worker", "all"], 0.0)
    while True:
        try:
            stdout, _ = process.communicate(timeout=0.5)
            break
        except subprocess.TimeoutExpired:
            with suppress(psutil.Error):
                for member in (process_tree := [process, *process.children(recursive=True)]):
                    child_role = "jvm" if member.name() == "java" else "worker"
                    role = "driver" if member is process else child_role
                    peak_memory_mb[role] = max(peak_memory_mb[role], member.memory_info().rss / 1e6)
                total_pss_mb = (
                    sum(member.memory_full_info().pss for member in process_tree) / 1e6
                    if memory_limit_mb
                    else 0
                )
                peak_memory_mb["all"] = max(peak_memory_mb["all"], total_pss_mb)
                if memory_limit_mb and total_pss_mb > memory_limit_mb:
                    for member in process_tree:
                        member.kill()
                    raise MemoryError(
                        f"{command} exceeded {memory_limit_mb} MB: {peak_memory_mb}"
                    ) from None
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return CommandMeasurement(time.perf_counter() - start_time, stdout, peak_memory_mb)


@contextmanager
def pin_to_one_core():
    """Restrict the calling thread and every BLAS thread pool to one core."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        with threadpool_limits(1):
            yield
    finally:
        os.sched_setaffinity(0, cores)
