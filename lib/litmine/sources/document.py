"""The format-independent document record that every reader yields, and parsers for its ids."""

import re
from collections import Counter
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from litmine.errors import InputError

PassageKind = Literal[
    "title", "abstract", "heading", "paragraph", "caption", "table_caption", "table", "footnote"
]
PAGE_LAYOUT_VERSION = 0
"""The `version` of a full text recovered from a PDF. A publisher's markup takes precedence."""


class NotLiteratureError(InputError):
    """A file that yields no papers. In a directory or archive, it is skipped under `reason`."""

    def __init__(self, message: str, reason: str = "not_literature") -> None:
        super().__init__(message)
        self.reason = reason


class SkippedRecord(NamedTuple):
    """A record that is no paper, such as a service's error notice. It is counted by `reason`."""

    reason: str


class EntityAnnotation(NamedTuple):
    """An entity annotation from the input file, with character offsets into its passage."""

    start: int
    end: int
    type: str
    identifier: str | None = None


class Passage(NamedTuple):
    kind: PassageKind
    section: tuple[str, ...]
    """The headings of the enclosing sections, outermost first."""
    text: str
    label: str | None = None
    """The name of a caption's figure or table, such as `Figure 2`."""
    mentions: tuple[EntityAnnotation, ...] = ()
    offset: int | None = None
    """The start of `text` in the input document, if its format has offsets. It is not stored."""


class MeshHeading(NamedTuple):
    """A MeSH descriptor or supplementary concept. `id` is None for MEDLINE text input."""

    id: str | None
    name: str
    major: bool = False
    qualifiers: tuple[str, ...] = ()


@dataclass(slots=True)
class Document:
    pmid: int | None = None
    pmcid: str | None = None
    doi: str | None = None
    name: str | None = None
    """The id in the input file, for a document without a PMID, PMCID or DOI."""
    version: int = 1
    year: int | None = None
    journal: str | None = None
    license: str | None = None
    retracted: bool = False
    citation: bool = False
    """True for a PubMed record, which is versioned, deletable and authoritative for MeSH."""
    deleted: bool = False
    """True for a deletion notice (tombstone) for this `pmid` and `version`."""
    passages: list[Passage] = field(default_factory=list)
    mesh: list[MeshHeading] = field(default_factory=list)
    concepts: list[MeshHeading] = field(default_factory=list)
    left_out: Counter[str] | None = None
    """Counts of input elements omitted from `passages`, keyed by reason."""
    relevant: str | None = None
    """The triage label of a BioC document. It is not stored in a corpus."""
    source_id: str | None = field(default=None, compare=False)
    """The id as a BioC, PubTator or TSV file spells it. It is not stored in a corpus."""

    @property
    def id(self) -> str | None:
        """The corpus id: the first of `pmid`, `pmcid`, `doi` and `name` that is set."""
        return (
            (self.pmid and str(self.pmid))
            or self.pmcid
            or (self.doi and f"doi:{self.doi}")
            or self.name
        )

    def add_passage(
        self, kind: PassageKind, text: str, section: tuple[str, ...] = (), label: str | None = None
    ) -> None:
        """Append a passage, unless `text` is empty."""
        if text:
            # Twice as fast as the constructor, which is a Python function.
            self.passages.append(tuple.__new__(Passage, (kind, section, text, label, (), None)))

    def count_left_out(self, reason: str, count: int = 1) -> None:
        if count:
            self.left_out = self.left_out or Counter()
            self.left_out[reason] += count

    def set_identifier(self, identifier: str) -> None:
        """Set `pmid`, `pmcid`, `doi` or `name`, by the form of `identifier`. Digits are a PMID."""
        identifier = identifier.strip()
        if pmid := parse_pmid(identifier):
            self.pmid = pmid
        elif identifier[:3].upper() == "PMC" and (pmcid := parse_pmcid(identifier)):
            self.pmcid = pmcid
        elif doi := parse_doi(identifier):
            self.doi = doi
        else:
            self.name = identifier or None


_PMID = re.compile(r"\s*(?:PMID:?\s*)?([0-9]{1,12})\s*", re.IGNORECASE)
_PMCID = re.compile(r"\s*(?:PMCID:?\s*)?(?:PMC)?([0-9]{1,12})(?:\.[0-9]+)?\s*", re.IGNORECASE)
_DOI = re.compile(r"\s*(?:doi:\s*|https?://(?:dx\.)?doi\.org/)?(10\.[0-9]{4,}\S*/\S+)\s*", re.I)
_YEAR = re.compile(r"(?<![0-9])(?:1[5-9]|2[01])[0-9]{2}(?![0-9])")


def parse_pmid(text: str | None) -> int | None:
    return int(match[1]) or None if text and (match := _PMID.fullmatch(text)) else None


def parse_pmcid(text: str | None) -> str | None:
    return f"PMC{int(match[1])}" if text and (match := _PMCID.fullmatch(text)) else None


def parse_doi(text: str | None) -> str | None:
    """Return the DOI in `text`, or None. DOIs are case-insensitive, so it is lowercased."""
    return match[1].lower() if text and (match := _DOI.fullmatch(text)) else None


def parse_year(text: str | None) -> int | None:
    """Return the first year in a free-text date such as `1998 Dec-1999 Jan`, or None."""
    return int(match[0]) if text and (match := _YEAR.search(text)) else None
