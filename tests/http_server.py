"""An HTTP server on loopback that imitates NCBI's file server, with fault injection."""

import gzip
import hashlib
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support import build_pubmed_xml


class FileRequestHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        site, status = self.server, 200
        site.requests.append((self.command, self.path, self.headers["Range"]))
        entry_names = [
            path.removeprefix(self.path) for path in site.files if path.startswith(self.path)
        ]
        listing = "".join(f'<a href="{name}">{name}</a>\n' for name in entry_names).encode()
        content = listing if self.path.endswith("/") else site.files.get(self.path)
        fault = (site.faults.get(self.path) or [None]).pop(0)
        if content is None or fault == "busy":
            self.send_error(404 if content is None else 503)
            return
        if self.headers["Range"]:
            status, content = 206, content[int(self.headers["Range"][6:-1]) :]
        self.send_response(status)
        self.send_header("Content-Length", str(len(content)))
        if site.last_modified:
            self.send_header("Last-Modified", site.last_modified)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(
                {"cut": content[: len(content) // 2], "wrong": content[::-1]}.get(fault, content)
            )

    def do_HEAD(self):
        self.do_GET()

    def log_message(self, *_):
        pass


@contextmanager
def run_http_server():
    """Yield a server with `files` (path to bytes), `faults` (path to a list) and a `requests` log.

    Each request consumes one fault: "busy" is a 503, "cut" truncates the body, and "wrong" corrupts
    it.
    """
    with ThreadingHTTPServer(("127.0.0.1", 0), FileRequestHandler) as server:
        server.files, server.faults, server.requests = {}, {}, []
        server.last_modified = None
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def publish_pubmed_file(site, path, *records):
    """Serve `records` as gzipped PubMed XML at `path`, with its MD5 file. Return the content."""
    content = site.files[path] = gzip.compress(build_pubmed_xml(*records).encode(), 0)
    site.files[f"{path}.md5"] = f"MD5({path})= {hashlib.md5(content).hexdigest()}\n".encode()
    return content
