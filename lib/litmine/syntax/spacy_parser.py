"""An adapter that runs a spaCy pipeline on litmine's tokens."""

from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from litmine.errors import InputError
from litmine.syntax.trees import Token, Trees
from litmine.text.offsets import compute_offsets


class SpacyParser:
    def __init__(self, name: str) -> None:
        try:
            import spacy  # noqa: PLC0415 (optional dependency)

            self._nlp = spacy.load(name, exclude=["ner"])
        except (ImportError, OSError) as error:
            raise InputError(
                f"{name} is not a litmine parser, nor a spaCy pipeline that loads ({error}). "
                "Install spaCy with: pip install spacy"
            ) from error
        pipe_metas = map(self._nlp.get_pipe_meta, self._nlp.pipe_names)
        if not any("token.dep" in meta.assigns for meta in pipe_metas):
            raise InputError(f"The spaCy pipeline {name} has no dependency parser.")

    def get_pipeline_metadata(self) -> list[Any]:
        return [self._nlp.meta, self._nlp.config.to_str()]

    def parse(self, words: pa.DictionaryArray, lengths: np.ndarray, threads: int = 1) -> Trees:
        """Parse on one thread: `threads` is ignored."""
        from spacy.tokens import Doc  # noqa: PLC0415

        word_strings, vocabulary = words.dictionary_decode().to_pylist(), self._nlp.vocab
        with self._nlp.memory_zone():  # otherwise spaCy's string store grows without bound
            documents = (
                Doc(
                    vocabulary,
                    word_strings[start:end],
                    sent_starts=[index == start for index in range(start, end)],
                )
                for start, end in pairwise(compute_offsets(lengths).tolist())
            )
            return Trees.from_sentences(
                [list(map(_convert_token, doc)) for doc in self._nlp.pipe(documents)]
            )


def _convert_token(token: Any) -> Token:
    head = 0 if token.head == token else token.head.i + 1
    tag = token.tag_ or token.pos_
    return Token(token.text, (token.lemma_ or token.text).lower(), tag, head, token.dep_.lower())
