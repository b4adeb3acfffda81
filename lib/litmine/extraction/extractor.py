"""Running the extraction steps in order, on batches of papers."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

from litmine.classifiers.model import Classifier
from litmine.corpus.stored_document import DocumentContent, StoredDocument
from litmine.entities.gene_dictionary import GeneDictionary
from litmine.entities.tagger import MentionTagger
from litmine.extraction.interaction_ranking import (
    compute_evidence_score,
    rank_interactions,
    score_papers,
)
from litmine.extraction.interactions import Interaction, merge_relations
from litmine.extraction.mentions import MentionSentence, extract_mentions
from litmine.extraction.methods import classify_methods
from litmine.extraction.models import DEFAULT_PARSER, ModelSelection
from litmine.extraction.paper_index import PaperIndex
from litmine.extraction.ranker import Ranker
from litmine.extraction.records import Record, build_paper_record
from litmine.extraction.relations import Relation, classify_relations
from litmine.syntax.parser.model import ParserModel
from litmine.syntax.trees import Parser

MIN_EVIDENCE_SCORE = 0.1
"""A relation between this and the threshold is not reported, but adds to a pair's support."""


class PaperAnnotations(NamedTuple):
    sentences: list[MentionSentence]
    relations: list[Relation]
    """Those that reach the `ppi` model's threshold, in document order."""
    interactions: list[Interaction]
    """Best first. Those without a `reason` are the paper's `pairs`."""
    evidence_score: float


class Extractor:
    """The models of `selection`, each loaded when it is first needed."""

    def __init__(self, selection: ModelSelection) -> None:
        self.selection = selection

    @cached_property
    def dictionary(self) -> GeneDictionary:
        return GeneDictionary(self.selection.tables, self.selection.taxon)

    @cached_property
    def ppi_model(self) -> Classifier:
        return Classifier.open(self.selection.ppi)

    @cached_property
    def _tagger(self) -> MentionTagger:
        return MentionTagger.open(self.selection.mentions)

    @cached_property
    def method_model(self) -> Classifier:
        return Classifier.open(self.selection.method)

    @cached_property
    def _triage_model(self) -> Classifier:
        return Classifier.open(self.selection.triage)

    @cached_property
    def _ranker(self) -> Ranker:
        return Ranker.open()

    @cached_property
    def _parser(self) -> Parser:
        return self.ppi_model.parser or ParserModel.open(DEFAULT_PARSER)

    def find_mentions(
        self, papers: Sequence[DocumentContent], counts: Counter[str]
    ) -> list[list[MentionSentence]]:
        """Return every prose sentence of each paper, with its linked mentions."""
        return extract_mentions(papers, self._tagger, self.dictionary, counts)

    def find_relations(
        self,
        sentences_by_paper: Sequence[Sequence[MentionSentence]],
        min_score: float,
        counts: Counter[str],
    ) -> list[list[Relation]]:
        """Return each paper's relations whose score is at least `min_score`."""
        return classify_relations(
            sentences_by_paper, self.ppi_model, self._parser, min_score, counts
        )

    def annotate_papers(
        self, papers: Sequence[DocumentContent], counts: Counter[str]
    ) -> list[PaperAnnotations]:
        """Run every step on `papers`, and add what was found or dropped to `counts`."""
        threshold = self.ppi_model.threshold
        sentences_by_paper = self.find_mentions(papers, counts)
        scored_relations = self.find_relations(
            sentences_by_paper, min(MIN_EVIDENCE_SCORE, threshold), counts
        )
        relations_by_paper = [
            [relation for relation in relations if relation.score >= threshold]
            for relations in scored_relations
        ]
        indexes = list(map(PaperIndex, papers, sentences_by_paper, strict=True))
        ranked_interactions = [
            rank_interactions(index, merge_relations(relations), all_relations, self._ranker)
            for index, relations, all_relations in zip(
                indexes, relations_by_paper, scored_relations, strict=True
            )
        ]
        interactions_by_paper = classify_methods(
            indexes, ranked_interactions, self.method_model, self._ranker.method
        )
        return list(
            map(
                PaperAnnotations,
                sentences_by_paper,
                relations_by_paper,
                interactions_by_paper,
                map(compute_evidence_score, scored_relations),
                strict=True,
            )
        )

    def score_papers(self, papers: Iterable[DocumentContent]) -> list[float]:
        """Return each paper's `score`. No other field depends on the triage model."""
        return score_papers(papers, self._triage_model)

    def mine_papers(self, papers: Sequence[StoredDocument], counts: Counter[str]) -> list[Record]:
        """Return a row of `schema.MINED_PAPER` for each of `papers`."""
        annotations = self.annotate_papers(papers, counts)
        counts.update(
            f"relations.{interaction.reason or interaction.assertion}"
            for paper in annotations
            for interaction in paper.interactions
        )
        scores = self.score_papers(papers)
        return [
            build_paper_record(
                paper, result.sentences, result.interactions, score, result.evidence_score
            )
            for paper, result, score in zip(papers, annotations, scores, strict=True)
        ]


@lru_cache(maxsize=1)
def load_extractor(selection: ModelSelection) -> Extractor:
    """Return this process's extractor, so that tasks share the loaded models."""
    return Extractor(selection)
