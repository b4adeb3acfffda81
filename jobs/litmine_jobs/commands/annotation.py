"""The command that writes the mentions and relations of documents, with no queue."""

from typing import Annotated, Literal

from cyclopts import Parameter, validators

import litmine


def annotate(
    inputs: list[str],
    /,
    *,
    format: Literal["pubtator", "bioc", "jsonl"] | None = None,
    out: str | None = None,
    model: list[str] | None = None,
    proteins: list[str] | None = None,
    taxon: Annotated[int | None, Parameter(validator=validators.Number(gte=1))] = None,
) -> None:
    """Write every mention, with its type, identifier and taxon, and the relations between them.

    Args:
        inputs: A corpus, or any input that 'corpus' accepts.
        format: Default: by the extension of --out, or else pubtator.
        out: The file to write, instead of standard output.
        model: Models to use instead of the starters.
        proteins: Gene tables to add to the bundled dictionary: NCBI's, HGNC's or UniProt's.
        taxon: The NCBI taxon of every gene, instead of the species that the text gives each.
    """
    litmine.annotate(inputs, format, out, models=model or (), proteins=proteins or (), taxon=taxon)
