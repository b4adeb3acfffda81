"""The ledger's only record type. An event is self-contained, so reading it needs no queue."""

import secrets
from datetime import UTC, datetime
from enum import StrEnum
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

type Record = dict[str, Any]
"""A paper, pair, protein or method, with the exported fields of docs/formats.md."""


class Action(StrEnum):
    ACCEPT = "accept"
    REJECT = "reject"
    SKIP = "skip"
    CORRECT = "correct"
    """Changes a pair's fields without a vote."""
    NOTE = "note"
    UNDO = "undo"


class Event(BaseModel):
    model_config = ConfigDict(frozen=True)
    id: str = Field(default_factory=lambda: secrets.token_hex(16))
    time: datetime = Field(default_factory=lambda: datetime.now(UTC))
    """When the event was recorded. Its position in the ledger determines its order."""
    curator: str = Field(min_length=1)
    action: Action
    paper: Record
    """The paper's `id`, and any of its other bibliographic fields. `hash` is the version seen."""
    full_text: bool | None = None
    """Whether the curator saw the full text (True) or only the abstract (False), if known."""
    pair_keys: tuple[str, ...] = ()
    """The key of the pair within its paper, then its version 1 keys. Empty for the paper itself."""
    interaction: Record | None = None
    """The whole pair, as corrected."""
    replaced_values: Record = Field(default_factory=dict)
    """The predicted value of each field of `interaction` that the curator set."""
    is_added: bool = False
    """Whether the curator added the pair."""
    resolves: bool = False
    """Whether this vote replaces the earlier votes of every curator."""
    undoes: str | None = None
    """The `id` of the event that an undo cancels."""
    note: str = ""
    source: str = ""
    """The URI of the table that the event was imported from."""
    workbook_id: str = ""
    """The id of the export that the table came from, if it has one."""
    row_fingerprint: str = ""
    """Of the row's cells. Importing the same row from the same `source` again adds nothing."""
    is_default_curator: bool = False
    """Whether `curator` is only the login name of whoever imported the table."""

    @model_validator(mode="after")
    def _check_required_fields(self) -> Self:
        if not self.paper.get("id"):
            raise ValueError("an event needs paper['id']")
        if (self.action is Action.UNDO) != (self.undoes is not None):
            raise ValueError("`undoes` is required for an undo, and invalid otherwise")
        return self

    @property
    def pair_key(self) -> str:
        """The pair's key, or the empty string for an event on the paper."""
        return self.pair_keys[0] if self.pair_keys else ""

    @property
    def accepted(self) -> bool | None:
        """The vote, or None if the action is not a vote."""
        return {Action.ACCEPT: True, Action.REJECT: False}.get(self.action)

    @property
    def prediction(self) -> Record | None:
        """The pair before this event's corrections."""
        return self.interaction and self.interaction | self.replaced_values


def get_paper_aliases(paper: Record) -> tuple[str, str | None, str | None]:
    """Return the paper's `id`, its PMCID, and its DOI in the form of an id."""
    return paper["id"], paper.get("pmcid"), f"doi:{paper['doi']}" if paper.get("doi") else None
