"""The token, the Host and Origin checks, and the command's own errors."""

import socket
import subprocess
import sys

import psutil
import pytest
from flask import Flask

from litmine.errors import LitmineError
from litmine_review.access import AccessControl
from litmine_review.server import serve_review
from litmine_review.settings import ReviewSettings
from tests.review.support import ReviewClient, run_review_command


def create_test_client(access_control):
    app = Flask(__name__)
    app.before_request(access_control.check_request)
    app.add_url_rule("/", "index", lambda: "content")
    return app.test_client()


def test_request_without_the_token_is_refused(client):
    client.session.cookies.clear()
    for path in (
        "/",
        "/?token=wrong",
        "/?token=é",
        "/paper?id=1",
        "/download/mitab",
        "/static/review.js",
    ):
        response = client.get(path)
        assert response.status_code == 403
        assert "Title" not in response.text


def test_token_moves_from_the_url_to_a_cookie(client, review_url):
    response = client.session.get(f"{review_url}&q=tau")
    assert response.url == f"{client.origin}/?q=tau"
    assert "HttpOnly" in response.history[0].headers["Set-Cookie"]
    assert "default-src 'none'" in response.headers["Content-Security-Policy"]


def test_browser_launch_token_works_once():
    access_control = AccessControl("127.0.0.1")
    url = f"/?token={access_control.create_single_use_token()}"
    assert [create_test_client(access_control).get(url).status_code for _ in range(2)] == [302, 403]


@pytest.mark.parametrize(
    ("listen_host", "host_header", "is_allowed"),
    [
        ("127.0.0.1", "localhost:9000", True),
        ("127.0.0.1", "[::1]:9000", True),
        ("127.0.0.1", "other.invalid", False),
        ("127.0.0.1", "localhost.other.invalid", False),
        ("127.0.0.1", "192.0.2.1", False),
        ("127.0.0.1", "[", False),
        ("0.0.0.0", "192.0.2.1:9000", True),
        ("0.0.0.0", "other.invalid", False),
        ("team.invalid", "TEAM.invalid:9000", True),
    ],
)
def test_host_header_must_name_the_server(listen_host, host_header, is_allowed):
    """The test client opens no socket."""
    access_control = AccessControl(listen_host)
    response = create_test_client(access_control).get(
        f"/?token={access_control.token}", environ_overrides={"HTTP_HOST": host_header}
    )
    assert response.status_code == (302 if is_allowed else 403)


@pytest.mark.parametrize("origin", [None, "null", "http://other.invalid", "http://127.0.0.1:1"])
def test_post_from_another_origin_is_refused(client, workspace, origin):
    form = client.get_paper_form("1")
    fields = [*form.form_values(), ("action", "accept")]
    response = client.session.post(client.origin + form.action, fields, headers={"Origin": origin})
    assert (response.status_code, workspace.ledger.position) == (403, 0)


def test_command_listens_on_loopback_and_stops_cleanly(review_queue, tmp_path):
    with run_review_command(review_queue.artifact.root, tmp_path / "ledger") as (process, url):
        ReviewClient(url)
        connections = psutil.Process(process.pid).net_connections()
        assert [item.laddr.ip for item in connections if item.status == "LISTEN"] == ["127.0.0.1"]
    assert process.returncode == 0


def test_invalid_arguments_get_a_message(review_queue, tmp_path):
    queue, settings = review_queue.artifact.root, ReviewSettings(browser=False)
    with pytest.raises(LitmineError, match="litmine mine"):
        serve_review(tmp_path, tmp_path / "ledger", settings)
    with pytest.raises(LitmineError, match="'queue' artifact"):
        serve_review(queue, queue, settings)
    with pytest.raises(LitmineError, match="inside the queue"):
        serve_review(queue, queue / "ledger", settings)
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        pytest.raises(LitmineError, match="--port"),
    ):
        serve_review(queue, tmp_path / "ledger", ReviewSettings(port=listener.getsockname()[1]))
    assert not any(tmp_path.iterdir())


def test_server_imports_no_model_library():
    script = "import sys, litmine_review.server; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"litmine.extraction.extractor", "onnxruntime", "sklearn", "tensorflow"} & set(
        modules
    )
