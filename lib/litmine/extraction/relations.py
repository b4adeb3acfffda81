"""The step `classify_relations`: the type, assertion and score of each pair of mentions."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from litmine.classifiers.examples import YES
from litmine.classifiers.model import Classifier
from litmine.classifiers.ppi.data import PpiRow, PpiSentence, rows_of
from litmine.classifiers.ppi.preprocessing import attach_parses, build_candidate_pairs
from litmine.classifiers.ppi.relation_types import (
    BINDING,
    MODIFIED_BY,
    MODIFIES,
    REGULATION,
    RelationType,
)
from litmine.entities.entity_linking import LinkedMention
from litmine.extraction import cues
from litmine.extraction.assertion import Assertion, AssertionResult, classify_assertions
from litmine.extraction.candidates import find_candidates, get_mention_spans, is_overlong
from litmine.extraction.clauses import spans_separate_clauses
from litmine.extraction.homodimers import HOMODIMER_SCORE, find_homodimers
from litmine.extraction.mentions import MentionSentence
from litmine.extraction.pair_scoring import score_rows
from litmine.syntax.trees import Parser

_MIN_PAIRS_PER_BATCH = 4096
"""A batch ends with the paper that reaches this count, which bounds the parses held at once."""

type Side = Literal["a", "b"]


class Relation(NamedTuple):
    """Two mentions of `sentence`. `a` has the lesser key, and a homodimer's keys are equal."""

    sentence: MentionSentence
    a: LinkedMention
    b: LinkedMention
    type: RelationType
    assertion: Assertion
    score: float
    """The probability that the sentence is about this relation, whatever its `assertion`."""
    enzyme: Side | None = None
    """The mention that modifies the other, if `type` is a modification."""
    is_conditional_loss: bool = False
    """True if it is asserted because only a mutant lacks the interaction."""

    @property
    def is_interaction(self) -> bool:
        """Whether it is an asserted binding or modification."""
        return self.assertion is Assertion.ASSERTED and self.type is not RelationType.REGULATION


class _Candidate(NamedTuple):
    paper_index: int
    source: MentionSentence
    first: LinkedMention
    second: LinkedMention
    row: PpiRow

    @classmethod
    def from_row(cls, paper_index: int, source: MentionSentence, row: PpiRow) -> _Candidate:
        mentions, (_, pair) = source.mentions, row
        return cls(paper_index, source, mentions[pair.first], mentions[pair.second], row)


class _Prediction(NamedTuple):
    type: RelationType
    score: float
    is_first_enzyme: bool | None = None


def classify_relations(
    sentences_by_paper: Sequence[Sequence[MentionSentence]],
    model: Classifier,
    parser: Parser,
    min_score: float,
    counts: Counter[str],
) -> list[list[Relation]]:
    """Return each paper's relations whose score is at least `min_score`, in document order."""
    relations_by_paper: list[list[Relation]] = [[] for _ in sentences_by_paper]

    def add_relations(all_predictions: Iterable[tuple[_Candidate, _Prediction]]) -> None:
        predictions = [item for item in all_predictions if item[1].score >= min_score]
        results = classify_assertions([candidate.row for candidate, _ in predictions], parser)
        for (candidate, prediction), result in zip(predictions, results, strict=True):
            relation = _build_relation(candidate, prediction, result)
            relations_by_paper[candidate.paper_index].append(relation)

    for batch in _iter_candidate_batches(sentences_by_paper, counts):
        if candidates := _parse_candidates(batch, parser, counts):
            add_relations(_predict_relations(candidates, model, counts))
    homodimer = _Prediction(RelationType.BINDING, HOMODIMER_SCORE)
    add_relations((item, homodimer) for item in _iter_homodimers(sentences_by_paper))
    for relations in relations_by_paper:
        relations.sort(key=lambda relation: relation.sentence[:2])
    return relations_by_paper


def _iter_candidate_batches(
    sentences_by_paper: Sequence[Sequence[MentionSentence]], counts: Counter[str]
) -> Iterator[list[_Candidate]]:
    """Yield batches of whole papers, so that no score depends on the other papers."""
    batch: list[_Candidate] = []
    for paper_index, sentences in enumerate(sentences_by_paper):
        for source, sentence in find_candidates(sentences, counts):
            batch += (_Candidate.from_row(paper_index, source, row) for row in rows_of([sentence]))
        if len(batch) >= _MIN_PAIRS_PER_BATCH:
            yield batch
            batch = []
    if batch:
        yield batch


def _iter_homodimers(
    sentences_by_paper: Sequence[Sequence[MentionSentence]],
) -> Iterator[_Candidate]:
    for paper_index, sentences in enumerate(sentences_by_paper):
        for source in sentences:
            if not source.mentions or is_overlong(source):
                continue
            if pairs := find_homodimers(source.text, source.mentions):
                sentence = PpiSentence("", source.text, get_mention_spans(source), pairs)
                for pair in pairs:
                    yield _Candidate.from_row(paper_index, source, (sentence, pair))


def _parse_candidates(
    candidates: Sequence[_Candidate], parser: Parser, counts: Counter[str]
) -> list[_Candidate]:
    """Attach the parse that all later steps share, and drop the pairs that span two clauses."""
    rows = attach_parses([candidate.row for candidate in candidates], parser)
    parsed_candidates = [
        candidate._replace(row=row)
        for candidate, row, pair in zip(
            candidates, rows, build_candidate_pairs(rows, parser), strict=True
        )
        if not spans_separate_clauses(pair)
    ]
    counts["dropped.cross_clause_pair"] += len(candidates) - len(parsed_candidates)
    return parsed_candidates


def _predict_relations(
    candidates: Sequence[_Candidate], model: Classifier, counts: Counter[str]
) -> Iterator[tuple[_Candidate, _Prediction]]:
    """Yield each candidate with its likeliest relation."""
    rows = [candidate.row for candidate in candidates]
    groups = [
        (item.paper_index, frozenset((item.first.key, item.second.key))) for item in candidates
    ]
    for candidate, scores in zip(
        candidates, score_rows(rows, groups, model, counts).tolist(), strict=True
    ):
        probabilities = dict(zip(model.classes.names, scores, strict=True))
        yield candidate, _select_type(candidate, probabilities, model.threshold)


def _select_type(
    candidate: _Candidate, probabilities: dict[str, float], threshold: float
) -> _Prediction:
    """Return a regulation only if it reaches `threshold` and an interaction does not."""
    score = probabilities.get(YES, 0)
    if score < threshold <= probabilities.get(REGULATION, 0):
        return _Prediction(RelationType.REGULATION, probabilities[REGULATION])
    if len(probabilities) == 1:  # the model has no types
        gap = candidate.source.text[candidate.first.end : candidate.second.start]
        is_modification = cues.MODIFICATION_VERB.search(gap)
        return _Prediction(
            RelationType.MODIFICATION if is_modification else RelationType.BINDING, score
        )
    modifies, modified_by = (probabilities.get(name, 0) for name in (MODIFIES, MODIFIED_BY))
    if modifies + modified_by > probabilities.get(BINDING, 0):
        return _Prediction(RelationType.MODIFICATION, score, modifies > modified_by)
    return _Prediction(RelationType.BINDING, score)


def _build_relation(
    candidate: _Candidate, prediction: _Prediction, result: AssertionResult
) -> Relation:
    is_in_key_order = candidate.first.key <= candidate.second.key
    a, b = (candidate.first, candidate.second)[:: 1 if is_in_key_order else -1]
    enzyme: Side | None = None
    if prediction.is_first_enzyme is not None:
        enzyme = "a" if prediction.is_first_enzyme == is_in_key_order else "b"
    return Relation(
        candidate.source,
        a,
        b,
        prediction.type,
        result.assertion,
        prediction.score,
        enzyme,
        result.is_conditional_loss,
    )
