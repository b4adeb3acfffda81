"""Cues for whether a sentence reports the paper's own work, or cites earlier work."""

import re

_EARLIER_WORK = re.compile(
    r"\bet al\b|[A-Za-z.],? \(?(?:19|20)\d\d[a-z]?\s*[);,\]]"
    r"|(?i:\b(?:ha(?:s|ve|d)|was|were) (?:\w+ )?(?:been )?(?:reported|described|published)\b"
    r"|\bha(?:s|ve|d) (?:\w+ )?been (?:\w+ )?(?:shown|found|demonstrated|identified|implicated)"
    r"|\b(?:is|are|was|were) (?:\w+[ -])?(?:known|established|documented)\b"
    r"|\b(?:previous(?:ly)?|earlier (?:work|stud\w+|reports?)|recent(?:ly)?)\b)"
)
_NUMBER_LIST = re.compile(
    r"(?:(?<!\w)\(|\[|\brefs?\.? ?)\s*(\d{1,3}(?:\s*[,;\u2013-]\s*\d{1,3}){0,30})\s*[)\]]"
)
_RANGE = re.compile(r"(\d+)\s*[\u2013-]\s*(\d+)")
_MAX_CITATION_RANGE = 12
"""A wider range of numbers, as in `WRN (1-333)`, is one of residues."""
_OWN_WORK = re.compile(
    r"(?i)\bhere(?:in)?\b|\b(?:this|the (?:present|current)) (?:study|work|report|paper|article)\b"
    r"|\bour (?:\w+ )?(?:results|data|findings|experiments)\b|\bdata not shown"
    r"|\bwe (?:(?:have|now|also|further|then|next) )*"
    r"(?:show|demonstrate|report|identify|find|found|describe|observed?|confirm(?:ed)?|detect(?:ed)?)\b"
)
_FIRST_PERSON = re.compile(r"(?i)\bwe\b")
_OWN_EARLIER_WORK = re.compile(
    r"(?i)\b(?:previous(?:ly)?|earlier|recent(?:ly)?),? (?:\w+,? ){0,2}we\b"
    r"|\bwe (?:\w+ ){0,3}(?:previously|earlier|recently)\b|\bour (?:previous|earlier|recent)\b"
)


def cites_earlier_work(text: str) -> bool:
    """Return whether `text` has a citation, or a phrase such as `is known to`."""
    return bool(_EARLIER_WORK.search(text)) or any(
        all(
            int(last) - int(first) <= _MAX_CITATION_RANGE for first, last in _RANGE.findall(numbers)
        )
        for numbers in _NUMBER_LIST.findall(text)
    )


def reports_own_work(text: str) -> bool:
    """Return whether `text` has a phrase such as `we show`, or `we` and no citation."""
    if _OWN_EARLIER_WORK.search(text) and "here" not in text.lower().split():
        return False
    return bool(
        _OWN_WORK.search(text) or (_FIRST_PERSON.search(text) and not cites_earlier_work(text))
    )
