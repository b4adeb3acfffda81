"""A Hatch build hook that puts the compiled kernels of `litmine mine` into the wheel.

Compiling them takes half a minute, which the first command would otherwise spend. Numba keys its
cache by CPU, version and source hash, so it ignores these files wherever they do not apply.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

MINING_PACKAGES = (
    *("beautifulsoup4", "filelock", "isal", "jinja2", "numba", "numpy", "onnxruntime"),
    *("pyarrow", "pydantic", "pygixml", "scipy", "tokenizers", "xxhash"),
)
_MINING_CODE = "import litmine; litmine.mine('paper.txt', 'queue')"


class KernelCacheHook(BuildHookInterface):
    def dependencies(self) -> list[str]:
        return [
            requirement
            for requirement in self.metadata.core.dependencies
            if requirement.startswith(MINING_PACKAGES)
        ]

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            return
        # A copy is compiled, because the checkout's cache can be stale.
        self._temporary_directory = tempfile.TemporaryDirectory(prefix="litmine-")
        directory = Path(self._temporary_directory.name)
        ignore = shutil.ignore_patterns("__pycache__")
        shutil.copytree(Path(self.root, "lib"), directory, ignore=ignore, dirs_exist_ok=True)
        (directory / "paper.txt").write_text("Mdm2 binds p53.")
        environment = os.environ | {"NUMBA_CACHE_DIR": "", "LITMINE_CACHE": str(directory)}
        subprocess.run(
            [sys.executable, "-c", _MINING_CODE], cwd=directory, env=environment, check=True
        )
        for path in directory.rglob("*.nb[ic]"):
            build_data["force_include"][str(path)] = str(path.relative_to(directory))
