"""Run corpus, embed and pairs on gigabytes of text, under a limit on total process memory.

The test data is replicated under new ids. Each copy adds a suffix to some rare words, so that the
vocabulary grows according to Heaps' law.
"""

import json
import lzma
import shutil
from itertools import count

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from isal import igzip

import litmine
from litmine.parallel import INLINE
from litmine.store.manifest import BuildSpec
from litmine.store.task_cache import TaskCache
from litmine.store.transaction import ArtifactTransaction
from litmine.syntax.parsed import ParsedShard, store_parsed_part
from litmine.syntax.trees import Trees
from litmine.text.segmentation import get_utf8_buffers, hash_strings
from tests.benchmarks.harness import ResultRow, time_command
from tests.support import DATA_DIRECTORY, LITMINE_EXECUTABLE

MEMORY_LIMIT_MB = 2000
HEAPS_EXPONENT, MAX_RARE_COUNT = 0.6, 8


def add_copy_suffix(words, counts, copy_index):
    """Add a suffix for `copy_index` to as many rare `words` as Heaps' law predicts to be new."""
    rare_mask = (counts <= MAX_RARE_COUNT) & pc.utf8_is_alnum(words).to_numpy(zero_copy_only=False)
    suffixed_fraction = (
        ((copy_index + 1) ** HEAPS_EXPONENT - copy_index**HEAPS_EXPONENT)
        * len(words)
        / rare_mask.sum()
        if copy_index
        else 0
    )
    hashes = (hash_strings(words) ^ np.uint64(copy_index)) * np.uint64(0x9E3779B97F4A7C15)
    suffix = "".join(chr(ord("a") + int(digit)) for digit in f"{copy_index:03d}")
    suffix_mask = rare_mask & (hashes / 2.0**64 < suffixed_fraction)
    return pc.if_else(suffix_mask, pc.binary_join_element_wise(words, suffix, ""), words)


def write_replicated_text(directory, gigabytes):
    """Write at least `gigabytes` of text to `directory`, and return the number of copies."""
    shards = sorted((DATA_DIRECTORY / "text").glob("*.xz"))[:3]
    rows = [
        line.split("\t", 1)
        for path in shards
        for line in lzma.decompress(path.read_bytes()).decode().split("\n")
        if line
    ]
    lines = pc.split_pattern(pa.array([text for _, text in rows]), " ")
    encoded_words = lines.flatten().dictionary_encode()
    counts, byte_count = np.bincount(encoded_words.indices.to_numpy()), 0
    directory.mkdir(parents=True)
    for copy_index in count():
        words = add_copy_suffix(encoded_words.dictionary, counts, copy_index).take(
            encoded_words.indices
        )
        texts = pc.binary_join(pa.ListArray.from_arrays(lines.offsets, words), " ")
        ids = pa.array([f"copy{copy_index}-{row_index}" for row_index in range(len(rows))])
        data, bounds = get_utf8_buffers(pc.binary_join_element_wise(ids, "\t", texts, "\n", ""))
        with igzip.open(
            directory / f"{copy_index:04d}.tsv.gz", "wb", compresslevel=1
        ) as output_file:
            byte_count += output_file.write(data[: bounds[-1]])
        if byte_count >= gigabytes * 1e9:
            break
    return copy_index + 1


def replicate_parsed_corpus(source, output_directory, copy_count):
    parts, transaction = (
        litmine.Parsed.open(source).shards(),
        ArtifactTransaction(output_directory, BuildSpec("parsed", 0, {}, [])),
    )

    def store_shard_copy(key, job):
        (trees, sentences), copy_index = job[0].read_trees(), job[1]
        ids, lemmas = trees.get_encoded_column("lemma")
        suffixed_lemmas = add_copy_suffix(
            lemmas, np.bincount(ids, minlength=len(lemmas)), copy_index
        )
        tokens = trees.tokens.set_column(
            1, "lemma", pa.DictionaryArray.from_arrays(ids, suffixed_lemmas)
        )
        document_ids = pc.binary_join_element_wise(sentences["document"], str(copy_index), "-")
        part = store_parsed_part(
            transaction.files,
            Trees(tokens, trees.lengths),
            document_ids,
            sentences["passage"].to_numpy(),
        )
        counts = {"sentences": len(sentences), "tokens": len(tokens)}
        return ParsedShard(key=key, origin=key, parts=[part], counts=counts)

    jobs = {
        f"{copy_index}-{index}": (part, copy_index)
        for copy_index in range(copy_count)
        for index, part in enumerate(parts)
    }
    (task_cache := TaskCache(transaction, ParsedShard)).run_tasks(
        INLINE, "copying", store_shard_copy, jobs
    )
    task_cache.commit(list(jobs))


def measure_stage(label, output_directory, *arguments):
    shutil.rmtree(output_directory, ignore_errors=True)
    measurement = time_command(
        LITMINE_EXECUTABLE,
        *arguments,
        "--out",
        output_directory,
        "--json",
        memory_limit_mb=MEMORY_LIMIT_MB,
    )
    counts = json.loads(measurement.stdout)["counts"]
    yield ResultRow(f"{label}, seconds", measurement.seconds)
    yield ResultRow(f"{label}, peak MB of all processes", measurement.peak_memory_mb["all"])
    yield ResultRow(f"{label}, peak MB of the driver", measurement.peak_memory_mb["driver"])
    yield ResultRow(
        f"{label}, stored MB",
        sum(path.stat().st_size for path in output_directory.rglob("*")) / 1e6,
    )
    yield from (
        ResultRow(f"{label}, {name}", counts[name])
        for name in ("tokens", "words", "contexts")
        if name in counts
    )


def run_benchmark(work_directory, full_size):
    parsed = work_directory / "scale-parse"
    for gigabytes in (0.6, 6) if full_size else (0.6,):
        directory, size_label = work_directory / f"scale-{gigabytes}", f"{gigabytes} GB"
        if not (directory / "parsed" / "manifest.json").exists():
            shutil.rmtree(directory, ignore_errors=True)
            copy_count = write_replicated_text(directory / "text", gigabytes)
            if not parsed.exists():
                litmine.build_corpus(
                    [directory / "text" / "0000.tsv.gz"], work_directory / "scale-one"
                )
                yield from measure_stage(
                    "parse of one copy", parsed, "parse", work_directory / "scale-one"
                )
            replicate_parsed_corpus(parsed, directory / "parsed", copy_count)
        corpus = directory / "corpus"
        yield from measure_stage(f"corpus of {size_label}", corpus, "corpus", directory / "text")
        yield from measure_stage(
            f"embed of {size_label}",
            directory / "vectors",
            "embed",
            corpus,
            "--dim",
            100,
            "--epochs",
            1,
        )
        yield from measure_stage(
            f"pairs of {size_label}", directory / "pairs", "pairs", directory / "parsed"
        )
