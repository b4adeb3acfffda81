"""`litmine crossval`: a model and the linear baseline, trained and scored on the same folds."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from litmine.arguments import OneOrMany, to_list, to_nonempty_list
from litmine.classifiers.architecture_registry import BASELINE_PREPROCESSORS
from litmine.classifiers.datasets import open_labelled_dataset
from litmine.classifiers.examples import Examples, LabelEncoder
from litmine.classifiers.fitting import (
    PretrainedModels,
    fit_classifier,
    fit_label_encoder,
    resolve_pretrained_models,
)
from litmine.classifiers.linear import (
    HashedTfidfVectorizer,
    compute_margins,
    extract_ngrams,
    fit_linear_svm,
)
from litmine.classifiers.report import (
    FoldPredictions,
    build_error_table,
    plot_precision_recall,
    summarize_folds,
)
from litmine.classifiers.settings import ClassifierSettings, CrossvalSettings
from litmine.classifiers.train import STAGE_VERSION
from litmine.errors import InputError
from litmine.parallel import INLINE, Mapper
from litmine.store.artifact import STARTER_VECTORS, Artifact
from litmine.store.blob_store import BlobStore
from litmine.store.hashing import compute_fingerprint
from litmine.store.location import PathLike
from litmine.store.manifest import BuildSpec, File, tag_inputs_with_role
from litmine.store.task_cache import TaskCache, TaskResult
from litmine.store.transaction import ArtifactTransaction
from litmine.training.collective import SINGLE_WORKER
from litmine.training.splits import assign_folds


class FoldResult(TaskResult):
    predictions: File

    @property
    def files(self) -> list[File]:
        return [self.predictions]


@dataclass(frozen=True)
class FoldRunner:
    """Trains on one fold's training split, and stores the predictions for its test split."""

    examples: Examples
    classes: LabelEncoder
    settings: ClassifierSettings
    pretrained: PretrainedModels
    blob_store: BlobStore

    def __call__(self, key: str, job: tuple[int, int, np.ndarray]) -> FoldResult:
        repeat_index, fold_index, test_mask = job
        train_examples = self.examples.select_rows(~test_mask)
        test_examples = self.examples.select_rows(test_mask)
        settings = self.settings.model_copy(update={"seed": self.settings.seed + repeat_index})
        model, metrics = fit_classifier(
            train_examples, self.classes, settings, self.pretrained, SINGLE_WORKER
        )
        test_indices = np.flatnonzero(test_mask)
        is_labelled = test_examples.compute_label_mask(self.classes)
        margins = self._compute_baseline_margins(train_examples, test_examples)
        columns = self.classes.decision_columns
        predictions = FoldPredictions(
            test_indices,
            np.full(len(test_indices), repeat_index),
            np.full(len(test_indices), fold_index),
            np.full(len(test_indices), model.threshold),
            np.full(len(test_indices), metrics["validation_yes_rate"]),
            # An unlabelled class gets the lowest score, so it counts as no prediction.
            (model.probabilities(test_examples.rows) * is_labelled)[:, columns],
            np.where(is_labelled, margins, min(margins.min(), -1))[:, columns],
        )
        return FoldResult(
            key=key, predictions=self.blob_store.put_arrays("fold.npz", predictions._asdict())
        )

    def _compute_baseline_margins(
        self, train_examples: Examples, test_examples: Examples
    ) -> np.ndarray:
        """Fit a linear SVM on unigram and bigram TF-IDF, with no validation split, and score."""
        preprocess = BASELINE_PREPROCESSORS[self.settings.kind]
        train_ngrams, test_ngrams = (
            [extract_ngrams(item.passages) for item in preprocess(split.rows)]
            for split in (train_examples, test_examples)
        )
        vectorizer = HashedTfidfVectorizer.fit(train_ngrams)
        targets = self.classes.encode_labels(train_examples.labels)
        weights = fit_linear_svm(
            vectorizer.transform(train_ngrams),
            targets,
            0.5,
            train_examples.compute_label_mask(self.classes),
            balanced=not self.classes.exclusive,
        )
        return compute_margins(vectorizer.transform(test_ngrams), weights)


def crossval(
    data: OneOrMany[PathLike],
    out: PathLike,
    settings: ClassifierSettings,
    protocol: CrossvalSettings | None = None,
    *,
    test: OneOrMany[PathLike] = (),
    vectors: PathLike = STARTER_VECTORS,
    corpus: OneOrMany[PathLike] = (),
    groups: PathLike | None = None,
    tasks: Mapper = INLINE,
) -> Artifact:
    """Cross-validate the classifier of `settings` on `data`, and write the report to `out`.

    With `test`, there is one fold, whose test split is the documents of `test` not in `data`.
    """
    data = to_nonempty_list(data, "data")
    test, corpus = to_list(test), to_list(corpus)
    protocol = protocol or CrossvalSettings()
    settings = settings.adapt_to_vectors(vectors)
    dataset = open_labelled_dataset(data, settings, corpus, groups)
    if settings.workers > 1:
        raise InputError(
            f"crossval runs folds in parallel with one worker each, not {settings.workers}. "
            "Omit --workers."
        )
    test_dataset = open_labelled_dataset(test, settings, corpus, groups) if test else None
    pretrained_inputs, load_pretrained = resolve_pretrained_models(vectors, settings)
    test_inputs = tag_inputs_with_role("test", test_dataset.inputs if test_dataset else [])
    values = {"task": settings.kind, **settings.model_dump(mode="json"), **protocol.model_dump()}
    inputs = [*dataset.inputs, *pretrained_inputs, *test_inputs]
    spec = BuildSpec("crossval", STAGE_VERSION, values, inputs, ("device",))
    transaction = ArtifactTransaction(out, spec)
    if cached_artifact := transaction.get_up_to_date_artifact():
        return cached_artifact

    examples = dataset.read_examples()
    classes, example_count = fit_label_encoder(examples, settings), len(examples.rows)
    if test_dataset:
        examples += test_dataset.read_examples().exclude_documents(set(examples.documents))
        if len(examples.rows) == example_count:
            raise InputError("All documents of --test are also in the training data.")
    base_key, jobs = spec._replace(unkeyed_settings=("device", "repeats", "max_folds")).key, {}
    for repeat_index in range(protocol.repeats):
        group_ids = examples.documents if protocol.split == "document" else range(example_count)
        fold_indices = (
            np.arange(len(examples.rows)) < example_count  # the test examples are fold 0
            if test_dataset
            else assign_folds(group_ids, protocol.folds, settings.seed + repeat_index)
        )
        for fold_index in range(
            1 if test_dataset else min(protocol.folds, protocol.max_folds or protocol.folds)
        ):
            key = compute_fingerprint(base_key, repeat_index, fold_index)
            jobs[key] = repeat_index, fold_index, fold_indices == fold_index
    task_cache = TaskCache(transaction, FoldResult)
    with transaction.time_step("folds"):
        runner = FoldRunner(examples, classes, settings, load_pretrained(), transaction.files)
        task_cache.run_tasks(
            tasks, f"crossval {settings.kind}", runner, task_cache.filter_missing(jobs)
        )

    fold_arrays = [
        transaction.files.read_arrays(task_cache.results[key].predictions) for key in jobs
    ]
    predictions = FoldPredictions(
        *(
            np.concatenate([arrays[name] for arrays in fold_arrays])
            for name in FoldPredictions._fields
        )
    )
    targets = classes.encode_labels(examples.labels)[predictions.rows, classes.decision_columns]
    classes = replace(classes, names=classes.names[classes.decision_columns])
    files = {
        "plot": transaction.files.put_file(
            "curves.png", partial(plot_precision_recall, predictions, targets)
        ),
        "errors": transaction.files.put_table(
            "errors.parquet", build_error_table(predictions, targets, examples, classes)
        ),
    }
    counts = {
        "examples": len(examples.rows),
        "documents": len(set(examples.documents)),
        "runs": len(jobs),
    }
    return task_cache.commit(
        list(jobs),
        files,
        counts | +examples.counts,
        summarize_folds(predictions, targets, classes, is_cross_corpus=bool(test_dataset)),
    )
