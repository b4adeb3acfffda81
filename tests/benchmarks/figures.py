"""Evaluate panel boundaries against SourceData, and evidence fragments against curated spans.

The rules were developed only on the `dev` split: half of each dataset, by a hash of the file name.
"""

import csv
import re
import tarfile
import zlib
from collections import Counter
from itertools import accumulate, groupby
from xml.etree import ElementTree as ET

from litmine.text.caption_splitter import split_caption
from litmine.text.evidence import is_results_section
from litmine.text.figure_references import find_figure_references
from litmine.text.fragments import ResultsSentence, assign_fragments
from tests.benchmarks.harness import ResultRow
from tests.support import DATA_DIRECTORY


def get_split_name(name):
    return "dev" if zlib.crc32(name.encode()) % 2 else "test"


def compute_f1(counts):
    return 2 * counts["correct"] / (counts["predicted"] + counts["gold"])


def update_counts(counts, predicted, gold):
    counts.update(correct=len(predicted & gold), predicted=len(predicted), gold=len(gold))


def iter_captions(split_name):
    """Yield each figure's panels joined by spaces, and the offsets of the panels after the first.

    SourceData repeats text that panels share. A figure is skipped if the first 40 characters of a
    panel occur in an earlier one, because its caption cannot be reconstructed.
    """
    with tarfile.open(DATA_DIRECTORY / "methods" / "sourcedata.tar.gz") as archive:
        for member in archive:
            if not (
                member.isfile() and member.size > 200 and get_split_name(member.name) == split_name
            ):
                continue
            for figure in ET.parse(archive.extractfile(member)).iter("fig"):
                panels = [
                    " ".join("".join(element.itertext()).split())
                    for element in figure.iter("sd-panel")
                ]
                panels = list(dict.fromkeys(filter(None, panels)))
                has_repeated_text = any(
                    panel[:40] in " ".join(panels[:index]) for index, panel in enumerate(panels)
                )
                if len(panels) > 1 and not has_repeated_text:
                    yield " ".join(panels), set(accumulate(len(panel) + 1 for panel in panels[:-1]))


def find_panel_starts(text):
    return {subcaption.start for subcaption in split_caption(text)[1:]}


def find_marker_starts(text):
    """Return the baseline's boundaries: every `(B)` or `B.` that follows a full stop."""
    return {match.end() for match in re.finditer(r"\. (?=\([A-Za-z]\)|[A-Z][.,] )", text)}


def compute_panel_f1(find_starts, split_name):
    counts = Counter()
    for text, gold in iter_captions(split_name):
        update_counts(counts, find_starts(text), gold)
    return compute_f1(counts)


def iter_result_sections(split_name):
    """Yield `(sentences, gold, is_heading)` for each heading or body of a Results subsection.

    `gold` has the curated panel codes of each clause of each sentence. `sentences` is built only
    from the text and layout columns, never from discourse types or figure mentions.
    """
    for path in sorted((DATA_DIRECTORY / "evidence" / "evidence_fragments").glob("*/*.tsv")):
        if get_split_name(path.name) != split_name:
            continue
        with path.open(newline="") as lines:
            rows = [
                row
                for row in csv.DictReader(lines, delimiter="\t")
                if is_results_section([row["Headings"] or ""])
            ]
        rows = [row for row in rows if row["FloatingBox?"].lower() != "true"]
        for is_heading, section in groupby(rows, lambda row: row["Paragraph"].startswith("title")):
            sentences, gold, paragraph = [], [], None
            for _, group in groupby(section, lambda row: row["SentenceId"]):
                clauses = list(group)
                text = " ".join(clause["Clause Text"] for clause in clauses)
                sentences.append(ResultsSentence(text, clauses[0]["Paragraph"] != paragraph))
                paragraph = clauses[0]["Paragraph"]
                gold.append(
                    [
                        re.findall(r"(?:^|\|)\s*(f\w+)", clause["fig_spans"] or "")
                        for clause in clauses
                    ]
                )
            yield sentences, gold, is_heading


def compute_fragment_f1(assign, split_name):
    """Return F1 over (clause, panel) pairs, for the panels of the main figures."""
    counts = Counter()
    for sentences, gold, is_heading in iter_result_sections(split_name):
        assigned_panels = [[]] * len(sentences) if is_heading else assign(sentences)
        for panels, clauses in zip(assigned_panels, gold, strict=True):
            predicted = {f"f{panel}".lower() for panel in panels if panel.figure.isdigit()}
            for codes in clauses:
                update_counts(counts, predicted, set(codes))
    return compute_f1(counts)


def assign_by_reference(sentences):
    """Return the baseline's assignment: each sentence has only the panels that it refers to."""
    return [find_figure_references(sentence.text) for sentence in sentences]


def run_benchmark(_work_directory, _full_size):
    litmine_f1, baseline_f1 = (
        compute_panel_f1(find_starts, "test")
        for find_starts in (find_panel_starts, find_marker_starts)
    )
    yield ResultRow(
        "panel boundary F1, SourceData",
        litmine_f1,
        "a split at each marker",
        baseline_f1,
        as_ratio=False,
    )
    litmine_f1, baseline_f1 = (
        compute_fragment_f1(assign, "test") for assign in (assign_fragments, assign_by_reference)
    )
    yield ResultRow(
        "evidence fragment F1", litmine_f1, "referring sentences", baseline_f1, as_ratio=False
    )
