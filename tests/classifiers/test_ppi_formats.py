"""Name pairs and standoff annotations as data for `train ppi`, `crossval ppi` and `evaluate`."""

import json
import tarfile
from contextlib import suppress
from itertools import permutations

import pytest
from hypothesis import given
from hypothesis import strategies as st

import litmine
from litmine.classifiers.datasets import open_labelled_dataset
from litmine.classifiers.ppi.annotated_text import get_document_id
from litmine.classifiers.ppi.name_pair_labels import build_name_pair, find_name_mentions
from litmine.classifiers.ppi.name_pair_scoring import PairPrediction, compute_name_pair_metrics
from litmine.classifiers.scoring import read_training_document_ids
from litmine.errors import InputError
from litmine.sources.name_pairs import NamePairDocument, read_name_pair_documents
from litmine.sources.standoff import read_standoff_documents
from litmine.store.location import Location
from tests.support import write_file

NAMES = ("ABC1", "DEF2", "GHK3", "LMN4")
SMALL_SETTINGS = litmine.PpiSettings(members=1, cells=8, epochs=1)
EDITS = st.lists(
    st.tuples(st.integers(0, 200), st.integers(0, 5), st.text('TER*12 \t\n:;"[]{}é', max_size=3)),
    min_size=1,
    max_size=3,
)


def read_examples(*paths):
    return open_labelled_dataset(paths, litmine.PpiSettings()).read_examples()


def get_labels(examples):
    return {
        " ".join(map(sentence.get_mention_text, pair[:2])): pair.interacts
        for sentence, pair in get_interaction_rows(examples)
    }


def get_interaction_rows(examples):
    """Return the rows whose class `yes` has a label."""
    pairs = zip(examples.rows, examples.unlabelled, strict=True)
    return [row for row, unlabelled in pairs if "yes" not in unlabelled]


def get_class_labels(examples, text):
    """Return the positive and the unlabelled classes of the only row whose sentence is `text`."""
    (index,) = (index for index, row in enumerate(examples.rows) if row[0].text == text)
    return " ".join(examples.labels[index]), " ".join(examples.unlabelled[index])


def apply_edits(text, edits):
    for offset, length, replacement in edits:
        start = offset % len(text)
        text = text[:start] + replacement + text[start + length :]
    return text


def build_record(record_id, text, *relations):
    return {
        "id": record_id,
        "text": text,
        "entities": [name for name in NAMES if name in text],
        "relations": [{"a": a, "b": b, "types": [name]} for a, b, name in relations],
    }


def write_records(path, records):
    return write_file(path, "".join(json.dumps(record) + "\n" for record in records))


def build_training_records():
    return [
        build_record(
            f"{index // 2 + 1}_{index}",
            f"{a} binds directly to {b}. Levels of {c} and {d} were measured.",
            (a, b, "Complex_formation"),
        )
        for index, (a, b, c, d) in enumerate(permutations(NAMES))
    ]


def write_standoff(stem, text, annotations):
    """Write a BioNLP document. T1 to T4 are `NAMES`, T8 is the last word and T9 the second."""
    bounds = [(f"T{index}", "Protein", name) for index, name in enumerate(NAMES, 1) if name in text]
    words = text.rstrip(".").split()
    bounds += [("T8", "Entity", words[-1]), ("T9", "Trigger", words[1])]
    lines = (
        f"{bound_id}\t{name} {text.index(word)} {text.index(word) + len(word)}\t{word}\n"
        for bound_id, name, word in bounds
    )
    write_file(stem.with_suffix(".txt"), text)
    write_file(stem.with_suffix(".a1"), "".join(lines))
    return write_file(stem.with_suffix(".a2"), annotations).parent


@pytest.mark.parametrize(
    ("name", "expected"),
    [("12", "12"), ("12_3", "12"), ("PMID-12", "12"), ("PMC-12-01-Results", "PMC12")],
)
def test_passages_of_one_paper_share_document_id(name, expected):
    assert get_document_id(name, "text") == expected


def test_documents_without_paper_id_are_identified_by_text():
    assert get_document_id("a", "x") == get_document_id("b", "x") != get_document_id("a", "y")


@pytest.mark.parametrize(
    ("text", "annotations", "expected"),
    [
        ("ABC1 binds DEF2", "E1\tBinding:T9 Theme:T1 Theme2:T2", True),
        ("ABC1 never binds DEF2", "E1\tBinding:T9 Theme:T1 Theme2:T2\nM1\tNegation E1", True),
        ("ABC1 may bind DEF2", "E1\tBinding:T9 Theme:T1 Theme2:T2\nM1\tSpeculation E1", True),
        ("ABC1 binds DEF2 promoter", "E1\tBinding:T9 Theme:T1 Theme2:T2 Site2:T8", False),
        ("ABC1 binds DEF2 tail", "E1\tBinding:T9 Theme:T1 Theme2:T2 Site2:T8", True),
        ("ABC1 phosphorylates DEF2", "E1\tPhosphorylation:T9 Theme:T2 Cause:T1", True),
        (
            "ABC1 acetylates DEF2",
            "E1\tAcetylation:T9 Theme:T2\nE2\tCatalysis:T9 Theme:E1 Cause:T1",
            True,
        ),
        (
            "ABC1 induces DEF2 phosphorylation",
            "E1\tPhosphorylation:T8 Theme:T2\nE2\tPositive_regulation:T9 Theme:E1 Cause:T1",
            None,
        ),
        ("ABC1 induces DEF2", "E1\tPositive_regulation:T9 Theme:T2 Cause:T1", False),
        ("ABC1 acetylates DEF2", "", None),
        ("ABC1 resembles DEF2", "", False),
        ("ABC1 binds DEF2", "R1\tComplex_formation Arg1:T1 Arg2:T2\t", True),
        ("ABC1 inhibits DEF2", "R1\tNegative_regulation Arg1:T1 Arg2:T2", False),
        ("ABC1 recruits DEF2", "R1\tRecruits Arg1:T1 Arg2:T2", None),
    ],
)
def test_standoff_annotation_determines_label(tmp_path, text, annotations, expected):
    write_standoff(tmp_path / "1", "GHK3 binds LMN4", "E1\tBinding:T9 Theme:T3 Theme2:T4")
    examples = read_examples(write_standoff(tmp_path / "2", text, annotations))
    assert get_labels(examples).get("ABC1 DEF2") is expected


@pytest.mark.parametrize(
    ("annotations", "expected"),
    [
        ("E1\tBinding:T9 Theme:T1 Theme2:T2", ("yes binding", "regulation")),
        ("E1\tPhosphorylation:T9 Theme:T2 Cause:T1", ("yes modifies", "binding regulation")),
        ("R1\tAcetylation Arg1:T2 Arg2:T1", ("yes modified_by", "binding regulation")),
        (
            "E1\tBinding:T9 Theme:T1\nE2\tGene_expression:T8 Theme:T2\n"
            "E3\tRegulation:T9 Theme:E2 Cause:T1\nE4\tRegulation:T9 Theme:E4 Cause:T1",
            ("regulation", ""),
        ),
    ],
)
def test_standoff_types_are_labelled_only_if_annotated(tmp_path, annotations, expected):
    text = "ABC1 affects DEF2 levels"
    examples = read_examples(write_standoff(tmp_path / "1", text, annotations))
    assert get_class_labels(examples, text) == expected


def test_dataset_without_binding_has_no_negatives_when_mixed_in_archive(tmp_path):
    text = "ABC1 modifies DEF2 near GHK3"
    write_standoff(tmp_path / "in/epi/1", text, "E1\tAcetylation:T9 Theme:T2 Cause:T1")
    write_standoff(tmp_path / "in/ge/2", text, "E1\tBinding:T9 Theme:T1 Theme2:T2\n*\tEquiv T2 T3")
    with tarfile.open(tmp_path / "in.tar.xz", "w:xz") as archive:
        archive.add(tmp_path / "in", "in")
    examples = read_examples(tmp_path / "in.tar.xz")
    assert examples == read_examples(tmp_path / "in")
    assert [(sentence.document, *pair) for sentence, pair in get_interaction_rows(examples)] == [
        ("1", 0, 1, True),
        ("2", 0, 1, True),
        ("2", 0, 2, True),
        ("2", 1, 2, False),
    ]


@pytest.mark.parametrize(
    ("annotations", "cause"),
    [
        ("T5\tProtein 0 3\tABC1", r"1\.a2: line 1 .*select 'ABC', not 'ABC1'"),
        ("T5\tProtein 0 99\tABC1", "select no text"),
        ("T5\tProtein 0\tABC1", "start and an end offset"),
        ("T1\tProtein 0 4\tABC1", "defined twice"),
        ("\nE1\tBinding:T9 Theme:T7", "line 2 refers to 'T7'"),
        ("E1\tBinding", "ROLE:ID"),
        ("R1\tBinding Arg1:T1", "2 arguments, not 1"),
        ("X1\tBinding", "does not start with"),
        ("R1\tRecruits Arg1:T1 Arg2:T2", "no relation or event is a binding.*Recruits"),
    ],
)
def test_standoff_error_names_cause(tmp_path, annotations, cause):
    with pytest.raises(InputError, match=cause):
        read_examples(write_standoff(tmp_path / "1", "ABC1 binds DEF2", annotations))


@pytest.mark.parametrize("extension", [".txt", ".a1", ".a2"])
def test_standoff_document_with_missing_file_is_rejected(tmp_path, extension):
    write_standoff(tmp_path / "1", "ABC1 binds DEF2", "")
    (tmp_path / f"1{extension}").unlink()
    with pytest.raises(InputError, match=f"{extension} not found"):
        read_examples(tmp_path)


@given(
    st.lists(st.text("aβ𝛼1-", min_size=1, max_size=5), min_size=1), st.sampled_from([" ", "\r\n"])
)
def test_standoff_reader_round_trips_character_offsets(tmp_path, words, separator):
    starts = [len(separator.join([*words[:index], ""])) for index in range(len(words))]
    expected = {
        f"T{index}": ("Protein", ((start, start + len(word)),), word)
        for index, (start, word) in enumerate(zip(starts, words, strict=True))
    }
    annotations = "".join(
        f"{bound_id}\tProtein {start} {end}\t{word}\r\n"
        for bound_id, (_, ((start, end),), word) in expected.items()
    )
    paths = [
        write_file(tmp_path / "1.txt", separator.join(words).encode()),
        write_file(tmp_path / "1.ann", annotations.encode()),
    ]
    (document,) = read_standoff_documents([*map(Location.from_path, paths)])
    assert document.text_bounds == expected


@given(EDITS)
def test_mutated_standoff_gives_valid_pairs_or_input_error(tmp_path, edits):
    annotations = "E1\tBinding:T9 Theme:T1 Theme2:T2 Site:T8\nR1\tBind A:T1 B:T3\n*\tEquiv T2 T3\n"
    write_standoff(tmp_path / "1", "ABC1 binds DEF2 (GHK3)", apply_edits(annotations, edits))
    with suppress(InputError):
        assert get_labels(read_examples(tmp_path)).keys() <= {"ABC1 DEF2", "ABC1 GHK3", "DEF2 GHK3"}


@given(st.lists(st.text(min_size=1).filter(str.isalnum), min_size=1, max_size=4), st.text())
def test_name_pair_reader_round_trips_records(tmp_path, names, suffix):
    relations = [{"a": names[0], "b": names[-1], "types": ["Regulation"]}]
    record = {"id": "1", "text": " ".join([*names, suffix]), "entities": names}
    record["relations"] = relations
    (document,) = read_name_pair_documents(write_records(tmp_path / "in.jsonl", [record]))
    assert document.model_dump() == record
    mentions = find_name_mentions(document.text, names)
    assert {document.text[start:end] for ((start, end),) in mentions} == {*names}


@given(EDITS)
def test_mutated_name_pairs_give_valid_names_or_input_error(tmp_path, edits):
    path = write_file(
        tmp_path / "in.jsonl", apply_edits(json.dumps(build_training_records()[0]), edits)
    )
    with suppress(InputError):
        for document in read_name_pair_documents(path):
            assert all(name in document.text for name in document.entities)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"text": None}, "text: Input should be a valid string"),
        ({"entities": ["XYZ9"]}, "'XYZ9' does not occur"),
        ({"entities": []}, "'ABC1', which is not in entities"),
        ({"relations": [{"a": "ABC1", "b": "DEF2"}]}, "relations.0.types: Field required"),
    ],
)
def test_name_pair_error_names_line_and_cause(tmp_path, changes, cause):
    record = build_training_records()[0]
    with pytest.raises(InputError, match=rf"in\.jsonl: line 2: .*{cause}"):
        read_examples(write_records(tmp_path / "in.jsonl", [record, record | changes]))


def test_name_matches_longest_whole_word_or_else_inside_word():
    mentions = find_name_mentions("Fas ligand, Fast Fas and hMdm2", ["Fas", "Fas ligand", "Mdm2"])
    assert mentions == [((0, 10),), ((17, 20),), ((26, 30),)]


@pytest.mark.parametrize(
    ("text", "relation_type", "expected"),
    [
        (
            "Levels of ABC1 and DEF2 were measured. ABC1 binds directly to DEF2.",
            "Complex_formation",
            {("ABC1 binds directly to DEF2.", True)},
        ),
        ("ABC1 induces DEF2.", "Positive_regulation", {("ABC1 induces DEF2.", False)}),
        ("We asked whether ABC1 binds directly to DEF2.", "Out-of-scope", set()),
        (
            "DEF2 (GHK3). ABC1 binds directly to DEF2. ABC1 holds GHK3.",
            "Complex_formation",
            {("DEF2 (GHK3).", False), ("ABC1 binds directly to DEF2.", True)},
        ),
    ],
)
def test_name_pair_occurrences_are_selected_or_omitted(tmp_path, text, relation_type, expected):
    records = [*build_training_records(), build_record("99", text, ("DEF2", "ABC1", relation_type))]
    examples = read_examples(write_records(tmp_path / "in.jsonl", records))
    assert expected == {
        (sentence.text, pair.interacts)
        for sentence, pair in get_interaction_rows(examples)
        if sentence.document == "99"
    }


def test_name_pair_modification_is_labelled_in_sentence_order(tmp_path):
    text, relation = "ABC1 is methylated by DEF2.", ("DEF2", "ABC1", "Catalysis_of_methylation")
    records = [*build_training_records(), build_record("99", text, relation)]
    examples = read_examples(write_records(tmp_path / "in.jsonl", records))
    assert get_class_labels(examples, text) == ("yes modified_by", "regulation")


def build_pubtator_record(pmid, text, *relations):
    lines = [f"{pmid}|t|Title.", f"{pmid}|a|{text}"]
    for gene_id, name in enumerate(NAMES, 1):
        if (start := text.find(name) + len("Title. ")) >= len("Title. "):
            lines.append(f"{pmid}\t{start}\t{start + 4}\t{name}\tGeneOrGeneProduct\t{gene_id}")
    return "\n".join([*lines, *(f"{pmid}\t{relation}" for relation in relations), "", ""])


@pytest.mark.parametrize("name", ["in.PubTator", "in.txt"])
def test_pubtator_relations_label_pairs_of_identifiers(tmp_path, name):
    records = [
        build_pubtator_record(1, "ABC1 binds DEF2.", "Bind\t2\t1\tNovel"),
        build_pubtator_record(2, "ABC1 induces DEF2.", "Positive_Correlation\t1\t2"),
        build_pubtator_record(3, "ABC1 resembles DEF2.", "Bind\t1\tD000001"),
        build_pubtator_record(4, "ABC1 affects DEF2.", "Association\t1\t2"),
    ]
    path = write_file(tmp_path / name, "\ufeff" + "".join(records).replace("\n", "\r\n"))
    examples = read_examples(path)
    assert examples.documents == ["1", "2", "3"]
    assert examples.labels == [("yes", "binding"), ("regulation",), ()]
    assert [len(classes) for classes in examples.unlabelled] == [0, 4, 0]
    assert open_labelled_dataset([path], SMALL_SETTINGS).read_document_ids() == {*"1234"}


def test_pubtator_without_interactions_is_rejected(tmp_path):
    path = write_file(tmp_path / "in.pubtator", build_pubtator_record(1, "ABC1 binds DEF2."))
    with pytest.raises(InputError, match=r"in\.pubtator: no relation or event is a binding"):
        read_examples(path)


def test_name_pair_metrics_match_one_to_one_and_count_unpredicted_pairs():
    relations = [("ABC1", name, "Complex_formation") for name in NAMES]
    document = NamePairDocument(**build_record("1", " ".join(NAMES), *relations))
    predictions = [
        PairPrediction(score, 0, [build_name_pair(*names.split())])
        for score, names in [(0.8, "ABC1 DEF2"), (0.9, "def-2 abc1"), (0.1, "ABC1 GHK3")]
    ]
    metrics = compute_name_pair_metrics(predictions, [document], 0.5)
    assert (metrics["precision"], metrics["recall"]) == (1 / 2, 1 / 4)
    assert (metrics["baseline_precision"], metrics["baseline_recall"]) == (2 / 3, 2 / 4)
    assert metrics["calibration_error"] == pytest.approx((0.1 + 0.8) / 2)
    assert metrics["average_precision"] == pytest.approx((1 + 2 / 3) / 4)


@pytest.mark.parametrize("mentions", [None, "starter:mentions"])
def test_evaluate_scores_name_pair_by_best_sentence(tmp_path, mentions):
    record = {
        "id": "paper",
        "text": "Levels of MDM2 and TP53 were measured. MDM2 binds directly to TP53. "
        "Levels of BRCA1 and RAD51 were measured. So was AKT1.",
        "entities": ["MDM2", "TP53", "BRCA1", "RAD51", "AKT1"],
        "relations": [{"a": name, "b": "MDM2", "types": ["Binding"]} for name in ("TP53", "AKT1")],
    }
    path = write_records(tmp_path / "in.jsonl", [record])
    metrics = litmine.evaluate("starter:ppi", path, mentions=mentions)
    assert (metrics["precision"], metrics["recall"], metrics["baseline_precision"]) == (1, 0.5, 0.5)


def test_evaluate_rejects_data_that_it_cannot_score(tmp_path):
    directory = write_standoff(tmp_path / "set/1", "ABC1 binds DEF2", "R1\tBind A:T1 B:T2")
    path = write_records(tmp_path / "in.jsonl", build_training_records())
    with pytest.raises(InputError, match="Evaluate them separately"):
        litmine.evaluate("starter:ppi", [path, directory])
    with pytest.raises(InputError, match="Omit --mentions"):
        litmine.evaluate("starter:ppi", directory / "1.a2", mentions="starter:mentions")


def test_train_and_crossval_mix_formats_and_exclude_whole_papers(tmp_path, sample):
    data = [
        write_records(tmp_path / "train.jsonl", build_training_records()),
        write_standoff(tmp_path / "set/PMID-50", "ABC1 binds DEF2", "R1\tBind A:T1 B:T2"),
    ]
    test_path = write_records(tmp_path / "test.jsonl", [build_record("1_99", "No pair.")])
    model = litmine.train_classifier(
        [*data, sample / "ppi-test.xml"], tmp_path / "model", SMALL_SETTINGS, exclude=test_path
    )
    expected_ids = set(read_examples(sample / "ppi-test.xml").documents)
    assert read_training_document_ids(model) == expected_ids | {*map(str, range(2, 13)), "50"}
    assert litmine.Classifier.open(model).classes.names == ["yes", "binding"]
    metrics = litmine.evaluate(model.root, data[0])
    assert (metrics["documents"], metrics["documents_seen_in_training"]) == (2, 22)
    protocol = litmine.CrossvalSettings(folds=3, max_folds=1)
    report = litmine.crossval(data, tmp_path / "report", SMALL_SETTINGS, protocol)
    assert report.manifest.counts["documents"] == 13
