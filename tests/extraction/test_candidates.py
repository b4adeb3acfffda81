from collections import Counter

import pytest

from litmine.corpus.stored_document import DocumentContent
from litmine.extraction.candidates import MAX_PAIRS_PER_PAPER, find_candidates
from litmine.extraction.extractor import load_extractor
from litmine.extraction.models import ModelSelection

BINDS = "BRCA1 interacts directly with BARD1."
PROTEIN_LIST = f"RAF1 binds {', '.join(f'CDK{number}' for number in range(1, 39))}."


@pytest.fixture
def extractor():
    return load_extractor(ModelSelection.from_uris())


def test_pair_limit_drops_the_largest_sentences_of_one_paper(extractor):
    counts, paper = Counter(), DocumentContent.from_abstract(f"{PROTEIN_LIST} " * 30 + BINDS)
    candidates = find_candidates(extractor.find_mentions([paper], counts)[0], counts)
    pair_counts = [len(candidate.sentence.pairs) for candidate in candidates]
    assert 0 <= MAX_PAIRS_PER_PAPER - sum(pair_counts) < max(pair_counts)
    assert candidates[-1].sentence.text == BINDS
    assert counts["dropped.sentence_over_pair_limit"] == 31 - len(candidates) > 0


def test_scores_do_not_depend_on_batch_size(extractor, monkeypatch):
    paper = DocumentContent.from_abstract(f"{BINDS} RAF1 binds KSR1, MEK1 and CDK2.")
    sentences = extractor.find_mentions([paper], Counter())
    (expected,) = extractor.find_relations(sentences, 0, Counter())
    monkeypatch.setattr("litmine.extraction.pair_scoring._PAIRS_PER_BATCH", 2)
    (relations,) = extractor.find_relations(sentences, 0, Counter())
    assert len(expected) == 7
    assert [relation.score for relation in relations] == pytest.approx(
        [relation.score for relation in expected], abs=1e-4
    )
