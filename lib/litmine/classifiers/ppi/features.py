"""A pair's features for the linear model: walks on its dependency path, and context words."""

from itertools import pairwise

from litmine.classifiers.ppi.preprocessing import CandidatePair

_TRANSPARENT_LABELS = {"conj", "appos", "compound", "nmod", "part", "dep"}
"""Arcs whose dependent inherits the role of its head: in `A binds B and C`, C is also an object."""
_WINDOW_SIZE = 3
_MAX_GAP_LENGTH = 40


def extract_pair_features(pair: CandidatePair) -> list[str]:
    """Return distinct feature strings. They are hashed, so an edit invalidates stored models."""
    sentence, (tokens, top_index), arcs = pair.sentence, pair.path, pair.arcs
    lemmas, stems = sentence.lemmas, sentence.stems
    first_token, second_token = tokens[0], tokens[-1]
    words = ["A", *(stems[token] for token in tokens[1:-1]), "B"][: len(tokens)]
    tags = ["A", *(sentence.tags[token][:2] for token in tokens[1:-1]), "B"][: len(tokens)]
    features = [
        *pair.structural_features,
        f"steps {' '.join(arcs)}",
        f"top {words[top_index]}",
        f"top tag {tags[top_index]}",
    ]
    features += [f"on {word}" for word in words[1:-1]]
    for nodes in (words, tags):  # vertex walks and edge walks
        features += [
            f"v {left} {arc} {right}"
            for (left, right), arc in zip(pairwise(nodes), arcs, strict=True)
        ]
        features += [
            f"e {left} {node} {right}"
            for (left, right), node in zip(pairwise(arcs), nodes[1:], strict=False)
        ]
    features += [f"ee {left} {right}" for left, right in pairwise(["A", *arcs, "B"])]

    core_indices = [index for index, arc in enumerate(arcs) if arc[1:] not in _TRANSPARENT_LABELS]
    walk = [element for index in core_indices for element in (arcs[index], words[index + 1])][:-1]
    features += [
        f"core {' '.join(walk)}",
        f"core steps {' '.join(walk[::2])}",
        f"core size {len(core_indices)}",
    ]
    features += [
        f"c3 {' '.join(trigram)}"
        for trigram in zip(["A", *walk], walk, [*walk[1:], "B"], strict=False)
    ]
    features += [f"core {len(core_indices)} {word}" for word in walk[1::2]]

    ancestor = tokens[top_index]
    for height in range(1, _WINDOW_SIZE + 1):
        label, ancestor = sentence.labels[ancestor], sentence.heads[ancestor]
        if ancestor < 0:
            break
        features += [
            f"above {stems[ancestor]} {len(core_indices) > 0}",
            f"above{height} {label} {stems[ancestor]} {min(len(core_indices), 2)}",
        ]

    gap_words = stems[first_token + 1 : second_token][:_MAX_GAP_LENGTH]
    is_short_gap = len(gap_words) <= 4
    features += [f"between {word}" for word in gap_words]
    features += [f"between {left} {right}" for left, right in pairwise(["A", *gap_words, "B"])]
    features += [f"gap {' '.join(gap_words)}"] * is_short_gap
    left_context = lemmas[max(first_token - _WINDOW_SIZE - 1, 0) : first_token][::-1]
    right_context = lemmas[second_token + 1 : second_token + _WINDOW_SIZE + 2]
    for side, context in (("before", left_context), ("after", right_context)):
        features += [f"{side} {is_short_gap} {word[:7]}" for word in context]
        features += [f"{side}{size} {' '.join(context[:size])}" for size in (1, 2)]
        features += [
            f"{side} {word[:7]} gap {' '.join(gap_words)}" for word in context[:2] if is_short_gap
        ]
    return list(dict.fromkeys(features))
