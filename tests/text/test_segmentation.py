from itertools import pairwise

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from litmine.text.lookup_tables import CHAR_CLASSES, SPACE
from litmine.text.segmentation import segment_passages, sentence_spans, tokenize
from tests.benchmarks.sentences import (
    evaluate_boundaries,
    find_blingfire_spans,
    iter_sentence_groups,
)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("IL-2, NF-κB and p53.", "IL-2 , NF-κB and p53 ."),
        ("the 5'-UTR (0.5%; Fig. 2A)", "the 5'-UTR ( 0.5 % ; Fig. 2A )"),
        ("Smad1/3/5 in p53-/- or +/- mice", "Smad1 / 3 / 5 in p53 -/- or +/- mice"),
        ("Ca2+ in CD4+/CD8+ cells", "Ca2+ in CD4+ / CD8+ cells"),
        ("Crohn's, O'Brien and 3′ ends", "Crohn 's , O'Brien and 3′ ends"),
        ("2,972 H2A.Z sites, e.g. in E. coli", "2,972 H2A.Z sites , e.g. in E. coli"),
        ("10\u00a0mM\u2009NaCl", "10 mM NaCl"),
    ],
)
def test_tokenize_keeps_names_numbers_and_abbreviations_intact(text, expected):
    assert tokenize([text]) == [expected.split(" ")]


@pytest.mark.parametrize(
    "delimited_sentences",
    [
        "Smith et al. showed this (Fig. 2).|It holds in E. coli and P. syringae pv. tomato.",
        "The mean was 3 +/- 0.5 vs. 4.|It needs kinase A.|p53 does not.",
        "It needs kinase A.|Binding follows.|mRNA rose, as in Smith et al.|We agree.",
        "It binds actin.12,13|Myosin does too. [4]|Both (see below. Or not) work.",
        "A gift from J. Smith and Mary K. Jones.|Is it so?|Yes.",
        "It binds (Doe, J., and Roe, D.-E., in a long list of more than thirty tokens, none of which ends a sentence here, A. B. (1998) Am. J. Physiol. 275, 1-9).|It is stable.",
        "As in Doe, J. & Roe, T.-W. Chun (1995) Nucleic Acids Res. 33, 1-9.|It is stable.",
        "It needs NF-kappa B.|c-myc needs protein A.|beta-catenin needs Cyclosporin A.|Activation follows.",
        "Uptake was 13 mL. kg-1. min-1 (P=. 01) in: 1. a cell; 2. a mouse.|bcl-2 rose.",
        "They bind cells.|The rest do not",
        "1. Introduction\n\n|no stop here\n\n|Next",
    ],
)
def test_sentence_spans_handles_abbreviations_initials_and_citations(delimited_sentences):
    expected = delimited_sentences.split("|")
    text = " ".join(expected)
    assert [text[start:end] for start, end in sentence_spans(text)] == [
        sentence.strip() for sentence in expected
    ]


def test_segment_passages_starts_no_sentence_in_protected_span():
    texts = pa.array(["Ünï. Other.", "The αβ Cab. Kinase binds. It does."])
    assert segment_passages(texts).passage_sentences.tolist() == [0, 2, 5]
    assert segment_passages(texts, [(1, 7, 18)]).sentence_starts.tolist() == [0, 5, 0, 26]


_TEXT_FRAGMENTS = [
    *".,;?()[]'+-/ \n\t",
    "Fig",
    "al",
    "A",
    "p53",
    "The",
    "κ",
    "\u2019",
    "𝛼",
    "12",
    "s",
    ". ",
]


@given(
    st.lists(
        st.one_of(st.text(), st.lists(st.sampled_from(_TEXT_FRAGMENTS)).map("".join)), max_size=4
    )
)
def test_segment_passages_preserves_text_and_aligns_offsets(texts):
    def remove_whitespace(text):
        return "".join(
            char for char in text if ord(char) > 0xFFFF or CHAR_CLASSES[ord(char)] != SPACE
        )

    segments = segment_passages(pa.array(texts, pa.string()))
    words = segments.tokens.dictionary_decode().to_pylist()
    assert all(word and word.split() == [word] for word in words)
    for text, (first_sentence, end_sentence) in zip(
        texts, pairwise(segments.passage_sentences), strict=True
    ):
        sentences = [
            text[segments.sentence_starts[index] : segments.sentence_ends[index]]
            for index in range(first_sentence, end_sentence)
        ]
        assert remove_whitespace("".join(sentences)) == remove_whitespace(text)
        for index, sentence in enumerate(sentences, first_sentence):
            sentence_words = words[
                segments.sentence_tokens[index] : segments.sentence_tokens[index + 1]
            ]
            assert "".join(sentence_words) == remove_whitespace(sentence)
    assert tokenize(texts) == [tokenize([text])[0] for text in texts]


def test_sentence_spans_halves_blingfire_errors_on_craft(data):
    assert 2 * len(evaluate_boundaries(sentence_spans, iter_sentence_groups("dev"))[0]) <= len(
        evaluate_boundaries(find_blingfire_spans, iter_sentence_groups("dev"))[0]
    )
