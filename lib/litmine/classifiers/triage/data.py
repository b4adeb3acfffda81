"""Reading triage examples from BioC, a table of decisions, a ledger or a list of positives."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from litmine.classifiers.examples import Examples, to_binary_labels
from litmine.classifiers.settings import TextField, TriageSettings
from litmine.classifiers.triage.negatives import sample_negative_documents
from litmine.classifiers.triage.text_fields import get_field_texts, get_triage_texts
from litmine.corpus.lookup import find_documents, open_or_build_corpus
from litmine.corpus.stored_document import StoredDocument
from litmine.errors import InputError
from litmine.ledger.log import Ledger
from litmine.sources.gold import GoldFile, iter_gold_files
from litmine.sources.identifiers import (
    DECISION_HEADINGS,
    ID_HEADINGS,
    extract_paper_ids,
    find_invalid_ids,
    is_boolean_cell,
    normalize_paper_id,
    parse_boolean_cell,
)
from litmine.sources.table_reader import TableRecord, extract_records, parse_sheets
from litmine.store.artifact import Artifact
from litmine.store.hashing import compute_fingerprint
from litmine.store.location import Location, PathLike

log = logging.getLogger(__name__)
_COLUMN_ALIASES = {
    "id": ID_HEADINGS,
    "decision": DECISION_HEADINGS,
    "title": ("title",),
    "text": ("abstract", "text"),
}
_MAX_LOGGED_IDS = 10
_ABSTRACT_PLACEHOLDER = re.compile(
    r"(?i)\W*(?:n/?a|nan|none|null|missing|(?:no )?abstract(?: not| un)? ?(?:available)?"
    r"|not available)?\W*"
)

_LabelRow = tuple[str, bool | None, list[str]]
"""`(document_id, label, inline_texts)`. An undecided label is None. The texts may be empty."""


class _PaperText(NamedTuple):
    passages: list[str]
    used_fallback: bool
    """True if the paper lacks the requested field, and `passages` are its title and abstract."""
    is_title_only: bool = False


def read_triage_examples(
    files: Sequence[Location],
    ledgers: Sequence[Artifact],
    corpus: Sequence[PathLike],
    settings: TriageSettings,
) -> Examples:
    """Join the labels in `files` and `ledgers` to their texts.

    Text from `corpus` overrides text from a BioC file, which overrides text stored with a label.
    If every label is positive, negatives are sampled from `corpus`.
    """
    label_rows, bioc_paths, counts = list[_LabelRow](), list[PathLike](), Counter[str]()
    for location in files:
        for file in iter_gold_files(location):
            label_rows += _iter_label_rows(file, settings.text)
            bioc_paths += [location] * (file.format == "bioc")
    for ledger in ledgers:
        for state in Ledger.open(ledger).iter_papers():
            texts = _get_inline_texts(state.paper.get("title"), state.paper.get("abstract"))
            label_rows += [(state.paper["id"], state.accepted, texts)] if state.votes else []
    counts["dropped.undecided"] = sum(label is None for _, label, _ in label_rows)
    label_rows = [row for row in label_rows if row[1] is not None]
    extract_texts = partial(_extract_texts, settings.text)

    # Maps each id as written in a label to `(document_id, text)`.
    used_fallback = settings.text not in ("title", "abstract")
    matches = {
        alias: (alias, _PaperText(texts, used_fallback)) for alias, _, texts in label_rows if texts
    }
    if not (corpus or bioc_paths or matches):
        raise InputError("The labels have no text. Pass the labelled papers as --corpus.")
    inline_ids = list(matches)
    for sources in filter(None, (bioc_paths, corpus)):
        with open_or_build_corpus(sources) as source_corpus:
            documents = find_documents(
                source_corpus, [alias for alias, _, _ in label_rows], extract_texts
            )
            matches |= documents
            inline_ids = [alias for alias in inline_ids if alias not in documents]
            if sources is corpus and all(label for _, label, _ in label_rows):
                positive_ids = [document_id for document_id, _ in matches.values()]
                negative_ids = sample_negative_documents(
                    source_corpus, positive_ids, settings.negatives, settings.seed
                )
                matches |= find_documents(source_corpus, negative_ids, extract_texts)
                label_rows += [(document_id, False, []) for document_id in negative_ids]
                counts["drawn_negatives"] = len(negative_ids)

    if missing_ids := list(
        dict.fromkeys(alias for alias, _, _ in label_rows if alias not in matches)
    ):
        counts["dropped.not_in_corpus"] = len(missing_ids)
        _warn_about_papers(missing_ids, "are not in the corpus")
    if corpus and inline_ids:
        counts["used_text_of_labels"] = len(inline_ids)
        _warn_about_papers(inline_ids, "are not in the corpus, so the labels' own text is used")
    labels_by_id = defaultdict[str, set[bool | None]](set)
    for alias, label, _ in (row for row in label_rows if row[0] in matches):
        labels_by_id[matches[alias][0]].add(label)
    texts_by_id = dict(matches.values())
    document_ids = [document_id for document_id, labels in labels_by_id.items() if len(labels) == 1]
    counts["dropped.conflicting_labels"] = len(labels_by_id) - len(document_ids)
    counts["fell_back_to_abstract"] = sum(
        texts_by_id[document_id].used_fallback for document_id in document_ids
    )
    if settings.text != "title" and (
        title_only_ids := [name for name in document_ids if texts_by_id[name].is_title_only]
    ):
        counts["title_only"] = len(title_only_ids)
        _warn_about_papers(title_only_ids, "have no abstract, so only their titles are used")
    if not document_ids:
        raise InputError(
            "None of the labelled papers was found. Check that --corpus contains them."
        )
    example_labels = [
        to_binary_labels(True in labels_by_id[document_id]) for document_id in document_ids
    ]
    example_texts = [texts_by_id[document_id].passages for document_id in document_ids]
    return Examples(example_texts, document_ids, example_labels, +counts, missing_ids)


def _warn_about_papers(ids: Sequence[str], predicate: str) -> None:
    suffix = ", ..." if len(ids) > _MAX_LOGGED_IDS else ""
    logged_ids = ", ".join(ids[:_MAX_LOGGED_IDS]) + suffix
    log.warning("%d labelled papers %s: %s", len(ids), predicate, logged_ids)


def _get_inline_texts(title: str | None, abstract: str | None) -> list[str]:
    """Return the title and abstract, or nothing without an abstract: a title only names the row."""
    if not abstract or abstract == title or _ABSTRACT_PLACEHOLDER.fullmatch(abstract[:100]):
        return []
    return [*filter(None, (title, abstract))]


def _extract_texts(field: TextField, document: StoredDocument) -> _PaperText:
    passages = get_triage_texts(field, document)
    return _PaperText(passages, not get_field_texts(field, document), passages == [document.title])


def _iter_label_rows(file: GoldFile, field: TextField) -> Iterator[_LabelRow]:
    if file.format in ("psi-mi", "mitab"):
        yield from (
            (str(record.pmid), True, []) for record in file.read_interactions() if record.pmid
        )
    elif file.format == "bioc":
        for document in file.read_documents():
            yield (
                document.id or "",
                _parse_label(document.relevant or "", f"{file.name}, document {document.id}"),
                [],
            )
    elif file.format == "table":
        yield from _iter_table_label_rows(file, field)
    else:
        raise InputError(
            f"{file.name}: it has no triage labels. Pass literature files as --corpus."
        )


def _iter_table_label_rows(file: GoldFile, field: TextField) -> Iterator[_LabelRow]:
    """Yield the labels of a table. A table of ids alone lists positives.

    Any other table needs a header row, unless its two columns are an id and a yes/no decision.
    """
    rows = parse_sheets(file.content, file.name, _COLUMN_ALIASES)[0]
    table_records = extract_records(rows, _COLUMN_ALIASES, ("id", "decision")) or extract_records(
        rows, _COLUMN_ALIASES, ("text", "decision")
    )
    if table_records is None:
        table_records = [
            TableRecord(
                line_number, {"id": cells[0], "decision": cells[1], "title": "", "text": ""}
            )
            for line_number, cells in rows
            if len(cells) == 2
        ]
        if (
            not table_records
            or len(table_records) < len(rows)
            or not all(is_boolean_cell(record.cells["decision"]) for record in table_records[1:])
        ):
            if sum(len([*filter(None, cells)]) > 1 for _, cells in rows) > len(rows) / 2:
                raise InputError(
                    f"{file.name}: it needs a header row with the columns 'pmid' and 'decision'. "
                    "A list of positives has one column."
                )
            yield from (
                (document_id, True, []) for document_id in extract_paper_ids(rows, file.name)
            )
            return
        table_records = table_records[
            0 if is_boolean_cell(table_records[0].cells["decision"]) else 1 :
        ]
    rows_without_text = [
        record for record in table_records if not (record.cells["text"] or record.cells["title"])
    ]
    if messages := find_invalid_ids(rows_without_text):
        raise InputError(f"{file.name}, {messages[0]}.")
    for line_number, row in table_records:
        document_id = normalize_paper_id(row["id"])
        texts = _get_inline_texts(row["title"], row["text"])
        if field == "title" and row["title"] and (texts or not document_id):
            texts = [row["title"]]
        if not (document_id or texts):
            raise InputError(
                f"{file.name}, line {line_number}: the row has no paper id and no abstract."
            )
        yield (
            document_id or compute_fingerprint(texts),
            _parse_label(row["decision"], f"{file.name}, line {line_number}"),
            texts,
        )


def _parse_label(cell: str, error_context: str) -> bool | None:
    try:
        return parse_boolean_cell(cell)
    except ValueError as error:
        raise InputError(f"{error_context}: {error}.") from error
