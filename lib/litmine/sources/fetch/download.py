"""Resumable HTTP downloads with retries. A file is verified before it is moved to its target."""

import hashlib
import threading
import zipfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

import requests
import tenacity
from filelock import FileLock
from isal import igzip

from litmine.errors import LitmineError
from litmine.sources.streams import CORRUPTION_ERRORS
from litmine.store.blob_store import get_cache_directory
from litmine.store.hashing import compute_fingerprint
from litmine.store.location import Location

_TIMEOUT_SECONDS = 60
_RETRYABLE_STATUS_CODES = {408, 425, 429, 500, 502, 503, 504}


class RemoteFile(NamedTuple):
    url: str
    algorithm: str = ""
    """The hash algorithm of `digest`. If empty, the CRCs of a gzip or zip file are checked."""
    digest: str = ""
    transform: Callable[[Path], bytes] | None = None
    """Maps the path of the verified download to the content that is stored."""


class RemoteFileNotFoundError(LitmineError):
    """The server returned HTTP 404 or 410."""


class _TransientError(Exception):
    """A failure that a retry may resolve."""


class HttpClient:
    def __init__(self, max_attempts: int) -> None:
        self._max_attempts = max_attempts
        self._thread_local = threading.local()

    def _call_with_retries[T](self, url: str, action: Callable[[], T]) -> T:
        """Return `action()`, retrying transient errors with exponential backoff and jitter."""
        transient_errors = (
            _TransientError,
            requests.ConnectionError,
            requests.Timeout,
            requests.exceptions.ChunkedEncodingError,
        )
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(transient_errors),
            wait=tenacity.wait_exponential(0.5, max=60) + tenacity.wait_random(0, 0.25),
            stop=tenacity.stop_after_attempt(self._max_attempts),
            reraise=True,
        )
        try:
            return retrying(action)
        except (_TransientError, requests.RequestException) as error:
            raise LitmineError(f"{url} could not be downloaded: {error}") from error

    def _send_request(self, method: str, url: str, byte_offset: int = 0) -> requests.Response:
        if not hasattr(self._thread_local, "session"):
            self._thread_local.session = requests.Session()
        headers = {"Accept-Encoding": "identity", "User-Agent": "litmine"}
        if byte_offset:
            headers["Range"] = f"bytes={byte_offset}-"
        session: requests.Session = self._thread_local.session
        response = session.request(
            method, url, headers=headers, stream=True, timeout=_TIMEOUT_SECONDS
        )
        if response.status_code in _RETRYABLE_STATUS_CODES:
            response.close()
            raise _TransientError(f"the server returned HTTP {response.status_code}")
        if response.status_code in (requests.codes.not_found, requests.codes.gone):
            response.close()
            raise RemoteFileNotFoundError(
                f"{url} could not be downloaded: the server returned HTTP {response.status_code}"
            )
        if response.status_code != requests.codes.range_not_satisfiable:
            response.raise_for_status()
        return response

    def get_content(self, url: str) -> bytes:
        return self._call_with_retries(url, lambda: self._send_request("GET", url).content)

    def get_headers(self, url: str) -> Mapping[str, str]:
        with self._call_with_retries(url, lambda: self._send_request("HEAD", url)) as response:
            return response.headers

    def download_file(self, remote_file: RemoteFile, target: Location, min_mtime: float = 0) -> int:
        """Download `remote_file` to `target` and return its size in bytes.

        Return 0 if `target` exists and was modified at or after `min_mtime`. After a failure, the
        received bytes stay in a hidden partial file, from which the next attempt resumes.
        """
        directory = (
            get_cache_directory() / "downloads" if target.is_remote else Path(target.uri).parent
        )
        directory.mkdir(parents=True, exist_ok=True)
        fingerprint = compute_fingerprint(remote_file.url, remote_file.digest, target.uri)
        partial_path = directory / f".{fingerprint}.part"

        def attempt_download() -> None:
            with self._send_request(
                "GET", remote_file.url, partial_path.stat().st_size if partial_path.exists() else 0
            ) as response:
                if response.status_code != requests.codes.range_not_satisfiable:
                    with partial_path.open(
                        "ab" if response.status_code == requests.codes.partial else "wb"
                    ) as sink:
                        sink.writelines(response.iter_content(1 << 16))
            if not _has_valid_checksum(partial_path, remote_file):
                partial_path.unlink()
                raise _TransientError(f"its {remote_file.algorithm or 'CRC'} checksum is wrong")

        # Without the lock, concurrent fetches would append to the same partial file.
        with FileLock(lock_path := partial_path.with_suffix(".lock")):
            if (target_stat := target.stat()) and target_stat.mtime >= min_mtime:
                return 0  # a concurrent fetch has downloaded it
            self._call_with_retries(remote_file.url, attempt_download)
            byte_count = partial_path.stat().st_size
            if remote_file.transform:
                target.write(remote_file.transform(partial_path))
                partial_path.unlink()
            else:
                target.move_from(partial_path)
            lock_path.unlink(missing_ok=True)
        return byte_count


def _has_valid_checksum(path: Path, remote_file: RemoteFile) -> bool:
    with path.open("rb") as source:
        if remote_file.algorithm:
            return (
                hashlib.file_digest(source, remote_file.algorithm).hexdigest()
                == remote_file.digest.lower()
            )
        try:
            if remote_file.url.endswith(".zip"):
                return zipfile.ZipFile(source).testzip() is None
            hashlib.file_digest(igzip.open(source), "md5")
        except CORRUPTION_ERRORS:
            return False
        return source.tell() > 0
