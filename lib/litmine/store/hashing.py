"""Checksums of bytes, and fingerprints of the values that determine a result."""

import json
from pathlib import Path
from typing import BinaryIO

import xxhash


def compute_checksum(content: bytes | memoryview) -> str:
    return xxhash.xxh3_128_hexdigest(content)


def compute_stream_checksum(source: BinaryIO) -> str:
    hasher = xxhash.xxh3_128()
    while block := source.read(1 << 22):
        hasher.update(block)
    return hasher.hexdigest()


def compute_file_checksum(path: Path) -> str:
    with path.open("rb") as source:
        return compute_stream_checksum(source)


def compute_fingerprint(*values: object) -> str:
    """Return the checksum of `values` as JSON, independent of the order of dict keys."""
    return compute_checksum(json.dumps(values, sort_keys=True, default=str).encode())


def compute_key64(text: str) -> int:
    """Return a positive 64-bit hash of `text`, for use as a join key. Zero means "no key"."""
    return xxhash.xxh3_64_intdigest(text.encode(errors="surrogateescape")) >> 1 or 1
