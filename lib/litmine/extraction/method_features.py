"""The candidate detection methods of an interaction, and the features that score each."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from enum import StrEnum, auto
from functools import cache
from math import log1p

from litmine.classifiers.method.ontology import load_detection_methods
from litmine.extraction.interactions import Interaction
from litmine.extraction.paper_index import PaperIndex
from litmine.extraction.ranker import Features

_READOUT_ROOTS = frozenset(
    f"MI:{number}" for number in "0054 0226 0227 0402 0411 0428 0943 0982".split()
)
"""Flow cytometry, protein purification, ChIP, ELISA, imaging, mass spectrometry, electrophoresis.

Papers mostly use these for other purposes than to detect an interaction between two proteins.
"""
_METHOD_GROUPS = {
    "coimmunoprecipitation": "MI:0019",
    "pull_down": "MI:0096",
    "affinity": "MI:0004",
    "complementation": "MI:0090",
    "enzymatic": "MI:0415",
    "crystallography": "MI:0114",
}
"""Each has a weight of its own. A method belongs to the first that it descends from."""
_WINDOW_SIZE = 3


class MethodSource(StrEnum):
    """Where a method is named, relative to the sentences that state an interaction."""

    SENTENCE = auto()
    BACKGROUND_SENTENCE = auto()
    CAPTION = auto()
    """The caption of a panel that such a sentence describes."""
    CO_MENTION = auto()
    """Another sentence that mentions both proteins, and is not background."""
    WINDOW = auto()
    """A sentence about no other pair, near a result that names both proteins in its passage."""
    MODEL = auto()
    """Not named, but predicted by the `method` model."""


@cache
def is_readout(code: str) -> bool:
    return not load_detection_methods().get_ancestors(code).isdisjoint(_READOUT_ROOTS)


@cache
def _get_method_group(code: str) -> str:
    ancestors = load_detection_methods().get_ancestors(code)
    groups = (name for name, root in _METHOD_GROUPS.items() if root in ancestors)
    return "readout" if is_readout(code) else next(groups, "other")


def count_method_sources(
    index: PaperIndex, interaction: Interaction, predicted_codes: Collection[str]
) -> dict[str, Counter[MethodSource]]:
    """Return, for each candidate method's code, the number of texts of each source that name it."""
    statements = [index.get_index(evidence.relation.sentence) for evidence in interaction.evidence]
    co_mentions = {
        i for i in index.find_co_mentions(interaction) if not index.is_background(i)
    }.difference(statements)
    own_statements = [i for i in statements if not index.is_background(i)]
    window = {
        neighbor
        for i in filter(index.is_result, (*statements, *co_mentions))
        for neighbor in range(
            max(i - _WINDOW_SIZE, 0), min(i + _WINDOW_SIZE + 1, len(index.sentences))
        )
        if index.sentences[neighbor].passage_index == index.sentences[i].passage_index
        and len({mention.key for mention in index.sentences[neighbor].mentions}) < 2
    }
    indices_by_source = {
        MethodSource.SENTENCE: own_statements,
        MethodSource.BACKGROUND_SENTENCE: [i for i in statements if index.is_background(i)],
        MethodSource.CO_MENTION: sorted(co_mentions),
        MethodSource.WINDOW: sorted(window.difference(statements, co_mentions)),
    }
    counts = defaultdict[str, Counter[MethodSource]](Counter)
    for source, indices in indices_by_source.items():
        for code in (code for i in indices for code in index.method_codes[i]):
            counts[code][source] += 1
    panels = [panel for evidence in interaction.evidence for panel in evidence.panels]
    for code in index.find_caption_methods(panels):
        counts[code][MethodSource.CAPTION] += 1
    for code in predicted_codes:
        counts[code][MethodSource.MODEL] += 1
    return dict(counts)


def compute_method_features(
    index: PaperIndex, sources_by_code: Mapping[str, Counter[MethodSource]]
) -> Sequence[Features]:
    """Return the features of each method of `sources_by_code`, in its order."""
    group_names = *_METHOD_GROUPS, "readout", "other"
    total = sum(sources.total() for sources in sources_by_code.values())
    return [
        {
            **{f"source.{source}": log1p(sources[source]) for source in MethodSource},
            **{f"group.{name}": name == _get_method_group(code) for name in group_names},
            "pair_fraction": sources.total() / total,
            "paper_frequency": log1p(index.method_frequencies[code]),
        }
        for code, sources in sources_by_code.items()
    ]
