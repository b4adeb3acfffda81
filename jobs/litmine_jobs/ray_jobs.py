"""Submit pipelines as Ray jobs. A job's driver runs on the Ray head and starts Spark there.

A submission contains litmine's code and the pipeline, but no environment variables: the job uses
the cluster's own credentials.
"""

import logging
import secrets
import shlex
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import requests
from ray.exceptions import AuthenticationError
from ray.job_submission import JobDetails, JobStatus, JobSubmissionClient

from litmine.errors import LitmineError
from litmine_jobs.environment import override_environment
from litmine_jobs.pipeline import Pipeline
from litmine_jobs.ray_job_api import RetryingSubmissionClient
from litmine_jobs.ray_runtime import build_runtime_env

log = logging.getLogger(__name__)
_PIPELINE_FILE_NAME = "pipeline.json"
_MAX_LISTED_JOBS = 20


class JobError(LitmineError):
    def __init__(self, message: str, status: int | None) -> None:
        super().__init__(message)
        self.exit_status = status if status and status > 0 else 1


class JobClient:
    def __init__(self, client: JobSubmissionClient) -> None:
        self._client = client

    def submit_command(
        self, label: str, pipeline_file: str, arguments: Sequence[str], **runtime_options: str
    ) -> str:
        """Submit `litmine <arguments>` and return the job's name, which starts with `label`.

        `pipeline_file` is recorded in the job's metadata. `runtime_options` extend its runtime env.
        """
        name = f"{label}-{datetime.now(UTC):%Y%m%d-%H%M%S}-{secrets.token_hex(2)}"
        try:
            self._client.submit_job(
                entrypoint=shlex.join(["python", "-m", "litmine_jobs", *arguments]),
                submission_id=name,
                runtime_env=build_runtime_env() | runtime_options,
                metadata={"job_name": name, "litmine": pipeline_file},
            )
        except RuntimeError:
            # After a lost response, Ray rejects the retry because the job exists.
            if all(job.submission_id != name for job in self._list_litmine_jobs()):
                raise
        log.info("Submitted %s: %s/#/jobs/%s", name, self._client.get_address(), name)
        return name

    def submit_pipeline(self, pipeline: Pipeline, stage_selectors: Sequence[str]) -> str:
        if not all(stage.out.startswith("s3://") for stage in pipeline.stages.values()):
            raise LitmineError(
                f"{pipeline.file}: a Ray job must write to object storage, because it runs on the "
                "cluster's file system. Set out, or --out, to an s3:// URI."
            )
        label = "-".join(stage_selectors).replace(" ", "-") or "pipeline"
        # An excluded address defaults to the value in the cluster's own environment.
        excluded_fields = {"ray_address", *(() if pipeline.master else ["master"])}
        with tempfile.TemporaryDirectory(prefix="litmine-") as working_directory:
            Path(working_directory, _PIPELINE_FILE_NAME).write_text(
                pipeline.model_dump_json(exclude=excluded_fields)
            )
            return self.submit_command(
                label, pipeline.file, ["job", _PIPELINE_FILE_NAME], working_dir=working_directory
            )

    def _list_litmine_jobs(self) -> list[JobDetails]:
        """Return the jobs that litmine submitted, sorted by start time."""
        jobs = (job for job in self._client.list_jobs() if "litmine" in (job.metadata or ()))
        return sorted(jobs, key=lambda job: job.start_time)

    def list_statuses(self) -> dict[str, Any]:
        """Return a line of status, duration and pipeline file for each recent job, by name."""

        def format_status(job: JobDetails) -> str:
            seconds = ((job.end_time or time.time() * 1000) - job.start_time) / 1000
            return f"{job.status.value.lower():9} {seconds:7,.0f} s  {job.metadata['litmine']}"

        return {
            job.submission_id: format_status(job)
            for job in self._list_litmine_jobs()[-_MAX_LISTED_JOBS:]
        }

    def get_latest_name(self) -> str:
        if not (jobs := self._list_litmine_jobs()):
            raise LitmineError("No job has been submitted to this cluster.")
        return str(jobs[-1].submission_id)

    def stop_job(self, name: str | None) -> str:
        """Stop job `name`, or the only running job if it is None, and return its name."""
        running_names = [
            job.submission_id for job in self._list_litmine_jobs() if not job.status.is_terminal()
        ]
        if name is None and len(running_names) == 1:
            name = running_names[0]
        if name is None or name not in running_names:
            raise LitmineError(
                f"Specify a running job to stop. Running: {', '.join(running_names) or 'none'}."
            )
        self._client.stop_job(name)
        self._poll_until_terminal(name, lambda _text: None)
        return name

    def follow_log(self, name: str) -> JobDetails:
        """Copy the job's log to stdout until the job terminates."""
        return self._poll_until_terminal(name, lambda log_text: print(log_text, end="", flush=True))

    def wait_for_job(self, name: str) -> None:
        """Follow the job's log, and raise `JobError` with its exit status unless it succeeds."""
        try:
            job = self.follow_log(name)
        except KeyboardInterrupt:
            print(file=sys.stderr)
            raise JobError(f"{name} is still running. `litmine jobs stop` stops it.", 130) from None
        if job.status == JobStatus.STOPPED:
            raise JobError(f"{name} was stopped.", 130)
        if job.status == JobStatus.FAILED:
            # Ray's message ends with the log, whose last entry is a litmine error or a traceback.
            _, litmine_prefix, cause = (job.message or "?").strip().rpartition("\nlitmine: ")
            cause = cause if litmine_prefix else cause.splitlines()[-1]
            raise JobError(f"{name} failed: {cause}", job.driver_exit_code)

    def _poll_until_terminal(self, name: str, on_log_text: Callable[[str], None]) -> JobDetails:
        """Pass new log text to `on_log_text` until the job terminates, and return its details."""
        start_time, log_offset = time.monotonic(), 0
        while True:
            try:
                job = self._client.get_job_info(name)
            except requests.RequestException as error:
                raise LitmineError(
                    f"Ray Jobs at {self._client.get_address()}: {error}\n"
                    f"{name} may still be running. `litmine jobs logs {name}` follows it."
                ) from error
            try:
                log_text = self._client.get_job_logs(name)
            except (requests.RequestException, RuntimeError) as error:
                # The log is on the driver's node, which can fail while the head still responds.
                log_text = ""
                if job.status.is_terminal():
                    log.warning("The end of the log of %s is unavailable: %s", name, error)
            on_log_text(log_text[log_offset:])
            if job.status.is_terminal():
                return job
            log_offset = max(log_offset, len(log_text))
            time.sleep(min(10, 0.5 + (time.monotonic() - start_time) / 200))


@contextmanager
def connect_job_client(address: str) -> Iterator[JobClient]:
    """Yield a client of the Jobs API at `address`, and convert its errors to `LitmineError`."""
    logging.getLogger("ray").setLevel(logging.ERROR)
    try:
        # RAY_API_SERVER_ADDRESS and RAY_ADDRESS take precedence over the client's `address`.
        with override_environment(RAY_API_SERVER_ADDRESS=address):
            yield JobClient(RetryingSubmissionClient(address))
    except AuthenticationError as error:
        raise LitmineError(
            f"Ray at {address} requires a token. Put it in ~/.ray/auth_token or in the file at "
            "RAY_AUTH_TOKEN_PATH, and set RAY_AUTH_MODE=token."
        ) from error
    except (OSError, RuntimeError, ValueError) as error:
        raise LitmineError(
            f"Ray Jobs at {address}: {str(error).strip().splitlines()[0]}"
        ) from error
