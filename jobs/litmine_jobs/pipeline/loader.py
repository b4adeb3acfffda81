"""Load a TOML file as a `Pipeline`, with every path resolved to an absolute path or URI."""

import os
import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from pydantic import ValidationError

from litmine.errors import InputError
from litmine.settings import format_validation_error
from litmine.sources.streams import read_text
from litmine.store.artifact import STARTER_PREFIX
from litmine.store.location import Location
from litmine_jobs.cluster_settings import ClusterAddresses
from litmine_jobs.commands import COMMANDS
from litmine_jobs.pipeline.matrix import expand_matrix
from litmine_jobs.pipeline.parameters import CommandLineString, Parameters
from litmine_jobs.pipeline.runner import Pipeline, Stage

_PATH_KEYS = {
    *"accepted artifact benchmark candidates classes corpus data encoder exclude groups".split(),
    *"inputs known labels mentions mesh_tree model papers parsed parser proteins results".split(),
    *"review source test vectors workbooks".split(),
}
_NAME_OR_PATH_KEYS = {"encoder", "parser", "vectors"}
"""Keys whose value may be a name, such as a spaCy pipeline's. An existing path takes precedence."""
_STAGE_PREFIX = "stage:"
_NAME_PATTERN = re.compile(r"\w[\w.-]*")
_HUB_NAME_PATTERN = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?")


class _PipelineHeader(ClusterAddresses):
    out: str | None = None


def read_pipeline(
    file: str,
    out: str | None = None,
    overrides: Mapping[str, Mapping[str, Any]] | None = None,
    assignments: Sequence[str] = (),
) -> Pipeline:
    """Parse the TOML `file` and validate every stage.

    `out` overrides the file's output root. `overrides` maps a table name to settings that replace
    those in the file. `assignments` set the file's parameters, as `name=value`.
    """
    location = Location.from_path(file)
    base_directory = Location(location.uri.rpartition("/")[0])
    try:
        content = tomllib.loads(read_text(location))
    except ValueError as error:  # tomllib raises the base class for an overlong integer
        raise InputError(f"{file}: the file is not valid TOML ({error}).") from error
    tables = {name: table for name, table in content.items() if isinstance(table, dict)}
    with _report_errors(file):
        header_values = {name: value for name, value in content.items() if name not in tables}
        parameters = Parameters.from_assignments(tables.pop("parameters", {}), assignments)
        header = _PipelineHeader.model_validate(parameters.substitute_table(header_values))
    if not tables:
        raise InputError(f"{file}: the file has no stages. A stage is a table, such as [corpus].")
    default_out = f"runs/{location.name.removesuffix('.toml')}"
    output_root = Location.from_path(
        out or (_resolve_path(header.out, base_directory) if header.out else default_out)
    )

    stages: dict[str, Stage] = {}
    for table_name, table in tables.items():
        with _report_errors(f"{file}, [{table_name}]"):
            table_values = parameters.substitute_table(table) | {
                **(overrides or {}).get(table_name, {})
            }
            for name, values in expand_matrix(table_name, table_values).items():
                resolver = _StagePathResolver(base_directory, output_root, stages)
                stages[name] = _build_stage(name, table_name, values, resolver)
                stages[name].bind_command(header)
    return Pipeline(file=file, stages=stages, **header.model_dump(exclude={"out"}))


@contextmanager
def _report_errors(context: str) -> Iterator[None]:
    """Raise a `ValueError` of the block as an `InputError` that starts with `context`."""
    try:
        yield
    except ValueError as error:
        cause = format_validation_error(error) if isinstance(error, ValidationError) else error
        raise InputError(f"{context}: {cause}.") from error


def _resolve_path(path: str, base_directory: Location) -> str:
    is_complete = (
        "://" in path
        or os.path.isabs(path)
        or path.startswith("~")
        or isinstance(path, CommandLineString)
    )
    return Location.from_path(path if is_complete else f"{base_directory}/{path}").uri


@dataclass(frozen=True)
class _StagePathResolver:
    """Resolves the paths of one stage, and records the stages and other paths that it reads."""

    base_directory: Location
    output_root: Location
    earlier_stages: Mapping[str, Stage]
    dependencies: list[str] = field(default_factory=list)
    external_paths: list[str] = field(default_factory=list)

    def resolve_value(self, key: str, value: Any) -> Any:
        if key not in _PATH_KEYS:
            return value
        if isinstance(value, list):
            return [
                self.resolve_value(key, path) for item in value for path in self._expand_table(item)
            ]
        if not isinstance(value, str) or value.startswith(STARTER_PREFIX):
            return value
        if value.startswith(_STAGE_PREFIX):
            relative_path = value.removeprefix(_STAGE_PREFIX)
            if (name := re.split("[/@]", relative_path)[0]) not in self.earlier_stages:
                raise ValueError(f"'{value}' does not refer to an earlier stage")
            self.dependencies.append(name)
            return (self.output_root / relative_path).uri
        location = Location(_resolve_path(value, self.base_directory))
        name_pattern = _HUB_NAME_PATTERN if key == "encoder" else _NAME_PATTERN
        is_name = key in _NAME_OR_PATH_KEYS and name_pattern.fullmatch(value)
        if is_name and not (location.stat() or any(location.iter_files())):
            return value
        self.external_paths.append(location.uri)
        return location.uri

    def _expand_table(self, reference: Any) -> list[Any]:
        """Return a reference to each stage of a matrix, if `reference` names its table."""
        return [
            _STAGE_PREFIX + name
            for name, stage in self.earlier_stages.items()
            if reference == _STAGE_PREFIX + stage.table_name
        ] or [reference]


def _build_stage(
    name: str, table_name: str, values: dict[str, Any], resolver: _StagePathResolver
) -> Stage:
    if not _NAME_PATTERN.fullmatch(name):
        raise ValueError(
            f"the stage name '{name}' is a directory name, so use letters, digits and hyphens"
        )
    if name in resolver.earlier_stages:
        raise ValueError(f"two stages have the name '{name}'")
    if (command := str(values.pop("command")).lower()) not in COMMANDS:
        raise ValueError(f"set command to one of: {', '.join(COMMANDS)}")
    if "out" in values:
        raise ValueError("a stage cannot set 'out': it writes to <pipeline out>/<stage name>")
    on_demand = values.pop("on_demand", False)
    values = {key: resolver.resolve_value(key, value) for key, value in values.items()}
    return Stage(
        command=command,
        table_name=table_name,
        out=(resolver.output_root / name).uri,
        values=values,
        needs=resolver.dependencies,
        external_paths=resolver.external_paths,
        on_demand=on_demand,
    )
