"""The mention tagger's token attributes and feature templates."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from litmine.entities.lexicon import Lexicon, NameMatcher, match_names, transliterate_words
from litmine.linear_models.crf import CrfInputs, build_window_slots
from litmine.linear_models.feature_hashing import compile_templates
from litmine.linear_models.word_features import WORD_ATTRIBUTES, WordFeaturizer
from litmine.text.segmentation import hash_strings

_SUBSTRINGS = {
    **{f"inner{start}": (start, start + 3) for start in (1, 2, 3, 4)},
    "prefix6": (0, 6),
    "suffix6": (-6, None),
}
_AFFIXED_SYMBOL = r"^(?:[a-z]([A-Z]\w\w+)|(\w\w+\d)p|(\w+[A-Z])s|([a-z]{4,})s)$"
"""A symbol with a species prefix, yeast's protein suffix or a plural: `hTERT`, `Cdc42p`, `CDKs`."""
_WORD_ATTRIBUTES = (
    *WORD_ATTRIBUTES,
    *_SUBSTRINGS,
    *("letters", *Lexicon.USAGE_COLUMNS, "sources", "stem_sources", "letter_sources"),
)
_ATTRIBUTES = (*_WORD_ATTRIBUTES, "position", "match", "other_position", "other_match")
_RADIUS = 3

_TEMPLATES = compile_templates(
    """
    bias 0.word 0.cased 0.shape 0.outline 0.prefix2 0.prefix3 0.prefix4 0.prefix6 0.suffix2
    0.suffix3 0.suffix4 0.suffix6 0.coarse 0.middle 0.fine 0.middle+0.shape 0.letters
    0.inner1 0.inner2 0.inner3 0.inner4
    -1.word -1.shape -1.suffix3 -1.coarse -1.middle -1.fine -2.word -2.shape -2.middle -3.middle
    1.word 1.shape 1.suffix3 1.coarse 1.middle 1.fine 2.word 2.shape 2.middle 3.middle
    -1.word+0.word 0.word+1.word -2.word+-1.word 1.word+2.word -1.word+0.shape 0.shape+1.word
    -1.coarse+0.coarse 0.coarse+1.coarse -1.middle+0.middle 0.middle+1.middle -1.word+1.word
    -1.shape+0.shape+1.shape -2.coarse+-1.shape+0.shape 0.shape+1.shape+2.coarse
    -2.word+-1.word+0.shape 0.shape+1.word+2.word 0.word+1.word+2.shape -2.word+-1.shape+0.word
    -2.coarse+-1.coarse+0.coarse 0.coarse+1.coarse+2.coarse -1.coarse+0.word 0.word+1.coarse
    0.gene_usage -1.gene_usage 1.gene_usage -2.gene_usage 2.gene_usage 0.gene_usage+0.shape
    -1.gene_usage+0.gene_usage 0.gene_usage+1.gene_usage 0.other_usage 0.name_usage+0.shape
    -1.name_usage+0.name_usage 0.name_usage+1.name_usage
    0.sources 0.stem_sources 0.letter_sources+0.shape 0.position+0.shape 0.position+0.match
    0.position+0.match+0.shape 0.position+0.coarse 0.position+0.gene_usage
    -1.position+0.position+1.position -1.position+0.word 0.word+1.position
    -2.position+-1.shape+0.position 0.position+1.shape+2.position
    0.other_position+0.other_match+0.position
    """,
    [str(offset) for offset in range(-_RADIUS, _RADIUS + 1)],
    _ATTRIBUTES,
)
_NAME_TEMPLATES = compile_templates(
    """
    bias first.word last.word last.cased first.word+last.word first.cased+last.cased
    first.word+penultimate.word+last.word penultimate.word+last.word penultimate.middle
    first.shape+penultimate.shape+last.shape last.outline last.suffix1+last.shape last.suffix2
    last.suffix3 last.suffix4 last.prefix3 first.prefix3 last.middle last.fine first.middle
    last.position+last.match first.position+first.match last.match+last.shape last.sources
    last.stem_sources last.gene_usage next.word next.middle previous.word previous.middle
    """,
    ["previous", "first", "penultimate", "last", "next"],
    _ATTRIBUTES,
)
"""The features of a whole name, which decide between protein, family and complex."""


@dataclass(frozen=True)
class FeaturizedWords:
    """What the tagger knows of each distinct word of a batch of texts."""

    attributes: np.ndarray
    """Shape `(word_count, len(_WORD_ATTRIBUTES))`."""
    matcher: NameMatcher

    def build_inputs(self, word_ids: np.ndarray, bounds: np.ndarray) -> CrfInputs:
        """Return the CRF's inputs for the tokens `word_ids`. `bounds` delimits the sentences."""
        attributes = np.zeros((len(word_ids) + 1, len(_ATTRIBUTES)), np.uint64)
        attributes[:-1, : len(_WORD_ATTRIBUTES)] = self.attributes[word_ids]
        attributes[:-1, len(_WORD_ATTRIBUTES) :] = match_names(self.matcher, word_ids, bounds)
        return CrfInputs(attributes, build_window_slots(bounds, _RADIUS), bounds, _TEMPLATES)


@dataclass(frozen=True)
class MentionFeaturizer:
    cluster_table: pa.Table
    lexicon: Lexicon

    @cached_property
    def _word_featurizer(self) -> WordFeaturizer:
        words = transliterate_words(self.cluster_table["word"].combine_chunks())
        return WordFeaturizer(self.cluster_table.set_column(0, "word", words))

    def featurize_words(self, words: pa.StringArray) -> FeaturizedWords:
        words = transliterate_words(words)
        return FeaturizedWords(
            self._compute_word_attributes(words), self.lexicon.create_matcher(words)
        )

    def _compute_word_attributes(self, words: pa.StringArray) -> np.ndarray:
        lowercased = pc.utf8_lower(words)
        letters = pc.replace_substring_regex(lowercased, r"(\pL)\d.*", r"\1")
        stems = pc.replace_substring_regex(words, _AFFIXED_SYMBOL, r"\1\2\3\4")
        substrings = [pc.utf8_slice_codeunits(lowercased, *span) for span in _SUBSTRINGS.values()]
        codes = [
            *(self.lexicon.look_up_column(words, column) for column in Lexicon.USAGE_COLUMNS),
            *(self.lexicon.look_up_column(forms, "sources") for forms in (words, stems, letters)),
        ]
        return np.column_stack(
            [
                self._word_featurizer.compute_attributes(words)[:-1],
                *map(hash_strings, [*substrings, letters]),
                *codes,
            ]
        )


def build_name_inputs(inputs: CrfInputs, first: np.ndarray, last: np.ndarray) -> CrfInputs:
    """Return one single-item sequence per name, given its `first` and `last` token in `inputs`."""
    previous, following = inputs.slots[first, _RADIUS - 1], inputs.slots[last, _RADIUS + 1]
    slots = np.column_stack(
        [previous, first, np.where(first < last, last - 1, -1), last, following]
    )
    return CrfInputs(inputs.tokens, slots, np.arange(len(first) + 1), _NAME_TEMPLATES)
