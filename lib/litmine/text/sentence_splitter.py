"""Sentence boundary detection over tokens.

A sentence ends at a terminator (`.`, `?` or `!`) and any closing brackets and citation marks after
it, unless the terminator belongs to an abbreviation, an initial or a literature reference, or is
inside brackets. The next sentence may start in lowercase (`p53`, `mRNA`, `c-myc`). A passage end or
a blank line always ends one.
"""

import numpy as np
from numba import njit

from litmine.text.lookup_tables import (
    DIGIT,
    FINAL_ABBREVIATION,
    LETTER_NAME,
    LOWER,
    NAME_INTRODUCER,
    NONFINAL_ABBREVIATION,
    SENTENCE_STARTER,
    SYMBOL,
    UNIT,
    UPPER,
    decode_character,
    get_word_flags,
    to_int64,
)
from litmine.text.tokenizer import PERIOD

_TERMINATORS = tuple(b".?!")
_NEWLINE = ord("\n")
_NAME_PREFIX_SYMBOLS = tuple(b",;([-")
_OPENING_BRACKETS = tuple(b"([")
_CLOSING_BRACKETS = tuple(b")]")
_CLOSING_SYMBOLS = tuple(map(ord, ")]\"'\u201d\u2019"))
_CONTINUATION_SYMBOLS = tuple(map(ord, ".,;:)]?!=<>%/±&"))
_CITATION_SYMBOLS = tuple(map(ord, ",-\u2013"))
_VOLUME_END_SYMBOLS = tuple(b",:(")
_NON_FINAL_SYMBOLS = tuple(b"=<>")
_LIST_SEPARATORS = tuple(b",;:")
_NOUN_SUFFIXES = tuple(
    int.from_bytes(suffix) for suffix in b"tion sion ment ysis ally ated".split()
)
"""The last four bytes of common words that are not surnames."""
_MAX_ABBREVIATION_BYTES = 9
_MAX_BRACKET_TOKENS = 30
"""A bracket that is open for more tokens than this may contain sentences, or be unbalanced."""

_TokenSpans = tuple[np.ndarray, np.ndarray, np.ndarray]
"""The UTF-8 text, and each token's start and exclusive end as byte offsets."""


@njit(cache=True, nogil=True)
def _decode_first_character(tokens: _TokenSpans, token_index: int) -> tuple[int, int]:
    """Return the code point and the character class of the first character of a token."""
    text, starts, ends = tokens
    code_point, char_class, _ = decode_character(text, starts[token_index], ends[token_index])
    return code_point, char_class


@njit(cache=True, nogil=True)
def _is_entity_like(tokens: _TokenSpans, token_index: int) -> bool:
    """Return whether a token has a non-initial capital or digit (`p53`) or starts in non-ASCII."""
    text, starts, ends = tokens
    for offset in range(starts[token_index] + 1, ends[token_index]):
        if ord("A") <= text[offset] <= ord("Z") or ord("0") <= text[offset] <= ord("9"):
            return True
    return bool(text[starts[token_index]] >= 0x80)


@njit(cache=True, nogil=True)
def _find_hyphen(tokens: _TokenSpans, token_index: int) -> int:
    """Return the byte offset of a token's first hyphen, or the token's start if it has none."""
    text, starts, ends = tokens
    for offset in range(starts[token_index], ends[token_index]):
        if text[offset] == ord("-"):
            return offset
    return int(starts[token_index])


@njit(cache=True, nogil=True)
def _has_letter_prefix(tokens: _TokenSpans, token_index: int) -> bool:
    """Return whether a token starts with a letter and a hyphen: `c-myc`, `beta-catenin`."""
    text, starts, _ = tokens
    start, hyphen = to_int64(starts[token_index]), _find_hyphen(tokens, token_index)
    return bool(hyphen - start == 1 or get_word_flags(text, start, hyphen) & LETTER_NAME)


@njit(cache=True, nogil=True)
def _is_inverse_unit(tokens: _TokenSpans, token_index: int) -> bool:
    """Return whether a token is a unit with a negative exponent, such as `kg-1`."""
    text, starts, ends = tokens
    hyphen = _find_hyphen(tokens, token_index)
    return bool(
        ends[token_index] - hyphen == 2
        and ord("1") <= text[hyphen + 1] <= ord("3")
        and get_word_flags(text, to_int64(starts[token_index]), hyphen) & UNIT
    )


@njit(cache=True, nogil=True)
def _has_noun_suffix(tokens: _TokenSpans, token_index: int) -> bool:
    text, starts, ends = tokens
    suffix = 0
    for offset in range(max(starts[token_index], ends[token_index] - 4), ends[token_index]):
        suffix = suffix << 8 | to_int64(text[offset])
    return suffix in _NOUN_SUFFIXES


@njit(cache=True, nogil=True)
def _is_capitalized_word(tokens: _TokenSpans, token_index: int) -> bool:
    return _decode_first_character(tokens, token_index)[1] == UPPER and not _is_entity_like(
        tokens, token_index
    )


@njit(cache=True, nogil=True)
def _continues_reference(tokens: _TokenSpans, terminator: int, passage_end: int) -> bool:
    """Return whether the period `terminator` is within a literature reference in the text.

    It then follows a capitalized word, and precedes a year (`Doe, J. (1998)`), another abbreviated
    word (`J. Biol. Chem.`) or a volume (`Chem. 269, 1-9`).
    """
    text, starts, ends = tokens
    index = terminator + 1
    if index + 2 >= passage_end or not _is_capitalized_word(tokens, terminator - 1):
        return False
    code_point, char_class = _decode_first_character(tokens, index)
    next_code_point, next_class = _decode_first_character(tokens, index + 1)
    if code_point == ord("("):
        return next_class == DIGIT and bool(ends[index + 1] - starts[index + 1] == 4)
    third_class = _decode_first_character(tokens, index + 2)[1]
    if char_class == DIGIT:
        return (
            next_code_point in _VOLUME_END_SYMBOLS and third_class >= DIGIT and third_class != LOWER
        )
    is_abbreviated = next_code_point == PERIOD or (
        text[ends[index] - 1] == PERIOD and next_class != LOWER
    )
    return (
        is_abbreviated
        and ends[index] - starts[index] <= _MAX_ABBREVIATION_BYTES
        and _is_capitalized_word(tokens, index)
        and _get_token_flags(tokens, index) & SENTENCE_STARTER == 0
        and _get_token_flags(tokens, index + 2) & SENTENCE_STARTER == 0
    )


@njit(cache=True, nogil=True)
def _get_token_flags(tokens: _TokenSpans, token_index: int) -> int:
    """Return the word flags of a token, ignoring a final period."""
    text, starts, ends = tokens
    end = ends[token_index] - (text[ends[token_index] - 1] == PERIOD)
    return int(get_word_flags(text, starts[token_index], end))


@njit(cache=True, nogil=True)
def _skip_citation(tokens: _TokenSpans, token_index: int, passage_end: int) -> int:
    """Return the token index after a citation (`[3, 4]`, or `12` in `kinase.12`) at `token_index`.

    Return `token_index` if no citation starts there.
    """
    _, starts, ends = tokens
    is_bracketed = _decode_first_character(tokens, token_index)[0] == ord("[")
    index = token_index + is_bracketed
    while index < passage_end and (is_bracketed or starts[index] == ends[index - 1]):
        code_point, char_class = _decode_first_character(tokens, index)
        if is_bracketed and code_point == ord("]"):
            is_attached = index + 1 < passage_end and starts[index + 1] == ends[index]
            return (
                token_index
                if is_attached and _decode_first_character(tokens, index + 1)[0] != PERIOD
                else index + 1
            )
        if char_class != DIGIT and code_point not in _CITATION_SYMBOLS:
            break
        index += 1
    return (
        token_index
        if is_bracketed
        or _decode_first_character(tokens, index - 1)[0] == ord(",")
        or (index < passage_end and _decode_first_character(tokens, index)[1] == DIGIT)
        else index
    )


@njit(cache=True, nogil=True)
def _has_unmatched_bracket(tokens: _TokenSpans, token_index: int, limit: int, step: int) -> bool:
    """Return whether a scan from `token_index` toward `limit` exits a pair of brackets.

    `step` is 1 to scan forward or -1 to scan backward, for at most `_MAX_BRACKET_TOKENS` tokens.
    """
    text, starts, _ = tokens
    depth = 0
    for index in range(
        token_index, token_index + step * min(abs(limit - token_index), _MAX_BRACKET_TOKENS), step
    ):
        depth += step * (
            (text[starts[index]] in _OPENING_BRACKETS) - (text[starts[index]] in _CLOSING_BRACKETS)
        )
        if depth < 0:
            return True
    return False


@njit(cache=True, nogil=True)
def _is_sentence_start(
    tokens: _TokenSpans, terminator: int, candidate: int, sentence_start: int
) -> bool:
    """Return whether token `candidate` starts a sentence after token `terminator`.

    `sentence_start` is the index of the first token of the current sentence.
    """
    text, starts, ends = tokens
    code_point, char_class = _decode_first_character(tokens, candidate)
    is_starter = char_class == UPPER and _get_token_flags(tokens, candidate) & SENTENCE_STARTER != 0
    is_starter = is_starter and not (
        ends[candidate] < len(text) and text[ends[candidate]] == PERIOD
    )
    if code_point in _CONTINUATION_SYMBOLS or (
        char_class == LOWER and _is_inverse_unit(tokens, candidate)
    ):
        return False
    is_name = char_class == LOWER and (
        _is_entity_like(tokens, candidate) or _has_letter_prefix(tokens, candidate)
    )
    if ends[terminator] - starts[terminator] > 1:
        # The token is an abbreviation, or a single capital before lowercase.
        if ends[terminator] - starts[terminator] == 2:
            return bool(is_name)
        flags = _get_token_flags(tokens, terminator)
        return is_starter and (
            flags & FINAL_ABBREVIATION != 0 or flags & NONFINAL_ABBREVIATION == 0
        )
    if terminator == sentence_start or text[starts[terminator - 1]] in _NON_FINAL_SYMBOLS:
        return False
    previous_length = ends[terminator - 1] - starts[terminator - 1]
    previous_class = _decode_first_character(tokens, terminator - 1)[1]
    if terminator - 1 == sentence_start and (
        previous_length == 1 or (previous_class == DIGIT and previous_length <= 5)
    ):
        return False  # the number of a list item or heading
    if text[starts[terminator]] != PERIOD:
        return char_class == UPPER or (
            char_class != SYMBOL and bool(_is_entity_like(tokens, candidate))
        )
    if previous_length == 1 and previous_class == UPPER and char_class == UPPER and not is_starter:
        # `kinase A. Binding`, but `from J. Smith` and `Mary K. Smith`
        context_code_point, context_class = _decode_first_character(tokens, terminator - 2)
        follows_first_name = context_class == UPPER and not _is_entity_like(tokens, terminator - 2)
        is_initials = context_code_point == PERIOD or ends[candidate] - starts[candidate] == 1
        is_introduced = (
            _get_token_flags(tokens, terminator - 2) & NAME_INTRODUCER != 0
            or context_code_point in _NAME_PREFIX_SYMBOLS
        )
        is_surname = decode_character(text, starts[candidate] + 1, ends[candidate])[1] != UPPER
        is_surname = is_surname and text[ends[candidate] - 1] > ord("9")
        is_surname = is_surname and (is_initials or not _has_noun_suffix(tokens, candidate))
        return not (is_surname and (follows_first_name or is_initials or is_introduced))
    if char_class == LOWER and not is_name:
        if previous_class == DIGIT and text[starts[terminator - 2]] in _LIST_SEPARATORS:
            return False  # `; 2. a good fit`
        return bool(
            previous_class < LOWER or previous_length > 3 or _is_entity_like(tokens, terminator - 1)
        )
    return True


@njit(cache=True, nogil=True)
def _find_next_start(
    tokens: _TokenSpans, terminator: int, sentence_start: int, passage_end: int
) -> int:
    """Return the next sentence's first token index, or 0 if `terminator` ends no sentence."""
    _, starts, ends = tokens
    index = terminator + 1
    while (
        index < passage_end
        and starts[index] == ends[index - 1]
        and _decode_first_character(tokens, index)[0] in _CLOSING_SYMBOLS
    ):
        index += 1
    if index < passage_end:
        index = _skip_citation(tokens, index, passage_end)
    if index >= passage_end:
        return 0
    if starts[index] == ends[index - 1] and (
        _decode_first_character(tokens, index)[1] != UPPER or _is_entity_like(tokens, index)
    ):
        return 0  # `cells.The` lacks a space, but `Nodal.LacZ` is a name
    if (
        index == terminator + 1
        and terminator > sentence_start
        and tokens[0][starts[terminator]] == PERIOD
        and _continues_reference(tokens, terminator, passage_end)
    ):
        return 0
    in_brackets = _has_unmatched_bracket(
        tokens, index - 1, sentence_start - 1, -1
    ) and _has_unmatched_bracket(tokens, index, passage_end, 1)
    return (
        index
        if not in_brackets and _is_sentence_start(tokens, terminator, index, sentence_start)
        else 0
    )


@njit(cache=True, nogil=True)
def find_sentence_starts(tokens: _TokenSpans, passage_tokens: np.ndarray) -> np.ndarray:
    """Return a mask of the tokens that start a sentence.

    `passage_tokens` holds the index of each passage's first token, followed by the token count.
    """
    text, starts, ends = tokens
    is_start = np.zeros(len(starts), np.bool_)
    for passage_index in range(len(passage_tokens) - 1):
        sentence_start, passage_end = (
            to_int64(passage_tokens[passage_index]),
            to_int64(passage_tokens[passage_index + 1]),
        )
        if sentence_start < passage_end:
            is_start[sentence_start] = True
        for index in range(sentence_start, passage_end - 1):
            end, next_start = ends[index], 0
            if starts[index + 1] > end + 1 and text[end] == _NEWLINE and text[end + 1] == _NEWLINE:
                next_start = index + 1
            elif text[end - 1] in _TERMINATORS and index >= sentence_start:
                next_start = _find_next_start(tokens, index, sentence_start, passage_end)
            if next_start:
                sentence_start = next_start
                is_start[sentence_start] = True
    return is_start
