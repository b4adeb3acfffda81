"""A boto3 S3 client that retries transient failures by elapsed time.

botocore's own retries are disabled. They draw on a small quota that a client's threads share, so
concurrent requests exhaust it within the first second of an outage.
"""

import os
import random
import threading
import time
from typing import Any

import boto3
import botocore.exceptions
from botocore.config import Config

from litmine.errors import SettingsError

RETRY_TIMEOUT_SECONDS = 120.0
INITIAL_RETRY_TIMEOUT_SECONDS = 5.0
"""Applies until the endpoint first responds, so that a wrong endpoint fails quickly."""
_BASE_DELAY_SECONDS, _MAX_DELAY_SECONDS = 0.1, 10.0
_CONNECT_TIMEOUT_SECONDS = 10
_TRANSIENT_STATUS_CODES = {408, 429, 500, 502, 503, 504}
_TRANSIENT_ERROR_CODES = {"RequestTimeout", "SlowDown", "ConditionalRequestConflict"}
"""S3 returns the last code while a concurrent write, which may yet fail, is in progress."""
TRANSPORT_ERRORS = (
    botocore.exceptions.ConnectionError,
    botocore.exceptions.HTTPClientError,
    botocore.exceptions.IncompleteReadError,
)


class Backoff:
    """The retry schedule of one request. Create it when the request first fails."""

    def __init__(self) -> None:
        self._start_time, self._failure_count = time.monotonic(), 0

    def compute_delay(self, *, has_responded: bool = True) -> float | None:
        """Count a failure, and return the seconds until the next attempt, or None to stop.

        If AWS_MAX_ATTEMPTS is set, it replaces the timeout.
        """
        self._failure_count += 1
        if max_attempts := _get_max_attempts():
            is_exhausted = self._failure_count >= max_attempts
        else:
            timeout = RETRY_TIMEOUT_SECONDS if has_responded else INITIAL_RETRY_TIMEOUT_SECONDS
            is_exhausted = time.monotonic() - self._start_time >= timeout
        if is_exhausted:
            return None
        delay = min(_BASE_DELAY_SECONDS * 2 ** min(self._failure_count, 16), _MAX_DELAY_SECONDS)
        return random.uniform(delay / 2, delay)


def _get_max_attempts() -> int | None:
    if not (value := os.getenv("AWS_MAX_ATTEMPTS", "").strip()):
        return None
    if not value.isdecimal() or not int(value):
        raise SettingsError(f"AWS_MAX_ATTEMPTS must be a positive integer, not {value!r}.")
    return int(value)


def create_s3_client(config: Config, endpoint_url: str | None = None) -> Any:
    """Return a thread-safe client. Without `endpoint_url`, the AWS configuration determines it."""
    has_responded = threading.Event()

    def compute_retry_delay(
        response: tuple[Any, dict[str, Any]] | None,
        caught_exception: Exception | None,
        request_dict: dict[str, Any],
        **_: Any,
    ) -> float | None:
        """Handle `needs-retry`, which botocore emits after each attempt, per page or part."""
        if response:
            has_responded.set()
            is_transient = (
                response[0].status_code in _TRANSIENT_STATUS_CODES
                or response[1].get("Error", {}).get("Code") in _TRANSIENT_ERROR_CODES
            )
        else:
            is_transient = isinstance(caught_exception, TRANSPORT_ERRORS)
        if not is_transient:
            return None
        backoff: Backoff = request_dict["context"].setdefault("litmine_backoff", Backoff())
        return backoff.compute_delay(has_responded=has_responded.is_set())

    defaults = Config(
        retries={"mode": "standard", "total_max_attempts": 1},
        connect_timeout=_CONNECT_TIMEOUT_SECONDS,
    )
    client = boto3.Session().client("s3", endpoint_url=endpoint_url, config=defaults.merge(config))
    client.meta.events.register("needs-retry.s3", compute_retry_delay)
    return client
