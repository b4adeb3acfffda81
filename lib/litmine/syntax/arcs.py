"""Collapsed arcs: `bind -prep-> to -pobj-> DNA` becomes `bind -prep_to-> DNA`."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from litmine.syntax.bags import DROPPED_BAG, LabelRule, LabelRules, get_label_rule
from litmine.syntax.parsed import encode_lowercase_words
from litmine.syntax.trees import ROOT, Trees

_UNKNOWN_LABEL_RULE = LabelRule(DROPPED_BAG, DROPPED_BAG, "")


class CollapsedArcs(NamedTuple):
    heads: np.ndarray
    """The token index of each arc's head. `dependents` has those of the dependents."""
    dependents: np.ndarray
    relations: np.ndarray
    """Each arc's index into `names` and `bags`."""
    relation_names: list[str]
    bags: list[str]
    dropped_counts: dict[str, int]
    """The number of dropped arcs, by reason."""


def collapse_arcs(trees: Trees, rules: LabelRules) -> CollapsedArcs:
    """Return the arcs between words, with prepositions and coordinators merged into relations.

    A marker is the preposition or coordinator whose word is appended to the relation name.
    """
    label_ids, label_names = trees.get_encoded_column("label")
    matched_rules = [get_label_rule(name, rules) for name in label_names.to_pylist()]
    label_rules = [rule or _UNKNOWN_LABEL_RULE for rule in matched_rules]
    words, word_ids, is_word = encode_lowercase_words(trees, "word")
    tokens, heads = np.arange(len(label_ids), dtype=np.int32), trees.heads.astype(np.int32)
    rule_ids, has_head, markers = (
        label_ids.astype(np.int32),
        heads != ROOT,
        np.full_like(tokens, -1),
    )

    def has_role(role: str) -> np.ndarray:
        return np.asarray(
            np.array([rule.role == role for rule in label_rules], bool)[label_ids] & has_head
        )

    def get_token_mask(rule_mask: list[bool]) -> np.ndarray:
        return np.asarray(np.array(rule_mask, bool)[rule_ids])

    # Attach a preposition's object to the preposition's head. In `in A and in B`, attach A and B.
    is_preposition, parents = has_role("preposition"), trees.heads
    coordinated = tokens[has_role("conjunct") & is_preposition[parents]]
    coordinated = np.intersect1d(coordinated, parents[has_role("object")])
    governors = np.where(is_preposition, tokens, -1)
    governors[coordinated] = parents[coordinated]
    objects = tokens[has_role("object") & (governors[parents] >= 0)]
    object_governors = governors[parents[objects]]
    heads[objects] = parents[object_governors]
    # The agent of a passive uses its preposition's rule, and has no marker word.
    is_agent = np.array([rule.bag != "prep" for rule in label_rules], bool)[
        label_ids[object_governors]
    ]
    rule_ids[objects[is_agent]] = label_ids[object_governors[is_agent]]
    markers[objects[~is_agent]] = parents[objects[~is_agent]]
    is_collapsed = is_preposition | has_role("case")
    is_collapsed[coordinated] = True

    cases = tokens[has_role("case") & (tokens < parents)]
    cases = cases[
        ~get_token_mask([rule.bag in ("subj", "conj") for rule in label_rules])[parents[cases]]
    ]
    rule_ids[parents[cases]], markers[parents[cases]] = label_ids[cases], cases

    # A coordinator depends on the following conjunct (UD) or on the preceding one (Stanford).
    coordinators, conjuncts = tokens[has_role("coordinator")], tokens[has_role("conjunct")]
    leading, trailing = np.full_like(tokens, -1), np.full_like(tokens, -1)
    precedes_head = coordinators < parents[coordinators]
    leading[parents[coordinators[precedes_head]]] = coordinators[precedes_head]
    trailing[parents[coordinators[~precedes_head]]] = coordinators[~precedes_head]
    markers[conjuncts] = np.maximum(leading[conjuncts], trailing[parents[conjuncts]])

    is_unknown = get_token_mask([rule is None for rule in matched_rules]) & has_head
    is_informative = (
        get_token_mask([rule.bag != DROPPED_BAG for rule in label_rules]) & has_head & ~is_collapsed
    )
    dependents = tokens[is_informative & is_word & is_word[heads]]
    marker_words = np.where(
        (markers[dependents] >= 0) & is_word[markers[dependents]],
        word_ids[markers[dependents]] + 1,
        0,
    )
    keys = pa.array(
        rule_ids[dependents] * np.int64(len(words) + 1) + marker_words
    ).dictionary_encode()
    relation_keys = [
        (
            label_rules[rule_id].relation + (f"_{words[marker - 1].as_py()}" if marker else ""),
            label_rules[rule_id].bag,
        )
        for rule_id, marker in (divmod(key, len(words) + 1) for key in keys.dictionary.to_pylist())
    ]
    relation_ids = {relation: index for index, relation in enumerate(dict.fromkeys(relation_keys))}
    key_to_relation = np.array([relation_ids[relation] for relation in relation_keys], np.int64)
    dropped = {
        "punctuation": int(
            (has_head & ~is_word).sum() + (is_informative & is_word & ~is_word[heads]).sum()
        ),
        "unknown_label": int((is_unknown & is_word).sum()),
        "uninformative": int(
            (has_head & is_word & ~is_informative & ~is_collapsed & ~is_unknown).sum()
        ),
    }
    relations = key_to_relation[keys.indices.to_numpy()]
    return CollapsedArcs(
        heads[dependents],
        dependents,
        relations,
        [name for name, _ in relation_ids],
        [bag for _, bag in relation_ids],
        dropped,
    )
