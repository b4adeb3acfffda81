"""Run the review server."""

import ipaddress
import logging
import socket
import sys
import threading
import webbrowser

from waitress.server import create_server

from litmine.curation.decisions import get_default_curator
from litmine.errors import LitmineError
from litmine.store.location import PathLike
from litmine_review.access import AccessControl
from litmine_review.app import create_app
from litmine_review.settings import ReviewSettings
from litmine_review.workspace import Workspace

log = logging.getLogger(__name__)
_THREAD_COUNT = 8
_GIL_SWITCH_SECONDS = 0.0005
"""A request releases the GIL hundreds of times, and waits this long while the index is built."""


def _bind_socket(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        raise LitmineError(
            f"Cannot listen on {host}, port {port}: {error.strerror}. Change --host or --port."
        ) from error


def serve_review(queue: PathLike, ledger: PathLike, settings: ReviewSettings) -> None:
    """Print the page's URL to standard output, and serve it until interrupted."""
    curator = (settings.curator or get_default_curator()).strip()
    sys.setswitchinterval(_GIL_SWITCH_SECONDS)
    with (
        _bind_socket(settings.host, settings.port) as listener,
        Workspace(queue, ledger) as workspace,
    ):
        access_control = AccessControl(settings.host)
        app = create_app(workspace, access_control, curator)
        server = create_server(app, sockets=[listener], threads=_THREAD_COUNT)
        address, port = listener.getsockname()[:2]
        host = access_control.public_host
        url_prefix = f"http://{f'[{host}]' if ':' in host else host}:{port}/?token="
        if not ipaddress.ip_address(address).is_loopback:
            log.warning(
                "Other machines can connect to %s, and the traffic is not encrypted.", address
            )
        log.info("Decisions by %s are saved in %s. Press Ctrl+C to stop.", curator, ledger)
        print(url_prefix + access_control.token, flush=True)
        if settings.browser:
            # A text-mode browser blocks until it exits.
            url = url_prefix + access_control.create_single_use_token()
            threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
        server.run()
