import pytest

import litmine
from litmine.text.attribution import cites_earlier_work, reports_own_work
from litmine.text.sections import classify_sections
from tests.extraction.annotated_papers import build_passage, rank_paper
from tests.support import build_article_xml, write_file

FILLER = " ".join(["The cells grew."] * 40)


def get_reasons(*sections):
    return {"-".join(item.keys): item.reason for item in rank_paper(*sections)[1]}


def test_own_finding_ranks_above_more_often_cited_pair():
    _, interactions = rank_paper(
        ("title", "Abc1 regulates Def2"),
        ("abstract", "We show that Abc1 binds Def2."),
        ("Introduction", " ".join(["Ghi3 binds Jkl4 (Smith et al., 2001)."] * 4)),
        ("Results", f"{FILLER} By co-immunoprecipitation, Abc1 binds Def2 (Fig. 1A)."),
    )
    finding, background = interactions
    assert (finding.keys, finding.reason, background.reason) == (
        ("Abc1", "Def2"),
        None,
        "background",
    )
    assert 1 > finding.relevance > 2 * background.relevance > 0


def test_full_text_separates_background_and_methods_only_pairs():
    assert get_reasons(
        ("Introduction", "Aaa1 binds Bbb1. Here we show that Ccc2 binds Ddd2."),
        ("Results", "Eee3 is known to bind Fff3 [12]. As reported [3], Ggg4 binds Hhh4 (Fig. 2)."),
        ("Materials and methods", "Iii5 binds Jjj5 on the column."),
        ("Discussion", "We previously showed that Kkk6 binds Lll6."),
    ) == {
        "Aaa1-Bbb1": "background",
        "Ccc2-Ddd2": None,
        "Eee3-Fff3": "background",
        "Ggg4-Hhh4": None,
        "Iii5-Jjj5": "weak",
        "Kkk6-Lll6": "background",
    }


def test_long_full_text_separates_pair_stated_once_in_passing():
    reasons = get_reasons(
        ("title", "Abc1 binds Def2"),
        ("abstract", "Mno5 binds Pqr6."),
        ("Results", " ".join([FILLER, *["In a pull-down, Abc1 binds Def2 (Fig. 1)."] * 20])),
        ("Discussion", "Ghi3 binds Jkl4."),
    )
    assert reasons == {"Abc1-Def2": None, "Mno5-Pqr6": None, "Ghi3-Jkl4": "weak"}


@pytest.mark.parametrize("section", ["title", "abstract", "", "Introduction", "Methods"])
def test_abstract_or_single_sentence_keeps_every_asserted_pair(section):
    text = "Abc1 is known to bind Def2 (Smith et al., 2001)."
    assert get_reasons((section, text)) == {"Abc1-Def2": None}


@pytest.mark.parametrize(
    ("headings", "expected_types"),
    [
        (["", "Results", "", "DISCUSSION"], "introduction results results discussion"),
        (["", "Methods Summary"], "results methods"),
        (["1. Background", "2. Experimental Procedures"], "introduction methods"),
        (["INTRO", "METHODS", "RESULTS", "DISCUSS"], "introduction methods results discussion"),
        (["Results and Discussion", "Abc1 binds Def2"], "results results"),
    ],
)
def test_classify_sections_reads_common_headings(headings, expected_types):
    passages = [build_passage(heading, "Text.") for heading in headings]
    assert classify_sections(passages) == expected_types.split()


@pytest.mark.parametrize(
    ("text", "expected_cited", "expected_own"),
    [
        ("A binds B (Lee and Park, 2003; Wu, 2005).", True, False),
        ("A binds B [4,7\u20139].", True, False),
        ("A has been shown to bind B.", True, False),
        ("We have previously shown that A binds B.", True, False),
        ("We found that A binds B, as described [4].", True, True),
        ("We mixed A (residues 1\u2013200) with B.", False, True),
        ("A (1\u2013200) binds PI(3)P at 37 degrees.", False, False),
    ],
)
def test_attribution_cues(text, expected_cited, expected_own):
    assert (cites_earlier_work(text), reports_own_work(text)) == (expected_cited, expected_own)


def test_mine_reports_finding_with_methods_and_sets_background_apart(tmp_path):
    body = (
        "<sec><title>Introduction</title><p>BRCA1 interacts with BARD1 (Wu et al., 1996).</p></sec>"
        "<sec><title>Results</title><p>In a yeast two-hybrid assay, Mdm2 interacts with p53 (Fig. 1A).</p>"
        "<fig><label>Figure 1</label><caption><p>(A) GST pull-down. (B) Percent dead cells.</p></caption></fig></sec>"
    )
    path = write_file(tmp_path / "a.xml", build_article_xml(body, pmid=1))
    (paper,) = litmine.mine(path, tmp_path / "queue")
    (pair,), (other,) = paper["pairs"], paper["other_relations"]
    assert {method["code"] for method in pair["methods"]} == {"MI:0018", "MI:0096"}
    assert (pair["method"], pair["evidence"][0]["caption"]) == (
        pair["methods"][0],
        "(A) GST pull-down.",
    )
    assert (other["reason"], other["assertion"]) == ("background", "asserted")
    assert pair["relevance"] > other["relevance"]
    triage = litmine.Classifier.open("starter:triage")
    expected_score = triage.probabilities([["Full title", "Full abstract."]])[0, 0]
    assert paper["score"] == pytest.approx(expected_score)
