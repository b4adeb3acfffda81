"""What a plain `pip install` supports. import-linter keeps gensim out of every other module."""

import sys

import numpy as np
import pytest

import litmine
from litmine.errors import LitmineError


@pytest.fixture(autouse=True)
def block_gensim(monkeypatch):
    for name in ["gensim", *(name for name in sys.modules if name.startswith("gensim."))]:
        monkeypatch.setitem(sys.modules, name, None)


@pytest.mark.parametrize("file_format", ["word2vec", "word2vec-binary", "fasttext"])
def test_fasttext_trains_exports_and_loads(sample_corpus, tmp_path, file_format):
    settings = litmine.EmbedSettings(algorithm="fasttext", dim=8, epochs=1, buckets=500, threads=1)
    artifact = litmine.embed(sample_corpus, tmp_path / "vectors", settings)
    trained = litmine.load_vectors(artifact)
    assert "inhibitsx" not in trained.words
    assert trained["inhibitsx"].shape == (8,)
    litmine.export(artifact, file_format, tmp_path / "exported")
    exported = litmine.load_vectors(tmp_path / "exported")
    assert exported.words == trained.words
    np.testing.assert_allclose(exported.matrix, trained.matrix, atol=1e-5)


def test_to_gensim_error_names_install_command(sample_vectors):
    with pytest.raises(LitmineError, match=r"gensim extra.*make install"):
        litmine.load_vectors(sample_vectors).to_gensim()
