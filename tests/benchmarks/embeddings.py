"""Each embedding algorithm against its reference, with equal tokens, threads and settings."""

import json
import os
import shutil
import sys
from pathlib import Path
from statistics import mean
from typing import NamedTuple

import litmine
from litmine.embeddings.similarity import read_word_pairs, score_word_pairs
from litmine.parallel import get_usable_core_count
from tests.benchmarks.harness import ResultRow, time_command
from tests.support import DATA_DIRECTORY, LITMINE_EXECUTABLE

SKIP_GRAM_SETTINGS = {"window": 5, "negative": 5, "sample": 1e-4, "alpha": 0.025}
THREAD_COUNT = get_usable_core_count()


class TrainingMeasurement(NamedTuple):
    total_seconds: float
    training_seconds: float
    scores: dict[str, float]


class BenchmarkCorpus(NamedTuple):
    work_directory: Path
    corpus: Path
    text_path: Path | None
    token_count: int


def prepare_benchmark_corpus(work_directory, shard_count) -> BenchmarkCorpus:
    """Build a corpus from `shard_count` text shards, and export it as plain text for the peers."""
    corpus, text_path = (
        work_directory / f"text-{shard_count}",
        work_directory / f"text-{shard_count}.txt",
    )
    artifact = litmine.build_corpus(
        sorted((DATA_DIRECTORY / "text").glob("*.xz"))[:shard_count], corpus
    ).artifact
    litmine.export(artifact, "text", text_path)
    return BenchmarkCorpus(work_directory, corpus, text_path, artifact.manifest.counts["tokens"])


def score_vectors(path):
    """Return Spearman correlations on in-vocabulary pairs, since a peer's file has no subwords."""
    vectors = litmine.load_vectors(path)
    word_vectors = litmine.Vectors(vectors.words, vectors.matrix)
    names = "Bio-SimVerb", "Bio-SimLex"
    return {
        name: score_word_pairs(
            word_vectors, read_word_pairs(DATA_DIRECTORY / "similarity" / f"{name}.txt")
        )["spearman"]
        for name in names
    }


def train_with_litmine(text: BenchmarkCorpus, **settings) -> TrainingMeasurement:
    shutil.rmtree(output_directory := text.work_directory / "vectors", ignore_errors=True)
    flags = (f"--{name.replace('_', '-')}={value}" for name, value in settings.items())
    common_flags = "--min-count=5", f"--threads={THREAD_COUNT}", "--no-lowercase", "--json"
    measurement = time_command(
        LITMINE_EXECUTABLE, "embed", text.corpus, "--out", output_directory, *flags, *common_flags
    )
    return TrainingMeasurement(
        measurement.seconds,
        json.loads(measurement.stdout)["timings"]["train"],
        score_vectors(output_directory),
    )


def train_with_gensim(text: BenchmarkCorpus, model_class, dim, **options) -> TrainingMeasurement:
    output_path = text.work_directory / "peer.bin"
    options = json.dumps({"vector_size": dim, "min_count": 5, "workers": THREAD_COUNT, **options})
    measurement = time_command(
        sys.executable,
        "-m",
        "tests.benchmarks.embeddings_peer",
        model_class,
        text.text_path,
        output_path,
        options,
    )
    return TrainingMeasurement(
        measurement.seconds, float(measurement.stdout), score_vectors(output_path)
    )


def compare_runs(name, litmine_runs, peer, peer_runs, *, include_scores=True):
    def get_row_values(get_value):
        return mean(map(get_value, litmine_runs)), peer, mean(map(get_value, peer_runs))

    yield ResultRow(
        f"{name}, seconds of training",
        *get_row_values(lambda run: run.training_seconds),
        lower_is_better=True,
    )
    yield ResultRow(
        f"{name}, seconds in all",
        *get_row_values(lambda run: run.total_seconds),
        lower_is_better=True,
    )
    for benchmark in litmine_runs[0].scores if include_scores else ():
        yield ResultRow(
            f"{name}, {benchmark}",
            *get_row_values(lambda run, key=benchmark: run.scores[key]),
            as_ratio=False,
        )


def benchmark_sgns(work_directory, full_size):
    text = prepare_benchmark_corpus(work_directory, 3 if full_size else 1)
    train_with_litmine(
        text, algorithm="sgns", dim=8, epochs=1
    )  # compiles the kernel if it is not cached
    for dim, epochs, seeds in ((100, 5, (1, 2, 3) if full_size else (1,)), (300, 1, (1,))):
        settings_by_seed = [
            {"dim": dim, "epochs": epochs, "seed": seed, **SKIP_GRAM_SETTINGS} for seed in seeds
        ]
        yield from compare_runs(
            f"skip-gram, {dim} dimensions, {epochs} x {text.token_count / 1e6:.1f}M tokens",
            [
                train_with_litmine(text, algorithm="sgns", **run_settings)
                for run_settings in settings_by_seed
            ],
            "gensim",
            [
                train_with_gensim(text, "Word2Vec", **run_settings)
                for run_settings in settings_by_seed
            ],
            include_scores=epochs > 1,
        )


def benchmark_fasttext(work_directory, full_size):
    text = prepare_benchmark_corpus(work_directory, 3 if full_size else 1)
    settings = {"dim": 100, "epochs": 5, "min_n": 3, "max_n": 6, **SKIP_GRAM_SETTINGS}
    yield from compare_runs(
        f"fastText, 100 dimensions, 5 x {text.token_count / 1e6:.1f}M tokens",
        [train_with_litmine(text, algorithm="fasttext", **settings)],
        "gensim",
        [train_with_gensim(text, "FastText", **settings)],
    )
    # fastText's own program is slower than gensim, so it trains one epoch on a smaller corpus.
    text = prepare_benchmark_corpus(work_directory, 1)
    flags = f"-dim 100 -ws 5 -neg 5 -t 1e-4 -lr 0.025 -epoch 1 -thread {THREAD_COUNT} -verbose 0".split()
    peer_measurement = time_command(
        "fasttext", "skipgram", "-input", text.text_path, "-output", work_directory / "peer", *flags
    )
    run = train_with_litmine(text, algorithm="fasttext", **settings | {"epochs": 1})
    name = f"fastText, 100 dimensions, 1 x {text.token_count / 1e6:.1f}M tokens, seconds in all"
    yield ResultRow(
        name, run.total_seconds, "fastText", peer_measurement.seconds, lower_is_better=True
    )


def benchmark_glove(work_directory, full_size):
    if not (glove_directory := os.getenv("GLOVE_BUILD")):
        print(
            "GloVe is skipped: set GLOVE_BUILD to the directory of Stanford's programs",
            file=sys.stderr,
        )
        return
    text = prepare_benchmark_corpus(work_directory, 3 if full_size else 1)
    counting_script = f"""set -e; cd '{work_directory}'; PATH='{Path(glove_directory).resolve()}':$PATH
        vocab_count -min-count 5 -verbose 0 < '{text.text_path}' > vocab
        cooccur -memory 4 -vocab-file vocab -window-size 10 -verbose 0 < '{text.text_path}' > pairs
        shuffle -memory 4 -verbose 0 < pairs > shuffled"""
    flags = (
        f"-threads {THREAD_COUNT} -x-max 10 -iter 5 -vector-size 100 -binary 0 -verbose 0".split()
    )
    file_flags = (
        "-input-file",
        work_directory / "shuffled",
        "-vocab-file",
        work_directory / "vocab",
        "-save-file",
        work_directory / "peer",
    )
    counting_measurement, training_measurement = (
        time_command("bash", "-c", counting_script),
        time_command(Path(glove_directory) / "glove", *flags, *file_flags),
    )
    settings = {
        "algorithm": "glove",
        "dim": 100,
        "window": 10,
        "epochs": 5,
        "x_max": 10,
        "alpha": 0.05,
    }
    yield from compare_runs(
        f"GloVe, 100 dimensions, 5 x {text.token_count / 1e6:.1f}M tokens",
        [
            train_with_litmine(text, seed=seed, **settings)
            for seed in ((1, 2, 3) if full_size else (1,))
        ],
        "Stanford GloVe",
        [
            TrainingMeasurement(
                counting_measurement.seconds + training_measurement.seconds,
                training_measurement.seconds,
                score_vectors(work_directory / "peer.txt"),
            )
        ],
    )


def benchmark_elmo(work_directory, _full_size):
    """Train the small preset for one epoch on GENIA's abstracts."""
    corpus, output_directory = work_directory / "genia", work_directory / "vectors"
    shutil.rmtree(output_directory, ignore_errors=True)
    litmine.build_corpus([DATA_DIRECTORY / "pubmed" / "sets" / "genia.xml.gz"], corpus)
    flags = "--algorithm elmo --preset small --epochs 1 --json".split()
    metrics = json.loads(
        time_command(LITMINE_EXECUTABLE, "embed", corpus, "--out", output_directory, *flags).stdout
    )["metrics"]
    yield ResultRow("ELMo, tokens a second", metrics["tokens_per_second"])
    unigram = "unigram model", metrics["unigram_perplexity"]
    yield ResultRow(
        "ELMo, held-out perplexity", metrics["perplexity"], *unigram, lower_is_better=True
    )


def benchmark_search(work_directory, _full_size):
    """Measure Ray Tune's overhead, with one concurrent trial per core."""
    shutil.rmtree(output_directory := work_directory / "search", ignore_errors=True)
    fixed_flags = "--strategy grid --no-early-stopping --dim 200 --window 2 --negative 5 --sample 1e-4 --epochs 4"
    learning_rates = [0.02 + 0.01 * index for index in range(4 * THREAD_COUNT)]
    inputs = (
        prepare_benchmark_corpus(work_directory, 3).corpus,
        "--benchmark",
        DATA_DIRECTORY / "similarity" / "Bio-SimVerb.txt",
    )
    measurement = time_command(
        LITMINE_EXECUTABLE,
        "search",
        "embeddings",
        *inputs,
        "--out",
        output_directory,
        *fixed_flags.split(),
        "--alpha",
        *learning_rates,
    )
    seconds = litmine.Artifact.open(output_directory).table("leaderboard")["seconds"].to_pylist()
    name = f"search of {len(seconds)} trials of {mean(seconds):.0f} s, seconds in all"
    yield ResultRow(
        name, measurement.seconds, "the trials alone", sum(seconds) / THREAD_COUNT, as_ratio=False
    )
