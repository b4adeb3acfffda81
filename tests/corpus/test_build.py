import io
import json
import random
from datetime import date

import pyarrow.parquet as pq
import pytest

import litmine
from litmine import CorpusSettings, build_corpus
from litmine.corpus import ingest, live_rows, writer
from litmine.corpus.export import write_text
from litmine.corpus.mesh import find_subtree_descriptors
from litmine.errors import ConflictError, InputError, LitmineError
from litmine.parallel import InlineEngine
from litmine.sources import chunking, format_detection
from litmine.store.prune import PruneSettings
from tests.support import (
    build_article_xml,
    build_citation_xml,
    build_deletion_xml,
    build_pubmed_xml,
    write_file,
)

NO_DROP_LIMIT = CorpusSettings(max_drop=1)
ACTINS, HUMANS = ("D000199", "Actins"), ("D006801", "Humans")


@pytest.fixture
def build(tmp_path):
    """Return a function that writes `files` and refreshes the corpus of all files so far."""

    def build_from_files(files, today=None, **settings):
        for name, content in files.items():
            write_file(tmp_path / "in" / name, content)
        return build_corpus(
            [tmp_path / "in"],
            tmp_path / "out",
            CorpusSettings(reset_selection=True, **settings),
            today=today,
        )

    return build_from_files


def get_abstracts(corpus):
    return {document["id"]: document["passages"][1]["text"] for document in corpus.documents()}


def get_counts(corpus):
    return corpus.artifact.manifest.counts


def test_build_applies_revisions_versions_and_deletions(build):
    baseline = build_pubmed_xml(
        *(build_citation_xml(pmid, "old") for pmid in (1, 2, 3, 4)),
        build_citation_xml(4, "v2", version=2),
        build_citation_xml(5, "v2", version=2),
    )
    update = build_pubmed_xml(
        build_citation_xml(1, "new"),
        build_citation_xml(5, "v1"),
        build_deletion_xml(2),
        build_deletion_xml(3),
        build_deletion_xml(4, 2),
    )
    corpus = build(
        {
            "z/pubmed20n0001.xml": baseline,
            "y/pubmed20n0002.xml": update,
            "x/pubmed20n0003.xml": build_pubmed_xml(build_citation_xml(3, "back")),
        }
    )
    assert get_abstracts(corpus) == {"1": "new", "3": "back", "4": "old", "5": "v2"}
    dropped_count = sum(
        count for name, count in get_counts(corpus).items() if name.startswith("dropped.")
    )
    assert get_counts(corpus)["records"] == 12 == dropped_count + 4


@pytest.mark.parametrize("ids", [{"pmid": 1}, {"pmc": 7}, {"doi": "10.1000/ABC"}])
def test_build_merges_abstract_and_full_text(build, ids):
    retracted = "<PublicationTypeList><PublicationType>Retracted Publication</PublicationType></PublicationTypeList>"
    record = build_citation_xml(
        1, mesh=[ACTINS], ids={"pmc": "PMC7", "doi": "10.1000/abc"}, extra=retracted
    )
    license_xml = '<permissions><license xlink:href="http://creativecommons.org/licenses/by/4.0/"/></permissions>'
    (document,) = build(
        {"a.xml": build_article_xml(meta=license_xml, **ids), "b.xml": build_pubmed_xml(record)}
    ).documents()
    assert [passage["text"] for passage in document["passages"]] == [
        "Full title",
        "Full abstract.",
        "Body text.",
    ]
    metadata = [
        document[name] for name in ("id", "pmcid", "doi", "mesh", "license", "retracted", "year")
    ]
    assert metadata == ["1", "PMC7", "10.1000/abc", ["D000199"], "CC BY", True, 2020]


def test_refresh_propagates_revised_metadata_to_the_full_text(build):
    build(
        {
            "a.xml": build_article_xml(pmid=1),
            "pubmed20n0001.xml": build_pubmed_xml(build_citation_xml(1)),
        }
    )
    (document,) = build(
        {"pubmed20n0002.xml": build_pubmed_xml(build_citation_xml(1, ids={"pmc": "PMC7"}))}
    ).documents()
    assert document["pmcid"] == "PMC7"


def test_build_does_not_merge_pmids_that_share_a_doi(build):
    records = (build_citation_xml(pmid, ids={"doi": "10.1000/a"}) for pmid in (1, 2))
    assert get_abstracts(build({"a.xml": build_pubmed_xml(*records)})).keys() == {"1", "2"}


def test_build_counts_abstracts_missing_from_the_merged_full_text(build):
    article_without_abstract = build_article_xml(pmid=1).replace(
        "<abstract><p>Full abstract.</p></abstract>", ""
    )
    assert (
        get_counts(
            build(
                {
                    "a.xml": article_without_abstract,
                    "b.xml": build_pubmed_xml(build_citation_xml(1)),
                }
            )
        )["left_out.abstract_of_merged_record"]
        == 1
    )


def test_refresh_reads_and_writes_only_new_data(build, tmp_path):
    def get_file_sizes():
        return {
            path: path.stat().st_size for path in (tmp_path / "out").rglob("*") if path.is_file()
        }

    rng = random.Random(0)
    build(
        {
            "pubmed20n0001.xml": build_pubmed_xml(
                *(
                    build_citation_xml(pmid, rng.randbytes(200).hex(" ", 4))
                    for pmid in range(1, 4000)
                )
            )
        }
    )
    previous_sizes = get_file_sizes()
    corpus = build(
        {
            "pubmed20n0002.xml": build_pubmed_xml(
                build_citation_xml(7, "new"), build_citation_xml(9000), build_deletion_xml(8)
            )
        }
    )
    refresh_counts = [
        get_counts(corpus)[f"refresh.{name}"]
        for name in ("files_read", "added", "changed", "removed")
    ]
    assert refresh_counts == [1, 1, 1, 1]
    assert (
        sum(size for path, size in get_file_sizes().items() if path not in previous_sizes)
        < sum(previous_sizes.values()) / 40
    )
    assert build({}).artifact.manifest.version == 2


def test_refresh_keeps_dates_of_unchanged_records_in_a_new_baseline(build):
    first_date, second_date = date(2026, 1, 1), date(2027, 1, 1)
    old_documents = {
        document["id"]: document
        for document in build(
            {
                "baseline/pubmed26n0001.xml": build_pubmed_xml(
                    build_citation_xml(1), build_citation_xml(2)
                )
            },
            first_date,
        ).documents()
    }
    files = {
        "baseline/pubmed27n0001.xml": build_pubmed_xml(
            build_citation_xml(1), build_citation_xml(2, "Revised.")
        ),
        "updatefiles/pubmed27n0002.xml": build_pubmed_xml(build_citation_xml(3)),
    }
    new_documents = list(build(files, second_date).documents())
    assert [(document["first_seen"], document["changed"]) for document in new_documents] == [
        (first_date, first_date),
        (first_date, second_date),
        (second_date, second_date),
    ]
    assert [
        document["hash"] == old_documents[document["id"]]["hash"] for document in new_documents[:2]
    ] == [True, False]


def test_refresh_fails_if_removals_exceed_max_drop(build, tmp_path):
    build(
        {
            "a.xml": build_pubmed_xml(*map(build_citation_xml, range(1, 98))),
            "b.xml": build_pubmed_xml(*map(build_citation_xml, range(98, 101))),
        }
    )
    (tmp_path / "in" / "b.xml").unlink()
    with pytest.raises(LitmineError, match=r"remove 3 of the 100 .*--max-drop"):
        build({})
    assert len(get_abstracts(litmine.Corpus.open(tmp_path / "out"))) == 100
    assert len(get_abstracts(build({}, max_drop=1))) == 97


def test_build_saves_readable_files_before_failing_on_a_damaged_file(build, tmp_path, monkeypatch):
    monkeypatch.setattr(format_detection, "RECORD_CHUNK_BYTES", 600)
    build({"a.xml": build_pubmed_xml(build_citation_xml(1))})
    truncated_xml = build_pubmed_xml(*map(build_citation_xml, range(10, 4000)))[:-50]
    monkeypatch.setattr(writer, "SHARD_CHARACTERS", 100_000)  # flush shards before the error
    with pytest.raises(InputError, match=r"b\.xml: .*cut short"):
        build({"b.xml": truncated_xml, "c.xml": build_pubmed_xml(build_citation_xml(2))})
    assert get_abstracts(litmine.Corpus.open(tmp_path / "out")).keys() == {"1"}
    partial_corpus = build({}, skip_damaged=True)
    assert get_abstracts(partial_corpus).keys() == {"1", "2"}
    assert partial_corpus.artifact.table("damaged")["file"].to_pylist() == [
        str(tmp_path / "in" / "b.xml")
    ]
    repaired_corpus = build({"b.xml": build_pubmed_xml(build_citation_xml(3))})
    assert (
        get_abstracts(repaired_corpus).keys(),
        get_counts(repaired_corpus)["refresh.files_read"],
    ) == ({"1", "2", "3"}, 1)


def generate_random_file(rng):
    def generate_ids(pmid):
        all_ids = {"pmc": f"PMC{pmid}", "doi": f"10.1000/{pmid + (rng.random() < 0.1)}"}
        return {name: value for name, value in all_ids.items() if rng.random() < 0.6}

    pmids = [rng.randint(1, 14) for _ in range(rng.randint(1, 5))]
    if rng.random() < 0.35:
        article_ids = (
            generate_ids(pmid) | ({"pmid": pmid} if rng.random() < 0.3 else {}) for pmid in pmids
        )
        return f"<pmc-articleset>{''.join(build_article_xml(f'<p>{rng.random()}</p>', **id_fields) for id_fields in article_ids)}</pmc-articleset>"
    records = []
    for pmid in pmids:
        version = rng.choice([1, 1, 2])
        mesh = rng.sample([ACTINS, HUMANS], rng.randint(0, 2))
        record = build_citation_xml(
            pmid, rng.choice("AB"), version=version, mesh=mesh, ids=generate_ids(pmid)
        )
        records.append(build_deletion_xml(pmid, version) if rng.random() < 0.25 else record)
    return build_pubmed_xml(*records)


@pytest.mark.parametrize("seed", range(16))
def test_refresh_sequence_equals_a_full_build(tmp_path, monkeypatch, seed):
    def get_content(corpus):
        totals = {
            name: count
            for name, count in get_counts(corpus).items()
            if not name.startswith("refresh.")
        }
        return sorted(corpus.documents(), key=lambda document: document["id"]), totals

    rng, input_directory, today = random.Random(seed), tmp_path / "in", date(2027, 1, 1)
    write_file(input_directory / "anchor.txt", "Always here.")
    for step in range(8):
        for file_index in range(rng.randint(1, 3)):
            # Even seeds only add files, which exercises the append-only refresh.
            file_number = (
                rng.randint(2, 6) if seed % 2 else rng.randint(1, 99) * 100 + step * 3 + file_index
            )
            path = input_directory / f"{rng.choice('ab')}/pubmed20n{file_number:04d}.xml"
            if path.exists() and rng.random() < 0.5:
                path.unlink()
            else:
                write_file(path, generate_random_file(rng))
        with monkeypatch.context() as patch:
            patch.setattr(live_rows, "PARTITION_RECORDS", 5)
            patch.setattr(writer, "SHARD_CHARACTERS", 900)
            refreshed = build_corpus(
                [input_directory], tmp_path / "refreshed", NO_DROP_LIMIT, today=today
            )
        if step % 3 == 2:
            litmine.prune(tmp_path / "refreshed", PruneSettings(keep=1, grace_hours=0))
        assert get_content(refreshed) == get_content(
            build_corpus([input_directory], tmp_path / f"{step}", today=today)
        )


def test_ingest_splits_large_files_and_groups_small_files(tmp_path, out, monkeypatch):
    def export_text(corpus):
        write_text(corpus, sink := io.BytesIO())
        return sink.getvalue()

    large_file = write_file(
        tmp_path / "large.xml.gz",
        build_pubmed_xml(
            *(build_citation_xml(index % 900 + 1, f"N{index}.") for index in range(1000))
        ),
    )
    for index in range(300):
        write_file(tmp_path / "small" / f"{index}.txt", f"File {index}.")
    unsplit_corpus = build_corpus([large_file], tmp_path / "unsplit")
    assert len(build_corpus([tmp_path / "small"], tmp_path / "packed").shards()) == 1
    for module in (format_detection, chunking):
        monkeypatch.setattr(module, "RECORD_CHUNK_BYTES", 5000)
    monkeypatch.setattr(ingest, "MAX_TASK_BYTES", 30_000)
    split_corpus = build_corpus([large_file], out)
    assert len(split_corpus.shards()) > 5
    assert export_text(split_corpus) == export_text(unsplit_corpus)
    assert not list((split_corpus.artifact.root / "scratch").iter_files())


def test_build_conflicts_if_a_concurrent_commit_deletes_its_splits(tmp_path, monkeypatch):
    papers = write_file(
        tmp_path / "a.xml", build_pubmed_xml(*map(build_citation_xml, range(1, 99)))
    )
    monkeypatch.setattr(ingest, "MAX_TASK_BYTES", 1000)

    class ConcurrentCommit(InlineEngine):
        def map(self, label, function, items):
            if label == "reading":
                litmine.build_corpus([papers], tmp_path / "out")
            return super().map(label, function, items)

    with pytest.raises(ConflictError):
        litmine.build_corpus([papers], tmp_path / "out", engine=ConcurrentCommit())
    assert litmine.Artifact.open(tmp_path / "out").manifest.counts["documents"] == 98


def test_selection_change_reads_no_input_files(build, tmp_path):
    tree_path = str(
        write_file(
            tmp_path / "mtrees.bin", "Proteins;D12\nActins;D12.776\nHumans;B01.050\nOther;D120\n"
        )
    )
    license_xml = "<permissions><license><p>CC BY-NC</p></license></permissions>"
    records = (
        build_citation_xml(1, mesh=[ACTINS], year=2001),
        build_citation_xml(2, mesh=[HUMANS]),
        build_citation_xml(3),
        build_citation_xml(4, mesh=[ACTINS]),
    )
    build(
        {"a.xml": build_pubmed_xml(*records), "b.xml": build_article_xml(pmid=4, meta=license_xml)}
    )

    molecular = build({}, mesh=["molecular"], mesh_tree=tree_path)
    assert get_abstracts(molecular).keys() == {"1", "4"}
    assert {document["id"] for document in molecular.documents(unindexed=True)} == {"1", "3", "4"}
    count_names = ("unselected.mesh", "unselected.no_mesh_yet", "refresh.files_read")
    assert [get_counts(molecular)[name] for name in count_names] == [1, 1, 0]
    assert get_abstracts(build({}, mesh=["humans"], mesh_tree=tree_path)).keys() == {"2"}
    assert get_abstracts(build({}, max_year=2010)).keys() == {"1"}
    assert get_abstracts(build({}, license=["cc-by-nc"])).keys() == {"4"}
    assert not get_abstracts(build({}, license=["commercial"]))
    titles = build({}, kinds=["title"])
    assert (
        get_counts(titles)["tokens"],
        sum(sum(shard.count_words()["count"].to_pylist()) for shard in titles.shards()),
    ) == (8, 8)
    with pytest.raises(InputError, match="no MeSH subtree 'Z99'"):
        build({}, mesh=["Z99"], mesh_tree=tree_path)


@pytest.mark.parametrize(
    ("tree", "descriptors"), [("mtrees2022.bin.gz", 7572), ("tree-numbers.tsv.gz", 6740)]
)
def test_molecular_preset_has_expected_descriptor_count(data, tree, descriptors):
    assert len(find_subtree_descriptors(["molecular"], data / "mesh" / tree)) == descriptors


def test_export_formats_are_consistent(build, tmp_path):
    corpus = build(
        {
            "a.xml": build_pubmed_xml(
                build_citation_xml(1, "NF-κB binds\u2028IL-2. It works.", mesh=[ACTINS])
            ),
            "b.txt": "Plain.",
        }
    )
    for name in ("text", "jsonl", "parquet"):
        litmine.export(corpus.artifact, name, tmp_path / name)
    assert (tmp_path / "text").read_text() == "Title 1\nNF-κB binds IL-2 .\nIt works .\nPlain .\n"
    first, second = map(json.loads, (tmp_path / "jsonl").read_text().splitlines())
    assert (first["pmid"], first["title"], first["mesh"], second["pmid"]) == (
        "1",
        "Title 1",
        ["D000199"],
        None,
    )
    assert first["passages"][1]["sentences"] == [[0, 17], [18, 27]]
    assert pq.read_table(tmp_path / "parquet").to_pylist() == list(corpus.documents())


def test_refresh_applies_a_real_pubmed_update_file(data, tmp_path):
    build_corpus([data / "pubmed" / "ftp" / "baseline"], tmp_path)
    counts = get_counts(build_corpus([data / "pubmed" / "ftp"], tmp_path, NO_DROP_LIMIT))
    assert (counts["refresh.files_read"], counts["records"], counts["dropped.deletion_notice"]) == (
        1,
        1709,
        218,
    )
    assert counts["dropped.superseded"] + counts["dropped.deleted"] >= 361


@pytest.mark.parametrize("pmid", range(1, 7))
def test_refresh_keeps_documents_of_overlapping_records(tmp_path, pmid):
    """The order of the two records depends on their hashes, so several inputs are tried."""
    paths = [
        write_file(
            tmp_path / f"{index}.xml", build_pubmed_xml(build_citation_xml(pmid + 10 * index))
        )
        for index in range(3)
    ]

    class ConcurrentCommit(InlineEngine):
        def map(self, label, function, items):
            if label == "reading":
                build_corpus(paths[:1], tmp_path / "out")
            return super().map(label, function, items)

    with pytest.raises(ConflictError):
        build_corpus(paths[:2], tmp_path / "out", engine=ConcurrentCommit())
    assert get_counts(build_corpus(paths[:2], tmp_path / "out"))["refresh.files_read"] == 0
    assert len(get_abstracts(build_corpus(paths, tmp_path / "out"))) == 3


def test_build_splits_again_if_an_indexed_split_is_missing(tmp_path, monkeypatch):
    papers = write_file(
        tmp_path / "a.xml", build_pubmed_xml(*map(build_citation_xml, range(1, 99)))
    )
    monkeypatch.setattr(ingest, "MAX_TASK_BYTES", 1000)
    with monkeypatch.context() as patch:
        patch.setattr(ingest, "ShardWriter", None)
        with pytest.raises(TypeError):
            build_corpus([papers], tmp_path / "out")
    next((tmp_path / "out/scratch").rglob("*.arrow")).unlink()
    assert get_counts(build_corpus([papers], tmp_path / "out"))["documents"] == 98


def test_document_hash_with_mentions_matches_format_version_1(build):
    lines = [
        "1|t|ABC1 binds XYZ2",
        "1|a|It binds ABC1.",
        "1\t0\t4\tABC1\tGene\t19",
        "1\t11\t15\tXYZ2\tGene",
        "1\t25\t29\tABC1\tGene\t19",
    ]
    (document,) = build({"a.pubtator": "\n".join(lines) + "\n"}).documents()
    assert document["hash"] == "035b82c77a9cf163"
