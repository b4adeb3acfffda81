import numpy as np
import pytest

from litmine.encoder.tokenizer import SubwordTokenizer

PIECES = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "[", "]", "sep", *map(str, range(300))]
TOKENIZER = SubwordTokenizer.from_vocabulary(PIECES, None)


def decode_ids(ids):
    return [PIECES[token_id] for token_id in ids]


def test_special_token_in_text_is_encoded_as_text():
    assert decode_ids(TOKENIZER.encode_texts(["[SEP]"])[0]) == ["[", "sep", "]"]


@pytest.mark.parametrize(
    ("extra_pieces", "lowercase", "expected"),
    [(["ℝ"], None, "sep"), (["Sep"], None, "Sep"), (["Sep"], True, "sep"), ([], False, "[UNK]")],
)
def test_casing_follows_option_then_vocabulary(extra_pieces, lowercase, expected):
    pieces = PIECES + extra_pieces
    ((token_id,),) = SubwordTokenizer.from_vocabulary(pieces, lowercase).encode_texts(["Sep"])
    assert pieces[token_id] == expected


def test_truncation_keeps_tokens_around_each_segment_boundary():
    rng = np.random.default_rng(0)
    for _ in range(200):
        boundaries = np.cumsum(rng.integers(1, 40, 3))
        segments = np.split(np.arange(boundaries[-1]), boundaries[:-1])
        max_tokens = int(rng.integers(16, 100))
        ((token_ids, positions),) = TOKENIZER.encode_segments(
            [tuple(" ".join(map(str, segment)) for segment in segments)], max_tokens
        )
        start, *words, separator = decode_ids(token_ids)
        assert (start, separator) == ("[CLS]", "[SEP]")
        assert min(max_tokens - 2, boundaries[-1] + 2) <= len(token_ids) <= max_tokens
        assert (np.diff(list(map(int, words))) > 0).all()
        assert decode_ids(token_ids[positions]) == ["[CLS]", *map(str, boundaries[:2])]
        assert decode_ids(token_ids[positions[1:] - 1]) == list(map(str, boundaries[:2] - 1))


def test_single_segment_keeps_its_start():
    long_row, empty_row = TOKENIZER.encode_segments([("1 2 3 4 5",), ("",)], 5)
    assert decode_ids(long_row.token_ids) == ["[CLS]", "1", "2", "3", "[SEP]"]
    assert decode_ids(empty_row.token_ids) == ["[CLS]", "[SEP]"]
