"""Reader for PubMed XML of any DTD version: articles, book records and deletion notices."""

from collections.abc import Iterator

from pygixml import XMLNode, XPathQuery

from litmine.errors import InputError
from litmine.sources.chunking import RecordChunk
from litmine.sources.document import (
    Document,
    MeshHeading,
    parse_doi,
    parse_pmcid,
    parse_pmid,
    parse_year,
)
from litmine.sources.xml import iter_xml_records
from litmine.sources.xml_text import extract_text

# These paths select only the record's direct ArticleIdList: each cited reference has one too.
_DOI = XPathQuery("string(ArticleIdList/ArticleId[@IdType='doi'])")
_PMCID = XPathQuery("string(ArticleIdList/ArticleId[@IdType='pmc'])")
_LOCATION_DOI = XPathQuery("string(ELocationID[@EIdType='doi'])")
_RETRACTED = XPathQuery(
    "Article/PublicationTypeList/PublicationType[@UI='D016441' or .='Retracted Publication']"
    " or CommentsCorrectionsList/CommentsCorrections[@RefType='RetractionIn']"
)
_CONCEPTS = XPathQuery(
    "SupplMeshList/SupplMeshName | ChemicalList/Chemical/NameOfSubstance[starts-with(@UI, 'C')]"
)


def read_pubmed(chunk: RecordChunk) -> Iterator[Document]:
    end_tag = b"</PubmedArticle>" if b"</PubmedArticle>" in chunk.content else b"</MedlineCitation>"
    for record in iter_xml_records(chunk, end_tag):
        tag = record.name
        if tag == "PubmedArticle":
            yield _parse_article(record.child("MedlineCitation"), record.child("PubmedData"))
        elif tag == "MedlineCitation":
            yield _parse_article(record, record)
        elif tag == "PubmedBookArticle":
            yield _parse_book(record.child("BookDocument"), record.child("PubmedBookData"))
        elif tag == "BookDocument":
            yield _parse_book(record, record)
        elif tag in ("DeleteCitation", "DeleteDocument"):
            for pmid_node in record.children():
                notice = _parse_pmid_element(pmid_node)
                notice.deleted = True
                yield notice
        else:
            raise InputError(f"expected a PubMed record, but found <{tag}>.")


def _parse_pmid_element(node: XMLNode) -> Document:
    """Return an empty PubMed record with the PMID and version of the <PMID> element `node`."""
    pmid, version = parse_pmid(node.child_value()), node.attribute("Version").value or "1"
    if pmid is None or not (version.isdecimal() and len(version) < 5):
        raise InputError("it has a PubMed record without a valid PMID.")
    return Document(pmid=pmid, version=int(version), citation=True)


def _parse_article(citation: XMLNode, pubmed_data: XMLNode) -> Document:
    document = _parse_pmid_element(citation.child("PMID"))
    article = citation.child("Article")
    journal = article.child("Journal")
    document.journal = journal.child_value("Title")
    document.year = _parse_date_year(
        journal.child("JournalIssue").child("PubDate")
    ) or _parse_date_year(article.child("ArticleDate"))
    document.doi = parse_doi(
        _DOI.evaluate_string(pubmed_data) or _LOCATION_DOI.evaluate_string(article)
    )
    document.pmcid = parse_pmcid(_PMCID.evaluate_string(pubmed_data))
    document.retracted = _RETRACTED.evaluate_boolean(citation)

    title, vernacular = (
        extract_text(article.child("ArticleTitle")),
        article.child("VernacularTitle"),
    )
    document.add_passage("title", title or extract_text(vernacular))
    if title and vernacular:
        document.count_left_out("vernacular_title")
    has_abstract = _add_abstract(document, article.child("Abstract"))
    other_abstract = citation.child("OtherAbstract")
    while other_abstract and other_abstract.name == "OtherAbstract":
        if has_abstract or other_abstract.attribute("Language").value not in (None, "eng"):
            document.count_left_out("other_abstract")
        else:
            has_abstract = _add_abstract(document, other_abstract)
        other_abstract = other_abstract.next_element_sibling

    document.mesh = [
        _parse_mesh_heading(node) for node in citation.child("MeshHeadingList").children()
    ]
    document.concepts = [
        MeshHeading(match.node.attribute("UI").value, match.node.child_value() or "")
        for match in _CONCEPTS.evaluate_node_set(citation)
    ]
    return document


def _parse_book(record: XMLNode, pubmed_data: XMLNode) -> Document:
    document = _parse_pmid_element(record.child("PMID"))
    book = record.child("Book")
    document.journal = extract_text(book.child("BookTitle"))
    document.year = _parse_date_year(book.child("PubDate")) or _parse_date_year(
        record.child("ContributionDate")
    )
    document.doi = parse_doi(_DOI.evaluate_string(record) or _DOI.evaluate_string(pubmed_data))
    document.add_passage("title", extract_text(record.child("ArticleTitle")) or document.journal)
    _add_abstract(document, record.child("Abstract"))
    return document


def _parse_date_year(date: XMLNode) -> int | None:
    return parse_year(date.child_value("Year") or date.child_value("MedlineDate"))


def _add_abstract(document: Document, abstract: XMLNode) -> bool:
    """Add the passages of `abstract` to `document`, and return whether there were any."""
    initial_count = len(document.passages)
    for node in abstract.children():
        if node.name == "AbstractText":
            label = node.attribute("Label").value
            document.add_passage("abstract", extract_text(node), (label,) if label else ())
        else:
            document.count_left_out("copyright_notice")
    return len(document.passages) > initial_count


def _parse_mesh_heading(node: XMLNode) -> MeshHeading:
    descriptor = node.child("DescriptorName")
    is_major = descriptor.attribute("MajorTopicYN").value == "Y"
    qualifiers: tuple[str, ...] = ()
    qualifier = descriptor.next_element_sibling
    while qualifier:
        qualifiers += (qualifier.child_value() or "",)
        is_major = is_major or qualifier.attribute("MajorTopicYN").value == "Y"
        qualifier = qualifier.next_element_sibling
    fields = descriptor.attribute("UI").value, descriptor.child_value() or "", is_major, qualifiers
    return tuple.__new__(MeshHeading, fields)  # twice as fast as the constructor
