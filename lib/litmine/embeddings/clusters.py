"""Word clusters, which give the parser and the mention tagger features from word vectors."""

import numpy as np
import pyarrow as pa

from litmine.embeddings.formats import get_vectors_input, load_vectors
from litmine.embeddings.vectors import normalize_rows
from litmine.linear_models.word_features import CLUSTER_COUNTS
from litmine.store.artifact import Artifact
from litmine.store.location import PathLike
from litmine.syntax.settings import DEFAULT_PARSER

_MAX_WORDS = 100_000


class WordClusters:
    """k-means clusters of the normalized vectors of the most frequent words."""

    def __init__(self, vectors: PathLike) -> None:
        self.vectors, self.input = vectors, get_vectors_input(vectors)

    def build_cluster_table(self) -> pa.Table:
        starter_parser = Artifact.open(DEFAULT_PARSER)
        if self.input in starter_parser.manifest.inputs:  # the default: reuse its clusters
            return starter_parser.table("clusters")
        from sklearn.cluster import KMeans  # noqa: PLC0415 (slow to import)

        words, matrix = load_vectors(self.vectors).select_most_frequent(_MAX_WORDS)
        matrix = normalize_rows(matrix - matrix.mean(axis=0))
        # Weight frequent words more, or all function words would fall into a few clusters.
        weights = 1 / np.sqrt(np.arange(len(words)) + 100)
        columns = {
            name: KMeans(
                min(cluster_count, len(words)), init="random", n_init=1, max_iter=20, random_state=0
            )
            .fit_predict(matrix, sample_weight=weights)
            .astype(np.int16)
            for name, cluster_count in CLUSTER_COUNTS.items()
        }
        return pa.table({"word": words, **columns}).sort_by("word")
