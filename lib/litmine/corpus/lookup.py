"""Looking up documents by identifier, in a corpus or in input files."""

import json
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from litmine.corpus.build import build_corpus
from litmine.corpus.reader import Corpus, get_id_aliases
from litmine.corpus.stored_document import StoredDocument, iter_table_documents
from litmine.errors import InputError
from litmine.parallel import partition_rows
from litmine.sources.document import parse_pmcid
from litmine.sources.input_discovery import find_inputs
from litmine.sources.table_reader import read_sheets
from litmine.store.artifact import Artifact, fingerprint_file_input
from litmine.store.batched_table import BatchedTable
from litmine.store.location import PathLike
from litmine.store.manifest import File, Input
from litmine.store.task_cache import TASK_RESULTS_TABLE

QUEUE_CORPUS_DIRECTORY = "corpus"
"""The subdirectory of a queue that holds the corpus built from the queue's input files."""


@dataclass(frozen=True)
class _QueueCorpus(Corpus):
    """A queue's latest corpus. `find_documents` also reads the queue's papers of earlier inputs."""

    queue: Artifact

    def iter_backlog_documents(self, ids: IdSet) -> Iterator[StoredDocument]:
        if "backlog" not in self.queue.manifest.files:  # format version 1 stored no text
            return
        backlog = self.queue.table("backlog")
        backlog = backlog.filter(ids.contains_documents(backlog))
        batches = self.queue.table(TASK_RESULTS_TABLE)["piece"].to_pylist()
        for batch_index, papers in partition_rows(backlog, backlog["batch"].to_numpy()):
            if file := json.loads(batches[batch_index])["tables"].get("documents"):
                table = BatchedTable(self.queue.files, File(**file))
                yield from iter_table_documents(table.take_rows(papers["row"].to_numpy()))


def find_corpus(sources: Sequence[PathLike]) -> Corpus | None:
    """Return the corpus if `sources` is exactly one corpus, or one queue built from a corpus.

    Return None if `sources` are input files or a mirror.
    """
    artifact = Artifact.open_if_exists(sources[0]) if len(sources) == 1 else None
    if artifact is None or artifact.manifest.kind == "mirror":
        return None
    if artifact.manifest.kind == "queue":
        corpus = Corpus.open(artifact.manifest.inputs[0].uri)
        return _QueueCorpus(corpus.artifact, corpus.selection, artifact)
    return Corpus.open(artifact)


def get_corpus_inputs(sources: Sequence[PathLike]) -> list[Input]:
    """Return the manifest inputs for `sources`: the corpus, or each input file."""
    if corpus := find_corpus(sources):
        queues = [corpus.queue] if isinstance(corpus, _QueueCorpus) else []
        return [artifact.to_input() for artifact in (corpus.artifact, *queues)]
    return [fingerprint_file_input(source.location) for source in find_inputs(sources).sources]


@contextmanager
def open_or_build_corpus(sources: Sequence[PathLike]) -> Iterator[Corpus]:
    """Yield the corpus that `sources` names, or a temporary corpus built from its input files."""
    with tempfile.TemporaryDirectory(prefix="litmine-") as directory:
        yield find_corpus(sources) or build_corpus(sources, directory)


class IdSet:
    """A sorted set of ids. Binary search keeps a lookup's cost nearly independent of its size."""

    def __init__(self, ids: pa.ChunkedArray) -> None:
        self.ids = ids.sort().combine_chunks()

    @classmethod
    def from_ids(cls, ids: Iterable[str]) -> IdSet:
        return cls(pa.chunked_array([list(ids)], pa.string()))

    def contains_ids(self, ids: pa.ChunkedArray) -> np.ndarray:
        """Return a mask of the `ids` that are in the set. A null is never in it."""
        lower_bounds, upper_bounds = (
            pc.search_sorted(self.ids, ids, side) for side in ("left", "right")
        )
        return np.asarray(pc.less(lower_bounds, upper_bounds).fill_null(False), bool)

    def contains_documents(self, documents: pa.Table) -> np.ndarray:
        """Return a mask of `documents` with any alias in the set: a preferred id can change."""
        return np.asarray(
            np.any([self.contains_ids(aliases) for aliases in get_id_aliases(documents)], axis=0),
            bool,
        )


def pmcids_of(papers: PathLike) -> list[str]:
    """Return the PMCIDs in the corpus, list or table `papers`.

    A cell needs the prefix `PMC`, because a bare number could be a PMID.
    """
    if artifact := Artifact.open_if_exists(papers):
        shards = Corpus.open(artifact).shards(unindexed=True)
        return sorted({pmcid for shard in shards for pmcid in shard.read_pmcids()})
    cells = (cell for _, row in read_sheets(papers)[0] for cell in row)
    pmcids = [parse_pmcid(cell) for cell in cells if cell.upper().startswith("PMC")]
    if not any(pmcids):
        raise InputError(
            f"{papers}: it has no PMCIDs, such as PMC13901. For PMIDs, build a corpus from their "
            "PubMed records and pass that instead."
        )
    return list(dict.fromkeys(filter(None, pmcids)))


def find_documents[T](
    corpus: Corpus, ids: Sequence[str], extract: Callable[[StoredDocument], T]
) -> dict[str, tuple[str, T]]:
    """Map each of `ids` that is in `corpus` to `(document.id, extract(document))`.

    An id may be a PMID, a PMCID or a DOI with the prefix `doi:`.
    """
    requested_ids, results = IdSet.from_ids(ids), dict[str, tuple[str, T]]()
    for shard in corpus.shards(unindexed=True):
        metadata = shard.read_metadata()
        id_by_alias = {
            alias: document_id
            for aliases in get_id_aliases(metadata)
            for matches in [
                pa.table({"alias": aliases, "id": metadata["id"]}).filter(
                    requested_ids.contains_ids(aliases)
                )
            ]
            for alias, document_id in zip(
                matches["alias"].to_pylist(), matches["id"].to_pylist(), strict=True
            )
        }
        if id_by_alias:
            documents = shard.iter_documents(set(id_by_alias.values()))
            values = {document.id: extract(document) for document in documents}
            results |= {
                alias: (document_id, values[document_id])
                for alias, document_id in id_by_alias.items()
            }
    if isinstance(corpus, _QueueCorpus) and (missing_ids := {*ids} - results.keys()):
        for document in corpus.iter_backlog_documents(IdSet.from_ids(missing_ids)):
            aliases = missing_ids & {document.id, document.pmcid, f"doi:{document.doi}"}
            results |= dict.fromkeys(aliases, (document.id, extract(document)))
    return results
