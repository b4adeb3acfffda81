"""Search for a paper's identifiers in free text, such as a link or a reference manager's note."""

import re
from urllib.parse import unquote

_PMID = re.compile(
    r"(?i)(?:\b(?:PMID|PubMed(?: ID)?|MEDLINE(?=:))[ :=]*(?:NLM)?|pubmed\.ncbi\.nlm\.nih\.gov/"
    r"|nih\.gov/pubmed/|europepmc\.org/(?:article|abstract)/MED/|\blist_uids=)([1-9][0-9]{0,8})\b"
)
_PMCID = re.compile(r"\bPMC[0-9]{1,12}\b")
_DOI = re.compile(r"(?<![\w.])10\.[0-9]{4,9}(?:\.[0-9]+)*/[^\s\"“”|]+")
_DOI_TRAILER = re.compile(r"(?i)\[doi\].*|[;,](?:https?:|10\.[0-9]{4}).*|[?&]\w+=.*")
_CLOSING_BRACKETS = {")": "(", "]": "[", ">": "<", "}": "{"}
_MAX_DOI_LENGTH = 300


def find_pmid(text: str) -> int | None:
    """Return the first PMID that a label (`PMID: 1`, `PUBMED 1`) or a link identifies, or None."""
    return int(match[1]) if (match := _PMID.search(text)) else None


def find_pmcid(text: str) -> str | None:
    return match[0] if (match := _PMCID.search(text)) else None


def find_dois(text: str) -> list[str]:
    """Return each DOI in `text`, lowercased and without trailing punctuation."""
    return [_trim_doi(match[0][:_MAX_DOI_LENGTH]).lower() for match in _DOI.finditer(unquote(text))]


def find_doi(text: str) -> str | None:
    return next(iter(find_dois(text)), None)


def find_linked_doi(text: str) -> str | None:
    """Return the first DOI that is a doi.org link or has a `DOI:` label, or None.

    A publisher's URL is not used, because it appends path components to the DOI.
    """
    match = re.search(r"(?i)(?:doi\.org/|\bdoi: ?)(10\.\S+)", text)
    return match and find_doi(match[1])


def _trim_doi(doi: str) -> str:
    doi = _DOI_TRAILER.sub("", doi).rstrip(".,;:'")
    while (opening := _CLOSING_BRACKETS.get(doi[-1])) and doi.count(opening) < doi.count(doi[-1]):
        doi = doi[:-1].rstrip(".,;:'")
    return doi
