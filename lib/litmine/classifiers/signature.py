"""The feature signature of a classifier."""

import numpy as np

from litmine.classifiers.architecture_registry import ARCHITECTURES, ENCODER_SEGMENTERS
from litmine.classifiers.embedding_table import ASSAY_MASK, SPECIAL_WORDS, EmbeddingTable
from litmine.classifiers.linear import hash_feature_strings
from litmine.classifiers.ppi.probe import ProbeParser, create_probe_rows
from litmine.classifiers.settings import (
    LINEAR_NETWORK,
    ClassifierSettings,
    MethodSettings,
    PpiSettings,
)
from litmine.classifiers.triage.linear_scorer import compute_linear_signature
from litmine.store.hashing import compute_fingerprint

_PROBE_PASSAGES = ["The kinase binds Mdm2", "It binds the kinase as the kinase binds it"]
"""Editing these invalidates every stored `method` and `triage` model."""


def compute_classifier_signature(settings: ClassifierSettings) -> str:
    """Return a fingerprint of the probe's tokens, word ids, feature ids and linear features.

    The tokens include the masks that the model depends on, and the text that an encoder reads.
    Padding and the order of the linear features affect neither a score nor the signature.
    """
    if settings.network == LINEAR_NETWORK:
        return compute_linear_signature()
    architecture = ARCHITECTURES[settings.kind, settings.network]
    masks = [ASSAY_MASK] if isinstance(settings, MethodSettings) and settings.mask_tagged else []
    rows = create_probe_rows() if isinstance(settings, PpiSettings) else [_PROBE_PASSAGES + masks]
    items = architecture.prepare_items(rows, ProbeParser() if settings.uses_parser else None)
    table = EmbeddingTable([*SPECIAL_WORDS, "binds"], ["the"], np.zeros((2, 1), np.int8))
    inputs = architecture.build_inputs(items, table)
    input_ids = [
        inputs[key][inputs[key] > 0].tolist() for key in ("words", *architecture.feature_inputs)
    ]
    linear_ids = []
    if architecture.extract_features:
        hashes, item_indices = hash_feature_strings(
            [architecture.extract_features(item) for item in items]
        )
        linear_ids = hashes[np.lexsort((hashes, item_indices))].tolist()
    encoder_texts = [ENCODER_SEGMENTERS[settings.kind](rows)] if settings.encoder else []
    return compute_fingerprint(
        table.trainable_words,
        [item.passages for item in items],
        input_ids,
        linear_ids,
        *encoder_texts,
    )
