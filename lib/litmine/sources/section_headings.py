"""Recognition of an article's conventional section headings, in text without section markup."""

import re

_NUMBER = r"(?:[\W_]*(?:\d{1,2}|[IVX]{1,4})[.|)]?\s+\|?\s*|[\W_]*)"
_ABSTRACT = r"abstract|summary"
_REFERENCES = (
    r"references?(?: and (?:notes|recommended reading)| cited| list)?|literature(?: cited)?"
    r"|bibliography|works cited|notes and references"
)
_BODY = (
    r"introduction|background|main(?: text)?|results?(?: and discussions?|/discussion)?"
    r"|discussions?(?: and conclusions?)?|conclusions?|concluding remarks"
    r"|(?:(?:materials?|patients|subjects|research design) (?:and|&) "
    r"|online |star\W*|experimental )?methods?"
    r"|methods and materials|methodology|experimental(?: procedures?| section)?"
    r"|acknowledge?ments?|funding|author(?:s'|s’)? contributions?|additional information"
    r"|(?:supplementary|supplemental|supporting) (?:information|materials?|data|figures?)"
    r"|figure (?:legends|captions)|legends to figures|appendix(?: \w)?|extended data"
)


def _compile_heading(names: str) -> re.Pattern[str]:
    return re.compile(rf"{_NUMBER}(?:{names})[.:]?", re.IGNORECASE)


ABSTRACT_HEADING = _compile_heading(_ABSTRACT)
REFERENCES_HEADING = _compile_heading(_REFERENCES)
_BODY_HEADING = _compile_heading(_BODY)


def is_top_level_heading(text: str) -> bool:
    """Return whether `text` names a conventional body section, such as `2. Results`."""
    return len(text) < 60 and bool(_BODY_HEADING.fullmatch(text))


def is_conventional_heading(text: str) -> bool:
    """Return whether `text` is the capitalized name of a body section, abstract or references."""
    if len(text) >= 60 or text[:1].islower():
        return False
    return any(
        pattern.fullmatch(text) for pattern in (_BODY_HEADING, ABSTRACT_HEADING, REFERENCES_HEADING)
    )
