"""Reader for PubTator files with relations between identifiers, such as BioRED."""

import re
from collections import defaultdict
from typing import NamedTuple

from litmine.sources.chunking import RecordChunk
from litmine.sources.document import Document
from litmine.sources.pubtator import read_pubtator
from litmine.sources.streams import open_stream, read_all_text
from litmine.store.location import Location

_TITLE_LINE = re.compile(rb"(?:\xef\xbb\xbf)?\s*[^|\t\n]+\|t\|")
_RELATION_LINE = re.compile(r"([^|\t]+)\t(?!\d+\t)([^\t]+)\t([^\t]+)\t([^\t]+)(?:\t.*)?")


class IdentifierRelation(NamedTuple):
    type: str
    a: str
    b: str


class RelationDocument(NamedTuple):
    document: Document
    relations: list[IdentifierRelation]


def starts_as_pubtator(location: Location) -> bool:
    with open_stream(location) as stream:
        return bool(_TITLE_LINE.match(stream.read(256)))


def read_relation_documents(location: Location) -> list[RelationDocument]:
    with open_stream(location) as stream:
        chunk = RecordChunk("pubtator", location.name, 0, 1, read_all_text(stream).encode())
        relations_by_id = defaultdict[tuple[object, ...], list[IdentifierRelation]](list)
        for _, line in chunk.iter_lines():
            if match := _RELATION_LINE.fullmatch(line):
                owner = Document()
                owner.set_identifier(match[1])
                relation = IdentifierRelation(*map(str.strip, match.groups()[1:]))
                relations_by_id[_get_identifiers(owner)].append(relation)
        return [
            RelationDocument(document, relations_by_id[_get_identifiers(document)])
            for document in read_pubtator(chunk)
        ]


def _get_identifiers(document: Document) -> tuple[object, ...]:
    return document.pmid, document.pmcid, document.doi, document.name
