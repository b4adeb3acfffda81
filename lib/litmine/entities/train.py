"""Training and scoring the mention tagger."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from litmine.arguments import OneOrMany, to_nonempty_list
from litmine.entities.features import MentionFeaturizer
from litmine.entities.gold_mentions import AnnotatedSentence, Convention
from litmine.entities.lexicon import Lexicon
from litmine.entities.mention_model import MentionModel
from litmine.entities.mention_scoring import compute_span_metrics, group_documents
from litmine.entities.name_typing import fit_type_weights
from litmine.entities.settings import MentionSettings
from litmine.entities.signature import compute_tagger_signature
from litmine.entities.tag_encoding import encode_labels
from litmine.entities.tagger import MentionTagger, load_starter_lexicon, predict_documents
from litmine.entities.training_data import find_mention_files, read_annotated_sentences
from litmine.errors import InputError
from litmine.linear_models.multitask_crf import MultitaskCrfTrainer
from litmine.linear_models.word_features import EMPTY_CLUSTER_TABLE, ClusterSource
from litmine.store.artifact import Artifact, fingerprint_file_input
from litmine.store.feature_signature import FEATURE_SIGNATURE, has_signature
from litmine.store.hashing import compute_fingerprint
from litmine.store.location import PathLike
from litmine.store.manifest import BuildSpec, Input
from litmine.store.transaction import ArtifactTransaction
from litmine.text.offsets import compute_offsets
from litmine.text.pretokenizer import pretokenize

STAGE_VERSION = 2
_TAG_TABLE_SIZE = 1 << 22
_GENE_BIASES = (0.0, -0.25, 0.25, -0.5, 0.5, -0.8, 0.8)
"""The values to select from. Of two with the same F1, the earlier is selected."""
_VALIDATION_FRACTION, _MAX_VALIDATION_DOCUMENTS = 0.1, 1500
_VALIDATION_EPOCH_FRACTION = 2 / 3


def train_mentions(
    data: OneOrMany[PathLike],
    out: PathLike,
    settings: MentionSettings | None = None,
    *,
    clusters: ClusterSource | None = None,
    lexicon: Lexicon | None = None,
    excluded_documents: Collection[str] = (),
) -> Artifact:
    """Train a mention tagger on `data`, and return its artifact at `out`.

    `lexicon` defaults to that of `starter:mentions`. `excluded_documents` has the PMIDs, or other
    document ids, to leave out.
    """
    settings, lexicon = settings or MentionSettings(), lexicon or load_starter_lexicon()
    files, excluded = find_mention_files(to_nonempty_list(data, "data")), set(excluded_documents)
    inputs = [
        *map(fingerprint_file_input, files),
        *([clusters.input] if clusters else []),
        Input(uri="lexicon", fingerprint=lexicon.compute_fingerprint()),
        Input(uri="excluded_documents", fingerprint=compute_fingerprint(sorted(excluded))),
    ]
    transaction = ArtifactTransaction(
        out, BuildSpec("mentions", STAGE_VERSION, settings.model_dump(mode="json"), inputs)
    )
    signature = compute_tagger_signature()
    if has_signature(transaction.previous, signature) and (
        current := transaction.get_up_to_date_artifact()
    ):
        return current
    all_sentences = read_annotated_sentences(files)
    sentences = [sentence for sentence in all_sentences if sentence.document not in excluded]
    if not sentences:
        raise InputError(f"{files[0]}: every document is in excluded_documents.")
    featurizer = MentionFeaturizer(
        clusters.build_cluster_table() if clusters else EMPTY_CLUSTER_TABLE, lexicon
    )
    with transaction.time_step("train"):
        models, metrics = fit_models(sentences, featurizer, settings)
    weights = {f"tags.{convention}": model.tag_weights for convention, model in models.items()}
    weights["types"] = next(iter(models.values())).type_weights
    stored_files = {
        "clusters": transaction.files.put_table("clusters.parquet", featurizer.cluster_table),
        "names": transaction.files.put_table(
            "names.parquet", lexicon.table, **Lexicon.PARQUET_OPTIONS
        ),
    } | {
        key: transaction.files.put_arrays(f"{key.replace('.', '-')}.npz", arrays._asdict())
        for key, arrays in weights.items()
    }
    counts = {
        "sentences": len(sentences),
        "mentions": sum(len(sentence.spans) for sentence in sentences),
        "dropped.excluded_sentence": len(all_sentences) - len(sentences),
    }
    biases = [[str(convention), model.gene_bias] for convention, model in models.items()]
    state = {"gene_biases": biases, FEATURE_SIGNATURE: signature}
    return transaction.commit(stored_files, counts=counts, metrics=metrics, state=state)


def fit_models(
    sentences: Sequence[AnnotatedSentence], featurizer: MentionFeaturizer, settings: MentionSettings
) -> tuple[dict[Convention, MentionModel], dict[str, float]]:
    """Train one task per convention. Return the name and phrase models, and validation metrics.

    The validation documents are left out of the first epochs, after which they select each
    model's `gene_bias`. The remaining epochs use every sentence.
    """
    tokens = pretokenize(pa.array([sentence.text for sentence in sentences], pa.string()))
    inputs = featurizer.featurize_words(tokens.words.dictionary).build_inputs(
        tokens.words.indices.to_numpy(), compute_offsets(tokens.lengths)
    )
    labels, rng = encode_labels(tokens, sentences), np.random.default_rng(settings.seed)
    conventions = sorted({sentence.convention for sentence in sentences}, key=[*Convention].index)
    tasks = np.array([conventions.index(sentence.convention) for sentence in sentences])
    validation_indices = {
        convention: _sample_documents(sentences, convention, rng)
        for convention in conventions
        if convention in (conventions[0], Convention.PHRASES)
    }
    orders = [rng.permutation(len(sentences)) for _ in range(settings.epochs)]
    first_epoch_count = int(np.ceil(settings.epochs * _VALIDATION_EPOCH_FRACTION))
    held_out = np.concatenate(list(validation_indices.values()))
    trainer = MultitaskCrfTrainer(inputs, labels.allowed_tags, tasks, _TAG_TABLE_SIZE)
    trainer.train_epochs([order[~np.isin(order, held_out)] for order in orders[:first_epoch_count]])

    type_weights = fit_type_weights(inputs, labels, featurizer.lexicon, rng)
    biases, metrics = dict[Convention, float](), dict[str, float]()
    for convention, indices in validation_indices.items():
        weights = trainer.export_weights(conventions.index(convention))
        biases[convention], scores = _select_gene_bias(
            MentionModel(featurizer, weights, type_weights, 0), [sentences[i] for i in indices]
        )
        prefix = "validation" if convention == conventions[0] else "phrase_validation"
        metrics |= {f"{prefix}_{name}": scores[name] for name in ("precision", "recall", "f1")}
    trainer.train_epochs(orders[first_epoch_count:] or [rng.permutation(held_out)])
    return {
        convention: MentionModel(
            featurizer, trainer.export_weights(conventions.index(convention)), type_weights, bias
        )
        for convention, bias in biases.items()
    }, metrics


def _sample_documents(
    sentences: Sequence[AnnotatedSentence], convention: Convention, rng: np.random.Generator
) -> np.ndarray:
    """Return the sentence indices of a random sample of the documents of `convention`."""
    indices = np.flatnonzero([sentence.convention == convention for sentence in sentences])
    documents = np.array([sentences[index].document or f"#{index}" for index in indices.tolist()])
    _, document_ids = np.unique(documents, return_inverse=True)
    document_count = document_ids.max() + 1
    sample_size = min(
        int(np.ceil(document_count * _VALIDATION_FRACTION)), _MAX_VALIDATION_DOCUMENTS
    )
    return indices[np.isin(document_ids, rng.choice(document_count, sample_size, replace=False))]


def _select_gene_bias(
    model: MentionModel, sentences: Sequence[AnnotatedSentence]
) -> tuple[float, dict[str, float]]:
    """Return the one of `_GENE_BIASES` with the best F1 on `sentences`, and its metrics."""
    documents = group_documents(sentences)
    metrics = {
        bias: compute_span_metrics(
            sentences, predict_documents(replace(model, gene_bias=bias), documents)
        )
        for bias in _GENE_BIASES
    }
    return max(metrics.items(), key=lambda item: item[1]["f1"])


def score_mentions(artifact: Artifact, data: Sequence[PathLike]) -> dict[str, float]:
    """Return exact-match span metrics on `data`, and the number of gold mentions.

    IOB files are scored with the spans of `find`, and other formats with those of `tag_documents`.
    """
    tagger, sentences = (
        MentionTagger.open(artifact),
        read_annotated_sentences(find_mention_files(data)),
    )
    phrases = [sentence for sentence in sentences if sentence.convention == Convention.PHRASES]
    names = [sentence for sentence in sentences if sentence.convention != Convention.PHRASES]
    predictions = [
        *predict_documents(tagger.phrase_model, group_documents(phrases)),
        *tagger.tag_documents(group_documents(names)),
    ]
    return compute_span_metrics([*phrases, *names], predictions)
