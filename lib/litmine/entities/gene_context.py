"""What the rest of a paper says for each gene that one of its names can mean."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from litmine.entities.alias_groups import AliasGroup
from litmine.entities.gene_entry import HUMAN_TAXON, GeneEntry
from litmine.entities.gene_names import is_descriptive, tokenize_gene_name
from litmine.entities.link_candidates import Candidate, CandidateFinder

_STEM_LENGTH = 6
_WORD_STEM = re.compile(rf"([a-z]{{4,{_STEM_LENGTH}}})[a-z]*")
_COMMON_STEMS = frozenset(
    "protei factor recept bindin domain associ relate like cell cells intera regula activa subfam "
    "subuni comple human kinase expres specif induce depend transc nuclea signal".split()
)
_OPENING_SENTENCE_COUNT, _MAX_CONTEXT_MENTIONS = 15, 5
"""A name's context is the paper's opening and the sentences of its first mentions.

The scorer is trained on abstracts, and a full text has some of the words of almost any gene.
"""


class GeneContext(NamedTuple):
    """The evidence for one gene, with its orthologs, as the meaning of a name."""

    definition_similarity: float = 0
    """The Dice coefficient of the name's long form and the gene's closest name."""
    full_name_overlap: float = 0
    """The fraction of the words of the gene's full name that are in the name's context."""
    alias_overlap: float = 0
    """The same for the best of its other descriptive names."""
    log_shared_word_count: float = 0
    matches_all_names: bool = False
    """Whether the name has aliases in the paper, and all of them can mean the gene."""
    has_other_alias: bool = False
    """Whether another name in the paper can mean the gene."""
    has_other_symbol: bool = False
    """Whether its official symbol is another name in the paper."""
    has_member: bool = False
    """For a family: whether the paper names a member."""
    has_family: bool = False
    """Whether the paper names a family or complex that has the gene."""
    has_relative: bool = False
    """Whether the paper names a gene whose symbol starts alike, as CDK2's and CDK4's do."""


class PaperContext:
    def __init__(
        self,
        sentences: Sequence[str],
        candidates_by_group: Iterable[Sequence[Candidate]],
        finder: CandidateFinder,
    ) -> None:
        self._sentences, self._finder = sentences, finder
        self._opening_stems = _find_word_stems(" ".join(sentences[:_OPENING_SENTENCE_COUNT]))
        self._alias_counts, self._symbol_counts = Counter[str](), Counter[str]()
        self._prefix_counts, self._member_ids = Counter[str](), set[str]()
        for candidates in candidates_by_group:
            close = [candidate for candidate in candidates if candidate.is_close]
            self._alias_counts.update({candidate.entry.ortholog_key for candidate in close})
            self._symbol_counts.update({c.entry.ortholog_key for c in close if c.is_symbol})
            self._member_ids.update(*(candidate.entry.members for candidate in close))
            self._prefix_counts.update(_get_symbol_prefixes(close))

    def compute_gene_contexts(
        self, group: AliasGroup, names: Sequence[str], candidates: Sequence[Candidate]
    ) -> dict[str, GeneContext]:
        """Return the context of each `ortholog_key` of `candidates`, which are those of `names`."""
        orthologs = defaultdict[str, list[Candidate]](list)
        for candidate in candidates:
            orthologs[candidate.entry.ortholog_key].append(candidate)
        if not orthologs:
            return {}
        stems, own_prefixes = self._get_context_stems(group), _get_symbol_prefixes(candidates)
        long_form = group.definition.long_form if group.definition else names[0]
        all_names = {*names, long_form}
        keys_by_name = [
            {candidate.entry.ortholog_key for candidate in self._finder.find_name(name).candidates}
            for name in (all_names if len(all_names) > 1 else ())
        ]
        contexts = {}
        for key, members in orthologs.items():
            first = next((c for c in members if c.species == HUMAN_TAXON), members[0])
            name_stems, prefix = _get_name_stems(first.entry), first.entry.symbol[:3].upper()
            shared = [name & stems for name in name_stems]
            overlaps = [len(a) / (len(b) + 0.25) for a, b in zip(shared, name_stems, strict=True)]
            contexts[key] = GeneContext(
                _compute_similarity(long_form, members) if group.definition else 0,
                overlaps[0],
                max(overlaps[1:], default=0),
                math.log1p(len(frozenset().union(*shared))),
                bool(keys_by_name) and all(key in keys for keys in keys_by_name),
                self._alias_counts[key] > first.is_close,
                self._symbol_counts[key] > (first.is_close and first.is_symbol),
                any(f"ncbigene:{member}" in self._symbol_counts for member in first.entry.members),
                str(first.entry.human_gene_id) in self._member_ids,
                self._prefix_counts[prefix] > (prefix in own_prefixes),
            )
        return contexts

    def _get_context_stems(self, group: AliasGroup) -> frozenset[str]:
        later_sentences = {
            self._sentences[mention.sentence_index]
            for mention in group.mentions[:_MAX_CONTEXT_MENTIONS]
            if mention.sentence_index >= _OPENING_SENTENCE_COUNT
        }
        if not later_sentences:
            return self._opening_stems
        return self._opening_stems.union(*map(_find_word_stems, later_sentences))


@lru_cache(1 << 10)
def _find_word_stems(text: str) -> frozenset[str]:
    return frozenset(_WORD_STEM.findall(text.lower())) - _COMMON_STEMS


@lru_cache(1 << 14)
def _get_name_stems(entry: GeneEntry) -> list[frozenset[str]]:
    """Return the word stems of each descriptive name of `entry`, those of its full name first."""
    return [
        frozenset(_WORD_STEM.findall(name.lower())) - _COMMON_STEMS
        for name in (entry.full_name, *filter(is_descriptive, entry.aliases))
    ]


@lru_cache(1 << 15)
def _stem_tokens(name: str) -> frozenset[str]:
    return frozenset(token[:_STEM_LENGTH] for token in tokenize_gene_name(name))


def _compute_similarity(long_form: str, candidates: Iterable[Candidate]) -> float:
    tokens = _stem_tokens(long_form)
    names = {name for c in candidates for name in c.entry.names if is_descriptive(name)}
    return max(
        (
            2 * len(tokens & other) / (len(tokens) + len(other) or 1)
            for other in map(_stem_tokens, names)
        ),
        default=0,
    )


def _get_symbol_prefixes(candidates: Iterable[Candidate]) -> set[str]:
    return {c.entry.symbol[:3].upper() for c in candidates if c.is_symbol and c.is_close}
