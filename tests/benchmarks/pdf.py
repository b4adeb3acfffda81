"""The fraction of the pairs mined from an article's JATS that are also mined from its PDF.

`LITMINE_PDF_PAIRS` names a directory with `NAME.pdf` and `NAME.xml` of each article, in any number
of subdirectories. Each subdirectory is measured separately. Curated articles that Typst sets in two
columns from their JATS are always measured.
"""

import json
import os
import statistics
import tarfile
import time
from collections import Counter
from itertools import islice
from pathlib import Path

import typst

import litmine
from litmine.sources.format_detection import iter_record_chunks, read_chunk_documents
from litmine.sources.input_discovery import find_inputs
from litmine.sources.pdf.reader import read_pdf
from tests.benchmarks.harness import ResultRow
from tests.support import DATA_DIRECTORY

_TEMPLATE = rb"""
#let article = json(bytes(sys.inputs.article))
#set page(paper: article.paper, columns: article.columns, margin: 1.8cm, numbering: "1",
  header: text(7pt)[Journal of Examples 2024; 4 #h(1fr) doi:#article.doi])
#set text(9pt, hyphenate: true)
#set par(justify: true, first-line-indent: 1em, spacing: 0.65em)
#show regex(" \\[[0-9,]+\\]"): marker => super(typographic: false, marker.text.slice(2, -1))
#for (kind, level, label, content) in article.passages {
  if kind == "title" {
    place(top, float: true, scope: "parent", text(17pt, hyphenate: false, strong(content)))
  } else if kind == "heading" {
    heading(level: level, content)
  } else if kind == "caption" {
    place(auto, float: true, scope: "parent")[
      #rect(width: 100%, height: 2cm) #align(left, text(7.5pt)[*#label.* #content])]
  } else if kind == "reference" {
    par(text(7.5pt, content))
  } else {
    par(content)
  }
}
"""
_TIMED_PDF_COUNT = 8
REFERENCES = [
    f"{number}. Doe, J. and Roe, A. (2001) Paxillin binds vinculin. J. Ex. {number}, 10-19."
    for number in range(1, 9)
]


def typeset_article(passages, doi, paper="a4", column_count=2):
    """Return a PDF of `passages`, with running heads, floating captions and a reference list."""
    rows = []
    for passage in passages:
        if passage.kind == "abstract" and all(row[0] != "abstract" for row in rows):
            rows.append(("heading", 1, None, "Abstract"))
        if passage.kind in ("title", "abstract", "heading", "paragraph") or (
            passage.kind == "caption" and passage.label
        ):
            label = passage.label and passage.label.rstrip(".:")
            text = passage.text.replace("\n\n", " ")
            rows.append((passage.kind, len(passage.section), label, text))
    rows += [
        ("heading", 1, None, "References"),
        *(("reference", 0, None, text) for text in REFERENCES),
    ]
    article = {"passages": rows, "doi": doi, "paper": paper, "columns": column_count}
    return typst.compile(
        _TEMPLATE, sys_inputs={"article": json.dumps(article)}, ignore_system_fonts=True
    )


def read_article(path):
    (source,) = find_inputs([path]).sources
    return next(read_chunk_documents(source, next(iter_record_chunks(source, Counter()))))


def write_typeset_pairs(directory, article_count):
    """Write the JATS and the PDF of every tenth curated article, up to `article_count` of them."""
    directory.mkdir(parents=True, exist_ok=True)
    with tarfile.open(DATA_DIRECTORY / "curated" / "curated.tar.xz") as archive:
        members = (member for member in archive if member.isfile())
        for member in islice(members, 5, 10 * article_count, 10):
            path = directory / f"{Path(member.name).stem}.xml"
            path.write_bytes(archive.extractfile(member).read())
            document = read_article(path)
            if any(passage.kind == "paragraph" for passage in document.passages):
                content = typeset_article(document.passages, f"10.5555/{path.stem}")
                path.with_suffix(".pdf").write_bytes(content)


def mine_editions(pdf_paths, work_directory):
    """Mine each article's JATS and PDF. Return (JATS papers, PDF papers), keyed by file stem."""
    stems_by_id = {"jats": {}, "pdf": {}}
    for edition in stems_by_id:
        (work_directory / edition).mkdir(parents=True, exist_ok=True)
    for number, path in enumerate(pdf_paths, 1):
        jats_path = path.with_suffix(".xml")
        jats_path.copy(work_directory / "jats" / jats_path.name)
        path.copy(work_directory / "pdf" / f"PMID{number}.pdf")
        stems_by_id["jats"][read_article(jats_path).id] = path.stem
        stems_by_id["pdf"][str(number)] = path.stem
    return [
        {
            stems[paper["id"]]: paper
            for paper in litmine.mine(work_directory / edition, work_directory / f"{edition}-queue")
        }
        for edition, stems in stems_by_id.items()
    ]


def collect_pairs(papers):
    return {
        (stem, frozenset(pair[side]["name"].casefold() for side in "ab"))
        for stem, paper in papers.items()
        for pair in paper["pairs"]
    }


def measure_directory(directory, work_directory, article_count):
    pdf_paths = sorted(directory.glob("*.pdf"))[:article_count]
    name = f"{len(pdf_paths)} PDFs, {directory.name}"
    jats_papers, pdf_papers = mine_editions(pdf_paths, work_directory / f"mined-{directory.name}")
    jats_pairs, pdf_pairs = collect_pairs(jats_papers), collect_pairs(pdf_papers)
    shared_count = len(jats_pairs & pdf_pairs)
    for measure, pairs in (("JATS pairs found", jats_pairs), ("PDF pairs also in JATS", pdf_pairs)):
        yield ResultRow(f"{measure}, of {len(pairs)}, {name}", shared_count / max(1, len(pairs)))
    if directory.name != "typeset":
        has_same_doi = [
            stem in pdf_papers and pdf_papers[stem]["doi"] == paper["doi"]
            for stem, paper in jats_papers.items()
        ]
        yield ResultRow(f"correct DOIs, {name}", statistics.mean(has_same_doi))
    timed_paths, start_time = pdf_paths[:_TIMED_PDF_COUNT], time.process_time()
    for path in timed_paths:
        read_pdf(path.read_bytes(), path.name)
    seconds = (time.process_time() - start_time) / len(timed_paths)
    yield ResultRow(f"CPU seconds to read a PDF, {directory.name}", seconds)


def run_benchmark(work_directory, full_size):
    write_typeset_pairs(work_directory / "typeset", 30 if full_size else 2)
    directories = [work_directory / "typeset"]
    if root := os.environ.get("LITMINE_PDF_PAIRS"):
        directories += sorted({path.parent for path in Path(root).rglob("*.pdf")})
    for directory in directories:
        yield from measure_directory(directory, work_directory, None if full_size else 2)
