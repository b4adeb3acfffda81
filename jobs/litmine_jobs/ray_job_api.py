"""Ray's Jobs API client, with the timeouts and retries that it lacks."""

import logging
from typing import Any

import requests
import tenacity
from ray.job_submission import JobSubmissionClient

log = logging.getLogger(__name__)
REQUEST_TIMEOUT_SECONDS = 60.0
UPLOAD_TIMEOUT_SECONDS = 600.0
RETRY_TIMEOUT_SECONDS = 300.0
SHORT_RETRY_TIMEOUT_SECONDS = 10.0
"""For the first request, whose address may be wrong, and for logs, which are not essential."""
RETRY_DELAY_SECONDS = 2.0
_TRANSIENT_CLIENT_STATUS_CODES = {408, 429}


class RetryingSubmissionClient(JobSubmissionClient):
    """Retries connection failures, timeouts and HTTP 5xx, then raises a `RequestException`."""

    _has_connected = False

    def _do_request(self, method: str, endpoint: str, **options: Any) -> requests.Response:
        """Override the method through which Ray's client sends every request."""
        send_request = super()._do_request
        timeout = UPLOAD_TIMEOUT_SECONDS if options.get("data") else REQUEST_TIMEOUT_SECONDS
        is_essential = self._has_connected and not endpoint.endswith("/logs")
        retry_timeout = RETRY_TIMEOUT_SECONDS if is_essential else SHORT_RETRY_TIMEOUT_SECONDS

        def attempt_request() -> requests.Response:
            response: requests.Response = send_request(method, endpoint, timeout=timeout, **options)
            if (
                response.status_code >= requests.codes.server_error
                or response.status_code in _TRANSIENT_CLIENT_STATUS_CODES
            ):
                # The body of an HTTP 500 is a traceback, whose last line is the cause.
                cause = response.text.strip().rpartition("\n")[2][:200]
                raise requests.HTTPError(f"HTTP {response.status_code} for {endpoint}: {cause}")
            return response

        def log_first_failure(state: tenacity.RetryCallState) -> None:
            if is_essential and state.attempt_number == 1:
                log.warning("Ray's Jobs API is unavailable. Retrying for %.0f s.", retry_timeout)

        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(
                requests.RequestException if self._has_connected else requests.HTTPError
            ),
            wait=tenacity.wait_fixed(RETRY_DELAY_SECONDS),
            stop=tenacity.stop_after_delay(retry_timeout),
            before_sleep=log_first_failure,
            reraise=True,
        )
        response = retrying(attempt_request)
        self._has_connected = True
        return response
