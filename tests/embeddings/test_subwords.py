import numpy as np
from gensim.models.fasttext import ft_ngram_hashes
from hypothesis import example, given
from hypothesis import strategies as st

from litmine.embeddings.subwords import build_subword_rows, hash_ngrams

WORD_LISTS = st.lists(st.text(max_size=12), max_size=8)
NGRAM_LENGTHS = st.integers(0, 8)
BUCKET_COUNTS = st.sampled_from([1, 7, 2_000_000, 2**31 - 1])


@given(WORD_LISTS, NGRAM_LENGTHS, NGRAM_LENGTHS, BUCKET_COUNTS)
@example(["NF-κB", "", "𝛼–β", "<a>", "\0"], 1, 6, 2**31 - 1)
def test_hash_ngrams_matches_gensim(words, min_n, max_n, bucket_count):
    buckets, offsets = hash_ngrams(words, min_n, max_n, bucket_count)
    expected = [ft_ngram_hashes(word, min_n, max_n, bucket_count) for word in words]
    assert np.diff(offsets).tolist() == [len(hashes) for hashes in expected]
    assert buckets.tolist() == [bucket for hashes in expected for bucket in hashes]


@given(WORD_LISTS, NGRAM_LENGTHS, NGRAM_LENGTHS, BUCKET_COUNTS)
def test_build_subword_rows_returns_each_word_then_its_ngrams(words, min_n, max_n, bucket_count):
    used_buckets, rows, offsets = build_subword_rows(words, min_n, max_n, bucket_count)
    expected = [ft_ngram_hashes(word, min_n, max_n, bucket_count) for word in words]
    assert used_buckets.tolist() == sorted(set().union(*expected))
    assert used_buckets.dtype == rows.dtype == offsets.dtype == np.int64
    for word_index, hashes in enumerate(expected):
        word_rows = rows[offsets[word_index] : offsets[word_index + 1]]
        assert word_rows[0] == word_index
        assert used_buckets[word_rows[1:] - len(words)].tolist() == hashes
