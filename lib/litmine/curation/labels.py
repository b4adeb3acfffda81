"""Human-readable labels for methods and evidence locations."""

from collections.abc import Iterable

from litmine.ledger.events import Record


def format_method(method: Record | None) -> str:
    """Return the name and the PSI-MI code, such as `pull down MI:0096`."""
    return " ".join(dict.fromkeys(filter(None, [method["name"], method["code"]]))) if method else ""


def format_methods(methods: Iterable[Record]) -> str:
    return "; ".join(map(format_method, methods))


def format_location(evidence: Record) -> str:
    """Return the section and the figure panels, such as `Results, Fig. 2A`."""
    heading = next(iter(evidence["section"] or ()), (evidence["kind"] or "").capitalize())
    return ", ".join(filter(None, [heading, *(f"Fig. {panel}" for panel in evidence["panels"])]))
