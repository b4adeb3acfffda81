"""From a model's spans to typed names: trimming, splitting, typing by rule, and joining fusions."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

from litmine.entities.compound_names import (
    find_joined_pairs,
    join_fusions,
    list_name_segments,
    split_compound_name,
)
from litmine.entities.lexicon import DICTIONARY_SOURCES, Lexicon, NameSource
from litmine.entities.mention_types import CANDIDATE_TYPES, MentionType, TypedSpan
from litmine.entities.name_patterns import (
    FOLLOWING_CONTEXT_PATTERN,
    GENERIC_NAME_PATTERN,
    LABEL_PATTERN,
    NAME_PATTERN,
    PRECEDING_CONTEXT_PATTERN,
    UNLISTED_NAME_PATTERN,
)
from litmine.entities.span_trimming import trim_name

type DocumentSpans = list[list[TypedSpan]]
"""The spans of each sentence of a document."""
type _NamePart = tuple[int, int, MentionType | None]
"""Offsets in a tagged phrase, and a type if the spelling determines one."""

_MAX_PHRASE_LENGTH = 120
_CONTEXT_WINDOW = 32
_FULL_NAME_SOURCES = NameSource.DESCRIPTION | NameSource.FAMILY | NameSource.COMPLEX
_TYPES_BY_FULL_NAME_SOURCE = {
    NameSource.DESCRIPTION: MentionType.PROTEIN,
    NameSource.FAMILY: MentionType.FAMILY,
    NameSource.COMPLEX: MentionType.COMPLEX,
}
_NAME_LEVEL_TYPES = frozenset(
    {MentionType.CELL_LINE, MentionType.DOMAIN, MentionType.TAG, MentionType.REAGENT}
)
"""They hold for a name throughout a document, whereas a gene has both a promoter and a product."""
_MIN_CUE_FRACTION = 0.5
_PHOSPHORYLATED_NAME = re.compile(r"p([A-Z][^\W_]{2,})(?:[/(].*|-\d\w*)?")
_OCCASIONAL_TAG = re.compile(r"(?i)(?:\d+x?)?myc|gal4p?|lexA|VP16|Fc|SNAP|BirA|Cre")
_INTERACTION_CUE = re.compile(
    r"(?i)[\W\w]{0,12}?\b(?:max\b|complex|interact|(?:hetero)?dimer|axis)"
)
_COORDINATION = re.compile(r",? (?:and|or) |, ")
_PLURAL_NOUN = re.compile(r"[^,.;]{0,12}?(?:promoters|enhancers|loci|RNAs|transcripts)\b")


def refine_spans(
    documents: Sequence[Sequence[str]], model_spans: Sequence[DocumentSpans], lexicon: Lexicon
) -> list[DocumentSpans]:
    """Return the typed names of each of `documents`, given the spans that a model tagged."""
    model_spans = _retype_listed_proteins(documents, model_spans, lexicon)
    phrases = {
        sentence[start:end]
        for sentences, document_spans in zip(documents, model_spans, strict=True)
        for sentence, spans in zip(sentences, document_spans, strict=True)
        for start, end, span_type in spans
        if span_type in CANDIDATE_TYPES and end - start <= _MAX_PHRASE_LENGTH
    }
    parts_by_phrase, refined_documents = _analyze_phrases(phrases, lexicon), []
    for sentences, document_spans in zip(documents, model_spans, strict=True):
        names = [
            _remove_labels(sentence, list(_extract_names(sentence, spans, parts_by_phrase)))
            for sentence, spans in zip(sentences, document_spans, strict=True)
        ]
        _apply_context_types(sentences, names)
        join_fusions(sentences, names)
        refined_documents.append(names)
    return refined_documents


def _retype_listed_proteins(
    documents: Sequence[Sequence[str]], model_spans: Sequence[DocumentSpans], lexicon: Lexicon
) -> list[DocumentSpans]:
    """Correct the chemicals, such as `L-selectin`, that the lexicon has only as proteins."""
    sources = lexicon.find_sources(
        sentence[start:end]
        for sentences, document_spans in zip(documents, model_spans, strict=True)
        for sentence, spans in zip(sentences, document_spans, strict=True)
        for start, end, span_type in spans
        if span_type == MentionType.CHEMICAL
    )
    types_by_name = {
        name: mention_type
        for source, mention_type in _TYPES_BY_FULL_NAME_SOURCE.items()
        for name, name_sources in sources.items()
        if source in name_sources and NameSource.CHEMICAL not in name_sources
    }

    def retype_span(sentence: str, span: TypedSpan) -> TypedSpan:
        if span.type != MentionType.CHEMICAL:
            return span
        return span._replace(type=types_by_name.get(sentence[span.start : span.end], span.type))

    return [
        [
            [retype_span(sentence, span) for span in spans]
            for sentence, spans in zip(sentences, document_spans, strict=True)
        ]
        for sentences, document_spans in zip(documents, model_spans, strict=True)
    ]


def _analyze_phrases(phrases: set[str], lexicon: Lexicon) -> dict[str, list[_NamePart]]:
    """Return the names in each of `phrases`. A gene's full name is not trimmed."""
    phrase_sources = lexicon.find_sources(phrases)
    names = {}
    for phrase in phrases:
        is_full_name = phrase_sources[phrase] & _FULL_NAME_SOURCES and phrase.count(" ") > 1
        if span := (0, len(phrase)) if is_full_name else trim_name(phrase):
            names[phrase] = span[0], phrase[slice(*span)]
    segments = {
        name[slice(*span)] for _, name in names.values() for span in list_name_segments(name)
    }
    sources = lexicon.find_sources([*segments, *map(_get_unphosphorylated_name, segments)])
    return {
        phrase: [
            (offset + start, offset + end, name_type)
            for start, end in split_compound_name(name, sources)
            if (name_type := _get_spelling_type(name[start:end], sources))
            or not GENERIC_NAME_PATTERN.fullmatch(name, start, end)
        ]
        for phrase, (offset, name) in names.items()
    }


def _get_spelling_type(name: str, sources: Mapping[str, NameSource]) -> MentionType | None:
    match = NAME_PATTERN.fullmatch(name)
    name_sources = sources[name] | sources[_get_unphosphorylated_name(name)]
    if not match and not name_sources & DICTIONARY_SOURCES:
        match = UNLISTED_NAME_PATTERN.fullmatch(name)
    return _get_match_type(match)


def _get_unphosphorylated_name(name: str) -> str:
    """Return the `ERK1` of `pERK1/2`, or else `name`. Plasmids have the same prefix."""
    return match[1] if (match := _PHOSPHORYLATED_NAME.fullmatch(name)) else name


def _get_match_type(match: re.Match[str] | None) -> MentionType | None:
    return MentionType(match.lastgroup) if match and match.lastgroup else None


def _extract_names(
    sentence: str, spans: Sequence[TypedSpan], parts_by_phrase: Mapping[str, Sequence[_NamePart]]
) -> Iterator[TypedSpan]:
    for span in spans:
        text = sentence[span.start : span.end]
        if span.type not in CANDIDATE_TYPES:
            if any(map(str.isalnum, text)):
                match = NAME_PATTERN.fullmatch(text) or UNLISTED_NAME_PATTERN.fullmatch(text)
                match = None if span.type == MentionType.CELL_LINE else match
                yield span._replace(type=_get_match_type(match) or span.type)
            continue
        parts = parts_by_phrase.get(text, ())
        default_type = span.type if len(parts) == 1 else MentionType.PROTEIN
        for start, end, part_type in parts:
            yield TypedSpan(span.start + start, span.start + end, part_type or default_type)


def _remove_labels(sentence: str, spans: list[TypedSpan]) -> list[TypedSpan]:
    """Return the `spans` that are not in a reference to a figure, table or structure."""
    for label in LABEL_PATTERN.finditer(sentence) if spans else ():
        spans = [span for span in spans if not label.start() < span.end <= label.end()]
    return spans


def _apply_context_types(sentences: Sequence[str], names: DocumentSpans) -> None:
    """Retype the candidates in `names` by the words around them, in place.

    One of `_NAME_LEVEL_TYPES` applies to all of a name's occurrences if at least
    `_MIN_CUE_FRACTION` of them have its cue, and otherwise to none.
    """
    occurrences = defaultdict[str, list[tuple[list[TypedSpan], int, MentionType | None]]](list)
    for sentence, spans in zip(sentences, names, strict=True):
        for index, cue_type in _find_cue_types(sentence, spans) if spans else ():
            occurrences[sentence[spans[index].start : spans[index].end]].append(
                (spans, index, cue_type)
            )
    for name_occurrences in occurrences.values():
        cue_types = [cue_type for _, _, cue_type in name_occurrences if cue_type]
        if not cue_types:
            continue
        common_type, count = Counter(cue_types).most_common(1)[0]
        is_name_level = common_type in _NAME_LEVEL_TYPES and (
            count >= _MIN_CUE_FRACTION * len(name_occurrences)
        )
        for spans, index, cue_type in name_occurrences:
            if is_name_level:
                spans[index] = spans[index]._replace(type=common_type)
            elif cue_type and (cue_type not in _NAME_LEVEL_TYPES or cue_type == MentionType.TAG):
                spans[index] = spans[index]._replace(type=cue_type)


def _find_cue_types(
    sentence: str, spans: Sequence[TypedSpan]
) -> Iterator[tuple[int, MentionType | None]]:
    """Yield the index of each candidate in `spans`, last first, and its cue's type."""
    joined = set(find_joined_pairs(sentence, spans))
    plural_type = None  # of the next span, if a plural noun follows it: `A and B promoters`
    for index in reversed(range(len(spans))):
        start, end, span_type = spans[index]
        if span_type not in CANDIDATE_TYPES:
            plural_type = None
            continue
        if plural_type and _COORDINATION.fullmatch(sentence, end, spans[index + 1].start):
            yield index, plural_type
            continue
        cue_type = _get_match_type(
            FOLLOWING_CONTEXT_PATTERN.match(sentence, end)
            or PRECEDING_CONTEXT_PATTERN.search(sentence, max(start - _CONTEXT_WINDOW, 0), start)
        )
        if (
            (index in joined or index - 1 in joined)
            and "/" not in sentence[max(start - 1, 0) : end + 1]
            and _OCCASIONAL_TAG.fullmatch(sentence, start, end)
            and not _INTERACTION_CUE.match(sentence, end)
        ):
            cue_type = MentionType.TAG
        plural_type = cue_type if cue_type and _PLURAL_NOUN.match(sentence, end) else None
        yield index, cue_type
