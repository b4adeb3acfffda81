"""Join a paper's predicted relations with the ledger's decisions and corrections."""

from flask import abort

from litmine.curation.decisions import get_pair_keys
from litmine.curation.report.evidence import RelationRow
from litmine.curation.search.matches import list_relations
from litmine.extraction.schema import ExclusionReason
from litmine.ledger.events import Record
from litmine.ledger.state import PaperState
from litmine.store.hashing import compute_fingerprint


def build_rows(paper: Record, state: PaperState) -> list[RelationRow]:
    """Return a row for each prediction, then for each pair that only the ledger has."""
    rows, other_states = [], dict(state.pairs)
    for prediction in list_relations(paper):
        keys = get_pair_keys(prediction)
        pair = prediction | {"negative": prediction.get("reason") == ExclusionReason.NEGATED}
        if pair_state := state.find_pair(keys):
            other_states.pop(pair_state.key, None)
            pair |= {name: pair_state.interaction[name] for name in pair_state.corrected_fields}
        rows.append(RelationRow(pair, keys[0], pair_state))
    # A version 1 decision has no record of its pair, so it shows only on a prediction.
    return rows + [
        RelationRow(pair_state.interaction, key, pair_state)
        for key, pair_state in other_states.items()
        if pair_state.interaction
    ]


def require_row(paper: Record, state: PaperState, key: str) -> RelationRow:
    """Return the row with `key`, or abort with 409."""
    if (row := next((row for row in build_rows(paper, state) if row.key == key), None)) is None:
        abort(409, "This pair is not in the paper's current predictions.")
    return row


def find_prediction(paper: Record, row: RelationRow) -> Record:
    """Return the pair of `row` without corrections."""
    predictions = (pair for pair in list_relations(paper) if get_pair_keys(pair)[0] == row.key)
    return next(predictions, row.state.prediction if row.state else row.pair)


def compute_version(paper: Record, pair: Record | None = None) -> str:
    """Return a fingerprint of what a decision on `paper`, or on its `pair`, would confirm."""
    if pair is None:
        return compute_fingerprint(paper.get("hash"))
    return compute_fingerprint(
        paper.get("hash"),
        [[pair[side].get(name) for name in ("key", "id", "taxon")] for side in "ab"],
        [pair.get(name) for name in ("type", "type_term", "enzyme", "negative")],
        [method["name"] for method in pair["methods"]],
    )
