"""The tagger's lexicon: known names with their sources, and how words are used in names.

A name's key is a 32-bit polynomial hash of its letters and digits, so `IL-2`, `IL 2` and `il2`
have one key, and the key of a token sequence follows from those of its tokens.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import IntFlag, auto
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from litmine.linear_models.jit import kernel
from litmine.store.hashing import compute_checksum
from litmine.text.segmentation import get_utf8_buffers

_GREEK_LETTERS = dict(
    zip(
        "αβγδεζηθικλμµνξπρστφχψω",
        (
            "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu mu nu xi pi rho "
            "sigma tau phi chi psi omega"
        ).split(),
        strict=True,
    )
)
_ASCII_SPELLINGS = str.maketrans(
    _GREEK_LETTERS
    | {"Δ": "Delta", "∆": "Delta", "ß": "beta", "ɛ": "epsilon", "ϵ": "epsilon", "ĸ": "kappa"}
    | dict.fromkeys("\u2010\u2011\u2012\u2013\u2212", "-")
    | dict.fromkeys("\u2032\u2019", "'")
)
_SEPARATORS = r"[-\s_()]"
_NAME_BOUNDARY_EXCLUSION = r"^(?:[^\pL\pN].*|a|an|and|as|at|by|for|in|is|of|on|or|the|to|we|with)$"
"""A match of several tokens does not start or end with one of these: `as a` is not `ASA`."""
_MAX_NAME_TOKENS = 10
_HASH_BASE, _KEY_MULTIPLIER = np.uint64(0x100000001B3), np.uint64(0x9E3779B97F4A7C15)
_BUCKET_SHIFT = 14


class NameSource(IntFlag):
    """The kinds of list that a name is in."""

    SYMBOL = auto()
    SYNONYM = auto()
    DESCRIPTION = auto()
    """A gene's or protein's full name."""
    INVERTEBRATE = auto()
    """Any name of a fly or yeast gene, many of which are ordinary words."""
    FAMILY = auto()
    COMPLEX = auto()
    ANNOTATED_GENE = auto()
    """Annotated as a gene or protein in a corpus that the tagger is not trained on."""
    PROTEIN_HEADING = auto()
    """A subject heading for a protein or a class of proteins."""
    CHEMICAL = auto()
    CELL = auto()
    OTHER = auto()
    """A disease, organism, anatomical structure, technique or process."""


DICTIONARY_SOURCES = NameSource(NameSource.ANNOTATED_GENE - 1)
"""The lists of genes, families and complexes."""
_GENE_MASK = NameSource.CHEMICAL.value - 1


def transliterate_words(words: pa.StringArray) -> pa.StringArray:
    """Spell out Greek letters, and use ASCII hyphens, as most training corpora do."""
    is_unicode = pc.invert(pc.string_is_ascii(words))
    spellings = [word.translate(_ASCII_SPELLINGS) for word in words.filter(is_unicode).to_pylist()]
    return pc.replace_with_mask(words, is_unicode, pa.array(spellings, pa.string()))


def _hash_names(names: pa.StringArray) -> tuple[np.ndarray, np.ndarray]:
    """Return each name's polynomial hash, and the hash base to the power of its length."""
    normalized = pc.replace_substring_regex(pc.utf8_lower(names), _SEPARATORS, "")
    return _compute_polynomials(*get_utf8_buffers(normalized))


@kernel
def _compute_polynomials(text: np.ndarray, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    hashes, powers = np.zeros(len(offsets) - 1, np.uint64), np.ones(len(offsets) - 1, np.uint64)
    for index in range(len(hashes)):
        for offset in range(offsets[index], offsets[index + 1]):
            hashes[index] = hashes[index] * _HASH_BASE + np.uint64(text[offset])
            powers[index] *= _HASH_BASE
    return hashes, powers


def _compute_keys(names: pa.StringArray) -> np.ndarray:
    hashes, _ = _hash_names(transliterate_words(names))
    return (hashes * _KEY_MULTIPLIER >> np.uint64(32)).astype(np.uint32)


class _NameIndex(NamedTuple):
    keys: np.ndarray
    sources: np.ndarray
    bucket_starts: np.ndarray
    """The index in `keys` of the first key with each value of `key >> _BUCKET_SHIFT`."""


class NameMatcher(NamedTuple):
    """The index of the names, and three arrays with one item per word."""

    name_index: _NameIndex
    hashes: np.ndarray
    powers: np.ndarray
    can_delimit: np.ndarray


@dataclass(frozen=True)
class Lexicon:
    table: pa.Table
    """Sorted by `key`. `sources` is a `NameSource`. The other columns are `USAGE_COLUMNS`."""

    USAGE_COLUMNS = ("gene_usage", "other_usage", "name_usage")
    """A word's binned frequency in gene mentions, in other mentions, and in genes' full names."""

    PARQUET_OPTIONS: ClassVar[dict[str, Any]] = {
        "use_dictionary": ["sources", *USAGE_COLUMNS],
        "column_encoding": {"key": "DELTA_BINARY_PACKED"},
    }

    @classmethod
    def from_entries(cls, entries: Mapping[str, Sequence[tuple[str, int]]]) -> Lexicon:
        """Build from `(name, value)` pairs by column. The values of one key are combined by OR."""
        keys_by_column = {
            column: _compute_keys(pa.array([name for name, _ in pairs], pa.string()))
            for column, pairs in entries.items()
        }
        arrays = {"key": np.unique(np.concatenate(list(keys_by_column.values())))}
        for column, keys in keys_by_column.items():
            values = np.array([int(value) for _, value in entries[column]], np.uint16)
            arrays[column] = np.zeros(len(arrays["key"]), np.uint16)
            np.bitwise_or.at(arrays[column], np.searchsorted(arrays["key"], keys), values)
        return cls(pa.table(arrays))

    def compute_fingerprint(self) -> str:
        return compute_checksum(b"".join(column.to_numpy().tobytes() for column in self.table))

    @cached_property
    def _index(self) -> _NameIndex:
        keys = self.table["key"].to_numpy()
        bucket_sizes = np.bincount(keys >> _BUCKET_SHIFT, minlength=1 << (32 - _BUCKET_SHIFT))
        bucket_starts = np.append(0, np.cumsum(bucket_sizes)).astype(np.int32)
        return _NameIndex(keys, self.table["sources"].to_numpy(), bucket_starts)

    def look_up_column(self, names: pa.StringArray, column: str) -> np.ndarray:
        """Return the value of `column` for each of `names`, or 0 for an unknown one."""
        rows = _find_rows(self._index, _hash_names(transliterate_words(names))[0])
        return self.table[column].take(pa.array(rows, mask=rows < 0)).fill_null(0).to_numpy()

    def find_sources(self, names: Iterable[str]) -> dict[str, NameSource]:
        unique_names = list(set(names))
        sources = self.look_up_column(pa.array(unique_names, pa.string()), "sources")
        return dict(zip(unique_names, map(NameSource, sources.tolist()), strict=True))

    def create_matcher(self, words: pa.StringArray) -> NameMatcher:
        """Prepare `match_names` for texts whose distinct, transliterated tokens are `words`."""
        can_delimit = pc.invert(pc.match_substring_regex(words, _NAME_BOUNDARY_EXCLUSION))
        return NameMatcher(self._index, *_hash_names(words), can_delimit.to_numpy(False))


@kernel
def _find_row(index: _NameIndex, name_hash: np.uint64) -> int:
    key = name_hash * _KEY_MULTIPLIER >> np.uint64(32)
    bucket = np.int64(key) >> _BUCKET_SHIFT
    for row in range(index.bucket_starts[bucket], index.bucket_starts[bucket + 1]):
        if index.keys[row] == key:
            return row
    return -1


@kernel
def _find_rows(index: _NameIndex, name_hashes: np.ndarray) -> np.ndarray:
    return np.array([_find_row(index, name_hash) for name_hash in name_hashes], np.int64)


@kernel
def match_names(matcher: NameMatcher, word_ids: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """Return each token's position in, and the sources of, the longest name that covers it.

    The columns are the position and sources for gene names, then those for other names. A position
    is 0 outside a name, and 1 to 4 for its first, an inner, its last and its only token.
    """
    index, hashes, powers, can_delimit = matcher
    matches = np.zeros((len(word_ids), 2, 3), np.uint16)
    for sentence in range(len(bounds) - 1):
        for first in range(bounds[sentence], bounds[sentence + 1]):
            if not can_delimit[word_ids[first]]:
                continue
            name_hash = np.uint64(0)
            for last in range(first, min(first + _MAX_NAME_TOKENS, bounds[sentence + 1])):
                name_hash = name_hash * powers[word_ids[last]] + hashes[word_ids[last]]
                row = _find_row(index, name_hash) if can_delimit[word_ids[last]] else -1
                if row >= 0:
                    sources = index.sources[row]
                    _mark_match(matches[first : last + 1, 0], sources & _GENE_MASK)
                    _mark_match(matches[first : last + 1, 1], sources & ~_GENE_MASK)
    return matches[:, :, 1:].copy().reshape(-1, 4)


@kernel
def _mark_match(matches: np.ndarray, sources: int) -> None:
    """Write `(length, position, sources)` for each token of a name, unless it has a longer one."""
    length = len(matches)
    for token in range(length):
        if sources and length >= matches[token, 0]:
            position = 1 if token == 0 else 3 if token == length - 1 else 2
            matches[token, 0], matches[token, 2] = length, sources
            matches[token, 1] = 4 if length == 1 else position
