"""Token boundary detection over UTF-8 bytes.

Entity names are single tokens (`IL-2`, `NF-κB`, `5'-UTR`, `Ca2+`, `H2A.Z`), as are numbers (`0.5`,
`2,972`), genotypes (`+/-`) and abbreviations with their period (`Fig.`, `E.`). Slashes, brackets
and a possessive `'s` are separate tokens. All offsets count bytes, and ends are exclusive.
"""

import numpy as np
from numba import njit

from litmine.text.lookup_tables import (
    CHAR_CLASSES,
    DIGIT,
    FINAL_ABBREVIATION,
    LOWER,
    NONFINAL_ABBREVIATION,
    NUMBER_ABBREVIATION,
    SPACE,
    SYMBOL,
    UPPER,
    decode_character,
    get_word_flags,
    to_int64,
)

PERIOD, _COMMA, _COLON, _PLUS, _SLASH, _LOWERCASE_S = b".,:+/s"
_HYPHENS = tuple(map(ord, "-\u2010\u2011"))
_PRIMES = tuple(map(ord, "'\u2019\u2032"))
_SIGNS = tuple(map(ord, "+-\u2212\u2013"))
_IS_ASCII_WORD_BYTE = (CHAR_CLASSES[:256] >= DIGIT) & (np.arange(256) < 0x80)


@njit(cache=True, nogil=True)
def _find_genotype_end(text: np.ndarray, offset: int, end: int) -> int:
    """Return the end of a genotype such as `+/-` at `offset`, or `offset` if there is none."""
    code_point, _, width = decode_character(text, offset, end)
    if code_point in _SIGNS and offset + width < end and text[offset + width] == _SLASH:
        code_point, _, second_width = decode_character(text, offset + width + 1, end)
        if code_point in _SIGNS:
            return offset + width + 1 + second_width
    return offset


@njit(cache=True, nogil=True)
def _is_plain_word(text: np.ndarray, start: int, end: int) -> bool:
    """Return whether `text[start:end]` has four or more bytes, all `a` to `z` after the first."""
    for offset in range(start + 1, end):
        if not ord("a") <= text[offset] <= ord("z"):
            return False
    return end - start >= 4


@njit(cache=True, nogil=True)
def _is_dotted_abbreviation(text: np.ndarray, start: int, end: int) -> bool:
    """Return whether `text[start:end]` is single letters separated by periods: `i.p`, `U.S.A`."""
    for offset in range(start, end):
        if (
            (text[offset] != PERIOD)
            if (offset - start) % 2
            else (CHAR_CLASSES[text[offset]] < LOWER)
        ):
            return False
    return end - start >= 3


@njit(cache=True, nogil=True)
def _is_abbreviation(text: np.ndarray, start: int, period_offset: int, end: int) -> bool:
    """Return whether `text[start:period_offset]` is an abbreviation that keeps its period."""
    _, next_class, _ = decode_character(text, period_offset + 2, end)
    flags = get_word_flags(text, start, period_offset)
    if period_offset - start == 1 and CHAR_CLASSES[text[start]] == UPPER:
        return period_offset + 1 < end and (
            next_class == LOWER or text[period_offset + 1] == ord("-")
        )
    if (
        period_offset - start > 1
        and CHAR_CLASSES[text[start + 1]] == UPPER
        and text[period_offset - 2] != PERIOD
    ):
        return bool(flags & NONFINAL_ABBREVIATION) and text[start] == ord(
            "F"
        )  # FIG., but not ST. or CO.
    if flags & (NONFINAL_ABBREVIATION | FINAL_ABBREVIATION) or (
        flags & NUMBER_ABBREVIATION and next_class == DIGIT
    ):
        return True
    return bool(_is_dotted_abbreviation(text, start, period_offset))


@njit(cache=True, nogil=True)
def _is_word_symbol(
    text: np.ndarray, start: int, offset: int, end: int, previous_class: int
) -> bool:
    """Return whether the symbol at `offset` is part of the word that begins at `start`."""
    code_point, _, width = decode_character(text, offset, end)
    next_code_point, next_class, next_width = decode_character(text, offset + width, end)
    if code_point in _HYPHENS:
        return next_class >= DIGIT
    if code_point in (_COMMA, _COLON):
        return previous_class == DIGIT and next_class == DIGIT
    if code_point == _PLUS:
        return next_class < DIGIT and _find_genotype_end(text, offset, end) == offset
    if code_point in _PRIMES:
        is_possessive = (
            next_code_point == _LOWERCASE_S
            and decode_character(text, offset + width + 1, end)[1] < DIGIT
        )
        closes_quote = start > 0 and text[start - 1] in (0x27, 0x98)
        return not is_possessive and (
            next_class >= DIGIT or (previous_class == DIGIT and not closes_quote)
        )
    if code_point == PERIOD and next_class >= DIGIT:
        # `cells.The` and `kinase.12` lack a space, and so does `Fig.2`.
        second_class = decode_character(text, offset + width + next_width, end)[1]
        lacks_space = next_class == DIGIT or (next_class == UPPER and second_class == LOWER)
        is_abbreviated = (
            offset - start > 1
            and get_word_flags(text, start, offset)
            & (NONFINAL_ABBREVIATION | NUMBER_ABBREVIATION | FINAL_ABBREVIATION)
            != 0
        )
        return not (lacks_space and (is_abbreviated or _is_plain_word(text, start, offset)))
    return False


@njit(cache=True, nogil=True)
def _find_word_end(text: np.ndarray, start: int, offset: int, end: int) -> int:
    """Return the end of the word at `start`, whose ASCII letters and digits extend to `offset`."""
    previous_class = int(CHAR_CLASSES[text[offset - 1]]) if offset > start else SYMBOL
    while True:
        code_point, char_class, width = decode_character(text, offset, end)
        if char_class == SPACE:
            return offset
        if char_class == SYMBOL and not _is_word_symbol(text, start, offset, end, previous_class):
            return (
                offset + 1
                if code_point == PERIOD and _is_abbreviation(text, start, offset, end)
                else offset
            )
        previous_class = char_class
        offset += width


@njit(cache=True, nogil=True)
def _find_token_end(text: np.ndarray, start: int, offset: int, end: int) -> int:
    """Return the end of the token at `start` or, for whitespace, the character's width negated."""
    if offset > start:
        return int(_find_word_end(text, start, offset, end))
    code_point, char_class, width = decode_character(text, offset, end)
    if char_class >= DIGIT:
        return int(_find_word_end(text, start, offset, end))
    if char_class == SPACE:
        return -width
    next_offset = offset + width
    if code_point in _PRIMES and next_offset < end and text[next_offset] == _LOWERCASE_S:
        return (
            next_offset + 1
            if decode_character(text, next_offset + 1, end)[1] < DIGIT
            else next_offset
        )
    return max(next_offset, int(_find_genotype_end(text, offset, end)))


@njit(cache=True, nogil=True)
def find_tokens(
    text: np.ndarray, text_offsets: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Tokenize the passages `text[text_offsets[i]:text_offsets[i + 1]]`.

    Return each token's start in `text`; the offsets and the bytes of an Arrow string array of the
    tokens; and the index of each passage's first token, followed by the token count.
    """
    # Pages of these arrays that are never written are never allocated.
    starts = np.empty(len(text) + 1, np.int64)
    token_offsets = np.empty(len(text) + 2, np.int32)
    token_bytes = np.empty(len(text), np.uint8)
    passage_tokens = np.zeros(len(text_offsets), np.int32)
    token_count = byte_count = token_offsets[0] = 0
    for passage_index in range(len(text_offsets) - 1):
        offset, end = (
            to_int64(text_offsets[passage_index]),
            to_int64(text_offsets[passage_index + 1]),
        )
        while offset < end:
            start = offset
            while offset < end and _IS_ASCII_WORD_BYTE[text[np.uint64(offset)]]:
                token_bytes[np.uint64(byte_count + offset - start)] = text[np.uint64(offset)]
                offset += 1
            if offset < end and text[np.uint64(offset)] != 32:
                token_end = _find_token_end(text, start, offset, end)
                if token_end < 0:
                    offset -= token_end
                    continue
                while offset < token_end:
                    token_bytes[byte_count + offset - start] = text[offset]
                    offset += 1
            if offset > start:
                starts[token_count] = start
                byte_count += offset - start
                token_count += 1
                token_offsets[token_count] = byte_count
            if offset < end and text[np.uint64(offset)] == 32:
                offset += 1
        passage_tokens[passage_index + 1] = token_count
    return (
        starts[:token_count],
        token_offsets[: token_count + 1],
        token_bytes[:byte_count],
        passage_tokens,
    )
