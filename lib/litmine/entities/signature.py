"""The feature signatures of the mention models."""

import numpy as np
import pyarrow as pa

from litmine.entities.features import MentionFeaturizer, build_name_inputs
from litmine.entities.gold_mentions import AnnotatedSentence, Convention, GoldSpan
from litmine.entities.lexicon import Lexicon, NameSource
from litmine.entities.mention_model_v1 import Version1Featurizer, build_version_1_inputs
from litmine.entities.mention_types import CANDIDATE_TYPES
from litmine.entities.tag_encoding import encode_labels
from litmine.linear_models.crf import CrfInputs, compute_features
from litmine.linear_models.probe import PROBE_TABLE_SIZE, PROBE_TEXT, create_probe_featurizer
from litmine.store.hashing import compute_fingerprint
from litmine.text.offsets import compute_offsets
from litmine.text.pretokenizer import Pretokens, pretokenize

_PROBE_SUFFIX = " Rapamycin blocks hTERT , Cdc42p and CDKs ."
_PROBE_LEXICON: dict[str, list[tuple[str, int]]] = {
    "sources": [
        ("NF-kappaB", NameSource.COMPLEX),
        ("cyclin D12", NameSource.DESCRIPTION),
        *((symbol, NameSource.SYMBOL) for symbol in ("MDM2", "TERT", "CDC42")),
        ("CDK", NameSource.FAMILY),
        ("MDM", NameSource.SYNONYM),
        ("HeLa cells", NameSource.CELL),
        ("rapamycin", NameSource.CHEMICAL),
    ],
    "gene_usage": [("kinase", 7), ("p53", 19)],
    "other_usage": [("HeLa", 12)],
    "name_usage": [("kinase", 9), ("binding", 4)],
}
_VERSION_1_LEXICON = {"word": ["kinase", "mdm2", "p53", "the"], "named": [7, 9, 19, 15]}
_PROBE_MENTIONS = [(4, 26), (29, 33)]


def compute_tagger_signature() -> str:
    """Return a fingerprint of the feature ids and the tag ids of the probe text."""
    tokens = pretokenize(pa.array([PROBE_TEXT + _PROBE_SUFFIX]))
    lexicon = Lexicon.from_entries(_PROBE_LEXICON)
    inputs = (
        MentionFeaturizer(create_probe_featurizer().cluster_table, lexicon)
        .featurize_words(tokens.words.dictionary)
        .build_inputs(tokens.words.indices.to_numpy(), compute_offsets(tokens.lengths))
    )
    first = np.arange(len(tokens.words) - 2)
    return compute_fingerprint(
        _list_feature_ids(inputs),
        _list_feature_ids(build_name_inputs(inputs, first, first + 2)),
        _list_probe_tags(tokens),
        lexicon.table["key"].to_pylist(),
    )


def compute_version_1_signature() -> str:
    tokens = pretokenize(pa.array([PROBE_TEXT]))
    word_attributes = Version1Featurizer(
        create_probe_featurizer(), pa.table(_VERSION_1_LEXICON)
    ).compute_attributes(tokens.words.dictionary)
    inputs = build_version_1_inputs(
        word_attributes, tokens.words.indices.to_numpy(), compute_offsets(tokens.lengths)
    )
    return compute_fingerprint(_list_feature_ids(inputs), _list_probe_tags(tokens))


def _list_feature_ids(inputs: CrfInputs) -> object:
    return compute_features(inputs, 0, len(inputs.slots), PROBE_TABLE_SIZE).tolist()


def _list_probe_tags(tokens: Pretokens) -> object:
    spans = [GoldSpan(start, end, CANDIDATE_TYPES) for start, end in _PROBE_MENTIONS]
    sentence = AnnotatedSentence("", PROBE_TEXT, spans, Convention.NAMES, CANDIDATE_TYPES)
    return encode_labels(tokens, [sentence]).allowed_tags.argmax(axis=1).tolist()
