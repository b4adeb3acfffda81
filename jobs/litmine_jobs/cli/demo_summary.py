"""The closing lines of `litmine demo`: what it made, and what to run next."""

from shlex import quote
from typing import Any


class DemoResult(dict[str, Any]):
    """The result of each stage of demo.toml, by name. `--json` prints all of them."""


def format_demo_summary(result: DemoResult) -> str:
    corpus, vectors, model, queue = (
        result[name] for name in ("corpus", "vectors", "model", "queue")
    )
    counts, ledger = corpus.manifest.counts, f"{queue.root.uri.rpartition('/')[0]}/ledger"
    return f"""\
Made from synthetic papers, so the scores only show that each stage works:
  {corpus.root}: {counts["documents"]:,} papers, {counts["tokens"]:,} tokens
  {vectors.root}: word vectors, Spearman {result["similarity"]["spearman"]:.2f}
  {model.root}: an interaction classifier, F1 {result["interactions"]["f1"]:.2f}
  {queue.root}: the best {queue.manifest.counts["papers"]} papers, with report.html

Next (in a checkout, after `. .venv/bin/activate`):
  litmine review {quote(queue.root.uri)} --ledger {quote(ledger)}
  litmine mine YOUR_PAPERS --out queue"""
