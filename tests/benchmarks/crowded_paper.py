"""The time and memory of `mine` on one paper whose sentences each name 39 proteins."""

import shutil

from tests.benchmarks.harness import ResultRow, time_command
from tests.support import LITMINE_EXECUTABLE, build_citation_xml, build_pubmed_xml, write_file

_TEXT_LENGTH = 25_000
_PROTEIN_COUNT = 39


def build_crowded_text():
    sentences = []
    while sum(map(len, sentences)) < _TEXT_LENGTH:
        names = [f"ZNF{len(sentences) * 7 + index + 2}" for index in range(_PROTEIN_COUNT)]
        sentences.append(f"{names[0]} binds {', '.join(names[1:-1])} and {names[-1]}. ")
    return "".join(sentences)


def run_benchmark(work_directory, _full_size):
    texts = {"One short sentence": "Mdm2 binds p53.", "25 kB of 39 proteins": build_crowded_text()}
    for name, text in texts.items():
        xml = build_pubmed_xml(build_citation_xml(1, text))
        input_path = write_file(work_directory / "crowded.xml", xml)
        shutil.rmtree(output_directory := work_directory / "crowded", ignore_errors=True)
        measurement = time_command(
            LITMINE_EXECUTABLE, "mine", input_path, "--out", output_directory
        )
        yield ResultRow(f"{name}, seconds", measurement.seconds)
        yield ResultRow(f"{name}, peak MB", measurement.peak_memory_mb["driver"])
