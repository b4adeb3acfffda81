"""Commands that train and cross-validate models."""

from collections.abc import Callable
from typing import Annotated, Any

import litmine
from litmine.classifiers.settings import (
    LINEAR_NETWORK,
    ClassifierSettings,
    CrossvalSettings,
    MethodSettings,
    PpiSettings,
    TriageSettings,
)
from litmine.encoder.settings import PretrainSettings
from litmine.entities.settings import MentionSettings
from litmine.store.artifact import STARTER_VECTORS
from litmine.syntax.settings import ParserSettings
from litmine_jobs.cluster_settings import ClusterSettings
from litmine_jobs.commands.flags import FLATTEN_FIELDS, ClusterFlags, OutFlag
from litmine_jobs.horovod import Horovod
from litmine_jobs.tasks import RayTasks


def train_parser(
    data: list[str],
    /,
    *,
    out: OutFlag,
    vectors: str = STARTER_VECTORS,
    settings: Annotated[ParserSettings | None, FLATTEN_FIELDS] = None,
) -> Any:
    """Train a tagger, lemmatiser and dependency parser.

    Args:
        data: A treebank: CoNLL-U files, or directories of them.
        vectors: Embeddings whose word clusters are features for words not in the treebank.
    """
    return litmine.train_parser(data, out, settings, clusters=litmine.WordClusters(vectors))


def train_mentions(
    data: list[str],
    /,
    *,
    out: OutFlag,
    vectors: str = STARTER_VECTORS,
    settings: Annotated[MentionSettings | None, FLATTEN_FIELDS] = None,
) -> Any:
    """Train a tagger of gene and protein names.

    Args:
        data: PubTator, BioC, brat or BioNLP standoff, name lists, IOB tokens or SourceData.
        vectors: Embeddings whose word clusters are features for names not in the data.
    """
    return litmine.train_mentions(data, out, settings, clusters=litmine.WordClusters(vectors))


def pretrain(
    corpus: str,
    /,
    *,
    out: OutFlag,
    encoder: str,
    settings: Annotated[PretrainSettings | None, FLATTEN_FIELDS] = None,
    engines: ClusterFlags = None,
) -> Any:
    """Continue a transformer encoder's masked-language-model training on a corpus.

    Args:
        corpus: The result of 'litmine corpus'.
        encoder: A Hugging Face model name, a model directory, or an earlier result.
    """
    launch = Horovod((engines or ClusterSettings()).ray_address, "pretrain")
    return litmine.pretrain(corpus, out, encoder, settings, launch=launch)


_DATA_HELP = {
    PpiSettings: "PPI XML, brat or BioNLP standoff, JSON Lines name pairs, PubTator or a ledger.",
    MethodSettings: "SourceData, BioC, a table of text and labels, or PSI-MI XML or MITAB.",
    TriageSettings: "BioC, a table of decisions, a ledger, or positives: PMIDs, MITAB or PSI-MI.",
}
_TASK_DESCRIPTIONS = {
    PpiSettings: "protein interactions",
    MethodSettings: "experimental methods",
    TriageSettings: "papers worth curating",
}
_ARGUMENTS_HELP = """

    Args:
        data: {data}
        vectors: Initial embeddings: an artifact, another tool's file, or 'random'.
        corpus: A corpus or literature files, for labels that have no text.
        groups: For methods: psi-mi.obo, or an edited table from 'litmine groups'.
        exclude: Exclude the documents of this labelled data, such as a test set.
        test: A test set. Train on all of the data and evaluate on this, instead of on folds.
    """


def _specialize_command(
    command: Callable[..., Any], settings_class: type[ClassifierSettings], verb: str
) -> Callable[..., Any]:
    """Set the settings type and help text of `command`, which are all that differ by task."""
    command.__annotations__["settings"] = Annotated[settings_class | None, FLATTEN_FIELDS]
    command.__doc__ = (
        f"{verb} a classifier of {_TASK_DESCRIPTIONS[settings_class]}."
        + _ARGUMENTS_HELP.format(data=_DATA_HELP[settings_class])
    )
    return command


def build_train_command(
    task_name: str, settings_class: type[ClassifierSettings]
) -> Callable[..., Any]:
    def train(
        data: list[str],
        /,
        *,
        out: OutFlag,
        vectors: str = STARTER_VECTORS,
        corpus: list[str] | None = None,
        groups: str | None = None,
        exclude: list[str] | None = None,
        settings: Any = None,
        engines: ClusterFlags = None,
    ) -> Any:
        return litmine.train_classifier(
            data,
            out,
            settings or settings_class(),
            vectors=vectors,
            corpus=corpus or (),
            groups=groups,
            exclude=exclude or (),
            launch=Horovod((engines or ClusterSettings()).ray_address, task_name),
        )

    return _specialize_command(train, settings_class, "Train")


def build_crossval_command(settings_class: type[ClassifierSettings]) -> Callable[..., Any]:
    def crossval(
        data: list[str],
        /,
        *,
        out: OutFlag,
        test: list[str] | None = None,
        vectors: str = STARTER_VECTORS,
        corpus: list[str] | None = None,
        groups: str | None = None,
        protocol: Annotated[CrossvalSettings | None, FLATTEN_FIELDS] = None,
        settings: Any = None,
        engines: ClusterFlags = None,
    ) -> Any:
        settings = (settings or settings_class()).adapt_to_vectors(vectors)
        ray_address = (engines or ClusterSettings()).ray_address
        is_neural = settings.network != LINEAR_NETWORK
        return litmine.crossval(
            data,
            out,
            settings,
            protocol,
            test=test or (),
            vectors=vectors,
            corpus=corpus or (),
            groups=groups,
            tasks=RayTasks(
                ray_address, settings.device if is_neural else "cpu", tensorflow=is_neural
            ),
        )

    return _specialize_command(crossval, settings_class, "Cross-validate")
