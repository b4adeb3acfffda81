"""The record that a task stores when it finishes, so that a later run need not repeat it."""

from collections.abc import Iterator
from contextlib import suppress

from pydantic import BaseModel, ValidationError

from litmine.store.blob_store import RECORDS_DIRECTORY, BlobStore
from litmine.store.manifest import File

_VERSION_1_PREFIX = f"{RECORDS_DIRECTORY}/receipt-"


class TaskOutput(BaseModel):
    """The return value of a task."""

    @property
    def files(self) -> list[File]:
        """Every stored file that this output refers to."""
        return []


class CompletionRecord[R: TaskOutput](BaseModel):
    files: list[File]
    """A copy of `result.files` for `prune`, which does not depend on the stages' result types."""
    result: R


def write_completion_record(blob_store: BlobStore, result: TaskOutput) -> File:
    """Store the completion record of `result`. Its files must be stored already."""
    record = CompletionRecord[type(result)](files=result.files, result=result)  # type: ignore[misc,operator]
    return blob_store.put_bytes("record.json", record.model_dump_json().encode(), RECORDS_DIRECTORY)


def read_completion_records[R: TaskOutput](
    blob_store: BlobStore, result_type: type[R], version_1_type: type[R] | None = None
) -> Iterator[tuple[File, CompletionRecord[R]]]:
    """Yield `(record_file, record)` pairs, ordered by path.

    Format version 1 stored the bare result, which is parsed as `version_1_type` (by default
    `result_type`) and upgraded in memory. A record that fails validation is from another
    version of the stage and is skipped, so its task runs again.
    """
    record_type = CompletionRecord[result_type]  # type: ignore[valid-type]
    for file, content in blob_store.iter_record_files():
        with suppress(ValidationError):
            if file.path.startswith(_VERSION_1_PREFIX):
                result = (version_1_type or result_type).model_validate_json(content)
                yield file, record_type(files=result.files, result=result)
            else:
                yield file, record_type.model_validate_json(content)
