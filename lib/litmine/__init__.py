"""Build corpora, embeddings and classifiers from PubMed and PMC. See docs/python.md.

Public names are imported on first access, so `import litmine` loads no dependency.
"""

from importlib import import_module
from typing import Any

_MODULES = {
    "Artifact": "store.artifact",
    "Corpus": "corpus.reader",
    "CorpusSettings": "corpus.settings",
    "Elmo": "embeddings.elmo.model",
    "EmbedSettings": "embeddings.settings",
    "FetchSettings": "sources.fetch.settings",
    "LitmineError": "errors",
    "Classifier": "classifiers.model",
    "CrossvalSettings": "classifiers.settings",
    "MethodSettings": "classifiers.settings",
    "PpiSettings": "classifiers.settings",
    "TriageSettings": "classifiers.settings",
    "crossval": "classifiers.crossval",
    "explain": "classifiers.triage.explain",
    "PretrainSettings": "encoder.settings",
    "pretrain": "encoder.pretrain",
    "Vectors": "embeddings.vectors",
    "PairsSettings": "syntax.settings",
    "Parsed": "syntax.parsed",
    "ParserModel": "syntax.parser.model",
    "ParserSettings": "syntax.settings",
    "WordClusters": "embeddings.clusters",
    "build_lexicon": "verbs.lexicon",
    "combine": "embeddings.combine",
    "compare": "comparison",
    "make_pairs": "syntax.pairs",
    "parse": "syntax.parse",
    "train_parser": "syntax.parser.train",
    "MentionSettings": "entities.settings",
    "MentionTagger": "entities.tagger",
    "MineSettings": "curation.settings",
    "PruneSettings": "store.prune",
    "Queue": "curation.queue",
    "QueueView": "curation.settings",
    "Ledger": "ledger.log",
    "annotate": "extraction.annotate",
    "decide": "curation.decide",
    "list_partners": "curation.partners",
    "mine": "curation.mine",
    "train_mentions": "entities.train",
    "build_corpus": "corpus.build",
    "embed": "embeddings.train",
    "evaluate": "evaluation",
    "export": "exports",
    "fetch": "sources.fetch.mirror",
    "load_vectors": "embeddings.formats",
    "pmcids_of": "corpus.lookup",
    "prune": "store.prune",
    "sentence_spans": "text.segmentation",
    "tokenize": "text.segmentation",
    "train_classifier": "classifiers.train",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'litmine' has no attribute '{name}'")
    return getattr(import_module(f"litmine.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
