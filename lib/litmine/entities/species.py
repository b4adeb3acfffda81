"""The evidence for the species of each gene mention: prefixes, the sentence, passage and paper."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from litmine.entities.gene_entry import HUMAN_TAXON
from litmine.entities.name_mentions import NameMention
from litmine.entities.organisms import (
    EUKARYOTES_TAXON,
    VIRUSES_TAXON,
    NameRole,
    OrganismLexicon,
    OrganismMention,
)
from litmine.sources.document import MeshHeading
from litmine.sources.organism_table import OrganismKind

PARASITE_KINDS = (OrganismKind.VIRUS, OrganismKind.PATHOGEN)
_TOOL_SUFFIX = re.compile(
    r"(?i)[- ]+(?:(?:one|two|three|tri|[123])[-– ]?hybrid|anti\b|antiser|antibod|m?Abs?\b|IgG|"
    r"(?:mono|poly)clonal|serum\b|reticulocyte|luciferase|(?:thymus|sperm) DNA|tRNA|extract\b|"
    r"intestin\w+ (?:alkaline )?phosphatase|artificial chromosome|germ (?:agglutinin|extract)|"
    r"vector|mediated|based\b|promoter-driven|(?:strain )?(?:AH109|Y187|Y190|L40|BL21|DH5|Rosetta)|"
    r"(?:expressing|encoding|carrying)\b(?<!mice expressing)(?<!mice carrying)|xenograft|"
    r"expression (?:system|vector|plasmid))"
)
_TOOL_PREFIXES = ("anti-", "anti ", "fetal ", "foetal ", "nude ", "scid ", "athymic ", "xenograft ")
_EXPRESSION_HOST_PREFIX = re.compile(
    r"(?i)\b(?:(?:over)?express|produc|purif|transform|screen)\w*(?: [\w-]+){0,5} "
    r"(?:in|into|from) (?:E\. |Escherichia )?$"
)
_COMPARISON_PREFIX = re.compile(
    r"(?i)(?:(?:homolog|ortholog|similar|identi|related|counterpart|conserved)\w*|"
    r"\blike|unlike|as in)"
    r"(?: (?:of|to|with|from|in))?(?: the)? $"
)
_QUALIFIER_GAP = re.compile(
    r"\)?[ -](?:\([\w -]{2,12}\) )?(?:(?:protein|gene|homolog(?:ue)?|ortholog(?:ue)?|oncoprotein|"
    r"kinase|recombinant|encoded|(?:non-?)?structural|type \d|\d{1,2})s?,? ){0,3}"
)
_VAGUE_QUALIFIERS = ("mammal", "host", "vertebrate")
_COORDINATION_GAP = re.compile(r",? (?:and|or) |, |/")
_MIN_LOCAL_WEIGHT = 0.6
_MESH_WEIGHT = 2.0


class SentenceContext(NamedTuple):
    passage_index: int
    weight: float
    """How much an organism in this sentence says about the paper. Titles count most."""
    organisms: Sequence[OrganismMention] = ()
    """The input's own annotations."""


class MentionSpecies(NamedTuple):
    """The taxa that the text gives one mention, from the nearest evidence outward."""

    explicit: int | None
    """Of a prefix or qualifier: `hRad9`, `murine Mdm2`."""
    sentence: int | None
    """Of the nearest organism in the sentence."""
    passage: int | None
    """Of the passage's main organism."""


@dataclass(frozen=True)
class PaperSpecies:
    lexicon: OrganismLexicon
    shares: dict[int, float]
    """Each taxon's fraction of the paper's evidence, in descending order."""
    title_taxa: frozenset[int]
    passage_taxa: dict[int, int]
    organisms: list[list[OrganismMention]]
    """For each sentence, all its organisms."""
    subjects: list[list[OrganismMention]]
    """For each sentence, the organisms that are not a reagent's source or an expression host."""


def find_paper_species(
    sentences: Sequence[str],
    contexts: Sequence[SentenceContext],
    mesh_headings: Iterable[MeshHeading],
    lexicon: OrganismLexicon,
) -> PaperSpecies:
    organisms = [
        _merge_annotations(context.organisms, lexicon.find_mentions(sentence))
        for sentence, context in zip(sentences, contexts, strict=True)
    ]
    weighted = [
        (index, mention, _weigh_mention(sentences[index], mention, lexicon))
        for index, mentions in enumerate(organisms)
        for mention in mentions
    ]
    mesh_weights = _weigh_mesh_headings(mesh_headings, lexicon)
    specific_weights = mesh_weights.copy()
    for index, mention, weight in weighted:
        if mention.role is not NameRole.GENERIC and mention.taxon != VIRUSES_TAXON:
            specific_weights[mention.taxon] += weight * contexts[index].weight
    main_taxa = {
        lexicon.kinds.get(taxon): taxon
        for taxon, weight in sorted(specific_weights.items(), key=lambda item: item[1])
        if weight
    }

    def resolve_generic(mention: OrganismMention) -> OrganismMention:
        if mention.role is NameRole.GENERIC or mention.taxon == VIRUSES_TAXON:
            return mention._replace(
                taxon=main_taxa.get(lexicon.kinds[mention.taxon], mention.taxon)
            )
        return mention

    weights, title_taxa = mesh_weights, set[int]()
    passage_weights = defaultdict[int, dict[int, float]](lambda: defaultdict(float))
    subjects: list[list[OrganismMention]] = [[] for _ in sentences]
    for index, written, weight in weighted:
        if weight:
            mention, context = resolve_generic(written), contexts[index]
            weights[mention.taxon] += weight * context.weight
            subjects[index].append(mention)
            if weight >= _MIN_LOCAL_WEIGHT:
                passage_weights[context.passage_index][mention.taxon] += weight
                if index == 0:
                    title_taxa.add(mention.taxon)
    total = sum(weights.values())
    return PaperSpecies(
        lexicon,
        {taxon: weights[taxon] / total for taxon in sorted(weights, key=lambda t: -weights[t])},
        frozenset(title_taxa),
        {index: max(taxa, key=taxa.__getitem__) for index, taxa in passage_weights.items()},
        [list(map(resolve_generic, mentions)) for mentions in organisms],
        subjects,
    )


def _merge_annotations(
    annotations: Sequence[OrganismMention], mentions: Iterable[OrganismMention]
) -> list[OrganismMention]:
    """Return `annotations`, and the `mentions` that overlap none of them, sorted by offset."""
    if not annotations:
        return list(mentions)
    others = [m for m in mentions if all(a.end <= m.start or m.end <= a.start for a in annotations)]
    return sorted([*annotations, *others], key=lambda mention: mention.start)


def _weigh_mention(sentence: str, mention: OrganismMention, lexicon: OrganismLexicon) -> float:
    """Return 0 for `yeast two-hybrid` or `expressed in E. coli`, and up to 1 for a subject."""
    kind = lexicon.kinds.get(mention.taxon)
    prefix = sentence[max(0, mention.start - 60) : mention.start]
    if mention.taxon != HUMAN_TAXON and (
        _TOOL_SUFFIX.match(sentence, mention.end) or prefix.lower().endswith(_TOOL_PREFIXES)
    ):
        return 0
    if kind is OrganismKind.VIRUS and prefix.endswith("ecombinant "):
        return 0
    if kind in (OrganismKind.BACTERIUM, OrganismKind.FUNGUS, OrganismKind.VERTEBRATE) and (
        _EXPRESSION_HOST_PREFIX.search(prefix)
    ):
        return 0
    if _COMPARISON_PREFIX.search(prefix[-30:]):
        return 0.25
    is_vague = mention.role is NameRole.GENERIC and kind is not OrganismKind.FUNGUS
    return 0.5 if is_vague or mention.taxon == EUKARYOTES_TAXON else 1


def _weigh_mesh_headings(
    headings: Iterable[MeshHeading], lexicon: OrganismLexicon
) -> defaultdict[int, float]:
    """Return each taxon's weight, doubled for a major topic or for `Drosophila Proteins`."""
    weights = defaultdict[int, float](float)
    for heading in headings:
        is_major = heading.major or heading.name.endswith(" Proteins")
        for mention in islice(lexicon.find_mentions(heading.name), 1):
            kind = lexicon.kinds.get(mention.taxon)
            is_possible_tool = kind is OrganismKind.BACTERIUM or mention.role is NameRole.GENERIC
            if mention.start == 0 and (is_major or not is_possible_tool):
                weights[mention.taxon] = max(weights[mention.taxon], _MESH_WEIGHT * (1 + is_major))
    return weights


def assign_species(
    sentences: Sequence[str],
    contexts: Sequence[SentenceContext],
    mentions: Sequence[NameMention],
    get_prefix_taxon: Callable[[str], int | None],
    paper: PaperSpecies,
) -> dict[NameMention, MentionSpecies]:
    """Return the evidence for each of `mentions`, which are in document order.

    A qualifier extends over a list, as in `yeast Rad51 and Rad52`, unless it is a parasite.
    """
    assigned, previous, qualifier = {}, None, None
    for mention in mentions:
        index, nearest = mention.sentence_index, None
        if not (
            qualifier
            and previous
            and previous.sentence_index == index
            and _COORDINATION_GAP.fullmatch(sentences[index], previous.end, mention.start)
            and paper.lexicon.kinds.get(qualifier) not in PARASITE_KINDS
        ):
            qualifier = None
        if organisms := paper.subjects[index]:
            position = bisect_right(organisms, mention.start, key=lambda organism: organism.end)
            if position and _is_qualifier(sentences[index], organisms[position - 1], mention):
                qualifier = organisms[position - 1].taxon
            nearest = min(
                organisms[max(0, position - 1) : position + 1],
                key=lambda other: max(other.start - mention.end, mention.start - other.end),
            ).taxon
        passage_taxon = paper.passage_taxa.get(contexts[index].passage_index)
        explicit = get_prefix_taxon(mention.name) or qualifier
        assigned[mention], previous = MentionSpecies(explicit, nearest, passage_taxon), mention
    return assigned


def _is_qualifier(sentence: str, organism: OrganismMention, mention: NameMention) -> bool:
    """Return whether `organism` gives the species of `mention`, as in `murine Mdm2`."""
    is_vague = sentence[organism.start : organism.end].lower().startswith(_VAGUE_QUALIFIERS)
    return (
        organism.role is not NameRole.INDIRECT
        and not is_vague
        and bool(_QUALIFIER_GAP.fullmatch(sentence, organism.end, mention.start))
    )
