"""`litmine corpus` end to end, against pubmed_parser and BlingFire with equal process counts."""

import json
import shutil
import sys

from litmine.parallel import get_usable_core_count
from tests.benchmarks.harness import ResultRow, time_command
from tests.benchmarks.scaled_inputs import replicate_inputs
from tests.support import LITMINE_EXECUTABLE, build_citation_xml, build_pubmed_xml, write_file

PEER = "pubmed_parser + BlingFire"


def time_corpus_command(inputs, output_directory, *flags):
    """Run `litmine corpus`, and return `(measurement, manifest)`."""
    measurement = time_command(
        LITMINE_EXECUTABLE, "corpus", *inputs, "--out", output_directory, "--json", *flags
    )
    return measurement, json.loads(measurement.stdout)


def get_directory_size(directory):
    return sum(path.stat().st_size for path in directory.rglob("*"))


def run_benchmark(work_directory, full_size):
    output_directory, single_record_path = (
        work_directory / "corpus",
        write_file(work_directory / "one.xml", build_pubmed_xml(build_citation_xml(1))),
    )
    for _ in range(2):  # the first run may have to compile the tokeniser
        shutil.rmtree(output_directory, ignore_errors=True)
        start_up, _ = time_corpus_command(
            [single_record_path], output_directory, "--master", "local[*]"
        )
    yield ResultRow("seconds for one record on Spark (start-up)", start_up.seconds)

    for input_format in ("pubmed", "jats"):
        for gigabytes in (1, 10) if full_size else (1,):
            name, inputs = (
                f"{input_format} {gigabytes} GB",
                replicate_inputs(
                    input_format, work_directory / f"{input_format}-{gigabytes}", gigabytes
                ),
            )
            shutil.rmtree(output_directory)
            measurement, manifest = time_corpus_command([inputs], output_directory)
            peer_arguments = (
                "-m",
                "tests.benchmarks.corpus_peer",
                inputs,
                work_directory / "peer",
                get_usable_core_count(),
            )
            peer_measurement = time_command(sys.executable, *peer_arguments)
            shutil.rmtree(work_directory / "peer")
            yield ResultRow(
                f"{name}, seconds",
                measurement.seconds,
                PEER,
                peer_measurement.seconds,
                lower_is_better=True,
            )
            yield ResultRow(f"{name}, documents", manifest["counts"]["documents"])
            yield from (
                ResultRow(f"{name}, peak MB of {role}", peak)
                for role, peak in measurement.peak_memory_mb.items()
                if peak
            )
            if input_format == "pubmed":
                revised_xml = build_pubmed_xml(
                    *(
                        build_citation_xml(100_000 * (1 + index % 10) + index)
                        for index in range(1000)
                    )
                )
                size_before, update_path = (
                    get_directory_size(output_directory),
                    write_file(work_directory / "pubmed26n9999.xml", revised_xml),
                )
                refresh, _ = time_corpus_command([inputs, update_path], output_directory)
                yield ResultRow(f"{name}, seconds to refresh with 1,000 revisions", refresh.seconds)
                yield ResultRow(
                    f"{name}, kB written by that refresh",
                    (get_directory_size(output_directory) - size_before) / 1e3,
                )
