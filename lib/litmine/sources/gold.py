"""Format detection and parsing for gold label files, each of which is read into memory."""

import codecs
import io
from collections.abc import Iterator
from typing import NamedTuple
from xml.etree import ElementTree as ET

from litmine.errors import InputError
from litmine.sources.document import Document
from litmine.sources.format_detection import read_stream_documents
from litmine.sources.input_discovery import is_visible_file
from litmine.sources.psi_mi import (
    PSI_MI_ROOT_TAG,
    CuratedInteraction,
    is_mitab,
    read_mitab,
    read_psi_mi,
)
from litmine.sources.streams import (
    DecompressedStream,
    DecompressionLimit,
    is_archive,
    iter_members,
    read_all_bytes,
    wrap_read_errors,
)
from litmine.sources.xml import parse_xml, read_prolog
from litmine.store.location import Location

_ROOT_FORMATS = {"collection": "bioc", PSI_MI_ROOT_TAG: "psi-mi", "article": "sourcedata"}


class GoldFile(NamedTuple):
    format: str
    """One of `bioc`, `psi-mi`, `mitab`, `sourcedata` and `table` (the fallback)."""
    name: str
    content: bytes

    def parse_xml_root(self) -> ET.Element:
        with wrap_read_errors(self.name):
            return parse_xml(self.content)

    def read_documents(self) -> list[Document]:
        """Parse the content as BioC XML or BioC JSON."""
        with wrap_read_errors(self.name):
            return read_stream_documents(
                DecompressedStream(
                    "labels.xml" if self.content.lstrip()[:1] == b"<" else "labels.json",
                    io.BytesIO(self.content),
                    DecompressionLimit(len(self.content)),
                )
            )

    def read_interactions(self) -> list[CuratedInteraction]:
        """Parse the content as PSI-MI XML or MITAB, according to `format`."""
        with wrap_read_errors(self.name):
            if self.format == "mitab":
                return list(read_mitab(self.content.decode("utf-8-sig").split("\n")))
            return list(read_psi_mi(parse_xml(self.content)))


def iter_gold_files(location: Location) -> Iterator[GoldFile]:
    """Yield the file at `location` or, for an archive, each visible XML, JSON or text member."""
    in_archive = is_archive(location.name)
    with wrap_read_errors(location):
        for stream in iter_members(location):
            if not in_archive or is_visible_file(stream.name, (".xml", ".json", ".txt", ".tsv")):
                content = read_all_bytes(stream).removeprefix(codecs.BOM_UTF8)
                name = f"{location}: {stream.name}" if in_archive else str(location)
                yield GoldFile(_detect_format(content), name, content)


def _detect_format(content: bytes) -> str:
    head = content[:1000].lstrip()
    if head.startswith(b"<"):
        root = read_prolog(content).root.rpartition(":")[2]
        if root not in _ROOT_FORMATS:
            raise InputError(
                f"its root element is <{root}>, so it is not BioC, PSI-MI or SourceData."
            )
        return _ROOT_FORMATS[root]
    if head.startswith((b"{", b"[")):
        return "bioc"
    return "mitab" if is_mitab(content[: 1 << 16]) else "table"
