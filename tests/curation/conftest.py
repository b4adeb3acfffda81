import pytest

import litmine
from tests.support import (
    FIGURE_SECTION_XML,
    HGNC_TSV,
    build_article_xml,
    build_citation_xml,
    build_pubmed_xml,
    write_file,
)

MARKUP_TITLE = "=cmd()&lt;/script&gt;&lt;img src=x onerror=alert(1)&gt; 𝛼 {{queue}}"


@pytest.fixture(scope="package")
def queue(tmp_path_factory):
    """Paper 1 is a full text, 2 is retracted and has awkward text, and 3 has no proteins."""
    directory = tmp_path_factory.mktemp("queue")
    retracted = "<PublicationTypeList><PublicationType>Retracted Publication</PublicationType></PublicationTypeList>"
    awkward = build_citation_xml(
        2, 'In "β-cells" (𝛼|1), BRCA1 interacts directly with BARD1.', year=2021, extra=retracted
    )
    files = [
        write_file(
            directory / "a.xml",
            build_article_xml(
                FIGURE_SECTION_XML.replace("yeast", "human cells"), pmid=1, doi="10.1000/a(b)"
            ),
        ),
        write_file(
            directory / "b.xml",
            build_pubmed_xml(
                awkward.replace("Title 2", MARKUP_TITLE), build_citation_xml(3, "Nothing to see.")
            ),
        ),
    ]
    return litmine.mine(
        files, directory / "Q", proteins=[write_file(directory / "hgnc.txt", HGNC_TSV)]
    )
