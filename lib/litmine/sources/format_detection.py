"""Format detection, and conversion of any literature file to record chunks and documents."""

import codecs
import logging
import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from functools import partial
from typing import NamedTuple

import numpy as np

from litmine.errors import InputError
from litmine.sources import (
    bibliographic_table,
    bioc,
    europe_pmc,
    jats,
    medline,
    plain_text,
    pubmed,
    pubtator,
    tagged_exports,
    tei,
)
from litmine.sources.chunking import RECORD_CHUNK_BYTES, RecordChunk, split_at_terminators
from litmine.sources.document import Document, NotLiteratureError, SkippedRecord
from litmine.sources.input_discovery import is_literature_file
from litmine.sources.source_table import SourceFile
from litmine.sources.streams import (
    DecompressedStream,
    get_suffixes,
    is_archive,
    iter_members,
    wrap_read_errors,
)
from litmine.sources.text_decoding import decode_text
from litmine.sources.text_formats import detect_text_format
from litmine.sources.xml import read_prolog

log = logging.getLogger(__name__)

SKIPPED_RECORDS_PREFIX = "skipped_records."
"""The prefix of the skip counts that count records. The other skip counts count files."""


class FormatReader(NamedTuple):
    read_chunk: Callable[[RecordChunk], Iterator[Document | SkippedRecord]]
    record_terminators: tuple[bytes, ...] = ()
    """Byte strings after which a file can be split. If empty, the file is one chunk."""


def _read_pdf(chunk: RecordChunk) -> Iterator[Document]:
    from litmine.sources.pdf.reader import read_pdf  # noqa: PLC0415 (loads PDFium)

    yield read_pdf(chunk.content, chunk.name)


_PUBMED_TERMINATORS = (b"</PubmedArticle>", b"</PubmedBookArticle>")
_BLANK_LINE_TERMINATORS = (b"\n\n", b"\n\r\n")
FORMAT_READERS = {
    "pubmed": FormatReader(pubmed.read_pubmed, _PUBMED_TERMINATORS),
    "medline_xml": FormatReader(pubmed.read_pubmed, (b"</MedlineCitation>",)),
    "jats": FormatReader(jats.read_jats, (b"</article>",)),
    "oai_pmh": FormatReader(jats.read_oai_pmh),
    "europe_pmc": FormatReader(europe_pmc.read_europe_pmc),
    "tei": FormatReader(tei.read_tei),
    "pdf": FormatReader(_read_pdf),
    "bioc_xml": FormatReader(bioc.read_xml, (b"</document>",)),
    "bioc_json": FormatReader(bioc.read_json),
    "medline": FormatReader(medline.read_medline, _BLANK_LINE_TERMINATORS),
    "ris": FormatReader(
        tagged_exports.read_ris, (b"\nER  - \n", b"\nER  - \r\n", b"\nER  -\n", b"\nER  -\r\n")
    ),
    "web_of_science": FormatReader(tagged_exports.read_web_of_science, (b"\nER\n", b"\nER\r\n")),
    "refworks": FormatReader(tagged_exports.read_refworks),
    "endnote": FormatReader(tagged_exports.read_endnote),
    "pubtator": FormatReader(pubtator.read_pubtator, _BLANK_LINE_TERMINATORS),
    "table": FormatReader(plain_text.read_tsv, (b"\n",)),
    "abstract_table": FormatReader(partial(plain_text.read_tsv, kind="abstract"), (b"\n",)),
    "csv": FormatReader(bibliographic_table.read_table_documents),
    "workbook": FormatReader(bibliographic_table.read_table_documents),
    "lines": FormatReader(plain_text.read_lines, (b"\n",)),
}
_COLLECTION_ROOT_FORMATS = {
    "PubmedArticleSet": "pubmed",
    "PubmedBookArticleSet": "pubmed",
    "BookDocumentSet": "pubmed",
    "MedlineCitationSet": "medline_xml",
    "pmc-articleset": "jats",
    "collection": "bioc_xml",
}
_RECORD_ROOT_FORMATS = {
    "PubmedArticle": "pubmed",
    "PubmedBookArticle": "pubmed",
    "article": "jats",
    "OAI-PMH": "oai_pmh",
    "responseWrapper": "europe_pmc",
    "resultList": "europe_pmc",
    "TEI": "tei",
    "teiCorpus": "tei",
}
_MECA_METADATA_ROOTS = ("manifest", "transfer", "directives", "review-group")
_XML_START = re.compile(rb"<(?:\?xml|!|[\w:-]+[\s>/])")
_XML_DECLARATION = re.compile(r"\A<\?xml[^>]*>")
_XML_TRAILER = re.compile(rb"(?:\s|<!--(?:[^-]|-[^-])*-->)*")
_PDF_HEADER_BYTES = 1024
"""PDF readers accept this many bytes before the `%PDF-` signature."""


def iter_record_chunks(source: SourceFile, skipped: Counter[str]) -> Iterator[RecordChunk]:
    """Yield the record chunks of `source`, or of each of its members if it is an archive.

    Count each skipped file in `skipped`, keyed by reason.
    """
    with wrap_read_errors(source.location):
        yield from _iter_source_chunks(source, skipped)


def _iter_source_chunks(source: SourceFile, skipped: Counter[str]) -> Iterator[RecordChunk]:
    in_archive = is_archive(source.location.name)
    has_literature = False
    for stream in iter_members(source.location):
        if in_archive and (is_archive(stream.name) or not is_literature_file(stream.name)):
            skipped["other_extension"] += 1
            continue
        with wrap_read_errors(stream.name) if in_archive else nullcontext():
            try:
                yield from _split_stream(stream)
                has_literature = True
            except NotLiteratureError as error:
                _skip_or_raise(source, stream.name, error, skipped)
    if in_archive and source.is_explicit and not has_literature:
        raise InputError("the archive contains no literature files.")


def _skip_or_raise(
    source: SourceFile, name: str, error: NotLiteratureError, skipped: Counter[str]
) -> None:
    """Count and log the file or archive member `name`. Raise `error` if the user named it."""
    in_archive = is_archive(source.location.name)
    if source.is_explicit and not in_archive:
        raise error
    skipped[error.reason] += 1
    # A mirror of PMC has one JSON metadata file per article.
    if not get_suffixes(name)[0].startswith(".json"):
        log.warning("Skipped %s%s: %s", source.location, f": {name}" if in_archive else "", error)


def read_chunk_documents(
    source: SourceFile, chunk: RecordChunk, skipped: Counter[str] | None = None
) -> Iterator[Document]:
    """Yield the documents of `chunk`. Errors name `source` and the archive member, if any.

    Count each skipped file and record in `skipped`, keyed by reason.
    """
    skipped = Counter() if skipped is None else skipped
    in_archive = chunk.name != source.location.name
    # A file's directory may identify its paper, as an archive member's does.
    located_chunk = chunk if in_archive else chunk._replace(name=source.location.uri)
    with wrap_read_errors(f"{source.location}: {chunk.name}" if in_archive else source.location):
        try:
            for record in FORMAT_READERS[chunk.format].read_chunk(located_chunk):
                if isinstance(record, Document):
                    yield record
                else:
                    skipped[SKIPPED_RECORDS_PREFIX + record.reason] += 1
        except NotLiteratureError as error:
            _skip_or_raise(source, chunk.name, error, skipped)


def read_stream_documents(stream: DecompressedStream) -> list[Document]:
    return [
        record
        for chunk in _split_stream(stream)
        for record in FORMAT_READERS[chunk.format].read_chunk(chunk)
        if isinstance(record, Document)
    ]


def _split_stream(stream: DecompressedStream) -> Iterator[RecordChunk]:
    """Detect the format of `stream`, and yield its content as chunks of complete records."""
    head = stream.read(RECORD_CHUNK_BYTES).removeprefix(codecs.BOM_UTF8)
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        # Record terminators are UTF-8, so the file is transcoded as one chunk.
        content, _ = next(split_at_terminators(head, stream, ()))
        head = _XML_DECLARATION.sub("", decode_text(content)).encode()
    format_name = _detect_format(head, get_suffixes(stream.name)[0])
    if format_name == "xml":
        format_name, line_number, contents = _split_xml(head, stream)
    else:
        terminators, line_number = FORMAT_READERS[format_name].record_terminators, 1
        contents = (content for content, _ in split_at_terminators(head, stream, terminators))
    offset = 0
    for content in contents:
        yield RecordChunk(format_name, stream.name, offset, line_number, content)
        offset += len(content)
        # Seven times as fast as `bytes.count`.
        line_number += int(np.count_nonzero(np.frombuffer(content, np.uint8) == ord("\n")))


def _detect_format(head: bytes, suffix: str) -> str:
    """Return `xml` or the `FORMAT_READERS` key for the file that starts with `head`."""
    if not (stripped_head := head.lstrip()):
        raise InputError("the file is empty.")
    if b"%PDF-" in stripped_head[: _PDF_HEADER_BYTES if suffix == ".pdf" else 5]:
        return "pdf"
    if suffix in (".xlsx", ".xlsm", ".xls") and head.startswith((b"PK", b"\xd0\xcf")):
        return "workbook"
    if b"\0" in head:
        raise InputError(
            "this is not text, PDF or .xlsx. Is it compressed, with the wrong extension? "
            "Save a text file as UTF-8."
        )
    if suffix in (".xml", ".nxml", ".tei") or (
        _XML_START.match(stripped_head) and _is_xml(stripped_head, suffix)
    ):
        return "xml"
    if b"\n" not in stripped_head:
        stripped_head = stripped_head.replace(b"\r", b"\n")
    return detect_text_format(stripped_head, suffix)


def _is_xml(head: bytes, suffix: str) -> bool:
    """Distinguish XML from plain text that starts with a tag, such as `<i>E. coli</i> grows`."""
    root = re.split(rb"[\s>]", head[1:40])[0].decode(errors="replace")
    return (
        suffix != ".pdf"
        and not root.isdecimal()
        and (
            suffix != ".txt"
            or root[0] in "?!"
            or root in {*_COLLECTION_ROOT_FORMATS, *_RECORD_ROOT_FORMATS, "html"}
        )
    )


def _split_xml(head: bytes, stream: DecompressedStream) -> tuple[str, int, Iterator[bytes]]:
    """Return (format name, line number of the first record, UTF-8 content of each chunk)."""
    prolog = read_prolog(head)
    is_collection = prolog.root in _COLLECTION_ROOT_FORMATS
    if not (
        format_name := _COLLECTION_ROOT_FORMATS.get(prolog.root)
        or _RECORD_ROOT_FORMATS.get(prolog.root)
    ):
        error_class = NotLiteratureError if prolog.root in _MECA_METADATA_ROOTS else InputError
        raise error_class(
            f"its root element is <{prolog.root}>, so it is not PubMed, JATS, Europe PMC, TEI or "
            "BioC. Export it as RIS, or convert it to a table of id, title and text."
        )
    start = prolog.end if is_collection else prolog.start
    expects_end_tag = is_collection and not head.startswith(b"/>", start - 2)

    def iter_contents() -> Iterator[bytes]:
        for raw_content, is_last in split_at_terminators(
            head[start:], stream, FORMAT_READERS[format_name].record_terminators
        ):
            content = raw_content
            if is_last and expects_end_tag:
                content, end_tag, trailer = raw_content.rpartition(f"</{prolog.root}>".encode())
                if not end_tag:
                    raise EOFError
                if not _XML_TRAILER.fullmatch(trailer):
                    raise InputError(f"malformed XML: text follows </{prolog.root}>.")
            yield (
                content if prolog.encoding == "utf-8" else content.decode(prolog.encoding).encode()
            )

    return format_name, head.count(b"\n", 0, start) + 1, iter_contents()
