from unittest.mock import Mock

import numpy as np
import pytest

import litmine
from litmine.classifiers.elmo_inputs import ElmoEmbedder

FIRST, SECOND = ("it", "binds"), ("in", "binds")


@pytest.mark.parametrize(
    ("cached_token_count", "expected_misses"), [(0, [SECOND, FIRST]), (3, [SECOND]), (4, [])]
)
def test_cache_is_bounded_and_does_not_change_vectors(
    sample_elmo, cached_token_count, expected_misses
):
    elmo = litmine.Elmo.open(sample_elmo)
    model = Mock(wraps=elmo)
    embedder = ElmoEmbedder(model, cached_token_count * elmo.output_dim * 2)
    vectors = embedder.embed_tokens([FIRST, SECOND])
    repeated_vectors = embedder.embed_tokens([SECOND, FIRST, SECOND])
    model.embed.assert_called_with(expected_misses)
    np.testing.assert_allclose(repeated_vectors, vectors[[2, 3, 0, 1, 2, 3]], atol=1e-3)
