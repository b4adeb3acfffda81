"""Reader for standoff annotations: brat (`.txt`, `.ann`) and BioNLP (`.txt`, `.a1`, `.a2`)."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from litmine.errors import InputError
from litmine.sources.input_discovery import is_visible_file
from litmine.sources.streams import (
    get_suffixes,
    is_archive,
    iter_members,
    read_all_bytes,
    wrap_read_errors,
)
from litmine.store.location import Location

STANDOFF_EXTENSIONS = (".txt", ".ann", ".a1", ".a2")
_IGNORED_ID_PREFIXES = "AN#"
"""Attributes, normalizations and comments."""


class TextBound(NamedTuple):
    """An entity or an event trigger."""

    type: str
    spans: tuple[tuple[int, int], ...]
    """`(start, end)` character offsets with exclusive ends, in ascending order."""
    text: str


class Link(NamedTuple):
    """An event, or a binary relation."""

    type: str
    trigger: str | None
    """The id of an event's trigger. None for a relation."""
    arguments: list[tuple[str, str]]
    """`(role, annotation_id)` pairs."""


@dataclass(frozen=True)
class StandoffDocument:
    directory: str
    name: str
    """The file name without its extension."""
    text: str
    text_bounds: dict[str, TextBound] = field(default_factory=dict)
    links: dict[str, Link] = field(default_factory=dict)
    equivalences: list[list[str]] = field(default_factory=list)
    """Groups of entity ids that name the same thing, such as a name and its abbreviation."""
    modifiers: set[tuple[str, ...]] = field(default_factory=set)
    """`(type, event_id)` pairs, where the type is `Negation` or `Speculation`."""


def read_standoff_documents(locations: Sequence[Location]) -> list[StandoffDocument]:
    """Read the documents in `locations`, which are standoff files or archives, sorted by path."""
    contents_by_stem = defaultdict[str, dict[str, str]](dict)
    for location in locations:
        in_archive, member_count = is_archive(location.name), 0
        with wrap_read_errors(location):
            for name, content in _iter_file_contents(location):
                path = f"{location}/{name}" if in_archive else str(location)
                extension, compression = get_suffixes(name)
                contents_by_stem[path[: -len(extension + compression)]][extension] = (
                    content.decode()
                )
                member_count += 1
            if not member_count:
                raise InputError("the archive has no .txt, .ann, .a1 or .a2 files.")
    return [_parse_document(stem, contents_by_stem[stem]) for stem in sorted(contents_by_stem)]


def _iter_file_contents(location: Location) -> Iterator[tuple[str, bytes]]:
    """Yield `(name, content)` for `location`, or for each standoff member if it is an archive."""
    in_archive = is_archive(location.name)
    if not in_archive and (entry := location.stat()) and not entry.size:
        yield location.name, b""  # a document without annotations, which `iter_members` rejects
        return
    for stream in iter_members(location):
        if not in_archive or is_visible_file(stream.name, STANDOFF_EXTENSIONS):
            yield stream.name, read_all_bytes(stream)


def _parse_document(stem: str, contents: dict[str, str]) -> StandoffDocument:
    """Parse `contents`, which maps each extension of the path `stem` to that file's text."""
    extensions = (".ann",) if ".ann" in contents else (".a1", ".a2")
    if missing := [extension for extension in (".txt", *extensions) if extension not in contents]:
        raise InputError(
            f"{stem}{min(contents)}: {' and '.join(missing)} not found. A standoff document is a "
            ".txt file with an .ann file, or with .a1 and .a2 files. Specify their directory."
        )
    directory, _, name = stem.rpartition("/")
    document = StandoffDocument(directory, name, contents[".txt"])
    references: list[tuple[str, str]] = []
    for extension in extensions:
        for line_number, line in enumerate(contents[extension].lstrip("\ufeff").split("\n"), 1):
            if not line.strip() or line[0] in _IGNORED_ID_PREFIXES:
                continue
            position = f"{stem}{extension}: line {line_number}"
            try:
                references += [(position, target) for target in _add_annotation(document, line)]
            except ValueError as error:
                raise InputError(f"{position} is not a valid annotation: {error}.") from error
    for position, target in references:
        if target not in document.text_bounds and target not in document.links:
            raise InputError(f"{position} refers to {target!r}, which is not defined.")
    return document


def _add_annotation(document: StandoffDocument, line: str) -> list[str]:
    """Add the annotation in `line` to `document`, and return the ids that it refers to."""
    annotation_id, _, remainder = line.partition("\t")
    body, _, quoted_text = remainder.partition("\t")
    if not (fields := body.split()):
        raise ValueError("expected an id, a tab and a type")
    if annotation_id in document.text_bounds or annotation_id in document.links:
        raise ValueError(f"the id {annotation_id} is defined twice")
    match annotation_id[:1]:
        case "T":
            document.text_bounds[annotation_id] = _parse_text_bound(
                fields, quoted_text, document.text
            )
            return []
        case "*":
            document.equivalences.append(fields[1:])
            return fields[1:]
        case "M":
            document.modifiers.add(tuple(fields))
            return []
        case "E":
            (event_type, trigger), *arguments = map(_parse_argument, fields)
            document.links[annotation_id] = Link(event_type, trigger, arguments)
            return [trigger, *(target for _, target in arguments)]
        case "R":
            if len(arguments := [*map(_parse_argument, fields[1:])]) != 2:
                raise ValueError(f"a relation has 2 arguments, not {len(arguments)}")
            document.links[annotation_id] = Link(fields[0], None, arguments)
            return [target for _, target in arguments]
    raise ValueError(f"the id {annotation_id!r} does not start with T, E, R, A, M, N, * or #")


def _parse_argument(text: str) -> tuple[str, str]:
    role, _, target = text.rpartition(":")
    if not (role and target):
        raise ValueError(f"expected ROLE:ID, found {text!r}")
    return role, target


def _parse_text_bound(fields: list[str], quoted_text: str, text: str) -> TextBound:
    spans = []
    for fragment in " ".join(fields[1:]).split(";"):
        if len(offsets := fragment.split()) != 2 or not all(map(str.isdecimal, offsets)):
            raise ValueError(f"expected a start and an end offset, found {fragment!r}")
        start, end = map(int, offsets)
        if end > len(text) or not text[start:end].strip():
            raise ValueError(f"the offsets {start} {end} select no text of {len(text)} characters")
        spans.append((start, end))
    covered_text = " ".join(text[start:end] for start, end in spans)
    if covered_text.split() != quoted_text.split():
        raise ValueError(f"its offsets select {covered_text!r}, not {quoted_text.strip()!r}")
    return TextBound(fields[0], tuple(sorted(spans)), covered_text)
