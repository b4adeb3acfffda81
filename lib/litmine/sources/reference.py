"""Conversion of a bibliographic database's record, in any file format, to a document."""

import re
from collections.abc import Sequence

from litmine.sources.document import Document, parse_pmcid, parse_pmid, parse_year
from litmine.sources.id_search import find_doi, find_linked_doi, find_pmcid, find_pmid
from litmine.sources.markup import add_abstract, add_title

_PUBMED_DATABASE = re.compile(r"(?i)pubmed|medline|\bnlm\b|^(?:med|cmedm|mdc|mnh)\b")
_OTHER_DATABASE = re.compile(r"(?i)embase|psyc|cinahl|scopus|proquest")
_MISSING_ABSTRACT = re.compile(r"(?i)\W*(?:no abstract(?: available)?|n/?a|none|null|nan)\W*")
_COPYRIGHT_NOTICE = re.compile(r"Copyright of .{1,300} is the property of ")
_RETRACTED_TITLE = re.compile(r"(?i)\W*retracted(?::| article)")


def parse_accession_pmid(accession: str, database: str) -> int | None:
    """Return `accession` as a PMID if `database` names PubMed and no other database."""
    is_pubmed = _PUBMED_DATABASE.search(database) and not _OTHER_DATABASE.search(database)
    return parse_pmid(accession.removeprefix("NLM")) if is_pubmed else None


def build_reference_document(
    *,
    title: str,
    abstracts: Sequence[str],
    pmid: int | None,
    doi: str,
    date: str,
    journal: str,
    pmcid: str = "",
    links: str = "",
) -> Document:
    """Return the document of a record. Search `links` for the identifiers that it lacks."""
    document = Document(
        pmid=pmid or find_pmid(links),
        pmcid=parse_pmcid(pmcid) or find_pmcid(f"{pmcid} {links}"),
        doi=find_doi(doi) or find_linked_doi(links),
        year=parse_year(date),
        journal=journal or None,
        retracted=bool(_RETRACTED_TITLE.match(title)),
    )
    add_title(document, title)
    for abstract in abstracts:
        if _COPYRIGHT_NOTICE.match(abstract):
            document.count_left_out("copyright_notice")
        elif not _MISSING_ABSTRACT.fullmatch(abstract):
            add_abstract(document, abstract)
    return document
