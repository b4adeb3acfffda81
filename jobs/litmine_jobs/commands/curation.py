"""Commands that build a curation queue and record curators' decisions."""

from typing import Annotated, Any

import litmine
from litmine.curation.settings import MineSettings
from litmine_jobs.cluster_settings import ClusterSettings
from litmine_jobs.commands.flags import FLATTEN_FIELDS, ClusterFlags, OutFlag
from litmine_jobs.spark import Spark


class PartnerList(list[dict[str, Any]]):
    """The result of `partners`, which has its own text format."""


def mine(
    inputs: list[str],
    /,
    *,
    out: OutFlag,
    model: list[str] | None = None,
    proteins: list[str] | None = None,
    exclude: list[str] | None = None,
    known: list[str] | None = None,
    settings: Annotated[MineSettings | None, FLATTEN_FIELDS] = None,
    engines: ClusterFlags = None,
) -> Any:
    """Rank papers for a curator, with their protein pairs, evidence and methods.

    New papers join the backlog in --out. The queue lists its undecided papers, best first.

    Args:
        inputs: A corpus, or any input that 'corpus' accepts.
        model: Models to use instead of the starters, and a triage model to rank by.
        proteins: Tables of NCBI Gene, UniProt or HGNC, to extend the bundled gene dictionary.
        exclude: Ledgers, decision tables, lists of ids or MITAB files, whose papers are decided.
            Later runs into --out exclude the same ledgers.
        known: The team's own MITAB, to mark each pair as new, known or curated. Later runs into
            --out keep it.
    """
    with Spark((engines or ClusterSettings()).master, "mine") as spark:
        resources = {"models": model or (), "proteins": proteins or (), "exclude": exclude or ()}
        queue = litmine.mine(inputs, out, settings, **resources, known=known or (), engine=spark)
        return queue.artifact


def decide(
    workbooks: list[str],
    /,
    *,
    out: OutFlag,
    curator: str | None = None,
    resolve: bool = False,
    proteins: list[str] | None = None,
) -> Any:
    """Add curators' decisions, corrections and notes to an append-only ledger.

    Args:
        workbooks: Workbooks exported from a queue, or any xlsx or CSV table of ids and decisions.
            A later file takes precedence.
        curator: The curator's name, for rows that have none. Default: the login name.
        resolve: Settle conflicts: these decisions replace every curator's earlier ones.
        proteins: Gene tables, as for 'mine', to link the names that curators type.
    """
    return litmine.decide(workbooks, out, curator=curator, resolve=resolve, proteins=proteins or ())


def partners(queue: str, protein: str, /, *, top: int | None = None) -> Any:
    """List a protein's partners across all the papers of a queue, decided or not.

    Args:
        queue: The --out directory of 'mine'.
        protein: Any of its names or identifiers, such as TP53, p53, P04637 or 7157.
        top: List only this many of the best supported partners.
    """
    return PartnerList(litmine.list_partners(queue, protein, top=top))
