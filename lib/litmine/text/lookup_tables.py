"""Character classes and word flags for the tokenizer, as arrays that Numba kernels can index."""

import unicodedata
from typing import Any

import numpy as np
from numba import njit

to_int64: Any = np.int64
"""Applied to every offset, because Numba compiles each helper once per integer width."""

SPACE, SYMBOL, DIGIT, LOWER, UPPER = range(5)
"""Character classes. A class of `DIGIT` or above is a word character."""

NONFINAL_ABBREVIATION = 1
"""An abbreviation that never ends a sentence: `Fig.`, `e.g.`"""
NUMBER_ABBREVIATION = 2
"""An abbreviation only when a number follows: `no. 5`"""
FINAL_ABBREVIATION = 4
"""An abbreviation that may also end a sentence: `et al.`, `etc.`"""
SENTENCE_STARTER = 8
"""A word that indicates the start of a sentence when it is capitalized."""
NAME_INTRODUCER = 16
"""A word after which a capital and a period are a person's initial: `a gift from J. Smith`"""
UNIT = 32
"""A unit that a period may multiply: `mL. kg-1. min-1`"""
LETTER_NAME = 64
"""A Greek letter's name, which may start a sentence in lowercase: `beta-catenin`"""

_WORDS_BY_FLAG = {
    NONFINAL_ABBREVIATION: """approx cf dr drs e.g eg eq eqn eqs fig figs i.e ie mr mrs prof ref
        refs suppl supp viz vs pv subsp ssp cv bv st mt dept univ natl acad sci proc biol chem mol
        ave""",
    NUMBER_ABBREVIATION: """no nos vol pp ca cat chr tab exp sect ver v p jan feb apr aug sep sept
        oct nov dec""",
    FINAL_ABBREVIATION: "al etc inc ltd co corp sp spp var jr resp nov gen ph.d",
    SENTENCE_STARTER: """a about accordingly additionally after again all also alternatively
        although among an analysis another as at based because before both briefly but by cells
        collectively consequently consistent conversely data despite due during each even figure
        finally first for from further furthermore given hence here however if importantly in indeed
        instead interestingly it its like likewise many mice moreover most neither nevertheless next
        no nonetheless note notably of on once one only other our overall previous recent recently
        results samples second several similar similarly since so some specifically studies
        subsequently such surprisingly table taken that the their then there therefore these they
        this those though three thus to together two under unlike upon using we what when whereas
        whether while with within yet""",
    NAME_INTRODUCER: "and by from of thank thanks to with",
    UNIT: "cm d day g h hr kg l m mg min ml mm mmol mol s sec",
    LETTER_NAME: "alpha beta gamma delta epsilon kappa zeta",
}
_KEY_PREFIX_BYTES = 8
"""A word's key depends on its length and on this many leading bytes."""


def _compute_word_key(word: str) -> int:
    key = len(word)
    for byte in word.encode()[:_KEY_PREFIX_BYTES]:
        key = (key * 131 + (byte | 32)) % (1 << 55)
    return key


def _build_flag_table() -> tuple[np.ndarray, np.ndarray]:
    """Return the sorted word keys, and the bitwise OR of the flags of each key."""
    flags_by_key: dict[int, int] = {}
    for flag, words in _WORDS_BY_FLAG.items():
        for key in map(_compute_word_key, words.split()):
            flags_by_key[key] = flags_by_key.get(key, 0) | flag
    keys = sorted(flags_by_key)
    return np.array(keys, np.int64), np.array([flags_by_key[key] for key in keys], np.int64)


_WORD_KEYS, _WORD_FLAGS = _build_flag_table()


@njit(cache=True, nogil=True)
def get_word_flags(text: np.ndarray, start: int, end: int) -> int:
    """Return the flags of the word `text[start:end]`, ignoring case, or 0 if it is not listed."""
    key = end - start
    for offset in range(start, min(end, start + _KEY_PREFIX_BYTES)):
        key = (key * 131 + (text[offset] | 32)) % (1 << 55)
    index = min(int(np.searchsorted(_WORD_KEYS, key)), len(_WORD_KEYS) - 1)
    return int(_WORD_FLAGS[index]) if _WORD_KEYS[index] == key else 0


def _classify_character(char: str) -> int:
    category = unicodedata.category(char)
    if category in ("Zs", "Zl", "Zp", "Cc") or char in "\u200b\ufeff":
        return SPACE
    if category in ("Lu", "Lt"):
        return UPPER
    if category in ("Nd", "No"):
        return DIGIT
    return LOWER if category[0] in "LM" or category in ("Nl", "Cf", "Pc") else SYMBOL


CHAR_CLASSES = np.array(
    [_classify_character(chr(code_point)) for code_point in range(0x10000)], np.uint8
)


@njit(cache=True, nogil=True)
def decode_character(text: np.ndarray, offset: int, end: int) -> tuple[int, int, int]:
    """Return `(code_point, char_class, byte_width)` of the UTF-8 character at byte `offset`.

    An `offset` at or beyond `end` decodes as a space.
    """
    if offset >= end:
        return 32, SPACE, 1
    lead_byte = np.int64(text[offset])
    if lead_byte < 0x80:
        code_point, width = lead_byte, 1
    elif lead_byte < 0xE0:
        code_point, width = (lead_byte & 31) << 6 | text[offset + 1] & 63, 2
    elif lead_byte < 0xF0:
        code_point = (lead_byte & 15) << 12 | (text[offset + 1] & 63) << 6 | text[offset + 2] & 63
        width = 3
    else:  # in literature, characters outside the BMP are nearly always mathematical letters
        code_point, width = np.int64(ord("x")), 4
    return int(code_point), int(CHAR_CLASSES[code_point]), width
