"""The Spark implementation of the library's `Engine`."""

from litmine_jobs.spark.context import open_application
from litmine_jobs.spark.engine import Spark

__all__ = ["Spark", "open_application"]
