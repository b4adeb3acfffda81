"""A positional inverted index for `Phrase` queries, built by Arrow and NumPy kernels."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from litmine.curation.flattening import get_list_offsets
from litmine.curation.search.phrases import Phrase, split_words
from litmine.store.hashing import compute_key64


def encode_texts(texts: pa.StringArray) -> dict[str, np.ndarray]:
    """Return the arrays of a `WordIndex` of `texts`, which are what `mine` stores.

    `word_hashes` is the sorted vocabulary. `word_ids` and `follows_space` have a value for each
    word of the concatenated texts, and `text_offsets` delimits each text's.
    """
    token_lists = pc.utf8_split_whitespace(texts)
    tokens = token_lists.flatten().dictionary_encode()
    word_lists = _split_tokens(tokens.dictionary)
    words = word_lists.flatten().dictionary_encode()
    hashes = np.array([*map(compute_key64, words.dictionary.tolist())], np.int64)
    word_hashes, ids_by_word = np.unique(hashes, return_inverse=True)
    word_ids = ids_by_word.astype(np.int32)[words.indices.to_numpy()]
    ids_by_token = pa.ListArray.from_arrays(get_list_offsets(word_lists), word_ids)
    id_lists = ids_by_token.take(tokens.indices)
    token_offsets = get_list_offsets(id_lists)
    follows_space = np.zeros(token_offsets[-1] + 1, bool)  # the end is a position too
    follows_space[token_offsets] = True
    return {
        "word_hashes": word_hashes,
        "word_ids": id_lists.flatten().to_numpy(),
        "follows_space": follows_space,
        "text_offsets": token_offsets[get_list_offsets(token_lists)],
    }


class WordIndex:
    """An index of a few thousand texts. Word ids then fit 16 bits, which NumPy radix-sorts."""

    def __init__(self, arrays: Mapping[str, np.ndarray]) -> None:
        """`arrays` is a result of `encode_texts`."""
        self._word_hashes = arrays["word_hashes"].copy()
        self._word_ids = arrays["word_ids"].astype(np.min_scalar_type(len(self._word_hashes)))
        self._follows_space = arrays["follows_space"]
        self._text_offsets = arrays["text_offsets"].copy()
        self._postings = np.argsort(self._word_ids, kind="stable").astype(np.int32)
        self._posting_offsets = np.append(0, np.bincount(self._word_ids).cumsum())

    def find_texts(self, phrase: Phrase) -> np.ndarray:
        """Return the indices of the texts that contain `phrase`."""
        key, matches = phrase.key, [np.empty(0, np.int32)]
        # The positions at which the text must continue with `key[offset:]`, by offset.
        positions_by_offset: dict[int, list[np.ndarray]] = {0: []}
        for offset in range(len(key)):
            if offset not in positions_by_offset:
                continue
            candidates = self._filter_continuations(
                positions_by_offset[offset], allows_space=offset in phrase.space_offsets
            )
            candidate_ids = self._word_ids[candidates]
            for end, word_id in self._find_words(key, offset):
                positions = (
                    candidates[candidate_ids == word_id] if offset else self._get_postings(word_id)
                )
                if end == len(key):
                    matches.append(positions)
                elif len(positions) and (next_offset := phrase.get_next_offset(end)):
                    positions_by_offset.setdefault(next_offset, []).append(positions + 1)
        positions = np.sort(np.concatenate(matches), kind="stable")
        return np.flatnonzero(np.diff(np.searchsorted(positions, self._text_offsets)))

    def _find_words(self, key: str, offset: int) -> list[tuple[int, int]]:
        """Return `(end, word_id)` for each word of the vocabulary that equals `key[offset:end]`."""
        hashes = [compute_key64(key[offset:end]) for end in range(offset + 1, len(key) + 1)]
        word_ids = np.searchsorted(self._word_hashes, hashes)
        is_found = np.searchsorted(self._word_hashes, hashes, "right") > word_ids
        return [(offset + 1 + int(i), int(word_ids[i])) for i in np.flatnonzero(is_found)]

    def _get_postings(self, word_id: int) -> np.ndarray:
        return self._postings[self._posting_offsets[word_id] : self._posting_offsets[word_id + 1]]

    def _filter_continuations(self, parts: list[np.ndarray], *, allows_space: bool) -> np.ndarray:
        """Return the positions in `parts` that may continue a phrase from the previous word."""
        positions = np.concatenate([np.empty(0, np.int32), *parts])
        if not allows_space:
            return positions[~self._follows_space[positions]]
        text_indices = np.searchsorted(self._text_offsets, positions)
        return positions[self._text_offsets[text_indices] != positions]


def _split_tokens(tokens: pa.StringArray) -> pa.ListArray:
    """Return `split_words` of each token. Only a non-ASCII token needs Python."""
    is_unicode = pc.invert(pc.string_is_ascii(tokens))
    normalized = [" ".join(split_words(token)) for token in tokens.filter(is_unicode).tolist()]
    spaced = pc.replace_substring_regex(pc.ascii_lower(tokens), "[^a-z0-9]+", " ")
    spaced = pc.replace_with_mask(spaced, is_unicode, pa.array(normalized, pa.string()))
    spaced = pc.ascii_trim_whitespace(spaced)
    # Splitting an empty string would give one empty word.
    spaced = pc.if_else(pc.equal(spaced, ""), None, spaced)
    return pc.ascii_split_whitespace(spaced)
