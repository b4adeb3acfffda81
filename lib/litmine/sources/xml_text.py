"""Plain text extraction from inline XML markup.

Style tags add no space (`D<sub>3</sub>` becomes `D3`). Citation markers and block elements are
separated from the adjacent word, and exponents from their base (`10^6`).
"""

from pygixml import XMLNode

from litmine.sources.superscripts import NUMBER_LIST, format_superscript
from litmine.sources.xml import MAX_DEPTH, build_depth_error, collapse_whitespace, get_raw_text

BLOCK_TAGS = frozenset(
    """fig fig-group table-wrap table-wrap-group table array list def-list boxed-text disp-quote
    supplementary-material media statement speech verse-group fn p sec ref-list chem-struct-wrap
    code preformat""".split()
)
"""Elements that can be nested in a paragraph but are not part of its text."""
FORMULA_PLACEHOLDER = "[formula]"
_STYLE_TAGS = frozenset(["italic", "bold", "sub", "sc", "i", "b", "u", "underline", "ext-link"])
_SPACE_DELIMITED_TAGS = BLOCK_TAGS | {
    "break",
    "br",
    "hr",
    "list-item",
    "label",
    "title",
    "td",
    "th",
    "tr",
    "def",
    "s",
}
_IGNORED_TAGS = frozenset(
    ["object-id", "alt-text", "long-desc", "mml:annotation", "mml:annotation-xml", "annotation"]
)
_FORMULA_TAGS = frozenset(["inline-formula", "disp-formula", "tex-math", "mml:math", "math"])
_MATH_BINARY_TAGS = frozenset(["mml:msup", "msup", "mml:mfrac", "mfrac"])
_CITATION_REF_TYPES = ("bibr", "fn", "table-fn", "author-notes", "aff", None)
_CITATION_SEPARATORS = (",", "-", "\u2013")


def extract_text(node: XMLNode, blocks: list[XMLNode] | None = None, depth: int = 0) -> str:
    """Return the plain text of `node`, with whitespace collapsed.

    If `blocks` is a list, append nested `BLOCK_TAGS` elements to it and omit their text.
    """
    if text := _get_leaf_text(node):
        return collapse_whitespace(text)
    fragments: list[str] = []
    _collect_text(node.first_child(), fragments, blocks, depth)
    return collapse_whitespace("".join(fragments))


def _get_leaf_text(node: XMLNode) -> str | None:
    """Return the text of `node` if it has no child elements (the common case), otherwise None."""
    first_child = node.first_child()
    return (
        first_child.value if first_child.name is None and first_child.next_sibling is None else None
    )


def _ends_at_word_boundary(fragments: list[str]) -> bool:
    """Return whether `fragments` ends in neither an alphanumeric character nor a period."""
    last_character = fragments[-1][-1:] if fragments else " "
    return not (last_character.isalnum() or last_character == ".")


def _collect_text(
    node: XMLNode, fragments: list[str], blocks: list[XMLNode] | None, depth: int
) -> None:
    """Append the text of `node` and of its following siblings to `fragments`."""
    if depth > MAX_DEPTH:
        raise build_depth_error()
    while node:
        tag = node.name
        if tag is None:
            fragments.append(node.value or "")
        elif (tag in _STYLE_TAGS or (tag == "xref" and _ends_at_word_boundary(fragments))) and (
            text := _get_leaf_text(node)
        ):
            fragments.append(text)
        elif tag == "sup" and (text := _get_leaf_text(node)):
            _append_superscript(text, fragments)
        elif tag == "xref" or (tag == "sup" and node.child("xref")):
            _append_reference(node, fragments, depth + 1)
        elif tag == "sup" or (tag == "hi" and node.attribute("rend").value == "superscript"):
            superscript_fragments: list[str] = []
            _collect_text(node.first_child(), superscript_fragments, None, depth + 1)
            _append_superscript("".join(superscript_fragments), fragments)
        elif tag in _FORMULA_TAGS:
            fragments.append(_render_formula(node, depth + 1))
        elif blocks is not None and tag in BLOCK_TAGS:
            blocks.append(node)
            fragments.append(" ")
        elif tag in _SPACE_DELIMITED_TAGS:
            fragments.append(" ")
            _collect_text(node.first_child(), fragments, blocks, depth + 1)
            fragments.append(" ")
        elif tag in _MATH_BINARY_TAGS:
            _append_math_operands(node, fragments, depth + 1)
        elif tag == "ref" and NUMBER_LIST.fullmatch(marker := get_raw_text(node).strip()):
            is_citation = node.attribute("type").value in ("bibr", "foot")
            fragments.append(f" [{marker.rstrip(',')}]" if is_citation else marker)
        elif tag not in _IGNORED_TAGS:
            _collect_text(node.first_child(), fragments, blocks, depth + 1)
        node = node.next_sibling


def _append_superscript(text: str, fragments: list[str]) -> None:
    last_character = fragments[-1][-1:] if fragments else " "
    if last_character.isdigit() or (text[:1].isdigit() and last_character != " "):
        text = format_superscript("".join(fragments[-3:]), text)
    fragments.append(text)


def _append_math_operands(node: XMLNode, fragments: list[str], depth: int) -> None:
    """Append a MathML power as `10^6`, or a fraction as `1/2`."""
    texts = []
    for operand in node.children():
        operand_fragments: list[str] = []
        _collect_text(operand.first_child(), operand_fragments, None, depth)
        texts.append("".join(map(str.strip, operand_fragments)))
    if node.name.endswith("mfrac"):
        fragments.append("/".join(texts))
    elif texts:
        base = "".join(map(str.strip, fragments[-3:])) + texts[0]
        fragments += [texts[0], format_superscript(base, "".join(texts[1:]))]


def _append_reference(node: XMLNode, fragments: list[str], depth: int) -> None:
    """Append the text of the cross-reference `node` to `fragments`.

    A citation marker that is superscripted or attached to a word is written as ` [12]`.
    """
    marker_fragments: list[str] = []
    _collect_text(node.first_child(), marker_fragments, None, depth)
    marker, xref = "".join(marker_fragments), node.child("xref") or node
    if not marker or (
        node.name != "sup" and not node.child("sup") and _ends_at_word_boundary(fragments)
    ):
        fragments.append(marker)
    elif xref.attribute("ref-type").value not in _CITATION_REF_TYPES:
        fragments += [" ", marker]
    else:
        # Markers nested in a superscript may already have brackets.
        marker = marker.replace(" [", "").replace("[", "").replace("]", "").strip("() ")
        if fragments[-1:] == ["]"]:  # consecutive markers share one pair of brackets
            fragments[-1] = ","
        elif fragments[-2:-1] == ["]"] and fragments[-1].strip() in _CITATION_SEPARATORS:
            del fragments[-2]
        else:
            fragments.append(" [")
        fragments += [marker, "]"]


def _render_formula(node: XMLNode, depth: int) -> str:
    """Return the MathML or plain text of an inline formula, otherwise `FORMULA_PLACEHOLDER`."""
    if node.name in ("disp-formula", "tex-math"):
        return f" {FORMULA_PLACEHOLDER} "
    fragments: list[str] = []
    if node.name == "inline-formula":
        container = node.child("alternatives") or node
        if math := container.child("mml:math") or container.child("math"):
            return _render_formula(math, depth)
        _collect_text(container.first_child(), fragments, None, depth)
        return "".join(fragments) if get_raw_text(container).strip() else f" {FORMULA_PLACEHOLDER} "
    _collect_text(node.first_child(), fragments, None, depth)
    return "".join(fragment.strip() for fragment in fragments)
