"""The command that serves the review page."""

from typing import Annotated

from litmine_jobs.commands.flags import FLATTEN_FIELDS
from litmine_review.settings import ReviewSettings


def review(
    queue: str,
    /,
    *,
    ledger: str,
    settings: Annotated[ReviewSettings | None, FLATTEN_FIELDS] = None,
) -> None:
    """Read a queue's papers in the browser, and decide on them and their pairs.

    It prints the page's address, and serves it until Ctrl+C.

    Args:
        queue: The --out of 'mine'.
        ledger: The directory or s3:// URI that keeps the decisions. It is created if it is missing.
    """
    from litmine_review.server import serve_review

    serve_review(queue, ledger, settings or ReviewSettings())
