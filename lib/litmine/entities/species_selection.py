"""Which species a mention's gene may have, and the features of each for the scorer."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from litmine.entities.gene_context import GeneContext
from litmine.entities.gene_dictionary import GeneDictionary
from litmine.entities.gene_entry import HUMAN_TAXON
from litmine.entities.gene_names import is_descriptive
from litmine.entities.link_candidates import Candidate
from litmine.entities.organisms import CLADE_TAXA
from litmine.entities.species import PARASITE_KINDS, MentionSpecies, PaperSpecies
from litmine.sources.organism_table import OrganismKind

_MOUSE_TAXON, _RAT_TAXON, _YEAST_TAXON = 10090, 10116, 559292
_VERTEBRATE_KINDS = (OrganismKind.MAMMAL, OrganismKind.VERTEBRATE)
_PARASITE_PROTEINS = {
    OrganismKind.VIRUS: re.compile(
        r"(?i:nsp?-?\d{1,2}[a-c]?|NSs|VP-?\d{1,2}|ORF-?\d{1,3}[a-c]?|U[LS]\d{1,3}|ICP\d{1,2}|"
        r"IE[12]|E[1-7]|E1[AB]|E4orf\d|L[12]|LMP-?[12][AB]?|EBNA-?\w*|LANA|HB[xcse](?:Ag)?|"
        r"Tat|Rev|Nef|Vif|Vp[rux]|Gag|Pol|Env|Tax|Rex|HBZ|Zta|Rta|gp(?:41|120|160)|p24|"
        r"PB[12]|PA|NP|NA|HA|M[12]?|NEP|[NSEPLGF]|pp65|spike|core|capsid|integrase|large T)"
    ),
    OrganismKind.PATHOGEN: re.compile(r"(?!Rho|Ral|Rel|Trk|Eph)[A-Za-z][a-z]{2}[A-Z]\d?"),
}
"""Names that belong to a virus or pathogen, if the paper has one."""
_TOOL_PROTEINS = {
    _YEAST_TAXON: re.compile(r"(?:Gal|GAL)(?:4|80)p?|HIS3|URA3|ADE2|LEU2|Flp|FLP"),
    562: re.compile(r"[Ll]exA|[Ll]ac[ZI]|[Tt]etR|BirA|CAT|(?:β|beta)-?[Gg]al(?:actosidase)?"),
    10678: re.compile(r"Cre"),
    10298: re.compile(r"VP16"),
    1314: re.compile(r"d?Cas9"),
}
"""Proteins that experiments in any organism use, by their own organism."""
_MIN_SECONDARY_SHARE = 0.25
"""With this fraction of a paper's evidence, an organism is one of its subjects."""
_MIN_YEAST_NAME_RATIO = 0.25
"""Yeast is only the host of an assay if it has fewer of a paper's symbols, relative to human."""
_MIN_HOST_PUBLICATIONS = 64
_MIN_DEFINITION_SIMILARITY, _MIN_FULL_NAME_OVERLAP = 0.5, 0.75
_FEATURE_COUNT = 17


class NameSpecies(NamedTuple):
    """Each taxon's fraction of the mentions of one name that have evidence of a kind."""

    explicit: dict[int, float]
    sentence: dict[int, float]

    @classmethod
    def from_mentions(cls, evidence: Sequence[MentionSpecies]) -> NameSpecies:
        return cls(
            _compute_fractions([species.explicit for species in evidence if species.explicit]),
            _compute_fractions([species.sentence for species in evidence if species.sentence]),
        )


def _compute_fractions(taxa: Sequence[int]) -> dict[int, float]:
    return {taxon: count / len(taxa) for taxon, count in Counter(taxa).items()} if taxa else {}


class _NameCounts(NamedTuple):
    """How many of a paper's names each species has."""

    names: Counter[int]
    symbols: Counter[int]
    """As official symbols or full names."""
    exact_symbols: Counter[int]
    """As symbols in the same letter case, as mouse has `Mdm2` and human `MDM2`."""
    total: int

    @classmethod
    def from_names(cls, named_candidates: Iterable[tuple[str, Sequence[Candidate]]]) -> _NameCounts:
        names, symbols, exact_symbols, total = list[int](), list[int](), list[int](), 0
        for name, candidates in named_candidates:
            own = [(c.species, c) for c in candidates if c.species and c.is_close and c.is_own_name]
            names += {species for species, _ in own}
            symbols += {species for species, candidate in own if candidate.is_symbol}
            exact_symbols += {species for species, c in own if c.entry.symbol == name}
            total += bool(own)
        return cls(Counter(names), Counter(symbols), Counter(exact_symbols), total)


class SpeciesSelector:
    """`named_candidates` has the paper's names, each with its candidates."""

    def __init__(
        self,
        paper: PaperSpecies,
        named_candidates: Iterable[tuple[str, Sequence[Candidate]]],
        dictionary: GeneDictionary,
    ) -> None:
        self._paper, self._dictionary, self._kinds = paper, dictionary, dictionary.organisms.kinds
        counts = _NameCounts.from_names(named_candidates)
        self._coverage = {
            taxon: (count / (counts.total + 1), counts.exact_symbols[taxon] / (counts.total + 1))
            for taxon, count in counts.names.items()
        }
        self._shares = _compute_shares(paper, counts, dictionary)
        self._top_taxon = next(iter(self._shares), None)
        self._host_taxon = self.guess_taxon(MentionSpecies(None, None, None))
        self.paper_features = (
            bool(self._shares),
            sum(share for taxon, share in self._shares.items() if taxon not in dictionary.taxa),
            self._shares.get(HUMAN_TAXON, 0),
            self._shares.get(_MOUSE_TAXON, 0) + self._shares.get(_RAT_TAXON, 0),
        )

    def find_implied_taxon(
        self,
        name: str,
        name_species: NameSpecies,
        candidates: Sequence[Candidate],
        contexts: dict[str, GeneContext],
    ) -> int | None:
        """Return the species of all mentions of `name`, if it is a tool's or a parasite's protein.

        A paper that spells out a human gene of that name, or gives its symbol, overrides both.
        """
        taxa = [taxon for taxon, names in _TOOL_PROTEINS.items() if names.fullmatch(name)]
        for taxon in self._shares:
            if (kind := self._kinds.get(taxon)) in PARASITE_KINDS and (
                _PARASITE_PROTEINS[kind].fullmatch(name)
                or (taxon in name_species.explicit and not any(map(_is_host_protein, candidates)))
            ):
                taxa.insert(0 if taxon in name_species.explicit else len(taxa), taxon)
        human_contexts = (
            contexts[c.entry.ortholog_key] for c in candidates if c.species == HUMAN_TAXON
        )
        is_human = (
            bool(taxa) and not is_descriptive(name) and any(map(_is_described, human_contexts))
        )
        return taxa[0] if taxa and not is_human else None

    def select_candidates(
        self, candidates: Sequence[Candidate], species: MentionSpecies
    ) -> list[Candidate]:
        """Return the `candidates` whose species the text allows. Human is the default."""
        if species.explicit:
            is_virus = self._kinds.get(species.explicit) is OrganismKind.VIRUS
            allowed = {species.explicit} if is_virus else {species.explicit, None}
            return _prefer_gene([c for c in candidates if c.species in allowed], species.explicit)
        if self._kinds.get(self._top_taxon or 0) in PARASITE_KINDS:
            candidates = list(filter(_is_host_protein, candidates))
        host = self._host_taxon
        if not host or (
            host in self._dictionary.taxa and self._kinds.get(host) in _VERTEBRATE_KINDS
        ):
            allowed = {None, *(self._shares if host else [HUMAN_TAXON])}
            # A name that only another organism has is evidence for that organism.
            selected = [
                candidate
                for candidate in candidates
                if candidate.species in allowed
                or (candidate.is_close and not candidate.entry.human_gene_id)
            ]
        else:
            subjects = (t for t, share in self._shares.items() if share >= _MIN_SECONDARY_SHARE)
            allowed = {None, host, *subjects}
            if not any(c.species in allowed and c.species and c.is_symbol for c in candidates):
                allowed.add(species.sentence)
            selected = [candidate for candidate in candidates if candidate.species in allowed]
        return _prefer_gene(self._select_local_kind(selected, species), host)

    def _select_local_kind(
        self, candidates: list[Candidate], species: MentionSpecies
    ) -> list[Candidate]:
        """In a paper on both yeast and human, say, keep the kind in the sentence or passage.

        Between mammals that is weak evidence, which the scorer weighs.
        """
        taxon = species.sentence or species.passage
        if not (taxon and self._shares.get(taxon, 0) >= _MIN_SECONDARY_SHARE):
            return candidates
        if not any(c.species == taxon and c.is_close and c.is_symbol for c in candidates):
            return candidates
        kind = self._kinds.get(taxon)
        return [c for c in candidates if not c.species or self._kinds.get(c.species) is kind]

    def guess_taxon(self, species: MentionSpecies) -> int | None:
        """Return the explicit taxon, or else the nearest subject that is no virus or pathogen."""
        if species.explicit:
            return species.explicit
        local_taxa = [
            taxon
            for taxon in (species.sentence, species.passage)
            if taxon and self._shares.get(taxon, 0) >= _MIN_SECONDARY_SHARE
        ]
        taxa = (*local_taxa, *self._shares)
        return next((taxon for taxon in taxa if self._kinds.get(taxon) not in PARASITE_KINDS), None)

    def find_outside_taxon(self, species: MentionSpecies) -> int | None:
        """Return the nearest taxon that has no entries, whose names must stay unlinked."""
        taxa = (*species, *self._shares)
        return next((taxon for taxon in taxa if taxon and taxon not in self._dictionary.taxa), None)

    def compute_features(
        self, taxon: int | None, species: MentionSpecies, name_species: NameSpecies
    ) -> tuple[float, ...]:
        if taxon is None:
            return (0,) * _FEATURE_COUNT
        kind = self._kinds.get(taxon)
        return (
            taxon == species.explicit,
            taxon == species.sentence,
            species.sentence not in (None, taxon),
            taxon == species.passage,
            self._shares.get(taxon, 0),
            taxon in self._shares,
            taxon == self._top_taxon,
            taxon in self._paper.title_taxa,
            name_species.explicit.get(taxon, 0),
            name_species.sentence.get(taxon, 0),
            *self._coverage.get(taxon, (0, 0)),
            taxon == HUMAN_TAXON,
            taxon == HUMAN_TAXON and not self._shares,
            taxon == _MOUSE_TAXON,
            kind is OrganismKind.MAMMAL,
            kind in PARASITE_KINDS,
        )


def _compute_shares(
    paper: PaperSpecies, counts: _NameCounts, dictionary: GeneDictionary
) -> dict[int, float]:
    """Return the paper's species, each with its fraction of the evidence, in descending order.

    A paper that names none has those of the user's tables, or else the one that has most of its
    names as symbols, if that is more than human has at all.
    """
    if dictionary.taxon:
        return {dictionary.taxon: 1}
    user_taxa, human_count = dictionary.user_taxa, counts.names[HUMAN_TAXON]
    # The table of an organism that has no name in the lexicon is taken for an unidentified one.
    unnamed = [taxon for taxon in user_taxa if not dictionary.organisms.get_name(taxon)]
    weights = defaultdict[int, float](float)
    for taxon, share in paper.shares.items():
        weights[unnamed[0] if len(unnamed) == 1 and taxon in CLADE_TAXA else taxon] += share
    if counts.symbols[_YEAST_TAXON] < _MIN_YEAST_NAME_RATIO * counts.symbols[HUMAN_TAXON]:
        weights.pop(_YEAST_TAXON, None)
    if not weights and user_taxa:
        weights.update(dict.fromkeys([] if HUMAN_TAXON in user_taxa else sorted(user_taxa), 1))
    if not weights and counts.symbols:
        taxon, count = counts.symbols.most_common(1)[0]
        weights.update({taxon: 1} if count > max(human_count, 1) else {})
    return {taxon: weight / sum(weights.values()) for taxon, weight in weights.items()}


def _is_described(context: GeneContext) -> bool:
    return (
        context.definition_similarity > _MIN_DEFINITION_SIMILARITY
        or context.full_name_overlap > _MIN_FULL_NAME_OVERLAP
        or context.has_other_symbol
    )


def _is_host_protein(candidate: Candidate) -> bool:
    """Return whether a name is likely to be this gene or family, even in a paper about a virus."""
    is_well_known = candidate.entry.publication_count >= _MIN_HOST_PUBLICATIONS
    return not candidate.species or (
        bool(candidate.entry.human_gene_id) and (candidate.is_symbol or is_well_known)
    )


def _prefer_gene(candidates: list[Candidate], taxon: int | None) -> list[Candidate]:
    """Drop the families if the name is that of a single gene of `taxon`, as Notch is in the fly."""
    has_gene = taxon and any(
        c.species == taxon and c.is_symbol and c.is_close and not c.entry.human_gene_id
        for c in candidates
    )
    return [candidate for candidate in candidates if candidate.species] if has_gene else candidates
