"""The feature signature of the parser: its tagger, its transitions and its labeller."""

import numpy as np

from litmine.linear_models.crf import compute_features
from litmine.linear_models.probe import PROBE_TABLE_SIZE, PROBE_TEXT, create_probe_featurizer
from litmine.linear_models.word_features import get_token_attributes
from litmine.store.hashing import compute_fingerprint
from litmine.syntax.parser.labeller import build_labeller_inputs
from litmine.syntax.parser.tagger import build_tagger_inputs
from litmine.syntax.parser.token_attributes import build_tagged_tokens, compute_bracket_deltas
from litmine.syntax.parser.transitions import LEFT, RIGHT, SHIFT, trace_features
from litmine.syntax.trees import ROOT, encode_sentences, is_verb
from litmine.text.offsets import compute_offsets

_PROBE_TAGS = (
    "DT JJ NN ( NN ) VBZ RB AUX VBN TO VB NN , NN CC ( NN ) JJ NNS ( IN NN ) , CC NN MD VERB VBN "
    "RB IN CD NN NNS WDT PRP VBD VBN IN NN NNS ."
).split()
_PROBE_HEADS = [
    *(2, 2, 9, 4, 2, 4, 9, 9, 9, ROOT, 11, 9, 11, 12, 12, 12, 17, 20, 17, 20, 12, 22, 11, 22, 22),
    *(9, 9, 30, 30, 30, 9, 30, 30, 35, 35, 32, 39, 39, 39, 35, 39, 42, 40, 9),
]
_PROBE_MOVES = (
    "SSSSSSSSLLLLLLLSSSLLSRSSLRSRSSLSRSRSSSLLSRSRSRSRSRSRSRRSSLSRLSSSLLSRSSLRRRSSLSRSRLSSRRR"
)
"""A transition sequence that fills every slot, and exceeds every cap on a count of children."""


def compute_parser_signature() -> str:
    """Return a fingerprint of the three models' feature ids for the probe sentence."""
    words, lengths = encode_sentences([PROBE_TEXT.split()])
    word_ids, bounds, token_count = words.indices.to_numpy(), compute_offsets(lengths), len(words)
    tokens = get_token_attributes(
        create_probe_featurizer().compute_attributes(words.dictionary), word_ids
    )
    tag_ids = np.arange(token_count) * 5
    tagged_tokens = build_tagged_tokens(
        tokens, tag_ids, compute_bracket_deltas(words.dictionary)[word_ids], bounds
    )
    moves = [{"S": SHIFT, "L": LEFT, "R": RIGHT}[letter] for letter in _PROBE_MOVES]
    labeller_inputs = build_labeller_inputs(
        tagged_tokens, np.array(_PROBE_HEADS), is_verb(_PROBE_TAGS)
    )
    return compute_fingerprint(
        compute_features(
            build_tagger_inputs(tokens, bounds), 0, token_count, PROBE_TABLE_SIZE
        ).tolist(),
        trace_features(tagged_tokens, moves, PROBE_TABLE_SIZE).tolist(),
        compute_features(labeller_inputs, 0, token_count, PROBE_TABLE_SIZE).tolist(),
        moves,
    )
