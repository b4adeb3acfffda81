"""The throughput of `mine`."""

import json
import os
import shutil

from tests.benchmarks.harness import ResultRow, time_command
from tests.support import DATA_DIRECTORY, LITMINE_EXECUTABLE, write_file


def _time_mine_command(executable, work_directory, source):
    """Run `executable mine` on `source`, and return `(seconds, paper_count)`."""
    shutil.rmtree(output_directory := work_directory / "queue", ignore_errors=True)
    measurement = time_command(executable, "mine", source, "--out", output_directory, "--json")
    return measurement.seconds, json.loads(measurement.stdout)["counts"]["papers"]


def benchmark_mine(work_directory, _full_size):
    """Time the command end to end, beside the `litmine` executable in `LITMINE_BASELINE`."""
    executables = [LITMINE_EXECUTABLE, *filter(None, [os.getenv("LITMINE_BASELINE")])]

    def time_executables(source):
        return [_time_mine_command(path, work_directory, source) for path in executables]

    def build_row(measure, value, baseline_value=None, **options):
        peer = "baseline" if baseline_value else ""
        return ResultRow(measure, value, peer, baseline_value, **options)

    single_abstract_path = write_file(
        work_directory / "one.nbib",
        "PMID- 1\nTI  - A title.\nAB  - Mdm2 binds p53 in a pull-down.\n",
    )
    time_executables(single_abstract_path)  # compiles the kernels
    durations = (seconds for seconds, _ in time_executables(single_abstract_path))
    yield build_row("One abstract, seconds", *durations, lower_is_better=True)
    sources = {
        "abstracts on Alzheimer's disease": DATA_DIRECTORY / "pubmed" / "sets" / "alzheimer-*",
        "abstracts on transcription factors": DATA_DIRECTORY / "pubmed" / "sets" / "genia.xml.gz",
        "full texts from PLOS": DATA_DIRECTORY / "pmc" / "oa_comm_xml.plos.tar.gz",
        "full texts on interactions": DATA_DIRECTORY / "pmc" / "coprecipitation.tar.gz",
    }
    for name, source in sources.items():
        measurements = time_executables(source)
        rates = (paper_count / seconds for seconds, paper_count in measurements)
        yield build_row(f"{measurements[0][1]:,} {name}, papers a second", *rates)
