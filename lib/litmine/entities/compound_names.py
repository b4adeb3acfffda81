"""Names joined by punctuation: the parts of a complex (`Mdm2-p53`), or one fusion (`EML4-ALK`)."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations

from litmine.entities.lexicon import DICTIONARY_SOURCES, NameSource
from litmine.entities.mention_types import CANDIDATE_TYPES, MentionType, TypedSpan
from litmine.entities.name_patterns import GENERIC_NAME_PATTERN
from litmine.text.offsets import Span

_JOINER = re.compile(r"::|[/:·•\u2010-\u2014\u2212-]")
_MAX_JOINERS = 8
_SYMBOL = re.compile(r"[A-Za-z]{3,}\d{1,3}[A-Za-z]?")
"""The form of a gene symbol, for the organisms that the lexicon lacks."""
_NAME_SUFFIX = re.compile(r"(?i)(?:alpha|beta|gamma|delta|epsilon|zeta|[α-ω]|R?[IVX]+|like)\W?\d?")
"""What follows the hyphen inside a name, although a gene has that name too."""

_FUSION_CUE_AFTER = re.compile(
    r"\)?[\s-](?:gene |oncogenic )?(?:fusion|chim[ae]+r|hybrid (?:protein|gene)|"
    r"onco(?:protein|gene)|(?:chromosomal |gene )translocation|rearrangement)"
)
_FUSION_CUE_BEFORE = re.compile(
    r"(?:fusion|chim[ae]+r\w+)(?: (?:onco)?(?:protein|gene|kinase))?\W+$"
)
_KNOWN_FUSION = re.compile(
    r"BCR (?:C )?ABL1?|(?:EML4|NPM1?) ALK|(?:PML|PLZF) RAR.*|TMPRSS2 ERG|FIP1L1 PDGFR.*|BRD4 NUT"
    r"|(?:AML1|RUNX1) (?:ETO|MTG8|RUNX1T1|EVI1)|EWS(?:R1)? (?:FLI ?1|ERG|ATF1|WT1)"
    r"|(?:TEL|ETV6) (?:AML1|RUNX1|JAK2|NTRK3|PDGFR.*)|(?:MLL|KMT2A) (?:AF\d+|ENL|ELL)"
    r"|E2A (?:PBX1|HLF)|PAX[37] (?:FKHR|FOXO1)|(?:SS18|SYT) SSX\d?|NUP98 (?:HOX\w+|NSD1)"
    r"|CBF\w* (?:MYH11|SMMHC)|(?:FUS|TLS) (?:CHOP|DDIT3)"
)
_CUE_WINDOW = 30


def list_name_segments(name: str) -> Iterator[Span]:
    """Yield the spans of `name` that start and end at a joiner or at one of its ends."""
    joiners = [match.span() for match in _JOINER.finditer(name)]
    boundaries = [(0, 0), *(joiners if len(joiners) <= _MAX_JOINERS else ()), (len(name),) * 2]
    for (_, start), (end, _) in combinations(boundaries, 2):
        yield start, end


def split_compound_name(name: str, sources: Mapping[str, NameSource]) -> list[Span]:
    """Return the fewest gene names that make up `name`, or else its whole span.

    `sources` has the lexicon's entry for each of `list_name_segments(name)`.
    """
    whole = (0, len(name))
    if sources[name] & DICTIONARY_SOURCES:
        return [whole]
    parts_by_start: dict[int, list[Span]] = {0: []}
    best_parts = [whole]
    for start, end in list_name_segments(name):
        segment = name[start:end]
        if start in parts_by_start and segment != name and _is_gene_name(segment, sources[segment]):
            parts = [*parts_by_start[start], (start, end)]
            if joiner := _JOINER.match(name, end):
                parts_by_start[joiner.end()] = min(
                    parts_by_start.get(joiner.end(), parts), parts, key=len
                )
            elif best_parts == [whole] or len(parts) < len(best_parts):
                best_parts = parts
    return best_parts


def _is_gene_name(text: str, sources: NameSource) -> bool:
    if len(text) < 3 or _NAME_SUFFIX.fullmatch(text) or GENERIC_NAME_PATTERN.fullmatch(text):
        return False
    if text.islower() and text.isalpha():
        return NameSource.ANNOTATED_GENE in sources and bool(sources & ~NameSource.ANNOTATED_GENE)
    return bool(sources & DICTIONARY_SOURCES or _SYMBOL.fullmatch(text))


def find_joined_pairs(sentence: str, spans: Sequence[TypedSpan]) -> Iterator[int]:
    """Yield each index `i` at which only a joiner separates candidates `i` and `i + 1`."""
    for index in range(len(spans) - 1):
        first, second = spans[index], spans[index + 1]
        if _JOINER.fullmatch(sentence, first.end, second.start) and {
            first.type,
            second.type,
        } <= CANDIDATE_TYPES | {MentionType.DNA_ELEMENT, MentionType.RNA}:
            yield index


def join_fusions(sentences: Sequence[str], spans: Sequence[list[TypedSpan]]) -> None:
    """Replace the two names of each fusion by one span, in place.

    A pair is a fusion throughout the document if it is a well-known one, is written with `::`, or
    is called one anywhere.
    """
    pairs, fusions = [], set()
    for sentence, sentence_spans in zip(sentences, spans, strict=True):
        for index in find_joined_pairs(sentence, sentence_spans):
            start, end = sentence_spans[index].start, sentence_spans[index + 1].end
            key = _JOINER.sub(" ", sentence[start:end]).upper()
            pairs.append((sentence_spans, index, key))
            if (
                "::" in sentence[start:end]
                or _KNOWN_FUSION.fullmatch(key)
                or _FUSION_CUE_AFTER.match(sentence, end)
                or _FUSION_CUE_BEFORE.search(sentence, max(start - _CUE_WINDOW, 0), start)
            ):
                fusions.add(key)
    for sentence_spans, index, key in reversed(pairs):
        if key in fusions:
            first, second = sentence_spans[index : index + 2]
            fusion_type = MentionType.PROTEIN if second.type in CANDIDATE_TYPES else second.type
            sentence_spans[index : index + 2] = [TypedSpan(first.start, second.end, fusion_type)]
