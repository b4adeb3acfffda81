"""The settings of `litmine fetch`."""

from typing import Literal

from pydantic import Field, PositiveInt, field_validator

from litmine.settings import Settings

DatasetName = Literal[
    "ppi", "similarity", "verbs", "craft", "triage", "methods", "evidence", "proteins"
]
CollectionName = Literal["pubmed", "pmc", "mesh", "intact", "genes", "sample", DatasetName]


class FetchSettings(Settings):
    dry_run: bool = False
    """Report the number and size of the files to download, and write nothing."""
    server: str | None = None
    """Base URL of a mirror to download from. It must have the original server's layout."""
    taxon: tuple[PositiveInt, ...] = ()
    """For genes: the NCBI Taxonomy ids of the organisms, such as 3702."""
    delete: bool = False
    """Delete files from earlier fetches that are not in the current listing."""
    connections: int | None = Field(None, ge=1, le=256)
    """Number of concurrent downloads. The default is 32 for PMC and 3 otherwise."""
    attempts: int = Field(6, ge=1)
    """Maximum attempts per file, with exponential backoff starting at 0.5 seconds."""

    @field_validator("server")
    @classmethod
    def _reject_credentials(cls, server: str | None) -> str | None:
        if server and "@" in server:
            raise ValueError("a password in the URL would be stored in the manifest; use ~/.netrc")
        return server
