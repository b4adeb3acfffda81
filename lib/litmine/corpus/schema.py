"""The tables of a corpus. docs/formats.md describes each column."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
from pydantic import BaseModel, ConfigDict

from litmine.store.manifest import File

STAGE_VERSION = 2
"""Increment when the output of a reader or the tokeniser changes, so that files are read again."""

HEADINGS_TYPE = pa.list_(
    pa.struct(
        {
            "id": pa.string(),
            "name": pa.string(),
            "major": pa.bool_(),
            "qualifiers": pa.list_(pa.string()),
        }
    )
)
MENTIONS_TYPE = pa.list_(
    pa.struct({"start": pa.int32(), "end": pa.int32(), "type": pa.string(), "id": pa.string()})
)

KEYS_SCHEMA = pa.schema(
    {
        "file": pa.int64(),
        "member": pa.string(),
        "position": pa.int64(),
        "pmid_key": pa.int64(),
        "pmcid_key": pa.int64(),
        "doi_key": pa.int64(),
        "name_key": pa.int64(),
        "version": pa.int16(),
        "citation": pa.bool_(),
        "deleted": pa.bool_(),
        "richness": pa.int8(),
        "content": pa.int64(),
    }
)
"""The columns that determine which records are live. A key of zero means that the id is missing."""
ABSTRACT_BIT, FULL_TEXT_BIT = 1, 2
"""The bits of `richness`."""
_RICHNESS_BY_KIND = {"abstract": ABSTRACT_BIT, "paragraph": FULL_TEXT_BIT, "caption": FULL_TEXT_BIT}

CITATION_SCHEMA = pa.schema(
    {
        "pmcid": pa.string(),
        "doi": pa.string(),
        "year": pa.int16(),
        "journal": pa.string(),
        "retracted": pa.bool_(),
        "mesh": HEADINGS_TYPE,
        "concepts": HEADINGS_TYPE,
    }
)
"""The metadata that a paper's PubMed record supplies to another record of that paper."""

DOCUMENTS_SCHEMA = pa.schema(
    [
        *KEYS_SCHEMA,
        *CITATION_SCHEMA,
        ("name", pa.string()),
        ("license", pa.string()),
        ("source", pa.string()),
        ("left_out", pa.map_(pa.string(), pa.int32())),
    ]
)

LIVE_SCHEMA = pa.schema(
    [
        ("row", pa.int32()),
        ("first_seen", pa.int32()),
        ("changed", pa.int32()),
        ("linked_pmid", pa.int64()),
        ("lent_content", pa.int64()),
        *CITATION_SCHEMA,
    ]
)
"""Dates are days since 1970. `CITATION_SCHEMA` columns are null unless `lent_content` is set."""


def compute_richness(kinds: Iterable[str]) -> int:
    """Return the `richness` bit mask of a document whose passages have the kinds `kinds`."""
    return sum({_RICHNESS_BY_KIND.get(kind, 0) for kind in kinds})


def compute_document_hash(content: np.ndarray, metadata_source_content: np.ndarray) -> np.ndarray:
    """Combine the content hashes of the live record and of its metadata source."""
    return content ^ metadata_source_content >> 1


class Shard(BaseModel):
    model_config = ConfigDict(frozen=True)
    documents: File
    passages: File
    words: File
    records: int
    live: File | None = None
    """The table of live rows, or None if no row is live."""
    counts: dict[str, int] = {}
    """The counts of the live rows, under the corpus's selection."""

    @property
    def id(self) -> str:
        return self.documents.checksum

    @property
    def files(self) -> list[File]:
        return [self.documents, self.passages, self.words, *filter(None, [self.live])]


_FILE_TYPE = pa.struct({"path": pa.string(), "size": pa.int64(), "checksum": pa.string()})
SHARDS_SCHEMA = pa.schema(
    {
        **dict.fromkeys(["documents", "passages", "words", "live"], _FILE_TYPE),
        "records": pa.int64(),
        "counts": pa.map_(pa.string(), pa.int64()),
    }
)
