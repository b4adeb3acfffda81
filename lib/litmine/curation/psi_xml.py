"""Write interactions as PSI-MI XML 2.5.4, in its expanded form, with an entry for each paper."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, count, groupby
from typing import BinaryIO
from xml.etree import ElementTree as ET

from litmine.curation import psi_mi_terms
from litmine.curation.accepted import InteractionRow
from litmine.curation.psi_mi_terms import Term
from litmine.curation.xml_writer import XML_DECLARATION, add_element, serialize_element
from litmine.errors import LitmineError
from litmine.ledger.events import Record

_ROOT_START_TAG = (
    b'<entrySet xmlns="http://psi.hupo.org/mi/mif" level="2" version="5" minorVersion="4">\n'
)
_DATABASE_CODES = {
    "psi-mi": "MI:0488",
    "pubmed": "MI:0446",
    "doi": "MI:0574",
    "pmc": "MI:1042",
    "uniprotkb": "MI:0486",
    "entrez gene/locuslink": "MI:0477",
    "hgnc": "MI:1095",
}
_IDENTITY = Term("MI:0356", "identity")
_PRIMARY_REFERENCE = Term("MI:0358", "primary-reference")
_AUTHOR_NAME = Term("MI:0345", "author assigned name")
_UNKNOWN_TAXON = -3


def write_psi_xml(rows: Iterable[InteractionRow], sink: BinaryIO) -> None:
    """Write an interaction, with its own experiment, for each detection method of each row."""
    rows = iter(rows)
    if (first_row := next(rows, None)) is None:
        raise LitmineError("There is no interaction to export, and PSI-MI XML needs at least one.")
    sink.write(XML_DECLARATION + _ROOT_START_TAG)
    element_ids = map(str, count(1))
    for _, paper_rows in groupby(chain([first_row], rows), lambda row: row.paper["id"]):
        entry = ET.Element("entry")
        _add_names(add_element(entry, "source"), "litmine")
        interaction_list = add_element(entry, "interactionList")
        for row in paper_rows:
            for method in psi_mi_terms.get_detection_methods(row):
                _add_interaction(interaction_list, row, method, element_ids)
        ET.indent(entry)
        sink.write(serialize_element(entry))
    sink.write(b"</entrySet>\n")


def _add_names(parent: ET.Element, label: str, full_name: str | None = None) -> ET.Element:
    names = add_element(parent, "names")
    add_element(names, "shortLabel", label)
    if full_name:
        add_element(names, "fullName", full_name)
    return names


def _add_xref(parent: ET.Element, references: Sequence[tuple[str, str]], kind: Term) -> None:
    xref = add_element(parent, "xref")
    for index, (database, accession) in enumerate(references):
        attributes = {"db": database, "id": accession, "refType": kind.name, "refTypeAc": kind.code}
        if database in _DATABASE_CODES:
            attributes["dbAc"] = _DATABASE_CODES[database]
        add_element(xref, "secondaryRef" if index else "primaryRef", **attributes)


def _add_term(parent: ET.Element, tag: str, term: Term) -> None:
    element = add_element(parent, tag)
    _add_names(element, term.name)
    _add_xref(element, [("psi-mi", term.code)], _IDENTITY)


def _add_interaction(
    parent: ET.Element, row: InteractionRow, method: Term, element_ids: Iterator[str]
) -> None:
    pair = row.pair
    interaction = add_element(parent, "interaction", id=next(element_ids))
    _add_names(interaction, f"{pair['a']['name']}-{pair['b']['name']}")
    _add_xref(interaction, [("litmine", pair["id"])], _IDENTITY)
    experiment_list = add_element(interaction, "experimentList")
    experiment = add_element(experiment_list, "experimentDescription", id=next(element_ids))
    _add_names(experiment, row.paper["id"], row.paper["title"])
    references = psi_mi_terms.get_paper_references(row.paper)
    _add_xref(add_element(experiment, "bibref"), references, _PRIMARY_REFERENCE)
    _add_term(experiment, "interactionDetectionMethod", method)
    participant_list = add_element(interaction, "participantList")
    for side in "ab":
        participant = add_element(participant_list, "participant", id=next(element_ids))
        _add_interactor(participant, pair[side], next(element_ids))
        _add_term(participant, "biologicalRole", psi_mi_terms.get_biological_role(pair, side))
        role_list = add_element(participant, "experimentalRoleList")
        _add_term(role_list, "experimentalRole", psi_mi_terms.UNSPECIFIED_ROLE)
    _add_term(interaction, "interactionType", psi_mi_terms.get_interaction_type(row))
    add_element(interaction, "negative", "true" if row.is_negative else "false")
    if not row.votes:
        confidence = add_element(add_element(interaction, "confidenceList"), "confidence")
        _add_names(add_element(confidence, "unit"), "litmine")
        add_element(confidence, "value", f"{pair['score']:.3f}")
    attribute_list = add_element(interaction, "attributeList")
    for topic, text in psi_mi_terms.build_annotations(row):
        add_element(attribute_list, "attribute", text, name=topic)


def _add_interactor(parent: ET.Element, protein: Record, element_id: str) -> None:
    interactor = add_element(parent, "interactor", id=element_id)
    names = _add_names(interactor, protein["name"])
    for name in psi_mi_terms.get_protein_names(protein)[1:]:
        add_element(names, "alias", name, type=_AUTHOR_NAME.name, typeAc=_AUTHOR_NAME.code)
    if references := psi_mi_terms.get_protein_references(protein):
        _add_xref(interactor, references, _IDENTITY)
    _add_term(interactor, "interactorType", psi_mi_terms.get_interactor_type(protein))
    add_element(interactor, "organism", ncbiTaxId=str(protein["taxon"] or _UNKNOWN_TAXON))
