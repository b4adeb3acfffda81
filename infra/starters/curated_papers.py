"""The database-curated full texts, and their split into a training and a held-out part."""

import csv
import lzma
import re
import tarfile
import zlib
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from litmine.corpus.lookup import open_or_build_corpus
from litmine.corpus.stored_document import StoredDocument

_HELD_OUT_TENTHS = 3
_LIST_COLUMNS = "hetio_pairs", "imex", "biogrid", "goa_ipi"

type CuratedPairs = dict[frozenset[str], set[str]]
"""The PSI-MI method codes of each pair of HGNC ids."""


class IndexedPaper(NamedTuple):
    pmid: str
    document: StoredDocument
    is_curated: bool
    pair_count: int
    """The number of human pairs that databases cite the paper for."""
    is_held_out: bool


def _read_tsv(path: Path) -> Iterator[dict[str, str]]:
    with lzma.open(path, "rt") if path.suffix == ".xz" else path.open() as file:
        yield from csv.DictReader(file, delimiter="\t")


def read_index_pmids(data_directory: Path) -> set[str]:
    return {row["pmid"] for row in _read_tsv(data_directory / "curated" / "index.tsv")}


def _read_annotated_pmids(data_directory: Path) -> set[str]:
    """Return the PMIDs of the corpora that train the mention, linking and relation models."""
    pmids = set[str]()
    for path in data_directory.glob("genes/*.PubTator.xz"):
        pmids.update(re.findall(r"(?m)^(\d+)\|t\|", lzma.decompress(path.read_bytes()).decode()))
    for path in data_directory.glob("relations/regulatome-*.jsonl.xz"):
        pmids.update(re.findall(r'"id": ?"(\d+)', lzma.decompress(path.read_bytes()).decode()))
    for path in data_directory.glob("relations/bionlp-*.tar.xz"):
        with tarfile.open(path) as archive:
            pmids.update(re.findall(r"/(?:PMID-)?(\d+)\.txt", " ".join(archive.getnames())))
    return pmids


def read_indexed_papers(data_directory: Path) -> list[IndexedPaper]:
    """Return the curated and the random papers, in the order of their PMIDs.

    30% are held out by a hash of the PMID, except those that another starter is trained on.
    """
    directory, annotated_pmids = data_directory / "curated", _read_annotated_pmids(data_directory)
    with open_or_build_corpus(sorted(directory.glob("*.tar.xz"))) as corpus:
        documents = {paper.pmcid: paper for paper in corpus.iter_documents(unindexed=True)}
    return [
        IndexedPaper(
            row["pmid"],
            documents[row["pmcid"]],
            any(row[column] != "0" for column in _LIST_COLUMNS),
            int(row["hetio_pairs"]),
            zlib.crc32(row["pmid"].encode()) % 10 < _HELD_OUT_TENTHS
            and row["pmid"] not in annotated_pmids,
        )
        for row in sorted(_read_tsv(directory / "index.tsv"), key=lambda row: int(row["pmid"]))
    ]


def read_curated_pairs(data_directory: Path) -> dict[str, CuratedPairs]:
    """Return the curated pairs by PMID. A pair's methods are those of all papers that it cites."""
    pairs_by_pmid = defaultdict[str, CuratedPairs](dict)
    for row in _read_tsv(data_directory / "curated" / "hetio_pairs.tsv.xz"):
        pair = frozenset([row["source_code"], row["target_code"]])
        for pmid in re.findall(r"\d+", row["pubmed"]):
            pairs_by_pmid[pmid].setdefault(pair, set()).update(re.findall(r"MI:\d+", row["method"]))
    return dict(pairs_by_pmid)


def read_listed_pmids(data_directory: Path) -> set[str]:
    """Return every PMID that IMEx, BioGRID or hetio has curated."""
    imex_text = (data_directory / "triage" / "imex_pmids.txt").read_text()
    biogrid_bytes = (data_directory / "curated" / "biogrid_pmids.txt.xz").read_bytes()
    listed_text = f"{imex_text} {lzma.decompress(biogrid_bytes).decode()}"
    return {*re.findall(r"\d{4,}", listed_text), *read_curated_pairs(data_directory)}
