"""The `litmine` command."""

from litmine_jobs.cli.app import main

__all__ = ["main"]
