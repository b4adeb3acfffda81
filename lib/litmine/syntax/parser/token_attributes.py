"""The token attributes that the transition parser and the labeller read."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from litmine.linear_models.word_features import WORD_ATTRIBUTES
from litmine.syntax.parser.transitions import TaggedTokens
from litmine.text.offsets import compute_offsets

_OPENING_BRACKETS, _CLOSING_BRACKETS = pa.array(list("([{")), pa.array(list(")]}"))
_ATTRIBUTE_COLUMNS = [WORD_ATTRIBUTES.index(name) for name in ("word", "word", "middle", "coarse")]


def compute_bracket_deltas(words: pa.StringArray) -> np.ndarray:
    """Return 1 for each opening bracket, -1 for each closing bracket, and otherwise 0."""
    is_opening, is_closing = (
        pc.is_in(words, brackets).cast(pa.int8())
        for brackets in (_OPENING_BRACKETS, _CLOSING_BRACKETS)
    )
    return np.asarray(is_opening.to_numpy() - is_closing.to_numpy())


def build_tagged_tokens(
    tokens: np.ndarray, tags: np.ndarray, bracket_deltas: np.ndarray, bounds: np.ndarray
) -> TaggedTokens:
    """Select the parser's attributes from the tagger's `tokens`, with `tags` in column 1."""
    attributes = np.ascontiguousarray(tokens[:, _ATTRIBUTE_COLUMNS])
    attributes[:-1, 1] = tags + 1
    return TaggedTokens(attributes, compute_offsets(bracket_deltas), bounds)
