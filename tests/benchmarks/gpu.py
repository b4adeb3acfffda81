"""The GPU kernels, their data loading and mixed precision, against the CPU and gensim."""

import json
import shutil
import sys
from types import SimpleNamespace

import litmine
from litmine.classifiers.architecture_registry import ARCHITECTURES
from litmine.embeddings.cuda import CUDA_UNIT_ITEMS, open_cuda_device
from litmine.embeddings.dataset import encode_corpus, open_text
from litmine.embeddings.skipgram import SkipGramTrainer
from litmine.embeddings.training_loop import run_epochs
from litmine.errors import LitmineError
from litmine.store.blob_store import BlobStore
from litmine.store.location import Location
from tests.benchmarks.embeddings import (
    SKIP_GRAM_SETTINGS,
    THREAD_COUNT,
    BenchmarkCorpus,
    compare_runs,
    prepare_benchmark_corpus,
    train_with_gensim,
    train_with_litmine,
)
from tests.benchmarks.harness import ResultRow, time_command
from tests.benchmarks.scale import write_replicated_text
from tests.support import DATA_DIRECTORY, LITMINE_EXECUTABLE

BATCH_SIZE = 32
TRAINING_SETS = {
    "ppi": DATA_DIRECTORY / "ppi" / "train-test" / "BioInfer-train.xml.gz",
    "method": DATA_DIRECTORY / "methods" / "sourcedata.tar.gz",
    "triage": DATA_DIRECTORY / "triage" / "PMtask_Triage_TrainingSet.xml.gz",
}


def prepare_large_corpus(work_directory, full_size):
    """Build a corpus of gigabytes: at the target rate, an epoch of the real text takes 40 ms."""
    directory = work_directory / f"long-{(gigabytes := 6 if full_size else 0.6)}"
    if not litmine.Artifact.open_if_exists(corpus := directory / "corpus"):
        shutil.rmtree(directory, ignore_errors=True)
        write_replicated_text(directory / "text", gigabytes)
        time_command(LITMINE_EXECUTABLE, "corpus", directory / "text", "--out", corpus)
    token_count = litmine.Artifact.open(corpus).manifest.counts["tokens"]
    return BenchmarkCorpus(work_directory, corpus, None, token_count)


def benchmark_data_loading(work_directory, full_size):
    """Time reading, subsampling and shuffling with a no-op kernel, which bounds any GPU's rate."""
    text = prepare_large_corpus(work_directory, full_size)
    files = BlobStore(Location.from_path(work_directory / "encoded"))
    dataset = encode_corpus(open_text(text.corpus), files, 5, lowercase=False).load_dataset(5)
    no_op_device = SimpleNamespace(
        unit_items=CUDA_UNIT_ITEMS, build_kernel=lambda *_: lambda *_: (1.0, 1)
    )
    for thread_count in sorted({1, THREAD_COUNT}):
        settings = litmine.EmbedSettings(
            dim=100, epochs=3, threads=thread_count, **SKIP_GRAM_SETTINGS
        )
        *_, history = run_epochs(SkipGramTrainer(dataset, settings, no_op_device), settings)
        rate = text.token_count * len(history) / sum(epoch.seconds for epoch in history)
        name = f"data loading, {text.token_count / 1e6:.0f}M tokens, {thread_count} threads"
        yield ResultRow(f"{name}, tokens a second", rate)
    shutil.rmtree(work_directory / "encoded")


def benchmark_kernels(work_directory, full_size):
    try:
        open_cuda_device()
    except LitmineError as error:
        print(f"Skipping kernels: {error}", file=sys.stderr)
        return
    text = prepare_benchmark_corpus(work_directory, 3 if full_size else 1)
    runs = [{"dim": 100, "epochs": 5, "seed": seed, **SKIP_GRAM_SETTINGS} for seed in (1, 2, 3)]
    for algorithm, peer in (("sgns", "Word2Vec"), ("fasttext", "FastText")):
        yield from compare_runs(
            f"{algorithm} on the GPU, 5 x {text.token_count / 1e6:.1f}M tokens",
            [train_with_litmine(text, algorithm=algorithm, device="cuda", **run) for run in runs],
            "gensim",
            [train_with_gensim(text, peer, **run) for run in runs],
        )

    litmine.parse(text.corpus, work_directory / "parsed")
    litmine.make_pairs(work_directory / "parsed", pairs := work_directory / "pairs")
    gpu_runs, cpu_runs = (
        [train_with_litmine(text._replace(corpus=pairs), algorithm="deps", device=device)]
        for device in ("cuda", "cpu")
    )
    yield from compare_runs("deps on the GPU", gpu_runs, "the CPU", cpu_runs)

    text = prepare_large_corpus(work_directory, full_size)
    for dim in (100, 300):
        name, word_count = f"skip-gram, {dim} dimensions, words a second", 5 * text.token_count
        gpu_run, cpu_run = (
            train_with_litmine(
                text, algorithm="sgns", dim=dim, epochs=5, device=device, **SKIP_GRAM_SETTINGS
            )
            for device in ("cuda", "cpu")
        )
        for scope, gpu_seconds, cpu_seconds in (
            ("of training", gpu_run.training_seconds, cpu_run.training_seconds),
            ("in all", gpu_run.total_seconds, cpu_run.total_seconds),
        ):
            yield ResultRow(
                f"{name} {scope}", word_count / gpu_seconds, "CPU", word_count / cpu_seconds
            )


def build_elmo_corpus(work_directory):
    corpus = work_directory / "genia"
    litmine.build_corpus([DATA_DIRECTORY / "pubmed" / "sets" / "genia.xml.gz"], corpus)
    return corpus


def benchmark_networks(work_directory, full_size):
    """Train every network in mixed precision, on a GPU if there is one, and in float32 on the CPU."""
    corpus = build_elmo_corpus(work_directory)

    def compare_precisions(name, command, *metric_names):
        run_metrics = []
        for flags in (("--precision=mixed",), ("--precision=float32", "--device=cpu")):
            shutil.rmtree(output_directory := work_directory / "network", ignore_errors=True)
            run = time_command(
                LITMINE_EXECUTABLE, *command, *flags, "--out", output_directory, "--json"
            )
            metrics = json.loads(run.stdout)["metrics"]
            run_metrics.append(metrics | {"loss": metrics["loss"][-1]})
        for metric_name in metric_names:
            mixed_value, float32_value = (metrics[metric_name] for metrics in run_metrics)
            yield ResultRow(
                f"{name}, {metric_name}",
                mixed_value,
                "float32 on the CPU",
                float32_value,
                as_ratio=metric_name.endswith("second"),
            )

    common_flags = "--members=1", f"--epochs={3 if full_size else 1}", f"--batch-size={BATCH_SIZE}"
    for kind, network in ARCHITECTURES:
        command = "train", kind, TRAINING_SETS[kind], f"--network={network}", *common_flags
        metric_names = "examples_per_second", "loss", "validation_average_precision"
        yield from compare_precisions(f"{kind} {network}", command, *metric_names)
    command = "embed", corpus, "--algorithm=elmo", "--epochs=1"
    yield from compare_precisions("ELMo", command, "tokens_per_second", "loss", "perplexity")
