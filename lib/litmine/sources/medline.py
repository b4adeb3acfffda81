"""Reader for MEDLINE text, which is PubMed's .nbib export."""

from collections.abc import Iterator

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
from litmine.sources.markup import add_abstract, add_title
from litmine.sources.tagged_records import HYPHEN_FIELD_LINE, get_first_value, iter_tagged_records


def read_medline(chunk: RecordChunk) -> Iterator[Document]:
    records = list(iter_tagged_records(chunk, HYPHEN_FIELD_LINE, "PMID"))
    # An article record ends with SO (source). A book record has BTI and may have no SO.
    is_complete = [bool(fields["SO"] or fields["BTI"]) for _, fields in records]
    if any(is_complete) and not is_complete[-1]:
        raise InputError(f"the record at line {records[-1][0]} has no SO. Is the file truncated?")
    for line_number, fields in records:
        if not (pmid := parse_pmid(get_first_value(fields, "PMID"))):
            raise InputError(f"the record at line {line_number} has no valid PMID.")
        if not get_first_value(fields, "TI", "BTI", "TT", "SO"):
            raise InputError(
                f"the record at line {line_number} has no title. Is the file truncated?"
            )
        dois = (parse_doi(value.removesuffix("[doi]")) for value in fields["AID"] + fields["LID"])
        document = Document(
            pmid=pmid,
            pmcid=parse_pmcid(get_first_value(fields, "PMC")),
            doi=next(filter(None, dois), None),
            year=parse_year(get_first_value(fields, "DP")),
            journal=get_first_value(fields, "JT", "BTI") or None,
            retracted="Retracted Publication" in fields["PT"] or bool(fields["RIN"]),
            citation=True,
            mesh=[_parse_mesh_heading(value) for value in fields["MH"]],
        )
        # `RN  - 0 (name)` does not say whether a substance is a descriptor or a concept.
        substance_names = [
            value.partition("(")[2].removesuffix(")") or value for value in fields["RN"]
        ]
        descriptor_names = {heading.name for heading in document.mesh}
        document.concepts = [
            MeshHeading(None, name) for name in substance_names if name not in descriptor_names
        ]
        add_title(document, get_first_value(fields, "TI", "BTI", "TT"))
        add_abstract(document, get_first_value(fields, "AB", "OAB"))
        document.count_left_out("other_abstract", max(0, len(fields["AB"] + fields["OAB"]) - 1))
        document.count_left_out("copyright_notice", len(fields["CI"]))
        yield document


def _parse_mesh_heading(value: str) -> MeshHeading:
    name, *qualifiers = value.replace("*", "").split("/")
    return MeshHeading(None, name, "*" in value, tuple(qualifiers))
