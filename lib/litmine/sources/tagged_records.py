"""Parser for line-oriented formats in which each field of a record starts with a tag."""

import re
from collections import defaultdict
from collections.abc import Iterator

from litmine.sources.chunking import RecordChunk

type TaggedFields = defaultdict[str, list[str]]

HYPHEN_FIELD_LINE = re.compile(
    r"(?=.{4}[-\u2013]|..\s-)([A-Z][A-Z0-9]{1,3})\s*[-\u2013](?:\s+(.*))?"
)
"""A field of MEDLINE or RIS: `TI  - value`."""


def iter_tagged_records(
    chunk: RecordChunk, field_line: re.Pattern[str], start_tag: str
) -> Iterator[tuple[int, TaggedFields]]:
    """Yield (first line number, fields) for each record, which begins at `start_tag`.

    `field_line` captures a tag and its value. Any other line continues the previous field.
    """
    tagged_lines: list[tuple[str, list[str]]] = []
    start_line_number = 0
    for line_number, line in chunk.iter_lines():
        # Concatenated exports have a byte order mark at the start of each.
        if field_match := field_line.fullmatch(line.rstrip().removeprefix("\ufeff")):
            if field_match[1] == start_tag:
                if start_line_number:
                    yield start_line_number, _join_fields(tagged_lines)
                start_line_number, tagged_lines = line_number, []
            tagged_lines.append((field_match[1], [field_match[2] or ""]))
        elif tagged_lines:
            tagged_lines[-1][1].append(line.strip())
    if start_line_number:
        yield start_line_number, _join_fields(tagged_lines)


def _join_fields(tagged_lines: list[tuple[str, list[str]]]) -> TaggedFields:
    fields: TaggedFields = defaultdict(list)
    for tag, fragments in tagged_lines:
        fields[tag].append(" ".join(filter(None, fragments)))
    return fields


def get_first_value(fields: TaggedFields, *tags: str) -> str:
    return next((value for tag in tags for value in fields[tag] if value), "")


def join_values(fields: TaggedFields, *tags: str) -> str:
    return " ".join(value for tag in tags for value in fields[tag])
