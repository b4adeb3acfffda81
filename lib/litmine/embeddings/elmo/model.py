"""Contextual word vectors from a trained ELMo encoder."""

from pathlib import Path

import keras
import numpy as np

import litmine.embeddings.elmo.network  # noqa: F401 (registers the layers that Keras loads)
from litmine.arguments import OneOrMany, to_list
from litmine.embeddings.elmo.inputs import build_text_inputs
from litmine.embeddings.formats import find_vectors_artifact, is_elmo
from litmine.errors import InputError
from litmine.store.location import PathLike
from litmine.training.batches import bucket_by_length
from litmine.training.loop import compile_inference


class Elmo:
    def __init__(self, path: Path, lowercase: bool) -> None:
        self.path, self.lowercase = path, lowercase
        self.encoder = keras.saving.load_model(path)
        self._run_encoder = compile_inference(self.encoder)

    @classmethod
    def open(cls, uri: PathLike) -> Elmo:
        if not is_elmo(artifact := find_vectors_artifact(uri)):
            raise InputError(f"{uri} was not trained with --algorithm elmo.")
        path = artifact.files.get_local_path(artifact.manifest.files["network"])
        return cls(path, artifact.manifest.settings["lowercase"])

    @property
    def output_dim(self) -> int:
        """The number of values per token, over all three layers."""
        return self.embed([["."]])[0].size

    def embed(self, sentences: OneOrMany[OneOrMany[str]]) -> list[np.ndarray]:
        """Return an array of shape `(token_count, 3, dim)` for each tokenized sentence."""
        token_lists: list[list[str]] = [to_list(sentence) for sentence in to_list(sentences)]
        embeddings, max_word_bytes = {}, self.encoder.input["spellings"].shape[1]
        for batch in bucket_by_length(np.array([len(tokens) for tokens in token_lists]), 64):
            inputs = build_text_inputs(
                [token_lists[index] for index in batch], max_word_bytes, self.lowercase
            )
            for index, states in zip(batch, self._run_encoder(inputs), strict=True):
                embeddings[index] = states[1 : len(token_lists[index]) + 1]
        return [embeddings[index] for index in range(len(token_lists))]
