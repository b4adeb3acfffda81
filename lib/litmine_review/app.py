"""Assemble the Flask application."""

import logging
from importlib.resources import files
from urllib.parse import quote

from flask import Blueprint, Flask, render_template, request
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException

from litmine.curation import report
from litmine.curation.report.rendering import ENVIRONMENT_OPTIONS, configure_environment
from litmine.errors import LitmineError, StorageError
from litmine.ledger.events import Record
from litmine.store.hashing import compute_fingerprint
from litmine_review.access import AccessControl, add_security_headers
from litmine_review.context import get_context
from litmine_review.pair_rows import compute_version
from litmine_review.reader import get_sentence_anchor
from litmine_review.views import decisions, paper, protein, queue, team
from litmine_review.workspace import Workspace

log = logging.getLogger(__name__)
_MAX_REQUEST_BYTES = 1 << 18
_STATIC_CACHE_SECONDS = 60


def create_app(workspace: Workspace, access_control: AccessControl, curator: str) -> Flask:
    app = Flask(__package__)
    app.config.update(WORKSPACE=workspace, CURATOR=curator, MAX_CONTENT_LENGTH=_MAX_REQUEST_BYTES)
    app.config["SEND_FILE_MAX_AGE_DEFAULT"] = _STATIC_CACHE_SECONDS
    app.jinja_options = ENVIRONMENT_OPTIONS
    configure_environment(app.jinja_env, _get_pair_url, _get_protein_url)
    app.jinja_env.globals |= {
        "get_context": get_context,
        "compute_fingerprint": compute_fingerprint,
        "compute_version": compute_version,
        "get_sentence_anchor": get_sentence_anchor,
    }
    shared_directory = files(report)
    app.register_blueprint(
        Blueprint(
            "shared",
            __name__,
            static_folder=str(shared_directory / "static"),
            static_url_path="/shared",
            template_folder=str(shared_directory / "templates"),
        )
    )
    for module in (queue, paper, decisions, protein, team):
        app.register_blueprint(module.blueprint)
    app.before_request(access_control.check_request)
    app.after_request(add_security_headers)
    app.register_error_handler(Exception, _handle_error)
    return app


def _get_pair_url(pair: Record) -> str:
    """A page has hundreds of these links, and `url_for` is several times slower."""
    return f"/?pair={quote(pair['a']['key'])}&pair={quote(pair['b']['key'])}&decision=any"


def _get_protein_url(record: Record) -> str:
    return f"/protein?name={quote(record['key'])}"


def _handle_error(error: Exception) -> ResponseReturnValue:
    """Respond with the cause: as JSON to the page's script, and as a page otherwise."""
    match error:
        case HTTPException():
            status, message = error.code or 500, error.description
        case StorageError() | OSError():
            status, message = 503, str(error)
        case LitmineError():
            status, message = 400, str(error)
        case _:
            log.error("%s %s failed", request.method, request.path, exc_info=error)
            status, message = 500, "An internal error occurred. The terminal has its details."
    if "X-Requested-With" in request.headers:
        return {"error": message}, status
    return render_template("error.html", message=message), status
