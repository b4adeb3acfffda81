"""Choosing an entry, or none, from the probabilities of a name's candidates."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from litmine.entities.gene_entry import GeneEntry
from litmine.entities.link_queries import GroupQueries, LinkQuery

MIN_LINK_PROBABILITY = 0.4
"""A name is linked if one gene, summed over its orthologs, has this probability."""
MIN_SYMBOL_PROBABILITY = 0.05
"""The same for an official symbol of a certain species.

The rest of the probability is then mostly that of the name not being annotated as a gene.
"""
MIN_WELL_KNOWN_PROBABILITY, _MIN_WELL_KNOWN_PUBLICATIONS = 0.2, 512
"""The same for an alias of a much-published gene, such as Rb."""
MAX_RUNNER_UP_RATIO = 0.6
"""A name is doubtful if a second gene has more than this fraction of the first's probability."""
MIN_SWITCH_PROBABILITY = 0.7
"""A mention needs this to take another entry than the other mentions of its name."""
_MIN_CANDIDATE_PROBABILITY, _MAX_CANDIDATES = 0.02, 5

type ScoredEntry = tuple[GeneEntry, float]


class Link(NamedTuple):
    entry: GeneEntry | None
    score: float | None = None
    candidates: tuple[ScoredEntry, ...] = ()


def choose_links(group: GroupQueries, scored: Sequence[Sequence[ScoredEntry]]) -> list[Link]:
    """Return a link for each query of `group`, given its candidates' probabilities in `scored`.

    The mentions without an explicit species share one decision, by their mean probabilities, so
    that a protein is not split by weak evidence.
    """
    thresholds = [_get_thresholds(query, group.group.family_fraction) for query in group.queries]
    links = list(map(_choose_link, scored, thresholds, strict=True))
    indices = [index for index, query in enumerate(group.queries) if not query.is_explicit]
    if len(indices) < 2:
        return links
    mention_count = sum(len(group.queries[index].mentions) for index in indices)
    means, entries = defaultdict[str, float](float), dict[str, GeneEntry]()
    for index in indices:
        for entry, probability in scored[index]:
            means[entry.key] += probability * len(group.queries[index].mentions) / mention_count
            entries[entry.key] = entry
    pooled_link = _choose_link(
        [(entries[key], mean) for key, mean in means.items()],
        {key: value for index in indices for key, value in thresholds[index].items()},
    )
    for index in indices:
        is_allowed = not pooled_link.entry or pooled_link.entry.key in thresholds[index]
        if is_allowed and (links[index].score or 0) < MIN_SWITCH_PROBABILITY:
            links[index] = pooled_link
    return links


def _get_thresholds(query: LinkQuery, family_fraction: float) -> dict[str, float]:
    """Return the probability that each candidate needs, by key.

    TFIID is an alias of TBP, but a name that is tagged as a complex is not linked to that gene.
    """
    thresholds = {}
    for candidate in query.candidates:
        entry, threshold = candidate.entry, MIN_LINK_PROBABILITY
        if candidate.species and not (candidate.is_symbol and candidate.is_close):
            if family_fraction > 0.5:
                threshold = math.inf
            elif candidate.is_close and entry.publication_count >= _MIN_WELL_KNOWN_PUBLICATIONS:
                threshold = MIN_WELL_KNOWN_PROBABILITY
        elif candidate.species and candidate.species == query.taxon:
            is_certain = query.is_explicit or not entry.human_gene_id
            threshold = MIN_SYMBOL_PROBABILITY if is_certain else threshold
        thresholds[entry.key] = threshold
    return thresholds


def _choose_link(scored_entries: Iterable[ScoredEntry], thresholds: dict[str, float]) -> Link:
    if not (ranked := sorted(scored_entries, key=lambda item: -item[1])):
        return Link(None)
    totals = defaultdict[str, float](float)
    for entry, probability in ranked:
        totals[entry.ortholog_key] += probability
    best, second, *_ = (*sorted(totals.values(), reverse=True), 0)
    entry, probability = next(item for item in ranked if totals[item[0].ortholog_key] == best)
    if best >= thresholds[entry.key] and second <= MAX_RUNNER_UP_RATIO * best:
        return Link(entry, round(probability, 3))
    candidates = [(entry, round(p, 3)) for entry, p in ranked if p >= _MIN_CANDIDATE_PROBABILITY]
    return Link(None, None, tuple(candidates[:_MAX_CANDIDATES]))
