"""S3 retries and endpoints, against a loopback server with fault injection."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest

from litmine.errors import SettingsError, StorageError
from litmine.store import s3, s3_client
from litmine.store.location import Location

CONTENT = b"0123456789"
THREAD_COUNT = 16


class S3RequestHandler(BaseHTTPRequestHandler):
    """Serves `CONTENT` for every key, after one response per entry in `server.faults[path]`."""

    protocol_version = "HTTP/1.1"  # for `Expect: 100-continue`
    disable_nagle_algorithm = True

    def do_GET(self):
        self.rfile.read(int(self.headers["Content-Length"] or 0))
        url = urlsplit(self.path)
        fault = (self.server.faults.get(url.path) or [None]).pop(0)
        self.close_connection = fault in ("disconnect", "truncate")
        if fault == "disconnect":
            return
        status, body = 200, CONTENT if self.command == "GET" else b""
        if isinstance(fault, tuple):
            status, body = fault[0], f"<Error><Code>{fault[1]}</Code></Error>".encode()
        elif "list-type" in url.query:
            body = b"<ListBucketResult/>"
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("ETag", '"1"')
        self.end_headers()
        self.wfile.write(body[:3] if fault == "truncate" else body)

    do_PUT = do_DELETE = do_GET  # noqa: N815

    def log_message(self, *_):
        pass


class S3Server(ThreadingHTTPServer):
    request_queue_size = 4 * THREAD_COUNT


class SimulatedClock(threading.local):
    """A per-thread clock that only `sleep` advances."""

    seconds = 0.0

    def monotonic(self):
        return self.seconds

    def sleep(self, seconds):
        self.seconds += seconds


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    simulated_clock = SimulatedClock()
    monkeypatch.setattr(s3_client, "time", simulated_clock)
    monkeypatch.setattr(s3, "time", simulated_clock)
    monkeypatch.setattr(
        "botocore.endpoint.time", SimpleNamespace(**vars(time) | {"sleep": simulated_clock.sleep})
    )
    s3._get_client.cache_clear()
    yield simulated_clock
    s3._get_client.cache_clear()


@pytest.fixture
def server(monkeypatch):
    with S3Server(("127.0.0.1", 0), S3RequestHandler) as s3_server:
        s3_server.faults = {}
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{s3_server.server_port}")
        threading.Thread(target=s3_server.serve_forever, args=[0.01]).start()
        yield s3_server
        s3_server.shutdown()


def test_concurrent_requests_survive_outage(server):
    """15 retries take under two minutes, but 16 threads would exhaust botocore's retry quota."""
    operations = [
        lambda location: location.read() == CONTENT,
        lambda location: location.read_with_tag() == (CONTENT, '"1"'),
        lambda location: location.compare_and_swap(CONTENT, None),
        lambda location: location.delete() is None,
    ]

    def run_operation(index):
        server.faults[f"/bucket/{index}"] = [(503, "SlowDown"), "disconnect", (500, "Error")] * 5
        return operations[index % len(operations)](Location(f"s3://bucket/{index}"))

    assert Location("s3://bucket/key").stat() is None
    with ThreadPoolExecutor(THREAD_COUNT) as pool:
        assert all(pool.map(run_operation, range(THREAD_COUNT)))
    assert not any(server.faults.values())


def test_concurrent_reads_fail_only_after_retry_timeout(server, clock):
    def measure_retry_seconds(index):
        server.faults[f"/bucket/{index}"], start_time = [(503, "SlowDown")] * 99, clock.seconds
        with pytest.raises(StorageError, match="SlowDown"):
            Location(f"s3://bucket/{index}").read()
        return clock.seconds - start_time

    s3._get_client()
    with ThreadPoolExecutor(THREAD_COUNT) as pool:
        durations = list(pool.map(measure_retry_seconds, range(THREAD_COUNT)))
    assert 120 <= min(durations) <= max(durations) <= 130


def test_listings_uploads_bodies_and_write_conflicts_are_retried(server):
    location = Location("s3://bucket/key")
    server.faults["/bucket"] = [(503, "SlowDown")]
    assert location.stat() is None
    server.faults["/bucket/key"] = ["truncate"] * 2
    assert location.read() == CONTENT
    server.faults["/bucket/key"] = [(409, "ConditionalRequestConflict")]
    assert location.compare_and_swap(b"other content", None)
    server.faults["/bucket/key"] = [(400, "RequestTimeout"), "disconnect"]
    location.write(CONTENT)
    assert not any(server.faults.values())


def test_unresponsive_endpoint_and_permanent_error_fail_early(server, clock):
    server.faults["/bucket/key"] = ["disconnect"] * 99
    with pytest.raises(StorageError):
        Location("s3://bucket/key").read()
    assert 5 <= clock.seconds <= 15
    server.faults["/bucket/key"] = [(403, "AccessDenied")]
    with pytest.raises(StorageError, match="AccessDenied"):
        Location("s3://bucket/key").read()


def test_aws_max_attempts_replaces_retry_timeout(server, monkeypatch):
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "40")
    server.faults["/bucket/key"] = [(503, "SlowDown")] * 41
    with pytest.raises(StorageError):
        Location("s3://bucket/key").read()
    assert len(server.faults["/bucket/key"]) == 1
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "many")
    with pytest.raises(SettingsError, match="AWS_MAX_ATTEMPTS"):
        Location("s3://bucket/key").read()


@pytest.mark.parametrize(
    ("variable", "value", "expected_host"),
    [
        (
            "AWS_ENDPOINT_URL",
            "https://bucket.vpce-1a.s3.us-east-1.vpce.amazonaws.com",
            "bucket.vpce-1a.s3.us-east-1.vpce.amazonaws.com",
        ),
        ("AWS_USE_FIPS_ENDPOINT", "true", "papers.s3-fips.us-east-1.amazonaws.com"),
    ],
)
def test_reads_and_writes_use_same_endpoint(monkeypatch, variable, value, expected_host):
    """Each request is intercepted before it is sent, so no host is contacted."""

    class InterceptedError(Exception):
        pass

    def intercept_request(request, **_):
        raise InterceptedError(urlsplit(request.url).hostname)

    monkeypatch.delenv("AWS_ENDPOINT_URL")
    monkeypatch.setenv(variable, value)
    s3._get_client().meta.events.register("before-send.s3", intercept_request)
    location = Location("s3://papers/key")
    for operation in (location.read, lambda: location.compare_and_swap(CONTENT, None)):
        with pytest.raises(InterceptedError) as raised:
            operation()
        assert raised.value.args == (expected_host,)


def test_open_reads_ranges_of_one_object_version(bucket):
    location, content = Location(f"{bucket}/key"), bytes(range(251)) * 10_000
    with pytest.raises(FileNotFoundError):
        location.open()
    location.write(b"")
    assert location.read() == b""
    location.write(content)
    assert location.read() == content
    with location.open() as source:
        assert source.size() == len(content)
        for offset in (5, (1 << 20) - 5, len(content) - 5, len(content)):
            assert source.read_at(10, offset) == content[offset : offset + 10]
        location.write(content[::-1])
        with pytest.raises(OSError, match="replaced or deleted"):
            source.read_at(10, 2 << 20)
