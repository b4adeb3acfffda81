"""The Ray job client, against a loopback Jobs API with fault injection."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import ray

from litmine.errors import LitmineError
from litmine_jobs import ray_job_api, ray_jobs


class JobsRequestHandler(BaseHTTPRequestHandler):
    """Serves one job. Each request consumes one entry of `server.faults[route]`."""

    def do_GET(self):
        server, status = self.server, 200
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "{}")
        route = self.path.rstrip("/").rpartition("/")[2].replace(server.job_name, "job")
        fault = (server.faults.get(route) or [None]).pop(0)
        job = {
            "type": "SUBMISSION",
            "submission_id": server.job_name,
            "status": "SUCCEEDED",
            "entrypoint": "true",
            "start_time": 0,
            "metadata": {"litmine": "a.toml"},
        }
        body = {
            "version": {"ray_version": ray.__version__},
            "jobs": [job],
            "job": job,
            "logs": {"logs": "last line\n"},
        }[route]
        if request:
            status = 400 if server.job_name == request["submission_id"] else 200
            if fault != 400:
                server.job_name = request["submission_id"]
            body = {"job_id": server.job_name, "submission_id": server.job_name}
        if fault == "hang":
            self.rfile.read()  # returns when the client closes the connection
        elif fault != "disconnect":
            self.send_response(fault or status)
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

    do_POST = do_GET  # noqa: N815

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(ray_job_api, "RETRY_DELAY_SECONDS", 0)
    monkeypatch.setattr(ray_jobs, "build_runtime_env", dict)
    # Ray caches its token for the whole process, and the mock server needs none.
    monkeypatch.setattr(
        "ray.dashboard.modules.dashboard_sdk.get_auth_headers_if_auth_enabled", lambda _: {}
    )
    with ThreadingHTTPServer(("127.0.0.1", 0), JobsRequestHandler) as jobs_server:
        jobs_server.faults, jobs_server.job_name = {}, "earlier-job"
        jobs_server.url = f"http://127.0.0.1:{jobs_server.server_port}"
        threading.Thread(target=jobs_server.serve_forever, args=[0.01]).start()
        yield jobs_server
        jobs_server.shutdown()


def submit_and_wait(server):
    with ray_jobs.connect_job_client(server.url) as client:
        client.wait_for_job(client.submit_command("test", "a.toml", ["--help"]))


def test_submit_survives_server_errors_timeouts_and_lost_responses(server, monkeypatch, capsys):
    monkeypatch.setattr(ray_job_api, "REQUEST_TIMEOUT_SECONDS", 1)
    server.faults = {
        "version": [503],
        "jobs": ["disconnect"],
        "job": [500, 502, "hang", 429],
        "logs": [504],
    }
    submit_and_wait(server)
    assert capsys.readouterr().out == "last line\n"
    assert not any(server.faults.values())


def test_submit_reports_rejected_job(server):
    server.faults = {"jobs": [400]}
    with pytest.raises(LitmineError, match="status code 400"):
        submit_and_wait(server)


def test_unavailable_log_does_not_fail_job(server, monkeypatch, caplog):
    monkeypatch.setattr(ray_job_api, "SHORT_RETRY_TIMEOUT_SECONDS", 0)
    server.faults = {"logs": [500]}
    submit_and_wait(server)
    assert "is unavailable: HTTP 500" in caplog.text


def test_retry_timeout_reports_that_job_may_be_running(server, monkeypatch):
    monkeypatch.setattr(ray_job_api, "RETRY_TIMEOUT_SECONDS", 0)
    server.faults = {"job": [503]}
    with pytest.raises(LitmineError, match=r"(?s)HTTP 503.*may still be running"):
        submit_and_wait(server)
