"""The features of the part-of-speech tagger."""

import numpy as np

from litmine.linear_models.crf import CrfInputs, build_window_slots
from litmine.linear_models.feature_hashing import compile_templates
from litmine.linear_models.word_features import WORD_ATTRIBUTES

_TEMPLATES = compile_templates(
    """
    bias 0.word 0.cased 0.shape 0.back 0.front 0.prefix2 0.prefix3 0.suffix1 0.suffix2 0.suffix3
    0.suffix4 0.coarse 0.middle 0.fine
    -1.word -1.suffix3 -1.middle -1.shape+0.shape -2.word -2.coarse
    1.word 1.suffix3 1.middle 1.shape 2.word 2.coarse
    -1.word+0.word 0.word+1.word -1.word+0.suffix2 0.suffix2+1.word -2.word+-1.word
    -1.coarse+0.coarse+1.coarse 0.word+1.coarse 0.word+-1.coarse 0.suffix2+1.coarse+2.coarse
    """,
    ["-2", "-1", "0", "1", "2"],
    WORD_ATTRIBUTES,
)


def build_tagger_inputs(tokens: np.ndarray, bounds: np.ndarray) -> CrfInputs:
    return CrfInputs(tokens, build_window_slots(bounds, 2), bounds, _TEMPLATES)
