"""Reading gold mentions from IOB, SourceData, PubTator, BioC, standoff and name lists."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from litmine.entities.gold_mentions import AnnotatedSentence, Convention, GoldSpan
from litmine.entities.mention_types import CANDIDATE_TYPES, MentionType
from litmine.errors import InputError
from litmine.sources.chunking import RecordChunk
from litmine.sources.document import Document, EntityAnnotation
from litmine.sources.gold import GoldFile, iter_gold_files
from litmine.sources.input_discovery import find_files
from litmine.sources.name_pairs import NamePairDocument, read_name_pair_documents
from litmine.sources.pubtator import read_pubtator
from litmine.sources.sourcedata import read_panels
from litmine.sources.standoff import read_standoff_documents
from litmine.sources.streams import get_suffixes, is_archive, iter_members, wrap_read_errors
from litmine.store.location import Location, PathLike
from litmine.text.segmentation import sentence_spans

_ANNOTATION_EXTENSIONS = (".ann", ".a1", ".a2")
_EXTENSIONS = (".tsv", ".iob", ".conll", ".xml", ".pubtator", ".jsonl", ".tar", ".zip")
_PUBTATOR_START = re.compile(rb"\s*[^|\t\n]+\|[ta]\|")

_ANY_TYPE = frozenset(MentionType)
_LABELS_BY_TYPES = {
    frozenset({MentionType.PROTEIN}): "gene protein",
    frozenset({MentionType.FAMILY}): "family proteinfamily",
    frozenset({MentionType.COMPLEX}): "complex proteincomplex",
    frozenset({MentionType.FAMILY, MentionType.COMPLEX}): "familyname",
    CANDIDATE_TYPES: "geneorgeneproduct ggp",
    frozenset({MentionType.CHEMICAL}): "chemical chemicalentity simplechemical molecule drug",
    frozenset({MentionType.CELL_LINE}): "cell cellline celltype",
    frozenset({MentionType.DOMAIN}): "domain domainmotif",
    frozenset({MentionType.VARIANT}): (
        "variant sequencevariant mutation dnamutation proteinmutation snp"
    ),
    frozenset[MentionType](): "disease diseaseorphenotypicfeature species organism organismtaxon",
}
_TYPES_BY_LABEL = {
    label: types for types, labels in _LABELS_BY_TYPES.items() for label in labels.split()
}
"""Keyed by a corpus's label, in lower case and without separators."""
_PROCESS_NAME = re.compile(
    r"(?i)pathway|signal+ing$|cascade|\baxis|-(?:mediated|induced|dependent)"
)
"""RegulaTome lists these phrases in place of the protein names in them."""


class _AnnotatedPassage(NamedTuple):
    document: str
    text: str
    spans: list[GoldSpan]


def find_mention_files(data: Sequence[PathLike]) -> list[Location]:
    """Expand `data` to files. Each standoff annotation file brings its `.txt` file."""
    files = find_files(data, (*_EXTENSIONS, *_ANNOTATION_EXTENSIONS))
    return list(dict.fromkeys([*files, *(file for file in _get_text_files(files) if file.stat())]))


def _get_text_files(files: Sequence[Location]) -> set[Location]:
    return {
        Location(f"{file.uri[: -len(''.join(suffixes))]}.txt{suffixes[1]}")
        for file in files
        if (suffixes := get_suffixes(file.name))[0] in _ANNOTATION_EXTENSIONS
    }


def read_annotated_sentences(files: Sequence[Location]) -> list[AnnotatedSentence]:
    text_files, sentences, standoff_files = _get_text_files(files), list[AnnotatedSentence](), []
    for location in files:
        if location in text_files or _has_standoff_annotations(location):
            standoff_files.append(location)
        elif get_suffixes(location.name)[0] == ".jsonl":
            sentences += _split_corpus([*map(_match_names, read_name_pair_documents(location))])
        else:
            for file in iter_gold_files(location):
                sentences += _parse_file(file)
    sentences += _read_standoff(standoff_files)
    if not any(span.types & CANDIDATE_TYPES for sentence in sentences for span in sentence.spans):
        raise InputError(
            f"{files[0]}: no gene or protein mention is tagged. Expected a label such as Gene, "
            "Protein, GeneOrGeneProduct, FamilyName or Complex."
        )
    return sentences


def _has_standoff_annotations(location: Location) -> bool:
    """Return whether `location` is an annotation file, or an archive of standoff documents."""
    if not is_archive(location.name):
        return get_suffixes(location.name)[0] in _ANNOTATION_EXTENSIONS
    with wrap_read_errors(location):
        for stream in iter_members(location):
            if (suffix := get_suffixes(stream.name)[0]) in (*_ANNOTATION_EXTENSIONS, ".xml"):
                return suffix != ".xml"
    return False


def _parse_file(file: GoldFile) -> Iterator[AnnotatedSentence]:
    if file.format == "sourcedata":
        return _parse_sourcedata(file)
    if file.format == "bioc" and file.content.lstrip().startswith(b"<"):
        return _parse_documents(file.read_documents(), file.name)
    if not _PUBTATOR_START.match(file.content):
        return _parse_iob(file)
    with wrap_read_errors(file.name):
        documents = list(read_pubtator(RecordChunk("pubtator", file.name, 0, 1, file.content)))
    return _parse_documents(documents, file.name)


def _get_label_types(label: str) -> frozenset[MentionType] | None:
    return _TYPES_BY_LABEL.get(re.sub(r"[\W_]", "", label.lower()))


def _convert_annotations(annotations: Sequence[EntityAnnotation]) -> list[GoldSpan]:
    """Return the annotations with known labels. Inner spans, the parts of a complex, come first."""
    spans = [
        GoldSpan(annotation.start, annotation.end, types)
        for annotation in annotations
        if (types := _get_label_types(annotation.type))
    ]
    return sorted(spans, key=lambda span: (not span.types & CANDIDATE_TYPES, span.end - span.start))


def _split_corpus(
    passages: Sequence[_AnnotatedPassage], convention: Convention | None = None
) -> Iterator[AnnotatedSentence]:
    """Yield the sentences of one corpus. Its labels determine the default `convention`."""
    labelled_types = {span.types for passage in passages for span in passage.spans} - {_ANY_TYPE}
    annotated_types = frozenset[MentionType]().union(*labelled_types)
    if convention is None:
        has_groups = annotated_types & {MentionType.FAMILY, MentionType.COMPLEX}
        convention = Convention.NAMES if has_groups else Convention.PROTEINS
    for document, text, spans in passages:
        for start, end in sentence_spans(text):
            sentence_mentions = [
                GoldSpan(span.start - start, span.end - start, span.types)
                if start <= span.start and span.end <= end
                else GoldSpan(max(span.start - start, 0), min(span.end, end) - start, _ANY_TYPE)
                for span in spans
                if span.start < end and start < span.end
            ]
            yield AnnotatedSentence(
                document, text[start:end], sentence_mentions, convention, annotated_types
            )


def _parse_documents(documents: Sequence[Document], file_name: str) -> Iterator[AnnotatedSentence]:
    passages = [
        _AnnotatedPassage(
            document.id or file_name, passage.text, _convert_annotations(passage.mentions)
        )
        for document in documents
        for passage in document.passages
    ]
    return _split_corpus(passages)


def _read_standoff(files: Sequence[Location]) -> Iterator[AnnotatedSentence]:
    """Yield the sentences of standoff documents. Each directory is one corpus."""
    passages_by_directory = defaultdict[str, list[_AnnotatedPassage]](list)
    for document in read_standoff_documents(files):
        annotations = [
            EntityAnnotation(bound.spans[0][0], bound.spans[-1][1], bound.type)
            for bound in document.text_bounds.values()
        ]
        passages_by_directory[document.directory].append(
            _AnnotatedPassage(
                document.name.removeprefix("PMID-"),
                document.text,
                _convert_annotations(annotations),
            )
        )
    for passages in passages_by_directory.values():
        yield from _split_corpus(passages)


def _match_names(document: NamePairDocument) -> _AnnotatedPassage:
    """Annotate every occurrence of the names of `document`, which can be chemicals too.

    A name of one character or without a letter, such as the `2` of `ERK1/2`, is not matched.
    """
    names = {name for name in document.entities if len(name) > 1 and any(map(str.isalpha, name))}
    spans = [
        GoldSpan(
            *match.span(),
            _ANY_TYPE if _PROCESS_NAME.search(name) else CANDIDATE_TYPES | {MentionType.CHEMICAL},
        )
        for name in sorted(names, key=lambda name: (-len(name), name))
        for match in re.finditer(re.escape(name), document.text)
        if not document.text[match.start() - 1 : match.start()].isalnum()
        and not document.text[match.end() : match.end() + 1].isalnum()
    ]
    return _AnnotatedPassage(document.id.partition("_")[0], document.text, spans)


def _parse_sourcedata(file: GoldFile) -> Iterator[AnnotatedSentence]:
    """Yield the caption sentences that have an annotation.

    Curators annotate only an experiment's entities, so other sentences are not true negatives.
    """
    passages = [
        _AnnotatedPassage(panel.document, panel.text, _convert_annotations(panel.entities))
        for panel in read_panels(file.parse_xml_root(), file.name)
        if panel.entities
    ]
    return (sentence for sentence in _split_corpus(passages, Convention.CAPTIONS) if sentence.spans)


def _parse_iob(file: GoldFile) -> Iterator[AnnotatedSentence]:
    """Yield the sentences of a file of tokens and tags. An unknown label denotes a gene."""
    sentences = []
    with wrap_read_errors(file.name):
        lines = enumerate((line.split() for line in file.content.decode().splitlines()), 1)
        for is_sentence, rows in groupby(
            lines, lambda row: bool(row[1]) and row[1][0] != "-DOCSTART-"
        ):
            text, spans, in_mention = "", list[GoldSpan](), False
            for line_number, cells in rows if is_sentence else ():
                tag_prefix, _, label = cells[-1].upper().partition("-")
                if len(cells) < 2 or tag_prefix not in ("B", "I", "O", "E", "S"):
                    raise InputError(
                        f"line {line_number} is not a token and a tag such as B-GENE, I-GENE or O."
                    )
                if tag_prefix != "O":
                    start = spans.pop().start if in_mention and tag_prefix in "IE" else len(text)
                    types = _get_label_types(label)
                    if types is None or MentionType.PROTEIN in types:
                        types = CANDIDATE_TYPES
                    spans.append(GoldSpan(start, len(text) + len(cells[0]), types))
                text, in_mention = f"{text}{cells[0]} ", tag_prefix in "BI"
            if text:
                sentences.append((text, [span for span in spans if span.types]))
    types = frozenset[MentionType]().union(
        *(span.types for _, spans in sentences for span in spans)
    )
    return (AnnotatedSentence("", *sentence, Convention.PHRASES, types) for sentence in sentences)
