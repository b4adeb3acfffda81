"""Training of ELMo's bidirectional language model on an encoded corpus."""

from collections.abc import Iterator, Sequence

import keras
import numpy as np

from litmine.embeddings.dataset import (
    Chunk,
    EncodedCorpus,
    TokenDataset,
    WorkUnit,
    build_work_units,
)
from litmine.embeddings.elmo import network
from litmine.embeddings.elmo.inputs import (
    PRESETS,
    START_TOKEN,
    STOP_TOKEN,
    UNKNOWN_TOKEN,
    build_encoder_inputs,
    encode_words,
)
from litmine.embeddings.parameters import ElmoParameters
from litmine.embeddings.sampling import SENTENCE_END, compute_negative_distribution
from litmine.embeddings.settings import EmbedSettings
from litmine.embeddings.vectors import Vectors
from litmine.errors import InputError
from litmine.store.blob_store import BlobStore
from litmine.store.checkpoint import Checkpoint
from litmine.training.batches import (
    Batch,
    NetworkInputs,
    bucket_by_length,
    pad_sequences,
    shard_batch,
)
from litmine.training.collective import Collective
from litmine.training.loop import TrainingTask, compile_inference, train_network
from litmine.training.precision import precision_scope
from litmine.training.worker_result import WorkerResult, compute_weights_fingerprint, store_network

_SPECIAL_TOKENS = [START_TOKEN, STOP_TOKEN, UNKNOWN_TOKEN]
_START_ID, _STOP_ID, _UNKNOWN_ID = range(len(_SPECIAL_TOKENS))
_MAX_SENTENCE_LENGTH = 100
"""Longer sentences are split, which bounds the memory of a batch."""
_MAX_VALIDATION_CHUNKS = 4


class LanguageModel:
    def __init__(
        self, dataset: TokenDataset, settings: EmbedSettings, collective: Collective
    ) -> None:
        self.vocabulary, self.seed, self.collective = dataset.vocabulary, settings.seed, collective
        parameters = settings.get_parameters(ElmoParameters)
        self.preset = preset = PRESETS[parameters.preset]
        self.spellings = encode_words(
            [*_SPECIAL_TOKENS, *dataset.vocabulary.words], preset.max_word_bytes
        )
        self.class_count = min(len(self.spellings), preset.max_class_count)
        if len(dataset.chunks) < 2:
            raise InputError("ELMo needs at least 10,000 tokens, including a validation split.")
        chunks = [
            dataset.chunks[index]
            for index in np.random.default_rng(0).permutation(len(dataset.chunks))
        ]
        validation_count = int(np.clip(len(chunks) // 20, 1, _MAX_VALIDATION_CHUNKS))
        self.validation_sentences = self._read_sentences(WorkUnit(chunks[:validation_count]))
        self.chunks = chunks[validation_count:]

        self.counts = self._count_classes(self.chunks)
        self.log_unigram = np.log(self.counts / self.counts.sum())
        self.negative_distribution = compute_negative_distribution(self.counts)
        self.precision = parameters.precision
        with precision_scope(self.precision):
            self.encoder = network.build_encoder(preset)
        log_expected_counts = np.log(self.negative_distribution * preset.negative_count)
        self.softmax = network.SampledSoftmax(
            self.log_unigram, log_expected_counts, preset.projection_dim, self.precision
        )
        words = keras.Input((None,), dtype="int32", name="words")
        negatives = keras.Input((), dtype="int32", name="noise")
        self.network = keras.Model(
            {**self.encoder.input, "words": words, "noise": negatives},
            self.softmax(self.encoder.output, words, negatives),
        )
        self._run_encoder = compile_inference(self.encoder)

    def _to_spelling_rows(self, tokens: np.ndarray) -> np.ndarray:
        is_known = tokens < len(self.vocabulary.words)
        return np.select(
            [tokens == SENTENCE_END, is_known],
            [_STOP_ID, tokens + len(_SPECIAL_TOKENS)],
            _UNKNOWN_ID,
        )

    def _to_class_ids(self, rows: np.ndarray) -> np.ndarray:
        return np.where(rows < self.class_count, rows, _UNKNOWN_ID).astype(np.int32)

    def _count_classes(self, chunks: Sequence[Chunk]) -> np.ndarray:
        """Count each class with add-one smoothing. The start and stop tokens split one count."""
        counts = np.ones(self.class_count)
        for chunk in chunks:
            np.add.at(
                counts,
                self._to_class_ids(self._to_spelling_rows(WorkUnit([chunk]).read_records())),
                1.0,
            )
        counts[[_START_ID, _STOP_ID]] = counts[_STOP_ID] / 2
        return counts

    def _read_sentences(self, unit: WorkUnit) -> list[np.ndarray]:
        rows = self._to_spelling_rows(unit.read_records())
        return [
            np.concatenate(
                [[_START_ID], sentence[:-1][start : start + _MAX_SENTENCE_LENGTH], [_STOP_ID]]
            )
            for sentence in np.split(rows, np.flatnonzero(rows == _STOP_ID)[:-1] + 1)
            for start in range(0, len(sentence) - 1, _MAX_SENTENCE_LENGTH)
        ]

    def _build_worker_batch(
        self, sentences: list[np.ndarray], batch: np.ndarray
    ) -> tuple[NetworkInputs, np.ndarray, np.ndarray]:
        """Return `(inputs, class_ids, prediction_weights)` for this worker's part of `batch`."""
        worker_indices, weights = shard_batch(batch, self.collective)
        worker_sentences = [sentences[index] for index in worker_indices]
        rows = pad_sequences(worker_sentences)
        prediction_mask = (
            np.arange(rows.shape[1] - 1)
            < np.array([len(sentence) - 1 for sentence in worker_sentences])[:, None]
        )
        return (
            build_encoder_inputs(worker_sentences, self.spellings),
            self._to_class_ids(rows),
            prediction_mask * weights[:, None],
        )

    def iter_batches(self, epoch: int) -> Iterator[Batch]:
        rng = np.random.default_rng([self.seed, epoch])
        cumulative_probabilities = np.cumsum(self.negative_distribution)[:-1]
        for unit in build_work_units(self.chunks, rng):
            sentences = self._read_sentences(unit)
            for batch in bucket_by_length(
                np.array([len(sentence) for sentence in sentences]), self.preset.batch_size, rng
            ):
                inputs, words, weights = self._build_worker_batch(sentences, batch)
                negatives = np.searchsorted(
                    cumulative_probabilities, rng.random(self.preset.negative_count)
                ).astype(np.int32)
                yield Batch(
                    {**inputs, "words": words, "noise": negatives},
                    np.zeros((), np.float32),
                    weights,
                )

    def compute_log_likelihoods(self) -> tuple[float, float]:
        """Return the mean validation log-likelihoods of this model and of a unigram model.

        Both are per predicted word, over both directions. This model uses the full softmax.
        """
        embeddings, bias = self.softmax.embeddings.numpy(), self.softmax.bias.numpy()
        sums, block_size = np.zeros(3, np.float32), max(1, 2**24 // self.class_count)
        for batch in bucket_by_length(
            np.array([len(sentence) for sentence in self.validation_sentences]),
            self.preset.batch_size,
        ):
            inputs, words, weights = self._build_worker_batch(self.validation_sentences, batch)
            forward, backward = np.split(self._run_encoder(inputs)[:, :, -1], 2, axis=-1)
            prediction_mask = weights > 0
            states = np.concatenate(
                [forward[:, :-1][prediction_mask], backward[:, 1:][prediction_mask]]
            )
            targets = np.concatenate(
                [words[:, 1:][prediction_mask], words[:, :-1][prediction_mask]]
            )
            for start in range(0, len(targets), block_size):
                logits = states[start : start + block_size] @ embeddings.T + bias
                block_targets = targets[start : start + block_size]
                model_scores = (
                    logits[np.arange(len(block_targets)), block_targets]
                    - keras.ops.logsumexp(logits, axis=1).numpy()
                )
                # Each direction predicts one boundary token, which gets the count of both.
                unigram_scores = self.log_unigram[block_targets] + np.log(2) * (
                    block_targets < _UNKNOWN_ID
                )
                sums += (model_scores.sum(), unigram_scores.sum(), len(block_targets))
        model_sum, unigram_sum, count = np.asarray(self.collective.allreduce([sums])[0]).tolist()
        return model_sum / count, unigram_sum / count

    def get_float32_encoder(self) -> keras.Model:
        if self.precision == "float32":
            return self.encoder
        with precision_scope("float32"):
            encoder = network.build_encoder(self.preset)
        encoder.set_weights(self.encoder.get_weights())
        return encoder

    def compute_word_vectors(self, encoder: keras.Model) -> Vectors:
        """Return the context-independent output of the character layer for each word."""
        word_layer_output = encoder.get_layer("word_layer").output
        run_word_layer = compile_inference(
            keras.Model({"spellings": encoder.input["spellings"]}, word_layer_output)
        )
        spellings = self.spellings[len(_SPECIAL_TOKENS) :]
        blocks = np.split(spellings, range(1024, len(spellings), 1024))
        matrix = np.concatenate(
            [run_word_layer({"spellings": block.astype(np.int32)}) for block in blocks]
        )
        return Vectors(self.vocabulary.words, matrix, self.vocabulary.counts)


def train_elmo(
    encoded: EncodedCorpus,
    settings: EmbedSettings,
    files: BlobStore,
    checkpoint: Checkpoint,
    collective: Collective,
) -> WorkerResult:
    keras.utils.set_random_seed(settings.seed)
    model = LanguageModel(encoded.load_dataset(settings.min_count), settings, collective)
    parameters = settings.get_parameters(ElmoParameters)
    task = TrainingTask(
        model.network,
        keras.optimizers.Adam(parameters.alpha, global_clipnorm=5.0),
        lambda losses, _targets: losses,
        model.iter_batches,
        token_count := float(sum(chunk.size for chunk in model.chunks)),
        lambda: model.compute_log_likelihoods()[0],
    )
    history = train_network(
        task,
        epochs=parameters.epochs,
        patience=2,
        collective=collective,
        checkpoint=checkpoint,
    )
    log_likelihood, unigram_log_likelihood = model.compute_log_likelihoods()
    metrics = {
        "loss": [epoch.loss for epoch in history],
        "perplexity": float(np.exp(-log_likelihood)),
        "unigram_perplexity": float(np.exp(-unigram_log_likelihood)),
        "tokens_per_second": round(
            token_count * len(history) / sum(epoch.seconds for epoch in history)
        ),
    }
    stored_files = {}
    if collective.rank == 0:
        encoder = model.get_float32_encoder()
        stored_files = {
            "network": store_network(encoder, files),
            **model.compute_word_vectors(encoder).write_files(files),
        }
    return WorkerResult(
        compute_weights_fingerprint(model.network.get_weights()), stored_files, metrics
    )
