import csv
import json

import openpyxl
import pytest

import litmine
from litmine.errors import InputError, LitmineError
from litmine.verbs.classes import read_candidates, read_classes
from tests.support import edit_workbook_rows, write_file

VECTORS = "7 2\nbind 1 0\nattach 4 1\ninhibit 0 1\nblock 1 3\ncontact 5 1\nrepress 1 9\nswim 1 1\n"
CLASSES = "class\tname\tverbs\n1.1.0\tBind\tbind attach\n2.0.0\tInhibit\tinhibit, block\n"


@pytest.fixture
def build_lexicon(tmp_path):
    default_inputs = {
        "classes": write_file(tmp_path / "classes.tsv", CLASSES),
        "candidates": write_file(
            tmp_path / "candidates.txt", "Contact\nrepress\n\nswim\nunheard\n"
        ),
    }
    vectors = write_file(tmp_path / "vectors.txt", VECTORS)
    return lambda out="L", **overrides: litmine.build_lexicon(
        vectors, tmp_path / out, **default_inputs | overrides
    )


def test_read_candidates_keeps_particle_with_verb(tmp_path):
    path = write_file(tmp_path / "v.txt", "knock down\nbind inhibit\nact on-site\n")
    assert list(read_candidates(path)) == ["knock down", "bind", "inhibit", "act", "on-site"]


def get_class_and_status(lexicon):
    return {
        row["verb"]: (row["class"], row["status"]) for row in lexicon.table("verbs").to_pylist()
    }


def test_readers_load_published_bioverbnet_files(data):
    sheet = data / "verbs" / "BioVerbNet-final.xlsx"
    (classes, _), candidates = read_classes(sheet), read_candidates(sheet)
    assert (
        len(classes),
        sum(len(verb_class.seeds) for verb_class in classes.values()),
        len(candidates),
    ) == (
        50,
        192,
        931,
    )
    assert (classes["1.1.2"].name, candidates["downregulate"]) == ("Suppress", "1.1.2")
    assert len(read_candidates(data / "similarity" / "Bio-SimVerb.txt")) == 1131


def test_build_lexicon_assigns_candidates_to_nearest_centroid(build_lexicon):
    lexicon = build_lexicon()
    assert get_class_and_status(lexicon)["unheard"] == (None, "no_vector")
    (contact,) = (row for row in lexicon.table("verbs").to_pylist() if row["verb"] == "contact")
    assert (contact["class"], contact["runner_up"]) == ("1.1.0", "2.0.0")
    assert (contact["distance"], contact["margin"]) == pytest.approx((0.0749, 1.0657), abs=1e-3)
    assert lexicon.manifest.metrics == {"accuracy": 1, "baseline_accuracy": 0.5, "coverage": 1}


def test_review_produces_validation_table_and_seeds_next_lexicon(build_lexicon, tmp_path):
    litmine.export(build_lexicon(), "xlsx", workbook_path := tmp_path / "review.xlsx")
    with pytest.raises(LitmineError, match="may hold someone's decisions"):
        litmine.export(build_lexicon(), "xlsx", workbook_path)
    decisions = {
        "contact": {"decision": "Accept "},
        "repress": {"decision": "new subclass", "new name": "=Silence"},
        "swim": {"decision": "discard"},
    }
    edit_workbook_rows(workbook_path, "Review", decisions)
    reviewed = build_lexicon(review=workbook_path)
    assert get_class_and_status(reviewed)["repress"] == ("2.1.0", "reassigned")
    total = reviewed.table("validation").to_pylist()[-1]
    assert (total["candidates"], total["correct"], total["percent_incorrect"]) == (3, 1, 66.7)

    litmine.export(reviewed, "tsv", tsv_path := tmp_path / "lexicon.tsv")
    assert "\t'=Silence\t" in tsv_path.read_text()
    for seeds in (tsv_path, reviewed.root):
        next_entries = get_class_and_status(build_lexicon("next", classes=seeds))
        assert (next_entries["contact"], next_entries["repress"]) == (
            ("1.1.0", "seed"),
            ("2.1.0", "seed"),
        )
        assert next_entries["swim"] == (None, "discarded")
    litmine.export(build_lexicon("next", classes=tsv_path), "xlsx", tmp_path / "next.xlsx")
    assert openpyxl.load_workbook(tmp_path / "next.xlsx")["Classes"]["B4"].data_type == "s"


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        (["reassign", "2.0.0", ""], ("2.0.0", "reassigned")),
        (["new class", "", "Touch"], ("3.0.0", "reassigned")),
        (["reassign", "9.9", ""], "line 2: there is no class '9.9'"),
        (["", "2.0.0", ""], "one of these decisions"),
        (["accept", "2.0.0", ""], "contradicts"),
        (["new class", "", ""], "needs a name"),
        (["", "", ""], "blank in every row"),
    ],
)
def test_csv_review_applies_or_rejects_each_decision(build_lexicon, tmp_path, row, expected):
    with (review := tmp_path / "review.csv").open("w") as sink:
        header = ["Verb", "Proposed class", "Decision", "To class", "New name"]
        csv.writer(sink, delimiter=";").writerows([header, ["contact", "1.1.0", *row]])
    if isinstance(expected, tuple):
        assert get_class_and_status(build_lexicon(review=review))["contact"] == expected
    else:
        with pytest.raises(InputError, match=expected):
            build_lexicon(review=review)


def test_read_classes_rejects_verb_in_two_classes(tmp_path):
    with pytest.raises(InputError, match="line 4: 'bind' is in both"):
        read_classes(write_file(tmp_path / "c.tsv", CLASSES + "3\tOther\tbind\n"))


def test_frames_are_sorted_by_count_and_have_three_examples(build_lexicon, sample_parsed, tmp_path):
    litmine.export(build_lexicon(parsed=sample_parsed), "json", tmp_path / "lexicon.json")
    (frames,) = (
        row["frames"]
        for row in json.loads((tmp_path / "lexicon.json").read_text())
        if row["verb"] == "bind"
    )
    assert frames[0]["frame"] == "subj#obj#prep"
    assert [frame["count"] for frame in frames] == sorted(
        (frame["count"] for frame in frames), reverse=True
    )
    assert (
        len({example["text"] for example in frames[0]["examples"] if "binds" in example["text"]})
        == 3
    )
