"""Merge claims into the edges of an interaction network, and write it for Cytoscape."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import BinaryIO
from xml.etree import ElementTree as ET

from litmine.curation.claims import Claim, Protein, Stance
from litmine.curation.xml_writer import XML_DECLARATION, add_element, serialize_element
from litmine.ledger.events import Record
from litmine.sources.table_writer import write_delimited

_NODE_ATTRIBUTES = {"name": "string", "identifier": "string", "taxon": "int"}
_EDGE_ATTRIBUTES = {
    "interaction": "string",
    "score": "double",
    **dict.fromkeys(["supporting_count", "contradicting_count", "accepted_count"], "int"),
    **dict.fromkeys(["supporting_papers", "contradicting_papers", "methods"], "string"),
}


@dataclass(slots=True)
class Edge:
    """The claims of all papers on two proteins."""

    a: Protein
    b: Protein
    claims: list[Claim] = field(default_factory=list)
    """Best first: supporting before others, then accepted, then by score."""

    def list_papers(self, stance: Stance) -> list[str]:
        return list(
            dict.fromkeys(claim.paper_id for claim in self.claims if claim.stance is stance)
        )

    def list_accepted_papers(self) -> list[str]:
        return list(dict.fromkeys(claim.paper_id for claim in self.claims if claim.is_accepted))

    def list_methods(self) -> list[str]:
        """Return the methods of the supporting claims, most frequent first."""
        supporting = (claim for claim in self.claims if claim.stance is Stance.SUPPORTING)
        return [name for name, _ in Counter(m for c in supporting for m in c.methods).most_common()]

    def list_types(self) -> list[str]:
        """Return the types of the claims with the best one's stance, most frequent first."""
        types = (claim.type for claim in self.claims if claim.stance is self.claims[0].stance)
        return [name for name, _ in Counter(filter(None, types)).most_common()]


def build_edges(claims: Iterable[Claim]) -> list[Edge]:
    """Return an edge for each pair of protein keys, those with the most supporting papers first."""
    edges: dict[tuple[str, str], Edge] = {}
    for claim in claims:
        a, b = (claim.a, claim.b) if claim.a.key <= claim.b.key else (claim.b, claim.a)
        if (a.key, b.key) not in edges:
            edges[a.key, b.key] = Edge(a, b)
        edges[a.key, b.key].claims.append(claim)
    stance_order = {stance: index for index, stance in enumerate(Stance)}
    for edge in edges.values():
        edge.claims.sort(
            key=lambda c: (stance_order[c.stance], not c.is_accepted, -c.score, c.paper_id)
        )
    return sorted(
        edges.values(),
        key=lambda edge: (
            -len(edge.list_papers(Stance.SUPPORTING)),
            stance_order[edge.claims[0].stance],
            -edge.claims[0].score,
            edge.a.key,
            edge.b.key,
        ),
    )


def build_network(claims: Iterable[Claim]) -> list[Edge]:
    """Return the edges that at least one paper supports."""
    return [edge for edge in build_edges(claims) if edge.claims[0].stance is Stance.SUPPORTING]


def _get_nodes(edges: Sequence[Edge]) -> dict[str, Protein]:
    return {protein.key: protein for edge in reversed(edges) for protein in (edge.a, edge.b)}


def _get_node_values(protein: Protein) -> Record:
    return {"name": protein.name, "identifier": protein.id, "taxon": protein.taxon}


def _get_edge_values(edge: Edge) -> Record:
    values = {
        "interaction": next(iter(edge.list_types()), "interaction"),
        "score": round(edge.claims[0].score, 3),
        "accepted_count": len(edge.list_accepted_papers()),
        "methods": "|".join(edge.list_methods()),
    }
    for stance in (Stance.SUPPORTING, Stance.CONTRADICTING):
        paper_ids = edge.list_papers(stance)
        values |= {f"{stance}_count": len(paper_ids), f"{stance}_papers": "|".join(paper_ids)}
    return {name: values[name] for name in _EDGE_ATTRIBUTES}


def _get_node_labels(edges: Sequence[Edge]) -> dict[str, str]:
    """Return a unique label for each protein key: its name, with the key if that name is shared."""
    names = {key: " ".join(protein.name.split()) for key, protein in _get_nodes(edges).items()}
    name_counts = Counter(name.casefold() for name in names.values())
    return {
        key: name if name_counts[name.casefold()] == 1 else f"{name} ({key})"
        for key, name in names.items()
    }


def write_sif(edges: Sequence[Edge], sink: BinaryIO) -> None:
    labels = _get_node_labels(edges)
    for edge in edges:
        cells = labels[edge.a.key], _get_edge_values(edge)["interaction"], labels[edge.b.key]
        sink.write(("\t".join(cells) + "\n").encode())


def write_edges_csv(edges: Sequence[Edge], sink: BinaryIO) -> None:
    labels = _get_node_labels(edges)
    node_columns = [f"{end}_{name}" for end in ("source", "target") for name in _NODE_ATTRIBUTES]
    rows = (
        [
            *(labels[edge.a.key], labels[edge.b.key], *_get_edge_values(edge).values()),
            *(*_get_node_values(edge.a).values(), *_get_node_values(edge.b).values()),
        ]
        for edge in edges
    )
    write_delimited(["source", "target", *_EDGE_ATTRIBUTES, *node_columns], rows, sink, ",")


def write_graphml(edges: Sequence[Edge], sink: BinaryIO) -> None:
    """Write an undirected graph whose node ids are protein keys."""

    def write_element(tag: str, attributes: dict[str, str], values: Record) -> None:
        element = ET.Element(tag, attributes)
        for name, value in values.items():
            if value not in (None, ""):
                add_element(element, "data", value, key=name)
        sink.write(serialize_element(element))

    sink.write(XML_DECLARATION + b'<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n')
    for domain, types in (("node", _NODE_ATTRIBUTES), ("edge", _EDGE_ATTRIBUTES)):
        for name, value_type in types.items():
            attributes = {"id": name, "for": domain, "attr.name": name, "attr.type": value_type}
            write_element("key", attributes, {})
    sink.write(b'<graph id="litmine" edgedefault="undirected">\n')
    for key, protein in sorted(_get_nodes(edges).items()):
        write_element("node", {"id": key}, _get_node_values(protein))
    for edge in edges:
        write_element("edge", {"source": edge.a.key, "target": edge.b.key}, _get_edge_values(edge))
    sink.write(b"</graph>\n</graphml>\n")
