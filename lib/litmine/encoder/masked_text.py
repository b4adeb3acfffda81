"""A corpus as a stream of fixed-length token sequences, and their masking for pretraining."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import batched, chain, count, islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from litmine.corpus.reader import Corpus, ShardReader
from litmine.encoder.tokenizer import SubwordTokenizer
from litmine.errors import InputError

_VALIDATION_FRACTION, _MAX_VALIDATION_DOCUMENTS, _MAX_VALIDATION_TOKENS = 0.05, 200, 32_768
_DOCUMENTS_PER_CHUNK = 500
"""The number of documents that are tokenized, and whose sequences are shuffled, together."""
_MASK_PROBABILITY, _RANDOM_TOKEN_PROBABILITY = 0.8, 0.1
"""How a token to predict is hidden (Devlin et al. 2019). Otherwise it is left unchanged."""


@dataclass(frozen=True)
class SequenceStream:
    """Documents are concatenated with separators and cut into sequences, so none needs padding.

    Memory holds one shard's text and one chunk's tokens, whatever the size of the corpus.
    """

    shards: Sequence[ShardReader]
    tokenizer: SubwordTokenizer
    sequence_length: int
    validation_ids: frozenset[str]
    validation_sequences: np.ndarray

    @classmethod
    def from_corpus(
        cls, corpus: Corpus, tokenizer: SubwordTokenizer, sequence_length: int
    ) -> SequenceStream:
        """Hold out some documents of the largest shard. They depend on no seed."""
        shards = [shard for shard in corpus.shards() if shard.counts["tokens"]]
        if sum(shard.counts["documents"] for shard in shards) < 2:
            raise _create_size_error(sequence_length)
        rng = np.random.default_rng(0)
        documents = _read_documents(max(shards, key=lambda shard: shard.counts["tokens"]), rng)
        size = np.clip(int(len(documents) * _VALIDATION_FRACTION), 1, _MAX_VALIDATION_DOCUMENTS)
        held_out = documents.slice(0, size)
        chunks = list(_iter_chunks(held_out["text"], tokenizer, sequence_length))
        if not chunks:
            raise _create_size_error(sequence_length)
        sequences = rng.permutation(np.concatenate(chunks))
        return cls(
            shards,
            tokenizer,
            sequence_length,
            frozenset(held_out["id"].to_pylist()),
            sequences[: _MAX_VALIDATION_TOKENS // sequence_length],
        )

    def iter_sequences(self, seed: int) -> Iterator[np.ndarray]:
        """Yield training sequences endlessly, in a new order for each pass over the corpus."""
        is_training = ~pc.field("id").isin(list(self.validation_ids))
        for pass_index in count():
            rng, sequence_count = np.random.default_rng([seed, pass_index]), 0
            texts = chain.from_iterable(
                _read_documents(self.shards[index], rng).filter(is_training)["text"]
                for index in rng.permutation(len(self.shards))
            )
            for chunk in _iter_chunks(texts, self.tokenizer, self.sequence_length):
                sequence_count += len(chunk)
                yield from rng.permutation(chunk)
            if not sequence_count:
                raise _create_size_error(self.sequence_length)

    def compute_log_frequencies(self, vocabulary_size: int, token_count: int) -> np.ndarray:
        """Return smoothed log-probabilities of the tokens in a sample of up to `token_count`."""
        token_count = min(token_count, sum(shard.counts["tokens"] for shard in self.shards))
        sample = list(islice(self.iter_sequences(0), token_count // self.sequence_length + 1))
        counts = np.bincount(np.ravel(sample), minlength=vocabulary_size) + 0.5
        counts[list(self.tokenizer.special_ids)] = 0.5
        return np.log(counts / counts.sum()).astype(np.float32)


def _create_size_error(sequence_length: int) -> InputError:
    return InputError(
        f"The corpus has too little text: pretraining needs a sequence of {sequence_length} tokens "
        f"in the {_VALIDATION_FRACTION:.0%} of the documents that it holds out, and in the others. "
        "Add documents, or lower --max-tokens."
    )


def _read_documents(shard: ShardReader, rng: np.random.Generator) -> pa.Table:
    """Return the `id` and `text` of the shard's documents, in random order."""
    table = shard.table()
    passages = table["passages"].combine_chunks()
    texts = pa.ListArray.from_arrays(passages.offsets, passages.values.field("text"))
    documents = pa.table({"id": table["id"], "text": pc.binary_join(texts, " ")})
    return documents.take(rng.permutation(len(documents)))


def _iter_chunks(
    texts: Iterable[pa.StringScalar], tokenizer: SubwordTokenizer, sequence_length: int
) -> Iterator[np.ndarray]:
    """Yield nonempty matrices whose rows are a start token, consecutive tokens and a separator."""
    start, separator, _ = tokenizer.special_ids
    width, tokens = sequence_length - 2, np.zeros(0, np.int32)
    for chunk in batched((text.as_py() for text in texts), _DOCUMENTS_PER_CHUNK, strict=False):
        documents = (
            np.array([*ids, separator], np.int32) for ids in tokenizer.encode_texts(chunk) if ids
        )
        tokens = np.concatenate([tokens, *documents])
        body, tokens = np.split(tokens, [len(tokens) // width * width])
        if len(body):
            yield np.pad(
                body.reshape(-1, width), [(0, 0), (1, 1)], constant_values=(start, separator)
            )


def mask_sequences(
    sequences: np.ndarray,
    tokenizer: SubwordTokenizer,
    mask_rate: float,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return `(masked_sequences, positions, targets)`, with equally many positions in each row."""
    special_ids = tokenizer.special_ids
    priorities = rng.random(sequences.shape) + np.isin(sequences, special_ids)
    target_count = max(1, round(mask_rate * (sequences.shape[1] - 2)))
    positions = np.argsort(priorities, axis=1)[:, :target_count].astype(np.int32)
    targets = np.take_along_axis(sequences, positions, axis=1)
    draws = rng.random(targets.shape)
    replacements = np.select(
        [draws < _MASK_PROBABILITY, draws < _MASK_PROBABILITY + _RANDOM_TOKEN_PROBABILITY],
        [special_ids.mask, rng.integers(tokenizer.vocabulary_size, size=targets.shape)],
        targets,
    )
    masked_sequences = sequences.copy()
    np.put_along_axis(masked_sequences, positions, replacements, axis=1)
    return masked_sequences, positions, targets
