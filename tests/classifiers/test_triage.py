from collections import Counter

import pytest

import litmine
from litmine.classifiers.datasets import open_labelled_dataset
from litmine.errors import InputError
from tests.support import (
    FIGURE_SECTION_XML,
    build_article_xml,
    build_citation_xml,
    build_mitab_row,
    build_pubmed_xml,
    write_file,
)


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    directory = tmp_path_factory.mktemp("triage")
    records = [
        build_citation_xml(
            pmid, year=2000 + pmid % 3, mesh=[("D1", "Kinases")], ids={"pmc": f"PMC{pmid}"}
        )
        for pmid in range(1, 31)
    ]
    input_paths = (
        write_file(directory / "a.xml", build_pubmed_xml(*records)),
        write_file(directory / "b.xml", build_article_xml(FIGURE_SECTION_XML, pmid=30)),
    )
    return litmine.build_corpus(input_paths, directory / "C").artifact.root


def read_examples(path, corpus=None, **settings):
    return open_labelled_dataset(
        [path], litmine.TriageSettings(**settings), [corpus] if corpus else []
    ).read_examples()


def test_triage_examples_match_published_biocreative_counts(data):
    examples = read_examples(data / "triage" / "PMtask_Triage_TestSet.xml.gz")
    assert Counter(examples.labels) == {("yes",): 704, (): 723}


def test_triage_examples_join_darkspace_labels_and_log_missing_ids(data, caplog):
    examples = read_examples(
        data / "triage" / "all_pmids_eval.txt", data / "pmc" / "coprecipitation.tar.gz", text="both"
    )
    assert examples.labels.count(("yes",)) == 7
    assert len(examples.missing_ids) == 984 - len(examples.rows)
    assert f"{len(examples.missing_ids)} labelled papers are not in the corpus" in caplog.text


@pytest.mark.parametrize(
    "table",
    [
        "pmid\tdecision\n1\tyes\n2\tno\n3\t\n",
        "Decisions of May\n\nRelevant;Note;PubMed ID\nY;a, b;1.0\nFALSE;;PMID: 2\n;;3\n",
        "id,label\nPMC1,1\n1,accept\n2,0\n",
        "1,yes\n2,no\n",
        "pmid,decision\n1,1.0\n2,-1.0\n3,\n",
    ],
)
def test_triage_examples_accept_common_table_layouts(tmp_path, corpus, table):
    examples = read_examples(write_file(tmp_path / "labels.csv", table), corpus)
    assert dict(zip(examples.documents, examples.labels, strict=True)) == {"1": ("yes",), "2": ()}


@pytest.mark.parametrize(
    ("table", "expected_error"),
    [
        ("pmid,decision\n1,maybe\n", "line 2: 'maybe' is neither yes nor no"),
        ("pmid,who,opinion\n1,ann,yes\n2,ann,no\n", "columns 'pmid' and 'decision'"),
        ("pmid,decision\n1.23E+07,yes\n", "may have lost digits"),
        ('pmid,decision,note\n1,yes,"see fig 2\n2,no,x\n3,yes,y\n', "line 2 opens a quote"),
        ("pmid,decision\n1,yes\n2,no\nTotal,1\n", "line 4: 'Total' is not one PMID"),
        ("pmid,decision,title\n1,yes,One\n,no,Two\n", "line 3: the row has no paper id"),
        ("pmid,decision\n77,yes\n78,no\n", "None of the labelled papers was found"),
    ],
)
def test_triage_examples_reject_ambiguous_tables(tmp_path, corpus, table, expected_error):
    with pytest.raises(InputError, match=expected_error):
        read_examples(write_file(tmp_path / "labels.csv", table), corpus)


@pytest.mark.parametrize(
    "content",
    ["pubid\n\n1\n4\n2\n", "".join(build_mitab_row(n, "0019", "0113", "") for n in (1, 4, 2, 2))],
)
def test_triage_examples_sample_negatives_stratified_by_year(tmp_path, corpus, content):
    examples = read_examples(write_file(tmp_path / "positives.txt", content), corpus, negatives=2)
    stratum_counts = Counter(
        (int(pmid) % 3, bool(labels))
        for pmid, labels in zip(examples.documents, examples.labels, strict=True)
    )
    assert stratum_counts == {(1, True): 2, (1, False): 4, (2, True): 1, (2, False): 2}


@pytest.mark.parametrize(
    ("field", "expected_prefixes"),
    [
        ("title", ["Full title"]),
        ("mesh", ["Kinases"]),
        ("abstract", ["Full title", "Full abstr"]),
        ("paragraphs", ["We asked w", "Next we us"]),
        ("captions", ["(A) Co-imm"]),
        ("fragments", ["We asked w", "Next we us"]),
        ("both", ["(A) Co-imm", "We asked w", "Next we us"]),
    ],
)
def test_triage_examples_read_text_field_or_fall_back_to_abstract(
    tmp_path, corpus, field, expected_prefixes
):
    examples = read_examples(
        write_file(tmp_path / "labels.csv", "30,yes\n2,no\n"), corpus, text=field
    )
    assert [passage[:10] for passage in examples.rows[0]] == expected_prefixes
    needs_full_text = field in ("paragraphs", "captions", "fragments", "both")
    assert (examples.rows[1] == ["Title 2", "Some text."]) == (
        needs_full_text or field == "abstract"
    )
    assert examples.counts["fell_back_to_abstract"] == needs_full_text


def test_explain_ranks_passages_and_words_by_effect(sample_triage, tmp_path):
    paper_path = write_file(
        tmp_path / "a.xml",
        build_pubmed_xml(
            build_citation_xml(1, "We found that SYNA1 binds SYNB2 through its basal domain.")
        ),
    )
    (explanation,) = litmine.explain(sample_triage, [paper_path]).values()
    passage, effect = next(iter(explanation["passages"].items()))
    assert (passage[:8], effect > 0, explanation["score"] > 0.5) == ("We found", True, True)
    assert max(explanation["words"], key=explanation["words"].get) not in ("title", "1")


def test_triage_examples_never_use_a_title_alone_for_a_missing_paper(tmp_path, corpus, caplog):
    table = (
        "pmid,decision,title,abstract\n1,yes,One,\n71,no,Blank,\n72,no,Placeholder,N/A\n"
        "73,no,Bracketed,[No abstract available]\n74,no,Copy,Copy\n75,no,Complete,It has text.\n"
    )
    examples = read_examples(write_file(tmp_path / "labels.csv", table), corpus)
    assert examples.rows == [["Title 1", "Some text."], ["Complete", "It has text."]]
    assert examples.missing_ids == ["71", "72", "73", "74"]
    assert examples.counts["used_text_of_labels"] == 1
    assert "4 labelled papers are not in the corpus: 71, 72, 73, 74" in caplog.text
    assert "so the labels' own text is used: 75" in caplog.text


def test_triage_examples_report_corpus_papers_without_an_abstract(tmp_path, caplog):
    papers = write_file(
        tmp_path / "a.nbib", "PMID- 1\nTI  - One\nAB  - Text.\n\nPMID- 2\nTI  - Two\n"
    )
    examples = read_examples(write_file(tmp_path / "labels.csv", "1,yes\n2,no\n"), papers)
    assert examples.counts["title_only"] == 1
    assert "have no abstract, so only their titles are used: 2" in caplog.text
