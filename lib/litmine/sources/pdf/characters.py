"""Repair of the character codes that a PDF's fonts report."""

import re
from collections.abc import Iterable

_LATIN = "abcdefghiklmnopqrstuwxyzDFGLPQSWXY"
_GREEK = "αβχδεφγηικλμνοπθρστυωξψζΔΦΓΛΠΘΣΩΞΨ"
_SYMBOL_ENCODING = str.maketrans(_LATIN + "þ¼ðÞ", _GREEK + "+=()")
_SYMBOL_FONT = re.compile(r"(?i)^symbol|greek|grk|math\w*-?pi|^adv(?!.*[.-](?:b|i|bi)$|.*\+)")
"""`Adv` starts the name of every font of the Advent typesetting system, which hides its family.
A name with `+` is a Unicode range of a text font, such as its ligatures."""
_WORD = re.compile(r"[A-Za-z]{4}")
_PANEL_LETTERS = frozenset("cABCE")
"""A font that has these sets panel letters. As Greek letters, they are rare or look like Latin."""
_PRIVATE_USE_OFFSET = 0xF000
"""Word maps the Symbol font to the private use area, at this offset."""
_REPLACEMENTS: dict[int, str | None] = {
    **dict.fromkeys([*range(0x20), *range(0x7F, 0xA0), *range(0xD800, 0xF900), 0xFFFD, 0xFFFF]),
    **{_PRIVATE_USE_OFFSET + code: chr(code) for code in range(0x20, 0x40)},
    **{_PRIVATE_USE_OFFSET + code: chr(greek) for code, greek in _SYMBOL_ENCODING.items()},
    **dict(enumerate(["ff", "fi", "fl", "ffi", "ffl", "st", "st"], 0xFB00)),
    0x2010: "-",
    0x2011: "-",
}


def find_symbol_fonts(font_runs: Iterable[tuple[str, str]]) -> set[str]:
    """Return the fonts that may draw Greek letters for Latin codes, as `TNF-a` for `TNF-α`.

    `font_runs` has (font, text) for each run of a document's text. A symbol font sets no words.
    """
    fonts, text_fonts = set(), set()
    for font, text in font_runs:
        fonts.add(font)
        if _WORD.search(text) or (font.startswith("Adv") and text in _PANEL_LETTERS):
            text_fonts.add(font)
    return set(filter(_SYMBOL_FONT.search, fonts - text_fonts))


def decode_symbol(character: str) -> str:
    return character.translate(_SYMBOL_ENCODING)


def normalize_text(text: str) -> str:
    """Expand the ligatures of `text`, and drop its invalid codes."""
    return text.translate(_REPLACEMENTS)
