"""The addresses of papers, proteins and methods in public databases."""

from typing import NamedTuple
from urllib.parse import quote

from litmine.ledger.events import Record

_PAPER_URLS = {
    "pmid": ("PMID {}", "https://pubmed.ncbi.nlm.nih.gov/{}/"),
    "pmcid": ("{}", "https://pmc.ncbi.nlm.nih.gov/articles/{}/"),
    "doi": ("DOI", "https://doi.org/{}"),
}
_GENE_URL = ("Gene {}", "https://www.ncbi.nlm.nih.gov/gene/{}")
_PROTEIN_URLS = {
    "uniprotkb": ("{}", "https://www.uniprot.org/uniprotkb/{}"),
    "ncbigene": _GENE_URL,
    "entrez gene/locuslink": _GENE_URL,
    "hgnc": ("HGNC:{}", "https://www.genenames.org/data/gene-symbol-report/#!/hgnc_id/HGNC:{}"),
}
_METHOD_URL = "https://www.ebi.ac.uk/ols4/ontologies/mi/classes?obo_id={}"


class Link(NamedTuple):
    text: str
    url: str


def _build_link(formats: tuple[str, str], identifier: str) -> Link:
    text_format, url_format = formats
    return Link(text_format.format(identifier), url_format.format(quote(identifier)))


def list_paper_links(paper: Record) -> list[Link]:
    identifiers = {name: paper.get(name) for name in _PAPER_URLS}
    if paper["id"].isdecimal():
        identifiers["pmid"] = paper["id"]
    return [_build_link(_PAPER_URLS[name], value) for name, value in identifiers.items() if value]


def get_protein_link(identifier: str | None) -> Link | None:
    """Return the link for a protein's `id` or `key`, or None if its database is unknown."""
    database, _, accession = (identifier or "").partition(":")
    if database not in _PROTEIN_URLS:
        return None
    return _build_link(_PROTEIN_URLS[database], accession.removeprefix("HGNC:"))


def get_method_url(code: str) -> str:
    return _METHOD_URL.format(quote(code, safe=":"))
