"""Every deletion removes the files that litmine wrote, and no others."""

import os
from pathlib import Path

import pytest

import litmine
from litmine.errors import ConflictError, InputError
from litmine.sources.fetch.settings import FetchSettings
from litmine.store import prune as prune_module
from litmine.store.artifact import Artifact
from litmine.store.blob_store import BlobStore
from litmine.store.hashing import compute_checksum
from litmine.store.location import Location
from litmine.store.manifest import BuildSpec
from litmine.store.prune import PruneSettings, prune
from litmine.store.task_cache import TaskCache, TaskResult
from litmine.store.transaction import ArtifactTransaction
from tests.http_server import publish_pubmed_file
from tests.support import build_citation_xml, write_file

NO_GRACE_PERIOD = PruneSettings(keep=1, grace_hours=0)
CONTENT = b"content"
CHECKSUM, OTHER_DIGEST = compute_checksum(CONTENT), "0123456789abcdef" * 2
BUILD_SPEC = BuildSpec("example", 1, {}, [])
BUILD_SPEC_DIRECTORY = f"scratch/{BUILD_SPEC.key}"
SPLIT_DIRECTORY = "scratch/unpacked/0123456789abcdef"
TRIAL_DIRECTORY = f"scratch/trials/{OTHER_DIGEST}"
TEMPORARY_NAME = f".{OTHER_DIGEST}.part"

USER_PATHS = [
    f"{directory}{name}"
    for directory in [
        *(
            "",
            "data/",
            "receipts/",
            "versions/",
            "scratch/",
            "scratch/unpacked/",
            "scratch/trials/",
        ),
        *(f"{path}/" for path in (BUILD_SPEC_DIRECTORY, SPLIT_DIRECTORY, TRIAL_DIRECTORY)),
        *(f"{path}/data/" for path in (BUILD_SPEC_DIRECTORY, SPLIT_DIRECTORY, TRIAL_DIRECTORY)),
    ]
    for name in [
        *("draft.txt", ".notes", ".download.part", "2024.json", "202401.json", "000000.json"),
        *("user/notes.txt", "user/checkpoint.npz", "user/000001.json", f"user/{TEMPORARY_NAME}"),
        f"report-{OTHER_DIGEST}.json",
        f"user/words-{CHECKSUM}.parquet",
        f"words-{CHECKSUM}.parquet.bak",
        f"Copy of words-{CHECKSUM}.parquet",
    ]
] + ["scratch/checkpoint.npz", f"{BUILD_SPEC_DIRECTORY}/manifest.json"]

# The files that interrupted runs leave. Format version 1 has the same paths.
SCRATCH_PATHS = [
    *(
        f"{BUILD_SPEC_DIRECTORY}/{name}"
        for name in ("checkpoint.npz", "member0.npz", "member12.npz")
    ),
    *(
        f"{BUILD_SPEC_DIRECTORY}/data/{name.replace('.', f'-{CHECKSUM}.')}"
        for name in "ids.int32 vocabulary.parquet pairs.int64 counts.npz cooccurrence.bin".split()
    ),
    f"{SPLIT_DIRECTORY}/pieces.json",
    f"{SPLIT_DIRECTORY}/data/piece-{CHECKSUM}.arrow",
    *(f"{TRIAL_DIRECTORY}/{name}" for name in ("manifest.json", ".litmine", ".lock")),
    *(
        f"{TRIAL_DIRECTORY}/data/{name.replace('.', f'-{CHECKSUM}.')}"
        for name in "words.parquet vectors.npy buckets.npy ngrams.npy network.keras".split()
    ),
    f"{TRIAL_DIRECTORY}/{BUILD_SPEC_DIRECTORY}/checkpoint.npz",
    f"{TRIAL_DIRECTORY}/{BUILD_SPEC_DIRECTORY}/data/cooccurrence-{CHECKSUM}.bin",
    *(
        f"{directory}/{subdirectory}{TEMPORARY_NAME}"
        for directory in (BUILD_SPEC_DIRECTORY, SPLIT_DIRECTORY, TRIAL_DIRECTORY)
        for subdirectory in ("", "data/")
    ),
]
ORPHAN_PATHS = [
    f"data/passages-{CHECKSUM}.parquet",
    f"data/obj-contexts-{CHECKSUM}.parquet",
    f"receipts/receipt-{CHECKSUM}.json",
    f"receipts/record-{CHECKSUM}.json",
    *(f"{directory}{TEMPORARY_NAME}" for directory in ("", "data/", "receipts/", "versions/")),
]


def commit_value(out, value):
    transaction = ArtifactTransaction(out, BUILD_SPEC)
    return transaction.commit({"value": transaction.files.put_json("value.json", value)})


def write_paths(out, paths):
    for path in paths:
        (Location.from_path(out) / path).write(CONTENT)


def list_paths(out):
    root = Location.from_path(out)
    return {file_stat.location.relative_to(root) for file_stat in root.iter_files()}


def test_prune_deletes_litmine_files_and_keeps_user_files(out):
    expired_path = commit_value(out, 1).manifest.files["value"].path
    commit_value(out, 2)
    write_paths(out, USER_PATHS)
    expected = list_paths(out) - {expired_path, "versions/000001.json"}
    write_paths(out, SCRATCH_PATHS + ORPHAN_PATHS)
    assert prune(out, NO_GRACE_PERIOD)[:2] == (1, len(SCRATCH_PATHS + ORPHAN_PATHS) + 1)
    assert list_paths(out) == expected

    transaction = ArtifactTransaction(out, BUILD_SPEC)
    assert prune(out, NO_GRACE_PERIOD) == (0, 0, 0)
    assert transaction.commit({}).manifest.version == 3, "user files must not invalidate a writer"


def test_commit_deletes_its_scratch_files_and_keeps_user_files(out):
    transaction = ArtifactTransaction(out, BUILD_SPEC)
    other_build_spec_path = f"scratch/{OTHER_DIGEST}/checkpoint.npz"
    write_paths(out, [*USER_PATHS, *SCRATCH_PATHS, other_build_spec_path])
    transaction.commit({})
    expected = {*USER_PATHS, other_build_spec_path, ".litmine", "manifest.json"}
    assert list_paths(out) - {".lock"} == expected


@pytest.fixture(params=["commit", "prune"])
def delete_scratch(request, tmp_path):
    """Create the artifact `tmp_path/out`, and return a function that deletes its scratch files."""
    commit_value(out := tmp_path / "out", 1)
    if request.param == "commit":
        return lambda: commit_value(out, 2)
    return lambda: prune(out, NO_GRACE_PERIOD)


def test_only_emptied_directories_are_removed(tmp_path, delete_scratch):
    write_paths(out := tmp_path / "out", SCRATCH_PATHS)
    (out / "scratch/empty").mkdir()
    delete_scratch()
    assert list((out / "scratch").rglob("*")) == [out / "scratch/empty"]


def test_file_symlinks_are_kept(tmp_path, delete_scratch):
    target = write_file(tmp_path / "target", CONTENT)
    links = [tmp_path / "out" / path for path in SCRATCH_PATHS + ORPHAN_PATHS]
    for link in links:
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(target)
    delete_scratch()
    assert [link.read_bytes() for link in links] == [CONTENT] * len(links)


@pytest.mark.parametrize(
    "link_path",
    [
        *("data/link", "receipts/link", "versions/link", "scratch/link"),
        *(
            "scratch/unpacked",
            "scratch/trials",
            BUILD_SPEC_DIRECTORY,
            f"{BUILD_SPEC_DIRECTORY}/data",
        ),
    ],
)
def test_directory_symlinks_are_not_followed(tmp_path, delete_scratch, link_path):
    paths = {
        path.split("/", depth)[-1] for path in SCRATCH_PATHS + ORPHAN_PATHS for depth in (1, 2, 3)
    }
    write_paths(target := tmp_path / "target", paths)
    (link := tmp_path / "out" / link_path).parent.mkdir(parents=True, exist_ok=True)
    link.symlink_to(target)
    delete_scratch()
    assert link.is_symlink()
    assert list_paths(target) == paths


def test_prune_reclaims_top_level_directories_that_were_moved_to_another_disk(tmp_path):
    out, disk = tmp_path / "out", tmp_path / "disk"
    commit_value(out, 1)
    retained_path = commit_value(out, 2).manifest.files["value"].path
    user_paths = ["data/notes.txt", "scratch/draft.txt"]
    write_paths(out, SCRATCH_PATHS + user_paths)
    disk.mkdir()
    for name in ("data", "scratch"):
        (out / name).symlink_to((out / name).rename(disk / name))
    prune(out, NO_GRACE_PERIOD)
    assert list_paths(disk) == {retained_path, *user_paths}
    assert (out / "data").is_symlink()
    assert (out / "scratch").is_symlink()


def test_only_litmine_files_keep_scratch_within_the_grace_period(tmp_path):
    commit_value(tmp_path, 1)
    write_paths(tmp_path, [*SCRATCH_PATHS, "scratch/draft.txt"])
    for path in SCRATCH_PATHS[1:]:
        os.utime(tmp_path / path, (0, 0))
    assert prune(tmp_path).files == 0
    os.utime(tmp_path / SCRATCH_PATHS[0], (0, 0))
    assert prune(tmp_path).files == len(SCRATCH_PATHS)


def test_prune_reclaims_a_damaged_file_of_an_expired_version(tmp_path):
    path = tmp_path / commit_value(tmp_path, 1).manifest.files["value"].path
    commit_value(tmp_path, 2)
    path.write_bytes(b"damaged")
    prune(tmp_path, NO_GRACE_PERIOD)
    assert not path.exists()


def test_prune_deletes_nothing_if_a_kept_manifest_is_damaged(tmp_path):
    commit_value(tmp_path, 1)
    commit_value(tmp_path, 2)
    (tmp_path / "versions/000001.json").write_bytes(b"damaged")
    expected = list_paths(tmp_path)
    with pytest.raises(InputError, match=r"000001\.json is damaged"):
        prune(tmp_path, PruneSettings(keep=2, grace_hours=0))
    assert list_paths(tmp_path) == expected


def test_prune_deletes_no_record_that_a_concurrent_commit_adopted(out, monkeypatch):
    commit_value(out, 1)
    TaskCache(ArtifactTransaction(out, BUILD_SPEC), TaskResult).store_result(TaskResult(key="a"))
    scan_versions = prune_module._scan_versions

    def commit_during_scan(*arguments):
        TaskCache(ArtifactTransaction(out, BUILD_SPEC), TaskResult).commit(["a"])
        return scan_versions(*arguments)

    monkeypatch.setattr(prune_module, "_scan_versions", commit_during_scan)
    with pytest.raises(ConflictError):
        prune(out, NO_GRACE_PERIOD)
    Artifact.open(out).verify_checksums()


def test_commit_clears_cached_copies_and_keeps_user_files_in_the_cache(bucket):
    transaction = ArtifactTransaction(bucket, BUILD_SPEC)
    copies = [
        blob_store.get_local_path(blob_store.put_bytes("ids.int32", CONTENT))
        for blob_store in (transaction.scratch_files, BlobStore(transaction.root / TRIAL_DIRECTORY))
    ]
    user_file = write_file(copies[0].with_name("notes.txt"), CONTENT)
    transaction.commit({})
    assert list(copies[0].parent.iterdir()) == [user_file]
    assert not copies[1].parent.exists()


def test_fetch_delete_keeps_user_files(site, out):
    publish_pubmed_file(site, "/baseline/pubmed26n0001.xml.gz", build_citation_xml(1))
    litmine.fetch("pubmed", out, FetchSettings(server=site.url))
    user_paths = {"notes.txt", "baseline/notes.txt", "user/baseline/pubmed26n0001.xml.gz"}
    write_paths(out, user_paths)
    site.files.clear()
    publish_pubmed_file(site, "/baseline/pubmed27n0001.xml.gz", build_citation_xml(1))
    expected = list_paths(out) - {"baseline/pubmed26n0001.xml.gz", "baseline/pubmed26.complete"}
    mirror = litmine.fetch("pubmed", out, FetchSettings(server=site.url, delete=True))
    assert mirror.manifest.counts["deleted"] == 2
    new_paths = {"baseline/pubmed27n0001.xml.gz", "baseline/pubmed27.complete"}
    assert list_paths(out) == expected | new_paths | {"versions/000001.json"}


def test_fetch_delete_keeps_symlinks_and_their_targets(site, tmp_path):
    publish_pubmed_file(site, "/baseline/pubmed27n0001.xml.gz", build_citation_xml(1))
    settings = FetchSettings(server=site.url, delete=True)
    litmine.fetch("pubmed", out := tmp_path / "out", settings)
    target = write_file(tmp_path / "other-mirror/pubmed26n0002.xml.gz", CONTENT)
    (out / "updatefiles").symlink_to(target.parent)
    (link := out / "baseline/pubmed26n0001.xml.gz").symlink_to(target)
    assert litmine.fetch("pubmed", out, settings).manifest.counts.get("deleted") == 0
    assert link.is_symlink()
    assert target.exists()


def test_fetch_delete_keeps_user_files_beside_a_fixed_collection(tmp_path):
    litmine.fetch("sample", tmp_path)
    user_file = write_file(Path(tmp_path, "papers/user.txt"), CONTENT)
    litmine.fetch("sample", tmp_path, FetchSettings(delete=True))
    assert user_file.exists()
