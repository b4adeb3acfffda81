import io
import random

import conllu
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import litmine
from litmine.errors import InputError
from litmine.store.artifact import Artifact
from litmine.syntax.conllu import ConlluSentence, compute_token_depths, read_conllu, write_conllu
from litmine.syntax.parser import transitions
from litmine.syntax.retokenize import retokenize_sentences
from litmine.syntax.trees import ROOT, Token, Trees, encode_sentences
from tests.support import build_conllu_text, write_file


@pytest.fixture(scope="module")
def parser():
    return litmine.ParserModel.open("starter:parser")


def sample_projective_heads(token_count, rng):
    """Return the heads of a random projective tree."""
    heads = [ROOT] * token_count

    def attach_subtrees(start, end, head):
        while start < end:
            stop = end if head == ROOT else rng.randint(start + 1, end)
            heads[subtree_root := rng.randrange(start, stop)] = head
            attach_subtrees(start, subtree_root, subtree_root)
            attach_subtrees(subtree_root + 1, stop, subtree_root)
            start = stop

    attach_subtrees(0, token_count, ROOT)
    return heads


def test_starter_parser_meets_size_and_las_targets(data):
    assert sum(file.size for file in Artifact.open("starter:parser").list_files()) < 8e6
    metrics = litmine.evaluate("starter:parser", [data / "craft" / "test"])
    assert metrics["las"] >= 0.86
    assert metrics["las"] > metrics["las_raw_text"] > 0.83


def test_parser_predicts_lemmas_heads_and_labels(parser):
    words = litmine.tokenize(["BMP2 up-regulated two kinases in mice."])
    tokens = parser.parse(*encode_sentences(words)).get_sentence(0)
    assert [token.lemma for token in tokens] == [
        "bmp2",
        "up-regulate",
        "two",
        "kinase",
        "in",
        "mouse",
        ".",
    ]
    assert [(token.head, token.label) for token in tokens[:4]] == [
        (2, "nsubj"),
        (0, "root"),
        (4, "nummod"),
        (2, "dobj"),
    ]


@given(
    st.lists(
        st.lists(
            st.sampled_from(["the", "binds", "(", ")", "p53", ",", "α", "-"]),
            min_size=1,
            max_size=40,
        ),
        max_size=4,
    )
)
def test_parser_returns_one_tree_per_sentence_independent_of_batch(parser, sentences):
    trees = parser.parse(*encode_sentences(sentences))
    for index, words in enumerate(sentences):
        tokens = trees.get_sentence(index)
        heads = [token.head for token in tokens]
        assert heads.count(0) == 1
        assert compute_token_depths(heads)
        assert tokens == parser.parse(*encode_sentences([words])).get_sentence(0)


@given(st.integers(1, 25), st.integers())
def test_oracle_moves_rebuild_projective_tree(token_count, seed):
    heads = sample_projective_heads(token_count, random.Random(seed))
    stack, queue, actual_heads = [], iter(range(token_count)), [ROOT] * token_count
    for move in transitions.compute_oracle_moves(np.array(heads), 0, token_count):
        if move == transitions.SHIFT:
            stack.append(next(queue))
        else:
            child = stack.pop(-2 if move == transitions.LEFT else -1)
            actual_heads[child] = stack[-1]
    assert actual_heads == heads
    assert not len(transitions.compute_oracle_moves(np.array([2, 3, ROOT, 2]), 0, 4))


def test_retokenize_splits_and_merges_tokens():
    tokens = [Token("A/B", "a/b", "NN", 4, "nsubj"), Token("down", "down", "RB", 4, "advmod")]
    tokens += [
        Token("-", "-", "HYPH", 4, "punct"),
        Token("regulates", "regulate", "VBZ", 0, "root"),
    ]
    (projected,) = retokenize_sentences(
        [ConlluSentence("1", True, tokens, [True, False, False, False])]
    )
    assert [(token.word, token.head, token.label) for token in projected] == [
        ("A", 3, "compound"), ("/", 3, "punct"), ("B", 4, "nsubj"), ("down-regulates", 0, "root")
    ]  # fmt: skip
    assert projected[-1].lemma == "down-regulate"


@given(
    st.lists(
        st.tuples(st.sampled_from(["a", "-", "b/c", "1", ".", "'s"]), st.booleans()),
        min_size=1,
        max_size=12,
    ),
    st.integers(),
)
def test_retokenize_always_returns_a_tree(spaced_words, seed):
    heads = sample_projective_heads(len(spaced_words), random.Random(seed))
    tokens = [
        Token(word, word, "NN", head + 1, "dep")
        for (word, _), head in zip(spaced_words, heads, strict=True)
    ]
    (projected,) = retokenize_sentences(
        [ConlluSentence("1", True, tokens, [space for _, space in spaced_words])]
    )
    assert compute_token_depths([token.head for token in projected])
    assert "".join(token.word for token in projected) == "".join(token.word for token in tokens)


def test_write_conllu_output_loads_in_conllu_library(tmp_path):
    text = "\ufeff# newdoc id = 7\r\n" + build_conllu_text("We/PRP/2/nsubj won/VBD/0/root").replace(
        "\n", "\r\n"
    )
    (sentence,) = read_conllu(write_file(tmp_path / "a.conllu.gz", text.rstrip()))
    write_conllu(Trees.from_sentences([sentence.tokens]), [sentence.document], sink := io.BytesIO())
    (reference,) = conllu.parse(sink.getvalue().decode())
    assert reference.metadata["newdoc id"] == "7"
    assert [(token["form"], token["xpos"], token["head"]) for token in reference] == [
        ("We", "PRP", 2),
        ("won", "VBD", 0),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (build_conllu_text("a/X/2/dep b/X/1/dep"), "not a tree"),
        (build_conllu_text("a/X/5/dep"), "not a tree"),
        (build_conllu_text("a/X/_/dep"), "line 1 is not a parsed"),
        ("# nothing", "no CoNLL-U sentences"),
    ],
)
def test_read_conllu_reports_malformed_input(tmp_path, text, message):
    with pytest.raises(InputError, match=rf"bad\.conllu: .*{message}"):
        read_conllu(write_file(tmp_path / "bad.conllu", text))


def test_train_parser_beats_baseline_on_small_treebank(data, tmp_path):
    test_file, *training_files = sorted((data / "craft" / "dev").iterdir())
    litmine.train_parser(training_files[:3], tmp_path, litmine.ParserSettings(epochs=3, beam=4))
    metrics = litmine.evaluate(tmp_path, [test_file])
    assert metrics["las"] > 0.6 > metrics["baseline_uas"]
