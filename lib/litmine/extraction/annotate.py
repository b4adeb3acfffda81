"""`litmine annotate`: stream documents through the extraction steps, into another tool's format."""

import logging
import sys
from collections import Counter
from collections.abc import Iterable, Iterator

from litmine.arguments import OneOrMany, to_list, to_nonempty_list
from litmine.corpus.lookup import find_corpus
from litmine.corpus.stored_document import StoredDocument
from litmine.errors import InputError, LitmineError
from litmine.extraction.annotation_formats import WRITERS, AnnotationFormat
from litmine.extraction.annotation_records import AnnotatedDocument, build_annotated_document
from litmine.extraction.extractor import Extractor, load_extractor
from litmine.extraction.models import ModelSelection
from litmine.extraction.segmentation import segment_documents
from litmine.progress import track_progress
from litmine.sources.document import Document, Passage
from litmine.sources.format_detection import iter_record_chunks, read_chunk_documents
from litmine.sources.input_discovery import find_inputs
from litmine.sources.source_table import SourceTable
from litmine.store.location import Location, PathLike

log = logging.getLogger(__name__)
_BATCH_CHARACTERS = 1 << 18
"""Bounds memory: a batch of documents is read, annotated and written before the next is read."""
_FORMATS_BY_EXTENSION = {"pubtator": "pubtator", "xml": "bioc", "bioc": "bioc", "jsonl": "jsonl"}


def annotate(
    inputs: OneOrMany[PathLike],
    format: AnnotationFormat | None = None,  # noqa: A002
    out: PathLike | None = None,
    *,
    models: OneOrMany[PathLike] = (),
    proteins: OneOrMany[PathLike] = (),
    taxon: int | None = None,
) -> Counter[str]:
    """Write the mentions and relations of `inputs` atomically to `out`, or to standard output.

    `format` defaults to that of the extension of `out`, or to PubTator. Return the counts.
    """
    extension = str(out).rpartition(".")[2].lower()
    if not (write := WRITERS.get(format or _FORMATS_BY_EXTENSION.get(extension, "pubtator"))):
        raise LitmineError(f"Cannot write '{format}'. Choose from: {', '.join(WRITERS)}.")
    inputs, counts = to_nonempty_list(inputs, "inputs"), Counter[str]()
    location = Location.from_path(out) if out else None
    if location and any(location.iter_files()):
        raise LitmineError(f"{location} is a directory. Pass a file path as --out.")
    documents: Iterator[Document]
    if corpus := find_corpus(inputs):
        documents = map(_restore_document, corpus.iter_documents())
    else:
        sources, skipped = find_inputs(inputs)
        if location and any(source.location == location for source in sources):
            raise LitmineError(f"{location} is one of the inputs. Choose another --out.")
        counts.update({f"skipped.{reason}": count for reason, count in skipped.items()})
        documents = _read_documents(sources, counts)
    extractor = load_extractor(ModelSelection.from_uris(to_list(models), to_list(proteins), taxon))
    annotated = _annotate_documents(documents, extractor, counts)
    if location:
        with location.create() as sink:
            write(annotated, sink)
    else:
        write(annotated, sys.stdout.buffer)
        sys.stdout.flush()
    dropped = {name: n for name, n in counts.items() if name.startswith(("skipped.", "dropped."))}
    log.info(
        "annotated %d documents%s",
        counts["documents"],
        "".join(f"; {name}: {count}" for name, count in sorted(dropped.items())),
    )
    return counts


def _restore_document(stored: StoredDocument) -> Document:
    passages = [Passage(p.kind, p.section, p.text, p.label, p.mentions) for p in stored.passages]
    return Document(source_id=stored.id, passages=passages, mesh=list(stored.mesh_headings))


def _read_documents(sources: SourceTable, counts: Counter[str]) -> Iterator[Document]:
    skipped = Counter[str]()
    with track_progress("annotating", len(sources), "files") as advance:
        for source in sources:
            for chunk in iter_record_chunks(source, skipped):
                yield from read_chunk_documents(source, chunk, skipped)
            advance()
    counts.update({f"skipped.{reason}": count for reason, count in skipped.items()})


def _annotate_documents(
    documents: Iterable[Document], extractor: Extractor, counts: Counter[str]
) -> Iterator[AnnotatedDocument]:
    for batch in _batch_documents(documents, counts):
        results = extractor.annotate_papers(segment_documents(batch), counts)
        for document, result in zip(batch, results, strict=True):
            counts["documents"] += 1
            document_id = document.source_id or document.id or f"document{counts['documents']}"
            yield build_annotated_document(document_id, document.passages, result)
    if not counts["documents"]:
        raise InputError("The inputs contain no document with text.")


def _batch_documents(
    documents: Iterable[Document], counts: Counter[str]
) -> Iterator[list[Document]]:
    batch, character_count = list[Document](), 0
    for document in documents:
        if not document.passages:
            counts["dropped.without_text"] += 1
            continue
        if misplaced_count := (document.left_out or Counter[str]()).get("misplaced_annotation"):
            counts["dropped.misplaced_annotation"] += misplaced_count
        batch.append(document)
        character_count += sum(len(passage.text) for passage in document.passages)
        if character_count >= _BATCH_CHARACTERS:
            yield batch
            batch, character_count = [], 0
    if batch:
        yield batch
