"""The conditions that select papers of a backlog."""

from datetime import date
from typing import Literal

from pydantic import Field

from litmine.curation.search.query import MAX_QUERY_LENGTH
from litmine.curation.settings import Novelty
from litmine.settings import Settings


class PaperFilter(Settings):
    """A paper must meet every condition that is set. The field names are URL parameters."""

    q: str = Field("", max_length=MAX_QUERY_LENGTH)
    """Protein names, words, quoted phrases and paper ids."""
    pair: tuple[str, str] | None = None
    """The keys of two proteins that have a relation in the paper, in any species."""
    method: str = ""
    """A PSI-MI code, which includes its descendants, or the name of a method without one."""
    species: int | None = Field(None, ge=1, lt=2**31)
    """The taxon of a protein that the paper mentions."""
    novelty: Literal[Novelty, "any"] | None = None
    """The novelty of one of its pairs. `any` requires only that it has a pair."""
    from_year: int | None = Field(None, ge=0, le=9999)
    to_year: int | None = Field(None, ge=0, le=9999)
    added_since: date | None = None
    """The earliest day on which it entered the queue."""

    @property
    def needs_search_index(self) -> bool:
        return any((self.q.strip(), self.pair, self.method, self.species))
