"""Reading seed classes and candidate verbs from BioVerbNet spreadsheets or plain tables."""

import re
from dataclasses import dataclass, field

from litmine.errors import InputError
from litmine.sources.table_reader import NumberedRows, TableRecord, extract_records, read_sheets
from litmine.store.artifact import Artifact
from litmine.store.location import PathLike

CONFIRMED_STATUSES = ("seed", "accepted", "reassigned")
"""The statuses of the lexicon verbs that become seeds in the next iteration."""
_COLUMNS = {
    "class": ("class index", "index", "class", "class id", "verb class", "label", "class name"),
    "name": ("sub-class name", "subclass name", "subclass", "name", "class name"),
    "verbs": (
        "example verbs",
        "verb",
        "verbs",
        "members",
        "seeds",
        "seed verbs",
        "new members",
        "lemma",
    ),
    "candidates": ("new candidates", "candidates", "candidate", "word", "words"),
    "status": ("status",),
}
_RATING = re.compile(r"[-+]?[\d.,]+")
_VERB = re.compile(r"[^\W\d_][\w'-]*(?: (?:up|down|in|out|on|off|over|away)(?![\w'-]))?")
"""A verb with an optional particle, so that `knock down` is not split at its space."""


@dataclass
class VerbClass:
    name: str
    seeds: list[str] = field(default_factory=list)


VerbClasses = dict[str, VerbClass]
"""Verb classes by class id, such as `2.2.1`."""


def _split_verbs(cell: str) -> list[str]:
    return _VERB.findall(cell.lower())


def _read_first_sheet(path: PathLike) -> NumberedRows:
    sheets = read_sheets(path, _COLUMNS)
    rows = [
        (line_number, cells) for line_number, cells in sheets[0] if not cells[0].startswith("#")
    ]
    return [
        (line_number, [cell.removeprefix("'") for cell in cells]) for line_number, cells in rows
    ]


def _read_class_records(path: PathLike) -> list[TableRecord]:
    if lexicon := Artifact.open_if_exists(path):
        rows = Artifact.open(lexicon, "lexicon").table("verbs").to_pylist()
        renamed = (row | {"name": row["class_name"], "verbs": row["verb"]} for row in rows)
        return [TableRecord(line_number, row) for line_number, row in enumerate(renamed, 1)]
    if (
        table_records := extract_records(_read_first_sheet(path), _COLUMNS, ("class", "verbs"))
    ) is None:
        raise InputError(
            f"{path}: a table of verb classes needs a header row with the columns 'class' and "
            "'verb' (or 'verbs', for several in a cell)."
        )
    return table_records


def read_classes(path: PathLike) -> tuple[VerbClasses, list[str]]:
    """Return the seed classes and the discarded verbs.

    `path` is a table of classes, a lexicon artifact or its TSV export. Of a lexicon's verbs, only
    the confirmed ones are seeds.
    """
    classes, class_by_verb, class_id, discarded = VerbClasses(), dict[str, str](), "", []
    for line_number, row in _read_class_records(path):
        if row["status"].lower() == "discarded":
            discarded.append(row["verbs"])
        verbs = (
            _split_verbs(row["verbs"]) if row["status"].lower() in ("", *CONFIRMED_STATUSES) else []
        )
        class_id = row["class"] or class_id  # a class may be named only on its first row
        for verb in verbs:
            if not class_id:
                raise InputError(f"{path}, line {line_number}: '{verb}' has no class.")
            if class_by_verb.setdefault(verb, class_id) != class_id:
                raise InputError(
                    f"{path}, line {line_number}: '{verb}' is in both {class_by_verb[verb]} and "
                    f"{class_id}. List each verb in one class only."
                )
            verb_class = classes.setdefault(class_id, VerbClass(row["name"] or class_id))
            verb_class.seeds += [verb] * (verb not in verb_class.seeds)
    if len(classes) < 2:
        raise InputError(f"{path}: expected at least two classes with verbs, found {len(classes)}.")
    return classes, discarded


def read_candidates(path: PathLike) -> dict[str, str]:
    """Return each candidate verb's class id, or `""` if the table gives none.

    Without a header, every word is a candidate, so word lists and rated word pairs are both valid.
    """
    rows = _read_first_sheet(path)
    for column in ("candidates", "verbs"):
        if (table_records := extract_records(rows, _COLUMNS, [column])) is not None:
            verbs = {
                verb: record.cells["class"]
                for record in table_records
                for verb in _split_verbs(record.cells[column])
            }
            break
    else:
        rated_rows = [cells for _, cells in rows if _RATING.fullmatch(cells[-1])]
        verb_rows = rated_rows if len(rated_rows) > len(rows) / 2 else [cells for _, cells in rows]
        verbs = {verb: "" for cells in verb_rows for verb in _split_verbs(" ".join(cells))}
    if not verbs:
        raise InputError(f"{path}: the file lists no verbs.")
    return verbs
