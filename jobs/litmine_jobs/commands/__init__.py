"""The commands that produce output. The CLI and pipeline files both call these functions.

Each imports its stage lazily, so that `litmine --help` imports no engine.
"""

from collections.abc import Callable
from typing import Any

from litmine.classifiers.settings import SETTINGS_BY_KIND
from litmine_jobs.commands import (
    annotation,
    comparison,
    curation,
    literature,
    models,
    results,
    vectors,
)

COMMANDS: dict[str, Callable[..., Any]] = {
    "fetch": literature.fetch,
    "corpus": literature.corpus,
    "parse": literature.parse,
    "pairs": literature.pairs,
    "embed": vectors.embed,
    "combine": vectors.combine,
    "search embeddings": vectors.search_embeddings,
    "search contexts": vectors.search_contexts,
    "verbs": vectors.verbs,
    "pretrain": models.pretrain,
    "train parser": models.train_parser,
    "train mentions": models.train_mentions,
    **{
        f"train {name}": models.build_train_command(name, settings_class)
        for name, settings_class in SETTINGS_BY_KIND.items()
    },
    **{
        f"crossval {name}": models.build_crossval_command(settings_class)
        for name, settings_class in SETTINGS_BY_KIND.items()
    },
    "mine": curation.mine,
    "annotate": annotation.annotate,
    "decide": curation.decide,
    "evaluate": results.evaluate,
    "compare": comparison.compare,
    "export": results.export,
}
