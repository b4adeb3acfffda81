"""`litmine train ppi`, `method` and `triage`: train a classifier and commit it as an artifact."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from litmine.arguments import OneOrMany, to_list, to_nonempty_list
from litmine.classifiers.datasets import open_labelled_dataset
from litmine.classifiers.examples import Examples, LabelEncoder
from litmine.classifiers.fitting import (
    PretrainedModels,
    fit_classifier,
    fit_label_encoder,
    resolve_pretrained_models,
)
from litmine.classifiers.ppi.stored_parser import PARSER_KEY, copy_parser
from litmine.classifiers.settings import LINEAR_NETWORK, ClassifierSettings
from litmine.classifiers.signature import compute_classifier_signature
from litmine.store.artifact import STARTER_VECTORS, Artifact
from litmine.store.blob_store import BlobStore
from litmine.store.feature_signature import FEATURE_SIGNATURE, has_signature
from litmine.store.location import Location, PathLike
from litmine.store.manifest import BuildSpec, tag_inputs_with_role
from litmine.store.transaction import ArtifactTransaction
from litmine.syntax.settings import DEFAULT_PARSER
from litmine.training.collective import SINGLE_WORKER, Collective, Launcher, launch_in_process
from litmine.training.worker_result import (
    WorkerResult,
    compute_weights_fingerprint,
    get_consistent_result,
)

STAGE_VERSION = 2


@dataclass(frozen=True)
class ClassifierTrainingJob:
    """The picklable callable that each worker runs."""

    examples: Examples
    classes: LabelEncoder
    settings: ClassifierSettings
    pretrained: PretrainedModels
    blob_store: BlobStore
    checkpoint_directory: Location

    def __call__(self, collective: Collective) -> WorkerResult:
        model, metrics = fit_classifier(
            self.examples,
            self.classes,
            self.settings,
            self.pretrained,
            collective,
            self.checkpoint_directory,
        )
        files = model.write_files(self.blob_store) if collective.rank == 0 else {}
        return WorkerResult(compute_weights_fingerprint(model.get_weights()), files, metrics)


def train_classifier(
    data: OneOrMany[PathLike],
    out: PathLike,
    settings: ClassifierSettings,
    *,
    vectors: PathLike = STARTER_VECTORS,
    corpus: OneOrMany[PathLike] = (),
    groups: PathLike | None = None,
    exclude: OneOrMany[PathLike] = (),
    launch: Launcher = launch_in_process,
) -> Artifact:
    """Train a classifier on `data` and write it to `out`. The type of `settings` selects the task.

    Documents that occur in the labelled files `exclude` are removed from the training data. An
    interrupted run resumes from its checkpoint.
    """
    data = to_nonempty_list(data, "data")
    corpus, exclude = to_list(corpus), to_list(exclude)
    settings = settings.adapt_to_vectors(vectors)
    dataset = open_labelled_dataset(data, settings, corpus, groups)
    excluded_dataset = open_labelled_dataset(exclude, settings, corpus, groups) if exclude else None
    pretrained_inputs, load_pretrained = resolve_pretrained_models(vectors, settings)
    inputs = [
        *dataset.inputs,
        *pretrained_inputs,
        *tag_inputs_with_role("exclude", excluded_dataset.inputs if excluded_dataset else []),
    ]
    spec = BuildSpec(
        settings.kind, STAGE_VERSION, settings.model_dump(mode="json"), inputs, ("device",)
    )
    transaction = ArtifactTransaction(out, spec)
    signature = compute_classifier_signature(settings)
    if has_signature(transaction.previous, signature) and (
        cached_artifact := transaction.get_up_to_date_artifact()
    ):
        return cached_artifact
    with transaction.time_step("read"):
        pretrained = load_pretrained()
        all_examples = dataset.read_examples()
        examples = (
            all_examples.exclude_documents(excluded_dataset.read_document_ids())
            if excluded_dataset
            else all_examples
        )
    classes = fit_label_encoder(examples, settings)
    with transaction.time_step("train"):
        job = ClassifierTrainingJob(
            examples, classes, settings, pretrained, transaction.files, transaction.scratch
        )
        result = (
            job(SINGLE_WORKER)  # a launcher would import TensorFlow
            if settings.network == LINEAR_NETWORK
            else get_consistent_result(launch(job, settings.workers, settings.device))
        )
    class_sizes = classes.encode_labels(examples.labels).sum(axis=0).tolist()
    excluded_count = len(all_examples.rows) - len(examples.rows)
    counts = {
        "documents": len(set(examples.documents)),
        "examples": len(examples.rows),
        **{f"labelled.{name}": size for name, size in zip(classes.names, class_sizes, strict=True)},
        **+(examples.counts + Counter({"dropped.excluded": excluded_count})),
    }
    id_lists = {"documents": sorted(set(examples.documents)), "missing": examples.missing_ids}
    files = {
        name: transaction.files.put_json(f"{name}.json", ids, None)
        for name, ids in id_lists.items()
    }
    state: dict[str, Any] = {FEATURE_SIGNATURE: signature}
    if settings.uses_parser:
        parser = Artifact.open(DEFAULT_PARSER)
        files |= copy_parser(parser, transaction.files)
        state[PARSER_KEY] = parser.to_input().model_dump()
    return transaction.commit(
        result.files | files, counts=counts, metrics=result.metrics, state=state
    )
