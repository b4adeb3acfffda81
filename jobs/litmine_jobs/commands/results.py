"""Commands that evaluate and export artifacts of any kind."""

from typing import Annotated, Any

import litmine
from litmine.curation.settings import QueueView
from litmine_jobs.commands.flags import FLATTEN_FIELDS


def evaluate(
    artifact: str,
    data: list[str],
    /,
    *,
    out: str | None = None,
    corpus: list[str] | None = None,
    groups: str | None = None,
    mentions: str | None = None,
) -> Any:
    """Score vectors on rated word pairs, or a model on labelled data.

    Args:
        artifact: Vectors (an artifact or a file) or a model.
        data: Files of gold labels or ratings.
        out: Also store the scores as a report artifact at this directory or s3:// URI.
        corpus: A corpus or literature files, for labels that have no text.
        groups: For methods: the PSI-MI groups that the model was trained with.
        mentions: For interactions: start from raw text, and find the proteins with this tagger.
    """
    return litmine.evaluate(
        artifact, data, out, corpus=corpus or (), groups=groups, mentions=mentions
    )


def export(
    artifact: str,
    /,
    *,
    format: str | None = None,
    out: str | None = None,
    accepted: str | None = None,
    curators: list[str] | None = None,
    exclude: list[str] | None = None,
    settings: Annotated[QueueView | None, FLATTEN_FIELDS] = None,
) -> None:
    """Write an artifact in another tool's format.

    Args:
        artifact: Any artifact that docs/formats.md lists.
        format: Such as xlsx, mitab, jsonl or graphml for a queue; mitab, psi-xml, csv or xlsx for a
            ledger; text for a corpus; or word2vec for vectors. Default: the extension of --out.
            An unsupported format is reported with the supported ones.
        out: The file to write, instead of standard output; or the directory, for several files.
        accepted: For a queue: the pairs that this ledger has accepted, instead of the predictions.
        curators: For a queue as xlsx: split its papers into one workbook per curator name.
        exclude: For a queue: ledgers, tables or lists of ids whose papers are left out.
    """
    options = {"curators": curators or (), "exclude": exclude or ()}
    litmine.export(artifact, format, out, accepted=accepted, view=settings, **options)
