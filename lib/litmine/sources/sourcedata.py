"""Reader for SourceData figure panels, with their curated assay and gene tags."""

from collections.abc import Iterator
from typing import NamedTuple
from xml.etree import ElementTree as ET

from litmine.errors import InputError
from litmine.sources.document import EntityAnnotation, parse_doi

_GENE_ENTITY_TYPES = ("gene", "protein")


class PanelTag(NamedTuple):
    start: int
    end: int
    terms: tuple[tuple[str, str], ...]
    """(ontology id, name) pairs."""


class SourceDataPanel(NamedTuple):
    document: str
    text: str
    assays: list[PanelTag]
    genes: list[PanelTag]
    entities: list[EntityAnnotation]
    """Every tag with an entity type, such as `protein`, `molecule` or `cell`."""


def read_panels(article: ET.Element, file_name: str) -> Iterator[SourceDataPanel]:
    if article.find("front") is not None:
        raise InputError(
            f"{file_name}: this is a JATS article, which has no labels. Pass it as --corpus."
        )
    doi = parse_doi(article.get("doi"))
    for node in article.iter("sd-panel"):
        text, spans = _flatten_panel(node)
        assays = [_parse_tag(*span) for span in spans if span[0].get("category") == "assay"]
        genes = [
            _parse_tag(*span) for span in spans if span[0].get("entity_type") in _GENE_ENTITY_TYPES
        ]
        entities = [
            EntityAnnotation(start, end, entity_type)
            for tag, start, end in spans
            if (entity_type := tag.get("entity_type", "None")) != "None"
        ]
        if text.strip():
            document = f"doi:{doi}" if doi else file_name.rpartition("/")[2]
            yield SourceDataPanel(document, text, assays, genes, entities)


def _flatten_panel(panel: ET.Element) -> tuple[str, list[tuple[ET.Element, int, int]]]:
    """Return the text of `panel`, and (element, start, end) in characters for each <sd-tag>."""
    fragments, spans, text_length = [], [], 0
    stack: list[ET.Element | tuple[ET.Element, int]] = [panel]
    while stack:
        if isinstance(item := stack.pop(), tuple):
            node, start = item
            spans += (
                [(node, start, text_length)] if node.tag == "sd-tag" and text_length > start else []
            )
            fragment = "" if node is panel else node.tail or ""
        else:
            stack += [(item, text_length), *reversed(item)]
            fragment = item.text or ""
        fragments.append(fragment)
        text_length += len(fragment)
    return "".join(fragments), spans


def _parse_tag(node: ET.Element, start: int, end: int) -> PanelTag:
    ids, names = (node.get(name, "").split("///") for name in ("ext_ids", "ext_names"))
    terms = zip(ids, names + ids[len(names) :], strict=False)
    return PanelTag(
        start, end, tuple((term_id, name.strip() or term_id) for term_id, name in terms if term_id)
    )
