"""Listings of the remote files of PubMed, MeSH, IntAct and the gold-standard datasets."""

import csv
import re
import time
from collections.abc import Callable, Collection
from email.utils import mktime_tz, parsedate_tz
from importlib.resources import files
from typing import NamedTuple
from urllib.parse import urlsplit

import pyarrow as pa

from litmine.errors import LitmineError
from litmine.sources.fetch.download import HttpClient, RemoteFile

PUBMED_URL = "https://ftp.ncbi.nlm.nih.gov/pubmed"
MESH_URL = "https://nlmpubs.nlm.nih.gov/projects/mesh/MESH_FILES/xmlmesh"
INTACT_URL = "https://ftp.ebi.ac.uk/pub/databases/intact/current/psimitab"
LISTING_SCHEMA = pa.schema({"path": pa.string(), "modified": pa.float64()})
"""`path` is relative to the mirror. A copy older than `modified` (Unix time) is out of date."""


class RemoteListing(NamedTuple):
    files: pa.Table
    """A table with `LISTING_SCHEMA`. It is columnar because PMC has millions of files."""
    resolve_path: Callable[[str], RemoteFile | None]
    """Returns a path's URL and checksum. It may send a request, so call it only for a download."""
    may_be_withdrawn: bool = False
    """Whether the listing can lag behind deletions, so that a missing file is not an error."""

    @classmethod
    def from_paths(
        cls, paths: Collection[str], resolve_path: Callable[[str], RemoteFile | None]
    ) -> RemoteListing:
        """Return a listing of immutable files, whose copies are never out of date."""
        return cls(pa.table([list(paths), [0.0] * len(paths)], schema=LISTING_SCHEMA), resolve_path)


def _list_file_names(client: HttpClient, directory_url: str, pattern: str) -> list[str]:
    """Return the sorted file names that match `pattern` in a directory's HTML index."""
    page = client.get_content(f"{directory_url}/").decode(errors="replace")
    return sorted(set(re.findall(rf"""(?i:href)=["'](?:[^"']*/)?({pattern})["']""", page)))


def list_pubmed_files(client: HttpClient, server: str) -> RemoteListing:
    def resolve_path(path: str) -> RemoteFile:
        url = f"{server}/{path}"
        if not (
            digest_match := re.search(rb"\b[0-9a-fA-F]{32}\b", client.get_content(f"{url}.md5"))
        ):
            raise LitmineError(f"{url}.md5 contains no MD5 checksum.")
        return RemoteFile(url, "md5", digest_match[0].decode())

    paths = []
    for directory in ("baseline", "updatefiles"):
        names = _list_file_names(client, f"{server}/{directory}", r"pubmed\d\dn\d{4}\.xml\.gz")
        if directory == "baseline" and not names:
            raise LitmineError(f"{server}/baseline/ lists no PubMed files.")
        paths += [f"{directory}/{name}" for name in names]
    return RemoteListing.from_paths(paths, resolve_path)


def list_mesh_files(client: HttpClient, server: str) -> RemoteListing:
    """List the latest MeSH descriptor file.

    Unlike `mtrees`, which was last published for 2025, it has ids as well as tree numbers.
    """
    if not (names := _list_file_names(client, server, r"desc\d{4}\.gz")):
        raise LitmineError(f"{server}/ lists no MeSH descriptor file.")
    remote_files = {names[-1].replace(".gz", ".xml.gz"): RemoteFile(f"{server}/{names[-1]}")}
    return RemoteListing.from_paths(remote_files, remote_files.get)


def get_modified_time(client: HttpClient, url: str) -> float:
    """Return the Unix time of the `Last-Modified` header of `url`, or else the present."""
    last_modified = parsedate_tz(client.get_headers(url).get("Last-Modified", ""))
    return float(mktime_tz(last_modified)) if last_modified else time.time()


def list_intact_files(client: HttpClient, server: str) -> RemoteListing:
    """List IntAct's MITAB archive, which each release replaces at the same URL."""
    remote_files = {"intact.zip": RemoteFile(url := f"{server}/intact.zip")}
    modified = get_modified_time(client, url)
    return RemoteListing(
        pa.table([list(remote_files), [modified]], schema=LISTING_SCHEMA), remote_files.get
    )


def list_dataset_files(name: str, server: str | None) -> RemoteListing:
    """List the files of dataset `name` in datasets.tsv. `server` replaces their URLs' host."""
    catalog_lines, remote_files = (
        files(__package__).joinpath("datasets.tsv").read_text().splitlines(),
        {},
    )
    for row in csv.DictReader(catalog_lines, delimiter="\t"):
        if row["dataset"] == name:
            url = server + urlsplit(row["url"]).path if server else row["url"]
            remote_files[row["path"]] = RemoteFile(url, "sha256", row["sha256"])
    return RemoteListing.from_paths(remote_files, remote_files.get)
