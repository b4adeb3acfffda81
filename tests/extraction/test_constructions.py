"""The rules before and beside the relation model. Braces mark the mentions."""

import re
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from litmine.entities.entity_linking import LinkedMention
from litmine.entities.mention_types import MentionType
from litmine.extraction.candidates import find_candidates
from litmine.extraction.homodimers import find_homodimers
from litmine.extraction.mentions import MentionSentence

FRAGMENTS = (
    "{A}|{B}|{C}| and |, |-|/| (|)| respectively| binds | with | promoter| dimer| forms a "
    "| homodimer| itself| fused to | pathway|\ufffc"
).split("|")


def parse_sentence(marked_text):
    """A name that ends with `s` is a family."""
    mentions = [
        LinkedMention(
            match.start() - 2 * index,
            match.end() - 2 * index - 2,
            match[1],
            match[1],
            None,
            index,
            MentionType.FAMILY if match[1].endswith("s") else MentionType.PROTEIN,
        )
        for index, match in enumerate(re.finditer(r"\{(.*?)\}", marked_text))
    ]
    text = re.sub(r"[{}]", "", marked_text)
    return MentionSentence(0, 0, len(text), text, mentions)


def format_pairs(sentence, pairs):
    return " ".join("".join(sentence.mentions[index].name for index in pair[:2]) for pair in pairs)


def list_candidate_pairs(sentence, counts):
    return [pair for _, item in find_candidates([sentence], counts) for pair in item.pairs]


@pytest.mark.parametrize(
    ("marked_text", "expected"),
    [
        ("{A} and {B} phosphorylate {C} and {D}, respectively.", "AC BD"),
        ("{A} and {B} respectively recruit {C} and the kinase {D}.", "AC BD"),
        ("{A} ({A}) and {B} bound {C} and {D} in vitro, respectively.", "AC AC BD"),
        ("{A} binds {B} and {C} with Kd values of 1 and 2 nM, respectively.", "AB AC BC"),
        ("{A} occupies the {B} and {C} promoters together with {D}.", "AD"),
        ("{A} was recruited to the enhancers of {B} and {C}.", ""),
        ("{A} binds to the {B} gene.", ""),
        ("{A} binds a {B}-responsive element with {C}.", "AC"),
        ("{A} binds the {B} response element-binding protein.", "AB"),
        ("{A} binds to the {B} gene product.", "AB"),
        ("The {A} gene encodes a partner of {B}.", "AB"),
        ("{A} binds the 5' UTR of human {B}.", ""),
        ("{A}+ T cells interact with {B}.", ""),
        ("{A} binds {B} in {C}-positive cells.", "AB"),
        ("Plasma {A} was associated with {B} in 90 women.", ""),
        ("{A} interacted with {B} to raise the risk of stroke.", ""),
        ("{A} interacts genetically with {B}.", ""),
        ("{A} interacts with {B} in cells from patients.", "AB"),
        ("{A} associates with {B} at the plasma membrane.", "AB"),
        ("The risk variant of {A} binds {B} weakly.", "AB"),
        ("{A} fused in frame to {B} bound {C}.", "AC BC"),
        ("A chimera of {A} and {B} was active.", ""),
        ("{A} binds {B} to drive {C}/{D} signaling.", "AB AC AD BC BD"),
        ("The {A}-{B} signaling complex", "AB"),
    ],
)
def test_constructions_rule_out_pairs(marked_text, expected):
    sentence = parse_sentence(marked_text)
    assert format_pairs(sentence, list_candidate_pairs(sentence, Counter())) == expected


@pytest.mark.parametrize(
    ("marked_text", "expected"),
    [
        ("{A} forms a stable homodimer.", "AA"),
        ("{A} and {B} form homodimers.", "AA BB"),
        ("{A} can self-associate.", "AA"),
        ("Dimerization of {A} recruits {B}.", "AA"),
        ("{A} binds the {B} homotrimer.", "BB"),
        ("{A} exists as a tetramer in solution.", "AA"),
        ("{A} interacts with itself.", "AA"),
        ("FLAG-{A} co-immunoprecipitated with HA-{A}.", "AA"),
        ("The {A}-{A} interaction was weak.", "AA"),
        ("{A} forms a heterodimer with {B}.", ""),
        ("{A} forms a dimer with {B}.", ""),
        ("{A} dimerizes with {B}.", ""),
        ("{A} and {B} dimerize.", ""),
        ("{A} dimerizes preferentially with {B}.", ""),
        ("{A} was immunoprecipitated with anti-{A} serum.", ""),
        ("A trimer of the {A} response element", ""),
        ("We saw {A} binding to {A} response elements.", ""),
        ("{A} binds to the {A} gene.", ""),
        ("{A} associates with {A} mRNA.", ""),
        ("An {A} homodimer binds to the {A} gene.", "AA"),
        ("The {A}/{B} dimer", ""),
        ("Dimerization of {A} with {B}", ""),
        ("{STATs} dimerize.", ""),
        ("{A} binds {B}, and {A} binds {C}.", ""),
    ],
)
def test_find_homodimers(marked_text, expected):
    sentence = parse_sentence(marked_text)
    assert format_pairs(sentence, find_homodimers(sentence.text, sentence.mentions)) == expected


@given(st.lists(st.sampled_from(FRAGMENTS), max_size=14).map("".join))
def test_every_pair_of_proteins_is_a_candidate_or_counted(marked_text):
    sentence, counts = parse_sentence(marked_text), Counter()
    keys = [mention.key for mention in sentence.mentions]
    pair_count = len(list_candidate_pairs(sentence, counts))
    dropped_count = counts.total() - counts["sentences_with_two_proteins"]
    assert 2 * (pair_count + dropped_count) == sum(a != b for a in keys for b in keys)
    for first, second, _ in find_homodimers(sentence.text, sentence.mentions):
        assert keys[first] == keys[second]
