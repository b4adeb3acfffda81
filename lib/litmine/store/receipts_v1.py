"""The fields that refer to files in each kind of receipt of format version 1.

These schemas describe released files, so they must not follow changes to the stages' result types.
"""

from typing import override

from litmine.store.completion_record import TaskOutput
from litmine.store.manifest import File


class _Receipt(TaskOutput):
    """Its files are all of its `File` fields, including those of nested receipts."""

    @property
    @override
    def files(self) -> list[File]:
        return [file for _, value in self for file in _collect_files(value)]


def _collect_files(value: object) -> list[File]:
    match value:
        case File():
            return [value]
        case _Receipt():
            return value.files
        case list():
            return [file for item in value for file in _collect_files(item)]
        case dict():
            return _collect_files(list(value.values()))
    return []


class _CorpusShard(_Receipt):
    documents: File
    passages: File
    words: File
    live: File | None


class _CorpusReceipt(_Receipt):
    shards: list[_CorpusShard]


class _ParsedPart(_Receipt):
    tokens: File
    sentences: File
    dropped: File | None


class _ParsedReceipt(_Receipt):
    parts: list[_ParsedPart]


class _ContextBag(_Receipt):
    pairs: File
    contexts: File


class _PairsReceipt(_Receipt):
    words: File
    text: File
    bags: dict[str, _ContextBag]


class _QueueReceipt(_Receipt):
    papers: File


class _CrossvalReceipt(_Receipt):
    predictions: File


VERSION_1_RECEIPT_TYPES: dict[str, type[TaskOutput]] = {
    "corpus": _CorpusReceipt,
    "parsed": _ParsedReceipt,
    "pairs": _PairsReceipt,
    "queue": _QueueReceipt,
    "crossval": _CrossvalReceipt,
}
"""Keyed by artifact kind. A search's receipts refer to no files, and other kinds have none."""
