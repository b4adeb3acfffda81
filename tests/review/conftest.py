import threading
from contextlib import contextmanager

import pytest
from werkzeug.serving import make_server

import litmine
from litmine_review.access import AccessControl
from litmine_review.app import create_app
from litmine_review.workspace import Workspace
from tests.review.support import ReviewClient, write_papers
from tests.support import write_file

KNOWN_MITAB = (
    "\t".join(["uniprotkb:P38398", "uniprotkb:Q99728", *"-" * 6, "pubmed:99", *"-" * 6]) + "\n"
)


@pytest.fixture(scope="session")
def review_queue(tmp_path_factory):
    """The synthetic papers, of which only BRCA1 + BARD1 is a known pair."""
    directory = tmp_path_factory.mktemp("review")
    known = write_file(directory / "known.txt", KNOWN_MITAB)
    return litmine.mine(write_papers(directory / "papers"), directory / "queue", known=[known])


@pytest.fixture
def serve_workspace():
    """Return a context manager that serves a `Workspace` in this process, and yields its URL."""

    @contextmanager
    def serve(workspace):
        access_control = AccessControl("127.0.0.1")
        app = create_app(workspace, access_control, "first")
        server = make_server("127.0.0.1", 0, app, threaded=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.port}/?token={access_control.token}"
        finally:
            server.shutdown()

    return serve


@pytest.fixture
def workspace(review_queue, tmp_path):
    """A workspace without background tasks, so its order never changes."""
    return Workspace(review_queue.artifact.root, tmp_path / "ledger")


@pytest.fixture
def review_url(workspace, serve_workspace):
    with serve_workspace(workspace) as url:
        yield url


@pytest.fixture
def client(review_url):
    return ReviewClient(review_url)
