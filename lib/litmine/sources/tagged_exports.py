"""Readers for RIS and for the tagged text of Web of Science, EndNote and RefWorks."""

import re
from collections.abc import Iterator

from litmine.errors import InputError
from litmine.sources.chunking import RecordChunk
from litmine.sources.document import Document, parse_pmid
from litmine.sources.id_search import find_doi
from litmine.sources.reference import build_reference_document, parse_accession_pmid
from litmine.sources.tagged_records import (
    HYPHEN_FIELD_LINE,
    TaggedFields,
    get_first_value,
    iter_tagged_records,
    join_values,
)

_SPACE_FIELD_LINE = re.compile(r"([A-Z][A-Z0-9]|PMID|PMCID)(?: (.*))?")
_ENDNOTE_FIELD_LINE = re.compile(r"%(\S)(?: (.*))?")
_RIS_LINK_TAGS = "UR L2 L3 L1 LK C2 C3 C5 U2 AN".split()
_LABELLED_IDS = re.compile(r"(?:PMID|PMCID|PubMed(?: Central)? ID):? ?(?:PMC|NLM)?[0-9]+")
_RELATED_PAPER_NOTE = re.compile(r"(?i)\b(?:comment|erratum|retraction|update) (?:in|on|of|for)\b")
_MIN_UNLABELLED_PMID = 10_000
"""Custom fields also hold years and counts, which are smaller than this."""


def read_ris(chunk: RecordChunk) -> Iterator[Document]:
    for line_number, fields in iter_tagged_records(chunk, HYPHEN_FIELD_LINE, "TY"):
        _check_end_tag(fields, line_number)
        # EBSCO has the DOI in L3, and Ovid and Wiley in M3. Both tags have other uses.
        bare_dois = [
            value for value in fields["L3"] + fields["M3"] if value.startswith(("10.", "doi:"))
        ]
        doi_values = [*fields["DO"], *fields["DOI"], *fields["DI"], *bare_dois]
        notes = " ".join(note for note in fields["N1"] if not _RELATED_PAPER_NOTE.search(note))
        yield build_reference_document(
            title=get_first_value(fields, "TI", "T1", "CT", "BT"),
            abstracts=[*filter(None, fields["AB"])] or fields["N2"],
            pmid=_find_ris_pmid(fields),
            doi=next(filter(find_doi, doi_values), ""),
            date=get_first_value(fields, "PY", "Y1", "DA"),
            journal=get_first_value(fields, "JF", "T2", "JO", "JA", "J2"),
            links=" ".join([join_values(fields, *_RIS_LINK_TAGS), *_LABELLED_IDS.findall(notes)]),
        )


def _find_ris_pmid(fields: TaggedFields) -> int | None:
    """Return the PMID from the tag in which the exporting database writes it, or None."""
    if pmid := parse_pmid(get_first_value(fields, "PM", "PMID")):
        return pmid
    database, urls = join_values(fields, "DB", "DP"), join_values(fields, "UR")
    for name, tag in (("embase", "C5"), ("scopus", "C2")):
        if name in f"{database} {urls}".lower() and (
            pmid := parse_pmid(get_first_value(fields, tag))
        ):
            return pmid
    accession = get_first_value(fields, "AN")
    if accession.startswith("NLM"):
        return parse_pmid(accession.removeprefix("NLM"))
    if "ovid medline" in database.lower():
        accession = accession or get_first_value(fields, "ID")
    if database:
        return parse_accession_pmid(accession, database)
    # Reference managers keep the tags of an imported record, but often not its database.
    custom_pmids = (parse_pmid(get_first_value(fields, tag)) or 0 for tag in ("C5", "C2"))
    return parse_pmid(accession) or next(
        (pmid for pmid in custom_pmids if pmid >= _MIN_UNLABELLED_PMID), None
    )


def _check_end_tag(fields: TaggedFields, line_number: int) -> None:
    if not fields["ER"]:
        raise InputError(f"the record at line {line_number} has no 'ER'. Is the file truncated?")


def read_web_of_science(chunk: RecordChunk) -> Iterator[Document]:
    for line_number, fields in iter_tagged_records(chunk, _SPACE_FIELD_LINE, "PT"):
        _check_end_tag(fields, line_number)
        yield build_reference_document(
            title=get_first_value(fields, "TI"),
            abstracts=fields["AB"],
            pmid=parse_pmid(get_first_value(fields, "PM")),
            doi=get_first_value(fields, "DI"),
            date=get_first_value(fields, "PY", "EA"),
            journal=get_first_value(fields, "SO"),
            links=get_first_value(fields, "UT"),
        )


def read_refworks(chunk: RecordChunk) -> Iterator[Document]:
    for _, fields in iter_tagged_records(chunk, _SPACE_FIELD_LINE, "RT"):
        yield build_reference_document(
            title=get_first_value(fields, "T1"),
            abstracts=fields["AB"],
            pmid=parse_pmid(get_first_value(fields, "PMID")),
            pmcid=get_first_value(fields, "PMCID"),
            doi=get_first_value(fields, "DO"),
            date=get_first_value(fields, "YR", "FD"),
            journal=get_first_value(fields, "JF", "JO"),
            links=join_values(fields, "UL", "LK"),
        )


def read_endnote(chunk: RecordChunk) -> Iterator[Document]:
    for _, fields in iter_tagged_records(chunk, _ENDNOTE_FIELD_LINE, "0"):
        yield build_reference_document(
            title=get_first_value(fields, "T"),
            abstracts=fields["X"],
            pmid=parse_accession_pmid(
                get_first_value(fields, "M"), join_values(fields, "W", "~") or "PubMed"
            ),
            doi=get_first_value(fields, "R"),
            date=get_first_value(fields, "D", "8"),
            journal=get_first_value(fields, "J", "B"),
            links=join_values(fields, "U", "2"),
        )
