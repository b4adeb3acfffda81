"""`litmine run --dry-run`: check a pipeline's inputs, and find the stages that are cached."""

from litmine.errors import InputError
from litmine.sources.input_discovery import find_files
from litmine.store.artifact import Artifact
from litmine.store.transaction import OutOfDateError, forbid_builds
from litmine_jobs.pipeline.runner import Pipeline, Stage

_CACHED = "cached"
_UNCACHED_COMMANDS = ("annotate", "decide", "export")
_FETCH_AGAIN = "would check the server for new files"


def plan_stages(pipeline: Pipeline) -> dict[str, str]:
    """Return the status of each stage, by name. Write nothing, and contact no download server.

    A stage that reads an existing mirror is judged by the mirror's present files.
    """
    _check_external_paths(pipeline)
    statuses: dict[str, str] = {}
    for name, stage in pipeline.stages.items():
        stale_inputs = [
            dependency
            for dependency in dict.fromkeys(stage.needs)
            if statuses[dependency] not in (_CACHED, _FETCH_AGAIN)
        ]
        if stage.command in _UNCACHED_COMMANDS or not Artifact.open_if_exists(stage.out):
            statuses[name] = "would run"
        elif stage.only_if_missing:
            statuses[name] = _CACHED
        elif stale_inputs:
            statuses[name] = f"would run if {', '.join(stale_inputs)} changes"
        elif stage.command == "fetch":
            statuses[name] = _FETCH_AGAIN
        else:
            is_cached = _is_up_to_date(stage, pipeline)
            statuses[name] = _CACHED if is_cached else "would run: its inputs or settings changed"
    return statuses


def _is_up_to_date(stage: Stage, pipeline: Pipeline) -> bool:
    try:
        with forbid_builds():
            stage.bind_command(pipeline)()
    except OutOfDateError:
        return False
    return True


def _check_external_paths(pipeline: Pipeline) -> None:
    """Raise an `InputError` that lists every input path that matches nothing."""
    stage_by_path = {
        path: stage for stage in reversed(pipeline.stages.values()) for path in stage.external_paths
    }
    outputs = tuple(f"{stage.out}/" for stage in pipeline.stages.values())
    if missing := [
        f"{path} (in [{stage.table_name}])"
        for path, stage in sorted(stage_by_path.items())
        if not (f"{path}/".startswith(outputs) or _path_exists(path))
    ]:
        raise InputError(
            f"{pipeline.file}: these inputs do not exist: {', '.join(missing)}. "
            "Create them, or correct the paths in the file or with --set."
        )


def _path_exists(path: str) -> bool:
    try:
        return bool(Artifact.open_if_exists(path) or find_files([path]))
    except InputError:
        return False
