"""The corpus stage on a real Spark, including recovery from killed processes."""

import subprocess
from contextlib import suppress

import psutil
import pytest

import litmine
from litmine.corpus import ingest, live_rows
from litmine.errors import LitmineError
from litmine_jobs.spark import Spark
from tests.support import (
    LITMINE_EXECUTABLE,
    LOOPBACK_ADDRESSES,
    build_citation_xml,
    build_pubmed_xml,
    run_litmine_json,
    wait_until,
    write_file,
)


def test_build_corpus_on_spark_and_s3_matches_inline(data, bucket, tmp_path, monkeypatch):
    inputs = [
        data / "pubmed" / "ftp",
        data / "pubmed" / "medline",
        data / "pmc" / "coprecipitation.tar.gz",
    ]
    inline = litmine.build_corpus(inputs, tmp_path)
    monkeypatch.setattr(live_rows, "PARTITION_RECORDS", 700)
    monkeypatch.setattr(ingest, "MAX_TASK_BYTES", 2 << 20)
    with Spark("local[2]") as spark:
        distributed = litmine.build_corpus(inputs, bucket, engine=spark)
        with pytest.raises(LitmineError, match=r"^Spark failed while dividing: ZeroDivisionError"):
            spark.map("dividing", lambda number: 1 / number, [0])
    assert len(distributed.shards()) > 4
    assert list(distributed.documents()) == list(inline.documents())
    assert distributed.artifact.manifest.counts == inline.artifact.manifest.counts


@pytest.mark.parametrize("killed_role", ["driver", "worker"])
def test_corpus_keeps_completed_tasks_after_process_is_killed(tmp_path, killed_role):
    input_directory, output_directory = tmp_path / "in", tmp_path / "out"
    write_file(input_directory / "first.xml", build_pubmed_xml(build_citation_xml(1)))
    litmine.build_corpus([input_directory], output_directory)
    for file_number in range(1, 7):
        text = "Words and more words in a sentence. " * 400
        write_file(
            input_directory / f"{file_number}.xml",
            build_pubmed_xml(
                *(build_citation_xml(file_number * 10_000 + index, text) for index in range(1700))
            ),
        )

    command = [
        LITMINE_EXECUTABLE,
        "corpus",
        input_directory,
        "--out",
        output_directory,
        "--master",
        "local[1]",
    ]
    with psutil.Popen(command, stdout=subprocess.DEVNULL) as driver:
        wait_until(lambda: len(list(output_directory.glob("receipts/*.json"))) > 1)
        descendants = driver.children(recursive=True)
        addresses = {
            connection.laddr.ip
            for child in descendants
            for connection in child.net_connections()
            if connection.status == "LISTEN"
        }
        for process in (
            [driver]
            if killed_role == "driver"
            else [child for child in descendants if not child.children()]
        ):
            with suppress(psutil.NoSuchProcess):
                process.kill()
        assert [
            document["id"] for document in litmine.Corpus.open(output_directory).documents()
        ] == ["1"]
    assert addresses <= LOOPBACK_ADDRESSES
    assert (driver.returncode == 0) == (killed_role == "worker")

    counts = run_litmine_json("corpus", input_directory, "--out", output_directory)["counts"]
    assert counts["documents"] == 1 + 6 * 1700
    assert counts["refresh.files_read"] < 6 or killed_role == "worker"
