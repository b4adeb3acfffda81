"""The form that corrects or adds a pair: its choices, and the changes that it submits."""

from collections.abc import Iterable
from typing import NamedTuple

from werkzeug.datastructures import MultiDict

from litmine.classifiers.method.ontology import load_detection_methods, load_interaction_types
from litmine.classifiers.ppi.relation_types import RelationType
from litmine.curation.decisions import get_general_type
from litmine.curation.proteins import build_protein, parse_taxon, resolve_protein
from litmine.curation.report.rendering import format_species
from litmine.entities.gene_dictionary import GeneDictionary
from litmine.entities.gene_entry import GeneEntry, normalize_identifier
from litmine.entities.protein_record import build_entry_record
from litmine.errors import InputError
from litmine.ledger.events import Record

KEEP, UNLINKED, AS_TYPED = "keep", "unlinked", "typed"
"""The values of a protein choice, other than the key of a dictionary entry."""
_MAX_CHOICES = 15


class Choice(NamedTuple):
    value: str
    label: str


def parse_species(dictionary: GeneDictionary, text: str) -> int | None:
    """Return the taxon for a name, a taxon id, or `format_species`' label of an unnamed taxon."""
    try:
        return parse_taxon(dictionary, text.strip().removeprefix("taxon "))
    except ValueError as error:
        raise InputError(f"{error}.") from error


def _build_entry_choices(dictionary: GeneDictionary, entries: Iterable[GeneEntry]) -> list[Choice]:
    def format_entry(entry: GeneEntry) -> str:
        species = format_species(dictionary.organisms, entry.taxon) or entry.type.value
        return " · ".join(filter(None, [entry.symbol, species, entry.uniprot, entry.full_name]))

    return [Choice(entry.key, format_entry(entry)) for entry in entries]


def list_protein_choices(dictionary: GeneDictionary, name: str, taxon: int | None) -> list[Choice]:
    """Return the choices for a typed `name`. The first, the default, is no partial match."""
    if not (name := name.strip()):
        return []
    exact_entries = dictionary.find_entries(name, taxon)[:_MAX_CHOICES]
    other_entries = dictionary.search_prefix(name, _MAX_CHOICES, taxon)[len(exact_entries) :]
    choices = _build_entry_choices(dictionary, exact_entries)
    identifier = normalize_identifier(name)
    is_isoform = "-" in name and identifier and identifier.startswith("uniprotkb:")
    if identifier and (is_isoform or not exact_entries):
        choices.insert(0, Choice(AS_TYPED, f"{name}, as an identifier"))
    choices.append(Choice(UNLINKED, f"{name}, without an identifier"))
    return choices + _build_entry_choices(dictionary, other_entries)


def list_current_choices(dictionary: GeneDictionary, protein: Record) -> list[Choice]:
    """Return `protein`, its linking candidates, and the other meanings of its name."""
    species = format_species(dictionary.organisms, protein["taxon"])
    label = " · ".join(filter(None, [protein["name"], species, protein["id"] or "no identifier"]))
    gene_ids = (candidate["gene_id"] or "" for candidate in protein.get("candidates") or ())
    entries = [
        *filter(None, map(dictionary.get_entry, gene_ids)),
        *dictionary.find_entries(next(iter(protein["written"]), protein["name"])),
    ]
    others = {entry.key: entry for entry in entries if entry.key != protein["key"]}
    choices = _build_entry_choices(dictionary, list(others.values())[:_MAX_CHOICES])
    return [Choice(KEEP, f"{label} (unchanged)"), *choices]


def list_method_choices(query: str) -> list[Choice]:
    terms = load_detection_methods().search_terms(query, _MAX_CHOICES) if query.strip() else []
    return [Choice(term.code, f"{term.name} · {term.code}") for term in terms]


def list_type_choices() -> list[Choice]:
    terms = sorted(load_interaction_types().terms.values(), key=lambda term: term.name.lower())
    return [
        *(Choice(name.value, name.value) for name in RelationType),
        *(Choice(term.code, f"{term.name} · {term.code}") for term in terms),
    ]


def get_type_value(pair: Record) -> str:
    """Return the value of `pair`'s type among `list_type_choices`, or `""` if it has no type."""
    return (pair.get("type_term") or {}).get("code") or pair["type"] or ""


def parse_protein(
    dictionary: GeneDictionary, form: MultiDict[str, str], side: str
) -> Record | None:
    """Return the protein that `form` selects for `side`, or None if it keeps the current one."""
    choice, name = form.get(f"{side}_choice", ""), form.get(f"{side}_name", "").strip()
    if choice == KEEP:
        return None
    if not (name and choice):
        raise InputError(f"Protein {side.upper()} needs a name or an identifier.")
    taxon = parse_species(dictionary, form.get(f"{side}_species", ""))
    if choice == UNLINKED:
        return build_protein(name, None, taxon)
    if choice == AS_TYPED and normalize_identifier(name):
        return resolve_protein(dictionary, "", name, taxon)
    if entry := dictionary.get_entry(choice):
        return build_entry_record(entry)
    raise InputError(f"The dictionary has no entry '{choice[:40]}'. Select a match from the list.")


def parse_changes(dictionary: GeneDictionary, form: MultiDict[str, str], pair: Record) -> Record:
    """Return the fields of `pair` to which `form` gives another value."""
    changes: Record = {}
    for side in "ab":
        protein = parse_protein(dictionary, form, side)
        if protein and any(
            protein[name] != pair[side].get(name) for name in ("key", "id", "taxon")
        ):
            changes[side] = protein | {"written": pair[side]["written"]}
    if (type_value := form.get("type", "")) != get_type_value(pair):
        changes |= _parse_type(type_value)
    if (enzyme := form.get("enzyme") or None) not in (None, "a", "b"):
        raise InputError(f"The enzyme '{enzyme[:40]}' is not 'a' or 'b'.")
    if enzyme != pair["enzyme"]:
        changes["enzyme"] = enzyme
    if (pair | changes)["type"] != RelationType.MODIFICATION and enzyme:
        if "enzyme" in changes:
            raise InputError("Only a modification has an enzyme. Change the type too.")
        changes["enzyme"] = None
    if (methods := _parse_methods(form.getlist("method"), pair["methods"])) != pair["methods"]:
        changes["methods"] = methods
    if ("negative" in form) != bool(pair.get("negative")):
        changes["negative"] = "negative" in form
    return changes


def _parse_type(value: str) -> Record:
    if value in RelationType:
        return {"type": value, "type_term": None}
    if term := load_interaction_types().terms.get(value):
        return {
            "type": get_general_type(term.code),
            "type_term": {"name": term.name, "code": term.code},
        }
    raise InputError(f"'{value[:40]}' is not a PSI-MI interaction type.")


def _parse_methods(values: Iterable[str], current_methods: list[Record]) -> list[Record]:
    methods_by_value = {method["code"] or method["name"]: method for method in current_methods}
    methods = []
    for value in dict.fromkeys(values):
        if value in methods_by_value:
            methods.append(methods_by_value[value])
        elif term := load_detection_methods().terms.get(value):
            methods.append({"name": term.name, "code": term.code, "score": None})
        else:
            raise InputError(f"'{value[:40]}' is not a PSI-MI detection method.")
    return methods
