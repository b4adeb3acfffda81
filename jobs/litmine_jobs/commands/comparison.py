"""The command that tabulates the scores of experiments."""

from typing import Any

import litmine
from litmine_jobs.commands.flags import OutFlag


def compare(
    results: list[str],
    /,
    *,
    metrics: list[str],
    out: OutFlag,
    published: dict[str, float] | None = None,
) -> Any:
    """Put the scores of several artifacts in one table, beside their baselines and a paper's.

    Args:
        results: Artifacts with metrics, such as those of crossval, evaluate or search contexts.
        metrics: Each row shows the first of these metrics that its artifact has.
        published: A paper's score for a row, as in --published.NAME 0.77.
    """
    return litmine.compare(results, out, metrics, published)
