"""The statistical part of the tagger: a CRF that finds names, and a classifier that types them."""

from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from litmine.entities.features import MentionFeaturizer, build_name_inputs
from litmine.entities.mention_types import MentionType, TypedSpan
from litmine.entities.tag_encoding import (
    GENE_TAGS,
    NAME_TYPES,
    SINGLE,
    TYPES_BY_TAG,
    build_typed_spans,
    find_tag_runs,
)
from litmine.linear_models.crf import CrfInputs
from litmine.linear_models.multitask_crf import CrfWeights
from litmine.text.offsets import batch_sentences, compute_offsets
from litmine.text.pretokenizer import Pretokens

_CONSISTENCY_WEIGHT = 2.0


@dataclass(frozen=True)
class MentionModel:
    featurizer: MentionFeaturizer
    tag_weights: CrfWeights
    type_weights: CrfWeights
    gene_bias: float
    """Added to the score of each gene tag. A higher value trades precision for recall."""

    def predict_spans(
        self, tokens: Pretokens, document_bounds: np.ndarray
    ) -> list[list[TypedSpan]]:
        """Return the mentions of each sentence. `document_bounds` has sentence indices."""
        words = self.featurizer.featurize_words(tokens.words.dictionary)
        is_word = pc.match_substring_regex(tokens.words.dictionary, r"\pL.|.\pL").to_numpy(False)
        word_ids, bounds = tokens.words.indices.to_numpy(), compute_offsets(tokens.lengths)
        runs, types = [np.empty((2, 0), np.int64)], list[MentionType]()
        for token_slice, document_offsets in batch_sentences(bounds[document_bounds]):
            start, end = np.searchsorted(bounds, [token_slice.start, token_slice.stop])
            batch_ids = word_ids[token_slice]
            inputs = words.build_inputs(
                batch_ids, np.unique(bounds[start : end + 1]) - bounds[start]
            )
            documents = np.repeat(np.arange(len(document_offsets) - 1), np.diff(document_offsets))
            groups = np.where(is_word[batch_ids], documents * len(is_word) + batch_ids, -1)
            tags = self._predict_tags(inputs, groups)
            first, last = find_tag_runs(tags, inputs.bounds)
            runs.append(np.stack([first, last]) + token_slice.start)
            types += self._predict_types(inputs, tags, first, last)
        first, last = np.hstack(runs)
        return build_typed_spans(tokens, first, last, types)

    def _predict_tags(self, inputs: CrfInputs, groups: np.ndarray) -> np.ndarray:
        """Return each token's tag, after moving its scores towards those of its group.

        A group is the occurrences of one word in one document, and -1 is no group. The adjustment
        is `_CONSISTENCY_WEIGHT * (mean marginals of the group - marginals of the token)`.
        """
        scores = self.tag_weights.compute_scores(inputs)
        scores[:, GENE_TAGS] += self.gene_bias
        rows = np.flatnonzero(groups >= 0)
        marginals = self.tag_weights.compute_probabilities(scores, inputs.bounds)[rows]
        _, group_ids, sizes = np.unique(groups[rows], return_inverse=True, return_counts=True)
        means = np.column_stack([np.bincount(group_ids, column) / sizes for column in marginals.T])
        scores[rows] += _CONSISTENCY_WEIGHT * (means[group_ids] - marginals)
        return self.tag_weights.decode_classes(scores, inputs.bounds)

    def _predict_types(
        self, inputs: CrfInputs, tags: np.ndarray, first: np.ndarray, last: np.ndarray
    ) -> list[MentionType]:
        name_scores = self.type_weights.compute_scores(build_name_inputs(inputs, first, last))
        return [
            NAME_TYPES[name_class] if tag <= SINGLE else TYPES_BY_TAG[tag]
            for tag, name_class in zip(
                tags[first].tolist(), name_scores.argmax(axis=1).tolist(), strict=True
            )
        ]
