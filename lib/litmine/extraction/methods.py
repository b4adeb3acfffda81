"""The step `classify_methods`: the figure panels and detection methods of each interaction."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from litmine.classifiers.examples import OTHER, YES
from litmine.classifiers.method.name_matching import find_method_mentions, is_physical_method
from litmine.classifiers.method.ontology import load_detection_methods
from litmine.classifiers.model import Classifier
from litmine.classifiers.settings import MethodSettings
from litmine.extraction.interactions import (
    MAX_EVIDENCE_COUNT,
    DetectionMethod,
    Evidence,
    Interaction,
)
from litmine.extraction.method_features import (
    MethodSource,
    compute_method_features,
    count_method_sources,
    is_readout,
)
from litmine.extraction.paper_index import PaperIndex
from litmine.extraction.ranker import Weights, compute_probability

log = logging.getLogger(__name__)
_MIN_MODEL_PROBABILITY = 0.5
_MIN_INFERRED_SCORE, _MIN_FALLBACK_SCORE = 0.5, 0.25
"""For a method that the evidence does not name, and for such a method if there is no other."""
_MIN_WINDOW_RELEVANCE = 0.15
_CODE_BY_BINARY_TARGET = {"coprecipitation": "MI:0004"}

type _Texts = tuple[str, ...]


def classify_methods(
    indexes: Sequence[PaperIndex],
    interactions_by_paper: Sequence[Sequence[Interaction]],
    model: Classifier,
    weights: Weights,
) -> list[list[Interaction]]:
    """Return the interactions with their `methods`, and with their most useful evidence first."""
    interactions_by_paper = [
        [add_figure_panels(index, interaction) for interaction in interactions]
        for index, interactions in zip(indexes, interactions_by_paper, strict=True)
    ]
    predictions = predict_method_codes(
        [interaction for interactions in interactions_by_paper for interaction in interactions],
        model,
    )
    return [
        [
            _add_methods(index, interaction, predictions, summary_codes, weights)
            for interaction, summary_codes in zip(
                interactions, _assign_summary_methods(index, interactions), strict=True
            )
        ]
        for index, interactions in zip(indexes, interactions_by_paper, strict=True)
    ]


def add_figure_panels(index: PaperIndex, interaction: Interaction) -> Interaction:
    """Set each sentence's `panels` and `caption`, and put the most direct evidence first."""
    evidence = []
    for item in interaction.evidence:
        panels = index.figures.find_panels(item.relation.sentence)
        caption = " ".join(index.figures.get_captions(panels)) or None
        evidence.append(Evidence(item.relation, panels, caption))
    evidence.sort(key=lambda item: _get_indirectness(index, item))
    return replace(interaction, evidence=evidence)


def _get_indirectness(index: PaperIndex, evidence: Evidence) -> int:
    """Return 0 for a sentence that reports a result, 2 for background and 1 for any other."""
    sentence_index = index.get_index(evidence.relation.sentence)
    return 2 if index.is_background(sentence_index) else int(not index.is_result(sentence_index))


def _get_texts(evidence: Evidence) -> _Texts:
    return tuple(filter(None, [evidence.relation.sentence.text, evidence.caption]))


@lru_cache(maxsize=4)
def _resolve_class_codes(class_names: tuple[str, ...], target: str) -> list[str | None]:
    """Return each class's code, or None if it is not a PSI-MI method for physical interactions."""
    codes = list[str | None]()
    for name in class_names:
        label = _CODE_BY_BINARY_TARGET.get(target, target) if name == YES else name
        term = load_detection_methods().find_term(label) if name != OTHER else None
        # The names of an assay, such as `in vitro kinase assay`, are not all in the ontology.
        mentions = [] if term or "MI:" in label else find_method_mentions(label)
        code = term.code if term else mentions[0].code if mentions else None
        codes.append(code if code and is_physical_method(code) else None)
    if not any(codes):
        log.warning(
            "No class of the method model is a PSI-MI interaction detection method, so only named "
            "methods are reported. Label its examples with PSI-MI names or codes."
        )
    return codes


def predict_method_codes(
    interactions: Sequence[Interaction], model: Classifier
) -> dict[_Texts, list[str]]:
    """Return the codes that `model` predicts for the best evidence of the reported pairs."""
    rows = {
        _get_texts(evidence): None
        for interaction in interactions
        if not interaction.reason
        for evidence in interaction.evidence[:MAX_EVIDENCE_COUNT]
    }
    if not rows:
        return {}
    target = model.get_settings(MethodSettings).target
    codes = _resolve_class_codes(tuple(model.classes.names), target)
    is_likely = model.probabilities([list(texts) for texts in rows]) >= _MIN_MODEL_PROBABILITY
    return {
        texts: [code for column in np.flatnonzero(row) if (code := codes[column])]
        for texts, row in zip(rows, is_likely, strict=True)
    }


def get_predicted_codes(
    interaction: Interaction, predictions: Mapping[_Texts, list[str]]
) -> list[str]:
    return [
        code
        for evidence in interaction.evidence
        for code in predictions.get(_get_texts(evidence), ())
    ]


def _assign_summary_methods(
    index: PaperIndex, interactions: Sequence[Interaction]
) -> list[set[str]]:
    """Give each assay that the abstract names outside its pairs' statements to one of those pairs.

    That is the first of `interactions` that shares most proteins with the assay's sentence. A
    sentence about two other proteins gives a pair nothing.
    """
    codes_by_interaction = [set[str]() for _ in interactions]
    statements = [
        (position, sentence_index)
        for position, interaction in enumerate(interactions)
        if not interaction.reason
        for evidence in interaction.evidence
        if index.is_summary(sentence_index := index.get_index(evidence.relation.sentence))
    ]
    statement_indices = {sentence_index for _, sentence_index in statements}
    for method_index, all_codes in enumerate(index.method_codes if statements else ()):
        codes = [code for code in all_codes if not is_readout(code)]
        if codes and index.is_summary(method_index) and method_index not in statement_indices:
            keys = {mention.key for mention in index.sentences[method_index].mentions}
            shared_counts = {
                position: len(keys.intersection(interactions[position].keys))
                for position, _ in statements
            }
            position = max(shared_counts, key=shared_counts.__getitem__)
            if shared_counts[position] or len(keys) < 2:
                codes_by_interaction[position].update(codes)
    return codes_by_interaction


def _is_named_in_evidence(code: str, sources: Counter[MethodSource]) -> bool:
    """A caption also names how its samples were imaged or measured, which is not counted."""
    in_sentence = sources[MethodSource.SENTENCE] or sources[MethodSource.BACKGROUND_SENTENCE]
    return bool(in_sentence or (sources[MethodSource.CAPTION] and not is_readout(code)))


def _select_inferred_codes(
    scores: Mapping[str, float],
    sources_by_code: Mapping[str, Counter[MethodSource]],
    relevance: float,
) -> set[str]:
    """Return the candidates whose score is high enough to report them without being named.

    Nearby sentences and the model count only if no text about the pair itself names an assay. A
    nearby sentence also needs `relevance`, because its experiment is seldom on a minor pair.
    """
    direct_codes = {
        code
        for code, sources in sources_by_code.items()
        if sources.keys() - {MethodSource.WINDOW, MethodSource.MODEL}
    }
    indirect_codes = {
        code
        for code, sources in sources_by_code.items()
        if sources[MethodSource.MODEL] or relevance >= _MIN_WINDOW_RELEVANCE
    }
    codes = direct_codes | indirect_codes if all(map(is_readout, direct_codes)) else direct_codes
    best_score = max((scores[code] for code in codes), default=0)
    return {
        code
        for code in codes
        if scores[code] >= _MIN_INFERRED_SCORE
        or (_MIN_FALLBACK_SCORE <= scores[code] == best_score and not is_readout(code))
    }


def _build_methods(scores: Mapping[str, float]) -> list[DetectionMethod]:
    """Return the methods of `scores`, best first.

    A generic method matches a curated one more often, but says less. So it never scores higher
    than its best descendant, and follows it.
    """
    ontology, methods = load_detection_methods(), list[DetectionMethod]()
    for code in sorted(scores, key=lambda code: (-len(ontology.get_ancestors(code)), code)):
        descendant_scores = [
            method.score
            for method in methods
            if code in ontology.get_ancestors(method.code) and not is_readout(method.code)
        ]
        score = min(scores[code], max(descendant_scores, default=1))
        methods.append(DetectionMethod(ontology.terms[code].name, code, score))
    return sorted(methods, key=lambda method: -method.score)


def _add_methods(
    index: PaperIndex,
    interaction: Interaction,
    predictions: Mapping[_Texts, list[str]],
    summary_codes: set[str],
    weights: Weights,
) -> Interaction:
    sources_by_code = count_method_sources(
        index, interaction, get_predicted_codes(interaction, predictions)
    )
    for code in sorted(summary_codes):
        sources_by_code.setdefault(code, Counter([MethodSource.WINDOW]))
    feature_rows = compute_method_features(index, sources_by_code)
    scores = {
        code: compute_probability(features, weights)
        for code, features in zip(sources_by_code, feature_rows, strict=True)
    }
    codes = summary_codes.union(
        (code for code, sources in sources_by_code.items() if _is_named_in_evidence(code, sources)),
        ()
        if interaction.reason
        else _select_inferred_codes(scores, sources_by_code, interaction.relevance or 0),
    )
    methods = _build_methods({code: scores[code] for code in codes})
    evidence = [
        _add_evidence_method(index, item, methods, predictions) for item in interaction.evidence
    ]
    return replace(interaction, methods=methods, evidence=_order_evidence(index, evidence, methods))


def _add_evidence_method(
    index: PaperIndex,
    evidence: Evidence,
    methods: Sequence[DetectionMethod],
    predictions: Mapping[_Texts, list[str]],
) -> Evidence:
    """Set the best of `methods` that the sentence names, or else its caption, or else the model."""
    code_lists = (
        index.method_codes[index.get_index(evidence.relation.sentence)],
        index.find_caption_methods(evidence.panels),
        predictions.get(_get_texts(evidence), []),
    )
    matches = (method for codes in code_lists for method in methods if method.code in codes)
    return replace(evidence, method=next(matches, None))


def _order_evidence(
    index: PaperIndex, evidence: Sequence[Evidence], methods: Sequence[DetectionMethod]
) -> list[Evidence]:
    """Among equally direct sentences, put the best one for each of `methods` first."""
    leading_items = {item.method: item for item in reversed(evidence) if item.method}

    def get_sort_key(item: Evidence) -> tuple[int, int]:
        is_leading = item.method and leading_items[item.method] is item
        return (
            _get_indirectness(index, item),
            methods.index(item.method) if item.method and is_leading else len(methods),
        )

    return sorted(evidence, key=get_sort_key)
