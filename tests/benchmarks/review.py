"""The latency of `litmine review` over HTTP, on a large queue.

The queue's papers are copies of GENIA's abstracts, as the starter models mine them, with new ids
and random scores. A tenth of them are decided, so the ranking process runs during the measurement.
"""

import gzip
import re
import shutil
import time

import numpy as np
import psutil

import litmine
from litmine.curation.decisions import create_paper_event
from tests.benchmarks.backlog import BATCH_PAPERS, DAY_PATH, replicate_papers
from tests.benchmarks.harness import ResultRow
from tests.review.support import ReviewClient, list_paper_ids, run_review_command
from tests.support import build_pubmed_xml, wait_until, write_file

QUERIES = ("NF-κB", "TP53", "tau", "Ras", "IL-2", "the", "transcription factor", '"T cells"', "zzz")
DECIDED_FRACTION = 0.1
DECISION_COUNT = 30


def write_large_queue(directory, paper_count, seed_count):
    """Mine `seed_count` abstracts, and return a queue of `paper_count` copies of them."""
    xml = gzip.decompress(DAY_PATH.read_bytes()).decode()
    citations = re.findall(r"(?s)<PubmedArticle>.*?</PubmedArticle>", xml)[:seed_count]
    seed_path = write_file(directory.with_name("seed.xml"), build_pubmed_xml(*citations))
    seed = litmine.mine(seed_path, directory)
    reader = seed.backlog.readers[0]
    batch_size = np.count_nonzero(seed.backlog.index["batch"].to_numpy() == 0)
    rows = np.arange(min(BATCH_PAPERS, paper_count)) % batch_size
    return replicate_papers(
        seed, reader.read_papers(rows), reader.read_document_table(rows), paper_count
    )


def write_ledger(directory, queue):
    paper_indices = np.arange(0, len(queue), round(1 / DECIDED_FRACTION))
    papers = queue.backlog.read_papers(paper_indices).to_pylist()
    ledger = litmine.Ledger.open_or_create(directory)
    ledger.append(
        [
            create_paper_event(paper, "accept" if paper["pairs"] else "reject", "a")
            for paper in papers
        ]
    )
    ledger.checkpoint()


def _time_call(function, *arguments, **keywords):
    """Return the milliseconds that the call takes, and its result."""
    start_time = time.perf_counter()
    result = function(*arguments, **keywords)
    return 1000 * (time.perf_counter() - start_time), result


def _iter_latencies(client):
    """Yield `(operation, milliseconds)` for a session of searches and decisions."""
    for query in QUERIES * 2:
        yield "search", _time_call(client.get_page, q=query)[0]
    for parameters in (
        {"method": "MI:0045"},
        {"species": 9606},
        {"novelty": "any"},
        {"order": "year"},
    ):
        yield "filter", _time_call(client.get_page, **parameters)[0]
    for paper_id in list_paper_ids(client.get_page(novelty="any")):
        yield (
            "decision on a pair",
            _time_call(client.submit, client.get_pair_form(paper_id), action="accept")[0],
        )
    path = f"/paper?id={list_paper_ids(client.get_page())[0]}"
    for index in range(DECISION_COUNT):
        milliseconds, page = _time_call(client.get_page, path)
        yield "next paper", milliseconds
        form = page.xpath("//*[@id='paper-header']/form")[0]
        milliseconds, result = _time_call(client.submit, form, action=("accept", "skip")[index % 2])
        yield "decision on a paper", milliseconds
        path = result["next"]


def benchmark_review(work_directory, full_size):
    """Time the server on 100,000 papers, or else on 5,000."""
    paper_count, seed_count = (100_000, 2000) if full_size else (5000, 100)
    shutil.rmtree(directory := work_directory / "review", ignore_errors=True)
    write_ledger(
        directory / "ledger", write_large_queue(directory / "queue", paper_count, seed_count)
    )
    label, start_time = f"Review of {paper_count:,} papers:", time.perf_counter()
    with run_review_command(directory / "queue", directory / "ledger") as (process, url):
        client = ReviewClient(url)
        yield ResultRow(
            f"{label} first page, seconds from the command", time.perf_counter() - start_time
        )
        client.get_page(q="first")
        yield ResultRow(
            f"{label} first search, seconds from the command", time.perf_counter() - start_time
        )
        latencies = {}
        for operation, milliseconds in _iter_latencies(client):
            latencies.setdefault(operation, []).append(milliseconds)
        for operation, values in latencies.items():
            yield ResultRow(f"{label} {operation}, median ms", np.median(values))
            yield ResultRow(f"{label} {operation}, slowest ms", max(values))
        yield ResultRow(
            f"{label} protein page, ms", _time_call(client.get_page, "/protein", name="NF-κB")[0]
        )
        wait_until(lambda: time.sleep(0.5) or "has learned" in client.get("/").text, 600)
        yield ResultRow(
            f"{label} first learned order, seconds from the command",
            time.perf_counter() - start_time,
        )
        yield ResultRow(
            f"{label} server's memory, MB", psutil.Process(process.pid).memory_info().rss / 1e6
        )
