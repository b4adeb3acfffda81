"""The settings of `litmine mine`, and of a view of its queue."""

from datetime import date
from typing import Literal

from pydantic import Field

from litmine.settings import Settings

Novelty = Literal["new", "known", "curated"]
"""Whether `--known` lacks a pair, has it from another paper, or has it from this paper."""


class QueueView(Settings):
    top: int | None = Field(None, ge=1)
    """List only this many of the best undecided papers. The others stay in the backlog."""
    order: Literal["score", "novelty"] = "score"
    """With 'novelty', papers with a new pair come first, then those with a known pair."""
    novelty: tuple[Novelty, ...] = ()
    """List only papers with a pair that is new, known from another paper, or curated from this."""


class MineSettings(QueueView):
    since: date | None = None
    """Add only papers that entered the corpus or changed on this day (YYYY-MM-DD) or later."""
    follow: bool = False
    """Add only what is new since the last run into --out, and keep that run's model versions."""
    taxon: int | None = Field(None, ge=1)
    """The NCBI taxon of every protein, such as 9606, instead of the one that its text suggests."""
    reset_exclude: bool = False
    """Forget the ledgers that earlier runs excluded. Otherwise they apply without --exclude."""
