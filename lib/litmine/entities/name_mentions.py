"""The gene names of a paper, from its annotations and the tagger's spans."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

from litmine.entities.abbreviations import find_abbreviations, find_expansions
from litmine.entities.gene_dictionary import GeneDictionary
from litmine.entities.mention_types import CANDIDATE_TYPES, GENE_TYPES, MentionType, TypedSpan
from litmine.entities.name_series import expand_series, find_series_continuations

_MAX_NAME_LENGTH = 120
_MAX_SENTENCE_ABBREVIATIONS = 50
_WORD = re.compile(r"\w+(?:-(?![a-z]{3})\w+)*")
"""A word with its hyphenated parts, but without the `-dependent` of `IL-2-dependent`."""
_IDENTIFIER_SEPARATOR = re.compile(r"[,;|]")


class AnnotatedSpan(NamedTuple):
    """An entity annotation of the input file, with offsets into its sentence."""

    start: int
    end: int
    type: MentionType
    identifier: str | None = None


class NameMention(NamedTuple):
    sentence_index: int
    start: int
    end: int
    name: str
    type: MentionType
    is_annotated: bool
    series_id: int
    """The offset of the series that the name is a member of, or else its own."""
    identifier: str | None = None


class Definition(NamedTuple):
    """The long form of an abbreviation."""

    long_form: str
    is_tagged: bool
    """Whether the long form overlaps a gene name."""


class PaperNames(NamedTuple):
    mentions: list[NameMention]
    """In document order, without overlaps."""
    definitions: dict[str, Definition]
    """By short form."""


def find_paper_names(
    sentences: Sequence[str],
    tagged_spans: Sequence[Sequence[TypedSpan]],
    annotations: Sequence[Sequence[AnnotatedSpan]],
    dictionary: GeneDictionary,
) -> PaperNames:
    """Return the gene names in `sentences`.

    `annotations` override the spans that they overlap. A word outside all spans is added if the
    paper defines it as the abbreviation of a tagged name.
    """
    definitions: dict[str, Definition] = {}
    joined_spans = [
        _join_long_forms(sentence, spans, annotated, definitions) if "(" in sentence else spans
        for sentence, spans, annotated in zip(sentences, tagged_spans, annotations, strict=True)
    ]
    long_forms = {definition.long_form: short for short, definition in definitions.items()}
    abbreviation_types = {
        short_form: span.type
        for sentence, spans in (zip(sentences, joined_spans, strict=True) if long_forms else ())
        for span in spans
        if span.type in GENE_TYPES
        and (short_form := long_forms.get(sentence[span.start : span.end]))
    }
    mentions: list[NameMention] = []
    for index, (sentence, spans) in enumerate(zip(sentences, joined_spans, strict=True)):
        abbreviations = [
            TypedSpan(*match.span(), abbreviation_types[match[0]])
            for match in (_WORD.finditer(sentence) if abbreviation_types else ())
            if match[0] in abbreviation_types
        ]
        annotated = sorted(annotations[index], key=lambda span: (span.start, -span.end))
        all_spans: list[TypedSpan | AnnotatedSpan] = [*annotated, *spans, *abbreviations]
        if all_spans:
            mentions += sorted(_iter_sentence_names(index, sentence, all_spans, dictionary))
    return PaperNames(mentions, definitions)


def _join_long_forms(
    sentence: str,
    spans: Sequence[TypedSpan],
    annotations: Sequence[AnnotatedSpan],
    definitions: dict[str, Definition],
) -> Sequence[TypedSpan]:
    """Add the abbreviations of `sentence` to `definitions`, and return its `spans`.

    The spans within the long form of a tagged abbreviation become one span, so that
    `p53-binding protein 1 (53BP1)` has no mention of p53.
    """
    abbreviations = chain(find_abbreviations(sentence), find_expansions(sentence))
    for short_form, long_form_span in islice(abbreviations, _MAX_SENTENCE_ABBREVIATIONS):
        start, end = long_form_span
        gene_spans = [span for span in spans if span.type in GENE_TYPES]
        inner = [span for span in gene_spans if span.start < end and start < span.end]
        short_span = next((s for s in gene_spans if sentence[s.start : s.end] == short_form), None)
        is_balanced = sentence.count("(", start, end) == sentence.count(")", start, end)
        if short_span and 0 < len(inner) <= 2 and short_span not in inner and is_balanced:
            start, end = min(start, inner[0].start), max(end, inner[-1].end)
            others = [span for span in spans if span.end <= start or end <= span.start]
            spans = sorted([*others, TypedSpan(start, end, short_span.type)])
        elif len(inner) == 1 and inner[0].end == end and inner[0].start < start:
            start = inner[0].start
        is_tagged = bool(inner) or any(s.start < end and start < s.end for s in annotations)
        definitions.setdefault(short_form, Definition(sentence[start:end], is_tagged))
    return spans


def _iter_sentence_names(
    sentence_index: int,
    sentence: str,
    spans: Iterable[TypedSpan | AnnotatedSpan],
    dictionary: GeneDictionary,
) -> Iterator[NameMention]:
    """Yield the names of each of `spans` that overlap no earlier span."""
    is_covered, continuations = bytearray(len(sentence)), find_series_continuations(sentence)
    for span in spans:
        start, end, span_type = span.start, span.end, span.type
        if is_covered.find(1, start, end) >= 0:
            continue
        is_annotation = isinstance(span, AnnotatedSpan)
        identifier = span.identifier if isinstance(span, AnnotatedSpan) else None
        if span_type not in GENE_TYPES or not (
            is_annotation or _is_plausible_name(sentence[start:end])
        ):
            is_covered[start:end] = b"\1" * (end - start)
            continue
        members = expand_series(sentence, start, end, continuations, dictionary)
        identifiers = [identifier] * len(members)
        if is_annotation:
            parts = _IDENTIFIER_SEPARATOR.split(identifier or "")
            if len(parts) == len(members) > 1 and members[-1].end == end:
                identifiers = [*_order_identifiers(parts, [m.name for m in members], dictionary)]
            else:
                members = expand_series(sentence, start, end, [], dictionary)
        is_series_of_proteins = len(members) > 1 and span_type in CANDIDATE_TYPES
        mention_type = MentionType.PROTEIN if is_series_of_proteins else span_type
        for member, member_identifier in zip(members, identifiers, strict=False):
            if is_covered.find(1, member.start, member.end) < 0:
                is_covered[member.start : member.end] = b"\1" * (member.end - member.start)
                yield NameMention(
                    sentence_index, *member, mention_type, is_annotation, start, member_identifier
                )


def _is_plausible_name(text: str) -> bool:
    return len(text) <= _MAX_NAME_LENGTH and any(map(str.isalpha, text))


def _order_identifiers(
    identifiers: list[str], names: list[str], dictionary: GeneDictionary
) -> list[str]:
    """Return the identifier of each of `names`: the one whose gene has it, or else by position."""
    by_key = {entry.key: text for text in identifiers if (entry := dictionary.get_entry(text))}
    matched = [
        next(
            (by_key[entry.key] for entry in dictionary.find_entries(name) if entry.key in by_key),
            "",
        )
        for name in names
    ]
    return matched if sorted(matched) == sorted(identifiers) else identifiers
