"""Relations and interactions from raw text, with the starter models."""

from collections import Counter
from dataclasses import dataclass, field, replace

import numpy as np
import pytest

import litmine
from litmine.classifiers.calibration import PlattCalibrator
from litmine.classifiers.datasets import open_labelled_dataset
from litmine.classifiers.examples import LabelEncoder
from litmine.classifiers.model import Stage
from litmine.classifiers.ppi.data import MentionPair, PpiSentence, highlight_pair
from litmine.corpus.stored_document import DocumentContent
from litmine.curation.decisions import create_added_pair_event, create_pair_event
from litmine.extraction.extractor import load_extractor
from litmine.extraction.models import ModelSelection
from litmine.extraction.pair_scoring import MAX_REFINED_PER_PAPER, score_rows
from litmine.extraction.relations import classify_relations
from litmine.extraction.schema import compute_interaction_id
from litmine.ledger.log import Ledger
from tests.support import build_citation_xml, build_pubmed_xml, write_file

ABSTRACTS = {
    1: "CHEK1 directly phosphorylates CDC25A on serine 76.",
    2: "CDC25A is directly phosphorylated by CHEK1.",
    3: "BRCA1 binds directly to BARD1 and PALB2.",
    4: "FOXO3 represses the expression of CCND1.",
    5: "STAT3 forms a stable homodimer.",
    6: "SMAD4 did not form homodimers.",
    7: "We asked whether RAF1 binds KSR1. RAF1 bound directly to KSR1.",
    8: "RAF1 binds KSR1, and BRCA1 binds BARD1.",
    9: "The RAF1 mutant failed to bind KSR1.",
}


@pytest.fixture(scope="module")
def papers(tmp_path_factory):
    directory = tmp_path_factory.mktemp("relations")
    xml = build_pubmed_xml(*(build_citation_xml(*item) for item in ABSTRACTS.items()))
    queue = litmine.mine(write_file(directory / "a.xml", xml), directory / "Q")
    return {int(paper["id"]): paper for paper in queue}


def describe_interactions(paper):
    return {
        tuple(sorted(pair[side]["name"] for side in "ab")): (
            pair["type"],
            pair["enzyme"] and pair[pair["enzyme"]]["name"],
            pair.get("reason"),
        )
        for pair in paper["pairs"] + paper["other_relations"]
    }


@pytest.mark.parametrize(
    ("paper_id", "expected"),
    [
        (1, {("CDC25A", "CHEK1"): ("modification", "CHEK1", None)}),
        (2, {("CDC25A", "CHEK1"): ("modification", "CHEK1", None)}),
        (4, {("CCND1", "FOXO3"): ("regulation", None, "regulation")}),
        (5, {("STAT3", "STAT3"): ("binding", None, None)}),
        (6, {("SMAD4", "SMAD4"): ("binding", None, "negated")}),
        (7, {("KSR1", "RAF1"): ("binding", None, None)}),
        (8, dict.fromkeys([("KSR1", "RAF1"), ("BARD1", "BRCA1")], ("binding", None, None))),
        (9, {("KSR1", "RAF1"): ("binding", None, None)}),
    ],
)
def test_interaction_has_type_enzyme_and_reason(papers, paper_id, expected):
    assert describe_interactions(papers[paper_id]) == expected


def test_interaction_id_depends_on_paper_and_unordered_keys(papers):
    (first,), (second,) = papers[1]["pairs"], papers[2]["pairs"]
    assert first["id"] == compute_interaction_id("1", first["b"]["key"], first["a"]["key"])
    assert first["id"] != second["id"]


def test_untyped_model_reports_modification_without_enzyme():
    extractor = load_extractor(ModelSelection.from_uris())
    model = extractor.ppi_model
    untyped_model = replace(
        model, classes=LabelEncoder(["yes"], False), stages=[build_constant_stage(3)]
    )
    sentences = extractor.find_mentions([DocumentContent.from_abstract(ABSTRACTS[1])], Counter())
    ((relation,),) = classify_relations(sentences, untyped_model, model.parser, 0.5, Counter())
    assert (relation.type, relation.enzyme) == ("modification", None)


@dataclass
class ConstantScorer:
    logit: float
    rows: list = field(default_factory=list)

    def compute_scores(self, rows):
        self.rows += rows
        return np.full((len(rows), 1, 1), float(self.logit))


def build_constant_stage(logit, weights=(1,)):
    return Stage(ConstantScorer(logit), PlattCalibrator(list(weights), [0], False))


def test_encoder_work_is_bounded_per_protein_pair_and_per_paper():
    stages = [build_constant_stage(0), build_constant_stage(-2, weights=(0, 1))]
    model = litmine.Classifier(
        litmine.PpiSettings(encoder="unused"), LabelEncoder(["yes"], False), stages, 0.5
    )
    row = PpiSentence("", "A binds B", [((0, 1),), ((8, 9),)], []), MentionPair(0, 1)
    groups = [(0, "repeated")] * 10 + [(1, index) for index in range(MAX_REFINED_PER_PAPER + 5)]
    scores = score_rows([row] * len(groups), groups, model, Counter())[:, 0]
    assert len(stages[1].scorer.rows) == 3 + MAX_REFINED_PER_PAPER
    assert (scores[:-5] < 0.2).all()
    assert (scores[-5:] == 0.5).all()


def test_ledger_decisions_are_training_examples(papers, tmp_path):
    pairs = {pair["a"]["name"] + pair["b"]["name"]: pair for pair in papers[3]["pairs"]}
    bard1_pair, palb2_pair = (
        next(pair for names, pair in pairs.items() if {name, "BRCA1"} == {names[:5], names[5:]})
        for name in ("BARD1", "PALB2")
    )
    (kinase_pair,) = papers[2]["pairs"]
    proteins = kinase_pair["a"], kinase_pair["b"]
    Ledger.open_or_create(tmp_path / "L").append(
        [
            create_pair_event(papers[2], kinase_pair, "accept", "curator"),
            create_pair_event(papers[3], bard1_pair, "accept", "curator"),
            create_pair_event(papers[3], palb2_pair, "reject", "curator"),
            create_pair_event(papers[5], papers[5]["pairs"][0], "accept", "curator"),
            create_added_pair_event(papers[4], *proteins, "curator", sentence="CHEK1 binds CDC25A"),
        ]
    )
    examples = open_labelled_dataset([tmp_path / "L"], litmine.PpiSettings()).read_examples()
    labels = dict(
        zip((highlight_pair(*row) for row in examples.rows), examples.labels, strict=True)
    )
    assert labels == {
        "[[CDC25A]] is directly phosphorylated by [[CHEK1]].": ("yes", "modified_by"),
        "[[BRCA1]] binds directly to [[BARD1]] and PALB2.": ("yes", "binding"),
        "[[BRCA1]] binds directly to BARD1 and [[PALB2]].": (),
        "[[CHEK1]] binds [[CDC25A]]": ("yes", "binding"),
    }
    assert examples.counts["dropped.pair_without_evidence"] == 1
