import json
from dataclasses import FrozenInstanceError

import pytest

import litmine
from litmine.corpus.stored_document import DocumentContent, iter_table_documents
from tests.support import (
    FIGURE_SECTION_XML,
    build_article_xml,
    build_citation_xml,
    build_pubmed_xml,
    write_file,
)

PUBTATOR = "7|t|Ras\u2028binds Raf.\n7|a|It does.\n7\t0\t3\tRas\tGene\t3265\n\n"


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    """A full text, an annotated abstract, and more citations than one conversion batch holds."""
    directory = tmp_path_factory.mktemp("stored_document")
    citations = (
        build_citation_xml(pmid, "One. Two.", mesh=[(f"D{pmid}", f"Name {pmid}")] * (pmid % 2))
        for pmid in range(100, 400)
    )
    input_paths = [
        write_file(directory / "full_text.xml", build_article_xml(FIGURE_SECTION_XML, pmid=5)),
        write_file(directory / "annotated.pubtator", PUBTATOR),
        write_file(directory / "citations.xml", build_pubmed_xml(*citations)),
    ]
    return litmine.build_corpus(input_paths, directory / "corpus")


def test_documents_equal_table_rows_in_values_and_key_order(corpus):
    rows = [row for shard in corpus.shards() for row in shard.table().to_pylist()]
    assert len(rows) == 302
    assert list(map(repr, corpus.documents())) == list(map(repr, rows))


def test_iter_table_documents_converts_a_sliced_table(corpus):
    table = max((shard.table() for shard in corpus.shards()), key=len).slice(3, 4)
    assert [document.to_dict() for document in iter_table_documents(table)] == table.to_pylist()


def test_stored_document_exposes_nested_values_as_attributes(corpus):
    documents = {document.id: document for document in corpus.iter_documents()}
    (mention,) = documents["7"].passages[0].mentions
    assert (mention.start, mention.end, mention.type, mention.identifier) == (0, 3, "Gene", "3265")
    assert [heading.name for heading in documents["399"].mesh_headings] == ["Name 399"]
    assert documents["399"].passages[1].sentences == ((0, 4), (5, 9))


def test_stored_document_is_deeply_immutable(corpus):
    documents = set(corpus.iter_documents())  # a nested list or dict would be unhashable
    assert len(documents) == 302
    with pytest.raises(FrozenInstanceError):
        documents.pop().title = "Other"


def test_from_abstract_matches_stored_passages(corpus):
    stored = next(document for document in corpus.iter_documents() if document.id == "100")
    assert DocumentContent.from_abstract("One. Two.", "Title 100").passages == stored.passages
    assert DocumentContent.from_abstract("One. Two.").passages == stored.passages[1:]
    assert DocumentContent.from_abstract(None, "").passages == ()


def test_jsonl_export_escapes_unicode_line_separators(corpus, tmp_path):
    litmine.export(corpus.artifact, "jsonl", tmp_path / "documents.jsonl")
    lines = (tmp_path / "documents.jsonl").read_text().splitlines()
    assert len(lines) == 302
    assert "Ras\u2028binds Raf." in [json.loads(line)["title"] for line in lines]
