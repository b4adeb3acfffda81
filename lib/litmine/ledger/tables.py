"""The resolved state of a ledger as Arrow tables, which a checkpoint stores."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from litmine.ledger.state import Conflict, PaperState


class StateTables(NamedTuple):
    """In `papers` and `pairs`, `accepted` is null while there is no decision or a conflict."""

    papers: pa.Table = pa.schema(
        {
            **dict.fromkeys(["id", "pmcid", "doi", "status"], pa.string()),
            **dict.fromkeys(["accepted", "full_text"], pa.bool_()),
        }
    ).empty_table()
    """`full_text` is false if every vote is known to be on the abstract alone."""
    pairs: pa.Table = pa.schema(
        {
            **dict.fromkeys(["id", "pair", "a_key", "b_key"], pa.string()),
            **dict.fromkeys(["accepted", "is_corrected"], pa.bool_()),
        }
    ).empty_table()
    """`a_key` and `b_key` are the keys of the proteins as corrected."""
    conflicts: pa.Table = pa.schema(dict.fromkeys(Conflict._fields, pa.string())).empty_table()

    def replace_papers(self, stale_ids: pa.Array, states: Iterable[PaperState]) -> StateTables:
        """Return the tables without the rows of `stale_ids`, and with rows for `states`."""
        paper_rows, pair_rows, conflict_rows = [], [], []
        for state in states:
            paper_rows.append(
                {name: state.paper.get(name) for name in ("id", "pmcid", "doi")}
                | {"status": state.status.value, "accepted": state.accepted}
                | {"full_text": not state.is_abstract_only}
            )
            pair_rows += [
                {"id": state.paper["id"], "pair": key, "accepted": pair.accepted}
                | {"is_corrected": bool(pair.corrected_fields)}
                | {f"{side}_key": pair.interaction.get(side, {}).get("key") for side in "ab"}
                for key, pair in state.pairs.items()
            ]
            conflict_rows += [conflict._asdict() for conflict in state.conflicts]
        return StateTables._make(
            pa.concat_tables(
                [
                    table.filter(pc.invert(pc.is_in(table["id"], stale_ids))),
                    pa.Table.from_pylist(rows, table.schema),
                ]
            ).combine_chunks()
            for table, rows in zip(self, (paper_rows, pair_rows, conflict_rows), strict=True)
        )

    def compute_counts(self) -> dict[str, int]:
        counts = Counter(conflicts=len(self.conflicts))
        for name, table in (("papers", self.papers), ("pairs", self.pairs)):
            accepted = table["accepted"].drop_null()
            counts[f"{name}.accepted"] = pc.sum(accepted, min_count=0).as_py()
            counts[f"{name}.rejected"] = len(accepted) - counts[f"{name}.accepted"]
        return dict(counts)
