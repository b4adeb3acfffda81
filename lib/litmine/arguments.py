"""Normalization of the Python API's arguments that take one item or several."""

import os
from collections.abc import Iterable
from typing import Any

from litmine.errors import InputError

type OneOrMany[T] = T | Iterable[T]


def to_list(items: OneOrMany[Any]) -> list[Any]:
    """Return `items` as a list. A string or a path is one item, not a sequence of characters."""
    if isinstance(items, Iterable) and not isinstance(items, str | bytes | os.PathLike):
        return list(items)
    return [items]


def to_nonempty_list(items: OneOrMany[Any], parameter_name: str) -> list[Any]:
    """Return `to_list(items)`, or raise `InputError` if it is empty."""
    if not (item_list := to_list(items)):
        raise InputError(f"`{parameter_name}` is empty. Pass at least one path.")
    return item_list
