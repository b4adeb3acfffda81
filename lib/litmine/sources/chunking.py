"""Splitting of a stream of any size into chunks of complete records that parse independently."""

from collections.abc import Iterator
from typing import NamedTuple

from litmine.errors import InputError
from litmine.sources.streams import MAX_RECORD_BYTES, DecompressedStream
from litmine.sources.text_decoding import decode_text

RECORD_CHUNK_BYTES = 1 << 20


class RecordChunk(NamedTuple):
    format: str
    name: str
    """The file name, or the member's path within an archive."""
    offset: int
    """The byte offset of `content`, which orders the chunks of one file."""
    line: int
    """The 1-based line number at which `content` starts."""
    content: bytes

    def iter_lines(self) -> Iterator[tuple[int, str]]:
        """Yield (line number in the file, text) for each non-blank line."""
        text = decode_text(self.content)
        if "\r" in text:
            text = text.replace("\r\n", "\n").replace("\r", "\n")
        for line_number, line in enumerate(text.split("\n"), self.line):
            if line and not line.isspace():
                yield line_number, line


def split_at_terminators(
    head: bytes, stream: DecompressedStream, terminators: tuple[bytes, ...]
) -> Iterator[tuple[bytes, bool]]:
    """Yield (content, is_last) for chunks of `head` followed by the remainder of `stream`.

    Every chunk but the last ends with one of `terminators`. With none, there is a single chunk.
    """
    pending, pending_size, block = list[bytes](), 0, head
    while next_block := stream.read(RECORD_CHUNK_BYTES):
        split_offset = 0
        for terminator in terminators:
            if (match_offset := block.rfind(terminator, split_offset)) >= 0:
                split_offset = match_offset + len(terminator)
        if split_offset:
            yield b"".join([*pending, memoryview(block)[:split_offset]]), False
            pending, pending_size = [], 0
        pending.append(block[split_offset:])
        pending_size += len(block) - split_offset
        if pending_size > MAX_RECORD_BYTES:
            raise InputError(f"one record is longer than the limit of {MAX_RECORD_BYTES >> 20} MB.")
        block = next_block
    yield b"".join([*pending, block]), True
