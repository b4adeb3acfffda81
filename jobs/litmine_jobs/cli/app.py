"""Dispatch command-line arguments to commands, and print their results and errors."""

import errno
import os
import signal
import sys
from importlib import metadata
from typing import Annotated, Any

from cyclopts import App, CycloptsError, Parameter
from pydantic import ValidationError

import litmine
from litmine.errors import LitmineError
from litmine.settings import format_validation_error as explain_invalid
from litmine.store.prune import PruneSettings
from litmine_jobs.cli import output, pipelines
from litmine_jobs.cli.logs import redirect_engine_output
from litmine_jobs.commands import COMMANDS, curation
from litmine_jobs.commands.flags import FLATTEN_FIELDS
from litmine_jobs.commands.review import review
from litmine_jobs.monitoring import export_progress
from litmine_jobs.start_up import defer_pandas_import, raise_gc_threshold

_DISK_FULL_REMEDY = (
    "Free some space on the disk of --out or TMPDIR, and rerun the command to resume."
)

app = App(
    name="litmine",
    version=lambda: metadata.version("litmine"),
    help="From PubMed and PMC to embeddings, classifiers and a curator's queue.",
    default_parameter=Parameter(
        negative_iterable=(), negative_none=(), consume_multiple=True, json_list=False
    ),
    help_format="plaintext",
    result_action="return_value",
    print_error=False,
    exit_on_error=False,
    suppress_keyboard_interrupt=False,
)
app.command(App(name="search", help="Search for the best settings with Ray Tune."))
app.command(App(name="train", help="Train a model, with Horovod for more than one worker."))
app.command(
    App(name="crossval", help="Cross-validate a classifier, running the folds as Ray tasks.")
)
for _name, _command in COMMANDS.items():
    _group, _, _subcommand_name = _name.rpartition(" ")
    (app[_group] if _group else app).command(_command, name=_subcommand_name)
for _command in (pipelines.run, pipelines.demo, pipelines.submit, pipelines.gpu_check):
    app.command(_command)
app.command(curation.partners)
app.command(review)
app.command(pipelines.job, show=False)
app.command(App(name="jobs", help="Monitor or stop the jobs on a Ray cluster."))
for _command in (pipelines.status, pipelines.logs, pipelines.stop, pipelines.dashboard):
    app["jobs"].command(_command)


@app.command
def neighbours(vectors: str, words: list[str], /, *, top: int = 10) -> Any:
    """List the nearest neighbours of words by cosine similarity.

    Args:
        vectors: An artifact, or a word2vec, GloVe or fastText file.
        words: The words to look up.
        top: The number of neighbours to list per word.
    """
    word_vectors = litmine.load_vectors(vectors)
    return {word: dict(word_vectors.neighbours(word, max(top, 0))) for word in words}


@app.command
def explain(model: str, papers: list[str], /, *, ids: list[str] | None = None) -> Any:
    """Show which passages and words contributed most to a triage model's score.

    Args:
        model: A triage model.
        papers: A corpus, a queue or literature files.
        ids: The ids of the papers to explain. Default: the first 20 papers.
    """
    return litmine.explain(model, papers, ids or ())


@app.command
def groups(ontology: str, /) -> None:
    """Print PSI-MI's detection methods with their groups, as an editable table for --groups.

    Args:
        ontology: The path of psi-mi.obo.
    """
    from litmine.classifiers.method.groups import read_method_groups, write_method_groups

    write_method_groups(read_method_groups(ontology), sys.stdout.buffer)


@app.command
def show(artifact: str, /, *, verify: bool = False) -> Any:
    """Print an artifact's settings, counts and metrics.

    Args:
        artifact: A directory or s3:// URI. Add @N for an earlier version.
        verify: Also check every file against its checksum.
    """
    stored_artifact = litmine.Artifact.open(artifact)
    if verify:
        stored_artifact.verify_checksums()
    return stored_artifact


@app.command
def prune(
    artifact: str, /, *, settings: Annotated[PruneSettings | None, FLATTEN_FIELDS] = None
) -> Any:
    """Delete old versions of an artifact, and the files that no remaining version uses.

    Args:
        artifact: A directory or s3:// URI.
    """
    return {"deleted": litmine.prune(artifact, settings)._asdict()}


@app.meta.default
def _dispatch_command(
    *tokens: Annotated[str, Parameter(show=False, allow_leading_hyphen=True)],
    json: Annotated[bool, Parameter(negative=())] = False,
) -> None:
    """Run a command.

    Args:
        json: Print the manifest or the metrics as JSON.
    """
    with redirect_engine_output():
        result = app(tokens)
    if result is not None:
        print(output.format_json(result) if json else output.format_text(result))


def main() -> int:
    """Run the command in `sys.argv`, and return its exit status."""
    raise_gc_threshold()
    defer_pandas_import()
    export_progress()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # clean up on SIGTERM too
    try:
        app.meta()
    except BrokenPipeError:  # as in `litmine export ... | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except KeyboardInterrupt:
        return _report_error("interrupted. Run the same command again to resume.", 130)
    except CycloptsError as error:
        cause = error.__cause__ or error.__context__
        error.verbose = False
        return _report_error(
            explain_invalid(cause) if isinstance(cause, ValidationError) else str(error), 2
        )
    except LitmineError as error:
        return _report_error(str(error), error.exit_status)
    except OSError as error:
        is_disk_full = error.errno in (errno.ENOSPC, errno.EDQUOT)
        return _report_error(f"{error}. {_DISK_FULL_REMEDY}" if is_disk_full else str(error), 1)
    return 0


def _report_error(message: str, exit_status: int) -> int:
    print(f"litmine: {message}", file=sys.stderr)
    return exit_status
