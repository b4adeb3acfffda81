"""The fixed input of the parser's and the mention tagger's feature signatures.

Editing it changes both signatures, and so invalidates every stored model of those kinds.
"""

import numpy as np
import pyarrow as pa

from litmine.linear_models.word_features import CLUSTER_COUNTS, WordFeaturizer

PROBE_TEXT = (
    "The NF-κB-dependent kinase ( IKKβ ) has not been shown to bind p53 , cyclin-D12 or "
    "[ 35S ] Mdm2-binding proteins { in vitro } , but ΔN63 may be up-regulated 2.5-fold by "
    "two ÅKT1 phosphatases that we had found in HeLa cells ."
)
PROBE_TABLE_SIZE = 1 << 22
_CLUSTERED_WORDS = (
    "the nf dependent kinase has been bind p53 cyclin binding proteins in vitro up up-regulated "
    "regulated two that found cells , ."
)


def create_probe_featurizer() -> WordFeaturizer:
    """Return a featurizer whose cluster ids differ by word and by granularity."""
    words = _CLUSTERED_WORDS.split()
    clusters = {
        name: pa.array(np.arange(len(words), dtype=np.int16) + 100 * index)
        for index, name in enumerate(CLUSTER_COUNTS)
    }
    return WordFeaturizer(pa.table({"word": words, **clusters}))
