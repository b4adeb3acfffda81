"""Access control: a per-run token, and checks of the Host and Origin headers."""

import ipaddress
import secrets
import socket
from urllib.parse import urlencode, urlsplit

from flask import Response, abort, redirect, request
from werkzeug.wrappers import Response as BaseResponse

_LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")
_WILDCARD_ADDRESSES = ("0.0.0.0", "::")
_SECURITY_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "connect-src 'self'; img-src data:; form-action 'self'; base-uri 'none'; "
    "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def get_cookie_name(purpose: str) -> str:
    """Return a name that includes the port, because all ports of a host share their cookies."""
    return f"litmine-{purpose}-{request.environ['SERVER_PORT']}"


class AccessControl:
    """Admits the requests that have `token`, name this server, and come from its own pages."""

    def __init__(self, host: str) -> None:
        self.token = secrets.token_urlsafe(32)
        self._single_use_tokens: set[str] = set()
        self._is_wildcard = host in _WILDCARD_ADDRESSES
        self.public_host = socket.gethostname() if self._is_wildcard else host
        self._host_names = {*_LOOPBACK_NAMES, self.public_host.lower()}

    def create_single_use_token(self) -> str:
        """Return a token for a browser's command line, which other local users can read."""
        self._single_use_tokens.add(token := secrets.token_urlsafe(32))
        return token

    def check_request(self) -> BaseResponse | None:
        """Abort a request that is not admitted. Exchange a token in the URL for a cookie."""
        host = request.headers.get("Host", "")
        if not self._is_allowed_host(host):
            abort(
                403, "The Host header does not name this server. Use the address that it printed."
            )
        origin = request.headers.get("Origin")
        if origin != f"http://{host}" and (origin or request.method not in ("GET", "HEAD")):
            abort(403, "The Origin header shows that this request is not from the review page.")
        if request.method == "GET" and self._consume_token(request.args.get("token", "")):
            parameters = [item for item in request.args.items(multi=True) if item[0] != "token"]
            path = request.path if request.url_rule and not request.view_args else "/"
            response = redirect(f"{path}?{urlencode(parameters)}".removesuffix("?"))
            response.set_cookie(get_cookie_name("token"), self.token, httponly=True, samesite="Lax")
            return response
        if not self._is_valid_token(request.cookies.get(get_cookie_name("token"), "")):
            abort(
                403, "This run's token is missing. Open the address that `litmine review` printed."
            )
        return None

    def _is_valid_token(self, token: str) -> bool:
        return secrets.compare_digest(token.encode(errors="replace"), self.token.encode())

    def _consume_token(self, token: str) -> bool:
        try:
            self._single_use_tokens.remove(token)
        except KeyError:
            return self._is_valid_token(token)
        return True

    def _is_allowed_host(self, host: str) -> bool:
        """Ignore the port, which an SSH tunnel changes. DNS rebinding cannot use an address."""
        try:
            name = urlsplit(f"//{host}").hostname or ""
            return name in self._host_names or (
                self._is_wildcard and bool(ipaddress.ip_address(name))
            )
        except ValueError:
            return False


def add_security_headers(response: Response) -> Response:
    response.headers.update(_SECURITY_HEADERS)
    response.headers.setdefault("Cache-Control", "no-store")
    return response
