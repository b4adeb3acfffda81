"""Reader for the XML results of a Europe PMC search."""

import logging
from collections.abc import Iterator

from pygixml import XMLNode, XPathQuery

from litmine.errors import InputError
from litmine.sources.chunking import RecordChunk
from litmine.sources.document import Document, MeshHeading, parse_pmid
from litmine.sources.licenses import parse_license_code
from litmine.sources.reference import build_reference_document, parse_accession_pmid
from litmine.sources.xml import get_raw_text, iter_xml_records
from litmine.sources.xml_text import extract_text

log = logging.getLogger(__name__)

_RESULTS = XPathQuery("result | resultList/result")
_JOURNAL = XPathQuery("string(journalTitle | journalInfo/journal/title)")
_IS_RETRACTED = XPathQuery(
    "pubTypeList/pubType[.='Retracted Publication'] or contains(pubType, 'retracted publication')"
)
_IS_MAJOR_TOPIC = XPathQuery(".//majorTopic_YN = 'Y'")
_QUALIFIER_NAMES = XPathQuery("meshQualifierList/meshQualifier/qualifierName")


def read_europe_pmc(chunk: RecordChunk) -> Iterator[Document]:
    for response in iter_xml_records(chunk, b""):
        if message := response.child_value("errMsg"):
            raise InputError(f"this is an error reply of Europe PMC: {message[:200]}")
        if response.child("rdf:RDF"):
            raise InputError("this is Dublin Core. Search again with format=xml&resultType=core.")
        if (response.child("request").child_value("resultType") or "").lower() == "lite":
            log.warning("%s has no abstracts. Search again with resultType=core.", chunk.name)
        for match in _RESULTS.evaluate_node_set(response):
            yield _parse_result(match.node)


def _parse_result(result: XMLNode) -> Document:
    def get_field(tag: str) -> str:
        """Return the text of the child `tag`. Its markup is usually escaped, but may be XML."""
        node = result.child(tag)
        return extract_text(node) if next(iter(node.children()), None) else get_raw_text(node)

    document = build_reference_document(
        title=get_field("title"),
        abstracts=[get_field("abstractText")],
        pmid=parse_pmid(get_field("pmid"))
        or parse_accession_pmid(get_field("id"), get_field("source")),
        pmcid=get_field("pmcid"),
        doi=get_field("doi"),
        date=get_field("pubYear") or get_field("firstPublicationDate"),
        journal=_JOURNAL.evaluate_string(result) or "",
    )
    if not document.id:
        document.name = f"{get_field('source')}:{get_field('id')}".strip(":") or None
    document.license = parse_license_code(get_field("license"))
    document.retracted |= _IS_RETRACTED.evaluate_boolean(result)
    document.mesh = [
        MeshHeading(
            None,
            heading.child_value("descriptorName") or "",
            _IS_MAJOR_TOPIC.evaluate_boolean(heading),
            tuple(
                get_raw_text(match.node) for match in _QUALIFIER_NAMES.evaluate_node_set(heading)
            ),
        )
        for heading in result.child("meshHeadingList").children()
    ]
    return document
