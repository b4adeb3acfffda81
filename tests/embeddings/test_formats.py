import struct
import subprocess

import numpy as np
import pytest
from gensim.models import KeyedVectors
from gensim.models.fasttext import load_facebook_vectors

from litmine import load_vectors
from litmine.errors import InputError
from tests.support import require_executable, write_file


def pack_row(word, *values):
    return word.encode() + b" " + struct.pack(f"<{len(values)}f", *values)


@pytest.fixture(scope="module")
def fasttext_models(tmp_path_factory):
    """Paths of models that fastText itself trained, by name."""
    directory = tmp_path_factory.mktemp("fasttext")
    text = write_file(directory / "text", "__label__a NF-κB binds IκBα and β-actin\n" * 20)
    unlabelled = "skipgram -label none -bucket 50"
    options = {"subwords": unlabelled, "words": f"{unlabelled} -maxn 0", "labels": "supervised"}
    for name, arguments in options.items():
        command = [
            require_executable("fasttext"),
            *f"{arguments} -dim 4 -thread 1 -verbose 0".split(),
        ]
        subprocess.run([*command, "-input", text, "-output", directory / name], check=True)
    return {name: directory / f"{name}.bin" for name in options}


@pytest.mark.parametrize("options", [{}, {"binary": True}, {"write_header": False}])
def test_load_vectors_reads_gensim_output(tmp_path, options):
    words = ["NF-κB", "#", "10\u00a0mM", '"', *map(str, range(5000))]
    expected = KeyedVectors(3)
    expected.add_vectors(words, np.random.default_rng(0).normal(size=(len(words), 3)))
    expected.save_word2vec_format(path := tmp_path / "vectors", **options)
    vectors = load_vectors(path)
    assert vectors.words == words
    np.testing.assert_array_equal(vectors.matrix, expected.vectors, strict=True)


@pytest.mark.parametrize(
    "content",
    [
        "2 2\r\na 1 2 \r\nb 3 4 \r\n",
        "a 1 2\n\nb 3e0 4\n\n",
        "3 2\na 1 2\na 5 6\nb 3 4",
        b"3 2\n" + b"\n".join([pack_row("a", 1, 2), pack_row("a", 5, 6), pack_row("b", 3, 4)]),
    ],
)
def test_load_vectors_accepts_whitespace_variants_and_repeated_words(tmp_path, content):
    vectors = load_vectors(write_file(tmp_path / "vectors", content))
    assert (vectors.words, vectors.matrix.tolist()) == (["a", "b"], [[1, 2], [3, 4]])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("2 2\na 1 2\nb 3\n", "vector 2 has 1 values, not 2"),
        ("a 1 2\nb 3 4 5\n", "vector 2 has 3 values, not 2"),
        ("a\nb\n", "vector 1 has 0 values"),
        ("a 1 x\n", "could not convert"),
        ("3 2\na 1 2\nb 3 4\n", "cut short"),
        (b"2 2\n" + pack_row("a", 1, 2) + pack_row("b", 3), "cut short"),
        ("\n\n", "no vectors"),
        ("0 300\n", "no vectors"),
        ("a 1e99 2\n", "not finite"),
    ],
)
def test_load_vectors_rejects_malformed_word2vec(tmp_path, content, message):
    with pytest.raises(InputError, match=rf"bad\.vec: .*{message}"):
        load_vectors(write_file(tmp_path / "bad.vec", content))


@pytest.mark.parametrize(("name", "unseen_words"), [("subwords", ["γ-actins"]), ("words", [])])
def test_load_vectors_reads_fasttext_as_gensim_does(fasttext_models, name, unseen_words):
    vectors = load_vectors(fasttext_models[name])
    expected = load_facebook_vectors(str(fasttext_models[name]))
    assert vectors.words == expected.index_to_key
    for word in [*vectors.words, *unseen_words]:
        np.testing.assert_allclose(vectors[word], expected[word], atol=1e-6)


def test_load_vectors_rejects_supervised_and_truncated_fasttext(fasttext_models, tmp_path):
    with pytest.raises(InputError, match="supervised"):
        load_vectors(fasttext_models["labels"])
    content = fasttext_models["subwords"].read_bytes()
    for size in range(4, 400, 7):  # within the header, the dictionary and the input matrix
        with pytest.raises(InputError, match=r"bad\.bin"):
            load_vectors(write_file(tmp_path / "bad.bin", content[:size]))


@pytest.mark.parametrize("row", [struct.pack("<2f", 1, 2), b"1 2"], ids=["binary", "text"])
def test_load_vectors_escapes_truncated_characters(tmp_path, row):
    def load_words(*words):
        rows = b"".join(b"%b %b\n" % (word, row) for word in words)
        (tmp_path / "vectors").write_bytes(b"%d 2\n%b" % (len(words), rows))
        return list(load_vectors(tmp_path / "vectors").words)

    words = load_words(b"NF\xce", b"NF", b"NF\xe2\x80", b"NF\xce_p65")
    assert words == [r"NF\xce", "NF", r"NF\xe2\x80", r"NF\xce_p65"]
    with pytest.raises(InputError):
        load_words("protéine".encode("latin-1"))
