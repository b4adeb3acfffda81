"""`litmine fetch` against a loopback HTTP server and a SeaweedFS bucket with NCBI's layout."""

import gzip
import hashlib
import io
import json
import os
import zipfile
from urllib.parse import urlsplit

import pytest

import litmine
from litmine.errors import LitmineError
from litmine.sources.fetch import listings, pmc
from litmine.sources.fetch.settings import FetchSettings
from litmine.store.location import Location
from tests.http_server import publish_pubmed_file
from tests.pmc_bucket import create_pmc_bucket
from tests.support import (
    build_article_xml,
    build_citation_xml,
    build_pubmed_xml,
    run_litmine_json,
    write_file,
)


def test_fetch_pubmed_mirrors_updates_and_new_baseline(site, out, tmp_path):
    def refresh_corpus(**options):
        counts = litmine.fetch("pubmed", out, FetchSettings(server=site.url)).manifest.counts
        corpus = litmine.build_corpus([out], tmp_path / "corpus", litmine.CorpusSettings(**options))
        return counts["downloaded"], [document["id"] for document in corpus.documents()]

    content = publish_pubmed_file(
        site, "/baseline/pubmed26n0001.xml.gz", build_citation_xml(1), build_citation_xml(2)
    )
    estimate = run_litmine_json("fetch", "pubmed", "--out", out, "--server", site.url, "--dry-run")
    assert estimate == {"files": 1, "files_to_download": 1, "bytes_to_download": len(content)}
    assert not list(Location.from_path(out).iter_files())
    assert refresh_corpus() == (1, ["1", "2"])
    publish_pubmed_file(site, "/updatefiles/pubmed26n0002.xml.gz", build_citation_xml(3))
    assert refresh_corpus() == (1, ["1", "2", "3"])
    site.files.clear()
    publish_pubmed_file(
        site, "/baseline/pubmed27n0001.xml.gz", build_citation_xml(1), build_citation_xml(3)
    )
    assert refresh_corpus(max_drop=1) == (1, ["1", "3"])
    mirror = litmine.fetch("pubmed", out, FetchSettings(server=site.url, delete=True))
    assert mirror.manifest.counts["deleted"] == 3


def test_fetch_retries_and_resumes_without_partial_files(site, tmp_path):
    path = "/baseline/pubmed26n0001.xml.gz"
    content = publish_pubmed_file(site, path, build_citation_xml(1, "word " * 100_000))
    site.faults[path] = ["wrong", "cut", "busy"]
    with pytest.raises(LitmineError, match=r"pubmed26n0001.* could not be downloaded"):
        litmine.fetch("pubmed", tmp_path, FetchSettings(server=site.url, attempts=2))
    assert not (tmp_path / path[1:]).exists()
    litmine.fetch("pubmed", tmp_path, FetchSettings(server=site.url))
    assert (tmp_path / path[1:]).read_bytes() == content
    assert int(site.requests[-1][2][6:-1]) > len(content) // 3
    assert not list(tmp_path.rglob("*.part"))


def test_fetch_mesh_provides_tree_for_corpus_selection(site, tmp_path):
    record = (
        "<DescriptorRecord><DescriptorUI>D000199</DescriptorUI><DescriptorName><String>Actins</String>"
        "</DescriptorName><TreeNumberList><TreeNumber>D12.7</TreeNumber></TreeNumberList></DescriptorRecord>"
    )
    site.files["/desc2025.gz"] = b"older"
    site.files["/desc2026.gz"] = gzip.compress(
        f"<DescriptorRecordSet>{record}</DescriptorRecordSet>".encode()
    )
    litmine.fetch("mesh", tmp_path / "mesh", FetchSettings(server=site.url))
    papers = write_file(
        tmp_path / "a.xml",
        build_pubmed_xml(
            build_citation_xml(1, mesh=[("D000199", "Renamed")]), build_citation_xml(2)
        ),
    )
    settings = litmine.CorpusSettings(mesh=["molecular"], mesh_tree=str(tmp_path / "mesh"))
    assert [
        document["id"]
        for document in litmine.build_corpus([papers], tmp_path / "c", settings).documents()
    ] == ["1"]


def test_fetch_intact_verifies_archive_and_follows_releases(site, tmp_path):
    def publish_release(text, last_modified):
        with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
            archive.writestr("intact.txt", text)
        site.files["/intact.zip"], site.last_modified = buffer.getvalue(), last_modified

    settings, path = FetchSettings(server=site.url, attempts=1), tmp_path / "intact.zip"
    publish_release("first", "Wed, 01 Jan 2020 00:00:00 GMT")
    assert [litmine.fetch("intact", tmp_path, settings).manifest.version for _ in "12"] == [1, 1]
    publish_release("second", "Sat, 01 Feb 2020 00:00:00 GMT")
    litmine.fetch("intact", tmp_path, settings)
    assert zipfile.Path(path, "intact.txt").read_text() == "second"
    publish_release("third", None)
    site.files["/intact.zip"] = site.files["/intact.zip"].replace(b"third", b"wrong")
    with pytest.raises(LitmineError, match="CRC checksum is wrong"):
        litmine.fetch("intact", tmp_path, settings)
    assert zipfile.Path(path, "intact.txt").read_text() == "second"


def test_fetch_pubmed_fails_if_listed_file_is_missing(site, tmp_path):
    publish_pubmed_file(site, path := "/baseline/pubmed26n0001.xml.gz", build_citation_xml(1))
    del site.files[f"{path}.md5"]
    with pytest.raises(LitmineError, match="HTTP 404"):
        litmine.fetch("pubmed", tmp_path, FetchSettings(server=site.url))


def test_fetch_dataset_verifies_pinned_checksums(site, data, tmp_path):
    files, resolve_path, _ = listings.list_dataset_files("similarity", None)
    paths = {name: urlsplit(resolve_path(name).url).path for name in files["path"].to_pylist()}
    site.files.update(
        {path: (data / "similarity" / name).read_bytes() for name, path in paths.items()}
    )
    settings = FetchSettings(server=site.url, attempts=1)
    assert litmine.fetch("similarity", tmp_path / "a", settings).manifest.counts["downloaded"] == 2
    site.files[paths["Bio-SimLex.txt"]] += b"\n"
    with pytest.raises(LitmineError, match="sha256 checksum is wrong"):
        litmine.fetch("similarity", tmp_path / "b", settings)


def test_fetch_pmc_selects_by_inventory_id_list_or_corpus(s3, tmp_path):
    def upload_object(key, content):
        """Upload `content` and return its MD5 digest."""
        s3.put_object(Bucket=pmc.BUCKET, Key=key, Body=content)
        return hashlib.md5(content).hexdigest()

    def fetch_articles(output_name, *flags):
        run_litmine_json(
            "fetch",
            "pmc",
            "--out",
            tmp_path / output_name,
            "--server",
            os.environ["AWS_ENDPOINT_URL"],
            *flags,
        )
        return sorted(path.name for path in (tmp_path / output_name).glob("*/PMC*"))

    create_pmc_bucket(s3)
    inventory_csv = f'"{pmc.BUCKET}","metadata/README","2026-01-01T00:00:00.000Z","1"\n'
    for name in ("PMC1.2", "PMC12.1", "PMC1.1"):
        digest = upload_object(f"{name}/{name}.xml", build_article_xml(pmc=name[3:-2]).encode())
        upload_object(f"{name}/{name}.pdf", b"%PDF")
        upload_object(
            f"metadata/{name}.json",
            json.dumps({"xml_url": f"s3://{pmc.BUCKET}/{name}/{name}.xml?md5={digest}"}).encode(),
        )
        key = f"metadata{'%2F' if name == 'PMC1.2' else '/'}{name}.json"
        inventory_csv += f'"{pmc.BUCKET}","{key}","2026-01-01T00:00:00.000Z","etag"\n'
    inventory_prefix = f"inventory-reports/{pmc.BUCKET}/metadata"
    inventory_file = {
        "key": f"{inventory_prefix}/data/a.csv.gz",
        "MD5checksum": upload_object(
            f"{inventory_prefix}/data/a.csv.gz", gzip.compress(inventory_csv.encode())
        ),
    }
    upload_object(f"{inventory_prefix}/2026-01-17T01-00Z/manifest.json", b'{"files": []}')
    manifest = {"fileSchema": "Bucket, Key, LastModifiedDate, ETag", "files": [inventory_file]}
    upload_object(
        f"{inventory_prefix}/2026-01-18T01-00Z/manifest.json", json.dumps(manifest).encode()
    )

    assert fetch_articles("all") == ["PMC1.2.xml", "PMC12.1.xml"]
    assert fetch_articles(
        "list", "--papers", write_file(tmp_path / "ids.csv", "pmcid;note\npmc1;x\nPMC99;y\n")
    ) == ["PMC1.2.xml"]
    long_id_list = write_file(
        tmp_path / "many.txt", "".join(f"PMC{number}\n" for number in range(2, 30_000))
    )
    assert fetch_articles("many", "--papers", long_id_list) == ["PMC12.1.xml"]
    assert fetch_articles("none", "--papers", write_file(tmp_path / "none.txt", "PMC99")) == []
    litmine.build_corpus(
        [
            write_file(
                tmp_path / "a.xml", build_pubmed_xml(build_citation_xml(5, ids={"pmc": "PMC12"}))
            )
        ],
        tmp_path / "c",
    )
    assert fetch_articles("from-corpus", "--papers", tmp_path / "c") == ["PMC12.1.xml"]

    os.utime(stale_path := next((tmp_path / "all").glob("*/PMC12.1.xml")), (0, 0))
    fetch_articles("all")
    assert stale_path.stat().st_mtime > 0
