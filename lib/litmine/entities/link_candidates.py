"""The entries that a name can mean, with the features that do not depend on its paper."""

import math
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from litmine.entities.gene_dictionary import GeneDictionary
from litmine.entities.gene_entry import HUMAN_TAXON, GeneEntry
from litmine.entities.gene_names import is_descriptive, normalize_gene_name
from litmine.entities.mention_types import MentionType
from litmine.entities.name_variants import MatchLevel, iter_name_variants, split_species_prefix

type NameUsage = Mapping[str, Mapping[str, int]]
"""By normalized name, the number of training abstracts that use it for each meaning.

A meaning is an `ortholog_key`, `UNLINKED_MEANING` or `NON_GENE_MEANING`.
"""
UNLINKED_MEANING, NON_GENE_MEANING = "unlinked", "not a gene"
CANDIDATE_FEATURE_COUNT = 26

_CACHE_SIZE = 1 << 15
_MAX_ORTHOLOG_GROUPS = 10
_NOT_ALPHANUMERIC = re.compile(r"[\W_]+")
_YEAST_PROTEIN = re.compile(r"[A-Z][a-z]{2}\d+p")


class Candidate(NamedTuple):
    entry: GeneEntry
    species: int | None
    """The entry's taxon, without the strain. None for a family or complex."""
    level: MatchLevel
    is_close: bool
    """Whether the name matches as written, or without an affix."""
    is_own_name: bool
    """False if only an ortholog of the entry has the name."""
    is_symbol: bool
    """Whether the name is the official symbol or full name of the entry or of an ortholog."""
    features: tuple[float, ...]


class NameCandidates(NamedTuple):
    candidates: list[Candidate]
    prefix_taxon: int | None
    """The species of a prefix, as in `hRad9` but not `mTOR`."""
    features: tuple[float, ...]


class _Match(NamedTuple):
    level: MatchLevel
    variant: str
    entry: GeneEntry
    entry_name: str


class _MatchQuality(NamedTuple):
    is_match: bool = False
    is_symbol: bool = False
    is_full_name: bool = False
    is_exact: bool = False
    is_same_case: bool = False


class CandidateFinder:
    """Its results are cached, because a literature repeats its names."""

    def __init__(self, dictionary: GeneDictionary, usage: NameUsage) -> None:
        self._dictionary, self._usage = dictionary, usage
        self._find_matches = lru_cache(_CACHE_SIZE)(dictionary.find_matches)
        self.find_name = lru_cache(_CACHE_SIZE)(self._find_name)
        self.find_aliases = lru_cache(_CACHE_SIZE)(self._find_aliases)

    def is_known(self, name: str) -> bool:
        """Return whether the dictionary has `name` with no change but of case or punctuation."""
        return bool(self._find_matches(name))

    def _find_aliases(self, names: tuple[str, ...]) -> list[Candidate]:
        """Return the candidates of all `names`, without the members of a family that one names."""
        merged: dict[str, Candidate] = {}
        for name in names:
            for candidate in self.find_name(name).candidates:
                other = merged.get(candidate.entry.key)
                merged[candidate.entry.key] = (
                    _merge_candidates(candidate, other) if other else candidate
                )
        families = [candidate for candidate in merged.values() if not candidate.species]
        return [
            candidate
            for candidate in merged.values()
            if (candidate.is_symbol and candidate.is_close)
            or not any(
                family.level <= candidate.level and _is_member(candidate.entry, family.entry)
                for family in families
            )
        ]

    def _find_name(self, name: str) -> NameCandidates:
        usage = self._usage.get(normalize_gene_name(name), {})
        groups = sorted(
            self._match_variants(name, usage),
            key=lambda matches: (
                matches[0].level,
                not any(match.entry_name == match.entry.symbol for match in matches),
                -matches[0].entry.publication_count,
            ),
        )[:_MAX_ORTHOLOG_GROUPS]
        max_count = max((matches[0].entry.publication_count for matches in groups), default=0)
        candidates = [
            candidate
            for matches in groups
            for candidate in self._build_candidates(matches, usage, max_count)
        ]
        is_family_stem = (
            bool(groups)
            and not name[-1].isdecimal()
            and all(self._is_official_symbol(name + number) for number in "12")
        )
        features = (
            min(len(name), 12) / 6,
            len(name) < 3,
            min(name.count(" "), 3) / 2,
            is_descriptive(name),
            any(map(str.isdecimal, name)),
            name.endswith(("s", "family", "complex")),
            bool(_YEAST_PROTEIN.fullmatch(name)),
            is_family_stem,
            math.log1p(len(groups)),
            math.log1p(usage.get(UNLINKED_MEANING, 0)),
            math.log1p(usage.get(NON_GENE_MEANING, 0)),
            math.log1p(sum(usage.values())) / 2,
        )
        return NameCandidates(candidates, self._find_prefix_taxon(name), features)

    def _match_variants(self, name: str, usage: Mapping[str, int]) -> list[list[_Match]]:
        """Return the matches by ortholog group, closest first, up to a level with a human gene."""
        groups = defaultdict[str, list[_Match]](list)
        has_human_match = False
        for level, variants in iter_name_variants(name):
            for variant in variants:
                for entry, entry_name in self._find_matches(variant):
                    groups[entry.ortholog_key].append(_Match(level, variant, entry, entry_name))
                    has_human_match |= bool(entry.human_gene_id or not entry.taxon)
            if has_human_match and level >= MatchLevel.AFFIX:
                break
        for meaning in usage:
            if meaning.startswith("ncbigene:") and meaning not in groups:
                orthologs = self._dictionary.get_orthologs(int(meaning.partition(":")[2]))
                for entry in orthologs[:1]:
                    groups[meaning].append(_Match(MatchLevel.CORPUS, name, entry, ""))
        return list(groups.values())

    def _is_official_symbol(self, name: str) -> bool:
        return any(entry.symbol == entry_name for entry, entry_name in self._find_matches(name))

    def _find_prefix_taxon(self, name: str) -> int | None:
        if not (prefixed := split_species_prefix(name)):
            return None
        taxon, stem = prefixed
        if taxon == HUMAN_TAXON or " " in name:
            return None if self._is_official_symbol(name) and not self.is_known(stem) else taxon
        # `r` also means recombinant, and `mGluR5` or `dUTPase` is the name in every species.
        is_recombinant = name[0] == "r" and name[1].isupper()
        taxa = {entry.taxon for entry, _ in self._find_matches(name) if entry.human_gene_id}
        is_family = any(not entry.taxon for entry, _ in self._find_matches(name))
        is_other_name = is_family or (taxa and taxon not in taxa) or len(taxa) > 2
        is_other_name = is_other_name or (
            HUMAN_TAXON in taxa and not self._is_official_symbol(stem)
        )
        return None if is_recombinant or is_other_name or len(stem) < 3 else taxon

    def _build_candidates(
        self, matches: Sequence[_Match], usage: Mapping[str, int], max_publication_count: int
    ) -> list[Candidate]:
        """Return a candidate for each ortholog of the gene that `matches` are of."""
        level, gene = matches[0].level, matches[0].entry
        by_key = defaultdict[str, list[_MatchQuality]](list)
        for match in matches:
            if match.level <= max(level, MatchLevel.AFFIX) and match.entry_name:
                by_key[match.entry.key].append(_assess_match(match))
        qualities = {key: _get_best_quality(values) for key, values in by_key.items()}
        best = _get_best_quality(list(qualities.values()))
        orthologs = self._dictionary.get_orthologs(gene.human_gene_id) or [gene]
        human_symbol = next((e.symbol for e in orthologs if e.taxon == HUMAN_TAXON), gene.symbol)
        usage_count = usage.get(gene.ortholog_key, 0)
        group_features = (
            *(level == other_level for other_level in MatchLevel),
            *best[1:],
            gene.ortholog_key in qualities,
            len(qualities) / len(orthologs),
            math.log1p(gene.publication_count) / 4,
            math.log((1 + gene.publication_count) / (1 + max_publication_count)) / 4,
            math.log1p(usage_count),
            usage_count / (sum(usage.values()) + 0.5),
            gene.type in (MentionType.FAMILY, MentionType.COMPLEX),
            gene.type in (MentionType.RNA, MentionType.DNA_ELEMENT),
            bool(gene.human_gene_id),
        )
        return [
            Candidate(
                entry,
                entry.taxon and self._dictionary.organisms.get_species(entry.taxon),
                level,
                level <= MatchLevel.AFFIX,
                entry.key in qualities,
                best.is_symbol or best.is_full_name,
                (
                    *group_features,
                    *qualities.get(entry.key, _MatchQuality()),
                    math.log1p(len(entry.aliases)) / 2,
                    entry.symbol.upper() == human_symbol.upper(),
                ),
            )
            for entry in orthologs
        ]


def _is_member(gene: GeneEntry, family: GeneEntry) -> bool:
    """FamPlex lists no members of some families, such as ubiquitin, so any human gene may be."""
    return bool(gene.human_gene_id) and (
        not family.members or str(gene.human_gene_id) in family.members
    )


def _assess_match(match: _Match) -> _MatchQuality:
    name = match.entry_name
    return _MatchQuality(
        True,
        name == match.entry.symbol,
        name == match.entry.full_name,
        name == match.variant,
        _NOT_ALPHANUMERIC.sub("", name) == _NOT_ALPHANUMERIC.sub("", match.variant),
    )


def _get_best_quality(qualities: Sequence[_MatchQuality]) -> _MatchQuality:
    return _MatchQuality(*map(any, zip(*qualities, strict=True)))


def _merge_candidates(first: Candidate, second: Candidate) -> Candidate:
    """Return the candidate of two aliases, with the better value of each feature."""
    return first._replace(
        level=min(first.level, second.level),
        is_close=first.is_close or second.is_close,
        is_own_name=first.is_own_name or second.is_own_name,
        is_symbol=first.is_symbol or second.is_symbol,
        features=tuple(map(max, first.features, second.features, strict=True)),
    )
