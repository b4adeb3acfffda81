"""Normalization of license statements and URLs to PMC's license codes."""

import re
from typing import Literal, get_args

License = Literal[
    "CC0", "CC BY", "CC BY-SA", "CC BY-ND", "CC BY-NC", "CC BY-NC-SA", "CC BY-NC-ND", "other"
]
_CC_CODE = re.compile(
    r"(?:creativecommons\.org/licen[sc]es/|\bcc[ _-]?)(by(?:[ _-]?(?:nc|nd|sa))*)(?:license|\b)"
)
_CC_NAME = re.compile(r"creative.?commons.{0,20}attribution")
_RESTRICTION_PATTERNS = {
    "NC": re.compile(r"\bnon?[ -]{0,2}commercial|\bnot (?:\w+ ){0,3}?for (?:any )?commercial"),
    "ND": re.compile(r"\bnon?[ -]{0,2}deriv"),
    "SA": re.compile(r"\bshare[ -]{0,2}alike"),
}
_RESTRICTION_CODES = re.compile(r"(?:\bby|attribution)((?:[ -](?:nc|nd|sa)\b)+)")
_NON_RESTRICTIONS = re.compile(
    r"(?<!non-)(?<!non )\bcommercial(?:ly)?,? (?:and|or|and/or|as well as) non[ -]?commercial"
    r"|\bnon[ -]?commercial(?:ly)?,? (?:and|or|and/or|as well as) commercial"
    r"|\bno commercial use is permitted unless otherwise expressly granted"
)
"""Phrases that permit every use, and a copyright notice that defers to the license."""
_PUBLIC_DOMAIN = re.compile(r"publicdomain|public domain|\bcc0\b")
_DASHES = re.compile("[\u00ad\u2010-\u2015\u2212]")


def parse_license_code(statement: str | None) -> str | None:
    """Return the `License` code for `statement`, or None if it is blank.

    A restriction applies if any URL, code or phrase in `statement` has it. CC BY takes precedence
    over CC0, because many CC BY papers also apply CC0 to their data.
    """
    if not statement or statement.isspace():
        return None
    statement = _NON_RESTRICTIONS.sub("", _DASHES.sub("-", " ".join(statement.lower().split())))
    restrictions = {
        restriction
        for restriction, pattern in _RESTRICTION_PATTERNS.items()
        if pattern.search(statement)
    }
    if (codes := _CC_CODE.findall(statement)) or _CC_NAME.search(statement):
        codes += _RESTRICTION_CODES.findall(statement)
        return _format_cc_code(restrictions | _find_restrictions(" ".join(codes).upper()))
    return "CC0" if _PUBLIC_DOMAIN.search(statement) and not restrictions else "other"


def select_strictest_license(*codes: str | None) -> str | None:
    """Return the `License` code with every restriction of `codes`, or None if all are None.

    "other" is the strictest, because it grants no known permission.
    """
    stated_codes = set(filter(None, codes))
    if len(stated_codes) <= 1:
        return next(iter(stated_codes), None)
    if "other" in stated_codes:
        return "other"
    return _format_cc_code(_find_restrictions(" ".join(stated_codes)))


def _find_restrictions(codes: str) -> set[str]:
    return {restriction for restriction in _RESTRICTION_PATTERNS if restriction in codes}


def _format_cc_code(restrictions: set[str]) -> str:
    """ND supersedes SA, which only applies to derivatives."""
    superseded = {"SA"} if "ND" in restrictions else set()
    return "-".join(["CC BY", *sorted(restrictions - superseded)])


LICENSE_CHOICES: dict[str, tuple[str | None, ...]] = {
    **{code: (code,) for code in get_args(License)},
    "commercial": ("CC0", "CC BY", "CC BY-SA", "CC BY-ND"),
    "unstated": (None,),
}
"""Maps each value of the license filter to the license codes that it selects."""
