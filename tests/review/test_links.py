import pytest

from litmine.curation.report.links import get_protein_link, list_paper_links


@pytest.mark.parametrize(
    ("identifier", "expected_url"),
    [
        ("uniprotkb:P04637-2", "https://www.uniprot.org/uniprotkb/P04637-2"),
        ("ncbigene:7157", "https://www.ncbi.nlm.nih.gov/gene/7157"),
        ("entrez gene/locuslink:7157", "https://www.ncbi.nlm.nih.gov/gene/7157"),
        ("hgnc:11998", "https://www.genenames.org/data/gene-symbol-report/#!/hgnc_id/HGNC:11998"),
        (
            "hgnc:HGNC:11998",
            "https://www.genenames.org/data/gene-symbol-report/#!/hgnc_id/HGNC:11998",
        ),
        ("famplex:AKT", None),
        ("javascript:alert(1)", None),
        (None, None),
    ],
)
def test_protein_link_address(identifier, expected_url):
    link = get_protein_link(identifier)
    assert (link and link.url) == expected_url


def test_paper_without_a_standard_id_has_no_link():
    assert list_paper_links({"id": "notes.txt", "pmid": None}) == []
