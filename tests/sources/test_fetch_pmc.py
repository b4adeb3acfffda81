"""Withdrawals and metadata in `litmine fetch pmc`, against a loopback server."""

import hashlib
import json
import os
from xml.etree import ElementTree as ET

import pytest

import litmine
from litmine.errors import LitmineError
from litmine.sources.fetch import pmc
from litmine.sources.fetch.pmc_metadata import insert_pmc_metadata
from litmine.sources.fetch.settings import FetchSettings
from litmine.store.manifest import BuildSpec
from litmine.store.transaction import ArtifactTransaction
from tests.support import build_article_xml, write_file

CC_BY = "<permissions><license><p>CC BY</p></license></permissions>"


def publish_article(site, number, meta="", modified="2020-01-01", **metadata):
    name, content = f"PMC{number}.1", build_article_xml(pmc=number, meta=meta).encode()
    xml_url = f"s3://{pmc.BUCKET}/{name}/{name}.xml?md5={hashlib.md5(content).hexdigest()}"
    site.files[f"/{pmc.BUCKET}/{name}/{name}.xml"] = content
    site.files[f"/{pmc.BUCKET}/metadata/{name}.json"] = json.dumps(
        metadata | {"xml_url": xml_url}
    ).encode()
    query = f"list-type=2&prefix=metadata%2FPMC{number}.&encoding-type=url"
    site.files[f"/{pmc.BUCKET}?{query}"] = (
        f"<ListBucketResult><Contents><Key>metadata/{name}.json</Key>"
        f"<LastModified>{modified}T00:00:00Z</LastModified></Contents></ListBucketResult>"
    ).encode()


def fetch_articles(site, mirror, article_count, **options):
    pmcids = [f"PMC{number + 1}" for number in range(article_count)]
    return litmine.fetch("pmc", mirror, FetchSettings(server=site.url, **options), pmcids=pmcids)


def test_fetch_counts_withdrawn_articles(site, tmp_path):
    for number in (1, 2, 3):
        publish_article(site, number)
    fetch_articles(site, tmp_path, 0)
    del site.files[f"/{pmc.BUCKET}/metadata/PMC2.1.json"]
    del site.files[f"/{pmc.BUCKET}/PMC3.1/PMC3.1.xml"]
    os.utime(write_file(tmp_path / "PMC0000xxxx" / "PMC3.1.xml", "outdated"), (0, 0))
    assert fetch_articles(site, tmp_path, 3, dry_run=True)["files_to_download"] == 3
    counts = fetch_articles(site, tmp_path, 3).manifest.counts
    assert (counts["downloaded"], counts["withdrawn"], counts["no_longer_listed"]) == (1, 2, 1)
    assert fetch_articles(site, tmp_path, 3).manifest.version == 2
    assert fetch_articles(site, tmp_path, 3, delete=True).manifest.counts["deleted"] == 1
    assert [path.name for path in tmp_path.glob("*/PMC*")] == ["PMC1.1.xml"]


def test_fetch_reports_invalid_metadata(site, tmp_path):
    publish_article(site, 1)
    site.files[f"/{pmc.BUCKET}/metadata/PMC1.1.json"] = b"<html>"
    with pytest.raises(LitmineError, match=r"PMC1\.1\.json is not a JSON object"):
        fetch_articles(site, tmp_path, 1)


def test_later_retraction_reaches_corpus(site, tmp_path):
    def read_retraction_flags():
        fetch_articles(site, tmp_path / "mirror", 1)
        corpus = litmine.build_corpus([tmp_path / "mirror"], tmp_path / "corpus")
        return [document["retracted"] for document in corpus.documents()]

    publish_article(site, 1, CC_BY, is_retracted=False)
    assert read_retraction_flags() == [False]
    publish_article(site, 1, CC_BY, modified="2200-01-01", is_retracted=True)
    assert read_retraction_flags() == [True]


def test_stricter_of_pmc_and_article_license_reaches_corpus(site, tmp_path):
    publish_article(site, 1, CC_BY, license_code="CC BY-NC")
    publish_article(site, 2, CC_BY.replace("BY", "BY-NC"), license_code="CC BY")
    publish_article(site, 3, CC_BY, license_code="TDM")
    publish_article(site, 4, CC_BY, license_code=None)
    publish_article(site, 5, license_code="CC0")
    fetch_articles(site, tmp_path / "mirror", 5)
    settings = litmine.CorpusSettings(license=["commercial"])
    corpus = litmine.build_corpus([tmp_path / "mirror"], tmp_path / "corpus", settings)
    licenses = {document["id"]: document["license"] for document in corpus.documents()}
    assert licenses == {"PMC4": "CC BY", "PMC5": "CC0"}


def test_fetch_replaces_articles_stored_without_metadata_once(site, tmp_path):
    ArtifactTransaction(tmp_path, BuildSpec("mirror", 1, {"what": "pmc"}, [])).commit({})
    for number in (1, 2):
        publish_article(site, number, license_code="CC BY-NC")
        path = write_file(tmp_path / "PMC0000xxxx" / f"PMC{number}.1.xml", build_article_xml())
        os.utime(path, (1.7e9, 1.7e9))
    for article_count in (1, 2):
        assert fetch_articles(site, tmp_path, article_count).manifest.counts["downloaded"] == 1
    assert "CC BY-NC" in path.read_text()
    assert fetch_articles(site, tmp_path, 2, dry_run=True)["files_to_download"] == 0


@pytest.mark.parametrize("existing_group", ["", "<custom-meta-group></custom-meta-group>\n"])
def test_insert_pmc_metadata_writes_one_escaped_group(existing_group):
    xml = f"<article-meta>{existing_group}</article-meta>".encode()
    assert insert_pmc_metadata({"is_retracted": False, "license_code": None}, xml) == xml
    (group,) = ET.fromstring(insert_pmc_metadata({"is_retracted": True, "license_code": "<é"}, xml))
    assert [element.findtext("meta-value") for element in group] == ["yes", "<é"]
