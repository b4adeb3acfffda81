"""Other spellings of a gene name as written, to look up when the dictionary lacks the name."""

import re
from collections.abc import Iterator
from enum import IntEnum

from litmine.entities.gene_names import GREEK_LETTER_NAMES, ROMAN_NUMERALS, is_descriptive
from litmine.entities.organisms import get_organism_lexicon


class MatchLevel(IntEnum):
    """How far a variant is from the name as written."""

    DIRECT = 0
    AFFIX = 1
    """Without a species prefix, a mutation or the like: `hMLH1`, `KRASG12D`, `Rad51p`."""
    RESPELLED = 2
    """With another spelling of a Greek letter or numeral: `TNF-a`, `PKCδ`, `IGF-II`."""
    RENUMBERED = 3
    """With or without the number of a first member: `Beclin`, `Sin3`."""
    PARTIAL = 4
    """A part of the name: `p27Kip1`, `tumor suppressor PTEN`."""
    CORPUS = 5
    """No name of the dictionary, but one that a training abstract uses for the gene."""


_SPECIES_PREFIX = re.compile(
    r"([hm](?=p\d\d)|[a-z]{1,2}(?=-?[A-Z])|[A-Z][a-z]{1,3}(?=-?[A-Z]))-?(\w.+)"
)
_SPECIES_WORD = re.compile(r"(\w+) (.+)")
_MODIFIER_PREFIX = re.compile(
    r"(?:(?:[Pp]hospho|[Pp]repro|[Pp]ro|[Aa]nti|wt|WT|mut|dn|DN|ca|CA|Ad|si|sh|hsa|mmu|rno|[cvp])-"
    r"|(?:phospho|pro|wt|mut|dn|ca|si|sh|[cps]|Δ|[Dd]elta)(?=[A-Z]|p\d\d))(\w.+)"
)
_AMINO_ACID = "[ACDEFGHIKLMNPQRSTVWY]"
_RESIDUE = "(?:Ala|Arg|Asn|Asp|Cys|Gln|Glu|Gly|His|Ile|Leu|Lys|Met|Phe|Pro|Ser|Thr|Trp|Tyr|Val)"
_ALLELE = r"(?:[-+−–]|fl(?:ox)?|f|F|lox|Δ|KO|ko|wt|WT|null|tg|Tg)"
_MODIFIER_SUFFIX = re.compile(
    rf"(.{{2,}}?[^\W_])[-_ ^]?\(?(?:(?:{_AMINO_ACID}\d{{1,4}}{_AMINO_ACID}[/,]?){{1,4}}"
    rf"|{_RESIDUE}\d{{1,4}}{_RESIDUE}?|(?<=[\W\d]){_AMINO_ACID}\d{{2,4}}"
    rf"|{_ALLELE}/{_ALLELE}|[Δ∆][\w-]*|Delta[A-Z\d][\w-]*|\d+[-–]\d{{2,}}(?=\))|[+−]"
    r"|(?<=-)[35]p|WT|wt|KO|cKO|mut|null|ts|[Cc]re(?:ER\w*)?"
    r"|(?<=[- ])(?:KD|DN|CA|FL|CT|NT|CTD|NTD|[NC]))\)?"
)
_INFLECTED = re.compile(r"([A-Z][a-z]{2}\d+)p|(.+[A-Z\d])s|([a-z]{3}\d+)-\d+")
"""A yeast protein, a plural, or a yeast allele."""
_GREEK_NAMES = "alpha beta gamma delta epsilon zeta eta theta iota kappa".split()
_LATIN_LETTERS = dict(zip(_GREEK_NAMES, "ABGDEZHQIK", strict=True))
_GREEK_NAME = re.compile(rf"(?:{'|'.join(_GREEK_NAMES)})(?![a-z]{{2}})")
_LETTER_FOR_GREEK = re.compile(r"(?<=[A-Z\d -])[abgdekz](?![a-z])|^[abg](?=-)")
_ROMAN_NUMERAL = re.compile(r"(?:(?<![A-Z])[IVX]+|I{1,3}|IV)(?![A-Za-z]{2}|[A-Z])")
_RECEPTOR = re.compile(r"[- ]receptors?\b")
_FIRST_MEMBER = re.compile(r"(.{3,}?)[- ]?(?:(?<!\d)1|(?<=\d)[A-Ca-c]|alpha|α)")
_MASS_AND_NAME = re.compile(r"(p{1,2}\d{2,3})[-( ]*([A-Za-z][\w-]+)(?:/.*|\))?")
_SYMBOL = re.compile(r"(?<![^\s(/])(?=\S*[A-Z\d])[^\W\d][\w-]{2,}(?![^\s),/])")
_GENERIC_HEAD = re.compile(
    r"(.+?)[- ](?:(?:protein |tyrosine |MAP )?kinase|receptor|channel|enzyme|transporter|antigen|"
    r"(?:transcription )?factor|GTPase|ATPase|phosphatase|(?:ubiquitin |E3 )*ligase|helicase|chain|"
    r"protease|(?:proto-?)?onco(?:gene|protein)|tumou?r suppressor|complex|protein|gene|family)s?"
)
_MAX_SHORTENED_WORDS = 7


def split_species_prefix(name: str) -> tuple[int, str] | None:
    """Return the taxon and the rest of a name such as `hRad9` or `human Rad9`, or None."""
    lexicon = get_organism_lexicon()
    if (match := _SPECIES_PREFIX.fullmatch(name)) and match[1] in lexicon.taxa_by_prefix:
        return lexicon.taxa_by_prefix[match[1]], match[2]
    if (match := _SPECIES_WORD.fullmatch(name)) and (taxon := lexicon.get_taxon(match[1])):
        return taxon, match[2]
    return None


def strip_affixes(name: str) -> list[str]:
    """Return `name` without a suffix, without a prefix, and without both, where it has them."""
    stems = [name]
    if match := _MODIFIER_SUFFIX.fullmatch(name):
        stems.append(match[1])
    if match := _INFLECTED.fullmatch(stems[-1]):
        stems.append(match[1] or match[2] or match[3])
    for stem in stems.copy():
        if prefixed := split_species_prefix(stem):
            stems.append(prefixed[1])
        elif match := _MODIFIER_PREFIX.fullmatch(stem):
            stems.append(match[1])
    if len(stems) > 1 and (match := _INFLECTED.fullmatch(stems[-1])):
        stems.append(match[1] or match[2] or match[3])
    return stems[1:]


def iter_name_variants(name: str) -> Iterator[tuple[MatchLevel, list[str]]]:
    """Yield the variants of `name` at each level, in order."""
    name = name.replace("ß", "β")
    stems = strip_affixes(name)
    yield MatchLevel.DIRECT, [name]
    yield MatchLevel.AFFIX, stems
    stems = [name, *stems[-1:]]
    yield MatchLevel.RESPELLED, [variant for stem in stems for variant in _respell_name(stem)]
    yield MatchLevel.RENUMBERED, [variant for stem in stems for variant in _renumber_name(stem)]
    yield MatchLevel.PARTIAL, list(_iter_name_parts(name))


def _respell_name(name: str) -> list[str]:
    spelled_out = _LETTER_FOR_GREEK.sub(
        lambda match: next(greek for greek in _GREEK_NAMES if greek[0] == match[0]),
        name.translate(GREEK_LETTER_NAMES),
    )
    variants = {
        spelled_out,
        _GREEK_NAME.sub(lambda match: f" {_LATIN_LETTERS[match[0]]} ", spelled_out),
        _GREEK_NAME.sub(lambda match: f" {_GREEK_NAMES.index(match[0]) + 1} ", spelled_out),
        _ROMAN_NUMERAL.sub(lambda match: ROMAN_NUMERALS.get(match[0].lower(), match[0]), name),
    }
    return sorted((variants | {_RECEPTOR.sub("R", variant) for variant in variants}) - {name})


def _renumber_name(name: str) -> list[str]:
    match = _FIRST_MEMBER.fullmatch(name)
    endings = ("A",) if name[-1].isdecimal() else ("1", "alpha") if len(name) > 2 else ()
    return [*([match[1]] if match else []), *(f"{name} {ending}" for ending in endings)]


def _iter_name_parts(name: str) -> Iterator[str]:
    if match := _MASS_AND_NAME.fullmatch(name):
        yield from match.groups()
    if match := _GENERIC_HEAD.fullmatch(name):
        yield match[1]
    if len(words := name.split()) > 1 or "(" in name:
        yield from (symbol for symbol in _SYMBOL.findall(name) if symbol != name)
    if 2 < len(words) <= _MAX_SHORTENED_WORDS:
        for index, word in enumerate(words[:-1]):
            if is_descriptive(word) and (index == 0 or len(words) > 3):
                yield " ".join(words[:index] + words[index + 1 :])
