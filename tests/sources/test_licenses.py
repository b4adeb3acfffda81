"""License codes from statements, links and PMC's metadata. The strictest signal applies."""

import tarfile

import pytest
from pygixml import XMLDocument

from litmine.sources.jats_license import parse_jats_license
from litmine.sources.licenses import parse_license_code, select_strictest_license

CC_BY_URL = "http://creativecommons.org/licenses/by/4.0/"


def parse_article_meta(xml):
    document = XMLDocument()
    assert document.load_string(f"<article-meta>{xml}</article-meta>")
    return parse_jats_license(document.root)


@pytest.mark.parametrize(
    ("statement", "expected_code"),
    [
        (f"{CC_BY_URL} Creative Commons Attribution Non-commercial License", "CC BY-NC"),
        (f"{CC_BY_URL} Attribution\u2010Non\u2010Commercial\u2010NoDerivs", "CC BY-NC-ND"),
        (f"{CC_BY_URL} provided that it is not used for commercial purposes", "CC BY-NC"),
        (f"{CC_BY_URL} https://creativecommons.org/licenses/by-nc-sa/3.0/", "CC BY-NC-SA"),
        ("CC BY\u2013NC\u2013ND", "CC BY-NC-ND"),
        ("CC BY-NC-SA or CC BY-ND", "CC BY-NC-ND"),
        ("https://creativecommons.org/licenses/by-nd-nc/1.0/", "CC BY-NC-ND"),
        ("ccbynclicense", "CC BY-NC"),
        (f"{CC_BY_URL} for both commercial and non-commercial purposes", "CC BY"),
        (f"{CC_BY_URL} \u00a9 Frontiers Media SA, Durham, NC", "CC BY"),
        (
            f"No commercial use is permitted unless otherwise expressly granted. {CC_BY_URL}",
            "CC BY",
        ),
        ("In the public domain, for non-commercial use", "other"),
        ("TDM", "other"),
    ],
)
def test_parse_license_code_applies_every_restriction(statement, expected_code):
    assert parse_license_code(statement) == expected_code


@pytest.mark.parametrize(
    ("codes", "expected_code"),
    [
        ((None, None), None),
        ((None, "CC0"), "CC0"),
        (("CC0", "CC BY"), "CC BY"),
        (("CC BY-SA", "CC BY-NC"), "CC BY-NC-SA"),
        (("CC BY", "other"), "other"),
    ],
)
def test_select_strictest_license_is_order_independent(codes, expected_code):
    assert select_strictest_license(*codes) == expected_code
    assert select_strictest_license(*reversed(codes)) == expected_code


@pytest.mark.parametrize(
    ("permissions", "expected_code"),
    [
        ("<copyright-statement>Copyright A Publisher</copyright-statement>", None),
        ("<copyright-statement>Licensed as CC BY</copyright-statement>", "CC BY"),
        ("<license><p>All rights reserved.</p></license>", "other"),
        (f'<license license-type="cc-by-nc" xlink:href="{CC_BY_URL}"/>', "CC BY-NC"),
        (
            (
                "<copyright-statement>For non-commercial use only.</copyright-statement>"
                f'<license xlink:href="{CC_BY_URL}"/>'
            ),
            "CC BY-NC",
        ),
    ],
)
def test_parse_jats_license_combines_permissions(permissions, expected_code):
    assert parse_article_meta(f"<permissions>{permissions}</permissions>") == expected_code


def test_parse_jats_license_detects_mislinked_noncommercial_articles(data):
    with tarfile.open(data / "pmc" / "oa_noncomm_xml.epmc-data-citation.tar.gz") as archive:
        for name in ("PMC002xxxxxx/PMC2643051.xml", "PMC003xxxxxx/PMC3881058.xml"):
            xml = archive.extractfile(name).read().decode()
            article_meta = xml.partition("<article-meta>")[2].partition("</article-meta>")[0]
            assert parse_article_meta(article_meta) == "CC BY-NC"
