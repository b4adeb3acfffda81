"""Model computations, each kind in its own process so that no request waits for the GIL.

The model modules are imported lazily, so that only those processes load them.
"""

import multiprocessing
import os
import signal
import threading
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

from litmine.corpus.stored_document import DocumentContent
from litmine.curation.backlog import Backlog

if TYPE_CHECKING:
    from litmine.classifiers.model import Classifier
    from litmine.classifiers.triage.refinement import Reranker

_NICENESS = 5
_PAPERS_PER_READ = 4096


def create_worker() -> ProcessPoolExecutor:
    """Return an executor whose one process starts with the first task, and ends with its parent."""
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _initialize_process)


def _initialize_process() -> None:
    def exit_with_parent() -> None:
        parent = multiprocessing.parent_process()
        assert parent
        parent.join()
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C reaches the whole process group
    os.nice(_NICENESS)
    threading.Thread(target=exit_with_parent, daemon=True).start()


@lru_cache(maxsize=1)
def _load_reranker(queue_version_uri: str) -> Reranker:
    from litmine.classifiers.triage.refinement import Reranker

    backlog = Backlog.open(queue_version_uri)
    texts: list[Sequence[str | None]] = [()] * len(backlog.index)
    storage_order = np.lexsort([backlog.index[name].to_numpy() for name in ("row", "batch")])
    for paper_indices in np.array_split(storage_order, len(texts) // _PAPERS_PER_READ + 1):
        papers = backlog.read_papers(paper_indices)
        columns = (papers[name].to_pylist() for name in ("title", "abstract"))
        for paper_index, *text in zip(paper_indices.tolist(), *columns, strict=True):
            texts[paper_index] = text
    return Reranker(texts, backlog.index["score"].to_numpy())


def compute_scores(queue_version_uri: str, decisions: dict[int, bool]) -> np.ndarray:
    """Return each paper's score, refined by `decisions`, which are by paper index."""
    return _load_reranker(queue_version_uri).compute_scores(decisions)


@lru_cache(maxsize=1)
def _load_classifier(model_uri: str) -> Classifier:
    from litmine.classifiers.model import Classifier

    return Classifier.open(model_uri, "triage")


def explain_score(model_uri: str, document: DocumentContent) -> dict[str, Any]:
    """Return the triage model's `score` for `document`, and the effects of its `words`."""
    from litmine.classifiers.settings import TriageSettings
    from litmine.classifiers.triage.explain import explain_passages
    from litmine.classifiers.triage.text_fields import get_triage_texts

    classifier = _load_classifier(model_uri)
    text_field = classifier.get_settings(TriageSettings).text
    return explain_passages(classifier, get_triage_texts(text_field, document))
