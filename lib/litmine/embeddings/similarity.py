"""Evaluation of vectors on word-similarity benchmarks, such as Bio-SimVerb and Bio-SimLex."""

import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from litmine.embeddings.vectors import Vectors
from litmine.errors import InputError
from litmine.sources.table_reader import extract_records, read_sheets
from litmine.store.hashing import compute_key64
from litmine.store.location import PathLike

_NUMBER_PATTERN = re.compile(r"[-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+]?[0-9]{1,2})?")
_INVALID_RATING_PATTERN = re.compile(r"(?i)|nan|n/?a|null|-?inf\w*|#.*|.*\d[.,]\d+")
_COLUMN_ALIASES = {
    "first": ("word1", "word 1", "verb1", "verb 1", "term1", "term 1", "first"),
    "second": ("word2", "word 2", "verb2", "verb 2", "term2", "term 2", "second"),
    "rating": ("score", "rating", "similarity", "mean", "simlex999", "human mean"),
}
_MIN_PAIRS = 3
_MAX_TITLE_ROWS = 20
_BOOTSTRAP_SAMPLE_COUNT = 1000


class WordPair(NamedTuple):
    first: str
    second: str
    rating: float

    @property
    def is_held_out(self) -> bool:
        """A fixed split by hash. Settings are selected only on the other half, the tuning half."""
        return bool(compute_key64(" ".join(sorted([self.first.lower(), self.second.lower()]))) & 1)


def read_word_pairs(path: PathLike) -> list[WordPair]:
    """Read rows of two words and a rating, skipping any title, header and `#` comments.

    If the table has other columns too, its header must name these three.
    """
    rows = [row for row in read_sheets(path, _COLUMN_ALIASES)[0] if not row[1][0].startswith("#")]
    if named_rows := extract_records(rows, _COLUMN_ALIASES, list(_COLUMN_ALIASES)):
        rows = [(line_number, list(row.values())) for line_number, row in named_rows]
    pairs: list[WordPair] = []
    for row_index, (line_number, row) in enumerate(rows):
        if pair := _parse_pair([cell for cell in row if cell]):
            pairs.append(pair)
        elif named_rows or pairs or row_index > _MAX_TITLE_ROWS or _has_invalid_rating(row):
            excerpt = " ".join(row).strip()[:60]
            raise InputError(f"{path}: line {line_number} is not two words and a rating: {excerpt}")
    if len(pairs) < _MIN_PAIRS:
        raise InputError(f"{path}: a similarity benchmark needs rows of two words and a rating.")
    return pairs


def _parse_pair(cells: list[str]) -> WordPair | None:
    """Return the pair in `cells`, or None. The rating is the last numeric cell."""
    numeric_cells = {
        cell: normalized
        for cell in cells
        if _NUMBER_PATTERN.fullmatch(normalized := unicodedata.normalize("NFKC", cell))
    }
    if len(cells) != 3 or not numeric_cells:
        return None
    rating_index = max(index for index, cell in enumerate(cells) if cell in numeric_cells)
    first, second = cells[:rating_index] + cells[rating_index + 1 :]
    return WordPair(first, second, float(numeric_cells[cells[rating_index]].replace(",", ".")))


def _has_invalid_rating(row: list[str]) -> bool:
    """Return whether `row` is a pair with a missing or malformed rating, rather than a header."""
    return len(row) == 3 and all(row[:2]) and bool(_INVALID_RATING_PATTERN.fullmatch(row[2]))


def compute_spearman(a: np.ndarray, b: np.ndarray) -> float:
    """Return Spearman's rho, or 0 if there is nothing to rank.

    Importing `scipy.stats` takes 0.7 s, which would double the run time of `litmine evaluate`.
    """
    if len(a) < 2 or not (np.ptp(a) and np.ptp(b)):
        return 0.0
    return float(np.corrcoef(_compute_ranks(a), _compute_ranks(b))[0, 1])


def _compute_ranks(values: np.ndarray) -> np.ndarray:
    """Return the rank of each value, up to a constant. Ties get their mean rank."""
    _, inverse, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(counts) - counts / 2)[inverse]


def _compute_cosine(vectors: Vectors, pair: WordPair) -> float:
    a, b = vectors.get(pair.first), vectors.get(pair.second)
    if a is None or b is None:
        return np.nan
    return float(a @ b / (np.linalg.norm(a) * np.linalg.norm(b) + 1e-12))


def _compute_trigram_jaccard(pair: WordPair) -> float:
    a, b = (
        {f"<{word.lower()}>"[start : start + 3] for start in range(len(word))} for word in pair[:2]
    )
    return len(a & b) / len(a | b)


def _compare_pairs(vectors: Vectors, pairs: Sequence[WordPair]) -> tuple[np.ndarray, ...]:
    """Return `(ratings, cosines, covered_mask, held_out_mask)`, with one entry per pair.

    A pair is covered if both words have a vector. Any other pair gets the median cosine.
    """
    cosines = np.array([_compute_cosine(vectors, pair) for pair in pairs])
    covered_mask, held_out_mask = ~np.isnan(cosines), np.array([pair.is_held_out for pair in pairs])
    imputed_cosines = np.where(
        covered_mask, cosines, np.median(cosines[covered_mask]) if covered_mask.any() else 0
    )
    return np.array([pair.rating for pair in pairs]), imputed_cosines, covered_mask, held_out_mask


def compute_held_out_interval(
    vectors: Vectors, benchmarks: Sequence[Sequence[WordPair]]
) -> tuple[float, float]:
    """Return a 95% bootstrap interval, over pairs, of the mean held-out Spearman's rho."""
    rng, scores = np.random.default_rng(0), []
    for ratings, cosines, _, held_out_mask in (
        _compare_pairs(vectors, pairs) for pairs in benchmarks
    ):
        resamples = rng.choice(
            np.flatnonzero(held_out_mask), (_BOOTSTRAP_SAMPLE_COUNT, held_out_mask.sum())
        )
        scores.append(
            [compute_spearman(cosines[indices], ratings[indices]) for indices in resamples]
        )
    low, high = np.quantile(np.mean(scores, axis=0), [0.025, 0.975])
    return float(low), float(high)


def score_word_pairs(vectors: Vectors, pairs: Sequence[WordPair]) -> dict[str, float]:
    """Return Spearman's rho between cosines and ratings, with coverage and a baseline.

    `spearman` uses only the covered pairs, as the benchmarks' authors do. The tuning and held-out
    scores use all their pairs, with the median cosine for uncovered ones, so that omitting
    difficult words cannot raise them. The baseline is the Jaccard similarity of character trigrams.
    """
    ratings, cosines, covered_mask, held_out_mask = _compare_pairs(vectors, pairs)
    return {
        "spearman": compute_spearman(cosines[covered_mask], ratings[covered_mask]),
        "coverage": float(covered_mask.mean()),
        "pairs": len(pairs),
        "spearman_tuning": compute_spearman(cosines[~held_out_mask], ratings[~held_out_mask]),
        "spearman_held_out": compute_spearman(cosines[held_out_mask], ratings[held_out_mask]),
        "baseline_spearman": compute_spearman(
            np.array([*map(_compute_trigram_jaccard, pairs)]), ratings
        ),
    }


def average_scores(scores: Sequence[dict[str, float]]) -> dict[str, float]:
    """Average each score over benchmarks. Their rating scales differ, so pairs cannot be pooled."""
    means = {name: float(np.mean([score[name] for score in scores])) for name in scores[0]}
    return means | {"pairs": sum(score["pairs"] for score in scores)}
