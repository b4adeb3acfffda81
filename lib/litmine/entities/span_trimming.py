"""Trimming a tagged phrase to its name: `the mutant adaptor Grb2 gene` becomes `Grb2`."""

import re

from litmine.entities.name_patterns import TAG_PATTERN
from litmine.text.offsets import Span

_QUALIFIERS = (
    "human|mouse|murine|rat|yeast|bovine|drosophila|recombinant|endogenous|purified|mutant|"
    "wild-type|WT|full-length|anti|phospho|tagged|myc-tagged"
)
_NOUNS = (
    "gene|mRNA|cDNA|siRNA|shRNA|promoter|enhancer|mutant|mutation|transcript|antibody|antibodie|"
    "fusion|chimera|construct|(?:homo|hetero)?dimer|knockout|WT"
)
"""They are never the end of a name."""
_SYMBOL_NOUNS = (
    "protein|oncoprotein|domain|peptide|fragment|complex|complexe|family|site|molecule|product"
)
"""They are not part of the name after one symbol (`p53 protein`), but can be after other words."""
_SEPARATOR = r"[\s\u2010-\u2013-]+"
_QUALIFIED_NAME = re.compile(
    rf"(?s)(?:(?:(?i:{_QUALIFIERS})|{TAG_PATTERN}){_SEPARATOR})*"
    rf"(?:(\S*?[A-Z\d]\S*?(?<!ing)(?<!ed)(?<!like))(?:{_SEPARATOR}(?:(?:{_NOUNS}|{_SYMBOL_NOUNS})s?|{TAG_PATTERN}))*"
    rf"|(.+?)(?:{_SEPARATOR}(?:(?:{_NOUNS})s?|{TAG_PATTERN}))*)"
)
_APPOSITION = re.compile(
    r"[a-z\s-]*\b(?:protein|factor|kinase|ligase|adapt[eo]r|enzyme|oncogene|suppressor|subunit)\s+"
    r"(?![IVX]+a?$)((?=\S*[A-Z])[\w-]{3,}|p\d{2,})"
)
"""A class noun and a symbol, as in `adaptor protein Grb2`. The `C` of `kinase C` is too short."""
_TRAILING_PARENTHETICAL = re.compile(r"\s\([^()]*\)$")
_BALANCED_TEXT = re.compile(r"(?:[^()]|\((?:[^()]|\([^()]*\))*\))+")
_TEXT_WITHOUT_PUNCTUATION = re.compile(r"(?s)[\w(].*[\w)'\u2032+]|\w")


def trim_name(phrase: str) -> Span | None:
    """Return the span of the name in `phrase`, or None if it has only punctuation."""
    balanced_spans = (match.span() for match in _BALANCED_TEXT.finditer(phrase))
    start, end = max(balanced_spans, key=lambda span: span[1] - span[0], default=(0, 0))
    if not (match := _TEXT_WITHOUT_PUNCTUATION.search(phrase, start, end)):
        return None
    start, end = match.span()
    if parenthetical := _TRAILING_PARENTHETICAL.search(phrase, start, end):
        end = parenthetical.start()
    if match := _QUALIFIED_NAME.fullmatch(phrase, start, end):
        start, end = match.span(match.lastindex or 0)
    if match := _APPOSITION.fullmatch(phrase, start, end):
        start, end = match.span(1)
    return start, end
