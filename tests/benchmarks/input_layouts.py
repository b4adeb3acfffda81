"""`litmine corpus` on extreme input layouts: one large archive, and many small files."""

import shutil
import tarfile

from isal import igzip

from tests.benchmarks.corpus import time_corpus_command
from tests.benchmarks.harness import ResultRow
from tests.benchmarks.scaled_inputs import replicate_inputs
from tests.support import build_citation_xml, build_pubmed_xml, write_file


def run_benchmark(work_directory, full_size):
    archive_path, small_files_directory, output_directory = (
        work_directory / "huge.tar.gz",
        work_directory / "small",
        work_directory / "corpus",
    )
    with (
        igzip.open(archive_path, "wb", compresslevel=1) as output_file,
        tarfile.open(fileobj=output_file, mode="w|") as merged_archive,
    ):
        for path in sorted(replicate_inputs("jats", work_directory / "jats-1", 1).iterdir()):
            with igzip.open(path) as source, tarfile.open(fileobj=source, mode="r|") as archive:
                for member in archive:
                    merged_archive.addfile(member, archive.extractfile(member))
    file_count = 1_000_000 if full_size else 10_000
    for index in range(file_count):
        write_file(
            small_files_directory / str(index // 1000) / f"{index}.xml",
            build_pubmed_xml(build_citation_xml(index + 1)),
        )

    for name, inputs in (
        ("jats 1 GB in one archive", archive_path),
        (f"{file_count:,} files of one record", small_files_directory),
    ):
        shutil.rmtree(output_directory, ignore_errors=True)
        measurement, _ = time_corpus_command([inputs], output_directory)
        yield ResultRow(f"{name}, seconds", measurement.seconds)
        yield ResultRow(f"{name}, tasks", len(list(output_directory.glob("receipts/*"))))
        yield from (
            ResultRow(f"{name}, peak MB of {role}", peak)
            for role, peak in measurement.peak_memory_mb.items()
            if peak
        )
