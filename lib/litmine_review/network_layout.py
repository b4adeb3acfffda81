"""The geometry of a protein's network picture: its partners on an ellipse around it."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from litmine.curation.claims import Protein, Stance
from litmine.ledger.events import Record

MAX_PARTNERS = 24
_RADIUS_X, _RADIUS_Y, _LABEL_DISTANCE = 210, 165, 14
_MAX_LABEL_LENGTH = 16


class Node(NamedTuple):
    protein: Protein
    label: str
    x: int
    y: int
    label_x: int
    label_y: int
    label_anchor: str


class Line(NamedTuple):
    source: Node
    target: Node
    width: float
    kind: str
    """A CSS class: `chord`, `accepted`, or else the best-ranked stance of the papers."""


class NetworkLayout(NamedTuple):
    center: Node
    partners: list[Node]
    spokes: list[Line]
    chords: list[Line]
    """The lines between two partners."""


def _create_node(protein: Protein, angle: float, radius_fraction: float = 1) -> Node:
    name, x, y = protein.name, math.sin(angle), -math.cos(angle)
    label = name if len(name) <= _MAX_LABEL_LENGTH else name[: _MAX_LABEL_LENGTH - 1] + "…"
    coordinates = (
        round(radius_fraction * (radius + distance) * component)
        for distance in (0, _LABEL_DISTANCE)
        for radius, component in ((_RADIUS_X, x), (_RADIUS_Y, y))
    )
    anchor = "middle" if abs(x) < 0.1 else "start" if x > 0 else "end"
    node_x, node_y, label_x, label_y = coordinates
    return Node(protein, label, node_x, node_y, label_x, label_y, anchor)


def _create_spoke(center: Node, node: Node, record: Record) -> Line:
    stance = next(stance for stance in Stance if record[f"{stance}_papers"])
    is_accepted = stance is Stance.SUPPORTING and bool(record["accepted_papers"])
    width = round(1.5 + math.log2(len(record[f"{stance}_papers"])), 1)
    return Line(center, node, width, "accepted" if is_accepted else stance.value)


def select_partners(records: Sequence[Record]) -> dict[str, Record]:
    """Return the first `find_partners` record of each of the best partners, by partner key."""
    center_keys = {record["protein"]["key"] for record in records}
    records_by_key: dict[str, Record] = {}
    for record in records:
        if record["partner"]["key"] not in center_keys and len(records_by_key) < MAX_PARTNERS:
            records_by_key.setdefault(record["partner"]["key"], record)
    return records_by_key


def build_layout(
    center_name: str, records_by_key: dict[str, Record], linked_keys: Iterable[tuple[str, str]]
) -> NetworkLayout:
    """`linked_keys` are pairs of partners that interact with each other."""
    center = _create_node(Protein("", center_name, None, None), 0, radius_fraction=0)
    nodes = {
        key: _create_node(Protein(**record["partner"]), math.tau * index / len(records_by_key))
        for index, (key, record) in enumerate(records_by_key.items())
    }
    spokes = [_create_spoke(center, nodes[key], record) for key, record in records_by_key.items()]
    chords = [Line(nodes[first], nodes[second], 1, "chord") for first, second in linked_keys]
    return NetworkLayout(center, list(nodes.values()), spokes, chords)
