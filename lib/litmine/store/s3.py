"""S3 operations. pyarrow reads through the same boto3 client as every other request.

Reads and writes therefore share one endpoint, one set of credentials and one retry policy.
"""

import errno
import io
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import pyarrow as pa
from boto3.exceptions import Boto3Error
from boto3.s3.transfer import TransferConfig
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from litmine.errors import StorageError
from litmine.store.s3_client import TRANSPORT_ERRORS, Backoff, create_s3_client

_PRECONDITION_ERROR_CODES = {"PreconditionFailed", "NoSuchKey"}
_PREFETCH_BYTES = 1 << 20
"""Opening an object reads this many bytes, so a small object takes one request."""


@cache
def _get_client() -> Any:
    # Some S3-compatible servers send the whole object's checksum with a byte range.
    return create_s3_client(
        Config(max_pool_connections=32, response_checksum_validation="when_required")
    )


@contextmanager
def _wrap_request(path: str) -> Iterator[tuple[str, str]]:
    """Yield the bucket and key of `path`, and convert boto3's errors to `StorageError`."""
    bucket, _, key = path.partition("/")
    try:
        yield bucket, key
    except (Boto3Error, BotoCoreError, ClientError) as error:
        raise StorageError(
            f"s3://{path}: {error} Check the bucket, the AWS credentials and AWS_ENDPOINT_URL."
        ) from error


def _get_error_code(error: BaseException) -> str | None:
    return error.response["Error"]["Code"] if isinstance(error, ClientError) else None


def _download_object(bucket: str, key: str, **options: str) -> tuple[bytes, dict[str, Any]]:
    """Return the body and response of a GET. Retry the body, which the client does not cover."""
    backoff = None
    while True:
        response = _get_client().get_object(Bucket=bucket, Key=key, **options)
        try:
            return response["Body"].read(), response
        except TRANSPORT_ERRORS:
            backoff = backoff or Backoff()
            if (delay := backoff.compute_delay()) is None:
                raise
            time.sleep(delay)


class _ObjectReader(io.RawIOBase):
    """Random access to one version of an object.

    A missing or replaced object raises `OSError`. Other failures raise `StorageError`, which
    readers such as zipfile cannot mistake for a corrupt file.
    """

    def __init__(self, path: str) -> None:
        self._path, self._position = path, 0
        self._head, response = self._download_range(0, _PREFETCH_BYTES)
        self._etag = response.get("ETag", "")
        self._size = int(response.get("ContentRange", "").rpartition("/")[2] or len(self._head))

    def _download_range(
        self, start: int, stop: int, **options: str
    ) -> tuple[bytes, dict[str, Any]]:
        with _wrap_request(self._path) as (bucket, key):
            try:
                return _download_object(bucket, key, Range=f"bytes={start}-{stop - 1}", **options)
            except ClientError as error:
                error_code, uri = _get_error_code(error), f"s3://{self._path}"
                if start == 0 and error_code == "InvalidRange":  # the object is empty
                    return b"", {}
                if start == 0 and error_code == "NoSuchKey":
                    raise FileNotFoundError(errno.ENOENT, "No such object", uri) from error
                if error_code in {*_PRECONDITION_ERROR_CODES, "InvalidRange"}:
                    message = "The object was replaced or deleted during the read"
                    raise OSError(errno.ESTALE, message, uri) from error
                raise

    def read(self, size: int = -1) -> bytes:
        stop = self._size if size < 0 else min(self._position + size, self._size)
        content = self._head[self._position : stop]
        if (start := self._position + len(content)) < stop:
            content += self._download_range(start, stop, IfMatch=self._etag)[0]
        self._position += len(content)
        return content

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True


def open_object(path: str) -> pa.NativeFile:
    return pa.PythonFile(_ObjectReader(path), mode="r")


def iter_objects(prefix: str, *, recursive: bool = True) -> Iterator[tuple[str, int, str, float]]:
    """Yield the path, size, ETag and modification time of each object that starts with `prefix`."""
    options = {} if recursive else {"Delimiter": "/"}
    with _wrap_request(prefix) as (bucket, key):
        paginator = _get_client().get_paginator("list_objects_v2")
        for page in paginator.paginate(Bucket=bucket, Prefix=key, **options):
            for item in page.get("Contents", ()):
                if not item["Key"].endswith("/"):
                    modified = item["LastModified"].timestamp()
                    yield f"{bucket}/{item['Key']}", item["Size"], item["ETag"], modified


def get_object(path: str) -> tuple[bytes, str] | None:
    """Return an object's bytes and ETag, or None if it does not exist."""
    with _wrap_request(path) as (bucket, key):
        try:
            content, response = _download_object(bucket, key)
        except ClientError as error:
            if _get_error_code(error) != "NoSuchKey":
                raise
            return None
        return content, response["ETag"]


def put_object_if_match(path: str, content: bytes, etag: str | None) -> bool:
    """Write `content` if the object has `etag` (None: if it is absent), and return success."""
    condition = {"IfNoneMatch": "*"} if etag is None else {"IfMatch": etag}
    with _wrap_request(path) as (bucket, key):
        try:
            _get_client().put_object(Bucket=bucket, Key=key, Body=content, **condition)
        except ClientError as error:
            if _get_error_code(error) not in _PRECONDITION_ERROR_CODES:
                raise
            # After a lost response, a retry fails the precondition if the first attempt succeeded.
            tagged_content = get_object(path)
            return tagged_content is not None and tagged_content[0] == content
    return True


def upload_file(source: Path, path: str) -> None:
    config = TransferConfig(preferred_transfer_client="classic")  # CRT has its own retry policy
    with _wrap_request(path) as (bucket, key):
        _get_client().upload_file(str(source), bucket, key, Config=config)


def delete_object(path: str) -> None:
    with _wrap_request(path) as (bucket, key):
        _get_client().delete_object(Bucket=bucket, Key=key)
