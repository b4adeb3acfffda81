"""Comparing a paper's mined interactions with the pairs and methods that databases curated."""

from collections.abc import Sequence
from statistics import mean, median

from infra.starters.curated_papers import CuratedPairs
from litmine.classifiers.method.ontology import load_detection_methods
from litmine.entities.entity_linking import LinkedMention
from litmine.entities.gene_dictionary import GeneDictionary
from litmine.extraction.interactions import Interaction

_UNINFORMATIVE_METHODS = frozenset(["MI:0001", "MI:0045", "MI:0686"])
"""Interaction detection method, experimental interaction detection and unspecified method."""


def get_curated_pair(interaction: Interaction, dictionary: GeneDictionary) -> frozenset[str | None]:
    """Return the HGNC ids of both proteins' human orthologs, with None for any other protein."""

    def get_hgnc_id(mention: LinkedMention) -> str | None:
        ortholog = mention.entry and dictionary.find_human_ortholog(mention.entry)
        return (
            f"HGNC:{ortholog.hgnc_id.rpartition(':')[2]}" if ortholog and ortholog.hgnc_id else None
        )

    return frozenset(map(get_hgnc_id, (interaction.relations[0].a, interaction.relations[0].b)))


def select_informative_methods(codes: set[str]) -> set[str]:
    """Omit the codes that name no method, such as the obsolete `in vivo` and `in vitro`."""
    return (codes & load_detection_methods().terms.keys()) - _UNINFORMATIVE_METHODS


def matches_curated_method(code: str | None, curated_codes: set[str]) -> bool:
    """Return whether `code` is one of `curated_codes`, or an ancestor or descendant of one."""
    ontology = load_detection_methods()
    return any(ontology.are_related(code or "", curated_code) for curated_code in curated_codes)


def compute_ranking_metrics(
    papers: Sequence[tuple[Sequence[Interaction], CuratedPairs]], dictionary: GeneDictionary
) -> dict[str, float]:
    """Score each paper's reported pairs, which are its interactions without a `reason`.

    A paper with no reported pair is a miss, and so is a correct pair with no method.
    """
    top_hits, top_five_recalls, recalls, pair_counts = [], [], [], []
    method_hits, any_method_hits, correct_count = [], [], 0
    for interactions, curated_pairs in papers:
        reported = [interaction for interaction in interactions if not interaction.reason]
        pairs = [get_curated_pair(interaction, dictionary) for interaction in reported]
        top_hits.append(bool(pairs) and pairs[0] in curated_pairs)
        top_five_recalls.append(len(curated_pairs.keys() & pairs[:5]) / len(curated_pairs))
        recalls.append(len(curated_pairs.keys() & pairs) / len(curated_pairs))
        pair_counts.append(len(pairs))
        for pair, interaction in zip(pairs, reported, strict=True):
            correct_count += pair in curated_pairs
            if curated_codes := select_informative_methods(curated_pairs.get(pair, set())):
                hits = [matches_curated_method(m.code, curated_codes) for m in interaction.methods]
                method_hits.append(any(hits[:1]))
                any_method_hits.append(any(hits))
    return {
        "papers": len(papers),
        "top_pair_accuracy": float(mean(top_hits)),
        "recall_at_5": float(mean(top_five_recalls)),
        "recall": float(mean(recalls)),
        "median_pairs": float(median(pair_counts)),
        "correct_pairs": correct_count,
        "correct_pairs_with_curated_method": len(method_hits),
        "best_method_accuracy": float(mean(method_hits or [0])),
        "any_method_accuracy": float(mean(any_method_hits or [0])),
    }
