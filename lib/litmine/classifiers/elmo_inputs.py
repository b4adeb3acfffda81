"""ELMo's states as a classifier's input. ELMo is frozen, so training caches them across epochs."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from litmine.embeddings.vectors import QUANTIZED_STD, normalize_rows

if TYPE_CHECKING:
    from litmine.embeddings.elmo.model import Elmo

TRAINING_CACHE_BYTES = 2**30


class ElmoEmbedder:
    """Caches the first `cache_bytes` of its results.

    It never evicts: each epoch reads all sentences, so an LRU cache would seldom have a hit.
    """

    def __init__(self, model: Elmo, cache_bytes: int = 0) -> None:
        self.model, self._free_bytes = model, cache_bytes
        self._cache: dict[tuple[str, ...], np.ndarray] = {}

    def embed_tokens(self, sentences: Sequence[Sequence[str]]) -> np.ndarray:
        """Return a float16 row per token: all layers, at the scale of static word vectors."""
        keys = [tuple(sentence) for sentence in sentences]
        missing_keys = [key for key in dict.fromkeys(keys) if key not in self._cache]
        states = self.model.embed(missing_keys)
        computed = dict(zip(missing_keys, map(_scale_states, states), strict=True))
        for key, vectors in computed.items():
            if vectors.nbytes <= self._free_bytes:
                self._cache[key] = vectors
                self._free_bytes -= vectors.nbytes
        return np.concatenate(
            [computed[key] if key in computed else self._cache[key] for key in keys]
        )


def _scale_states(states: np.ndarray) -> np.ndarray:
    token_count, layer_count, dim = states.shape
    rows = normalize_rows(states.reshape(token_count, layer_count * dim))
    return (rows * (np.sqrt(layer_count * dim) * QUANTIZED_STD)).astype(np.float16)
