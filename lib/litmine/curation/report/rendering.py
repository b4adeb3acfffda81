"""The Jinja environment of the shared templates."""

from collections.abc import Callable
from functools import partial
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from litmine.curation.report import links
from litmine.curation.search.matches import format_pair_name
from litmine.entities.organisms import OrganismLexicon, get_organism_lexicon

TEMPLATE_LOADER = PackageLoader(__package__)
ENVIRONMENT_OPTIONS: dict[str, Any] = {
    "autoescape": True,
    "undefined": StrictUndefined,
    "trim_blocks": True,
    "lstrip_blocks": True,
}


def format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def format_species(organisms: OrganismLexicon, taxon: int | None) -> str:
    if not taxon:
        return ""
    return organisms.get_name(taxon) or f"taxon {taxon}"


def configure_environment(
    environment: Environment,
    get_pair_url: Callable[[dict[str, Any]], str],
    get_protein_url: Callable[[dict[str, Any]], str],
) -> None:
    """Add what the shared templates call. The two functions give a page's internal links."""
    environment.filters |= {
        "count_of": format_count,
        "pair_name": format_pair_name,
        "species": partial(format_species, get_organism_lexicon()),
        "thousands": "{:,}".format,
        "score": "{:.2f}".format,
    }
    environment.globals |= {
        "get_pair_url": get_pair_url,
        "get_protein_url": get_protein_url,
        "get_method_url": links.get_method_url,
        "get_protein_link": links.get_protein_link,
        "list_paper_links": links.list_paper_links,
    }
