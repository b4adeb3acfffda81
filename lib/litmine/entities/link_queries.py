"""The linking decisions of one paper, each as rows of features for the scorer.

A query is a name in one species context. Its first row stands for leaving the name unlinked, and
each other row for a candidate entry.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from litmine.entities.alias_groups import AliasGroup, group_aliases
from litmine.entities.gene_context import GeneContext, PaperContext
from litmine.entities.gene_dictionary import GeneDictionary
from litmine.entities.link_candidates import CANDIDATE_FEATURE_COUNT, Candidate, CandidateFinder
from litmine.entities.mention_types import MentionType, TypedSpan
from litmine.entities.name_mentions import AnnotatedSpan, NameMention, find_paper_names
from litmine.entities.organisms import OrganismMention
from litmine.entities.species import (
    MentionSpecies,
    SentenceContext,
    assign_species,
    find_paper_species,
)
from litmine.entities.species_selection import NameSpecies, SpeciesSelector
from litmine.sources.document import MeshHeading

_MAX_GROUP_NAMES = 8
_NO_LINK_FEATURES = (True, False, *(0,) * CANDIDATE_FEATURE_COUNT, *GeneContext())


class PaperInput(NamedTuple):
    """Each sequence but `mesh_headings` has an item for each sentence."""

    sentences: Sequence[str]
    contexts: Sequence[SentenceContext]
    tagged_spans: Sequence[Sequence[TypedSpan]]
    annotations: Sequence[Sequence[AnnotatedSpan]]
    mesh_headings: Sequence[MeshHeading] = ()


class LinkQuery(NamedTuple):
    name: str
    mentions: list[NameMention]
    taxon: int | None
    """The likeliest species by the text alone, for a name that stays unlinked."""
    is_explicit: bool
    """Whether `taxon` is certain."""
    candidates: list[Candidate]
    rows: list[tuple[float, ...]]
    """Empty if `candidates` is."""


class GroupQueries(NamedTuple):
    group: AliasGroup
    queries: list[LinkQuery]
    definition_similarity: float
    """The greatest of any candidate, in any species."""


class PaperQueries(NamedTuple):
    groups: list[GroupQueries]
    organisms: list[list[OrganismMention]]
    """For each sentence."""


def build_paper_queries(
    paper: PaperInput, finder: CandidateFinder, dictionary: GeneDictionary
) -> PaperQueries:
    """Find the names of `paper`, assign their species, and return their queries by alias group."""
    sentences = paper.sentences
    paper_names = find_paper_names(sentences, paper.tagged_spans, paper.annotations, dictionary)
    species = find_paper_species(
        sentences, paper.contexts, paper.mesh_headings, dictionary.organisms
    )
    evidence = assign_species(
        sentences,
        paper.contexts,
        paper_names.mentions,
        lambda name: finder.find_name(name).prefix_taxon,
        species,
    )
    groups = group_aliases(sentences, paper_names, finder.is_known)
    candidates = [finder.find_aliases(tuple(group.names[:_MAX_GROUP_NAMES])) for group in groups]
    named_candidates = zip((group.names[0] for group in groups), candidates, strict=True)
    builder = _QueryBuilder(
        finder,
        PaperContext(sentences, candidates, finder),
        SpeciesSelector(species, named_candidates, dictionary),
        evidence,
        dictionary.taxon,
    )
    return PaperQueries(
        list(map(builder.build_queries, groups, candidates, strict=True)), species.organisms
    )


class _QueryBuilder(NamedTuple):
    finder: CandidateFinder
    context: PaperContext
    selector: SpeciesSelector
    evidence: dict[NameMention, MentionSpecies]
    taxon_override: int | None

    def build_queries(self, group: AliasGroup, candidates: Sequence[Candidate]) -> GroupQueries:
        names, selector = group.names[:_MAX_GROUP_NAMES], self.selector
        contexts = self.context.compute_gene_contexts(group, names, candidates)
        evidence = [self.evidence[mention] for mention in group.mentions]
        name_species = NameSpecies.from_mentions(evidence)
        implied_taxon = selector.find_implied_taxon(names[0], name_species, candidates, contexts)
        mentions_by_query = defaultdict[tuple[str, MentionSpecies], list[NameMention]](list)
        for mention, species in zip(group.mentions, evidence, strict=True):
            taxon = self.taxon_override or species.explicit or implied_taxon
            query_species = MentionSpecies(taxon, taxon, taxon) if taxon else species
            mentions_by_query[mention.name, query_species].append(mention)
        group_features = (
            *self.finder.find_name(names[0]).features,
            *_compute_group_features(group),
            *selector.paper_features,
        )
        queries = []
        for (name, species), mentions in mentions_by_query.items():
            selected = selector.select_candidates(candidates, species)
            shared = (*group_features, *_compute_query_features(name, species))
            rows = [
                (
                    *shared,
                    False,
                    candidate.entry.symbol == name,
                    *candidate.features,
                    *contexts[candidate.entry.ortholog_key],
                    *selector.compute_features(candidate.species, species, name_species),
                )
                for candidate in selected
            ]
            if rows:
                outside_taxon = selector.find_outside_taxon(species)
                outside_features = selector.compute_features(outside_taxon, species, name_species)
                rows.insert(0, (*shared, *_NO_LINK_FEATURES, *outside_features))
            taxon, is_explicit = selector.guess_taxon(species), species.explicit is not None
            queries.append(LinkQuery(name, mentions, taxon, is_explicit, selected, rows))
        similarities = (context.definition_similarity for context in contexts.values())
        return GroupQueries(group, queries, max(similarities, default=0))


def _compute_group_features(group: AliasGroup) -> tuple[float, ...]:
    mention_count, definition = len(group.mentions), group.definition
    return (
        group.family_fraction,
        group.type_counts[MentionType.RNA] / mention_count,
        math.log(min(mention_count, 8)),
        group.mentions[0].sentence_index == 0,
        definition is not None,
        definition is not None and definition.is_tagged,
    )


def _compute_query_features(name: str, species: MentionSpecies) -> tuple[float, ...]:
    return (
        name.isupper(),
        name.islower(),
        name[0].isupper() and name[1:].islower(),
        species.explicit is not None,
        species.sentence is not None,
    )
