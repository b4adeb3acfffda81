"""Reading gold mentions, training the tagger, and the behaviour of `starter:mentions`."""

import json
import re
import tarfile

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import litmine
from litmine.entities.gold_mentions import AnnotatedSentence, Convention, GoldSpan
from litmine.entities.mention_types import CANDIDATE_TYPES, MentionType
from litmine.entities.tag_encoding import build_typed_spans, encode_labels, find_tag_runs
from litmine.entities.training_data import find_mention_files, read_annotated_sentences
from litmine.errors import InputError
from litmine.text.offsets import compute_offsets
from litmine.text.pretokenizer import pretokenize
from tests.support import write_file

TEXT = "Zorbin binds quuxide in gout."
PUBTATOR = (
    f"7|t|{TEXT}\n7|a|So do zorbins.\n7\t0\t6\tZorbin\tGene\t1\n7\t13\t20\tquuxide\tChemical\n"
    "7\t24\t28\tgout\tDisease\n7\t36\t43\tzorbins\tFamilyName\n"
)
STANDOFF = "T1\tProtein 0 6\tZorbin\nT2\tSimple_chemical 13 20\tquuxide\n"


@pytest.fixture(scope="module")
def tagger():
    return litmine.MentionTagger.open("starter:mentions")


def read_names(path):
    """Return the convention of the data at `path`, and each name's possible types."""
    sentences = read_annotated_sentences(find_mention_files([path]))
    return sentences[0].convention, {
        sentence.text[start:end]: " ".join(sorted(types))
        for sentence in sentences
        for start, end, types in sentence.spans
    }


def test_pubtator_labels_map_to_types(tmp_path):
    assert read_names(write_file(tmp_path / "a.txt", PUBTATOR)) == (
        Convention.NAMES,
        {"Zorbin": "protein", "quuxide": "chemical", "zorbins": "complex family"},
    )


def test_bioc_annotations_are_read(tmp_path):
    content = (
        f"<collection><document><id>7</id><passage><offset>0</offset><text>{TEXT}</text>"
        '<annotation id="1"><infon key="type">Gene</infon><location offset="0" length="6"/>'
        "<text>Zorbin</text></annotation></passage></document></collection>"
    )
    expected = (Convention.PROTEINS, {"Zorbin": "protein"})
    assert read_names(write_file(tmp_path / "a.xml", content)) == expected


def test_standoff_is_read_from_directory_file_or_archive(tmp_path):
    directory = tmp_path / "brat"
    write_file(directory / "1.txt", TEXT)
    write_file(directory / "1.ann", STANDOFF)
    write_file(directory / "README.txt", "Not a document.")
    with tarfile.open(tmp_path / "brat.tar.gz", "w:gz") as archive:
        for name in ("1.txt", "1.ann"):
            archive.add(directory / name, name)
    expected = (Convention.PROTEINS, {"Zorbin": "protein", "quuxide": "chemical"})
    for path in (directory, directory / "1.ann", tmp_path / "brat.tar.gz"):
        assert read_names(path) == expected


def test_name_list_annotates_whole_word_occurrences(tmp_path):
    record = {"id": "7_2", "text": "Ab1/2, Ab12, Ab1", "entities": ["Ab1", "2"], "relations": []}
    path = write_file(tmp_path / "names.jsonl", json.dumps(record))
    [sentence] = read_annotated_sentences(find_mention_files([path]))
    assert sentence.document == "7"
    assert sentence.spans == [
        GoldSpan(start, start + 3, CANDIDATE_TYPES | {MentionType.CHEMICAL}) for start in (0, 13)
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a\tO\nb\tNN\n", "line 2 is not a token and a tag"),
        ("7|t|Gout.\n7\t0\t4\tGout\tDisease\n", "no gene or protein mention is tagged"),
    ],
)
def test_unusable_training_data_is_rejected(tmp_path, content, message):
    with pytest.raises(InputError, match=f"bad.tsv.*{message}"):
        litmine.train_mentions([write_file(tmp_path / "bad.tsv", content)], tmp_path / "model")


@given(st.lists(st.text("ab1-é (/\u00a0𝛼", max_size=12), max_size=4), st.randoms())
def test_tag_encoding_round_trips_character_spans(texts, rng):
    tokens = pretokenize(pa.array(texts, pa.string()))
    token_spans = [[match.span() for match in re.finditer(r"\w+|\S", text)] for text in texts]
    assert tokens.spans.tolist() == [list(span) for spans in token_spans for span in spans]
    expected = [
        [
            (spans[index][0], spans[min(index + rng.randrange(3), len(spans) - 1)][1])
            for index in range(0, len(spans), 3)
        ]
        for spans in token_spans
    ]
    sentences = [
        AnnotatedSentence(
            "", text, [GoldSpan(*span, CANDIDATE_TYPES) for span in spans], "names", CANDIDATE_TYPES
        )
        for text, spans in zip(texts, expected, strict=True)
    ]
    tags = np.argmax(encode_labels(tokens, sentences).allowed_tags, axis=1)
    first, last = find_tag_runs(tags, compute_offsets(tokens.lengths))
    decoded = build_typed_spans(tokens, first, last, [MentionType.PROTEIN] * len(first))
    assert [[span[:2] for span in spans] for spans in decoded] == expected


def test_mixed_training_keeps_each_convention(tmp_path):
    documents = "\n".join(re.sub("(?m)^7", str(pmid), PUBTATOR) for pmid in range(1, 21))
    iob = "Zorbin\tB-GENE\nbinds\tI-GENE\nquuxide\tO\nin\tO\ngout\tO\n.\tO\n\n" * 20
    paths = [write_file(tmp_path / "a.pubtator", documents), write_file(tmp_path / "b.iob", iob)]
    model = litmine.train_mentions(paths, tmp_path / "model", excluded_documents=["1"])
    assert model.manifest.counts["dropped.excluded_sentence"] == 2
    trained = litmine.MentionTagger.open(model)
    assert trained.find(TEXT) == [[(0, 12)]]
    assert trained.tag_sentences([TEXT, "So do zorbins."]) == [
        [(0, 6, "protein"), (13, 20, "chemical")],
        [(6, 13, "family")],
    ]
    metrics = litmine.evaluate(model.root, paths)
    assert (metrics["f1"], metrics["mentions"]) == (1, 60)


def test_starter_types_names(tagger):
    sentence = (
        "In HeLa cells, rapamycin blocked the binding of NF-κB and of Rab GTPases to the "
        "SH3 domain of Grb2 (Fig. S1A)."
    )
    [spans] = tagger.tag_sentences(sentence)
    assert [
        (sentence[start:end].partition(" ")[0], name_type) for start, end, name_type in spans
    ] == [
        ("HeLa", "cell_line"),
        ("rapamycin", "chemical"),
        ("NF-κB", "complex"),
        ("Rab", "family"),
        ("SH3", "domain"),
        ("Grb2", "protein"),
    ]


def test_documents_are_tagged_independently(tagger):
    documents = [
        ["", "Mdm2 binds p53.", " "],
        [],
        [""],
        ["SET is a kinase.", "SET"] * 6000,
        ["SET"],
    ]
    assert tagger.tag_documents(documents) == [
        tagger.tag_documents([document])[0] for document in documents
    ]


def test_trained_and_starter_taggers_reach_expected_f1(data, tmp_path):
    settings = litmine.MentionSettings(epochs=3)
    litmine.train_mentions([data / "genes/BioRED_Dev.PubTator.xz"], tmp_path, settings)
    trained_metrics, starter_metrics = (
        litmine.evaluate(model, [data / "proteins/BioRED_Test.PubTator.gz"])
        for model in (tmp_path, "starter:mentions")
    )
    assert starter_metrics["mentions"] == 1180
    assert starter_metrics["f1"] > 0.86 > trained_metrics["f1"] > 0.8


def test_listed_protein_is_no_chemical():
    sentence = "The ligands for L-selectin include L-fucose."
    (spans,) = litmine.MentionTagger.open("starter:mentions").tag_sentences(sentence)
    types_by_name = {sentence[start:end]: mention_type for start, end, mention_type in spans}
    assert types_by_name == {"L-selectin": "protein", "L-fucose": "chemical"}
