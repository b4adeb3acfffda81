"""Convert the `decisions` table of a format version 1 ledger to events, in memory."""

from operator import itemgetter

from litmine.ledger.events import Action, Event, Record
from litmine.store.artifact import Artifact

VERSION_1_ID_PREFIX = "v1-"


def read_version_1_events(artifact: Artifact) -> list[Event]:
    """Return the events in order of file time, so that they resolve as version 1 resolved them."""
    rows = sorted(artifact.table("decisions").to_pylist(), key=itemgetter("decided"))
    return [
        Event(
            id=f"{VERSION_1_ID_PREFIX}{row_index}",
            time=row["recorded"],
            curator=row["curator"] or "unknown",
            action=Action.ACCEPT if row["accepted"] else Action.REJECT,
            paper={name: row[name] for name in ("id", "title", "abstract") if row[name]},
            full_text=None if row["pair"] else row["full_text"],
            pair_keys=(row["pair"],) if row["pair"] else (),
            interaction=_build_interaction(row["pair"]) if row["pair"] else None,
            note=row["note"],
            source=row["file"],
        )
        for row_index, row in enumerate(rows)
    ]


def _build_interaction(pair_key: str) -> Record:
    """Version 1 stored only `pair NAME NAME`, with each name in lower case without punctuation."""
    first_name, _, second_name = pair_key.removeprefix("pair ").partition(" ")
    return {
        side: {"name": name, "id": None, "taxon": None, "written": [], "key": f"name:{name}"}
        for side, name in (("a", first_name), ("b", second_name or first_name))
    } | {"evidence": []}
