"""The wheel builder, against a package index on loopback."""

import hashlib
import io
import sys
import tarfile
import threading
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from zipfile import ZipFile

import pytest

from infra.wheels.build import compute_cache_key, get_wheel
from infra.wheels.recipes import Recipe
from tests.support import require_executable, write_file

SOURCES = {
    "PKG-INFO": "Metadata-Version: 2.2\nName: example\nVersion: 1.0\n",
    "setup.py": "import setuptools\nsetuptools.setup(name='example', version='1.0', py_modules=['example'])\n",
    "example.py": "answer = 1\n",
}
PATCH = "--- a/example.py\n+++ b/example.py\n@@ -1 +1 @@\n-answer = 1\n+answer = 2\n"


@pytest.fixture
def recipe(tmp_path, monkeypatch):
    """Yield the recipe of the only package on a local index that uv is configured to use."""
    require_executable("uv")
    for name, content in SOURCES.items():
        write_file(tmp_path / "source" / name, content)
    with tarfile.open(fileobj=(tar := io.BytesIO()), mode="w") as archive:
        archive.add(tmp_path / "source", "example-1.0")
    sdist = write_file(tmp_path / "index/example/example-1.0.tar.gz", tar.getvalue())
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "index")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("UV_DEFAULT_INDEX", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("UV_NO_CACHE", "1")
        sha256 = hashlib.sha256(sdist.read_bytes()).hexdigest()
        yield Recipe("example", "1.0", sha256, patch=write_file(tmp_path / "example.patch", PATCH))
        server.shutdown()


def test_get_wheel_builds_the_patched_source_once(recipe, tmp_path):
    wheel = get_wheel(recipe, tmp_path / "cache")
    with ZipFile(wheel) as archive:
        assert archive.read("example.py") == b"answer = 2\n"
    (tmp_path / "index/example/example-1.0.tar.gz").unlink()
    from_other_checkout = replace(recipe, patch=write_file(tmp_path / "other/example.patch", PATCH))
    assert get_wheel(from_other_checkout, tmp_path / "cache") == wheel


def test_get_wheel_rejects_an_sdist_with_another_hash(recipe, tmp_path):
    with pytest.raises(SystemExit, match=f"has SHA-256 {recipe.sdist_sha256}"):
        get_wheel(replace(recipe, sdist_sha256="0" * 64), tmp_path / "cache")
    assert not list(tmp_path.glob("cache/**/*.whl"))


def test_cache_key_depends_on_patch_environment_and_linked_versions(tmp_path, monkeypatch):
    patch = write_file(tmp_path / "example.patch", PATCH)
    recipe = Recipe("example", "1.0", "0" * 64, linked_packages=("linked",), patch=patch)
    metadata = write_file(tmp_path / "linked.dist-info/METADATA", "Name: linked\nVersion: 1\n")
    monkeypatch.setattr(sys, "path", [str(tmp_path), *sys.path])
    keys = [compute_cache_key(recipe), compute_cache_key(replace(recipe, environment={"A": "1"}))]
    write_file(metadata, "Name: linked\nVersion: 2\n")
    keys.append(compute_cache_key(recipe))
    write_file(patch, PATCH.replace("2", "3"))
    keys.append(compute_cache_key(recipe))
    assert len(set(keys)) == 4
