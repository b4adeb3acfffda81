"""Commands that download literature, build and parse a corpus, and extract context pairs."""

from typing import Annotated, Any

import litmine
from litmine.corpus.settings import CorpusSettings
from litmine.sources.fetch.settings import CollectionName, FetchSettings
from litmine.syntax.settings import DEFAULT_PARSER, PairsSettings
from litmine_jobs.cluster_settings import ClusterSettings
from litmine_jobs.commands.flags import FLATTEN_FIELDS, ClusterFlags, OutFlag
from litmine_jobs.spark import Spark


def fetch(
    what: CollectionName,
    /,
    *,
    out: OutFlag,
    papers: str | None = None,
    settings: Annotated[FetchSettings | None, FLATTEN_FIELDS] = None,
) -> Any:
    """Mirror PubMed, PMC, MeSH, IntAct, gene tables or a gold set. Only what is missing is fetched.

    Args:
        what: A collection, or 'sample' for the demo's synthetic files.
        papers: For pmc: only the papers of this corpus, or of this file of PMCIDs.
    """
    return litmine.fetch(what, out, settings, pmcids=litmine.pmcids_of(papers) if papers else None)


def corpus(
    inputs: list[str],
    /,
    *,
    out: OutFlag,
    settings: Annotated[CorpusSettings | None, FLATTEN_FIELDS] = None,
    engines: ClusterFlags = None,
) -> Any:
    """Build or refresh a corpus of sentences and tokens from literature files.

    Args:
        inputs: Files, directories, globs, archives or S3 prefixes. Later inputs take precedence.
    """
    with Spark((engines or ClusterSettings()).master, "corpus") as spark:
        return litmine.build_corpus(inputs, out, settings, engine=spark).artifact


def parse(
    source: list[str],
    /,
    *,
    out: OutFlag,
    parser: str = DEFAULT_PARSER,
    engines: ClusterFlags = None,
) -> Any:
    """Tag, lemmatise and parse a corpus. After a refresh, only new documents are parsed.

    Args:
        source: A corpus, or CoNLL-U files that are already parsed.
        parser: A model from 'train parser', or the name or directory of a spaCy pipeline.
    """
    with Spark((engines or ClusterSettings()).master, "parse") as spark:
        return litmine.parse(source, out, parser=parser, engine=spark)


def pairs(
    source: str,
    /,
    *,
    out: OutFlag,
    labels: str | None = None,
    settings: Annotated[PairsSettings | None, FLATTEN_FIELDS] = None,
    engines: ClusterFlags = None,
) -> Any:
    """Write the dependency (word, context) pairs of a parsed corpus, by context bag.

    Args:
        source: A parsed corpus.
        labels: A table of dependency labels and their bags, instead of the built-in one.
    """
    with Spark((engines or ClusterSettings()).master, "pairs") as spark:
        return litmine.make_pairs(source, out, settings, labels=labels, engine=spark)
