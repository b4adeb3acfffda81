"""Plain text notation for superscripts, which must not merge with a preceding number or name."""

import re

NUMBER_LIST = re.compile(r"[1-9]\d{0,3}(?: ?[,\-\u2013\u2212] ?\d{1,4})*,?")
"""The text of a numeric citation marker: `12`, `3,4` or `5-7`."""
_CONTEXT_CHARACTERS = 12
"""The length of preceding text that `format_superscript` needs."""

_NUMBER_BASE = re.compile(r"(?:(?<![^\W_])(?<![^\W\d_]-)|(?<=\d[x×]))\d+$")
_NUMBER_EXPONENT = re.compile(r"(?!(?:st|nd|rd|th|o|º)$)[+\-\u2013\u2212]?\s?[^\W_]")
_WORD_BASE = re.compile(
    r"(?i)[^\W\d_]{3}(?<!ala|arg|asn|asp|cys|gln|glu|gly|his|ile|leu|lys|met|phe|pro|ser|thr|trp"
    r"|tyr|val)$|[)\]]$|(?:[^\W\d_]\d+|[^\W_]-)[^\W\d_]{1,2}$"
)
"""The end of a word or name, unless it is a residue (`Ser`), a short unit or an element."""
_PUNCTUATION_BASE = re.compile(r"\S[.,;:]$")


def format_superscript(
    preceding_text: str, superscript: str, *, may_be_citation: bool = False
) -> str:
    """Return the text to append to `preceding_text` for `superscript`.

    A caret separates it where concatenation would give another number or name (`10^6`, `p53^12`,
    `Smad^3`). Numbers after punctuation are a citation marker (` [12]`). Any other superscript is
    concatenated: `Ca2+`, `p27Kip1`, `p53-/-`, `Ser473`, `cm2`.

    Pass `may_be_citation` if citations have no markup, so that numbers after a name are one too.
    """
    context = preceding_text[-_CONTEXT_CHARACTERS:]
    follows_digit = context[-1:].isdigit()
    if follows_digit and _NUMBER_BASE.search(context):
        return f"^{superscript}" if _NUMBER_EXPONENT.match(superscript) else superscript
    if not superscript[:1].isdigit():
        return superscript
    if NUMBER_LIST.fullmatch(superscript):
        if _PUNCTUATION_BASE.search(context):
            return f" [{superscript}]"
        if follows_digit or _WORD_BASE.search(context) or (may_be_citation and "," in superscript):
            return f" [{superscript}]" if may_be_citation else f"^{superscript}"
    return f"^{superscript}" if follows_digit else superscript
