"""Training the parser on a treebank, and storing it as an artifact."""

import logging
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from litmine.arguments import OneOrMany, to_nonempty_list
from litmine.errors import InputError
from litmine.linear_models.crf import CrfInputs, predict_crf, train_crf
from litmine.linear_models.feature_hashing import MAX_CLASSES
from litmine.linear_models.word_features import (
    EMPTY_CLUSTER_TABLE,
    ClusterSource,
    WordFeaturizer,
    get_token_attributes,
)
from litmine.parallel import get_usable_core_count
from litmine.store.artifact import Artifact, fingerprint_file_input
from litmine.store.feature_signature import FEATURE_SIGNATURE, has_signature
from litmine.store.location import PathLike
from litmine.store.manifest import BuildSpec
from litmine.store.transaction import ArtifactTransaction
from litmine.syntax.conllu import find_treebanks, read_conllu
from litmine.syntax.parser.labeller import build_labeller_inputs
from litmine.syntax.parser.lemmatizer import Lemmatizer
from litmine.syntax.parser.model import ParserModel
from litmine.syntax.parser.signature import compute_parser_signature
from litmine.syntax.parser.tagger import build_tagger_inputs
from litmine.syntax.parser.token_attributes import build_tagged_tokens, compute_bracket_deltas
from litmine.syntax.parser.transitions import compute_oracle_moves, train_transitions
from litmine.syntax.retokenize import retokenize_sentences
from litmine.syntax.settings import ParserSettings
from litmine.syntax.trees import Token, Trees, is_verb

log = logging.getLogger(__name__)
STAGE_VERSION = 1
_TABLE_SIZES = {"tags": 1 << 21, "moves": 1 << 22, "labels": 1 << 21}
_JACKKNIFE_FOLDS = 5
_MAX_CRF_EPOCHS = 8


def train_parser(
    data: OneOrMany[PathLike],
    out: PathLike,
    settings: ParserSettings | None = None,
    *,
    clusters: ClusterSource | None = None,
) -> Artifact:
    """Train a parser on the CoNLL-U files in `data`, and return its artifact at `out`.

    `clusters` provides features for the words that are not in the treebank.
    """
    data = to_nonempty_list(data, "data")
    settings, files = settings or ParserSettings(), find_treebanks(data)
    inputs = [*map(fingerprint_file_input, files), *([clusters.input] if clusters else [])]
    transaction = ArtifactTransaction(
        out, BuildSpec("parser", STAGE_VERSION, settings.model_dump(mode="json"), inputs)
    )
    signature = compute_parser_signature()
    if has_signature(transaction.previous, signature) and (
        current := transaction.get_up_to_date_artifact()
    ):
        return current
    treebank = [sentence for file in files for sentence in read_conllu(file)]
    sentences = (
        retokenize_sentences(treebank)
        if settings.retokenise
        else [sentence.tokens for sentence in treebank]
    )
    trees = Trees.from_sentences(sentences)
    sentence_ranges = zip(trees.bounds[:-1], trees.bounds[1:], strict=True)
    non_projective_count = sum(
        not len(compute_oracle_moves(trees.heads, start, end)) for start, end in sentence_ranges
    )
    with transaction.time_step("clusters"):
        featurizer = WordFeaturizer(
            clusters.build_cluster_table() if clusters else EMPTY_CLUSTER_TABLE
        )
    with transaction.time_step("train"):
        model = fit_parser(sentences, featurizer, settings)
    counts = {
        "sentences": len(sentences),
        "tokens": len(trees.tokens),
        "dropped.crossing_arcs": non_projective_count,
    }
    return transaction.commit(
        model.write_files(transaction.files), counts=counts, state={FEATURE_SIGNATURE: signature}
    )


def fit_parser(
    sentences: list[list[Token]], featurizer: WordFeaturizer, settings: ParserSettings
) -> ParserModel:
    trees, rng = Trees.from_sentences(sentences), np.random.default_rng(settings.seed)
    (word_ids, words), (tags, tag_names), (labels, label_names) = map(
        trees.get_encoded_column, ("word", "tag", "label")
    )
    if max(len(tag_names), len(label_names)) > MAX_CLASSES:
        raise InputError(f"The treebank has more than {MAX_CLASSES} distinct tags or labels.")
    epoch_orders = [rng.permutation(len(sentences)) for _ in range(settings.epochs)]
    tokens, crf_orders = (
        get_token_attributes(featurizer.compute_attributes(words), word_ids),
        epoch_orders[:_MAX_CRF_EPOCHS],
    )
    tagger_inputs = build_tagger_inputs(tokens, trees.bounds)

    with ThreadPoolExecutor(get_usable_core_count()) as pool:
        log.info("Training the tagger")
        tagger_future = pool.submit(
            train_crf, tagger_inputs, tags, crf_orders, len(tag_names), _TABLE_SIZES["tags"]
        )
        predicted_tags = _jackknife_tags(tagger_inputs, tags, crf_orders, len(tag_names), pool)
        log.info("Training the parser")
        tagged_tokens = build_tagged_tokens(
            tokens, predicted_tags, compute_bracket_deltas(words)[word_ids], trees.bounds
        )
        labeller_inputs = build_labeller_inputs(
            tagged_tokens, trees.heads, is_verb(tag_names.to_pylist())[predicted_tags]
        )
        labeller_future = pool.submit(
            train_crf,
            labeller_inputs,
            labels,
            crf_orders,
            len(label_names),
            _TABLE_SIZES["labels"],
        )
        move_weights = train_transitions(
            tagged_tokens, trees.heads, epoch_orders, settings.beam, _TABLE_SIZES["moves"]
        )
    return ParserModel(
        featurizer,
        Lemmatizer.from_tokens(token for sentence in sentences for token in sentence),
        tag_names.to_pylist(),
        label_names.to_pylist(),
        {"tags": tagger_future.result(), "moves": move_weights, "labels": labeller_future.result()},
        settings.beam,
    )


def _jackknife_tags(
    inputs: CrfInputs,
    gold_tags: np.ndarray,
    epoch_orders: list[np.ndarray],
    class_count: int,
    pool: ThreadPoolExecutor,
) -> np.ndarray:
    """Tag each fold with a CRF trained on the others, so that the parser sees tagging errors."""
    lengths = np.diff(inputs.bounds)
    folds = np.arange(len(lengths)) * _JACKKNIFE_FOLDS // len(lengths)

    def predict_fold(fold: int) -> np.ndarray:
        training_orders = [order[folds[order] != fold] for order in epoch_orders]
        weights = train_crf(inputs, gold_tags, training_orders, class_count, _TABLE_SIZES["tags"])
        return predict_crf(inputs, weights, np.zeros(class_count, np.float32))

    return np.choose(
        np.repeat(folds, lengths), list(pool.map(predict_fold, range(_JACKKNIFE_FOLDS)))
    )
