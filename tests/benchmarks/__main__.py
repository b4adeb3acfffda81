"""Run the benchmarks and print a table. Nothing else should be running on the machine."""

import argparse
import tempfile
from functools import partial
from pathlib import Path

from tests.benchmarks import (
    assertion,
    backlog,
    classifiers,
    cluster_scale,
    command_latency,
    corpus,
    crowded_paper,
    curation,
    embeddings,
    encoder,
    figures,
    gene_pairs,
    gpu,
    input_layouts,
    jax_networks,
    pdf,
    ranking,
    review,
    scale,
    sentences,
    syntax,
    triage,
    vocabulary,
)
from tests.support import DATA_DIRECTORY

BENCHMARKS = {
    "sentences": sentences.run_benchmark,
    "figures": figures.run_benchmark,
    "corpus": corpus.run_benchmark,
    "pdf": pdf.run_benchmark,
    "shapes": input_layouts.run_benchmark,
    "scale": scale.run_benchmark,
    "cluster": cluster_scale.benchmark_scale,
    "cluster-stages": cluster_scale.benchmark_stages,
    "sgns": embeddings.benchmark_sgns,
    "fasttext": embeddings.benchmark_fasttext,
    "glove": embeddings.benchmark_glove,
    "elmo": embeddings.benchmark_elmo,
    "search": embeddings.benchmark_search,
    "parser": syntax.benchmark_parser,
    "deps": syntax.benchmark_deps,
    "ppi": classifiers.benchmark_ppi,
    "encoder": encoder.benchmark_encoder,
    "horovod": classifiers.benchmark_horovod,
    "attention": classifiers.benchmark_attention,
    "assertion": assertion.benchmark_assertion,
    "mine": curation.benchmark_mine,
    "gene-pairs": gene_pairs.run_benchmark,
    "crowded": crowded_paper.run_benchmark,
    "pairs": ranking.benchmark_pairs,
    "triage": triage.benchmark_triage,
    "refinement": triage.benchmark_refinement,
    "backlog": backlog.benchmark_backlog,
    "decide": backlog.benchmark_decide,
    "review": review.benchmark_review,
    "vocabulary": vocabulary.run_benchmark,
    "text-commands": partial(command_latency.measure_commands, command_latency.TEXT_COMMANDS),
    "curation-commands": partial(
        command_latency.measure_commands, command_latency.CURATION_COMMANDS
    ),
    "feed": gpu.benchmark_data_loading,
    "kernels": gpu.benchmark_kernels,
    "networks": gpu.benchmark_networks,
    "jax-networks": jax_networks.benchmark_jax_networks,
}

parser = argparse.ArgumentParser(prog="make bench ARGS=", description=__doc__)
parser.add_argument("names", nargs="*", help=f"any of: {', '.join(BENCHMARKS)}")
parser.add_argument("--full", action="store_true", help="use the input sizes in docs/benchmarks.md")
parser.add_argument("--work", type=Path, help="keep the generated inputs in this directory")
arguments = parser.parse_args()
if unknown_names := set(arguments.names) - set(BENCHMARKS):
    parser.error(f"unknown benchmarks: {', '.join(unknown_names)}")
if not DATA_DIRECTORY.is_dir():
    parser.error(f"no data at {DATA_DIRECTORY}: set LITMINE_TEST_DATA")

print("| Measure | litmine | Peer | Peer's figure | Advantage |\n|---|---|---|---|---|")
with tempfile.TemporaryDirectory(prefix="litmine-bench-") as temporary_directory:
    for name in arguments.names or BENCHMARKS:
        for row in BENCHMARKS[name](arguments.work or Path(temporary_directory), arguments.full):
            print(row, flush=True)
