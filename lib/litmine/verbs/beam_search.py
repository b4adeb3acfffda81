"""Vulić et al.'s beam search over sets of context bags, as a pure function of the known scores."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

type BagSet = tuple[str, ...]
"""The names of context bags, in alphabetical order."""


class BeamStep(NamedTuple):
    """The removal of one bag from `parent`. `child` is expanded only if it scores higher."""

    parent: BagSet
    child: BagSet
    is_improvement: bool


class BeamState(NamedTuple):
    pool: BagSet | None
    """The bags whose individual scores reach the threshold, or None until all are scored."""
    steps: list[BeamStep]
    pending: list[BagSet]
    """The sets that must be scored before the search can continue. Empty when it is complete."""


def compute_beam_state(
    bags: Sequence[str], threshold: float, scores: Mapping[BagSet, float], width: int | None = None
) -> BeamState:
    """Replay the search as far as `scores` allows.

    Start from the bags that individually reach `threshold`, and remove one bag per level while
    the score improves. Only the `width` best improvements of a level are expanded, or all if None.
    """
    pending: list[BagSet] = [(bag,) for bag in bags if (bag,) not in scores]
    if pending:
        return BeamState(None, [], pending)
    pool = tuple(sorted(bag for bag in bags if scores[bag,] >= threshold))
    steps, parents = list[BeamStep](), [pool] if pool else []
    while parents:
        edges = [
            (parent, parent[:index] + parent[index + 1 :])
            for parent in parents
            for index in range(len(parent))
            if len(parent) > 1
        ]
        level = dict.fromkeys([*parents, *(child for _, child in edges)])
        if pending := [bag_set for bag_set in level if bag_set not in scores]:
            return BeamState(pool, steps, pending)
        level_steps = [
            BeamStep(parent, child, scores[child] > scores[parent]) for parent, child in edges
        ]
        steps += level_steps
        improvements = dict.fromkeys(step.child for step in level_steps if step.is_improvement)
        parents = sorted(improvements, key=lambda bag_set: -scores[bag_set])[:width]
    return BeamState(pool, steps, [])
