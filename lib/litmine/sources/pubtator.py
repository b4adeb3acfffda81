"""Reader for PubTator. Mention offsets count characters across the title and the abstract."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from litmine.sources.chunking import RecordChunk
from litmine.sources.document import Document, EntityAnnotation, Passage, PassageKind

_TEXT_LINE = re.compile(r"([^|\t]+)\|([ta])\|(.*)")
_OFFSET = re.compile(r"[0-9]{1,9}")
_PASSAGE_KINDS: dict[str, PassageKind] = {"t": "title", "a": "abstract"}


@dataclass(slots=True)
class _Record:
    document: Document
    texts: dict[str, str] = field(default_factory=dict)
    """By the tag of their line."""
    mentions: set[tuple[EntityAnnotation, str]] = field(default_factory=set)
    """Each with its text, and with offsets across `texts`."""


def read_pubtator(chunk: RecordChunk) -> Iterator[Document]:
    """Yield a document for each title or abstract line that has a new id or repeats a tag.

    Any other line that is no annotation or relation of the current document is counted.
    """
    record, skipped_count = None, 0
    for _, line in chunk.iter_lines():
        cells = line.split("\t")
        if text_match := _TEXT_LINE.fullmatch(line):
            identifier, tag, text = text_match.groups()
            if not record or identifier != record.document.source_id or tag in record.texts:
                if record:
                    yield _build_document(record)
                record = _Record(Document(source_id=identifier))
                record.document.set_identifier(identifier)
            record.texts[tag] = text
        elif not record or cells[0] != record.document.source_id or len(cells) < 4:
            skipped_count += 1
        elif len(cells) >= 5 and all(map(_OFFSET.fullmatch, cells[1:3])):
            concept_id = cells[5] if len(cells) > 5 and cells[5] not in ("", "-") else None
            annotation = EntityAnnotation(int(cells[1]), int(cells[2]), cells[4], concept_id)
            record.mentions.add((annotation, cells[3]))
        else:
            record.document.count_left_out("relation")
        if record and skipped_count:
            record.document.count_left_out("unrecognized_line", skipped_count)
            skipped_count = 0
    if record:
        yield _build_document(record)


def _build_document(record: _Record) -> Document:
    document, offset, aligned_count = record.document, 0, 0
    for tag, kind in _PASSAGE_KINDS.items():
        text = record.texts.get(tag, "")
        mentions = {
            mention._replace(start=mention.start - offset, end=mention.end - offset)
            for mention, mention_text in record.mentions
            if mention.start >= offset
            and 0 < len(mention_text) == mention.end - mention.start
            and text.startswith(mention_text, mention.start - offset)
        }
        if text:
            ordered = sorted(mentions, key=lambda mention: (*mention[:3], str(mention.identifier)))
            document.passages.append(Passage(kind, (), text, None, tuple(ordered), offset))
        offset, aligned_count = offset + len(text) + 1, aligned_count + len(mentions)
    document.count_left_out("misplaced_annotation", len(record.mentions) - aligned_count)
    return document
