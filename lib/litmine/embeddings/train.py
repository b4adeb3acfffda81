"""The `embed` stage: encode a corpus, train vectors with any algorithm, and commit them."""

from collections.abc import Callable
from functools import partial
from typing import Any

from litmine.embeddings.cuda import open_cuda_device
from litmine.embeddings.dataset import EncodedCorpus, TextSource, encode_corpus, open_text
from litmine.embeddings.dependency_skipgram import DependencyTrainer
from litmine.embeddings.glove import GloveTrainer
from litmine.embeddings.pair_dataset import EncodedPairs, encode_pairs
from litmine.embeddings.parameters import ElmoParameters, TrainingParameters
from litmine.embeddings.settings import EmbedSettings
from litmine.embeddings.skipgram import SkipGramTrainer
from litmine.embeddings.training_loop import Trainer, run_epochs
from litmine.embeddings.vectors import Vectors
from litmine.parallel import INLINE, Engine, Mapper
from litmine.store.artifact import Artifact
from litmine.store.blob_store import BlobStore
from litmine.store.checkpoint import Checkpoint
from litmine.store.location import Location, PathLike
from litmine.store.manifest import BuildSpec, Input
from litmine.store.temporary_directory import create_temporary_directory
from litmine.store.transaction import ArtifactTransaction
from litmine.syntax.pair_store import ContextPairs
from litmine.training.collective import Launcher, launch_in_process
from litmine.training.worker_result import get_consistent_result

STAGE_VERSION = 1
EpochCallback = Callable[[float, Vectors], None]
"""Called between epochs with the completed fraction of training and the current vectors."""


def build_vectors_spec(corpus: Input, settings: EmbedSettings, fraction: float = 1) -> BuildSpec:
    values = settings.model_dump(mode="json", exclude_none=True)
    fraction_setting = {} if fraction == 1 else {"corpus_fraction": fraction}
    return BuildSpec("vectors", STAGE_VERSION, values | fraction_setting, [corpus])


def embed(
    source: PathLike | TextSource,
    out: PathLike,
    settings: EmbedSettings | None = None,
    *,
    engine: Engine = INLINE,
    launch: Launcher = launch_in_process,
    tasks: Mapper | None = None,
) -> Artifact:
    """Train vectors on `source`. An interrupted run resumes after its last completed epoch.

    With `tasks`, a training that uses the GPU kernels runs in one task that reserves a GPU.
    """
    settings, text = settings or EmbedSettings(), open_text(source)
    if settings.algorithm == "deps":
        bags = ContextPairs.open(text.artifact).resolve_bags(settings.bags or ())
        settings = settings.model_copy(update={"bags": bags})
    transaction = ArtifactTransaction(out, build_vectors_spec(text.artifact.to_input(), settings))
    if current := transaction.get_up_to_date_artifact():
        return current
    if settings.uses_cuda_kernels:
        if tasks:
            task = partial(embed, text.artifact, settings=settings)
            return tasks.map("embed", task, [transaction.root])[0]
        open_cuda_device()  # reports a missing GPU before the corpus is encoded
    with create_temporary_directory() as local_directory:
        # Only the distributed algorithms read the encoded corpus from other machines.
        needs_shared_storage = settings.algorithm in ("glove", "elmo")
        files = (
            transaction.scratch_files
            if needs_shared_storage
            else BlobStore(Location.from_path(local_directory))
        )
        with transaction.time_step("encode"):
            encoded = (
                encode_pairs(text, files, settings.bags, settings.min_count)
                if isinstance(text, ContextPairs) and settings.bags
                else encode_corpus(text, files, settings.min_count, settings.lowercase)
            )
        return train_vectors(encoded, transaction, settings, engine=engine, launch=launch)


def train_vectors(
    encoded: EncodedCorpus,
    transaction: ArtifactTransaction,
    settings: EmbedSettings,
    *,
    engine: Engine = INLINE,
    launch: Launcher = launch_in_process,
    on_epoch_end: EpochCallback | None = None,
) -> Artifact:
    dataset = encoded.load_dataset(settings.min_count)
    checkpoint = Checkpoint(transaction.scratch / "checkpoint.npz")
    counts = {
        "words": len(dataset.vocabulary.words),
        "tokens": int(dataset.vocabulary.counts.sum()),
    }
    if settings.algorithm == "elmo":
        from litmine.embeddings.elmo.train import train_elmo  # noqa: PLC0415 (TensorFlow is slow)

        job = partial(train_elmo, encoded, settings, transaction.files, checkpoint)
        with transaction.time_step("train"):
            worker_result = get_consistent_result(
                launch(job, settings.get_parameters(ElmoParameters).workers, settings.device)
            )
        return transaction.commit(worker_result.files, counts=counts, metrics=worker_result.metrics)

    with transaction.time_step("prepare"):
        device = open_cuda_device() if settings.uses_cuda_kernels else None
        trainer: Trainer
        if settings.algorithm == "glove":
            trainer = GloveTrainer(dataset, settings, transaction.scratch_files, engine)
        elif isinstance(encoded, EncodedPairs) and settings.bags:
            pairs = encoded.load_pair_dataset(settings.bags, settings.min_count)
            trainer = DependencyTrainer(pairs, settings, device)
            counts["pairs"] = int(pairs.word_counts.sum())
        else:
            trainer = SkipGramTrainer(dataset, settings, device)
    with transaction.time_step("train"):
        epoch_count = settings.get_parameters(TrainingParameters).epochs
        download_parameters = device.download_parameters if device else None
        for history in run_epochs(trainer, settings, checkpoint, download_parameters):
            if on_epoch_end and len(history) < epoch_count:
                on_epoch_end(len(history) / epoch_count, trainer.get_vectors())
    tokens_per_second = counts["tokens"] * len(history) / sum(epoch.seconds for epoch in history)
    metrics: dict[str, Any] = {
        "loss": [epoch.loss for epoch in history],
        "tokens_per_second": round(tokens_per_second),
    }
    metrics |= {"device": device.name} if device else {}
    vectors = trainer.get_vectors()
    counts["words"] = len(vectors)
    return transaction.commit(
        vectors.write_files(transaction.files), counts=counts, metrics=metrics
    )
