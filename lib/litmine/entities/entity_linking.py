"""Linking the gene names of one paper to dictionary entries, each with a probability."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, islice, pairwise
from typing import NamedTuple

import numpy as np

from litmine.entities.alias_groups import AliasGroup
from litmine.entities.gene_dictionary import GeneDictionary
from litmine.entities.gene_entry import GeneEntry
from litmine.entities.gene_names import normalize_gene_name
from litmine.entities.given_identifiers import get_given_entries, select_given_entry
from litmine.entities.link_candidates import CandidateFinder, NameUsage
from litmine.entities.link_decisions import Link, ScoredEntry, choose_links
from litmine.entities.link_queries import GroupQueries, LinkQuery, PaperInput, build_paper_queries
from litmine.entities.link_scorer import LinkScorer
from litmine.entities.mention_types import MentionType
from litmine.entities.name_mentions import NameMention
from litmine.entities.organisms import OrganismMention

_MIN_DEFINITION_SIMILARITY = 0.3
_PROTEIN_WORD = re.compile(
    r"(?i)(?:protein|factor|receptor|gene|homolog(?:ue)?|subunit|channel|antigen|complex|enzyme|"
    r"ligand|transporter|activator|repressor|regulator|suppressor|(?<!dise|rele)(?<!\bph)(?<!\b[bc])ase)"
    r"s?\b|\d$"
)
_GROUP_TYPES = (MentionType.FAMILY, MentionType.COMPLEX)


class LinkedMention(NamedTuple):
    start: int
    end: int
    key: str
    """The entry's key, or `name:` and a normalized name: equal for all mentions of a protein."""
    name: str
    """As written, but in full for a member of a series: `Smad5` for the `5` of `Smad1/5`."""
    entry: GeneEntry | None
    series_id: int
    """Equal for the mentions of a sentence that are one series, or two aliases: `p21/WAF1`."""
    type: MentionType = MentionType.PROTEIN
    taxon: int | None = None
    link_score: float | None = None
    """The probability that `entry` is right, and 1 for an identifier of the input."""
    candidates: tuple[ScoredEntry, ...] = ()
    """The likeliest entries of an unlinked name, each with its probability."""
    identifier: str | None = None
    """The input's own identifier, as written."""


class PaperLinks(NamedTuple):
    """Each list has an item for each sentence."""

    mentions: list[list[LinkedMention]]
    organisms: list[list[OrganismMention]]


class EntityLinker:
    def __init__(self, dictionary: GeneDictionary, usage: NameUsage, scorer: LinkScorer) -> None:
        self._dictionary, self._scorer = dictionary, scorer
        self._finder = CandidateFinder(dictionary, usage)

    def link_paper(self, paper: PaperInput, counts: Counter[str]) -> PaperLinks:
        """Link the names of `paper`.

        `counts` accumulates `mentions.grounded`, `mentions.ambiguous` and `mentions.unknown`.
        """
        groups, organisms = build_paper_queries(paper, self._finder, self._dictionary)
        scored = self._score_queries([query for group in groups for query in group.queries])
        mentions: list[list[LinkedMention]] = [[] for _ in paper.sentences]
        for group in groups:
            links = choose_links(group, list(islice(scored, len(group.queries))))
            for sentence_index, mention in self._iter_linked_mentions(group, links):
                mentions[sentence_index].append(mention)
                outcome = "ambiguous" if mention.candidates else "unknown"
                counts["mentions.grounded" if mention.entry else f"mentions.{outcome}"] += 1
        for sentence, sentence_mentions in zip(paper.sentences, mentions, strict=True):
            if len(sentence_mentions) > 1:
                sentence_mentions.sort(key=lambda mention: mention.start)
                _join_adjacent_aliases(sentence, sentence_mentions)
        return PaperLinks(mentions, organisms)

    def _score_queries(self, queries: Sequence[LinkQuery]) -> Iterator[list[ScoredEntry]]:
        """Yield the candidates of each query with their probabilities."""
        probabilities: Iterator[float] = iter(())
        if rows := [row for query in queries for row in query.rows]:
            starts = np.array([0, *accumulate(len(query.rows) for query in queries if query.rows)])
            matrix = np.array(rows, np.float32)
            probabilities = iter(self._scorer.compute_probabilities(matrix, starts[:-1]).tolist())
        for query in queries:
            _, *scores = list(islice(probabilities, len(query.rows))) or [1]
            yield [(c.entry, score) for c, score in zip(query.candidates, scores, strict=True)]

    def _iter_linked_mentions(
        self, group_queries: GroupQueries, links: Sequence[Link]
    ) -> Iterator[tuple[int, LinkedMention]]:
        """Yield the sentence index and link of each mention, if the group names a protein."""
        group = group_queries.group
        is_annotated = any(mention.is_annotated for mention in group.mentions)
        if not is_annotated and _is_defined_otherwise(group_queries):
            return
        given = get_given_entries(group, self._dictionary) if is_annotated else {}
        distinct_given = list({entry.key: entry for entry in given.values()}.values())
        name_key = f"name:{normalize_gene_name(group.names[0])}"
        for query, predicted in zip(group_queries.queries, links, strict=True):
            inherited = (
                select_given_entry(distinct_given, query, predicted.entry) if given else None
            )
            for mention in query.mentions:
                given_entry = given.get(mention.identifier) or inherited
                entry, score, candidates = Link(given_entry, 1.0) if given_entry else predicted
                linked = LinkedMention(
                    mention.start,
                    mention.end,
                    entry.key if entry else name_key,
                    mention.name,
                    entry,
                    mention.series_id,
                    _choose_type(mention, entry, group),
                    entry.taxon if entry and entry.type not in _GROUP_TYPES else query.taxon,
                    score,
                    candidates,
                    mention.identifier if mention.identifier in given else None,
                )
                yield mention.sentence_index, linked


@lru_cache(maxsize=2)
def load_linker(dictionary: GeneDictionary) -> EntityLinker:
    """Return the linker of `dictionary`'s artifact. It is kept, for its cache of candidates."""
    artifact, usage = dictionary.artifact, defaultdict[str, dict[str, int]](dict)
    for name, meaning, count in zip(*artifact.table("usage").to_pydict().values(), strict=True):
        usage[name][meaning] = count
    scorer = LinkScorer(**artifact.files.read_arrays(artifact.manifest.files["weights"]))
    return EntityLinker(dictionary, usage, scorer)


def _is_defined_otherwise(group_queries: GroupQueries) -> bool:
    """Return whether the paper defines the name as no protein: `endoplasmic reticulum (ER)`."""
    definition = group_queries.group.definition
    return bool(
        definition
        and not definition.is_tagged
        and group_queries.definition_similarity < _MIN_DEFINITION_SIMILARITY
        and not _PROTEIN_WORD.search(definition.long_form)
    )


def _choose_type(mention: NameMention, entry: GeneEntry | None, group: AliasGroup) -> MentionType:
    """Return the entry's type, or else the one that the name is tagged with most often.

    A transcript or a locus keeps its type, which says that this mention is not the protein.
    """
    if mention.type in (MentionType.RNA, MentionType.DNA_ELEMENT):
        return mention.type
    if entry:
        return MentionType.PROTEIN if entry.type is MentionType.DNA_ELEMENT else entry.type
    return max((MentionType.PROTEIN, *_GROUP_TYPES), key=group.type_counts.__getitem__)


def _join_adjacent_aliases(sentence: str, mentions: list[LinkedMention]) -> None:
    """Give `p21/WAF1` and `long form (short form)` one `series_id`, since neither is a pair."""
    for index, (first, second) in enumerate(pairwise(mentions), 1):
        if (
            first.key == second.key
            and first.name != second.name
            and sentence[first.end : second.start].strip() in ("/", "(")
        ):
            mentions[index] = second._replace(series_id=mentions[index - 1].series_id)
