"""The features of the arc labeller, which runs after the unlabelled tree is complete."""

import numpy as np

from litmine.linear_models.crf import CrfInputs
from litmine.linear_models.feature_hashing import compile_templates
from litmine.linear_models.jit import kernel
from litmine.syntax.parser.transitions import PARSER_ATTRIBUTES, TaggedTokens, bucket_count
from litmine.syntax.trees import ROOT

_SLOTS = "d h g first last before after prev next auxiliary".split()
"""The tokens that the templates read.

In order: the dependent, its head and its grandparent; its first and last child; its previous and
next sibling; the previous and next token; and the last verb sibling between it and a following
head.
"""
_TEMPLATES = compile_templates(
    """
    d.w+d.side d.t+d.side+h.t d.w+d.side+h.t d.t+d.side+h.w d.c+d.side+h.t d.t+d.side+h.c d.w+h.w
    d.t+h.t+d.gap d.k+h.k+d.side d.t+h.t+g.t+h.side d.t+h.w+g.t d.w+d.gap d.c+next.t
    d.t+h.t+first.w+d.side d.t+h.t+first.t+last.t d.t+h.t+last.w+d.side d.w+first.t+last.t
    d.t+h.t+before.w+d.side d.t+h.t+after.w+d.side d.t+h.t+before.t+after.t d.t+h.t+after.t+d.gap
    d.t+h.t+prev.t+next.t d.t+prev.w+d.side d.t+next.w+d.side d.t+h.t+auxiliary.w+d.side
    d.w+h.t+last.t d.t+h.t+h.verbs+d.side d.t+h.t+d.verbs+d.side d.t+h.t+d.rights+d.side
    d.t+h.t+d.lefts+d.side d.t+h.t+h.rights+d.side d.t+h.t+d.between+d.side
    """,
    _SLOTS,
    [*PARSER_ATTRIBUTES, "side", "gap", "lefts", "rights", "verbs", "between"],
)


@kernel
def _compute_tree_context(
    tagged_tokens: TaggedTokens, heads: np.ndarray, verb_mask: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return each token's `_SLOTS`, and its attributes from `side` to `between`.

    `lefts` and `rights` are bit sets of the left and right children's tags, and `between` of the
    tags of the siblings between a token and its head. `verbs` is the sum of the word hashes of the
    left children that are verbs.
    """
    slots, attributes = np.full((len(heads), 10), -1), np.zeros((len(heads) + 1, 6), np.uint64)
    for sentence in range(len(tagged_tokens.bounds) - 1):
        start, end = tagged_tokens.bounds[sentence], tagged_tokens.bounds[sentence + 1]
        for token in range(start, end):
            head = heads[token]
            slots[token, 0], slots[token, 1] = token, head
            slots[token, 7], slots[token, 8] = (
                token - 1 if token > start else -1,
                token + 1 if token + 1 < end else -1,
            )
            if head == ROOT:
                continue
            side = int(token > head)
            slots[token, 2] = heads[head]
            attributes[token, 0], attributes[token, 1] = (
                1 + side,
                bucket_count(abs(token - head)) * 2 + side,
            )
            sibling = slots[head, 4]
            if sibling < 0:
                slots[head, 3] = token
            else:
                slots[token, 5], slots[sibling, 6] = sibling, token
            slots[head, 4] = token
            if token > head:
                attributes[token, 5] = attributes[head, 3]
            attributes[head, 2 + side] |= np.uint64(1) << tagged_tokens.tokens[
                token, 1
            ] % np.uint64(64)
            if token < head and verb_mask[token]:
                attributes[head, 4] += tagged_tokens.tokens[token, 0]
        for token in range(end - 1, start - 1, -1):
            if token < heads[token]:
                sibling = slots[token, 6]
                if 0 <= sibling < heads[token]:
                    bit = np.uint64(1) << tagged_tokens.tokens[sibling, 1] % np.uint64(64)
                    attributes[token, 5], slots[token, 9] = (
                        attributes[sibling, 5] | bit,
                        slots[sibling, 9],
                    )
                if verb_mask[token] and slots[token, 9] < 0:
                    slots[token, 9] = token
    return slots, attributes


def build_labeller_inputs(
    tagged_tokens: TaggedTokens, heads: np.ndarray, verb_mask: np.ndarray
) -> CrfInputs:
    slots, attributes = _compute_tree_context(tagged_tokens, heads, verb_mask)
    return CrfInputs(
        np.hstack([tagged_tokens.tokens, attributes]), slots, tagged_tokens.bounds, _TEMPLATES
    )
