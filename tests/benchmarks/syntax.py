"""The parser against spaCy's small pipeline, and dependency embeddings against word2vecf."""

import os
import shutil
import time
from pathlib import Path

import litmine
from litmine.syntax.conllu import find_treebanks, read_conllu
from litmine.syntax.evaluation import score_parser
from litmine.syntax.retokenize import retokenize_sentences
from litmine.syntax.spacy_parser import SpacyParser
from litmine.syntax.trees import Trees
from tests.benchmarks.embeddings import (
    THREAD_COUNT,
    TrainingMeasurement,
    compare_runs,
    prepare_benchmark_corpus,
    score_vectors,
    train_with_litmine,
)
from tests.benchmarks.harness import ResultRow, pin_to_one_core, time_command
from tests.support import DATA_DIRECTORY


def benchmark_parser(_work_directory, full_size):
    """Set SPACY_MODEL to the directory of en_core_web_sm, if it is not installed."""
    files = find_treebanks([DATA_DIRECTORY / "craft" / "test"])[: None if full_size else 5]
    gold = Trees.from_sentences(
        retokenize_sentences([sentence for file in files for sentence in read_conllu(file)])
    )
    words = gold.tokens["word"].combine_chunks()
    peer = SpacyParser(os.getenv("SPACY_MODEL", "en_core_web_sm"))
    rates, parsers = [], (litmine.ParserModel.open("starter:parser"), peer)
    with pin_to_one_core():
        for parser in parsers:
            parser.parse(words[: gold.bounds[5]], gold.lengths[:5])
            start_time = time.perf_counter()
            parser.parse(words, gold.lengths)
            rates.append(len(words) / (time.perf_counter() - start_time))
    yield ResultRow("Parsing, tokens a second on one core", rates[0], "en_core_web_sm", rates[1])
    yield ResultRow("LAS", score_parser(parsers[0], files)["las"])


def benchmark_deps(work_directory, full_size):
    """Set WORD2VECF to the path of Levy and Goldberg's program."""
    text = prepare_benchmark_corpus(work_directory, 2 if full_size else 1)
    pairs = litmine.make_pairs(
        litmine.parse(text.corpus, work_directory / "parsed"), work_directory / "pairs"
    )
    text = text._replace(corpus=Path(pairs.root.uri))
    settings = {
        "dim": 300,
        "negative": 5,
        "sample": 0,
        "alpha": 0.025,
        "epochs": 2 if full_size else 1,
    }
    train_with_litmine(
        text, algorithm="deps", bags="pcomp", dim=8, epochs=1
    )  # compiles the kernels
    run = train_with_litmine(text, algorithm="deps", **settings)
    if not (executable := os.getenv("WORD2VECF") or shutil.which("word2vecf")):
        yield ResultRow("deps, seconds in all", run.total_seconds)
        return
    litmine.export(pairs, "word2vecf", export_directory := work_directory / "word2vecf")
    flags = {
        "train": export_directory / "pairs",
        "wvocab": export_directory / "wv",
        "cvocab": export_directory / "cv",
        "output": export_directory / "out.txt",
    }
    flags |= {"size": 300, "negative": 5, "sample": 0, "alpha": 0.025, "iters": settings["epochs"]}
    flags |= {"threads": THREAD_COUNT, "debug": 0, "binary": 1}
    seconds = time_command(
        executable, *(argument for name, value in flags.items() for argument in (f"-{name}", value))
    ).seconds
    yield from compare_runs(
        "deps",
        [run],
        "word2vecf",
        [TrainingMeasurement(seconds, seconds, score_vectors(export_directory / "out.txt"))],
    )
