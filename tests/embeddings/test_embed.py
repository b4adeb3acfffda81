import subprocess
from collections import Counter

import numpy as np
import pyarrow as pa
import pytest
from gensim.models import KeyedVectors
from gensim.models.fasttext import load_facebook_vectors
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import spearmanr

import litmine
from litmine import EmbedSettings, embed, load_vectors
from litmine.corpus import vocabulary
from litmine.embeddings import cooccurrence, training_loop
from litmine.embeddings.dataset import Chunk, WorkUnit
from litmine.embeddings.similarity import WordPair, read_word_pairs, score_word_pairs
from litmine.errors import ConflictError, InputError, LitmineError
from litmine.parallel import InlineEngine
from litmine.sources.table_writer import Sheet, build_sheet_columns, write_workbook
from litmine_jobs.spark import Spark
from tests.support import write_file

FAST_SETTINGS = {
    "sgns": {"sample": 1e-3},
    "fasttext": {"algorithm": "fasttext", "sample": 1e-3, "buckets": 5000},
    "glove": {"algorithm": "glove", "epochs": 60},
}


def build_settings(algorithm, **overrides):
    return EmbedSettings(**{"dim": 20, "threads": 1, **FAST_SETTINGS[algorithm], **overrides})


@pytest.mark.parametrize("algorithm", FAST_SETTINGS)
def test_embed_learns_and_resumes_reproducibly(
    sample, sample_corpus, tmp_path, out, monkeypatch, algorithm
):
    settings = (
        build_settings(algorithm, epochs=4) if algorithm != "glove" else build_settings(algorithm)
    )
    uninterrupted = embed(sample_corpus, tmp_path / "uninterrupted", settings).manifest
    assert uninterrupted.metrics["loss"][-1] < uninterrupted.metrics["loss"][0]
    assert (
        litmine.evaluate(tmp_path / "uninterrupted", [sample / "similarity.tsv"])["spearman"] > 0.35
    )

    run_epoch, started_epochs = training_loop._run_epoch, []

    def interrupt_once(trainer, settings, epoch, **kwargs):
        started_epochs.append(epoch)
        if started_epochs == [0, 1, 2]:
            raise KeyboardInterrupt
        return run_epoch(trainer, settings, epoch, **kwargs)

    monkeypatch.setattr(training_loop, "_run_epoch", interrupt_once)
    with pytest.raises(KeyboardInterrupt):
        embed(sample_corpus, out, settings)
    resumed = embed(sample_corpus, out, settings).manifest
    assert started_epochs[:5] == [0, 1, 2, 2, 3]
    assert (resumed.files, resumed.metrics["loss"]) == (
        uninterrupted.files,
        uninterrupted.metrics["loss"],
    )
    assert isinstance(load_vectors(out).matrix, np.memmap)


def test_glove_output_is_identical_on_spark(sample_corpus, tmp_path, monkeypatch):
    monkeypatch.setattr(cooccurrence, "PARTITION_PAIRS", 600_000)
    settings = build_settings("glove", epochs=2)
    with Spark("local[2]") as spark:
        distributed = embed(sample_corpus, tmp_path / "spark", settings, engine=spark)
    assert (
        distributed.manifest.files
        == embed(sample_corpus, tmp_path / "inline", settings).manifest.files
    )


def test_embed_commits_nothing_on_divergence_or_empty_vocabulary(sample_corpus, tmp_path):
    for alpha in (0.5, 1e9):  # 0.5 gives very large but finite vectors
        with pytest.raises(LitmineError, match="diverged"):
            embed(sample_corpus, tmp_path / "out", build_settings("sgns", alpha=alpha, epochs=1))
    with pytest.raises(InputError, match="--min-count"):
        embed(sample_corpus, tmp_path / "out", build_settings("sgns", min_count=10**9))
    assert litmine.Artifact.open_if_exists(tmp_path / "out") is None


def test_work_unit_concatenates_chunks_and_detects_truncation(tmp_path):
    np.arange(10).tofile(path := tmp_path / "records")
    unit = WorkUnit([Chunk(path, np.dtype(int), 7, 3), Chunk(path, np.dtype(int), 1, 2, shift=100)])
    assert unit.read_records().tolist() == [7, 8, 9, 101, 102]
    np.arange(9).tofile(path)
    with pytest.raises(LitmineError, match="truncated"):
        unit.read_records()


def test_settings_reject_option_of_other_algorithm():
    with pytest.raises(LitmineError, match="glove has no setting negative"):
        EmbedSettings(algorithm="glove", negative=5)


@given(
    st.lists(
        st.dictionaries(st.text("abAβ", min_size=1, max_size=3), st.integers(1, 9), min_size=1)
    ),
    st.booleans(),
)
def test_merge_counts_matches_counter(monkeypatch, shards, lowercase):
    monkeypatch.setattr(vocabulary, "_MERGE_ROWS", 1)
    expected = Counter()
    for word, count in (item for shard in shards for item in shard.items()):
        expected[word.lower() if lowercase else word] += count
    tables = (pa.table({"word": list(shard), "count": list(shard.values())}) for shard in shards)
    words, counts = vocabulary.merge_word_counts(tables, 3, lowercase)
    assert dict(zip(words, counts, strict=True)) == {
        word: count for word, count in expected.items() if count >= 3
    }
    assert list(counts) == sorted(counts, reverse=True)


@pytest.fixture(scope="module")
def greek_vectors(tmp_path_factory):
    directory = tmp_path_factory.mktemp("greek")
    text_path = write_file(
        directory / "a.txt", "NF-κB binds IκBα at 10\u00a0mM and β-actin too\n" * 50
    )
    return embed(
        litmine.build_corpus([text_path], directory / "c"),
        directory / "v",
        build_settings("fasttext", sample=0),
    )


@pytest.mark.parametrize("file_format", ["word2vec", "word2vec-binary"])
def test_word2vec_export_loads_in_gensim_and_round_trips(greek_vectors, tmp_path, file_format):
    vectors = load_vectors(greek_vectors)
    litmine.export(greek_vectors, file_format, path := tmp_path / "vectors")
    gensim_vectors = KeyedVectors.load_word2vec_format(path, binary=file_format.endswith("binary"))
    reloaded = load_vectors(write_file(tmp_path / "vectors.gz", path.read_bytes()))
    assert gensim_vectors.index_to_key == reloaded.words == vectors.words
    for matrix in (gensim_vectors.vectors, reloaded.matrix):
        np.testing.assert_array_equal(matrix, vectors.matrix)
    assert [word for word, _ in vectors.neighbours("NF-κB", 3)] == [
        word for word, _ in vectors.to_gensim().most_similar("NF-κB", topn=3)
    ]


def test_fasttext_export_matches_in_gensim_and_fasttext(greek_vectors, tmp_path):
    vectors, words = load_vectors(greek_vectors), ["NF-κB", "β-actin", "γ-actins", "binding"]
    litmine.export(greek_vectors, "fasttext", path := tmp_path / "model.bin")
    command = ["fasttext", "print-word-vectors", path]
    process = subprocess.run(
        command, input=" ".join(words), capture_output=True, text=True, check=True
    )
    fasttext_vectors = {
        line.split()[0]: np.array(line.split()[1:], float) for line in process.stdout.splitlines()
    }
    for exported in (load_facebook_vectors(str(path)), load_vectors(path), fasttext_vectors):
        for word in words:
            np.testing.assert_allclose(exported[word], vectors[word], atol=1e-5, rtol=1e-3)


def test_load_vectors_reads_glove_and_rejects_malformed_files(tmp_path):
    assert load_vectors(write_file(tmp_path / "glove.txt", "a 1 2\nb 3 4\n"))["B"].tolist() == [
        3,
        4,
    ]
    for content in (
        "",
        "not vectors at all\n",
        "5 2\na 1 2\n",
        "a 1 nan\n",
        "99999999999 300\na 1\n",
    ):
        with pytest.raises(InputError, match=r"bad\.txt"):
            load_vectors(write_file(tmp_path / "bad.txt", content))


@pytest.mark.parametrize(
    "content",
    [
        "a\tb\t1.5\nc\td\t2\ne\tf\t0",
        "Ratings, 2018\n\nword1;word2;score\r\na;b;1,5\r\n;;\r\nc;d;2\r\ne;f;0\r\n",
        '\ufeff"a","b","1,5"\n# note\nc, d, 2,\ne,f,0\n',
        "a  b  1.5\nc d 2\ne f 0\n",
    ],
)
def test_read_word_pairs_accepts_delimiter_and_header_variants(tmp_path, content):
    assert read_word_pairs(write_file(tmp_path / "pairs", content)) == [
        ("a", "b", 1.5),
        ("c", "d", 2),
        ("e", "f", 0),
    ]


def test_read_word_pairs_reports_line_of_invalid_row(tmp_path):
    with pytest.raises(InputError, match="line 1"):
        read_word_pairs(write_file(tmp_path / "pairs", "e\tf\tNA\na\tb\t1\nc\td\t2\ng\th\t1\n"))
    with pytest.raises(InputError, match="line 3"):
        read_word_pairs(write_file(tmp_path / "pairs", "a\tb\t1\nc\td\t2\ne\tf\tNA\ng\th\t1\n"))


def test_score_word_pairs_imputes_uncovered_pairs():
    rng = np.random.default_rng(0)
    vectors = litmine.Vectors([f"w{index}" for index in range(50)], rng.normal(size=(50, 4)))
    pairs = [WordPair(f"w{index}", f"w{index + 1}", float(rng.integers(5))) for index in range(98)]
    cosines = np.array([vectors.to_gensim().similarity(a, b) for a, b, _ in pairs[:49]])
    imputed_cosines = np.append(cosines, [np.median(cosines)] * 49)
    ratings = np.array([pair.rating for pair in pairs])
    held_out_mask = np.array([pair.is_held_out for pair in pairs])
    scores = score_word_pairs(vectors, pairs)
    assert scores["coverage"] == 0.5
    assert scores["spearman"] == pytest.approx(spearmanr(cosines, ratings[:49])[0])
    assert scores["spearman_held_out"] == pytest.approx(
        spearmanr(imputed_cosines[held_out_mask], ratings[held_out_mask])[0]
    )
    assert held_out_mask.tolist() == [WordPair(b, a, 0).is_held_out for a, b, _ in pairs]


def test_read_word_pairs_selects_named_workbook_columns(tmp_path):
    rows = [["bind", "V", "attach", 8.5], ["bind", "V", "swim", "０．５"], ["cut", "V", "2", 7]]
    with (tmp_path / "pairs.xlsx").open("wb") as sink:
        headings = build_sheet_columns({"Word 1": 9, "POS": 9, "Word 2": 9, "Score": 9})
        write_workbook([Sheet("Pairs", headings, rows)], sink)
    expected = [("bind", "attach", 8.5), ("bind", "swim", 0.5), ("cut", "2", 7)]
    assert read_word_pairs(tmp_path / "pairs.xlsx") == expected


def test_embed_reports_conflict_when_concurrent_writer_removes_encoded_corpus(
    sample_corpus, tmp_path
):
    settings = litmine.EmbedSettings(algorithm="glove", dim=8, epochs=1)

    class ConcurrentWriterEngine(InlineEngine):
        def select_for_workload(self, *, small):
            litmine.embed(sample_corpus, tmp_path, settings)
            return self

    with pytest.raises(ConflictError):
        litmine.embed(sample_corpus, tmp_path, settings, engine=ConcurrentWriterEngine())
    assert litmine.load_vectors(tmp_path).dim == 8
