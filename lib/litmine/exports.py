"""The export formats of each artifact kind, and the `export` function."""

import sys
from collections.abc import Callable
from typing import Any, BinaryIO

from litmine.arguments import OneOrMany, to_list
from litmine.corpus import export as corpus_export
from litmine.corpus.reader import Corpus
from litmine.curation import export as curation_export
from litmine.curation.decision_table import may_hold_decisions
from litmine.curation.queue import Queue
from litmine.curation.report.page import write_report
from litmine.curation.settings import QueueView
from litmine.curation.workbook import write_curator_workbooks
from litmine.embeddings.fasttext_format import write_fasttext
from litmine.embeddings.formats import load_vectors
from litmine.embeddings.word2vec_format import write_word2vec, write_word2vec_binary
from litmine.errors import LitmineError
from litmine.ledger.log import Ledger
from litmine.sources.table_writer import write_delimited
from litmine.store.artifact import Artifact
from litmine.store.location import Location, PathLike
from litmine.syntax.pair_store import ContextPairs
from litmine.syntax.parsed import Parsed
from litmine.verbs import lexicon, review

_Writer = Callable[[Artifact, BinaryIO], object]


def _build_writer(
    open_artifact: Callable[[Artifact], Any], write: Callable[[Any, BinaryIO], None]
) -> _Writer:
    return lambda artifact, sink: write(open_artifact(artifact), sink)


def _build_csv_writer(table_name: str) -> _Writer:
    """Return a writer of the table `table_name`. It writes nothing if that table is absent."""

    def write_csv(artifact: Artifact, sink: BinaryIO) -> None:
        if table_name in artifact.manifest.files:
            table = artifact.table(table_name)
            write_delimited(
                table.column_names, (list(row.values()) for row in table.to_pylist()), sink, ","
            )

    return write_csv


def _write_plot(artifact: Artifact, sink: BinaryIO) -> None:
    sink.write(artifact.files.read_bytes(artifact.manifest.files["plot"]))


def _write_missing_ids(model: Artifact, sink: BinaryIO) -> None:
    missing_ids = model.files.read_json(model.manifest.files["missing"])
    write_delimited(["id"], ([document_id] for document_id in missing_ids), sink, "\t")


_VECTOR_WRITERS = {
    "word2vec": _build_writer(load_vectors, write_word2vec),
    "word2vec-binary": _build_writer(load_vectors, write_word2vec_binary),
    "fasttext": _build_writer(load_vectors, write_fasttext),
}
_FILE_WRITERS: dict[str, dict[str, _Writer]] = {
    "corpus": {
        "text": _build_writer(Corpus.open, corpus_export.write_text),
        "jsonl": _build_writer(Corpus.open, corpus_export.write_jsonl),
        "parquet": _build_writer(Corpus.open, corpus_export.write_parquet),
        "evidence": _build_writer(Corpus.open, corpus_export.write_evidence),
        "damaged": _build_csv_writer("damaged"),
    },
    "vectors": _VECTOR_WRITERS,
    "search": {
        "csv": _build_csv_writer("leaderboard"),
        "png": _write_plot,
        **_VECTOR_WRITERS,
    },
    "crossval": {"errors": _build_csv_writer("errors"), "png": _write_plot},
    "triage": {"missing": _write_missing_ids},
    "ledger": {
        format_name: _build_writer(Ledger.open, write)
        for format_name, write in curation_export.LEDGER_FORMATS.items()
    },
    "parsed": {"conllu": _build_writer(Parsed.open, Parsed.write_conllu)},
    "lexicon": {
        "xlsx": review.write_review,
        "tsv": lexicon.write_tsv,
        "json": lexicon.write_json,
        "validation": _build_csv_writer("validation"),
    },
}
_DIRECTORY_WRITERS: dict[str, dict[str, Callable[[Artifact, Location], None]]] = {
    "pairs": {
        "word2vecf": lambda artifact, directory: ContextPairs.open(artifact).write_word2vecf(
            directory
        )
    },
}
"""The formats that write a directory of files."""
_EDITABLE_FORMATS = ("xlsx",)
"""The formats that curators edit, so an existing file is never overwritten."""
_RESERVED_ENTRIES = ("manifest.json", "data", "versions", "receipts", "log", "pins")


def _build_queue_writers(queue: Queue, accepted: PathLike | None) -> dict[str, _Writer]:
    if accepted:
        writers = curation_export.build_accepted_formats(Ledger.open(accepted))
    else:
        writers = curation_export.QUEUE_FORMATS | {"html": write_report}
    return {
        format_name: _build_writer(lambda _: queue, write) for format_name, write in writers.items()
    } | ({} if accepted else {"retractions": _build_csv_writer("retractions")})


def export(
    uri: PathLike,
    format: str | None = None,  # noqa: A002
    out: PathLike | None = None,
    *,
    accepted: PathLike | None = None,
    curators: OneOrMany[str] = (),
    view: QueueView | None = None,
    exclude: OneOrMany[PathLike] = (),
) -> None:
    """Export the artifact at `uri` atomically to the file `out`, or to standard output.

    `format` defaults to the extension of `out`. The other arguments are for a queue. `accepted` is
    a ledger whose accepted pairs replace the predictions. `curators` distributes the papers over
    one workbook per curator in the directory `out`. `view` and `exclude` query its backlog again.
    """
    curators, exclude = to_list(curators), to_list(exclude)
    has_query = bool(exclude or (view and view.model_fields_set))
    artifact = Artifact.open(uri, *(["queue"] if accepted or curators or has_query else []))
    if accepted and (curators or has_query):
        raise LitmineError(
            "--accepted exports every accepted pair, so it takes no other selection."
        )
    file_writers = _FILE_WRITERS.get(artifact.manifest.kind, {})
    directory_writers = _DIRECTORY_WRITERS.get(artifact.manifest.kind, {})
    if artifact.manifest.kind == "queue":
        queue = (
            Queue(artifact).select(view or QueueView(), exclude) if has_query else Queue(artifact)
        )
        file_writers = {} if curators else _build_queue_writers(queue, accepted)
        if curators:
            directory_writers = {
                "xlsx": lambda _, directory: write_curator_workbooks(
                    list(queue), curators, directory
                )
            }
    if not (file_writers or directory_writers):
        raise LitmineError(f"A '{artifact.manifest.kind}' artifact has nothing to export.")
    requested_format, supported_formats = format, [*file_writers, *directory_writers]
    format = (requested_format or str(out).rpartition(".")[2]).lower()  # noqa: A001
    if format not in supported_formats:
        problem = (
            f"not to '{requested_format}'" if requested_format else "so choose one with --format"
        )
        raise LitmineError(f"{artifact.root} exports to {', '.join(supported_formats)}, {problem}.")
    if out is None and format in (*directory_writers, *_EDITABLE_FORMATS):
        raise LitmineError(f"The format '{format}' needs --out.")
    if out is None:
        file_writers[format](artifact, sys.stdout.buffer)
        sys.stdout.flush()
        return
    output_location = Location.from_path(out)
    if (
        output_location == artifact.root
        or output_location.relative_to(artifact.root).partition("/")[0] in _RESERVED_ENTRIES
    ):
        raise LitmineError(f"{output_location} is part of the artifact. Choose another --out.")
    if format in directory_writers:
        directory_writers[format](artifact, output_location)
        return
    if any(output_location.iter_files()):
        raise LitmineError(f"{output_location} is a directory. Pass a file path as --out.")
    is_workbook = format in _EDITABLE_FORMATS or output_location.name.lower().endswith(".xlsx")
    overwrite_error = LitmineError(
        f"{output_location} exists, and may hold someone's decisions. Choose another --out."
    )
    if is_workbook and output_location.stat():
        raise overwrite_error
    with output_location.create_staging_path() as path:
        with path.open("wb") as sink:
            file_writers[format](artifact, sink)
        if output_location.stat() and may_hold_decisions(output_location, Location.from_path(path)):
            raise overwrite_error
        output_location.move_from(path)
