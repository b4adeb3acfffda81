"""Download, verify and repair a source distribution, and build it into a cached wheel."""

import hashlib
import json
import os
import platform
import subprocess
import sys
import sysconfig
import tarfile
import tempfile
import tomllib
from dataclasses import asdict
from importlib.metadata import distributions
from io import BytesIO
from pathlib import Path
from zipfile import ZipFile

import requests
from filelock import FileLock

from infra.wheels.recipes import Recipe

_PROJECT_ROOT = Path(__file__).resolve().parents[2]
_DONOR_WHEEL_TARGET = ("--python-version=3.12", "--python-platform=x86_64-manylinux_2_28")
_DOWNLOAD_TIMEOUT_SECONDS = 180
_MAX_COMPILER_PROCESSES = 8
_LOG_TAIL_LINES = 40


def get_wheel(recipe: Recipe, cache_directory: Path) -> Path:
    """Return the cached wheel of `recipe` for this interpreter, building it on a cache miss."""
    entry = cache_directory / f"{recipe.name}-{compute_cache_key(recipe)}"
    entry.mkdir(parents=True, exist_ok=True)
    with FileLock(entry / "lock"):
        if wheel := next(entry.glob("*.whl"), None):
            return wheel
        print(f"Building {recipe.name} {recipe.version}, which takes minutes", flush=True)
        # On the cache's file system, so that the rename is atomic.
        with tempfile.TemporaryDirectory(dir=entry) as build_directory:
            source_directory = prepare_source(recipe, Path(build_directory))
            wheel = _build_wheel(recipe, source_directory, log_path=entry / "build.log")
            return wheel.rename(entry / wheel.name)


def compute_cache_key(recipe: Recipe) -> str:
    """Hash the inputs of the build. The key does not depend on the path of the checkout."""
    inputs = asdict(recipe) | {
        "patch": recipe.patch and recipe.patch.read_text(),
        "linked_packages": {
            name: [distribution.version for distribution in distributions(name=name)]
            for name in recipe.linked_packages
        },
        "abi": [sysconfig.get_config_var("SOABI"), *platform.libc_ver()],
    }
    return hashlib.sha256(json.dumps(inputs, sort_keys=True).encode()).hexdigest()[:16]


def prepare_source(recipe: Recipe, output_directory: Path) -> Path:
    """Extract and repair the sdist under `output_directory`, and return its root directory."""
    release = _find_release(recipe)
    sdist = _download_file(release["sdist"]["url"], recipe.sdist_sha256)
    with tarfile.open(fileobj=sdist) as archive:
        archive.extractall(output_directory, filter="data")
    source_directory = output_directory / f"{recipe.name}-{recipe.version}"
    if recipe.donor_wheel_sha256:
        donor_wheel = _download_file(release["wheels"][0]["url"], recipe.donor_wheel_sha256)
        with ZipFile(donor_wheel) as archive:
            members = [name for name in archive.namelist() if name.endswith((".c", ".cpp"))]
            archive.extractall(source_directory, members)
    if recipe.patch:
        command = ["patch", "--quiet", "--batch", "--strip=1", "--fuzz=0", "--input", recipe.patch]
        subprocess.run(command, cwd=source_directory, check=True)
    return source_directory


def _find_release(recipe: Recipe) -> dict:
    """Return the release's pylock.toml entry, with URLs on the index that uv is configured for."""
    command = ["uv", "pip", "compile", "--quiet", "--no-deps", "--format=pylock.toml", "-"]
    pylock = subprocess.check_output(
        [*command, f"--python={sys.executable}", *_DONOR_WHEEL_TARGET],
        input=f"{recipe.name}=={recipe.version}",
        cwd=_PROJECT_ROOT,
        text=True,
    )
    (release,) = tomllib.loads(pylock)["packages"]
    return release


def _download_file(url: str, expected_sha256: str) -> BytesIO:
    response = requests.get(url, timeout=_DOWNLOAD_TIMEOUT_SECONDS)
    response.raise_for_status()
    if (actual_sha256 := hashlib.sha256(response.content).hexdigest()) != expected_sha256:
        sys.exit(f"{url} has SHA-256 {actual_sha256}, but its recipe expects {expected_sha256}.")
    return BytesIO(response.content)


def _build_wheel(recipe: Recipe, source_directory: Path, log_path: Path) -> Path:
    """Build without isolation, against the packages that will run the wheel."""
    environment = os.environ | recipe.environment
    environment["PATH"] = f"{sysconfig.get_path('scripts')}:{environment['PATH']}"  # for cmake
    environment["MAKEFLAGS"] = f"-j{min(os.process_cpu_count(), _MAX_COMPILER_PROCESSES)}"
    command = ["uv", "build", "--wheel", "--no-build-isolation", f"--python={sys.executable}"]
    with log_path.open("w") as log:
        result = subprocess.run(
            command, cwd=source_directory, env=environment, stdout=log, stderr=log, check=False
        )
    if result.returncode:
        log_tail = log_path.read_text(errors="replace").splitlines()[-_LOG_TAIL_LINES:]
        sys.exit("\n".join([*log_tail, f"Building {recipe.name} failed. Full log: {log_path}"]))
    (wheel,) = source_directory.glob("dist/*.whl")
    return wheel
