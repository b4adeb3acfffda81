"""XML parsing with pugixml, a few records at a time so that each tree fits in the CPU cache.

pugixml never loads a DTD or expands a declared entity. Expat, which is stricter and slower, parses
the prolog and locates syntax errors.
"""

import codecs
import html.entities
import re
from collections.abc import Iterator
from typing import NamedTuple, NoReturn
from xml.etree import ElementTree as ET
from xml.parsers import expat

from pygixml import ParseFlags, XMLDocument, XMLNode, XPathQuery

from litmine.errors import InputError
from litmine.sources.chunking import RecordChunk

MAX_DEPTH = 120
_PARSE_FLAGS = int(ParseFlags.DEFAULT | ParseFlags.WS_PCDATA)
_SLICE_BYTES = 1 << 15
_NONSTANDARD_AMPERSAND = re.compile(rb"&(?!#[x1-9]|#0+[1-9]|lt;|gt;|amp;|quot;|apos;)(\w+;)?")
_START_TAG = re.compile(rb"""<(?:[^>"']|"[^"]*"|'[^']*')*>""")
_STRING_VALUE = XPathQuery("string(.)")


class Prolog(NamedTuple):
    root: str
    start: int
    """The byte offset of the root's start tag."""
    end: int
    """The byte offset just past the root's start tag."""
    encoding: str


class _RootFoundError(Exception):
    """Raised to stop Expat at the root element. `args` is (tag name, byte offset)."""


def read_prolog(head: bytes) -> Prolog:
    """Parse `head` up to the root element. Raise InputError if it declares a parsed entity."""
    whitespace_length = len(head) - len(head.lstrip())
    parser, encodings = expat.ParserCreate(), ["utf-8"]

    def handle_start_element(name: str, _attributes: object) -> NoReturn:
        raise _RootFoundError(name, whitespace_length + parser.CurrentByteIndex)

    def reject_entity(name: str, is_parameter_entity: int, *declaration: str | None) -> None:
        if is_parameter_entity or not declaration[-1]:  # allow NDATA entities (image references)
            raise InputError(
                f"it declares the XML entity '{name}', which is rejected as unsafe. "
                "Replace the entity by its text."
            )

    parser.StartElementHandler = handle_start_element
    parser.EntityDeclHandler = reject_entity
    parser.XmlDeclHandler = lambda _version, encoding, _standalone: encodings.append(
        encoding or "utf-8"
    )
    try:
        parser.Parse(head[whitespace_length:], True)
    except _RootFoundError as root_found:
        name, start = root_found.args
        if start_tag := _START_TAG.match(head, start):
            return Prolog(name, start, start_tag.end(), encodings[-1].lower())
    except (expat.ExpatError, ValueError, LookupError) as error:
        raise InputError(f"this is not well-formed XML ({error}).") from error
    raise InputError("this is not XML.")


def iter_xml_records(chunk: RecordChunk, end_tag: bytes) -> Iterator[XMLNode]:
    """Yield the top-level elements of `chunk`, parsing slices that end at `end_tag`.

    Each node is valid only until the iterator advances.
    """
    content = chunk.content
    if _NONSTANDARD_AMPERSAND.search(content):  # pugixml would accept it as literal text
        content = _NONSTANDARD_AMPERSAND.sub(_replace_named_entity, content)
        _check_well_formed(content, chunk.line)
    tree, start = XMLDocument(), 0
    while start < len(content):
        end_tag_offset = content.find(end_tag, start + _SLICE_BYTES) if end_tag else -1
        stop = len(content) if end_tag_offset < 0 else end_tag_offset + len(end_tag)
        if not tree.load_string(f"<_>{content[start:stop].decode()}</_>", _PARSE_FLAGS):
            _check_well_formed(content, chunk.line)
            raise InputError(f"the XML after line {chunk.line} is malformed.")
        yield from tree.root.children()
        start = stop


def _replace_named_entity(match: re.Match[bytes]) -> bytes:
    """Convert a named entity to numeric references. JATS and PubMed use the HTML entity names."""
    text = html.entities.html5.get((match[1] or b"").decode())
    return "".join(f"&#{ord(character)};" for character in text).encode() if text else match[0]


def _check_well_formed(content: bytes, first_line_number: int) -> None:
    """Parse `content` with Expat. Raise EOFError if it is truncated, or InputError if malformed."""
    try:
        expat.ParserCreate().Parse(b"<_>" + content + b"</_>", True)
    except expat.ExpatError as error:
        line_number = first_line_number + error.lineno - 1
        if error.lineno > content.count(b"\n") and not content.rstrip().endswith(b">"):
            raise EOFError from error
        cause = expat.errors.messages[error.code]
        raise InputError(f"malformed or truncated XML at line {line_number}: {cause}.") from error


def build_depth_error() -> InputError:
    return InputError(f"its XML elements are nested deeper than the limit of {MAX_DEPTH}.")


def collapse_whitespace(text: str) -> str:
    """Replace each run of newlines, tabs and spaces in `text` with one space, and strip it."""
    if "\n" in text or "  " in text or "\t" in text:
        text = " ".join(filter(None, text.replace("\n", " ").replace("\t", " ").split(" ")))
    return text.strip()


def get_raw_text(node: XMLNode) -> str:
    """Return the concatenated text under `node`, with whitespace preserved."""
    return str(_STRING_VALUE.evaluate_string(node) or "")


def get_attribute(node: XMLNode, name: str) -> str:
    return str(node.attribute(name).value or "")


def parse_xml(content: bytes) -> ET.Element:
    """Parse a complete XML document. `read_prolog` first rejects entity declarations."""
    read_prolog(content)
    try:
        return ET.fromstring(content.removeprefix(codecs.BOM_UTF8).lstrip())
    except ET.ParseError as error:
        raise InputError(f"malformed or cut-short XML ({error}).") from error
