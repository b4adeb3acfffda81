"""Writing the workbook in which an expert reviews a lexicon, and reading back the decisions."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, BinaryIO, NamedTuple

import pyarrow as pa

from litmine.errors import InputError
from litmine.sources.table_reader import normalize_cell, read_table
from litmine.sources.table_writer import Sheet, SheetColumn, build_sheet_columns, write_workbook
from litmine.store.artifact import Artifact
from litmine.store.location import PathLike
from litmine.verbs.classes import CONFIRMED_STATUSES, VerbClass, VerbClasses

DECISIONS = {
    "accept": "The verb belongs in the proposed class.",
    "reassign": "It belongs in another class: put that class's index under 'to class'.",
    "new subclass": "It starts a subclass of the proposed class, or of 'to class'. Name it too.",
    "new class": "It starts a class of its own. Give 'new name'. Verbs with one name go together.",
    "discard": "It fits no class, or is a mistake.",
}
_COLUMNS = {
    name: (name,) for name in ("verb", "proposed class", "decision", "to class", "new name")
}


class VerbReview(NamedTuple):
    proposed_class: str
    decision: str
    final_class: str | None
    """The verb's class id after the review, or None if the verb is discarded."""


def write_review(lexicon: Artifact, sink: BinaryIO) -> None:
    verbs, frames = lexicon.table("verbs").to_pylist(), lexicon.table("frames").to_pylist()
    classes, frames_by_verb = VerbClasses(), dict[str, list[str]]()
    for row in (row for row in verbs if row["status"] in CONFIRMED_STATUSES):
        classes.setdefault(row["class"], VerbClass(row["class_name"])).seeds.append(row["verb"])
    for row in frames:
        frames_by_verb.setdefault(row["verb"], []).append(row["frame"])
    review_sheet = Sheet(
        "Review",
        [
            *build_sheet_columns({"verb": 20, "proposed class": 15, "class name": 24}),
            SheetColumn("decision", 14, editable=True, choices=list(DECISIONS)),
            *(
                SheetColumn("to class", 10, editable=True),
                SheetColumn("new name", 18, editable=True),
            ),
            *build_sheet_columns(
                {"members": 50, "distance": 10, "margin": 9, "runner-up": 28, "frames": 45}
            ),
        ],
        [
            [
                *(row["verb"], row["class"], row["class_name"], None, None, None),
                ", ".join(classes[row["class"]].seeds),
                *(round(row[name], 3) for name in ("distance", "margin")),
                f"{row['runner_up']} {classes[row['runner_up']].name}",
                ", ".join(frames_by_verb.get(row["verb"], [])[:3]),
            ]
            for row in verbs
            if row["status"] == "proposed"
        ],
    )
    classes_sheet = Sheet(
        "Classes",
        build_sheet_columns({"class": 10, "name": 28, "members": 120}),
        [
            [class_id, verb_class.name, ", ".join(verb_class.seeds)]
            for class_id, verb_class in classes.items()
        ],
    )
    examples_sheet = Sheet(
        "Examples",
        build_sheet_columns({"verb": 20, "frame": 24, "count": 8, "sentence": 130, "paper": 14}),
        [
            [row["verb"], row["frame"], row["count"], example["text"], example["document"]]
            for row in frames
            for example in row["examples"]
        ],
    )
    meanings = [*DECISIONS.items(), ("(blank)", "Not reviewed. The verb stays a proposal.")]
    guide_sheet = Sheet("Guide", build_sheet_columns({"choice": 14, "meaning": 110}), meanings)
    write_workbook([review_sheet, classes_sheet, examples_sheet, guide_sheet], sink)


def read_review(path: PathLike, classes: VerbClasses) -> dict[str, VerbReview]:
    """Return the review of each decided verb. Add the classes that it creates to `classes`."""
    reviews, new_class_ids = dict[str, VerbReview](), dict[tuple[str, str], str]()
    for line_number, row in read_table(path, _COLUMNS, ("verb", "proposed class", "decision")):
        decision, verb = normalize_cell(row["decision"]), row["verb"].lower()
        if not (decision or row["to class"] or row["new name"]):
            continue
        try:
            if not verb or decision not in DECISIONS:
                raise ValueError(
                    f"expected a verb and one of these decisions: {', '.join(DECISIONS)}"
                )
            review = VerbReview(
                row["proposed class"],
                decision,
                _resolve_class(decision, row, classes, new_class_ids),
            )
            if reviews.setdefault(verb, review) != review:
                raise ValueError(f"an earlier row has a different decision for '{verb}'")
        except ValueError as error:
            raise InputError(f"{path}, line {line_number}: {error}.") from error
    return reviews


def _resolve_class(
    decision: str,
    row: Mapping[str, str],
    classes: VerbClasses,
    new_class_ids: dict[tuple[str, str], str],
) -> str | None:
    """Return the class id that `decision` assigns, creating a new class in `classes` if needed."""
    proposed, target, name = row["proposed class"], row["to class"], row["new name"]
    if decision in ("accept", "discard") and (name or target not in ("", proposed)):
        raise ValueError(f"'{decision}' contradicts the value under 'to class' or 'new name'")
    if decision == "discard":
        return None
    if decision == "reassign" and target in ("", proposed):
        raise ValueError("'reassign' needs the index of another class under 'to class'")
    parent = "" if decision == "new class" else target or proposed
    if decision != "new class" and parent not in classes:
        raise ValueError(f"there is no class '{parent}'")
    if not decision.startswith("new"):
        return parent
    if not name:
        raise ValueError(f"'{decision}' needs a name under 'new name'")
    if (key := (parent, normalize_cell(name))) not in new_class_ids:
        new_class_ids[key] = _allocate_class_id(parent, classes)
        classes[new_class_ids[key]] = VerbClass(name)
    return new_class_ids[key]


def _allocate_class_id(parent: str, classes: VerbClasses) -> str:
    """Return the next unused id: 2.3.1 under `parent` 2.3.0, or 17.0.0 after 16.0.0 if empty."""
    prefix = parent.removesuffix(".0").removesuffix(".0") + "." if parent else ""
    components = (
        class_id.removeprefix(prefix).split(".")[0]
        for class_id in classes
        if class_id.startswith(prefix)
    )
    highest = max((int(component) for component in components if component.isdecimal()), default=0)
    parts = f"{prefix}{1 + highest}".split(".")
    depth = min(class_id.count(".") + 1 for class_id in classes)
    return ".".join(parts + ["0"] * (depth - len(parts)))


def build_validation_table(reviews: Sequence[VerbReview], classes: VerbClasses) -> pa.Table:
    """Return Table 4 of Chiu et al.: per class, the reviewed candidates accepted as proposed."""
    reviewed_counts = Counter(review.proposed_class for review in reviews)
    correct_counts = Counter(
        review.proposed_class for review in reviews if review.decision == "accept"
    )

    def build_row(class_id: str, name: str, correct_count: int, total: int) -> dict[str, Any]:
        rates = {
            "percent_correct": round(100 * correct_count / total, 1),
            "incorrect": total - correct_count,
        }
        counts = {"class": class_id, "name": name, "candidates": total, "correct": correct_count}
        return counts | rates | {"percent_incorrect": round(100 * (1 - correct_count / total), 1)}

    rows = [
        build_row(class_id, verb_class.name, correct_counts[class_id], reviewed_counts[class_id])
        for class_id, verb_class in classes.items()
        if reviewed_counts[class_id]
    ]
    return pa.Table.from_pylist(
        [*rows, build_row("Total", "", correct_counts.total(), reviewed_counts.total())]
    )
