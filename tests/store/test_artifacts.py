import os
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pytest

from litmine.errors import ConflictError, InputError, LitmineError
from litmine.store.artifact import Artifact
from litmine.store.location import Location
from litmine.store.manifest import BuildSpec, Input
from litmine.store.prune import PruneSettings, prune
from litmine.store.transaction import ArtifactTransaction


def create_build_spec(value, kind="example", input_fingerprint="a"):
    return BuildSpec(kind, 1, {"value": value}, [Input(uri="input", fingerprint=input_fingerprint)])


def commit_value(transaction):
    return transaction.commit(
        {"value": transaction.files.put_json("value.json", transaction.build_spec.settings)}
    )


def read_value(artifact):
    return artifact.files.read_json(artifact.manifest.files["value"])["value"]


def test_open_reads_pinned_versions(out):
    for setting_value in (10, 20, 30):
        commit_value(ArtifactTransaction(out, create_build_spec(setting_value)))
    assert [
        read_value(Artifact.open(out + version_suffix)) for version_suffix in ("", "@1", "@2", "@3")
    ] == [30, 10, 20, 30]
    with pytest.raises(InputError, match="no version 7"):
        Artifact.open(f"{out}@7")


def test_artifact_is_up_to_date_only_for_an_equal_build_spec(out):
    commit_value(ArtifactTransaction(out, create_build_spec(1)))
    assert ArtifactTransaction(out, create_build_spec(1)).get_up_to_date_artifact()
    assert not ArtifactTransaction(out, create_build_spec(2)).get_up_to_date_artifact()
    assert not ArtifactTransaction(
        out, create_build_spec(1, input_fingerprint="b")
    ).get_up_to_date_artifact()
    assert not ArtifactTransaction(
        out, create_build_spec(1)._replace(stage_version=2)
    ).get_up_to_date_artifact()


@pytest.mark.parametrize("earlier_versions", [0, 1])
def test_concurrent_commits_conflict_except_one(out, earlier_versions):
    for _ in range(earlier_versions):
        commit_value(ArtifactTransaction(out, create_build_spec(-1)))
    transactions = [
        ArtifactTransaction(out, create_build_spec(setting_value)) for setting_value in range(6)
    ]
    with ThreadPoolExecutor(6) as pool:
        futures = [pool.submit(commit_value, transaction) for transaction in transactions]
    (winner,) = (future.result() for future in futures if not future.exception())
    assert sum(isinstance(future.exception(), ConflictError) for future in futures) == 5
    assert read_value(Artifact.open(out)) == read_value(winner)


def test_uncommitted_transaction_is_invisible_and_resumable(out):
    ArtifactTransaction(out, create_build_spec(1)).files.put_json("value.json", 1)
    with pytest.raises(InputError, match="not a finished"):
        Artifact.open(out)
    assert read_value(commit_value(ArtifactTransaction(out, create_build_spec(1)))) == 1


@pytest.mark.parametrize(
    "name", ["notes.txt", "manifest.json", "nested/directory/file", ".git/config"]
)
def test_transaction_rejects_a_directory_with_user_files(out, name):
    (user_file := Location.from_path(out) / name).write(b"content")
    with pytest.raises(LitmineError, match=r"other files|not a litmine manifest"):
        ArtifactTransaction(out, create_build_spec(1))
    assert [file_stat.location for file_stat in Location.from_path(out).iter_files()] == [user_file]


def test_transaction_and_open_reject_another_artifact_kind(out):
    commit_value(ArtifactTransaction(out, create_build_spec(1)))
    with pytest.raises(LitmineError, match="holds a 'example' artifact"):
        ArtifactTransaction(out, create_build_spec(1, kind="other"))
    with pytest.raises(InputError, match="needs 'other'"):
        Artifact.open(out, "other")


def test_blob_store_detects_corruption_in_every_read_method(out):
    blob_store = ArtifactTransaction(out, create_build_spec(1)).files
    file = blob_store.put_table("t.parquet", pa.table({"x": range(5000)}), compression="none")
    content = bytearray((blob_store.root / file.path).read())
    content[1000] ^= 1
    (blob_store.root / file.path).write(bytes(content))
    for read in (
        blob_store.read_table,
        blob_store.read_bytes,
        blob_store.get_local_path,
        blob_store.verify_file,
    ):
        with pytest.raises(LitmineError, match=file.path):
            read(file)


def test_read_table_detects_corruption_at_every_byte_offset(tmp_path):
    blob_store = ArtifactTransaction(tmp_path, create_build_spec(1)).files
    file = blob_store.put_table("t.parquet", pa.table({"x": [1, 2], "y": ["a", "b"]}))
    original = (path := tmp_path / file.path).read_bytes()
    for byte_offset in range(len(original)):
        path.write_bytes(
            original[:byte_offset]
            + bytes([original[byte_offset] ^ 1])
            + original[byte_offset + 1 :]
        )
        with pytest.raises(LitmineError, match="is damaged"):
            blob_store.read_table(file, ["x"])


def test_transaction_rejects_a_stale_base_version(out):
    base_version = commit_value(ArtifactTransaction(out, create_build_spec(1))).manifest.version
    commit_value(ArtifactTransaction(out, create_build_spec(3)))
    assert ArtifactTransaction(
        out, create_build_spec(3), base_version=base_version
    ).get_up_to_date_artifact()
    with pytest.raises(ConflictError):
        ArtifactTransaction(out, create_build_spec(2), base_version=base_version)


def test_location_rejects_uri_credentials_without_printing_them():
    with pytest.raises(LitmineError, match="credentials") as raised:
        Location.from_path("s3://KEY:secret/secret@bucket/corpus")
    assert "secret" not in str(raised.value)
    assert Location.from_path("s3://bucket/a:b/corpus@3").is_remote


def test_prune_keeps_recent_versions_and_those_in_the_grace_period(out):
    reader, *_ = (
        commit_value(ArtifactTransaction(out, create_build_spec(setting_value)))
        for setting_value in range(4)
    )
    assert prune(out, PruneSettings(keep=1)) == (0, 0, 0)
    assert read_value(reader) == 0
    assert prune(out, PruneSettings(keep=2, grace_hours=0))[:2] == (2, 2)
    assert [read_value(Artifact.open(f"{out}@{version}")) for version in (3, 4)] == [2, 3]


def test_commit_conflicts_after_prune_deleted_its_files(tmp_path):
    commit_value(ArtifactTransaction(tmp_path, create_build_spec(1)))
    transaction = ArtifactTransaction(tmp_path, create_build_spec(2))
    file = transaction.files.put_json("value.json", 2)
    os.utime(tmp_path / file.path, (0, 0))
    prune(tmp_path)
    with pytest.raises(ConflictError):
        transaction.commit({"value": file})
    assert read_value(Artifact.open(tmp_path)) == 1


def test_failed_write_leaves_no_file(out):
    def write_and_fail():
        with (Location.from_path(out) / "file").create() as sink:
            sink.write(b"partial")
            raise RuntimeError

    with pytest.raises(RuntimeError):
        write_and_fail()
    assert not list(Location.from_path(out).iter_files())


def test_missing_bucket_error_names_the_remedy(s3):
    with pytest.raises(LitmineError, match="Check the bucket"):
        ArtifactTransaction("s3://no-such-bucket/x", create_build_spec(1))
