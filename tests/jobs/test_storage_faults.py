"""S3 outages, full disks and corrupt files. Killed processes are tested with their engines."""

import os
import select
import socket
import socketserver
import subprocess
import threading
import time
from contextlib import suppress
from urllib.parse import urlsplit

import pytest

import litmine
from litmine.store.location import Location
from tests.support import (
    LITMINE_EXECUTABLE,
    build_citation_xml,
    build_pubmed_xml,
    require_executable,
    run_litmine_json,
    write_file,
)
from tests.support import run_litmine as run_command


class OutageProxyHandler(socketserver.BaseRequestHandler):
    """Forwards TCP traffic to the S3 server.

    Once a chunk contains every byte string of `trigger`, connections are closed for
    `outage_seconds`.
    """

    def handle(self):
        proxy = self.server
        with socket.create_connection(proxy.upstream_address) as upstream, suppress(OSError):
            peers = {self.request: upstream, upstream: self.request}
            while content := (source := select.select(peers, [], [])[0][0]).recv(1 << 16):
                if proxy.trigger and all(marker in content for marker in proxy.trigger):
                    proxy.trigger = None
                    proxy.outage_end_time = time.monotonic() + proxy.outage_seconds
                if time.monotonic() < proxy.outage_end_time:
                    return
                peers[source].sendall(content)


@pytest.fixture
def proxy(s3):
    s3_address = urlsplit(os.environ["AWS_ENDPOINT_URL"])
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), OutageProxyHandler) as server:
        server.daemon_threads = True
        server.upstream_address = s3_address.hostname, s3_address.port
        server.trigger, server.outage_end_time = None, 0
        server.command_prefix = [
            "env",
            f"AWS_ENDPOINT_URL=http://127.0.0.1:{server.server_address[1]}",
        ]
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def read_document_ids(corpus):
    return [paper["id"] for paper in litmine.Corpus.open(corpus).documents()]


@pytest.mark.parametrize(
    "trigger",
    [(b"GET ", b"/in/2.xml"), (b"PUT ", b"passages-"), (b"PUT ", b"manifest.json")],
    ids=str,
)
def test_build_corpus_survives_s3_outage(proxy, bucket, trigger):
    def add_citation(pmid):
        Location(f"{bucket}/in/{pmid}.xml").write(
            build_pubmed_xml(build_citation_xml(pmid)).encode()
        )

    arguments = "corpus", f"{bucket}/in", "--out", f"{bucket}/C", "--skip-damaged"
    add_citation(1)
    litmine.build_corpus([f"{bucket}/in"], f"{bucket}/C")
    add_citation(2)
    proxy.trigger, proxy.outage_seconds = trigger, 999
    stderr = run_command(
        *arguments, check=False, command_prefix=[*proxy.command_prefix, "AWS_MAX_ATTEMPTS=1"]
    ).stderr
    assert "Skipped" not in stderr
    assert read_document_ids(f"{bucket}/C") == ["1"]

    proxy.trigger, proxy.outage_seconds, proxy.outage_end_time = trigger, 1.5, 0
    run_command(*arguments, command_prefix=proxy.command_prefix)
    assert proxy.trigger is None
    assert read_document_ids(f"{bucket}/C") == ["1", "2"]


def test_full_disk_keeps_previous_version_and_rerun_succeeds(sample, tmp_path):
    unshare_prefix = [require_executable("unshare"), "--map-root-user", "--mount"]
    if subprocess.run([*unshare_prefix, "true"], check=False).returncode:
        pytest.skip("unprivileged mount namespaces are unavailable")
    first_input, mount_point = (
        write_file(tmp_path / "first.xml", build_pubmed_xml(build_citation_xml(1))),
        tmp_path / "disk",
    )
    mount_point.mkdir()
    build_command = f"{LITMINE_EXECUTABLE} corpus {first_input} {sample}/papers --out {mount_point}/C --skip-damaged"
    script = f"""
        mount -t tmpfs -o size=128k none {mount_point}
        {LITMINE_EXECUTABLE} corpus {first_input} --out {mount_point}/C > /dev/null
        {build_command} && exit 1
        cp -r {mount_point}/C {tmp_path}/when-full
        mount -o remount,size=64m {mount_point}
        {build_command} > /dev/null
        cp -r {mount_point}/C {tmp_path}/afterwards
    """
    process = subprocess.run(
        [*unshare_prefix, "sh", "-ec", script], capture_output=True, text=True, check=True
    )
    assert "No space left on device. Free some space" in process.stderr
    assert not list((tmp_path / "when-full").rglob("*.part"))
    assert read_document_ids(tmp_path / "when-full") == ["1"]
    assert (
        run_litmine_json("show", tmp_path / "afterwards", "--verify")["counts"]["documents"] == 2001
    )


def test_commands_reject_corrupt_file(sample, tmp_path, out):
    corpus = litmine.build_corpus([sample / "papers" / "articles.xml"], out)
    passages_file = corpus.artifact.root / corpus.shards()[0].shard.passages.path
    content = passages_file.read()
    passages_file.write(content[:-20] + bytes([content[-20] ^ 1]) + content[-19:])
    for arguments in (("show", out, "--verify"), ("embed", out, "--out", tmp_path / "V")):
        assert f"{passages_file} is damaged" in run_command(*arguments, check=False).stderr
    assert litmine.Artifact.open_if_exists(tmp_path / "V") is None
