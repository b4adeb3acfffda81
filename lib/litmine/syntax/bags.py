"""The mapping from dependency labels to context bags. bags.tsv documents the default mapping."""

import re
from importlib.resources import files
from typing import NamedTuple

from litmine.errors import InputError
from litmine.sources.table_reader import read_table
from litmine.store.location import PathLike

DEFAULT_BAGS_PATH = str(files("litmine.syntax") / "bags.tsv")
DROPPED_BAG, WINDOW_BAG = "-", "window"
ROLES = ("", "preposition", "object", "case", "conjunct", "coordinator")
_VALID_NAME = re.compile(r"-|[a-z][a-z0-9]*")


class LabelRule(NamedTuple):
    bag: str
    relation: str
    role: str


LabelRules = dict[str, LabelRule]


def read_label_rules(path: PathLike) -> LabelRules:
    rules = {}
    columns = {name: (name,) for name in ("label", *LabelRule._fields)}
    for line_number, row in read_table(path, columns, required=("label", "bag")):
        bag, relation, role = (row[name].lower() for name in LabelRule._fields)
        rule = LabelRule(bag, relation or bag, role)
        if not all(map(_VALID_NAME.fullmatch, rule[:2])) or bag == WINDOW_BAG or role not in ROLES:
            raise InputError(
                f"{path}, line {line_number}: 'bag' and 'relation' must be '{DROPPED_BAG}' or an "
                f"alphanumeric name, 'bag' must not be '{WINDOW_BAG}', and 'role' must be blank or "
                f"one of {', '.join(ROLES[1:])}."
            )
        rules[row["label"].lower()] = rule
    return rules


def get_label_rule(label: str, rules: LabelRules) -> LabelRule | None:
    """Return the rule for `label`, falling back from a subtype such as `obl:tmod` to `obl`."""
    return rules.get(label.lower()) or rules.get(label.lower().partition(":")[0])
