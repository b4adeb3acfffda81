"""The word matching rule, and the index's agreement with it."""

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from litmine.curation.search.phrases import Phrase
from litmine.curation.search.word_index import WordIndex, encode_texts

_PIECES = st.sampled_from([*"ab12κÉµ½-/ \t\u00a0\u2009\u0301", "kappa", "NF", " ", "in"])
_TEXTS = st.lists(_PIECES, max_size=12).map("".join)


@pytest.mark.parametrize(
    ("query", "text", "expected"),
    [
        ("NF-κB", "An NF-kappa B site", "NF-kappa B"),
        ("nf kappa b", "NFκB-dependent", "NFκB"),
        ("IL2", "IL-2 and IL 21", "IL-2"),
        ("coimmunoprecipitation", "(co-immunoprecipitation)", "co-immunoprecipitation"),
        ("Sjogren", "Sjögren's", "Sjögren"),
        ("Ras", "In contrast, H-Ras", "Ras"),
        ("CDK1/2", "CDK12 or Cdk1/2", "Cdk1/2"),
        ("CDK12", "CDK1/2", None),
        ("tau", "staurosporine", None),
        ("actin", "They act in vivo", None),
    ],
)
def test_phrase_matches_whole_words(query, text, expected):
    matches = [text[start:end] for start, end in Phrase.from_text(query).iter_spans(text)]
    assert matches == ([expected] if expected else [])


@given(
    st.lists(_TEXTS, min_size=1, max_size=6), st.lists(_PIECES, min_size=1, max_size=4).map("".join)
)
def test_index_agrees_with_a_scan(texts, query):
    phrase = Phrase.from_text(query)
    expected = {index for index, text in enumerate(texts) if any(phrase.iter_spans(text))}
    assert set(WordIndex(encode_texts(pa.array(texts))).find_texts(phrase)) == expected
