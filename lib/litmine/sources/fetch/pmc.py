"""Listing the latest version of each article's XML in PMC's open-data bucket."""

import hashlib
import json
import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import datetime
from itertools import chain
from typing import Any
from urllib.parse import parse_qs, urlsplit

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from botocore import UNSIGNED
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from litmine.errors import LitmineError
from litmine.sources.fetch.download import HttpClient, RemoteFile
from litmine.sources.fetch.listings import LISTING_SCHEMA, RemoteListing
from litmine.sources.fetch.pmc_metadata import insert_pmc_metadata
from litmine.store.s3_client import create_s3_client

BUCKET = "pmc-oa-opendata"
S3_ENDPOINT_URL = "https://s3.us-east-1.amazonaws.com"
_INVENTORY_PREFIX = f"inventory-reports/{BUCKET}/metadata/"
_INVENTORY_MANIFEST_KEY = re.compile(rf"{_INVENTORY_PREFIX}\d{{4}}-[^/]+/manifest\.json")
_METADATA_KEY_PATTERN = r"^metadata(?:/|%2[Ff])PMC(?P<number>\d{1,12})\.(?P<version>\d{1,6})\.json$"
"""Also matches `%2F`, because the keys in an S3 inventory are URL-encoded."""
_OBJECT_SCHEMA = pa.schema({"Key": pa.string(), "LastModifiedDate": pa.timestamp("us", "UTC")})
_MAX_PREFIX_QUERIES = 20_000
"""For more articles, one request per article is slower than downloading the full inventory."""


class PmcBucket:
    def __init__(self, client: HttpClient, server: str, connection_count: int) -> None:
        self.client, self.url, self.connection_count = (
            client,
            f"{server}/{BUCKET}",
            connection_count,
        )
        config = Config(
            signature_version=UNSIGNED,
            region_name="us-east-1",
            use_fips_endpoint=False,  # the user's settings would conflict with `server`
            use_dualstack_endpoint=False,
            max_pool_connections=connection_count,
        )
        self._s3 = create_s3_client(config, server)

    def list_articles(self, pmcids: Sequence[str] | None) -> RemoteListing:
        """List the articles of `pmcids` that are in the bucket, or all articles if it is None."""
        use_prefix_queries = pmcids is not None and len(pmcids) <= _MAX_PREFIX_QUERIES
        object_batches = (
            [self._query_metadata_objects(pmcids or ())]
            if use_prefix_queries
            else self._iter_inventory_batches()
        )
        versions = pa.concat_tables(
            map(_parse_versions, chain([_OBJECT_SCHEMA.empty_table()], object_batches))
        )
        if pmcids is not None:
            requested_numbers = pa.array(
                (pmcid.removeprefix("PMC") for pmcid in pmcids), pa.string()
            )
            versions = versions.filter(pc.field("number").cast(pa.string()).isin(requested_numbers))
        versions = versions.sort_by([(name, "ascending") for name in versions.column_names])
        latest_versions = versions.filter(np.diff(versions["number"].to_numpy(), append=-1) != 0)
        return RemoteListing(
            pa.Table.from_batches(
                map(_build_listing_batch, latest_versions.to_batches(100_000)), LISTING_SCHEMA
            ),
            self._resolve_path,
            may_be_withdrawn=True,
        )

    def _resolve_path(self, path: str) -> RemoteFile | None:
        """Return the URL and MD5 digest of the article at `path`, or None if it has no XML."""
        name = path.partition("/")[2].removesuffix(".xml")
        metadata = self._download_json(f"metadata/{name}.json")
        if not (xml_url := metadata.get("xml_url")):
            return None
        if not (digests := parse_qs(urlsplit(xml_url).query).get("md5")):
            raise LitmineError(f"PMC's metadata for {name} has no md5 parameter in its xml_url.")
        return RemoteFile(
            f"{self.url}/{name}/{name}.xml",
            "md5",
            digests[0],
            lambda download: insert_pmc_metadata(metadata, download.read_bytes()),
        )

    def _download_json(self, key: str) -> dict[str, Any]:
        with suppress(ValueError):
            if isinstance(value := json.loads(self.client.get_content(f"{self.url}/{key}")), dict):
                return value
        raise LitmineError(f"{self.url}/{key} is not a JSON object. Run the command again.")

    def _list_objects(self, prefix: str) -> list[tuple[str, datetime]]:
        try:
            pages = self._s3.get_paginator("list_objects_v2").paginate(Bucket=BUCKET, Prefix=prefix)
            return [
                (entry["Key"], entry["LastModified"])
                for page in pages
                for entry in page.get("Contents", ())
            ]
        except (BotoCoreError, ClientError) as error:
            raise LitmineError(f"{self.url} could not be listed: {error}") from error

    def _query_metadata_objects(self, pmcids: Sequence[str]) -> pa.Table:
        with ThreadPoolExecutor(self.connection_count) as pool:
            objects = list(
                chain(*pool.map(self._list_objects, (f"metadata/{pmcid}." for pmcid in pmcids)))
            )
        return pa.table(
            [[key for key, _ in objects], [modified for _, modified in objects]],
            schema=_OBJECT_SCHEMA,
        )

    def _iter_inventory_batches(self) -> Iterator[pa.RecordBatch]:
        manifest_keys = [
            key
            for key, _ in self._list_objects(_INVENTORY_PREFIX)
            if _INVENTORY_MANIFEST_KEY.fullmatch(key)
        ]
        if not manifest_keys:
            raise LitmineError(f"{self.url} has no inventory under {_INVENTORY_PREFIX}.")
        manifest = self._download_json(max(manifest_keys))
        column_names = (
            manifest.get("fileSchema", "Bucket, Key, LastModifiedDate").replace(",", " ").split()
        )
        for file in manifest["files"]:
            content = self.client.get_content(f"{self.url}/{file['key']}")
            digest = hashlib.md5(content, usedforsecurity=False).hexdigest()
            if digest != file.get("MD5checksum", digest):
                raise LitmineError(
                    f"{self.url}/{file['key']} has a wrong MD5 checksum. Run the command again."
                )
            yield from pyarrow.csv.open_csv(
                pa.input_stream(pa.py_buffer(content), "gzip"),
                pyarrow.csv.ReadOptions(column_names=column_names),
                convert_options=pyarrow.csv.ConvertOptions(column_types=_OBJECT_SCHEMA),
            )


def _parse_versions(objects: pa.Table | pa.RecordBatch) -> pa.Table:
    """Return the PMCID `number`, `version` and `modified` time of each metadata object."""
    matches = pc.extract_regex(objects["Key"], _METADATA_KEY_PATTERN)
    columns = {
        name: pc.struct_field(matches, name).cast(pa.int64()) for name in ("number", "version")
    }
    seconds = pc.divide(objects["LastModifiedDate"].cast(pa.int64()), 1e6)
    return pa.table(columns | {"modified": seconds}).drop_null()


def _build_listing_batch(versions: pa.RecordBatch) -> pa.RecordBatch:
    rows = zip(versions["number"].to_pylist(), versions["version"].to_pylist(), strict=True)
    paths = [f"PMC{number // 10_000:04d}xxxx/PMC{number}.{version}.xml" for number, version in rows]
    return pa.record_batch([paths, versions["modified"]], schema=LISTING_SCHEMA)
