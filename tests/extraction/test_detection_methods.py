from types import SimpleNamespace

import numpy as np
import pytest

import litmine
from litmine.extraction.methods import classify_methods
from litmine.extraction.ranker import Ranker
from tests.extraction.annotated_papers import rank_paper


@pytest.fixture(scope="module")
def model():
    return litmine.Classifier.open("starter:method")


def classify_paper(model, *sections):
    index, interactions = rank_paper(*sections)
    (results,) = classify_methods([index], [interactions], model, Ranker.open().method)
    return {"-".join(interaction.keys): interaction for interaction in results}


def get_codes(interaction):
    return {method.code for method in interaction.methods}


def test_pair_has_every_method_that_any_of_its_sentences_names(model):
    names = ["co-IP", "NMR", "FRET", "pull-down", "ITC", "SPR", "Y2H", "confocal microscopy"]
    text = " ".join(f"By {name}, Abc1 binds Def2." for name in names)
    (interaction,) = classify_paper(model, ("Results", text)).values()
    numbers = "0019 0077 0055 0096 0065 0107 0018 0663".split()
    assert get_codes(interaction) >= {f"MI:{number}" for number in numbers}
    assert interaction.evidence[0].method == interaction.methods[0]
    assert len({evidence.method for evidence in interaction.evidence}) == len(names)


def test_caption_gives_its_assay_but_not_its_readouts(model):
    caption = "(A) Co-IP, a western blot and percent dead cells by flow cytometry. (B) NMR spectra."
    (interaction,) = classify_paper(
        model, ("Results", "Abc1 binds Def2 (Fig. 1A)."), ("Figure 1", caption)
    ).values()
    assert [method[:2] for method in interaction.methods] == [("coimmunoprecipitation", "MI:0019")]


def test_method_in_another_sentence_of_an_abstract_goes_to_the_pair_of_its_protein(model):
    abstract = (
        "We ran a two-hybrid screen with Abc1. Ghi3 binds Jkl4. The cells grew. They divided. "
        "They differentiated. Abc1 binds Def2."
    )
    interactions = classify_paper(model, ("abstract", abstract))
    assert get_codes(interactions["Abc1-Def2"]) == {"MI:0018"}


def test_pair_without_a_method_nearby_has_none(model):
    interactions = classify_paper(
        model, ("Results", "Abc1 binds Def2."), ("Results", "By NMR, Ghi3 binds Jkl4.")
    )
    assert (get_codes(interactions["Abc1-Def2"]), get_codes(interactions["Ghi3-Jkl4"])) == (
        set(),
        {"MI:0077"},
    )


def test_specific_method_precedes_its_ancestor(model):
    text = "Abc1 binds Def2 and coprecipitates. " * 3 + "Abc1 binds Def2 in a pull-down."
    (interaction,) = classify_paper(model, ("Results", text)).values()
    assert [method.code for method in interaction.methods][-1] == "MI:0004"


@pytest.mark.parametrize(
    ("class_names", "expected_codes"),
    [
        (["Two-hybrid screening", "western blot", "other"], {"MI:0018"}),
        (["our label (MI:0107)", "percent dead cells"], {"MI:0107"}),
        (["western blot (MI:0113)", "our assay"], set()),
    ],
)
def test_model_classes_are_reported_only_as_psi_mi_methods(class_names, expected_codes, caplog):
    model = SimpleNamespace(
        classes=SimpleNamespace(names=class_names),
        get_settings=lambda settings_type: settings_type(),
        probabilities=lambda rows: np.ones((len(rows), len(class_names))),
    )
    (interaction,) = classify_paper(model, ("abstract", "Abc1 binds Def2.")).values()
    assert get_codes(interaction) == expected_codes
    assert ("No class of the method model" in caplog.text) == (not expected_codes)


def test_method_of_one_pair_does_not_spread_to_its_neighbours(model):
    abstract = (
        "By co-immunoprecipitation, Abc1 binds Def2. In a two-hybrid assay, Abc1 binds Ghi3. "
        "Jkl4 binds Mno5. A pull-down compared Pqr6 with Stu7."
    )
    interactions = classify_paper(model, ("abstract", abstract))
    assert {name: get_codes(interaction) for name, interaction in interactions.items()} == {
        "Abc1-Def2": {"MI:0019"},
        "Abc1-Ghi3": {"MI:0018"},
        "Jkl4-Mno5": set(),
    }
