"""Expansion of a stage with a `matrix` into one stage per combination of values."""

import math
from collections.abc import Mapping
from itertools import product
from typing import Any

_MAX_COMBINATIONS = 1000


def expand_matrix(name: str, table: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """Return the stages of `table` by name: `name`, followed by one label per matrix axis."""
    values = {"command": name, **table}
    matrix = values.pop("matrix", {})
    if not isinstance(matrix, dict):
        raise ValueError("matrix must be a table, as in matrix.dim = [100, 300]")
    axes = [_parse_axis(key, axis) for key, axis in matrix.items()]
    if (combination_count := math.prod(map(len, axes))) > _MAX_COMBINATIONS:
        raise ValueError(
            f"matrix has {combination_count:,} combinations, and the limit is {_MAX_COMBINATIONS:,}"
        )
    return {
        "-".join([name, *(label for label, _ in combination)]): values
        | {key: value for _, settings in combination for key, value in settings.items()}
        for combination in product(*(axis.items() for axis in axes))
    }


def _parse_axis(key: str, axis: Any) -> dict[str, dict[str, Any]]:
    """Return the settings of each label of `axis`.

    A list's values label themselves. A table maps each label to a value of `key`, or to a table
    of several settings.
    """
    if not axis or not isinstance(axis, list | dict):
        raise ValueError(f"matrix.{key} must be a non-empty list or table")
    labelled = axis if isinstance(axis, dict) else {str(value): value for value in axis}
    return {
        label: value if isinstance(value, dict) else {key: value}
        for label, value in labelled.items()
    }
