"""Pipeline files: each TOML table is a stage, which runs in order unless it is up to date."""

from litmine_jobs.pipeline.loader import read_pipeline
from litmine_jobs.pipeline.runner import Pipeline

__all__ = ["Pipeline", "read_pipeline"]
