"""No undecided paper leaves the backlog, whatever the flags and inputs of later runs."""

from collections import Counter
from datetime import UTC, date, datetime, timedelta

import pytest

import litmine
from litmine import MineSettings, QueueView
from litmine.classifiers.datasets import open_labelled_dataset
from litmine.curation.queue import Queue
from litmine.errors import InputError
from litmine.store.artifact import Artifact
from litmine.store.manifest import BuildSpec
from litmine.store.transaction import ArtifactTransaction
from tests.curation.support import (
    BINDS,
    decide_text,
    export_text,
    get_ids,
    parse_mitab,
    read_accepted_rows,
    write_abstracts,
)
from tests.fixtures.format_v1.workspace import extract_archive
from tests.support import (
    HGNC_TSV,
    build_article_xml,
    build_citation_xml,
    build_deletion_xml,
    build_mitab_row,
    build_pubmed_xml,
    edit_workbook_rows,
    write_file,
)

FUTURE_DATE = datetime.now(UTC).date() + timedelta(days=2)
RETRACTION = "<PublicationTypeList><PublicationType>Retracted Publication</PublicationType></PublicationTypeList>"


@pytest.fixture(params=["files", "corpus"])
def mine_day(request, tmp_path):
    """Return a function that mines one more day's file, alone or as part of a growing corpus."""
    days = iter(range(1, 29))

    def mine_content(content, exclude=(), **settings):
        day = next(days)
        source = write_file(tmp_path / "in" / f"{day:02d}.xml", content)
        if request.param == "corpus":
            corpus_settings, today = litmine.CorpusSettings(max_drop=1), date(2027, 1, day)
            corpus = litmine.build_corpus(
                source.parent, tmp_path / "C", corpus_settings, today=today
            )
            source = corpus.artifact.root
        return litmine.mine(source, tmp_path / "Q", MineSettings(**settings), exclude=exclude)

    return mine_content


def build_citations(*pmids):
    return build_pubmed_xml(*map(build_citation_xml, pmids))


def test_papers_below_top_return(mine_day, tmp_path):
    listed_ids = get_ids(mine_day(build_citations(1, 2, 3, 4), follow=True, top=2))
    for pmid in (5, 6):
        rows = "".join(f"{paper_id},no\n" for paper_id in listed_ids)
        decide_text(tmp_path / "a.csv", f"id,decision\n{rows}", tmp_path / "L", curator="ann")
        queue = mine_day(build_citations(pmid), tmp_path / "L", follow=True, top=2)
        assert queue.artifact.manifest.counts["scored.papers"] == 1
        listed_ids += get_ids(queue)
    assert sorted(listed_ids) == list("123456")


def test_run_without_flags_keeps_undecided_papers_and_ledger(mine_day, tmp_path):
    decide_text(tmp_path / "a.csv", "id,decision\n1,no\n", tmp_path / "L", curator="ann")
    mine_day(build_citations(1, 2), tmp_path / "L")
    queue = mine_day(build_citations(3))
    assert {paper["id"]: paper["carried_over"] for paper in queue} == {"2": True, "3": False}
    (tmp_path / "L").rename(tmp_path / "moved")
    with pytest.raises(InputError, match="--reset-exclude"):
        mine_day(build_citations(4))
    assert get_ids(mine_day(build_citations(4), reset_exclude=True)) == list("1234")


def test_full_text_reopens_rejection_and_retraction_is_listed(mine_day, tmp_path):
    rows = "id,decision,full text,title\n1,yes,no,Kept\n2,no,no,\n"
    decide_text(tmp_path / "a.csv", rows, tmp_path / "L", curator="ann")
    assert get_ids(mine_day(build_citations(1, 2), tmp_path / "L")) == []
    assert get_ids(mine_day(build_article_xml(pmid=2))) == ["2"]
    records = build_citation_xml(1, extra=RETRACTION), build_citation_xml(2)
    queue = mine_day(build_pubmed_xml(*records))
    assert [(paper["id"], paper["full_text"]) for paper in queue] == [("2", True)]
    assert queue.artifact.table("retractions").to_pylist() == [{"id": "1", "title": "Kept"}]


def test_deleted_paper_is_withdrawn_until_it_returns(mine_day):
    mine_day(build_citations(1, 2))
    queue = mine_day(build_pubmed_xml(build_deletion_xml(1), build_citation_xml(3)), follow=True)
    assert (get_ids(queue), len(queue.backlog.index)) == (["2", "3"], 3)
    assert get_ids(mine_day(build_citations(1), follow=True)) == list("123")


def test_paper_that_gains_pmid_stays_one_paper(mine_day, tmp_path):
    mine_day(build_article_xml(doi="10.1000/x"))
    queue = mine_day(build_pubmed_xml(build_citation_xml(7, ids={"doi": "10.1000/x"})))
    assert [(paper["id"], paper["pmid"], paper["full_text"]) for paper in queue] == [
        ("7", "7", True)
    ]
    assert queue.backlog.find_paper("doi:10.1000/x") == 0
    decide_text(tmp_path / "a.csv", "doi,decision\n10.1000/X,no\n", tmp_path / "L", curator="ann")
    assert get_ids(queue.select(QueueView(), [tmp_path / "L"])) == []


def test_refresh_mines_only_changes_and_follows_selection(tmp_path, out):
    tree_path = write_file(tmp_path / "tree.bin", "Proteins;D12\n")
    settings = litmine.CorpusSettings(mesh=["D12"], mesh_tree=str(tree_path), max_drop=1)

    def refresh_queue(name, *records):
        write_file(tmp_path / "in" / name, build_pubmed_xml(*records))
        litmine.build_corpus([tmp_path / "in"], tmp_path / "C", settings)
        queue = litmine.mine(tmp_path / "C", out)
        return queue.artifact.manifest.counts["scored.papers"], get_ids(queue)

    on_topic, off_topic = {"mesh": [("D1", "Proteins")]}, {"mesh": [("D2", "Stars")]}
    records = [build_citation_xml(1, **on_topic), build_citation_xml(4, **off_topic)]
    assert refresh_queue("1.xml", *records, *map(build_citation_xml, (2, 3))) == (3, list("123"))
    records = [build_citation_xml(3, BINDS, **on_topic), build_citation_xml(2, **off_topic)]
    assert refresh_queue("2.xml", *records, build_citation_xml(5)) == (2, list("135"))
    fresh_papers = litmine.mine(tmp_path / "C", tmp_path / "fresh")
    assert [(paper["id"], paper["pairs"]) for paper in Queue.open(out)] == [
        (paper["id"], paper["pairs"]) for paper in fresh_papers
    ]


def test_since_mines_nothing_older_until_it_is_dropped(tmp_path):
    path = write_abstracts(tmp_path / "a.xml", {1: "Text."})
    empty_queue = litmine.mine(path, tmp_path / "Q", MineSettings(since=FUTURE_DATE))
    assert (list(empty_queue), empty_queue.artifact.manifest.counts["scored.papers"]) == ([], 0)
    assert get_ids(litmine.mine(path, tmp_path / "Q")) == ["1"]


def test_new_models_mine_and_score_earlier_files_from_stored_text(sample_triage, tmp_path):
    paths = [write_abstracts(tmp_path / f"{pmid}.xml", {pmid: BINDS}) for pmid in (1, 2)]
    options = {"proteins": write_file(tmp_path / "hgnc.txt", HGNC_TSV)}
    litmine.mine(paths[0], tmp_path / "Q")
    queue = litmine.mine(paths[1], tmp_path / "Q", **options)
    assert (queue.artifact.manifest.counts["scored.papers"], len(queue.backlog.readers)) == (2, 2)
    queue = litmine.mine(paths[1], tmp_path / "Q", models=sample_triage, **options)
    assert queue.artifact.manifest.counts["scored.papers"] == 0
    expected = litmine.mine(paths, tmp_path / "fresh", models=sample_triage, **options)
    assert [paper["score"] for paper in queue] == pytest.approx([p["score"] for p in expected])

    labels = write_file(tmp_path / "labels.csv", "pmid,decision\n1,yes\n2,no\n")
    dataset = open_labelled_dataset([labels], litmine.TriageSettings(), [tmp_path / "Q"])
    assert dataset.read_examples().documents == ["1", "2"]


@pytest.mark.parametrize("tasks_per_shard", [2.5, 1000])
def test_large_shard_is_split_into_tasks_with_same_result(tmp_path, monkeypatch, tasks_per_shard):
    path = write_abstracts(
        tmp_path / "a.xml", {n: BINDS if n % 2 else "Text." for n in range(1, 8)}
    )
    (reader,) = litmine.build_corpus(path, corpus := tmp_path / "C").shards()
    expected = litmine.mine(corpus, tmp_path / "whole")
    token_count = max(1, int(reader.estimated_token_count / tasks_per_shard))
    monkeypatch.setattr("litmine.curation.backlog_update._TASK_TOKEN_COUNT", token_count)
    queue = litmine.mine(corpus, tmp_path / "split")
    batch_sizes = [reader.batch.scored["papers"] for reader in queue.backlog.readers]
    assert batch_sizes == ([3, 2, 2] if tasks_per_shard == 2.5 else [1] * 7)
    assert {p["id"]: [pair["id"] for pair in p["pairs"]] for p in queue} == {
        p["id"]: [pair["id"] for pair in p["pairs"]] for p in expected
    }
    assert [p["score"] for p in queue] == pytest.approx([p["score"] for p in expected], abs=1e-4)
    assert litmine.mine(corpus, tmp_path / "split").artifact.name == queue.artifact.name


def test_long_queue_is_read_in_rank_order(tmp_path, monkeypatch):
    for day in range(2):
        abstracts = {n: f"Text {'binds ' * (n % 7)}." for n in range(day + 1, 151, 2)}
        queue = litmine.mine(write_abstracts(tmp_path / f"{day}.xml", abstracts), tmp_path / "Q")
    monkeypatch.setattr("litmine.curation.queue._BATCH_ROWS", 40)
    papers = list(queue)
    assert [paper["rank"] for paper in papers] == list(range(1, 151))
    assert papers == sorted(papers, key=lambda paper: (-paper["score"], paper["id"]))
    assert all(paper["title"] == f"Title {paper['id']}" for paper in papers)
    documents = queue.backlog.read_documents(queue.ranking["paper_index"].to_numpy())
    assert [document.passages[0].text for document in documents] == [p["title"] for p in papers]
    assert list(queue.select(QueueView(top=7))) == papers[:7]


def test_pairs_accepted_in_earlier_weeks_are_exported(tmp_path):
    ledger, exclude = tmp_path / "L", []
    for pmid in (1, 2):
        path = write_abstracts(tmp_path / f"{pmid}.xml", {pmid: BINDS})
        queue = litmine.mine(path, tmp_path / "Q", exclude=exclude)
        litmine.export(queue.artifact, out=(workbook := tmp_path / f"week{pmid}.xlsx"))
        for sheet_name in ("Papers", "Pairs"):
            edit_workbook_rows(workbook, sheet_name, {str(pmid): {"decision": "yes"}})
        exclude = litmine.decide(workbook, ledger, curator="ann").root
    rows = parse_mitab(export_text(queue.artifact, tmp_path, "mitab", accepted=ledger))
    assert [row[9] for row in rows] == [[("pubmed", "1")], [("pubmed", "2")]]
    assert len(export_text(queue.artifact, tmp_path, "jsonl", accepted=ledger).splitlines()) == 2
    assert [row["pmid"] for row in read_accepted_rows(ledger)] == ["1", "2"]


@pytest.mark.parametrize(
    ("content", "expected_ids"),
    [
        ("PMID\n1\n", ["2", "3"]),
        ("PMID: 1\nPMID: 2\n", ["3"]),
        ("1, 2\n", ["3"]),
        ("id,decision\n1,\n2,no\n", ["1", "3"]),
        ("PMID,Title,DOI\n3,Of 2 proteins,\n", ["1", "2"]),
        (
            build_mitab_row(3, "0018", "0113", "1").replace("-", "1", 1).replace("-", "2", 1),
            ["1", "2"],
        ),
        (
            '<entrySet><entry><interactionList><interaction><experimentList><experimentDescription id="1">'
            '<bibref><xref><primaryRef db="pubmed" id="2"/></xref></bibref></experimentDescription>'
            "</experimentList></interaction></interactionList></entry></entrySet>",
            ["1", "3"],
        ),
    ],
)
def test_exclude_reads_each_format(queue, tmp_path, content, expected_ids):
    path = write_file(tmp_path / "done.txt", content)
    assert get_ids(queue.select(QueueView(), [path])) == expected_ids


@pytest.mark.parametrize(
    "content",
    ["pmid,screened\n1,yes\n2,\n3,no\n", "pmid,done\n1,x\n2,\n", "11,yes\n12,\n", "11,1\n12,0\n"],
)
def test_exclude_refuses_unknown_decision_column(queue, tmp_path, content):
    with pytest.raises(InputError, match="may hold decisions"):
        queue.select(QueueView(), [write_file(tmp_path / "done.csv", content)])


def test_mine_reports_skipped_files(tmp_path, caplog):
    write_abstracts(tmp_path / "in" / "a.xml", {1: "Text."})
    write_file(tmp_path / "in" / "notes.docx", "text")
    counts = litmine.mine(tmp_path / "in", tmp_path / "Q").artifact.manifest.counts
    assert counts["skipped_files.other_extension"] == 1
    assert "not mined: skipped_files.other_extension 1" in caplog.text


def test_prune_keeps_model_version_while_queue_pins_it(sample_triage, tmp_path):
    trained, model = Artifact.open(sample_triage), tmp_path / "model"
    path = write_abstracts(tmp_path / "a.xml", {1: "Text."})
    prune_settings = litmine.PruneSettings(keep=1, grace_hours=0)
    for version in (1, 2):
        build_spec = BuildSpec("triage", version, trained.manifest.settings, [])
        transaction = ArtifactTransaction(model, build_spec)
        files = {
            name: transaction.files.copy_file(file, trained.files)
            for name, file in trained.manifest.files.items()
        }
        files["version"] = transaction.files.put_json("version.json", version)
        transaction.commit(files, metrics=trained.manifest.metrics, state=trained.manifest.state)
        assert litmine.prune(model, prune_settings).versions == 0
        queue = litmine.mine(path, tmp_path / "Q", MineSettings(follow=True), models=model)
        assert queue.artifact.manifest.state["triage"] == f"{model}@1"
    litmine.mine(path, tmp_path / "Q", models=model)
    assert litmine.prune(model, prune_settings).versions == 1


def test_version_1_backlog_has_papers_outside_its_ranking(tmp_path):
    extract_archive(tmp_path)
    queue = Queue.open(tmp_path / "queue")
    assert (len(queue), len(queue.select(QueueView()))) == (5, 7)
    (partner,) = litmine.list_partners(tmp_path / "queue", "hgnc:900007")
    assert Counter(partner["supporting_papers"]) == {"900000006": 1}
