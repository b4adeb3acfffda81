"""Word attributes for the linear models: spelling, shape, affixes and embedding clusters."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from litmine.store.manifest import Input
from litmine.text.segmentation import hash_strings

CLUSTER_COUNTS = {"coarse": 48, "middle": 256, "fine": 1500}
"""The number of k-means clusters at each granularity."""
WORD_ATTRIBUTES = (
    *("word", "cased", "shape", "outline", "front", "back"),
    *("prefix2", "prefix3", "prefix4", "suffix1", "suffix2", "suffix3", "suffix4"),
    *CLUSTER_COUNTS,
    "frontal",
)
"""`front` and `back` are the first and last hyphenated parts; `frontal` is `front`'s cluster."""
EMPTY_CLUSTER_TABLE = pa.table(
    {"word": pa.array([], pa.string())}
    | {name: pa.array([], pa.int16()) for name in CLUSTER_COUNTS}
)


class ClusterSource(Protocol):
    """A source of word clusters. `litmine.embeddings.clusters` implements it."""

    @property
    def input(self) -> Input: ...

    def build_cluster_table(self) -> pa.Table:
        """Return frequent words, lowercased, with their cluster id at each granularity."""


def _replace_patterns(strings: pa.StringArray, replacements: dict[str, str]) -> pa.StringArray:
    for pattern, replacement in replacements.items():
        strings = pc.replace_substring_regex(strings, pattern, replacement)
    return strings


@dataclass(frozen=True)
class WordFeaturizer:
    cluster_table: pa.Table
    """Cluster ids by word. An unlisted word takes those of its last hyphenated part."""

    def compute_attributes(self, words: pa.StringArray) -> np.ndarray:
        """Return a row of `WORD_ATTRIBUTES` per word, and a last row of zeros for an empty slot."""
        lowercased = pc.utf8_lower(words)
        front, back = (
            _replace_patterns(lowercased, {r"(.)-.*": r"\1"}),
            _replace_patterns(lowercased, {r".*-(.)": r"\1"}),
        )
        normalized = _replace_patterns(lowercased, {r"[0-9]+": "0"})
        outline = _replace_patterns(
            words, {r"[a-z]": "a", r"\p{Lu}": "A", r"[0-9]": "0", r"[α-ω]": "α"}
        )
        shape = _replace_patterns(outline, {"a+": "a", "AA+": "AA", "0+": "0"})
        strings = [normalized, words, shape, pc.utf8_slice_codeunits(outline, 0, 8), front, back]
        strings += [pc.utf8_slice_codeunits(normalized, 0, length) for length in (2, 3, 4)]
        strings += [pc.utf8_slice_codeunits(normalized, -length) for length in (1, 2, 3, 4)]

        cluster_rows = pc.index_in(
            pa.concat_arrays([lowercased, back, front]), self.cluster_table["word"]
        )
        word_rows, back_rows, front_rows = (
            cluster_rows[index * len(words) :][: len(words)] for index in range(3)
        )
        clusters = [
            self.cluster_table[name].take(pc.coalesce(word_rows, back_rows))
            for name in CLUSTER_COUNTS
        ]
        clusters.append(self.cluster_table["middle"].take(front_rows))
        attributes = np.zeros((len(words) + 1, len(WORD_ATTRIBUTES)), np.uint64)
        cluster_ids = (
            (column.fill_null(-1).to_numpy() + 2).astype(np.uint64) for column in clusters
        )
        attributes[:-1] = np.column_stack([*map(hash_strings, strings), *cluster_ids])
        return attributes


def get_token_attributes(word_attributes: np.ndarray, word_ids: np.ndarray) -> np.ndarray:
    """Return the row of `word_attributes` for each of `word_ids`, then the empty slot's row."""
    return word_attributes[np.append(word_ids, -1)]
