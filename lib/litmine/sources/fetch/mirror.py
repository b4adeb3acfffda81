"""`litmine fetch`: synchronize a mirror directory with a server's file listing."""

import logging
import random
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import batched, chain
from typing import Literal, NamedTuple, get_args

import pyarrow as pa
import pyarrow.compute as pc

from litmine.arguments import OneOrMany, to_list
from litmine.errors import LitmineError
from litmine.progress import track_progress
from litmine.sources.fetch import genes, listings, pmc
from litmine.sources.fetch.download import HttpClient, RemoteFileNotFoundError
from litmine.sources.fetch.listings import LISTING_SCHEMA, RemoteListing
from litmine.sources.fetch.settings import CollectionName, FetchSettings
from litmine.sources.input_discovery import get_baseline_marker_name, parse_ncbi_file_number
from litmine.sources.synthetic_data import generate_sample_files
from litmine.store.artifact import Artifact
from litmine.store.hashing import compute_fingerprint
from litmine.store.location import Location, PathLike
from litmine.store.manifest import BuildSpec, Input
from litmine.store.transaction import ArtifactTransaction

log = logging.getLogger(__name__)
STAGE_VERSION = 1
_MAX_SIZE_SAMPLES = 200
_BATCH_SIZE = 1000
_MAX_FAILURES = 20
_FETCHED_PATH_PATTERNS = {
    "pubmed": r"^((baseline|updatefiles)/pubmed\d\dn\d{4}\.xml\.gz|baseline/pubmed\d\d\.complete)$",
    "pmc": r"^PMC\d{4,}xxxx/PMC\d+\.\d+\.xml$",
    "genes": r"^\d+\.(gene_info|uniprot\.tsv)\.gz$",
    "mesh": r"^desc\d{4}\.xml\.gz$",
}
"""The paths that a fetch can write. The other collections list the same files every time."""


def fetch(
    what: CollectionName,
    out: PathLike,
    settings: FetchSettings | None = None,
    *,
    pmcids: OneOrMany[str] | None = None,
) -> Artifact | dict[str, int]:
    """Download the files of collection `what` that are missing or out of date in `out`.

    With `settings.dry_run`, return their count and size instead.
    """
    settings, root = settings or FetchSettings(), Location.from_path(out)
    if what not in (collection_names := get_args(CollectionName)):
        raise LitmineError(f"Cannot fetch {what!r}. Choose from: {', '.join(collection_names)}.")
    pmcids = None if pmcids is None else to_list(pmcids)
    if pmcids is not None and what != "pmc":
        raise LitmineError("--papers only applies to `litmine fetch pmc`.")
    if what == "genes" and not settings.taxon:
        raise LitmineError(
            "`litmine fetch genes` needs --taxon: an NCBI Taxonomy id, such as 3702."
        )
    if settings.taxon and what != "genes":
        raise LitmineError("--taxon only applies to `litmine fetch genes`.")
    if (previous := Artifact.open_if_exists(root)) and previous.manifest.settings.get(
        "what", what
    ) != what:
        raise LitmineError(
            f"{root} mirrors {previous.manifest.settings['what']}. Choose a new --out."
        )
    client = HttpClient(settings.attempts)
    connection_count = settings.connections or (32 if what == "pmc" else 3)
    listing = _list_remote_files(what, client, settings, connection_count, pmcids)
    generated_files = generate_sample_files() if what == "sample" else {}
    listing_fingerprint = compute_fingerprint(
        [compute_fingerprint(batch.to_pydict()) for batch in _iter_batches(listing.files)],
        generated_files,
    )
    min_mtime = _get_min_mtime(what, previous, listing_fingerprint)
    local_files = _list_mirrored_files(root)
    pending = listing._replace(files=_select_outdated_files(listing.files, local_files, min_mtime))
    if settings.dry_run:
        return _estimate_download(pending, len(listing.files), client, connection_count)

    source = Input(uri=settings.server or what, fingerprint=listing_fingerprint)
    transaction = ArtifactTransaction(
        root, BuildSpec("mirror", STAGE_VERSION, {"what": what}, [source])
    )
    _write_changed_files(root, generated_files)
    with transaction.time_step("download"):
        counts, withdrawn_paths = _download_files(pending, root, client, connection_count)
    if what == "pubmed":
        _write_changed_files(root, generated_files := _build_baseline_marker(listing))
    available_files = listing.files.filter(
        ~pc.field("path").isin(pa.array(withdrawn_paths, pa.string()))
    )
    current_paths = pa.chunked_array(
        [*available_files["path"].chunks, list(generated_files)], pa.string()
    )
    unlisted_paths = _select_fetched_paths(
        root,
        what,
        local_files["path"].filter(pc.invert(pc.is_in(local_files["path"], current_paths))),
    )
    for path in unlisted_paths if settings.delete else ():
        (root / path).delete()
    counts.update(
        {
            "files": len(available_files) or len(generated_files),
            "deleted" if settings.delete else "no_longer_listed": len(unlisted_paths),
        }
    )
    if pmcids is not None:
        counts["not_in_bucket"] = len(pmcids) - len(listing.files)
    unchanged_mirror = (
        not (counts["downloaded"] or counts["deleted"]) and transaction.get_up_to_date_artifact()
    )
    return unchanged_mirror or transaction.commit({}, counts=counts, state={"min_mtime": min_mtime})


def _get_min_mtime(collection: str, previous: Artifact | None, listing_fingerprint: str) -> float:
    """Return the Unix time before which a local copy is out of date, whatever the listing says."""
    if not previous:
        return 0
    manifest = previous.manifest
    if collection == "pmc":
        # The articles of a manifest without this key lack PMC's retraction flag and license code.
        return float(manifest.state.get("min_mtime", manifest.created.timestamp()))
    if collection in ("intact", "genes") and manifest.inputs[0].fingerprint != listing_fingerprint:
        # A release is built before it is published, so it can be older than the last download.
        return manifest.created.timestamp()
    return 0


def _select_outdated_files(files: pa.Table, local_files: pa.Table, min_mtime: float) -> pa.Table:
    """Return the `files` whose local copy is missing, or older than `modified` or `min_mtime`."""
    modified = pc.max_element_wise(files["modified"], float(min_mtime))
    local_mtimes = local_files["modified"].take(pc.index_in(files["path"], local_files["path"]))
    return pa.table([files["path"], modified], schema=LISTING_SCHEMA).filter(
        pc.less(local_mtimes, modified).fill_null(True)
    )


def _list_remote_files(
    collection: str,
    client: HttpClient,
    settings: FetchSettings,
    connection_count: int,
    pmcids: Sequence[str] | None,
) -> RemoteListing:
    server = settings.server and settings.server.rstrip("/")
    if collection == "genes":
        return genes.list_gene_files(client, server, settings.taxon)
    if collection == "pubmed":
        return listings.list_pubmed_files(client, server or listings.PUBMED_URL)
    if collection == "mesh":
        return listings.list_mesh_files(client, server or listings.MESH_URL)
    if collection == "intact":
        return listings.list_intact_files(client, server or listings.INTACT_URL)
    if collection == "pmc":
        return pmc.PmcBucket(client, server or pmc.S3_ENDPOINT_URL, connection_count).list_articles(
            pmcids
        )
    return listings.list_dataset_files(collection, server)


def _select_fetched_paths(root: Location, collection: str, paths: pa.ChunkedArray) -> list[str]:
    """Return the `paths` that an earlier fetch wrote. A symlink may lead to another mirror."""
    if collection not in _FETCHED_PATH_PATTERNS:
        return []
    return [
        path
        for path in paths.filter(
            pc.match_substring_regex(paths, _FETCHED_PATH_PATTERNS[collection])
        ).to_pylist()
        if not ((root / path).is_symlink() or (root / path.partition("/")[0]).is_symlink())
    ]


def _list_mirrored_files(root: Location) -> pa.Table:
    rows = (
        {"path": stat.location.relative_to(root), "modified": stat.mtime}
        for stat in root.iter_files()
    )
    batches = (
        pa.RecordBatch.from_pylist(list(batch), LISTING_SCHEMA)
        for batch in batched(rows, _BATCH_SIZE, strict=False)
    )
    return pa.Table.from_batches(batches, LISTING_SCHEMA)


def _iter_batches(files: pa.Table) -> Iterator[pa.Table]:
    return (files.slice(start, _BATCH_SIZE) for start in range(0, len(files), _BATCH_SIZE))


def _write_changed_files(root: Location, files: dict[str, bytes]) -> None:
    for path, content in files.items():
        if not (existing := (root / path).read_with_tag()) or existing[0] != content:
            (root / path).write(content)


def _estimate_download(
    pending: RemoteListing, listed_count: int, client: HttpClient, connection_count: int
) -> dict[str, int]:
    """Return the file and byte counts of a dry run.

    Listings have no exact sizes, so the byte count is extrapolated from HEAD requests for at most
    `_MAX_SIZE_SAMPLES` files.
    """

    def get_file_size(row_index: int) -> int:
        try:
            if remote_file := pending.resolve_path(pending.files["path"][row_index].as_py()):
                return int(client.get_headers(remote_file.url).get("Content-Length", 0))
        except RemoteFileNotFoundError:
            if not pending.may_be_withdrawn:
                raise
        return 0

    pending_count = len(pending.files)
    sampled_rows = random.Random(0).sample(
        range(pending_count), min(pending_count, _MAX_SIZE_SAMPLES)
    )
    with ThreadPoolExecutor(connection_count) as pool:
        byte_count = (
            sum(pool.map(get_file_size, sampled_rows)) * pending_count // max(len(sampled_rows), 1)
        )
    bytes_key = (
        "bytes_to_download" if len(sampled_rows) == pending_count else "estimated_bytes_to_download"
    )
    return {"files": listed_count, "files_to_download": pending_count, bytes_key: byte_count}


class _DownloadResult(NamedTuple):
    path: str
    status: Literal["downloaded", "without_xml", "withdrawn"]
    byte_count: int = 0


def _download_listed_file(
    root: Location, client: HttpClient, listing: RemoteListing, path: str, modified: float
) -> _DownloadResult | LitmineError:
    """An error is returned, not raised, so that other downloads continue."""
    try:
        if not (remote_file := listing.resolve_path(path)):
            return _DownloadResult(path, "without_xml")
        byte_count = client.download_file(remote_file, root / path, modified)
    except RemoteFileNotFoundError as error:
        return _DownloadResult(path, "withdrawn") if listing.may_be_withdrawn else error
    except LitmineError as error:
        return error
    return _DownloadResult(path, "downloaded", byte_count)


def _download_files(
    pending: RemoteListing, root: Location, client: HttpClient, connection_count: int
) -> tuple[Counter[str], list[str]]:
    """Download `pending`, and return the counts and the withdrawn paths.

    Stop early after `_MAX_FAILURES` failures.
    """
    withdrawn_paths, completed_count = [], 0
    counts, failures, file_count = Counter(downloaded=0), list[LitmineError](), len(pending.files)
    pool = ThreadPoolExecutor(connection_count)
    download_file = partial(_download_listed_file, root, client, pending)
    batches = (
        pool.map(download_file, *batch.to_pydict().values())
        for batch in _iter_batches(pending.files)
    )
    try:
        with track_progress("downloading", file_count, "files") as advance:
            for result in chain.from_iterable(batches):
                advance()
                if isinstance(result, _DownloadResult):
                    completed_count += 1
                    counts.update({result.status: 1, "downloaded_bytes": result.byte_count})
                    if result.status == "withdrawn":
                        withdrawn_paths.append(result.path)
                else:
                    failures.append(result)
                if len(failures) >= _MAX_FAILURES:
                    break
    finally:
        pool.shutdown(cancel_futures=True)
    if failures:
        raise LitmineError(
            f"{failures[0]}\n{file_count - completed_count:,} of {file_count:,} files are "
            "still missing. Run the command again to resume."
        )
    return counts, withdrawn_paths


def _build_baseline_marker(listing: RemoteListing) -> dict[str, bytes]:
    """Return the marker file that lets `corpus` replace the previous year's baseline."""
    paths = (path for path in listing.files["path"].to_pylist() if path.startswith("baseline"))
    year, _ = max(filter(None, map(parse_ncbi_file_number, paths)))
    content = b"Every file that the server listed for this baseline is here.\n"
    return {f"baseline/{get_baseline_marker_name(year)}": content}
