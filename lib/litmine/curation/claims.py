"""What each paper says about two proteins: the backlog's predictions, as curators amended them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from enum import StrEnum
from itertools import starmap
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from litmine.corpus.reader import ID_COLUMNS
from litmine.curation.accepted import InteractionRow, build_accepted_rows
from litmine.curation.backlog import Backlog
from litmine.curation.decisions import format_pair_key, format_version_1_pair_key
from litmine.curation.paper_matching import contains_papers
from litmine.extraction.schema import ExclusionReason
from litmine.ledger.log import Ledger


class Stance(StrEnum):
    SUPPORTING = "supporting"
    CONTRADICTING = "contradicting"
    INCONCLUSIVE = "inconclusive"
    """Speculated, weakly supported, only a regulation, or in a retracted paper."""


class Protein(NamedTuple):
    key: str
    name: str
    id: str | None
    taxon: int | None


class Claim(NamedTuple):
    paper_id: str
    a: Protein
    b: Protein
    stance: Stance
    type: str | None
    score: float
    methods: list[str]
    is_accepted: bool
    sentence: str | tuple[int, int] | None
    """The text, or the batch index and row for `BatchReader.read_sentences`."""


_STANCE_BY_REASON = {
    None: Stance.SUPPORTING,
    ExclusionReason.BACKGROUND.value: Stance.SUPPORTING,
    ExclusionReason.NEGATED.value: Stance.CONTRADICTING,
}
_PROTEIN_COLUMNS = [[f"{side}_{name}" for name in Protein._fields] for side in "ab"]
_OTHER_COLUMNS = ["reason", "type", "score", "method_names"]
_BATCH_ROWS = 50_000


def build_accepted_claim(row: InteractionRow) -> Claim:
    pair = row.pair
    a, b = (Protein(*map(pair[side].get, Protein._fields)) for side in "ab")
    stance = Stance.CONTRADICTING if row.is_negative else Stance.SUPPORTING
    methods = [method["name"] for method in pair["methods"]]
    sentence = next((evidence["text"] for evidence in pair["evidence"]), None)
    return Claim(row.paper["id"], a, b, stance, pair["type"], 1.0, methods, True, sentence)


def iter_claims(
    backlog: Backlog, ledgers: Sequence[Ledger], protein_keys: set[str] | None = None
) -> Iterator[Claim]:
    """Yield the claims of the papers that are not withdrawn or rejected, on any `protein_keys`.

    A rejected pair is omitted. A corrected or added one is as the ledger has it.
    """
    columns = [*_PROTEIN_COLUMNS[0], *_PROTEIN_COLUMNS[1], *_OTHER_COLUMNS]
    interactions = backlog.read_interactions(columns, protein_keys)
    papers = backlog.read_index_columns([*ID_COLUMNS, "withdrawn", "retracted"])
    papers = papers.take(interactions["paper_index"])
    keep_mask = ~papers["withdrawn"].to_numpy()
    # By `(paper_id, pair_key)`, whether a decided pair is accepted as it was predicted.
    decisions: dict[tuple[str, str], bool] = {}
    for ledger in ledgers:
        paper_table, pairs = ledger.read_paper_table(), ledger.read_pair_table()
        rejected_papers = paper_table.filter(pc.invert(paper_table["accepted"]))
        keep_mask &= ~contains_papers(rejected_papers, papers)
        pairs = pairs.filter(
            pc.field("id").isin(papers["id"].unique()) & pc.field("accepted").is_valid()
        )
        is_confirmed = pc.and_not(pairs["accepted"], pairs["is_corrected"]).to_pylist()
        items = zip(pairs["id"].to_pylist(), pairs["pair"].to_pylist(), strict=True)
        decisions |= zip(items, is_confirmed, strict=True)
    decided_ids, confirmed_items = {paper_id for paper_id, _ in decisions}, set[tuple[str, str]]()
    for name in ("id", "retracted"):
        interactions = interactions.append_column(name, papers[name])
    for batch in interactions.filter(keep_mask).combine_chunks().to_batches(_BATCH_ROWS):
        for claim in _iter_predicted_claims(batch):
            item = _find_decided_item(claim, decisions) if claim.paper_id in decided_ids else None
            if item is None:
                yield claim
            elif decisions[item]:
                confirmed_items.add(item)
                is_negative = claim.stance is Stance.CONTRADICTING
                yield claim._replace(
                    is_accepted=True, stance=claim.stance if is_negative else Stance.SUPPORTING
                )
    for ledger in ledgers:
        yield from _iter_ledger_claims(ledger, confirmed_items, protein_keys)


def _iter_predicted_claims(batch: pa.RecordBatch) -> Iterator[Claim]:
    columns = batch.to_pydict()
    a, b = (
        starmap(Protein, zip(*map(columns.__getitem__, names), strict=True))
        for names in _PROTEIN_COLUMNS
    )
    stances = (
        Stance.INCONCLUSIVE if is_retracted else _STANCE_BY_REASON.get(reason, Stance.INCONCLUSIVE)
        for reason, is_retracted in zip(columns["reason"], columns["retracted"], strict=True)
    )
    fields = (columns["type"], columns["score"], columns["method_names"], [False] * len(batch))
    sentences = zip(columns["batch"], columns["batch_row"], strict=True)
    return map(Claim, columns["id"], a, b, stances, *fields, sentences, strict=True)


def _find_decided_item(
    claim: Claim, decisions: dict[tuple[str, str], bool]
) -> tuple[str, str] | None:
    if (item := (claim.paper_id, format_pair_key(claim.a.key, claim.b.key))) not in decisions:
        item = claim.paper_id, format_version_1_pair_key(claim.a.name, claim.b.name)
    return item if item in decisions else None


def _iter_ledger_claims(
    ledger: Ledger, confirmed_items: set[tuple[str, str]], protein_keys: set[str] | None
) -> Iterator[Claim]:
    """Yield the accepted pairs of `ledger` that are not among `confirmed_items`."""
    condition = pc.field("accepted")
    if protein_keys is not None:
        keys = pa.array(protein_keys, pa.string())
        condition &= pc.field("a_key").isin(keys) | pc.field("b_key").isin(keys)
    pairs = ledger.read_pair_table().filter(condition)
    pair_keys_by_id = defaultdict[str, list[str]](list)
    for item in zip(pairs["id"].to_pylist(), pairs["pair"].to_pylist(), strict=True):
        if item not in confirmed_items:
            pair_keys_by_id[item[0]].append(item[1])
    for state, pair_keys in zip(
        ledger.iter_papers(pair_keys_by_id), pair_keys_by_id.values(), strict=True
    ):
        selected_state = replace(state, pairs={key: state.pairs[key] for key in pair_keys})
        yield from map(build_accepted_claim, build_accepted_rows(selected_state))
