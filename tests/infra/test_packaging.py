"""pyproject.toml agrees with the code, the lock files, the wheel recipes and the image."""

import subprocess
import sys
import tomllib
import zipfile
from importlib.metadata import packages_distributions

import grimp
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from infra.wheels.recipes import GENSIM, HOROVOD
from tests.support import PROJECT_ROOT, run_litmine

PROJECT = tomllib.loads((PROJECT_ROOT / "pyproject.toml").read_text())["project"]
EXTRAS = PROJECT["optional-dependencies"]


def read_lock(name):
    return dict(line.split("==") for line in (PROJECT_ROOT / name).read_text().split())


def test_every_imported_package_is_a_declared_dependency():
    packages = {"litmine", "litmine_jobs", "litmine_review"}
    graph = grimp.build_graph(*packages, include_external_packages=True, cache_dir=None)
    imported = {module.partition(".")[0] for module in graph.modules}
    requirements = [
        *PROJECT["dependencies"],
        *(line for extra in EXTRAS.values() for line in extra),
    ]
    declared = {canonicalize_name(Requirement(line).name) for line in requirements}
    providers = packages_distributions()
    undeclared = {
        module
        for module in imported - packages - sys.stdlib_module_names
        if declared.isdisjoint(map(canonicalize_name, providers.get(module, [module])))
    }
    assert "numpy" in imported
    assert undeclared == set()


def test_lock_files_satisfy_the_requirements():
    cpu_pins, gpu_pins = read_lock("requirements.lock"), read_lock("requirements-gpu.lock")
    gpu_pins["tensorflow-cpu"] = gpu_pins["tensorflow"]
    for pins, extra in ((cpu_pins, EXTRAS["spacy"]), (gpu_pins, EXTRAS["cuda"])):
        for requirement in map(Requirement, PROJECT["dependencies"] + extra):
            if not requirement.marker or requirement.marker.evaluate():
                assert pins[canonicalize_name(requirement.name)] in requirement.specifier
    assert "numba-cuda" not in cpu_pins
    # The two images form one cluster, and exchange pickles.
    assert {name for name in cpu_pins if cpu_pins[name] != gpu_pins[name]} <= {"numpy"}


def test_wheel_recipes_build_the_versions_of_the_extras():
    for recipe in (GENSIM, HOROVOD):
        assert EXTRAS[recipe.name] == [f"{recipe.name}=={recipe.version}"]


def test_first_mine_from_the_wheel_compiles_no_kernel(sample, tmp_path):
    subprocess.run(["uv", "build", "--wheel", "--out-dir", tmp_path, PROJECT_ROOT], check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(site := tmp_path / "site")
    output = run_litmine(
        *("mine", sample / "papers" / "articles.xml", "--out", tmp_path / "queue"),
        command_prefix=("env", f"PYTHONPATH={site}", "NUMBA_DEBUG_CACHE=1"),
    ).stdout
    assert f"data loaded from '{site}" in output
    assert "data saved" not in output


def test_image_and_metadata_use_the_pinned_python_version():
    python_version = (PROJECT_ROOT / ".python-version").read_text().strip()
    assert PROJECT["requires-python"].startswith(f">={python_version},")
    assert f"FROM python:{python_version}-" in (PROJECT_ROOT / "infra/image/Dockerfile").read_text()
