"""The `paths` network for protein-protein interactions.

A sentence is encoded once, by convolutions over each token's neighbours and syntactic head. A pair
is represented by the states of its two mentions, a convolution along their dependency path, and the
max-pooled states of their context tokens with relative position embeddings.
"""

from collections.abc import Sequence
from functools import lru_cache
from zlib import crc32

import numpy as np

from litmine.classifiers.embedding_table import EmbeddingTable
from litmine.classifiers.layers import Layers, Tensor
from litmine.classifiers.ppi.preprocessing import CandidatePair
from litmine.training.batches import NetworkInputs, pad_sequences

_BUCKET_COUNT = 509
"""Tags, labels and pair features are hashed into this many ids, so they need no vocabulary."""
_OUTER_WINDOW_SIZE, _INNER_WINDOW_SIZE = 5, 10
"""The number of context tokens per mention, away from the other mention and towards it."""
_POSITION_COUNT = 2 * _INNER_WINDOW_SIZE + 2
_LAYER_COUNT = 2
FEATURE_INPUTS = ("tags", "labels", "steps", "places", "facts")


@lru_cache(maxsize=4096)
def _hash_feature(feature: str) -> int:
    return 1 + crc32(feature.encode()) % (_BUCKET_COUNT - 1)


def _encode_features(rows: Sequence[Sequence[str]], min_width: int = 0) -> np.ndarray:
    return pad_sequences([[_hash_feature(feature) for feature in row] for row in rows], min_width)


def build_inputs(pairs: Sequence[CandidatePair], table: EmbeddingTable) -> NetworkInputs:
    """Return the inputs of `forward`. Token indices refer to the flattened batch.

    `words`, `vectors`, `tags`, `labels` and `heads` have a row per distinct sentence. The others
    have a row per pair: the token indices of its mentions (`ends`), dependency path (`path`) and
    context (`nearby`), and the ids of its arcs (`steps`), relative context positions (`places`) and
    structural features (`facts`).
    """
    sentence_indices = {
        sentence: index
        for index, sentence in enumerate(dict.fromkeys(pair.sentence for pair in pairs))
    }
    word_inputs = table.build_inputs([sentence.passages[0] for sentence in sentence_indices])
    width = word_inputs["words"].shape[1]
    # The modulo maps the root's head, -1, to the last position, which is always padding.
    heads = pad_sequences([sentence.heads for sentence in sentence_indices], width) % width
    starts = np.array([sentence_indices[pair.sentence] * width for pair in pairs])[:, None]
    mention_tokens = np.array([[pair.path[0][0], pair.path[0][-1]] for pair in pairs])
    first, second = mention_tokens[:, :1], mention_tokens[:, 1:]
    lengths = np.array([len(pair.sentence.heads) for pair in pairs])[:, None]

    left = first + np.arange(-_OUTER_WINDOW_SIZE, _INNER_WINDOW_SIZE + 1)
    right = second + np.arange(-_INNER_WINDOW_SIZE, _OUTER_WINDOW_SIZE + 1)
    context_tokens = np.hstack([left, right])
    context_mask = np.hstack(
        [(left >= 0) & (left <= second), (right > left[:, -1:]) | (right > second)]
    )
    context_mask &= context_tokens < lengths
    positions = [
        np.clip(context_tokens - mention, -_INNER_WINDOW_SIZE, _INNER_WINDOW_SIZE)
        + _INNER_WINDOW_SIZE
        + 1
        for mention in (first, second)
    ]
    arc_ids = _encode_features(
        [["start", *pair.arcs] for pair in pairs], max(len(pair.arcs) for pair in pairs) + 2
    )
    indices = {
        "tags": _encode_features([sentence.tags for sentence in sentence_indices], width),
        "labels": _encode_features([sentence.labels for sentence in sentence_indices], width),
        "heads": heads + np.arange(len(sentence_indices))[:, None] * width,
        "ends": mention_tokens + starts,
        "path": pad_sequences([pair.path[0] for pair in pairs], arc_ids.shape[1]) + starts,
        "steps": arc_ids,
        "nearby": context_tokens * context_mask + starts,
        "places": (positions[0] * _POSITION_COUNT + positions[1]) * context_mask,
        "facts": _encode_features([pair.structural_features for pair in pairs]),
    }
    return word_inputs | {name: array.astype(np.int32) for name, array in indices.items()}


def forward(layers: Layers, inputs: dict[str, Tensor], width: int, class_count: int) -> Tensor:
    """Return logits of shape `(pair_count, class_count)`, from the result of `build_inputs`."""
    ops = layers.ops
    words, word_mask = layers.embed_words(inputs)
    syntax = (
        layers.flatten_rows(layers.embed_ids(name, inputs[name], _BUCKET_COUNT, 16))
        for name in ("tags", "labels")
    )
    states = layers.dropout(layers.concatenate_features(words, *syntax))
    states = layers.apply_relu(layers.apply_dense("input", states, width)) * word_mask
    heads = ops.reshape(inputs["heads"], (-1,))
    for layer_index in range(_LAYER_COUNT):
        hidden = layers.dropout(states)
        hidden = layers.concatenate_features(
            layers.stack_neighbours(hidden), layers.gather_rows(hidden, heads)
        )
        hidden = layers.apply_relu(layers.apply_dense(f"layer{layer_index}", hidden, width))
        states = (states + hidden) * word_mask
    states = layers.dropout(states)

    path_mask = layers.flatten_rows(layers.compute_mask(inputs["steps"]))
    nodes = layers.gather_rows(layers.apply_dense("node", states, width // 2), inputs["path"])
    arcs = layers.embed_ids("steps", inputs["steps"], _BUCKET_COUNT, 24)
    path = layers.flatten_rows(layers.concatenate_features(nodes, arcs)) * path_mask
    path = layers.apply_dense("path", layers.stack_neighbours(path), width)
    path = layers.apply_relu(path) * path_mask

    position_ids = inputs["places"]
    all_position_ids = np.arange(_POSITION_COUNT**2, dtype=np.int32)
    position_table = layers.embed_ids(
        "first", all_position_ids // _POSITION_COUNT, _POSITION_COUNT, width
    ) + layers.embed_ids("second", all_position_ids % _POSITION_COUNT, _POSITION_COUNT, width)
    context = layers.gather_rows(layers.apply_dense("nearby", states, width), inputs["nearby"])
    context = context + 3 * layers.gather_rows(position_table, position_ids)
    pair = layers.concatenate_features(
        layers.gather_rows(states, inputs["ends"][:, 0]),
        layers.gather_rows(states, inputs["ends"][:, 1]),
        ops.max(layers.unflatten_rows(path, inputs["steps"]), axis=1),
        ops.max(context * layers.compute_mask(position_ids), axis=1),
        ops.sum(layers.embed_ids("facts", inputs["facts"], _BUCKET_COUNT, 32), axis=1),
    )
    pair = layers.apply_relu(layers.apply_dense("pair", layers.dropout(pair), width))
    return layers.apply_dense("output", pair, class_count)
