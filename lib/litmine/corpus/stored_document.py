"""The immutable record of a corpus document, and its conversion from Arrow and to a dict."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, fields
from datetime import date
from itertools import pairwise
from typing import Any

import pyarrow as pa

from litmine.sources.document import EntityAnnotation, MeshHeading
from litmine.text.offsets import Span
from litmine.text.passage import SegmentedPassage

_BATCH_ROWS = 256
"""Rows converted at once. This bounds the number of Python objects in memory."""


@dataclass(frozen=True, slots=True)
class DocumentContent:
    """The part of a document that models read. It needs no corpus and no identifier."""

    passages: tuple[SegmentedPassage, ...]
    mesh_headings: tuple[MeshHeading, ...]

    @staticmethod
    def from_abstract(abstract: str | None, title: str | None = None) -> DocumentContent:
        """Return content with one passage for each of `title` and `abstract` that is not empty."""
        passages = []
        if title:
            passages.append(SegmentedPassage.from_text("title", title))
        if abstract:
            passages.append(SegmentedPassage.from_text("abstract", abstract))
        return DocumentContent(tuple(passages), ())


@dataclass(frozen=True, slots=True)
class StoredDocument(DocumentContent):
    """A row of `ShardReader.table`. docs/formats.md describes the fields ("Exported documents")."""

    id: str
    pmid: str | None
    pmcid: str | None
    doi: str | None
    title: str | None
    year: int | None
    journal: str | None
    mesh: tuple[str, ...]
    mesh_concepts: tuple[MeshHeading, ...]
    license: str | None
    retracted: bool
    first_seen: date
    changed: date
    hash: str

    def to_dict(self) -> dict[str, Any]:
        """Return the exported form. Its key order is the field order of the JSON Lines export."""
        return {
            "id": self.id,
            "pmid": self.pmid,
            "pmcid": self.pmcid,
            "doi": self.doi,
            "title": self.title,
            "year": self.year,
            "journal": self.journal,
            "mesh": list(self.mesh),
            "mesh_headings": _headings_to_dicts(self.mesh_headings),
            "mesh_concepts": _headings_to_dicts(self.mesh_concepts),
            "license": self.license,
            "retracted": self.retracted,
            "first_seen": self.first_seen,
            "changed": self.changed,
            "hash": self.hash,
            "passages": _passages_to_dicts(self.passages),
        }


def _headings_to_dicts(headings: Iterable[MeshHeading]) -> list[dict[str, Any]]:
    return [
        {"id": mesh_id, "name": name, "major": major, "qualifiers": [*qualifiers]}
        for mesh_id, name, major, qualifiers in headings
    ]


def _passages_to_dicts(passages: Iterable[SegmentedPassage]) -> list[dict[str, Any]]:
    return [
        {
            "kind": kind,
            "section": [*section],
            "label": label,
            "text": text,
            "mentions": [
                {"start": start, "end": end, "type": entity_type, "id": identifier}
                for start, end, entity_type, identifier in mentions
            ],
            "sentences": [[start, end] for start, end in sentences],
        }
        for kind, section, label, text, mentions, sentences in passages
    ]


def iter_table_documents(table: pa.Table) -> Iterator[StoredDocument]:
    """Yield a record for each row of `table`, which has the schema of `ShardReader.table`.

    Conversion is by column, so that no intermediate dict is built for a passage or a heading.
    """
    for batch in table.to_batches(_BATCH_ROWS):
        nested_columns = {
            "passages": _convert_lists(batch["passages"], _convert_passages),
            "mesh": _convert_lists(batch["mesh"], pa.Array.to_pylist),
            "mesh_headings": _convert_lists(batch["mesh_headings"], _convert_headings),
            "mesh_concepts": _convert_lists(batch["mesh_concepts"], _convert_headings),
        }
        columns = batch.drop_columns(list(nested_columns)).to_pydict() | nested_columns
        arguments = (columns[field.name] for field in fields(StoredDocument))
        yield from map(StoredDocument, *arguments, strict=True)


def _convert_lists[T](
    lists: pa.ListArray, convert_values: Callable[[pa.Array], Iterable[T]]
) -> list[tuple[T, ...]]:
    """Return a tuple for each list, calling `convert_values` once on the values of all lists."""
    values, offsets = tuple(convert_values(lists.flatten())), lists.offsets.to_numpy()
    return [values[start:end] for start, end in pairwise((offsets - offsets[0]).tolist())]


def _convert_passages(passages: pa.StructArray) -> Iterator[SegmentedPassage]:
    rows = zip(
        passages.field("kind").to_pylist(),
        _convert_lists(passages.field("section"), pa.Array.to_pylist),
        passages.field("label").to_pylist(),
        passages.field("text").to_pylist(),
        _convert_lists(passages.field("mentions"), _convert_mentions),
        _convert_lists(passages.field("sentences"), _convert_spans),
        strict=True,
    )
    return map(SegmentedPassage._make, rows)


def _convert_headings(headings: pa.StructArray) -> Iterator[MeshHeading]:
    rows = zip(
        *(headings.field(name).to_pylist() for name in ("id", "name", "major")),
        _convert_lists(headings.field("qualifiers"), pa.Array.to_pylist),
        strict=True,
    )
    return map(MeshHeading._make, rows)


def _convert_mentions(mentions: pa.StructArray) -> Iterator[EntityAnnotation]:
    columns = (mentions.field(name).to_pylist() for name in ("start", "end", "type", "id"))
    return map(EntityAnnotation._make, zip(*columns, strict=True))


def _convert_spans(spans: pa.ListArray) -> Iterator[Span]:
    offsets = spans.flatten().to_numpy().tolist()
    return zip(offsets[::2], offsets[1::2], strict=True)
