"""The PSI-MI terms and annotations of an interaction, which MITAB, XML and the tables share."""

from typing import NamedTuple

from litmine.classifiers.method.ontology import load_detection_methods
from litmine.curation.accepted import InteractionRow
from litmine.curation.labels import format_location, format_method
from litmine.ledger.events import Record


class Term(NamedTuple):
    code: str
    name: str


TEXT_MINING = Term("MI:0110", "text mining")
UNSPECIFIED_METHOD = Term("MI:0686", "unspecified method")
UNSPECIFIED_ROLE = Term("MI:0499", "unspecified role")
_MOLECULAR_ASSOCIATION = Term("MI:2232", "molecular association")
_INTERACTION_TYPES = {
    "binding": Term("MI:0915", "physical association"),
    "modification": Term("MI:0414", "enzymatic reaction"),
    "regulation": Term("MI:2286", "functional association"),
}
_ENZYME, _ENZYME_TARGET = Term("MI:0501", "enzyme"), Term("MI:0502", "enzyme target")
_PROTEIN = Term("MI:0326", "protein")
_INTERACTOR_TYPES = {
    "family": Term("MI:1304", "molecule set"),
    "complex": Term("MI:0314", "complex"),
}


def get_detection_methods(row: InteractionRow) -> list[Term]:
    """Return the confirmed methods of an accepted row, or text mining for a prediction.

    A database counts each as an experiment, so a predicted ancestor of another one is omitted.
    """
    if not row.votes:
        return [TEXT_MINING]
    methods = [method for method in row.pair["methods"] if method["code"]]
    ancestor_codes = {
        code
        for method in methods
        for code in load_detection_methods().get_ancestors(method["code"]) - {method["code"]}
    }
    return [
        Term(method["code"], method["name"])
        for method in methods
        if method.get("score") is None or method["code"] not in ancestor_codes
    ] or [UNSPECIFIED_METHOD]


def get_interaction_type(row: InteractionRow) -> Term:
    """Return the most exact known type. A predicted binding is only a molecular association."""
    if term := row.pair.get("type_term"):
        return Term(term["code"], term["name"])
    if row.pair["type"] == "binding" and not row.votes:
        return _MOLECULAR_ASSOCIATION
    return _INTERACTION_TYPES.get(row.pair["type"], _MOLECULAR_ASSOCIATION)


def get_biological_role(pair: Record, side: str) -> Term:
    if pair["type"] != "modification" or not pair["enzyme"]:
        return UNSPECIFIED_ROLE
    return _ENZYME if pair["enzyme"] == side else _ENZYME_TARGET


def get_interactor_type(protein: Record) -> Term:
    return _INTERACTOR_TYPES.get(protein.get("type") or "", _PROTEIN)


def get_protein_references(protein: Record) -> list[tuple[str, str]]:
    """Return `(database, accession)` for the protein's `id`, then for its other identifiers."""
    identifiers = [
        protein["id"],
        protein.get("uniprot") and f"uniprotkb:{protein['uniprot']}",
        protein.get("gene_id") and f"entrez gene/locuslink:{protein['gene_id']}",
    ]
    references = (identifier.partition(":") for identifier in filter(None, identifiers))
    accessions: dict[str, str] = {}
    for database, _, accession in references:
        accessions.setdefault(database, f"HGNC:{accession}" if database == "hgnc" else accession)
    return list(accessions.items())


def get_paper_references(paper: Record) -> list[tuple[str, str]]:
    references = [("pubmed", paper["pmid"]), ("doi", paper["doi"]), ("pmc", paper["pmcid"])]
    return [item for item in references if item[1]] or [("unknown", paper["id"])]


def get_protein_names(protein: Record) -> list[str]:
    return list(dict.fromkeys([protein["name"], *protein["written"]]))


def build_annotations(row: InteractionRow) -> list[tuple[str, str]]:
    """Return `(topic, text)` items. Curators' notes are internal, so they are not among them."""
    annotations = [("comment", f"curated by {', '.join(row.curators)}")] if row.votes else []
    for evidence in row.pair["evidence"][:1]:
        location = format_location(evidence)
        annotations += [
            (
                "comment",
                location and f"{'evidence in' if row.votes else 'text-mined from'} {location}",
            ),
            ("source-text", evidence["text"]),
            ("figure legend", ", ".join(f"Fig. {panel}" for panel in evidence["panels"])),
        ]
    annotations += [
        ("comment", f"{'detection' if row.votes else 'predicted'} method {format_method(method)}")
        for method in row.pair["methods"]
        if not (row.votes and method["code"])
    ]
    if row.paper["retracted"]:
        annotations.append(("caution", "the publication is retracted"))
    return [(topic, text) for topic, text in annotations if text]
