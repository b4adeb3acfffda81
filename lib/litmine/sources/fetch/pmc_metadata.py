"""Recording of PMC's retraction flag and license code in an article's JATS XML."""

import re
from collections.abc import Mapping
from typing import Any
from xml.sax.saxutils import escape

from litmine.sources.jats_license import PMC_LICENSE_META_NAME

_ARTICLE_META_END = re.compile(rb"(</custom-meta-group>\s*)?</article-meta\s*>")


def insert_pmc_metadata(metadata: Mapping[str, Any], article_xml: bytes) -> bytes:
    """Return `article_xml` with `is_retracted` and `license_code` as <custom-meta> elements.

    In the article itself they follow every copy of the file, and a change to them makes the corpus
    read it again. The element names are those of PMC's own XML.
    """
    is_retracted = str(metadata.get("is_retracted")).lower() in ("true", "yes")
    values = {
        "is-retracted": "yes" if is_retracted else None,
        PMC_LICENSE_META_NAME: metadata.get("license_code"),
    }
    elements = (
        f"<custom-meta><meta-name>{name}</meta-name>"
        f"<meta-value>{escape(str(value))}</meta-value></custom-meta>"
        for name, value in values.items()
        if value
    )
    insertion = "".join(elements).encode("ascii", "xmlcharrefreplace")
    if not insertion or not (match := _ARTICLE_META_END.search(article_xml)):
        return article_xml
    if not match[1]:
        insertion = b"<custom-meta-group>%b</custom-meta-group>" % insertion
    return article_xml[: match.start()] + insertion + article_xml[match.start() :]
