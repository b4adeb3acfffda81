"""What `train` and `crossval` share: the pretrained models, the classes, and fitting each stage."""

from collections.abc import Callable
from typing import Any, NamedTuple

from litmine.classifiers.examples import Examples, LabelEncoder
from litmine.classifiers.model import Classifier
from litmine.classifiers.settings import LINEAR_NETWORK, RANDOM_VECTORS, ClassifierSettings
from litmine.classifiers.triage.linear_scorer import STARTER_TRIAGE
from litmine.classifiers.triage.training import fit_linear_classifier
from litmine.embeddings.formats import find_vectors_artifact, get_vectors_input
from litmine.encoder.pretrained import PretrainedEncoder
from litmine.encoder.source import EncoderSource
from litmine.store.artifact import Artifact
from litmine.store.location import Location, PathLike
from litmine.store.manifest import Input
from litmine.training.collective import Collective
from litmine.training.splits import compute_validation_mask


class PretrainedModels(NamedTuple):
    vectors_uri: PathLike | None
    """A URI that any worker can open, or None for randomly initialized embeddings."""
    encoder: PretrainedEncoder | None = None
    """Sent to the workers, so that they need neither the hub nor the driver's disk."""


def resolve_pretrained_models(
    vectors: PathLike, settings: ClassifierSettings
) -> tuple[list[Input], Callable[[], PretrainedModels]]:
    """Return the manifest inputs of `vectors` and `settings.encoder`, and their loader."""
    if settings.network == LINEAR_NETWORK:
        return [Artifact.open(STARTER_TRIAGE).to_input()], lambda: PretrainedModels(None)
    inputs, vectors_uri = list[Input](), None
    if vectors != RANDOM_VECTORS:
        artifact = find_vectors_artifact(vectors)
        vectors_uri = artifact.name if artifact else Location.from_path(vectors)
        inputs.append(get_vectors_input(vectors))
    if not settings.encoder:
        return inputs, lambda: PretrainedModels(vectors_uri)
    source = EncoderSource.from_uri(settings.encoder)
    return [*inputs, source.input], lambda: PretrainedModels(
        vectors_uri, source.load_encoder().select_layers(settings.encoder_layers)
    )


def fit_label_encoder(examples: Examples, settings: ClassifierSettings) -> LabelEncoder:
    """Return the classes of `examples`, or raise `InputError` if no validation split exists."""
    classes = LabelEncoder.from_labels(examples.labels, settings.max_class_count)
    targets = classes.encode_labels(examples.labels)
    compute_validation_mask(examples.documents, targets, settings.validation, 0)
    return classes


def fit_classifier(
    examples: Examples,
    classes: LabelEncoder,
    settings: ClassifierSettings,
    pretrained: PretrainedModels,
    collective: Collective,
    checkpoint_directory: Location | None = None,
) -> tuple[Classifier, dict[str, Any]]:
    """Train all stages on this worker, and return `(classifier, metrics)`."""
    if settings.network == LINEAR_NETWORK:
        return fit_linear_classifier(examples, settings)
    from litmine.classifiers.ensemble_training import fit_ensemble  # noqa: PLC0415 (TensorFlow is slow)

    result = fit_ensemble(
        examples, classes, settings, pretrained.vectors_uri, collective, checkpoint_directory
    )
    if pretrained.encoder:
        from litmine.classifiers.encoder_training import add_encoder_stage  # noqa: PLC0415

        result = add_encoder_stage(
            result, examples, settings, pretrained.encoder, collective, checkpoint_directory
        )
    return result.classifier, result.metrics
