"""The mention model of artifact format version 1, which is read but not trained.

Its features are hashed, so they must not change. It tags noun phrases, without types.
"""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from litmine.entities.mention_types import MentionType, TypedSpan
from litmine.entities.tag_encoding import OUTSIDE, SINGLE, build_typed_spans, find_tag_runs
from litmine.linear_models.crf import CrfInputs, build_window_slots, predict_crf
from litmine.linear_models.feature_hashing import compile_templates
from litmine.linear_models.word_features import (
    WORD_ATTRIBUTES,
    WordFeaturizer,
    get_token_attributes,
)
from litmine.store.artifact import Artifact
from litmine.text.offsets import batch_sentences, compute_offsets
from litmine.text.pretokenizer import Pretokens
from litmine.text.segmentation import hash_strings

_TEMPLATES = compile_templates(
    """
    bias 0.word 0.cased 0.shape 0.outline 0.prefix2 0.prefix3 0.prefix4 0.suffix2 0.suffix3
    0.suffix4 0.coarse 0.middle 0.fine 0.middle+0.shape
    -1.word -1.shape -1.suffix3 -1.coarse -1.middle -1.fine -2.word -2.shape -2.middle -3.middle
    1.word 1.shape 1.suffix3 1.coarse 1.middle 1.fine 2.word 2.shape 2.middle 3.middle
    -1.word+0.word 0.word+1.word -2.word+-1.word 1.word+2.word -1.word+0.shape 0.shape+1.word
    -1.coarse+0.coarse 0.coarse+1.coarse -1.middle+0.middle 0.middle+1.middle -1.word+1.word
    -1.shape+0.shape+1.shape -2.coarse+-1.shape+0.shape 0.shape+1.shape+2.coarse
    -2.word+-1.word+0.shape 0.shape+1.word+2.word 0.word+1.word+2.shape -2.word+-1.shape+0.word
    -2.coarse+-1.coarse+0.coarse 0.coarse+1.coarse+2.coarse -1.coarse+0.word 0.word+1.coarse
    0.inner1 0.inner2 0.inner3 0.named -1.named 1.named -2.named 2.named 0.named+0.shape
    -1.named+0.named 0.named+1.named
    """,
    [str(offset) for offset in range(-3, 4)],
    [*WORD_ATTRIBUTES, "inner1", "inner2", "inner3", "named"],
)


@dataclass(frozen=True)
class Version1Featurizer:
    word_featurizer: WordFeaturizer
    lexicon: pa.Table
    """Lowercased words, each with a code for how often a second corpus has it inside a mention."""

    def compute_attributes(self, words: pa.StringArray) -> np.ndarray:
        """Return the word attributes, extended by three character trigrams and the lexicon code."""
        lowercased = pc.utf8_lower(words)
        trigrams = [
            hash_strings(pc.utf8_slice_codeunits(lowercased, start, start + 3))
            for start in (1, 2, 3)
        ]
        lexicon_codes = (
            self.lexicon["named"].take(pc.index_in(lowercased, self.lexicon["word"])).fill_null(0)
        )
        extra_attributes = np.column_stack([*trigrams, lexicon_codes.to_numpy().astype(np.uint64)])
        return np.hstack(
            [
                self.word_featurizer.compute_attributes(words),
                np.pad(extra_attributes, ((0, 1), (0, 0))),
            ]
        )


def build_version_1_inputs(
    word_attributes: np.ndarray, word_ids: np.ndarray, bounds: np.ndarray
) -> CrfInputs:
    return CrfInputs(
        get_token_attributes(word_attributes, word_ids),
        build_window_slots(bounds, 3),
        bounds,
        _TEMPLATES,
    )


@dataclass(frozen=True)
class Version1Model:
    featurizer: Version1Featurizer
    weights: np.ndarray
    outside_tag_penalty: float

    @classmethod
    def from_artifact(cls, artifact: Artifact) -> Version1Model:
        return cls(
            Version1Featurizer(
                WordFeaturizer(artifact.table("clusters")), artifact.table("lexicon")
            ),
            artifact.files.read_arrays(artifact.manifest.files["weights"])["weights"],
            artifact.manifest.state["outside_tag_penalty"],
        )

    def predict_spans(self, tokens: Pretokens, _: np.ndarray) -> list[list[TypedSpan]]:
        """Return the mentions of each sentence. The document boundaries are not used."""
        word_attributes = self.featurizer.compute_attributes(tokens.words.dictionary)
        word_ids, bounds = tokens.words.indices.to_numpy(), compute_offsets(tokens.lengths)
        tags, bias = np.empty(len(word_ids), np.int32), np.zeros(SINGLE + 1, np.float32)
        bias[OUTSIDE] = -self.outside_tag_penalty
        for token_slice, batch_bounds in batch_sentences(bounds):
            inputs = build_version_1_inputs(word_attributes, word_ids[token_slice], batch_bounds)
            tags[token_slice] = predict_crf(inputs, self.weights, bias)
        first, last = find_tag_runs(tags, bounds)
        return build_typed_spans(tokens, first, last, [MentionType.PROTEIN] * len(first))
