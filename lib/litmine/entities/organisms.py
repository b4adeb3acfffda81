"""A lexicon of organisms, and finding their mentions in a sentence.

Spaces and punctuation in a name are ignored. A lowercase name also matches in title case.
"""

import re
from collections.abc import Iterable, Iterator
from enum import Enum
from functools import cache
from typing import NamedTuple

from litmine.sources.organism_table import OrganismKind, read_organisms

VIRUSES_TAXON, EUKARYOTES_TAXON = 10239, 2759
_CLADE_NAMES = {
    2: "Bacteria",
    2157: "Archaea",
    EUKARYOTES_TAXON: "Eukaryota",
    4751: "Fungi",
    7742: "Vertebrata",
    VIRUSES_TAXON: "Viruses",
    33090: "Viridiplantae",
    33208: "Metazoa",
}
CLADE_TAXA = frozenset(_CLADE_NAMES)
"""The taxa of the names whose species is unknown, such as Bacteria and Fungi."""
WORD = re.compile(r"[^\W_]+")
_LEADING_LETTERS = re.compile(r"[^\W\d_]+")
_BINOMIAL = re.compile(r"([A-Z])[a-z]+ ([a-z]+)")
_ABBREVIATED_BINOMIAL = re.compile(
    r"\b[A-Z]\. [a-z]{2,}(?:ae|ii|ensis|oides|[^o]us|[^r]um|ans|ens|[aei]ri|a)\b"
)
_VIRUS = re.compile(r"(?i)(?!lenti|retro|baculo|anti|pro)\w+virus(?:es)?")
_MAX_NAME_WORDS = 7


class NameRole(Enum):
    """The field of `Organism` that has a name."""

    DIRECT = "names"
    GENERIC = "generic_names"
    INDIRECT = "indirect_names"


class OrganismMention(NamedTuple):
    start: int
    end: int
    taxon: int
    role: NameRole


class OrganismLexicon:
    def __init__(self, other_names: Iterable[tuple[str, int]] = ()) -> None:
        """Read organisms.tsv, and add the `(name, taxon)` pairs in `other_names` that it lacks."""
        self.kinds: dict[int, OrganismKind] = {}
        self.names_by_taxon = dict(_CLADE_NAMES)
        """A name to display for each taxon."""
        self.taxa_by_prefix: dict[str, int] = {}
        self._species_by_strain: dict[int, int] = {}
        self._names: dict[str, tuple[int, NameRole]] = {}
        self._first_words: set[str] = set()
        for organism in read_organisms():
            taxon, *strains = organism.taxa
            self.kinds[taxon] = organism.kind
            self._species_by_strain |= dict.fromkeys(strains, taxon)
            self.taxa_by_prefix |= dict.fromkeys(organism.prefixes, taxon)
            for role in NameRole:
                for name in getattr(organism, role.value):
                    self._add_name(name, taxon, role)
        for name, taxon in other_names:
            self._add_name(name, self.get_species(taxon), NameRole.DIRECT)

    def _add_name(self, name: str, taxon: int, role: NameRole) -> None:
        if name:
            self.names_by_taxon.setdefault(taxon, name)
        spellings = [name, name[:1].upper() + name[1:]]
        if " " in name and name[0].islower():
            spellings.append(name.title())
        if binomial := _BINOMIAL.fullmatch(name):
            spellings.append(f"{binomial[1]} {binomial[2]}")
        for words in filter(None, map(WORD.findall, spellings)):
            self._names.setdefault("".join(words), (taxon, role))
            letters = _LEADING_LETTERS.match(words[0])
            self._first_words.update((words[0], "".join(words), letters[0] if letters else ""))

    def get_species(self, taxon: int) -> int:
        """Return the taxon that stands for `taxon` and the other strains of its species."""
        return self._species_by_strain.get(taxon, taxon)

    def get_name(self, taxon: int) -> str | None:
        return self.names_by_taxon.get(self.get_species(taxon))

    def get_taxon(self, name: str) -> int | None:
        return self._names.get("".join(WORD.findall(name)), (None,))[0]

    def find_mentions(self, sentence: str) -> Iterator[OrganismMention]:
        """Yield the longest organism names in `sentence`, without overlaps."""
        has_virus = "virus" in sentence
        unlisted_ends = {m.start(): m.end() for m in _ABBREVIATED_BINOMIAL.finditer(sentence)}
        words = WORD.findall(sentence)
        if self._first_words.isdisjoint(words) and not has_virus and not unlisted_ends:
            return
        matches, end = list(WORD.finditer(sentence)), 0
        for index, word in enumerate(words):
            is_known = word in self._first_words
            if not (is_known or has_virus or unlisted_ends) or matches[index].start() < end:
                continue
            start = matches[index].start()
            for last in reversed(range(index, min(index + _MAX_NAME_WORDS, len(words)) * is_known)):
                if organism := self._names.get("".join(words[index : last + 1])):
                    yield OrganismMention(start, end := matches[last].end(), *organism)
                    break
            else:
                if start in unlisted_ends:
                    end = unlisted_ends[start]
                    yield OrganismMention(start, end, EUKARYOTES_TAXON, NameRole.DIRECT)
                elif has_virus and _VIRUS.fullmatch(word):
                    end = matches[index].end()
                    yield OrganismMention(start, end, VIRUSES_TAXON, NameRole.DIRECT)


@cache
def get_organism_lexicon() -> OrganismLexicon:
    """Return the lexicon of organisms.tsv alone."""
    return OrganismLexicon()
