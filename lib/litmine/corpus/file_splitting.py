"""Split a large input file once into scratch files, so that tasks can read it in parallel."""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
from pydantic import TypeAdapter

from litmine.corpus.ingest_log import IngestRecord, compute_source_key
from litmine.sources.chunking import RecordChunk
from litmine.sources.format_detection import iter_record_chunks
from litmine.sources.source_table import SourceFile
from litmine.store.blob_store import BlobStore
from litmine.store.hashing import compute_fingerprint
from litmine.store.location import Location
from litmine.store.manifest import File
from litmine.store.scratch import SPLITS_DIRECTORY

_CHUNK_FIELD_TYPES = pa.string(), pa.string(), pa.int64(), pa.int64(), pa.binary()
_CHUNK_SCHEMA = pa.schema(zip(RecordChunk._fields, _CHUNK_FIELD_TYPES, strict=True))
_INDEX_ADAPTER = TypeAdapter(tuple[list[File], dict[str, int]])


class FileSplit(NamedTuple):
    source: SourceFile
    location: Location
    record: IngestRecord
    """The result of reading this split, without its shards."""

    def iter_chunks(self) -> Iterator[RecordChunk]:
        with self.location.open() as source:
            for batch in pa.ipc.open_stream(source):
                yield RecordChunk(*(column[0].as_py() for column in batch.columns))


def split_file_once(blob_store: BlobStore, source: SourceFile, split_bytes: int) -> list[FileSplit]:
    """Return splits of about `split_bytes` uncompressed bytes, reusing stored ones if complete."""
    key = compute_source_key(source)
    scratch = BlobStore(blob_store.root / SPLITS_DIRECTORY / f"{key:016x}")
    index_location = scratch.root / "pieces.json"
    tagged_index = index_location.read_with_tag()
    split_files, skipped = (
        _INDEX_ADAPTER.validate_json(tagged_index[0]) if tagged_index else ([], {})
    )
    # An interrupted deletion can leave the index without some of its files.
    if not split_files or not scratch.list_data_paths().issuperset(
        file.path for file in split_files
    ):
        counts, written_bytes = Counter[str](), 0

        def assign_split_index(chunk: RecordChunk) -> int:
            nonlocal written_bytes
            written_bytes += len(chunk.content)
            return written_bytes // split_bytes

        groups = groupby(iter_record_chunks(source, counts), assign_split_index)
        split_files = [
            scratch.put_file("piece.arrow", partial(_write_chunks, chunks)) for _, chunks in groups
        ]
        split_files = split_files or [scratch.put_file("piece.arrow", partial(_write_chunks, []))]
        skipped = dict(counts)
        index_location.write(_INDEX_ADAPTER.dump_json((split_files, skipped)))

    splits_fingerprint = compute_fingerprint(key, [split_file.path for split_file in split_files])
    create_record = partial(
        IngestRecord, sources=[key], skipped={key: skipped}, shards=[], split=splits_fingerprint
    )
    return [
        FileSplit(
            source, scratch.root / file.path, create_record(piece=index, pieces=len(split_files))
        )
        for index, file in enumerate(split_files)
    ]


def _write_chunks(chunks: Iterable[RecordChunk], path: Path) -> None:
    options = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
    with pa.ipc.new_stream(str(path), _CHUNK_SCHEMA, options=options) as writer:
        for chunk in chunks:
            writer.write_batch(pa.record_batch([[value] for value in chunk], schema=_CHUNK_SCHEMA))
