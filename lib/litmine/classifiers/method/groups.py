"""Groups of PSI-MI detection methods, derived from psi-mi.obo or read from an edited table."""

from collections.abc import Iterator
from functools import cache
from typing import BinaryIO, NamedTuple

from litmine.classifiers.method.obo import parse_obo_terms
from litmine.classifiers.method.ontology import parse_mi_code
from litmine.errors import InputError
from litmine.sources.identifiers import parse_boolean_cell
from litmine.sources.streams import get_suffixes, read_text
from litmine.sources.table_reader import read_table
from litmine.sources.table_writer import write_delimited
from litmine.store.location import PathLike

_GROUP_DEPTH_BY_ROOT = {"MI:0001": 3, "MI:0002": 2}
"""The depth of a group below the root terms of interaction and participant detection methods."""
_COPRECIPITATION, _WESTERN_BLOT = "MI:0004", "MI:0113"
"""MI:0004 is affinity chromatography, the ancestor of coimmunoprecipitation and pull down."""


class DetectionMethod(NamedTuple):
    """The field names are column headers of the editable table."""

    name: str
    group: str
    coprecipitation: bool
    western_blot: bool


MethodGroups = dict[str, DetectionMethod]
"""Detection methods by PSI-MI code."""


def format_method_label(name: str, code: str) -> str:
    """Return the class label `name (code)`, or `name` if `code` is empty."""
    return f"{name} ({code})" if code else name


def read_method_groups(path: PathLike) -> MethodGroups:
    """Read an OBO ontology, or a table in the format that `write_method_groups` writes."""
    if get_suffixes(str(path))[0] == ".obo":
        groups = dict(_derive_groups(read_text(path)))
    else:
        groups, columns = {}, {name: (name,) for name in ("code", *DetectionMethod._fields)}
        for line_number, row in read_table(path, columns, ("code", "group")):
            try:
                if not (code := parse_mi_code(row["code"])) or not row["group"]:
                    raise ValueError("the row needs a 'code', such as MI:0019, and a 'group'")
                flags = (
                    bool(parse_boolean_cell(row[name])) for name in DetectionMethod._fields[2:]
                )
                groups[code] = DetectionMethod(row["name"], row["group"], *flags)
            except ValueError as error:
                raise InputError(f"{path}, line {line_number}: {error}.") from error
    if not groups:
        raise InputError(f"{path}: it has no PSI-MI detection methods.")
    return groups


def _derive_groups(obo_text: str) -> Iterator[tuple[str, DetectionMethod]]:
    """Yield `(code, method)` for each term below a root in `_GROUP_DEPTH_BY_ROOT`.

    The group is taken from the term's longest path to a root. The lowest codes break a tie.
    """
    terms = parse_obo_terms(obo_text).values()
    names = {term.code: term.name for term in terms}
    parents = {term.code: term.parents for term in terms}

    @cache
    def find_root_paths(code: str) -> list[tuple[str, ...]]:
        parent_paths = [
            path for parent in parents.get(code, ()) for path in find_root_paths(parent)
        ]
        return (
            [(code,)] if code in _GROUP_DEPTH_BY_ROOT else [(*path, code) for path in parent_paths]
        )

    try:
        paths_by_code = {code: paths for code in sorted(names) if (paths := find_root_paths(code))}
    except RecursionError as error:
        raise InputError("The ontology has an is_a cycle: a term is its own ancestor.") from error
    for code, paths in paths_by_code.items():
        longest_path = min(paths, key=lambda path: (-len(path), path))
        group = longest_path[: _GROUP_DEPTH_BY_ROOT[longest_path[0]] + 1][-1]
        ancestors = {ancestor for path in paths for ancestor in path}
        flags = _COPRECIPITATION in ancestors, _WESTERN_BLOT in ancestors
        yield (
            code,
            DetectionMethod(names[code], format_method_label(names.get(group, ""), group), *flags),
        )


def write_method_groups(groups: MethodGroups, sink: BinaryIO) -> None:
    rows = (
        [code, *method[:2], *("yes" if flag else "no" for flag in method[2:])]
        for code, method in groups.items()
    )
    write_delimited(["code", *DetectionMethod._fields], rows, sink, "\t")
