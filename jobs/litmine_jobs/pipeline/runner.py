"""Select and run the stages of a pipeline. A `Pipeline` is sent to a cluster as JSON."""

import inspect
import logging
from collections.abc import Callable, Sequence
from functools import partial
from itertools import groupby
from pathlib import PurePosixPath
from typing import Any, Self, get_args, get_type_hints

from pydantic import create_model

from litmine.errors import InputError
from litmine.settings import Settings
from litmine.store.artifact import Artifact
from litmine_jobs.cluster_settings import ClusterAddresses, ClusterSettings
from litmine_jobs.commands import COMMANDS
from litmine_jobs.monitoring import push_refresh_success, push_stage_result
from litmine_jobs.spark import open_application

log = logging.getLogger(__name__)
_REFRESH_SELECTOR = "refresh"
_REFRESH_COMMANDS = ("fetch", "corpus", "mine")
_SPARK_COMMANDS = ("corpus", "parse", "pairs", "verbs", "mine")


class Stage(Settings):
    command: str
    table_name: str
    """The TOML table, which the stages of a matrix share."""
    out: str
    values: dict[str, Any]
    needs: list[str]
    external_paths: list[str]
    """The inputs that are not the output of a stage."""
    on_demand: bool = False
    """Whether the stage runs only if a selector names it or a selected stage reads it."""
    only_if_missing: bool = False
    """Whether the stage is only a dependency of a selected one, and is skipped if it has output."""

    def bind_command(self, engines: ClusterSettings) -> Callable[[], Any]:
        """Return the command with its validated arguments bound.

        Entries of `values` that are not parameters of the command become its settings.
        """
        command, values = COMMANDS[self.command], dict(self.values)
        parameters, type_hints = inspect.signature(command).parameters, get_type_hints(command)
        raw_arguments = {key: values.pop(key) for key in list(values) if key in parameters}
        raw_arguments |= {
            key: [raw_arguments[key]]
            for key in raw_arguments
            if list[str] in (type_hints[key], *get_args(type_hints[key]))
            and isinstance(raw_arguments[key], str)
        }
        raw_arguments["out"] = self.out
        if "protocol" in parameters:
            protocol_class = get_args(type_hints["protocol"])[0]
            protocol_values = {
                key: values.pop(key) for key in protocol_class.model_fields if key in values
            }
            raw_arguments["protocol"] = protocol_class(**protocol_values)
        if "settings" in parameters:
            raw_arguments["settings"] = get_args(type_hints["settings"])[0](**values)
        else:
            raw_arguments |= values
        if "engines" in parameters:
            raw_arguments["engines"] = engines
        fields: dict[str, Any] = {
            key: (
                type_hints[key],
                ... if parameter.default is parameter.empty else parameter.default,
            )
            for key, parameter in parameters.items()
        }
        arguments = dict(create_model(self.command, __base__=Settings, **fields)(**raw_arguments))
        positional = [
            arguments.pop(key)
            for key, parameter in parameters.items()
            if parameter.kind is parameter.POSITIONAL_ONLY
        ]
        return partial(command, *positional, **arguments)


class Pipeline(ClusterAddresses):
    file: str
    stages: dict[str, Stage]
    is_refresh: bool = False

    def select_stages(self, selectors: Sequence[str]) -> Self:
        """Return a pipeline of the stages that match `selectors`, and of their dependencies.

        A selector is a stage name, a matrix's table name or a command. With no selectors, every
        stage is selected, except `on_demand` stages that no other reads.
        """
        selected = {
            name: stage
            for selector in selectors
            for name, stage in self._match_stages(selector).items()
        } or {name: stage for name, stage in self.stages.items() if not stage.on_demand}
        for name in reversed(self.stages):
            for dependency in selected[name].needs if name in selected else ():
                dependency_stage = self.stages[dependency].model_copy(
                    update={"only_if_missing": bool(selectors)}
                )
                selected.setdefault(dependency, dependency_stage)
        stages = {name: selected[name] for name in self.stages if name in selected}
        return self.model_copy(
            update={"stages": stages, "is_refresh": _REFRESH_SELECTOR in selectors}
        )

    def _match_stages(self, selector: str) -> dict[str, Stage]:
        if named := {
            name: stage
            for name, stage in self.stages.items()
            if selector in (name, stage.table_name)
        }:
            return named
        commands = (
            _REFRESH_COMMANDS if selector == _REFRESH_SELECTOR else (selector.replace("-", " "),)
        )
        matches = {name: stage for name, stage in self.stages.items() if stage.command in commands}
        if not matches:
            raise InputError(
                f"{self.file} has no stage or command '{selector}'. "
                f"Its stages: {', '.join(self.stages)}."
            )
        for name, stage in matches.items():
            if selector == _REFRESH_SELECTOR and stage.command == "mine":
                matches[name] = stage.model_copy(update={"values": stage.values | {"follow": True}})
        return matches

    def run(self) -> dict[str, Any]:
        """Run the stages in order, and return their results by stage name."""
        pending_stages = [
            (name, stage)
            for name, stage in self.stages.items()
            if not (stage.only_if_missing and Artifact.open_if_exists(stage.out))
        ]
        results, pipeline_name = {}, PurePosixPath(self.file).stem
        # Consecutive Spark stages share one application. It is stopped before any other stage.
        for uses_spark, group in groupby(
            pending_stages, lambda item: item[1].command in _SPARK_COMMANDS
        ):
            stages = dict(group)
            with open_application(", ".join(stages), shared=uses_spark):
                for name, stage in stages.items():
                    log.info("[%s]", name)
                    results[name] = result = stage.bind_command(self)()
                    if isinstance(result, Artifact):
                        push_stage_result(pipeline_name, name, result)
        if self.is_refresh:
            push_refresh_success(pipeline_name)
        return results
