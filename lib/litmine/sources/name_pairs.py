"""Reader for document-level relations between names, as JSON Lines (the RegulaTome layout)."""

from typing import Annotated

from pydantic import BaseModel, Field, StringConstraints, ValidationError

from litmine.errors import InputError
from litmine.sources.streams import iter_stream_lines, open_stream
from litmine.store.location import PathLike

_Name = Annotated[str, StringConstraints(pattern=r"\S")]


class NameRelation(BaseModel, frozen=True):
    a: _Name
    b: _Name
    types: list[str] = Field(min_length=1)


class NamePairDocument(BaseModel, frozen=True, coerce_numbers_to_str=True):
    id: _Name
    """A PMID, `PMID_n` for a paragraph of that paper, or any other identifier."""
    text: str
    entities: list[_Name]
    """The names, each of which occurs verbatim in `text`. There are no offsets."""
    relations: list[NameRelation]


def read_name_pair_documents(path: PathLike) -> list[NamePairDocument]:
    with open_stream(path) as stream:
        documents = [
            _parse_line(line, line_number)
            for line_number, line in enumerate(iter_stream_lines(stream), 1)
            if line.strip()
        ]
        if not documents:
            raise InputError("the file has no records.")
    return documents


def _parse_line(line: str, line_number: int) -> NamePairDocument:
    try:
        document = NamePairDocument.model_validate_json(line)
    except ValidationError as error:
        cause = error.errors()[0]
        field_path = ".".join(map(str, cause["loc"])) or "the record"
        raise InputError(
            f"line {line_number}: {field_path}: {cause['msg']}. Each line must be a JSON object "
            "with id, text, entities and relations."
        ) from error
    for name in document.entities:
        if name not in document.text:
            raise InputError(f"line {line_number}: the entity {name!r} does not occur in the text.")
    for relation in document.relations:
        for name in (relation.a, relation.b):
            if name not in document.entities:
                raise InputError(
                    f"line {line_number}: a relation names {name!r}, which is not in entities."
                )
    return document
