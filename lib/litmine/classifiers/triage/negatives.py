"""Sampling negative examples, because a database's curated papers are nearly all positives."""

from collections import Counter
from collections.abc import Collection

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from litmine.corpus.lookup import IdSet
from litmine.corpus.reader import Corpus
from litmine.text.segmentation import hash_strings


def sample_negative_documents(
    corpus: Corpus, positive_ids: Collection[str], ratio: float, seed: int
) -> list[str]:
    """Return the ids of up to `ratio` negatives per positive, stratified by year and richness.

    Without stratification a model would learn the year and the amount of text. The documents with
    the lowest seeded hashes are selected, so the sample does not depend on the shard layout.
    """
    positives, positive_counts = IdSet.from_ids(positive_ids), Counter[int]()
    for shard in corpus.shards(unindexed=True):
        metadata = shard.read_metadata()
        positive_counts.update(
            _compute_strata(metadata.filter(positives.contains_ids(metadata["id"]))).tolist()
        )
    samples_by_stratum: dict[int, list[tuple[int, str]]] = {
        stratum: [] for stratum in positive_counts
    }
    for shard in corpus.shards(unindexed=True):
        candidates = (metadata := shard.read_metadata()).filter(
            ~positives.contains_ids(metadata["id"])
        )
        salted_ids = pc.binary_join_element_wise(
            candidates["id"].combine_chunks(), f"{seed} of the draw", " "
        )
        strata, sort_keys = _compute_strata(candidates), hash_strings(salted_ids)
        for stratum, samples in samples_by_stratum.items():
            sample_size, rows = (
                int(np.ceil(positive_counts[stratum] * ratio)),
                np.flatnonzero(strata == stratum),
            )
            rows = rows[np.argsort(sort_keys[rows])[:sample_size]]
            samples[:] = sorted(
                [
                    *samples,
                    *zip(
                        sort_keys[rows].tolist(),
                        candidates["id"].take(rows).to_pylist(),
                        strict=True,
                    ),
                ]
            )[:sample_size]
    return [document_id for samples in samples_by_stratum.values() for _, document_id in samples]


def _compute_strata(metadata: pa.Table) -> np.ndarray:
    """Return one integer per document that encodes its year and its two `richness` bits."""
    return np.asarray(
        metadata["year"].fill_null(0).to_numpy().astype(np.int64) * 4
        + metadata["richness"].to_numpy()
    )
