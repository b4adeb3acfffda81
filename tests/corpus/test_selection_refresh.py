"""A refresh keeps the corpus's selection unless it is told otherwise."""

import litmine
from litmine import CorpusSettings
from tests.support import (
    build_article_xml,
    build_citation_xml,
    build_pubmed_xml,
    run_litmine_json,
    write_file,
)

CC_BY = "<permissions><license><license-p>CC BY 4.0</license-p></license></permissions>"


def test_corpus_command_keeps_license_filter(tmp_path):
    write_file(tmp_path / "in" / "1.xml", build_article_xml(pmid=1, meta=CC_BY))
    litmine.build_corpus(tmp_path / "in", tmp_path / "C", CorpusSettings(license="commercial"))
    write_file(tmp_path / "in" / "2.xml", build_article_xml(pmid=2))
    manifest = run_litmine_json(
        "corpus", tmp_path / "in", "--out", tmp_path / "C", "--no-retracted"
    )
    assert manifest["settings"]["license"] == ["commercial"]
    assert (manifest["counts"]["documents"], manifest["counts"]["unselected.license"]) == (1, 1)


def test_refresh_keeps_each_filter_until_it_is_replaced_or_reset(tmp_path):
    def refresh_corpus(**settings):
        corpus = litmine.build_corpus(tmp_path / "in", tmp_path / "C", CorpusSettings(**settings))
        return corpus.artifact.manifest.version, [paper["id"] for paper in corpus.documents()]

    on_topic, off_topic = [("D1", "Proteins")], [("D2", "Stars")]
    records = [
        build_citation_xml(1, year=2000, mesh=on_topic),
        build_citation_xml(2, mesh=on_topic),
        build_citation_xml(3, mesh=off_topic),
    ]
    write_file(tmp_path / "in" / "1.xml", build_pubmed_xml(*records))
    tree_path = write_file(tmp_path / "tree.bin", "Proteins;D12\n")
    assert refresh_corpus(mesh="D12", mesh_tree=str(tree_path), min_year=2010) == (1, ["2"])
    tree_path.unlink()
    assert refresh_corpus() == (1, ["2"])
    assert refresh_corpus(min_year=1990) == (2, ["1", "2"])
    assert refresh_corpus(reset_selection=True) == (3, ["1", "2", "3"])
    assert refresh_corpus() == (3, ["1", "2", "3"])
