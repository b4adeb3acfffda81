"""The text fields that a triage model can read. They are the rows of Table 1 in Burns et al."""

from itertools import groupby

from litmine.classifiers.settings import TextField
from litmine.corpus.stored_document import DocumentContent
from litmine.text.evidence import extract_figure_evidence

_FALLBACK_PARAGRAPH_COUNT = 3


def _get_passage_texts(document: DocumentContent, *kinds: str) -> list[str]:
    return [passage.text for passage in document.passages if passage.kind in kinds]


def _get_fragment_texts(document: DocumentContent) -> list[str]:
    """Return the evidence fragment sentences, joined into one text per paragraph."""
    excerpts = {
        excerpt
        for panel in extract_figure_evidence(document.passages)
        for excerpt in panel.fragment
    }
    sorted_excerpts = sorted(excerpts, key=lambda excerpt: (excerpt.passage, excerpt.start))
    return [
        " ".join(excerpt.text for excerpt in group)
        for _, group in groupby(sorted_excerpts, lambda excerpt: excerpt.passage)
    ]


def get_abstract_texts(document: DocumentContent) -> list[str]:
    """Return the abstract's passages or, if there are none, the first body paragraphs."""
    return (
        _get_passage_texts(document, "abstract")
        or _get_passage_texts(document, "paragraph")[:_FALLBACK_PARAGRAPH_COUNT]
    )


def get_field_texts(field: TextField, document: DocumentContent) -> list[str]:
    """Return the texts of `field`, or an empty list if `document` has none."""
    if field == "mesh":
        return [heading.name for heading in document.mesh_headings]
    if field == "abstract":
        return _get_passage_texts(document, "title") + get_abstract_texts(document)
    kind_by_field = {
        "title": "title",
        "paragraphs": "paragraph",
        "captions": "caption",
        "both": "caption",
    }
    return _get_passage_texts(document, kind_by_field.get(field, "")) + (
        _get_fragment_texts(document) if field in ("fragments", "both") else []
    )


def get_triage_texts(field: TextField, document: DocumentContent) -> list[str]:
    """Return the texts of `field`, falling back to the title and abstract."""
    return get_field_texts(field, document) or get_field_texts("abstract", document)
