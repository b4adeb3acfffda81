"""Start Spark locally on loopback, or connect to a cluster and upload litmine's code."""

import logging
import os
import re
import shutil
import socket
import sys
import tarfile
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from pathlib import Path
from threading import Thread
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from litmine.errors import LitmineError
from litmine_jobs.cluster_settings import PACKAGE_DIRECTORIES

if TYPE_CHECKING:
    from pyspark import SparkContext

log = logging.getLogger(__name__)
_MAX_TASK_ATTEMPTS = 3
_LOOPBACK_CONF = {
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    # The JVM only forwards tasks to Python, and starts faster with the C1 compiler and serial GC.
    "spark.driver.defaultJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
    "spark.executor.defaultJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
}


class SparkApplication(ExitStack):
    """A Spark application that starts lazily, and stops when its context exits."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self._name = name
        self._context: SparkContext | None = None

    def get_context(self, master: str) -> SparkContext:
        if self._context is None:
            start_time = time.perf_counter()
            archive_directory = Path(
                self.enter_context(tempfile.TemporaryDirectory(prefix="litmine-"))
            )
            self._context = _start_context(master, f"litmine {self._name}".strip())
            self.callback(_stop_context, self._context)
            if not master.startswith("local"):
                _upload_packages(self._context, archive_directory)
            log.info("Spark started in %.1f s", time.perf_counter() - start_time)
        return self._context


_shared_application: ContextVar[SparkApplication | None] = ContextVar(
    "shared_application", default=None
)


@contextmanager
def open_application(name: str, *, shared: bool = True) -> Iterator[SparkApplication]:
    """Yield the application that an enclosing block shares, or else a new one.

    With `shared`, nested blocks reuse the new application.
    """
    if enclosing_application := _shared_application.get():
        yield enclosing_application
        return
    with SparkApplication(name) as application:
        token = _shared_application.set(application if shared else None)
        try:
            yield application
        finally:
            _shared_application.reset(token)


def _start_context(master: str, name: str) -> SparkContext:
    from py4j.protocol import Py4JError  # noqa: PLC0415
    from pyspark import SparkConf, SparkContext  # noqa: PLC0415 (slow to import)
    from pyspark.errors import PySparkException  # noqa: PLC0415

    if not (shutil.which("java") or Path(os.getenv("JAVA_HOME", ""), "bin", "java").is_file()):
        raise LitmineError(
            "Spark requires Java 17 or later, and none was found. Install it (on Debian: apt-get "
            "install default-jre-headless) or set JAVA_HOME."
        )
    conf = {
        "spark.app.name": name,
        "spark.ui.showConsoleProgress": "false",
        # Each task reserves one core.
        "spark.executorEnv.OPENBLAS_NUM_THREADS": "1",
    }
    if local_match := re.fullmatch(r"local(?:\[(\*|\d+)(,\s*\d+)?\])?", master):
        # By default, local mode does not retry a task whose worker process dies.
        master = f"local[{local_match[1] or 1}{local_match[2] or f',{_MAX_TASK_ATTEMPTS}'}]"
        conf["spark.ui.enabled"] = "false"
        conf["spark.python.daemon.module"] = "litmine_jobs.spark_daemon"
    elif master.startswith("spark://") and "," not in master:
        _check_master_reachable(master)
    if local_match or master.startswith(("spark://127.", "spark://localhost:")):
        conf |= _LOOPBACK_CONF
        os.environ["SPARK_LOCAL_IP"] = os.environ["SPARK_LOCAL_HOSTNAME"] = "127.0.0.1"
    if local_match or "PYSPARK_PYTHON" not in os.environ:
        os.environ["PYSPARK_PYTHON"] = os.environ["PYSPARK_DRIVER_PYTHON"] = sys.executable
    try:
        return SparkContext(conf=SparkConf().setMaster(master).setAll(list(conf.items())))
    except (PySparkException, Py4JError) as error:
        reason = getattr(error, "java_exception", error)
        raise LitmineError(f"Spark did not start with master '{master}': {reason}") from error


def _stop_context(context: SparkContext) -> None:
    """Stop `context`, without waiting the second that its accumulator server takes to poll."""
    server, context._accumulatorServer = context._accumulatorServer, None  # type: ignore[assignment]
    context.stop()
    Thread(target=server.shutdown, daemon=True).start()


def _check_master_reachable(master: str) -> None:
    """Fail fast if `master` is unreachable. Spark takes a minute, and reports another cause."""
    try:
        address = urlsplit(master)
        socket.create_connection((address.hostname, address.port or 0), timeout=20).close()
    except (OSError, ValueError) as error:
        raise LitmineError(f"Cannot connect to the Spark master at {master}: {error}") from error


def _upload_packages(context: SparkContext, archive_directory: Path) -> None:
    """Upload the packages. Executors extract them ahead of any installed litmine in `sys.path`."""
    for package in PACKAGE_DIRECTORIES:
        with tarfile.open(path := archive_directory / f"{package.name}.tar", "w") as archive:
            for member in package.iterdir():
                archive.add(member, member.name)
        context.addArchive(f"{path.as_uri()}#{package.name}")
