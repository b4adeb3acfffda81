"""The export formats of a queue and of a ledger."""

import json
from collections.abc import Callable, Iterable
from itertools import batched, chain
from typing import BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from litmine.curation import interaction_table, network
from litmine.curation.accepted import (
    InteractionRow,
    iter_accepted_rows,
    iter_accepted_rows_by_paper,
    iter_predicted_rows,
    to_mined_paper,
)
from litmine.curation.bioc import write_bioc
from litmine.curation.claims import build_accepted_claim, iter_claims
from litmine.curation.mitab import write_mitab
from litmine.curation.psi_xml import write_psi_xml
from litmine.curation.queue import Queue
from litmine.curation.schema import QUEUED_PAPER
from litmine.curation.workbook import write_queue_workbook
from litmine.ledger.events import Record
from litmine.ledger.log import Ledger
from litmine.sources.table_writer import write_delimited

type Writer[T] = Callable[[T, BinaryIO], None]


def _write_jsonl(papers: Iterable[Record], sink: BinaryIO) -> None:
    sink.writelines(json.dumps(paper).encode() + b"\n" for paper in papers)


def _write_parquet(papers: Iterable[Record], sink: BinaryIO) -> None:
    with pq.ParquetWriter(sink, QUEUED_PAPER, compression="zstd") as writer:
        for batch in batched(papers, 10_000, strict=False):
            writer.write_table(pa.Table.from_pylist(batch, QUEUED_PAPER))


def _write_conflicts(ledger: Ledger, sink: BinaryIO) -> None:
    conflicts = ledger.read_conflicts()
    write_delimited(
        conflicts.column_names, ([*row.values()] for row in conflicts.to_pylist()), sink, ","
    )


def _compose_writers[S, T](
    read: Callable[[S], T], writers: dict[str, Writer[T]]
) -> dict[str, Writer[S]]:
    """Return writers that write `read(source)` with each of `writers`."""

    def compose(write: Writer[T]) -> Writer[S]:
        return lambda source, sink: write(read(source), sink)

    return {format_name: compose(write) for format_name, write in writers.items()}


_PAPER_WRITERS: dict[str, Writer[Iterable[Record]]] = {
    "xlsx": lambda papers, sink: write_queue_workbook(list(papers), sink),
    "bioc": write_bioc,
    "jsonl": _write_jsonl,
    "parquet": _write_parquet,
}
_DATABASE_WRITERS: dict[str, Writer[Iterable[InteractionRow]]] = {
    "mitab": write_mitab,
    "psi-xml": write_psi_xml,
}
_TABLE_WRITERS: dict[str, Writer[Iterable[InteractionRow]]] = {
    "csv": interaction_table.write_interactions_csv,
    "xlsx": interaction_table.write_interactions_xlsx,
    "jsonl": interaction_table.write_interactions_jsonl,
}
_NETWORK_WRITERS: dict[str, Writer[list[network.Edge]]] = {
    "graphml": network.write_graphml,
    "sif": network.write_sif,
    "csv": network.write_edges_csv,
}


def _build_queue_network(queue: Queue) -> list[network.Edge]:
    """Return the network of the whole backlog, or of the papers of a `Queue.select`."""
    claims = iter_claims(queue.backlog, queue.open_ledgers())
    if queue.selected_ranking is not None:
        ids = set(queue.ranking["id"].to_pylist())
        claims = (claim for claim in claims if claim.paper_id in ids)
    return network.build_network(claims)


QUEUE_FORMATS: dict[str, Writer[Queue]] = {
    **_PAPER_WRITERS,
    **_compose_writers(iter_predicted_rows, _DATABASE_WRITERS),
    **_compose_writers(_build_queue_network, _NETWORK_WRITERS),
}
LEDGER_FORMATS: dict[str, Writer[Ledger]] = {
    **_compose_writers(iter_accepted_rows, _DATABASE_WRITERS | _TABLE_WRITERS),
    "conflicts": _write_conflicts,
    "decisions": lambda ledger, sink: interaction_table.write_events_csv(
        ledger.read_events(), sink
    ),
}


def build_accepted_formats(ledger: Ledger) -> dict[str, Writer[Queue]]:
    """Return the formats of a queue, for the interactions that `ledger` has accepted."""

    def iter_rows(queue: Queue) -> Iterable[InteractionRow]:
        return chain.from_iterable(iter_accepted_rows_by_paper(queue, ledger))

    def iter_papers(queue: Queue) -> Iterable[Record]:
        return map(to_mined_paper, iter_accepted_rows_by_paper(queue, ledger))

    def build_network(queue: Queue) -> list[network.Edge]:
        return network.build_network(map(build_accepted_claim, iter_rows(queue)))

    return {
        **_compose_writers(iter_papers, _PAPER_WRITERS),
        **_compose_writers(iter_rows, _DATABASE_WRITERS),
        **_compose_writers(build_network, _NETWORK_WRITERS),
    }
