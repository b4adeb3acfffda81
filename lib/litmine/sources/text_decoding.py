"""Decoding of text files as Windows programs and spreadsheets save them."""

import re

from litmine.errors import InputError

_UTF8_READ_AS_WINDOWS_1252 = re.compile("[ÂÃÎÏ][\xa0-\xbf]|â€")


def decode_text(content: bytes) -> str:
    """Decode `content` by its byte order mark, otherwise as UTF-8, otherwise as Windows-1252."""
    from bs4.dammit import UnicodeDammit  # noqa: PLC0415 (slow to import)

    decoded = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"])
    text = decoded.unicode_markup or ""
    encoding = decoded.original_encoding or "utf-8"
    if decoded.contains_replacement_characters or not (
        encoding.startswith("utf-")
        or (encoding == "windows-1252" and not _UTF8_READ_AS_WINDOWS_1252.search(text))
    ):
        raise InputError(
            "its encoding is not UTF-8, UTF-16 or Windows-1252 throughout. Save it as UTF-8."
        )
    return text
