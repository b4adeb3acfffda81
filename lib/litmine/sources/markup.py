"""Removal of the HTML and JATS markup that databases leave in exported titles and abstracts."""

import html
import re
from collections.abc import Iterator

from litmine.sources.document import Document
from litmine.sources.superscripts import format_superscript
from litmine.sources.xml import collapse_whitespace

_ENTITY = re.compile(r"&(?:amp;)*(#\d{1,7}|#[xX][0-9a-fA-F]{1,6}|[A-Za-z][A-Za-z0-9]{1,30});")
_TAG = re.compile(
    r"""<(?P<slash>/?)(?P<prefix>[A-Za-z]\w{0,20}:)?(?P<name>[A-Za-z][\w-]{0,40})"""
    r"""(?:\s+[\w:-]+\s*=\s*(?:"[^"<>]*"|'[^'<>]*'|[^\s"'<>]+))*\s*/?>"""
)
_HEADING_TAGS = frozenset("h1 h2 h3 h4 h5 h6 title st section-title".split())
_BLOCK_TAGS = _HEADING_TAGS | {*"p div sec abstract abstracttext para simple-para".split()}
_SPACE_TAGS = frozenset("br break hr li ul ol list list-item table tr td th label".split())
_INLINE_TAGS = frozenset(
    "a b i u em strong span font sub sup inf italic bold underline sc scp ext-link img".split()
)
_KNOWN_TAGS = _BLOCK_TAGS | _SPACE_TAGS | _INLINE_TAGS


def add_title(document: Document, markup: str) -> None:
    document.add_passage("title", " ".join(text for _, text in _iter_blocks(markup)))


def add_abstract(document: Document, markup: str) -> None:
    """Add one passage per paragraph of `markup`, with the preceding heading as its section."""
    section: tuple[str, ...] = ()
    blocks = list(_iter_blocks(markup))
    for index, (is_heading, text) in enumerate(blocks, 1):
        if is_heading and index < len(blocks):
            section = () if text.lower() == "abstract" else (text,)
        else:
            document.add_passage("abstract", text, section)


def _iter_blocks(markup: str) -> Iterator[tuple[bool, str]]:
    """Yield (is_heading, plain text) for each non-empty block of `markup`.

    A tag is markup if it is known, has a namespace prefix or is closed. `<LOD>` is text.
    """
    markup = _ENTITY.sub(lambda match: html.unescape(f"&{match[1]};"), markup)
    tags = list(_TAG.finditer(markup))
    markup_names = _KNOWN_TAGS | {tag["name"].lower() for tag in tags if tag["slash"]}
    fragments: list[str] = []
    offset, is_heading, superscript_index = 0, False, None
    for tag in tags:
        if (name := tag["name"].lower()) not in markup_names and not tag["prefix"]:
            continue
        fragments += filter(None, [markup[offset : tag.start()]])
        offset = tag.end()
        if name in _BLOCK_TAGS:
            if text := collapse_whitespace("".join(fragments)):
                yield is_heading, text
            fragments, superscript_index = [], None
            is_heading = name in _HEADING_TAGS and not tag["slash"]
        elif name in _SPACE_TAGS:
            fragments.append(" ")
        elif name == "sup" and not tag["slash"]:
            superscript_index = len(fragments)
        elif name == "sup" and superscript_index is not None:
            preceding_text = "".join(fragments[max(0, superscript_index - 3) : superscript_index])
            superscript = "".join(fragments[superscript_index:])
            fragments[superscript_index:] = [format_superscript(preceding_text, superscript)]
            superscript_index = None
    if text := collapse_whitespace("".join([*fragments, markup[offset:]])):
        yield is_heading, text
