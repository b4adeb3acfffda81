"""A pipeline file's `[parameters]` table, and the substitution of `${name}` in its values."""

import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

_REFERENCE = re.compile(r"\$\{([\w-]+)\}")


class CommandLineString(str):
    """A value that starts with text from `--set`. As a path, it is relative to the caller."""

    __slots__ = ()


@dataclass(frozen=True)
class Parameters:
    values: Mapping[str, Any]

    @classmethod
    def from_assignments(cls, defaults: Mapping[str, Any], assignments: Sequence[str]) -> Self:
        """Return `defaults`, overridden by `assignments` of the form `name=value`."""
        values = dict(defaults)
        for assignment in assignments:
            name, separator, text = assignment.partition("=")
            if not separator or name not in defaults:
                raise ValueError(
                    f"--set {assignment} must have the form NAME=VALUE, where NAME is one of the "
                    f"file's parameters: {', '.join(defaults) or 'it has none'}"
                )
            values[name] = _parse_value(text, defaults[name])
        return cls(values)

    def substitute_table(self, table: Mapping[str, Any]) -> dict[str, Any]:
        """Substitute every value of `table`. Omit a key whose value is an empty parameter."""
        return {
            key: substituted
            for key, value in table.items()
            if (substituted := self._substitute_value(value)) != "" or value == ""
        }

    def _substitute_value(self, value: Any) -> Any:
        match value:
            case dict():
                return self.substitute_table(value)
            case list():
                items = map(self._substitute_value, value)
                return [
                    element
                    for item in items
                    for element in (item if isinstance(item, list) else [item])
                    if element != ""
                ]
            case str() if reference := _REFERENCE.fullmatch(value):
                return self._get_value(reference[1])
            case str():
                text = _REFERENCE.sub(lambda reference: str(self._get_value(reference[1])), value)
                prefix = _REFERENCE.match(value)
                is_overridden = prefix and isinstance(self.values[prefix[1]], CommandLineString)
                return CommandLineString(text) if is_overridden else text
        return value

    def _get_value(self, name: str) -> Any:
        if name not in self.values:
            raise ValueError(f"${{{name}}} is not in the file's [parameters]")
        return self.values[name]


def _parse_value(text: str, default: Any) -> Any:
    """Parse `text` as the type of `default`. The items of a list are separated by commas."""
    if isinstance(default, list):
        return [_parse_value(item, next(iter(default), "")) for item in text.split(",") if item]
    if isinstance(default, str) or not text:
        return CommandLineString(text)
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError as error:
        raise ValueError(f"--set got '{text}' for a parameter such as {default}") from error
