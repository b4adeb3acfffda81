"""The mention tagger, which finds the names in sentences and gives each a type."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Protocol

import numpy as np
import pyarrow as pa

from litmine.arguments import OneOrMany, to_list
from litmine.entities.features import MentionFeaturizer
from litmine.entities.lexicon import Lexicon
from litmine.entities.mention_model import MentionModel
from litmine.entities.mention_model_v1 import Version1Model
from litmine.entities.mention_types import CANDIDATE_TYPES, TypedSpan
from litmine.entities.signature import compute_tagger_signature, compute_version_1_signature
from litmine.entities.span_refinement import DocumentSpans, refine_spans
from litmine.linear_models.multitask_crf import CrfWeights
from litmine.store.artifact import Artifact
from litmine.store.feature_signature import check_signature
from litmine.store.location import PathLike
from litmine.text.offsets import Span, compute_offsets
from litmine.text.pretokenizer import Pretokens, pretokenize


class SpanModel(Protocol):
    def predict_spans(
        self, tokens: Pretokens, document_bounds: np.ndarray, /
    ) -> list[list[TypedSpan]]: ...


def load_starter_lexicon() -> Lexicon:
    return Lexicon(Artifact.open("starter:mentions").table("names"))


def predict_documents(model: SpanModel, documents: Sequence[Sequence[str]]) -> list[DocumentSpans]:
    """Return the spans that `model` tags in `documents`, before any rule is applied."""
    tokens = pretokenize(pa.array([text for texts in documents for text in texts], pa.string()))
    bounds = compute_offsets(np.array([*map(len, documents)], np.int64))
    spans = model.predict_spans(tokens, bounds)
    return [spans[start:end] for start, end in pairwise(bounds.tolist())]


@dataclass(frozen=True)
class MentionTagger:
    name_model: SpanModel
    phrase_model: SpanModel
    """It has the boundaries of the IOB training files. Without any, it is `name_model`."""
    lexicon: Lexicon

    @classmethod
    def open(cls, uri: PathLike) -> MentionTagger:
        artifact = Artifact.open(uri, "mentions")
        if "outside_tag_penalty" in artifact.manifest.state:
            check_signature(artifact, compute_version_1_signature())
            model = Version1Model.from_artifact(artifact)
            return cls(model, model, load_starter_lexicon())
        check_signature(artifact, compute_tagger_signature())
        featurizer = MentionFeaturizer(artifact.table("clusters"), Lexicon(artifact.table("names")))

        def read_weights(key: str) -> CrfWeights:
            return CrfWeights(**artifact.files.read_arrays(artifact.manifest.files[key]))

        type_weights = read_weights("types")
        models = [
            MentionModel(featurizer, read_weights(f"tags.{convention}"), type_weights, gene_bias)
            for convention, gene_bias in artifact.manifest.state["gene_biases"]
        ]
        return cls(models[0], models[-1], featurizer.lexicon)

    def find(self, sentences: OneOrMany[str]) -> list[list[Span]]:
        """Return the character spans of the gene and protein phrases in each of `sentences`."""
        documents = [[sentence] for sentence in to_list(sentences)]
        return [
            [(span.start, span.end) for span in spans if span.type in CANDIDATE_TYPES]
            for [spans] in predict_documents(self.phrase_model, documents)
        ]

    def tag_sentences(self, sentences: OneOrMany[str]) -> list[list[TypedSpan]]:
        """Return the typed names in each of `sentences`, which are unrelated to each other."""
        documents = [[sentence] for sentence in to_list(sentences)]
        return [spans for [spans] in self.tag_documents(documents)]

    def tag_documents(self, documents: Sequence[Sequence[str]]) -> list[DocumentSpans]:
        """Return the typed names in each sentence of each document, sorted and without overlaps.

        A name's other occurrences in its document influence its tags. Other documents do not.
        """
        return refine_spans(documents, predict_documents(self.name_model, documents), self.lexicon)
