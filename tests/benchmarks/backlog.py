"""A large backlog and ledger: the cost of a day's refresh, of `partners` and of `decide`.

The backlog's papers are synthetic copies of one mined paper, with other proteins. A day's papers
are real abstracts, which the starter models mine.
"""

import random
import shutil
import time
from itertools import batched

import numpy as np
import pyarrow as pa

import litmine
from litmine.curation.backlog import build_backlog_rows
from litmine.curation.decisions import create_pair_event, create_paper_event
from litmine.curation.flattening import build_summaries
from litmine.curation.predictions import PredictionBatch, write_batch_files
from litmine.curation.proteins import build_protein
from litmine.curation.queue import build_ranking
from litmine.extraction.schema import MINED_PAPER
from litmine.store.manifest import BuildSpec
from litmine.store.task_cache import TaskCache
from litmine.store.transaction import ArtifactTransaction
from tests.benchmarks.harness import ResultRow, time_command
from tests.support import (
    DATA_DIRECTORY,
    LITMINE_EXECUTABLE,
    build_citation_xml,
    build_pubmed_xml,
    write_file,
)

BATCH_PAPERS = 10_000
PROTEIN_COUNT = 20_000
FIRST_PMID = 100_000_000
HUB_FRACTION = 0.02
"""The fraction of pairs that have TP53, the protein with the most partners."""
DAY_PATH = DATA_DIRECTORY / "pubmed" / "sets" / "genia.xml.gz"
_ABSTRACT = "Human MDM2 interacts directly with p53. " + "The cells were grown and lysed. " * 40


def _build_template_papers(paper, paper_count):
    """Return copies of the mined `paper`, with 0 to 2 pairs each of proteins drawn by Zipf's law."""
    rng, (pair,) = random.Random(0), paper["pairs"]
    weights = np.cumsum(1 / np.arange(50, 50 + PROTEIN_COUNT)).tolist()
    proteins = [build_protein(f"SYN{n}", f"synthetic:{n}", 9606) for n in range(PROTEIN_COUNT)]
    hub = next(pair[side] for side in "ab" if pair[side]["name"] == "TP53")

    def draw_pair():
        a, b = rng.choices(proteins, cum_weights=weights, k=2)
        return pair | {"a": hub if rng.random() < HUB_FRACTION else a, "b": b}

    return [paper | {"pairs": [draw_pair() for _ in range(n % 3)]} for n in range(paper_count)]


def write_synthetic_queue(directory, paper_count):
    """Commit a queue of `paper_count` papers at `directory`, mining only one, and return it."""
    seed_path = directory.with_name(f"{directory.name}-seed.xml")
    seed = litmine.mine(
        write_file(seed_path, build_pubmed_xml(build_citation_xml(1, _ABSTRACT))), directory
    )
    template_rows = _build_template_papers(
        seed.backlog.get_paper(0), min(BATCH_PAPERS, paper_count)
    )
    template = pa.Table.from_pylist(template_rows, MINED_PAPER)
    documents = seed.backlog.readers[0].read_document_table([0] * len(template))
    return replicate_papers(seed, template, documents, paper_count)


def replicate_papers(seed, template, documents, paper_count):
    """Replace the queue `seed` by copies of `template` and its `documents`, with new ids and scores.

    Both tables have `min(BATCH_PAPERS, paper_count)` rows.
    """
    reader, (seed_row,) = seed.backlog.readers[0], seed.backlog.index[:1].to_pylist()
    transaction = ArtifactTransaction(
        seed.artifact.root, BuildSpec("queue", 0, {}, seed.artifact.manifest.inputs)
    )
    cache, rng, keys, index_tables = (
        TaskCache(transaction, PredictionBatch),
        np.random.default_rng(0),
        [],
        [],
    )
    for start in range(0, paper_count, BATCH_PAPERS):
        row_count = min(BATCH_PAPERS, paper_count - start)
        ids = pa.array(np.arange(row_count) + FIRST_PMID + start).cast(pa.string())
        papers = template[:row_count]
        for name, values in (
            ("id", ids),
            ("pmid", ids),
            ("score", np.sort(rng.random(row_count))[::-1]),
        ):
            papers = papers.set_column(MINED_PAPER.get_field_index(name), name, [values])
        batch_documents = documents[:row_count].set_column(0, "id", ids).set_column(1, "pmid", ids)
        papers_file, tables = write_batch_files(transaction.files, papers, batch_documents)
        fields = {"key": f"synthetic-{start}", "papers": papers_file, "tables": tables}
        cache.store_result(
            reader.batch.model_copy(update=fields | {"scored": {"papers": row_count}})
        )
        index_tables.append(
            build_backlog_rows(build_summaries(papers), **seed_row | {"batch": len(keys)})
        )
        keys.append(fields["key"])
    index = pa.concat_tables(index_tables)
    ranking = build_ranking(index, np.argsort(-index["score"].to_numpy()), 1)
    files = {
        name: transaction.files.put_table(f"{name}.parquet", table)
        for name, table in (("backlog", index), ("ranking", ranking))
    }
    manifest = seed.artifact.manifest
    files = {name: manifest.files[name] for name in ("scanned", "retracted", "retractions")} | files
    counts = manifest.counts | dict.fromkeys(["papers", "undecided", "backlog"], paper_count)
    return litmine.Queue(cache.commit(keys, files, counts, state=manifest.state))


def write_synthetic_ledger(directory, queue, event_count):
    """Decide papers of `queue` and their pairs, until the ledger has `event_count` events."""

    def iter_events():
        for start in range(0, len(queue), BATCH_PAPERS):
            indices = np.arange(start, min(start + BATCH_PAPERS, len(queue)))
            for paper in queue.backlog.read_papers(indices).to_pylist():
                yield create_paper_event(paper, "accept" if paper["pairs"] else "reject", "a")
                for pair, action in zip(paper["pairs"], ("accept", "reject"), strict=False):
                    yield create_pair_event(paper, pair, action, "a")

    for _, events in zip(
        range(0, event_count, 50_000),
        batched(iter_events(), min(50_000, event_count), strict=False),
        strict=False,
    ):
        (ledger := litmine.Ledger.open_or_create(directory)).append(events)
        ledger.checkpoint()
    return litmine.Ledger.open(directory)


def _time_refreshes(work_directory, queue_path, ledger_path):
    """Yield `(paper_count, seconds)` for a day of one paper, and for a day of real abstracts."""
    tiny_day_path = write_file(
        work_directory / "day.xml", build_pubmed_xml(build_citation_xml(2, _ABSTRACT))
    )
    for path in (tiny_day_path, DAY_PATH):
        flags = ["--follow", "--top", 500, "--exclude", ledger_path, "--out", queue_path]
        seconds = time_command(LITMINE_EXECUTABLE, "mine", path, *flags).seconds
        yield litmine.Artifact.open(queue_path).manifest.counts["scored.papers"], seconds


def benchmark_backlog(work_directory, full_size):
    """Time whole commands on a backlog and a ledger of a million rows, or else of 50,000."""
    for row_count in (1000, 1_000_000 if full_size else 50_000):
        directory = work_directory / f"backlog-{row_count}"
        shutil.rmtree(directory, ignore_errors=True)
        queue_path, ledger_path = directory / "queue", directory / "ledger"
        ledger = write_synthetic_ledger(
            ledger_path, write_synthetic_queue(queue_path, row_count), row_count
        )
        label = f"{row_count:,} papers and {ledger.position:,} events:"
        for paper_count, seconds in _time_refreshes(directory, queue_path, ledger_path):
            yield ResultRow(f"{label} refresh with {paper_count:,} new papers, seconds", seconds)
        for protein in ("TP53", "SYN500"):
            measurement = time_command(
                LITMINE_EXECUTABLE, "partners", queue_path, protein, "--json"
            )
            partner_count = measurement.stdout.count('"partner"')
            yield ResultRow(f"{label} {partner_count:,} partners, seconds", measurement.seconds)
        table_path = write_file(
            directory / "day.csv", "pmid,decision\n" + "".join(f"{n + 1},no\n" for n in range(500))
        )
        measurement = time_command(LITMINE_EXECUTABLE, "decide", table_path, "--out", ledger_path)
        yield ResultRow(f"{label} decide on 500 papers, seconds", measurement.seconds)
        start_time = time.perf_counter()
        ledger.append([create_paper_event({"id": "1"}, "accept", "a")])
        yield ResultRow(f"{label} append one event, seconds", time.perf_counter() - start_time)


def benchmark_decide(work_directory, _full_size):
    """Time `decide` on a directory of tables, each with 100 decisions."""
    for file_count in (100, 400):
        shutil.rmtree(directory := work_directory / f"decide-{file_count}", ignore_errors=True)
        for index in range(file_count):
            rows = "".join(f"{100 * index + offset},yes\n" for offset in range(1, 101))
            write_file(directory / "in" / f"{index}.csv", f"pmid,decision\n{rows}")
        measurement = time_command(
            LITMINE_EXECUTABLE, "decide", directory / "in", "--out", directory / "ledger"
        )
        yield ResultRow(f"Decide on {file_count} files, seconds", measurement.seconds)
