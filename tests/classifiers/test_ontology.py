from importlib.resources import files

import pytest

from infra.starters.psi_mi_terms import format_terms_table
from litmine.classifiers.method.ontology import (
    TERMS_FILE_NAME,
    load_detection_methods,
    load_interaction_types,
)


@pytest.mark.parametrize(
    ("text", "expected_code"),
    [
        ("MI:0019", "MI:0019"),
        (" mi_19 ", "MI:0019"),
        ("19.0", "MI:0019"),
        ("Co-IP", "MI:0019"),
        ("Pull-Down assays", "MI:0096"),
        ("pull down (MI:0096)", "MI:0096"),
        ('psi-mi:"MI:0018"(two hybrid)', "MI:0018"),
        ("Yeast two\u2010hybrid screen", "MI:0018"),
        ("proximity ligation", "MI:0813"),
        ("X-ray", "MI:0114"),
        ("western blot", None),
        ("MI:0915", None),
        ("", None),
    ],
)
def test_find_term_accepts_codes_names_and_synonyms(text, expected_code):
    term = load_detection_methods().find_term(text)
    assert (term and term.code) == expected_code


def test_every_term_is_found_by_its_code_and_name():
    for ontology in (load_detection_methods(), load_interaction_types()):
        for term in ontology.terms.values():
            assert ontology.find_term(term.code) == ontology.find_term(term.name) == term


def test_search_terms_orders_exact_and_prefix_matches_first():
    methods = load_detection_methods()
    names = [term.name for term in methods.search_terms("two hybrid", limit=100)]
    assert names[0] == "two hybrid"
    assert names.index("two hybrid array") < names.index("reverse two hybrid")
    assert methods.search_terms("calorim titr")[0].code == "MI:0065"
    assert load_interaction_types().search_terms("physical")[0].code == "MI:0915"
    assert methods.search_terms("no such method") == []


def test_are_related_follows_ancestors_but_not_siblings():
    methods = load_detection_methods()
    assert methods.are_related("MI:0004", "MI:0007")
    assert methods.are_related("MI:0007", "MI:0019")
    assert not methods.are_related("MI:0019", "MI:0096")
    assert not methods.are_related("MI:0019", "MI:9999")


def test_bundled_terms_match_their_recipe(data):
    bundled_text = (files("litmine.classifiers.method") / TERMS_FILE_NAME).read_text("utf-8")
    assert bundled_text == format_terms_table(data / "methods" / "psi-mi.obo.gz")
