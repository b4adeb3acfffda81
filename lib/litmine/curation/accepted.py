"""The accepted interactions of a ledger, and the row that the database formats are written from."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from itertools import batched
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from litmine.curation.decisions import get_pair_keys
from litmine.curation.paper_matching import match_papers
from litmine.curation.queue import Queue
from litmine.curation.schema import QUEUED_PAPER
from litmine.extraction.schema import ExclusionReason, compute_interaction_id
from litmine.ledger.events import Event, Record
from litmine.ledger.log import Ledger
from litmine.ledger.state import PairState, PaperState
from litmine.sources.document import parse_pmcid

log = logging.getLogger(__name__)
_BATCH_PAPERS = 2000


class InteractionRow(NamedTuple):
    paper: Record
    pair: Record
    is_negative: bool
    votes: Sequence[Event] = ()
    """The acceptances. A prediction has none."""
    notes: Sequence[Event] = ()
    corrected_fields: Sequence[str] = ()

    @property
    def curators(self) -> list[str]:
        return list(dict.fromkeys(vote.curator for vote in self.votes))


def iter_predicted_rows(papers: Iterable[Record]) -> Iterator[InteractionRow]:
    """Yield each paper's pairs, and its negated relations between other proteins."""
    for paper in papers:
        yield from (InteractionRow(paper, pair, False) for pair in paper["pairs"])
        asserted_ids = {pair["id"] for pair in paper["pairs"]}
        for pair in paper["other_relations"]:
            if pair["reason"] == ExclusionReason.NEGATED and pair["id"] not in asserted_ids:
                yield InteractionRow(paper, pair, True)


def build_accepted_rows(
    state: PaperState, mined_paper: Record | None = None
) -> list[InteractionRow]:
    """Return a paper's accepted pairs. Two that were corrected to the same interaction are merged.

    `mined_paper` supplies the fields that the ledger lacks, as it does after a version 1 decision.
    """
    paper: Record = dict.fromkeys(QUEUED_PAPER.names) | _add_id_columns(state.paper)
    if mined_paper:
        paper |= {name: value for name, value in mined_paper.items() if value is not None}
    rows: dict[tuple[object, ...], InteractionRow] = {}
    for pair_state in (pair for pair in state.pairs.values() if pair.accepted):
        pair = _complete_pair(pair_state, mined_paper)
        pair["id"] = compute_interaction_id(paper["id"], pair["a"]["key"], pair["b"]["key"])
        fields = ["added"] if pair_state.is_added else pair_state.corrected_fields
        row = InteractionRow(
            paper, pair, bool(pair.get("negative")), pair_state.votes, pair_state.notes, fields
        )
        protein_ids = frozenset(pair[side]["id"] or pair[side]["key"] for side in "ab")
        key = protein_ids, row.is_negative, pair["type"], str(pair.get("type_term"))
        rows[key] = _merge_rows(rows[key], row) if key in rows else row
    return list(rows.values())


def _complete_pair(state: PairState, mined_paper: Record | None) -> Record:
    defaults: Record = dict.fromkeys(["score", "type", "enzyme", "method"]) | {"methods": []}
    if mined_paper and _has_names_only(state.prediction):
        for pair in mined_paper["pairs"] + mined_paper["other_relations"]:
            if state.key in get_pair_keys(pair):
                return pair | {name: state.interaction[name] for name in state.corrected_fields}
    return defaults | state.interaction


def _has_names_only(pair: Record) -> bool:
    """Return whether `pair` is from a version 1 ledger, which stored only normalized names."""
    return "methods" not in pair


def _merge_rows(first: InteractionRow, second: InteractionRow) -> InteractionRow:
    methods = {m["code"] or m["name"]: m for m in first.pair["methods"] + second.pair["methods"]}
    return first._replace(
        pair=first.pair | {"methods": list(methods.values())},
        votes=[*first.votes, *second.votes],
        notes=[*first.notes, *second.notes],
        corrected_fields=[*dict.fromkeys([*first.corrected_fields, *second.corrected_fields])],
    )


def _iter_accepted_states(ledger: Ledger) -> Iterator[PaperState]:
    pairs, conflicts = ledger.read_pair_table(), ledger.read_conflicts()
    if conflict_count := pc.sum(pc.not_equal(conflicts["pair"], "")).as_py():
        log.warning(
            "%d pairs are in conflict, and are left out. See --format conflicts", conflict_count
        )
    return ledger.iter_papers(pairs["id"].filter(pairs["accepted"]).unique().to_pylist())


def iter_accepted_rows(ledger: Ledger) -> Iterator[InteractionRow]:
    """Yield every accepted interaction, from the ledger alone."""
    incomplete_count = 0
    for state in _iter_accepted_states(ledger):
        accepted_pairs = (pair.prediction for pair in state.pairs.values() if pair.accepted)
        incomplete_count += sum(map(_has_names_only, accepted_pairs))
        yield from build_accepted_rows(state)
    if incomplete_count:
        log.warning(
            "Version 1 stored only the names of %d pairs. To add their identifiers and evidence, "
            "run `decide` on their workbooks again, or `export QUEUE --accepted LEDGER`",
            incomplete_count,
        )


def iter_accepted_rows_by_paper(queue: Queue, ledger: Ledger) -> Iterator[list[InteractionRow]]:
    """Yield the accepted interactions of each paper, completed from the backlog if it has them."""
    ranks = np.zeros(len(queue.backlog.index), np.int64)
    ranks[queue.ranking["paper_index"].to_numpy()] = np.arange(len(queue.ranking)) + 1
    id_schema = pa.schema(map(QUEUED_PAPER.field, ["id", "pmcid", "doi"]))
    for states in batched(_iter_accepted_states(ledger), _BATCH_PAPERS, strict=False):
        ids = [_add_id_columns(state.paper) for state in states]
        indices = match_papers(pa.Table.from_pylist(ids, id_schema), queue.backlog.index)
        papers = iter(queue.backlog.read_papers(indices[indices >= 0]).to_pylist())
        for state, index in zip(states, indices.tolist(), strict=True):
            paper = next(papers) | {"rank": int(ranks[index]) or None} if index >= 0 else None
            yield build_accepted_rows(state, paper)


def to_mined_paper(rows: Sequence[InteractionRow]) -> Record:
    """Return the paper of `rows`, with only those interactions, as a `QUEUED_PAPER`."""
    negated = dict.fromkeys(["assertion", "reason"], ExclusionReason.NEGATED.value)
    paper = rows[0].paper | {
        "pairs": [row.pair for row in rows if not row.is_negative],
        "other_relations": [row.pair | negated for row in rows if row.is_negative],
    }
    record: Record = pa.Table.from_pylist([paper], QUEUED_PAPER).to_pylist()[0]
    return record


def _add_id_columns(paper: Record) -> Record:
    """Return `paper` with the `pmid`, `pmcid` or `doi` that its `id` is."""
    paper_id = paper["id"]
    if paper_id.isdecimal():
        return {"pmid": paper_id} | paper
    if paper_id.startswith("doi:"):
        return {"doi": paper_id.removeprefix("doi:")} | paper
    return {"pmcid": paper_id} | paper if parse_pmcid(paper_id) else paper
