"""Every file of conf/ runs at a tiny scale, against loopback servers.

tests/infra runs cluster.toml, and the demo's test runs demo.toml.
"""

import gzip
import hashlib
import io
import json
import os
import zipfile
from typing import get_args

import pytest

import litmine
from litmine.sources.fetch import listings, pmc
from litmine.sources.fetch.settings import DatasetName
from litmine_jobs.pipeline import read_pipeline
from tests.classifiers.test_methods import OBO
from tests.http_server import publish_pubmed_file, run_http_server
from tests.pmc_bucket import create_pmc_bucket
from tests.support import (
    FIGURE_SECTION_XML,
    PROJECT_ROOT,
    build_article_xml,
    build_citation_xml,
    build_mitab_row,
    run_litmine,
    write_file,
)

PMIDS = range(7001, 7031)
MESH_XML = (
    "<DescriptorRecordSet><DescriptorRecord><DescriptorUI>D000199</DescriptorUI><DescriptorName>"
    "<String>Actins</String></DescriptorName><TreeNumberList><TreeNumber>D12.7</TreeNumber>"
    "</TreeNumberList></DescriptorRecord></DescriptorRecordSet>"
)


def run_conf_file(name, output_directory, **parameters):
    assignments = [f"{key}={value}" for key, value in parameters.items()]
    conf_path = PROJECT_ROOT / "conf" / f"{name}.toml"
    run_litmine("run", conf_path, "--out", output_directory, "--set", *assignments)
    return output_directory


def read_report(output_directory):
    rows = litmine.Artifact.open(output_directory / "report").table("comparison").to_pylist()
    return {row["result"]: row for row in rows}


@pytest.fixture(scope="module")
def server():
    """Serve PubMed, MeSH and IntAct, with one record of each for every PMID of `PMIDS`."""
    with run_http_server() as site:
        citations = [
            build_citation_xml(
                pmid,
                "Mdm2 binds directly to p53.",
                year=2026,
                mesh=[("D000199", "Actins")],
                ids={"pmc": f"PMC{pmid}"},
            )
            for pmid in PMIDS
        ]
        publish_pubmed_file(site, "/baseline/pubmed26n0001.xml.gz", *citations)
        site.files["/desc2026.gz"] = gzip.compress(MESH_XML.encode())
        rows = (
            build_mitab_row(pmid, "0019", "0113", "1a")
            + build_mitab_row(pmid, "0018", "0396", "1b")
            for pmid in PMIDS
        )
        with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
            archive.writestr("intact.txt", "".join(rows))
        site.files["/intact.zip"] = buffer.getvalue()
        yield site


@pytest.fixture(scope="module")
def molecular(server, s3, tmp_path_factory):
    create_pmc_bucket(s3)
    for pmid in PMIDS:
        name = f"PMC{pmid}.1"
        body = FIGURE_SECTION_XML + f"<p>{'Colonies grew slowly. ' * 80}</p>"
        content = build_article_xml(body, pmid=pmid, pmc=pmid).encode()
        key, digest = f"{name}/{name}.xml", hashlib.md5(content).hexdigest()
        metadata = json.dumps({"xml_url": f"s3://{pmc.BUCKET}/{key}?md5={digest}"})
        s3.put_object(Bucket=pmc.BUCKET, Key=key, Body=content)
        s3.put_object(Bucket=pmc.BUCKET, Key=f"metadata/{name}.json", Body=metadata)
    return run_conf_file(
        "molecular",
        tmp_path_factory.mktemp("molecular"),
        pubmed_server=server.url,
        mesh_server=server.url,
        pmc_server=os.environ["AWS_ENDPOINT_URL"],
    )


def test_every_conf_file_has_a_test():
    names = {path.stem for path in (PROJECT_ROOT / "conf").glob("*.toml")}
    assert names == {"burns", "chiu", "cluster", "demo", "hsieh", "molecular", "refresh"}


def test_molecular_trains_vectors_on_fetched_full_texts(molecular):
    assert litmine.load_vectors(molecular / "glove")["immunoprecipitated"].shape == (300,)


def test_refresh_mines_fetched_papers(server, tmp_path):
    run_conf_file("refresh", tmp_path, pubmed_server=server.url, mesh_server=server.url)
    assert {paper["pmid"] for paper in litmine.Queue.open(tmp_path / "queue")} == {*map(str, PMIDS)}


@pytest.mark.timeout(900)
def test_burns_reports_table_1_and_method_networks(server, molecular, tmp_path):
    decisions = "".join(f"{pmid}\t{'yes' if pmid % 2 else 'no'}\n" for pmid in PMIDS)
    run_conf_file(
        "burns",
        tmp_path / "out",
        molecular=molecular,
        server=server.url,
        groups=write_file(tmp_path / "psi-mi.obo", OBO),
        decisions=write_file(tmp_path / "decisions.tsv", f"pmid\tdecision\n{decisions}"),
        targets="coprecipitation",
        epochs=1,
        max_folds=1,
    )
    report = read_report(tmp_path / "out")
    assert len(report) == 14
    assert all(0 <= row["litmine"] <= 1 for row in report.values())
    assert report["table-1-captions"]["published"] == 0.82


@pytest.mark.timeout(900)
def test_hsieh_reports_tables_2_and_3(sample, tmp_path):
    run_conf_file(
        "hsieh",
        tmp_path,
        literature=sample / "papers",
        aimed=sample / "ppi-test.xml",
        bioinfer=sample / "ppi-train.xml",
        splits="example",
        cells=2,
        epochs=1,
        default_epochs=1,
        default_members=1,
        max_folds=1,
    )
    report = read_report(tmp_path)
    assert len(report) == 10
    assert all(0 <= row["litmine"] <= 1 for row in report.values())
    assert report["table-3-aimed-to-bioinfer"]["published"] == 0.493


def test_chiu_reports_table_2_and_lexicon(sample, tmp_path):
    run_conf_file(
        "chiu",
        tmp_path,
        literature=sample / "papers",
        benchmark=sample / "lemmas.tsv",
        classes=sample / "classes.tsv",
        candidates=sample / "lemmas.tsv",
        bags="obj,prep",
        lexicon_bags="obj,prep",
        threshold=-1,
        dim=20,
    )
    report = read_report(tmp_path)
    assert all(row["litmine"] is not None for row in report.values())
    assert report["table-2 best"]["published"] == 0.4889
    assert report["lexicon"]["metric"] == "accuracy"


@pytest.mark.parametrize("name", ["burns", "chiu", "hsieh"])
def test_default_parameters_name_files_that_fetch_provides(name):
    pipeline = read_pipeline(str(PROJECT_ROOT / "conf" / f"{name}.toml"))
    values = [str(value) for stage in pipeline.stages.values() for value in stage.values.values()]
    datasets = [
        stage
        for stage in pipeline.stages.values()
        if stage.values.get("what") in get_args(DatasetName)
    ]
    assert datasets
    for stage in datasets:
        listing = listings.list_dataset_files(stage.values["what"], None)
        provided = {f"{stage.out}/{path}" for path in listing.files["path"].to_pylist()}
        assert set() < {value for value in values if value.startswith(f"{stage.out}/")} <= provided
