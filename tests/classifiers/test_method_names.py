import random

import pytest

from litmine.classifiers.method.name_matching import find_method_mentions, is_physical_method
from litmine.classifiers.method.ontology import load_detection_methods


def find_codes(text):
    return [mention.code for mention in find_method_mentions(text)]


@pytest.mark.parametrize(
    ("code", "spellings"),
    [
        ("MI:0018", "yeast two-hybrid|Two Hybrid|two\u2010hybrid|2-hybrid|Y2H|mammalian twohybrid"),
        ("MI:0019", "co-IP|CoIPs|co-immunoprecipitated|Immunoprecipitates|co-immuno-precipitation"),
        ("MI:0096", "GST pull-down|pulldowns|pulled down|pulls down"),
        ("MI:0004", "affinity-purified|co-purifies|copurification|coprecipitated"),
        ("MI:0107", "Surface plasmon resonance|SPR|BIAcore"),
        ("MI:0402", "chromatin immunoprecipitation|ChIP"),
        ("MI:0424", "in vitro kinase assays"),
    ],
)
def test_find_method_mentions_accepts_common_spellings(code, spellings):
    for spelling in spellings.split("|"):
        assert find_codes(f"As shown by {spelling}, A binds B.") == [code], spelling


@pytest.mark.parametrize(
    "text",
    [
        "CHIP binds Hsp70 on a chip for 2 h.",
        "IP-10 and IP3 were given i.p. and did not fret the mice.",
        "We counted percent dead cells by western blot after RNA interference.",
        "It was one of two. Hybrid cells died.",
        "An affinity-purified antibody showed a biochemical function.",
    ],
)
def test_find_method_mentions_ignores_other_meanings(text):
    assert find_codes(text) == []


def test_find_method_mentions_finds_every_assay_of_the_ontology():
    assays = [
        term
        for term in load_detection_methods().terms.values()
        if is_physical_method(term.code) and term.name.endswith(("assay", "hybrid", "spectroscopy"))
    ]
    assert len(assays) > 80
    for term in assays:
        assert find_codes(term.name) == [term.code], term.name


def test_find_method_mentions_returns_ordered_spans_of_physical_methods():
    rng = random.Random(0)
    words = ["co", "IP", "two", "hybrid", "pull", "down", "é", "-", ".", "yeast", "NMR", "\n", "10"]
    for _ in range(300):
        text = "".join(rng.choice(words) + rng.choice(["", " "]) for _ in range(12))
        mentions = find_method_mentions(text)
        offsets = [offset for mention in mentions for offset in mention[:2]]
        assert offsets == sorted(offsets)
        for start, end, code in mentions:
            assert is_physical_method(code)
            assert find_codes(text[start:end]) == [code]
