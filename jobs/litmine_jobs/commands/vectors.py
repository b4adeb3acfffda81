"""Commands that train embeddings, search their hyperparameters, and build a verb lexicon."""

from functools import partial
from typing import Annotated, Any

from cyclopts import Parameter

import litmine
from litmine.classifiers.settings import PpiSettings
from litmine.embeddings.search.settings import SearchSettings
from litmine.embeddings.settings import EmbedSettings
from litmine.verbs.settings import ContextSettings
from litmine_jobs.cluster_settings import ClusterSettings
from litmine_jobs.commands.flags import FLATTEN_FIELDS, ClusterFlags, OutFlag
from litmine_jobs.horovod import Horovod
from litmine_jobs.spark import Spark
from litmine_jobs.tasks import RayTasks
from litmine_jobs.tune import run_trials


def embed(
    source: str,
    /,
    *,
    out: OutFlag,
    settings: Annotated[EmbedSettings | None, FLATTEN_FIELDS] = None,
    engines: ClusterFlags = None,
) -> Any:
    """Train word vectors on a corpus.

    Args:
        source: A corpus; a parsed corpus, to train on lemmas; or pairs, which deps requires.
    """
    engines = engines or ClusterSettings()
    launch = Horovod(engines.ray_address, "elmo")
    tasks = RayTasks(engines.ray_address, "cuda", tensorflow=False)
    with Spark(engines.master, "embed") as spark:
        return litmine.embed(source, out, settings, engine=spark, launch=launch, tasks=tasks)


def combine(vectors: list[str], /, *, out: OutFlag) -> Any:
    """Concatenate sets of vectors, so that cosine similarity is the mean over the sets.

    Args:
        vectors: Artifacts, or word2vec, GloVe or fastText files. The first sets the vocabulary.
    """
    return litmine.combine(vectors, out)


def search_embeddings(
    source: str,
    /,
    *,
    benchmark: list[str],
    out: OutFlag,
    settings: Annotated[SearchSettings | None, FLATTEN_FIELDS] = None,
    classifier: Annotated[PpiSettings | None, Parameter(group="With --objective ppi")] = None,
    engines: ClusterFlags = None,
) -> Any:
    """Search embedding algorithms and settings with Ray Tune, and keep the best vectors.

    Each setting of embed takes a list of values to try, as in --dim 100 200 --window 2 5.

    Args:
        source: A corpus.
        benchmark: Files of rated word pairs or, with --objective ppi, of labelled sentences.
    """
    from litmine.classifiers.objective import PpiObjective
    from litmine.embeddings.search import run
    from litmine.embeddings.search.trial import SearchObjective, SimilarityObjective

    settings = settings or SearchSettings()
    objective: SearchObjective
    if settings.objective == "ppi":
        objective = PpiObjective(benchmark, classifier or PpiSettings())
    else:
        objective = SimilarityObjective(benchmark)
    schedule = partial(run_trials, ray_address=(engines or ClusterSettings()).ray_address)
    return run.search_embeddings(source, out, objective, settings, schedule=schedule)


def search_contexts(
    source: str,
    /,
    *,
    benchmark: list[str],
    out: OutFlag,
    settings: Annotated[ContextSettings | None, FLATTEN_FIELDS] = None,
    engines: ClusterFlags = None,
) -> Any:
    """Search for the context bags that give the best vectors, as Chiu et al. do, with Ray Tune.

    Args:
        source: An artifact from 'pairs'.
        benchmark: Files of rated word pairs, such as Bio-SimVerb.
    """
    from litmine.verbs import context_search

    schedule = partial(run_trials, ray_address=(engines or ClusterSettings()).ray_address)
    return context_search.search_contexts(source, out, benchmark, settings, schedule=schedule)


def verbs(
    vectors: str,
    /,
    *,
    classes: str,
    candidates: str,
    out: OutFlag,
    parsed: str | None = None,
    review: str | None = None,
    engines: ClusterFlags = None,
) -> Any:
    """Assign candidate verbs to seed classes, for experts to review.

    Args:
        vectors: Vectors of lemmas: an artifact, a search, or a file.
        classes: BioVerbNet's workbook, a table of classes and verbs, or an earlier lexicon.
        candidates: BioVerbNet's workbook, a list of verbs, or a file of rated verb pairs.
        parsed: A parsed corpus, for each verb's frames and example sentences.
        review: A workbook from 'export LEXICON --format xlsx', with an expert's decisions.
    """
    with Spark((engines or ClusterSettings()).master, "verbs") as spark:
        return litmine.build_lexicon(
            vectors,
            out,
            classes=classes,
            candidates=candidates,
            parsed=parsed,
            review=review,
            engine=spark,
        )
