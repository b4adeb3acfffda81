"""`litmine partners`: one protein's partners across all the papers of a backlog."""

from collections.abc import Sequence

import numpy as np

from litmine.curation.backlog import Backlog, group_indices
from litmine.curation.claims import Claim, Stance, iter_claims
from litmine.curation.flattening import normalize_term
from litmine.curation.network import build_edges
from litmine.curation.proteins import get_name_key
from litmine.curation.queue import Queue
from litmine.entities.gene_dictionary import GeneDictionary
from litmine.entities.gene_entry import GeneEntry, normalize_identifier
from litmine.entities.gene_names import normalize_gene_name
from litmine.errors import InputError
from litmine.ledger.events import Record
from litmine.ledger.log import Ledger
from litmine.store.location import PathLike


def list_partners(queue: PathLike, protein: str, *, top: int | None = None) -> list[Record]:
    """Return the `top` partners of `protein`, a name or an identifier, best supported first."""
    if not protein.strip() or (top is not None and top < 1):
        raise InputError("Give a protein's name or identifier, and a --top of at least 1.")
    opened_queue = Queue.open(queue)
    return find_partners(opened_queue.backlog, protein, opened_queue.open_ledgers(), top)


def _find_entries(dictionary: GeneDictionary, query: str) -> list[GeneEntry]:
    """Return the likeliest meaning of `query`, any gene with that symbol, and their orthologs."""
    entries, name = dictionary.find_entries(query), normalize_gene_name(query)
    meanings = entries[:1] + [
        entry for entry in entries if normalize_gene_name(entry.symbol) == name
    ]
    ortholog_keys = {entry.ortholog_key for entry in meanings}
    return [entry for entry in entries if entry.ortholog_key in ortholog_keys]


def find_protein_keys(backlog: Backlog, query: str) -> set[str]:
    """Return the keys of the proteins that the name or identifier `query` denotes.

    These are the dictionary's genes, and their mentions that were not linked. A `query` that is no
    gene's symbol or identifier also denotes any protein that a paper calls by it.
    """
    query = query.strip()
    terms = {normalize_term(query), normalize_identifier(query), get_name_key(query)}
    for entry in (entries := _find_entries(backlog.dictionary, query)):
        hgnc_id = entry.hgnc_id and normalize_identifier(f"hgnc:{entry.hgnc_id}")
        terms |= {entry.key, normalize_term(entry.id), hgnc_id, *map(get_name_key, entry.names)}
    keys = {term for term in terms if term and ":" in term}
    is_unambiguous = entries and (normalize_identifier(query) or query == entries[0].symbol)
    return keys if is_unambiguous else keys | backlog.find_protein_keys(filter(None, terms))


def find_partners(
    backlog: Backlog,
    query: str,
    ledgers: Sequence[Ledger] = (),
    top: int | None = None,
) -> list[Record]:
    """Return a record for each protein that `query` denotes and each of its partners."""
    keys = find_protein_keys(backlog, query)
    edges = build_edges(iter_claims(backlog, ledgers, keys))[:top]
    records = []
    for edge, sentence in zip(
        edges, _read_sentences(backlog, [e.claims[0] for e in edges]), strict=True
    ):
        protein, partner = (edge.a, edge.b) if edge.a.key in keys else (edge.b, edge.a)
        records.append(
            {
                "protein": protein._asdict(),
                "partner": partner._asdict(),
                "types": edge.list_types(),
                "score": edge.claims[0].score,
                **{f"{stance}_papers": edge.list_papers(stance) for stance in Stance},
                "accepted_papers": edge.list_accepted_papers(),
                "methods": edge.list_methods(),
                "sentence": sentence,
                "sentence_paper": edge.claims[0].paper_id,
            }
        )
    return records


def _read_sentences(backlog: Backlog, claims: Sequence[Claim]) -> list[str | None]:
    sentences = [claim.sentence if isinstance(claim.sentence, str) else None for claim in claims]
    references = [(i, *c.sentence) for i, c in enumerate(claims) if isinstance(c.sentence, tuple)]
    claim_indices, batch_indices, rows = np.array(references, np.int64).reshape(-1, 3).T
    for batch_index, positions in group_indices(batch_indices):
        texts = backlog.readers[batch_index].read_sentences(rows[positions])["text"].to_pylist()
        for claim_index, text in zip(claim_indices[positions].tolist(), texts, strict=True):
            sentences[claim_index] = text
    return sentences
