from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import litmine
from litmine.classifiers.ppi import masking, preprocessing
from litmine.classifiers.ppi.data import MentionPair, PpiSentence, read_ppi_sentences, rows_of
from litmine.errors import InputError
from tests.support import write_file


@pytest.fixture(scope="module")
def starter_model():
    return litmine.Classifier.open("starter:ppi")


def mask_pairs(sentences):
    return [text.passages[0] for text in masking.mask_rows(rows_of(sentences))]


@pytest.mark.parametrize(
    ("text", "entities", "pair", "expected"),
    [
        (
            "A binds B, not C.",
            [[(8, 9)], [(0, 1)], [(15, 16)]],
            (0, 1),
            "PROTEIN1 binds PROTEIN2 , not PROTEIN .",
        ),
        (
            "IL-2 receptor and X",
            [[(0, 4)], [(0, 13)], [(18, 19)]],
            (0, 2),
            "PROTEIN1 receptor and PROTEIN2",
        ),
        (
            "IL-2 receptor and X",
            [[(0, 4)], [(0, 13)], [(18, 19)]],
            (0, 1),
            "PROTEIN1 PROTEIN2 and PROTEIN",
        ),
        ("Arp2/3 complex", [[(0, 4)], [(0, 3), (5, 6)]], (0, 1), "PROTEIN1 / PROTEIN2 complex"),
        ("antiRas pair", [[(4, 7)], [(4, 7)]], (0, 1), "anti PROTEIN1 PROTEIN2 pair"),
    ],
)
def test_masking_replaces_mentions_with_mask_tokens(text, entities, pair, expected):
    assert mask_pairs([PpiSentence("1", text, entities, [MentionPair(*pair, True)])]) == [
        expected.split()
    ]


@pytest.mark.parametrize(
    ("name", "positive_count", "negative_count"),
    [
        ("AImed-learning-format.xml.gz", 1000, 4834),
        ("BioInfer-learning-format.xml.gz", 2534, 7132),
        ("train-test/AIMed-test.xml", 191, 904),
        ("train-test/BioInfer-train.xml.gz", 2109, 5934),
    ],
)
def test_reader_matches_published_pair_counts(data, name, positive_count, negative_count):
    sentences = read_ppi_sentences([data / "ppi" / name])
    assert np.bincount([pair.interacts for _, pair in rows_of(sentences)]).tolist() == [
        negative_count,
        positive_count,
    ]
    assert all(
        tokens.count("PROTEIN1") == tokens.count("PROTEIN2") == 1
        for tokens in mask_pairs(sentences)
    )


@pytest.mark.parametrize(
    ("corrupt", "cause"),
    [
        (lambda text: text[:-20], "cut-short"),
        (lambda text: text.replace("corpus", "collection"), "root element"),
        (lambda text: text.replace("<pair", "<other"), "no labels"),
        (lambda text: text.replace('charOffset="0-4"', 'charOffset="3-7"'), "offsets"),
    ],
)
def test_reader_error_names_file_and_cause(sample, tmp_path, corrupt, cause):
    with pytest.raises(InputError, match=rf"bad\.xml: .*{cause}"):
        read_ppi_sentences(
            [write_file(tmp_path / "bad.xml", corrupt((sample / "ppi-test.xml").read_text()))]
        )


def test_preprocessing_parses_sentence_once_with_one_token_per_mention(starter_model):
    text = "BMP4 aside, IL-2 receptor binds the p53-Mdm2 complex" + " and more" * 200
    sentence = PpiSentence(
        "1", text, [((40, 44),), ((12, 25),), ((36, 39),)], [MentionPair(0, 1), MentionPair(0, 2)]
    )
    distant_pair, adjacent_pair = preprocessing.build_candidate_pairs(
        rows_of([sentence]), starter_model.parser
    )
    assert distant_pair.sentence is adjacent_pair.sentence
    assert (
        distant_pair.passages[0][:10]
        == "bmp4 aside , PROTEIN binds the PROTEIN - PROTEIN complex".split()
    )
    assert [distant_pair.passages[0][token] for token in distant_pair.path[0]] == [
        "PROTEIN",
        "binds",
        "complex",
        "PROTEIN",
    ]
    assert (distant_pair.arcs[0], adjacent_pair.arcs) == ("<nsubj", ["<part"])


@given(
    st.text("ab BMP4-/(.", min_size=2, max_size=30),
    st.lists(st.tuples(st.integers(0, 29), st.integers(1, 9)), min_size=2, max_size=4),
)
def test_probabilities_accepts_arbitrary_mention_spans(starter_model, text, spans):
    entities = [
        ((start, min(start + size, len(text))),)
        for start, size in spans
        if text[start : start + size].strip()
    ]
    rows = rows_of(
        [
            PpiSentence(
                "1",
                text,
                entities,
                [MentionPair(*pair) for pair in combinations(range(len(entities)), 2)],
            )
        ]
    )
    scores = starter_model.probabilities(rows)
    assert scores.shape == (len(rows), len(starter_model.classes.names))
    assert ((scores > 0) & (scores < 1)).all()
