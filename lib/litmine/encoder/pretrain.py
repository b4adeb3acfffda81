"""`litmine pretrain`: continue an encoder's masked-language-model training on a corpus."""

import logging
from dataclasses import dataclass

from litmine.corpus.reader import Corpus
from litmine.encoder.masked_text import SequenceStream
from litmine.encoder.pretrained import ENCODER_KIND, PretrainedEncoder
from litmine.encoder.settings import PretrainSettings
from litmine.encoder.source import EncoderSource
from litmine.store.artifact import Artifact
from litmine.store.blob_store import BlobStore
from litmine.store.checkpoint import Checkpoint
from litmine.store.location import PathLike
from litmine.store.manifest import BuildSpec
from litmine.store.transaction import ArtifactTransaction
from litmine.training.collective import Collective, Launcher, launch_in_process
from litmine.training.worker_result import (
    WorkerResult,
    compute_weights_fingerprint,
    get_consistent_result,
)

log = logging.getLogger(__name__)
STAGE_VERSION = 1


@dataclass(frozen=True)
class PretrainingJob:
    """The picklable callable that each worker runs."""

    pretrained: PretrainedEncoder
    stream: SequenceStream
    settings: PretrainSettings
    blob_store: BlobStore
    checkpoint: Checkpoint

    def __call__(self, collective: Collective) -> WorkerResult:
        from litmine.encoder.language_model import train_language_model  # noqa: PLC0415 (TensorFlow is slow)

        encoder, metrics = train_language_model(
            self.pretrained, self.stream, self.settings, collective, self.checkpoint
        )
        files = encoder.write_files(self.blob_store) if collective.rank == 0 else {}
        return WorkerResult(compute_weights_fingerprint(encoder.weights.values()), files, metrics)


def pretrain(
    corpus: PathLike,
    out: PathLike,
    encoder: PathLike,
    settings: PretrainSettings | None = None,
    *,
    launch: Launcher = launch_in_process,
) -> Artifact:
    """Train `encoder` on `corpus`, and write an artifact that `--encoder` accepts to `out`.

    `encoder` is a Hugging Face model name, a model directory or an earlier result. An interrupted
    run resumes from its checkpoint.
    """
    corpus, settings = Corpus.open(corpus), settings or PretrainSettings()
    source = EncoderSource.from_uri(encoder)
    inputs = [corpus.artifact.to_input(), source.input]
    spec = BuildSpec(
        ENCODER_KIND, STAGE_VERSION, settings.model_dump(mode="json"), inputs, ("device", "workers")
    )
    transaction = ArtifactTransaction(out, spec)
    if cached_artifact := transaction.get_up_to_date_artifact():
        return cached_artifact
    with transaction.time_step("read"):
        pretrained = source.load_encoder().select_layers(settings.layers)
        sequence_length = min(settings.max_tokens, pretrained.config.max_tokens)
        stream = SequenceStream.from_corpus(corpus, pretrained.tokenizer, sequence_length)
    token_count = settings.steps * settings.batch_size * sequence_length
    log.info("Training on %s subword tokens", f"{token_count:,}")
    with transaction.time_step("train"):
        checkpoint = Checkpoint(transaction.scratch / "checkpoint.npz")
        job = PretrainingJob(pretrained, stream, settings, transaction.files, checkpoint)
        result = get_consistent_result(launch(job, settings.workers, settings.device))
    counts = {
        "trained_tokens": token_count,
        "validation_documents": len(stream.validation_ids),
        "validation_tokens": stream.validation_sequences.size,
    }
    return transaction.commit(result.files, counts=counts, metrics=result.metrics)
