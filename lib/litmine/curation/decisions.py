"""Build ledger events from mined papers and pairs. `decide` and the review server both use this."""

import getpass
import re
import unicodedata
from collections.abc import Mapping
from itertools import product
from typing import Any

from litmine.classifiers.method.ontology import load_interaction_types
from litmine.errors import InputError
from litmine.extraction.schema import ExclusionReason
from litmine.ledger.events import Action, Event, Record

PAPER_FIELDS = tuple("id pmid pmcid doi hash title journal year license retracted".split())
"""The fields of a mined paper that every event stores."""
_TYPE_BY_ANCESTOR_CODE = {"MI:0414": "modification", "MI:2286": "regulation"}
_VERSION_1_SEPARATORS = re.compile(r"[\W_]+")
_VERSION_1_GREEK_LETTERS = {
    code: unicodedata.name(chr(code)).split()[-1].lower() for code in range(0x3B1, 0x3CA)
}


def get_default_curator() -> str:
    """Return the login name."""
    try:
        return getpass.getuser()
    except OSError as error:  # a container's user may have no name
        raise InputError("This user has no login name. Pass --curator NAME.") from error


def get_general_type(code: str) -> str:
    """Return the `type` of a pair whose `type_term` has the PSI-MI code `code`."""
    ancestors = load_interaction_types().get_ancestors(code)
    types = (name for ancestor, name in _TYPE_BY_ANCESTOR_CODE.items() if ancestor in ancestors)
    return next(types, "binding")


def normalize_version_1_name(name: str) -> str:
    """Return `name` as a version 1 pair key has it. Stored keys depend on this: never change it."""
    return (
        _VERSION_1_SEPARATORS.sub("", name.casefold().translate(_VERSION_1_GREEK_LETTERS)) or name
    )


def format_version_1_pair_key(first_name: str, second_name: str) -> str:
    return "pair " + " ".join(sorted(map(normalize_version_1_name, (first_name, second_name))))


def format_pair_key(first_key: str, second_key: str) -> str:
    """Return the key of a pair within its paper. No spreadsheet reads it as a date or a number."""
    return " ".join(["pair", *sorted([first_key, second_key])])


def get_pair_keys(pair: Record) -> tuple[str, ...]:
    """Return the key of the mined `pair`, then the keys that version 1 could have given it."""
    key = format_pair_key(pair["a"]["key"], pair["b"]["key"])
    names = product(*([pair[side]["name"], *pair[side]["written"]] for side in "ab"))
    return key, *dict.fromkeys(format_version_1_pair_key(*both_names) for both_names in names)


def build_pair(a: Record, b: Record, sentence: str = "") -> Record:
    """Return a binding of the proteins `a` and `b` that no model predicted."""
    return {
        **dict.fromkeys(["score", "enzyme", "method"]),
        "a": a,
        "b": b,
        "type": "binding",
        "methods": [],
        "evidence": [build_evidence(sentence)] if sentence else [],
    }


def build_evidence(sentence: str, location: str = "") -> Record:
    """Return evidence for a typed `sentence`, which has no offsets."""
    return dict.fromkeys(["score", "a", "b", "kind", "method", "passage", "start", "caption"]) | {
        "text": sentence,
        "section": [location] if location else [],
        "panels": [],
    }


def _create_event(
    paper: Record, paper_fields: tuple[str, ...], action: str, curator: str, **fields: Any
) -> Event:
    return Event(
        action=Action(action),
        curator=curator,
        paper={name: paper[name] for name in paper_fields if paper.get(name) not in (None, "")},
        full_text=paper.get("full_text"),
        **fields,
    )


def create_paper_event(paper: Record, action: str, curator: str, **fields: Any) -> Event:
    """Return an event on `paper`. `fields` are those of `Event`, such as `note` and `resolves`.

    It stores the abstract, so that a triage model can be trained from the ledger alone.
    """
    return _create_event(paper, (*PAPER_FIELDS, "abstract"), action, curator, **fields)


def create_pair_event(
    paper: Record,
    pair: Record,
    action: str,
    curator: str,
    changes: Mapping[str, Any] | None = None,
    key: str | None = None,
    **fields: Any,
) -> Event:
    """Return an event on `pair`, a prediction, with the corrected field values `changes`.

    `key` replaces the key that is derived from `pair`. `fields` are those of `Event`.
    """
    prediction = {name: value for name, value in pair.items() if name != "novelty"}
    prediction.setdefault("negative", pair.get("reason") == ExclusionReason.NEGATED)
    changes = dict(changes or {})
    if "methods" in changes:
        changes["method"] = next(iter(changes["methods"]), None)
    if "type" in changes:
        changes.setdefault("type_term", None)
    keys = get_pair_keys(pair)
    return _create_event(
        paper,
        PAPER_FIELDS,
        action,
        curator,
        pair_keys=keys if key in (None, keys[0]) else (key,),
        interaction=prediction | changes,
        replaced_values={name: prediction.get(name) for name in changes},
        **fields,
    )


def create_added_pair_event(
    paper: Record,
    a: Record,
    b: Record,
    curator: str,
    changes: Mapping[str, Any] | None = None,
    sentence: str = "",
    **fields: Any,
) -> Event:
    """Return the acceptance of a pair that no model predicted."""
    pair = build_pair(a, b, sentence)
    return create_pair_event(paper, pair, Action.ACCEPT, curator, changes, is_added=True, **fields)


def create_undo_event(event: Event, curator: str, **fields: Any) -> Event:
    """Return an event that cancels `event`. Cancelling an undo restores its target."""
    return _create_event(
        event.paper,
        ("id", "pmcid", "doi"),
        Action.UNDO,
        curator,
        pair_keys=event.pair_keys,
        undoes=event.id,
        **fields,
    )
