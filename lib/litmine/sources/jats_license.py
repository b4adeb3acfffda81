"""The license of a JATS article: the strictest of its links, statements and PMC's license code."""

from pygixml import XMLNode, XPathQuery

from litmine.sources.licenses import parse_license_code, select_strictest_license
from litmine.sources.xml import get_raw_text

PMC_LICENSE_META_NAME = "pmc-license-ref"
"""The name of the <custom-meta> element that has PMC's license code."""
_LICENSES = XPathQuery("permissions/license | license")
_LICENSE_ATTRIBUTES = XPathQuery(
    "descendant-or-self::*/@*[name()='xlink:href' or name()='license-type'"
    " or name()='content-type']"
)
_COPYRIGHT_STATEMENTS = XPathQuery("permissions/copyright-statement | copyright-statement")
_PMC_CODES = XPathQuery(
    f"custom-meta-group/custom-meta[meta-name='{PMC_LICENSE_META_NAME}']/meta-value"
)


def parse_jats_license(article_meta: XMLNode) -> str | None:
    """Return the `License` code of an <article-meta> element, or None if it states no license."""
    statements = []
    for match in _LICENSES.evaluate_node_set(article_meta):
        attributes = _LICENSE_ATTRIBUTES.evaluate_node_set(match.node)
        statements += [attribute.attribute.value or "" for attribute in attributes]
        statements.append(get_raw_text(match.node))
    has_license_text = any(map(str.strip, statements))
    statements += _get_texts(_COPYRIGHT_STATEMENTS, article_meta)
    stated_code = parse_license_code(" ; ".join(filter(str.strip, statements)))
    if stated_code == "other" and not has_license_text:
        stated_code = None  # a copyright notice alone is not a license
    pmc_codes = map(parse_license_code, _get_texts(_PMC_CODES, article_meta))
    return select_strictest_license(stated_code, *pmc_codes)


def _get_texts(query: XPathQuery, node: XMLNode) -> list[str]:
    return [get_raw_text(match.node) for match in query.evaluate_node_set(node)]
