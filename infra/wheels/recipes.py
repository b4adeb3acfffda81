"""How to build the packages that have no usable wheel on the package index."""

import os
import sysconfig
from dataclasses import dataclass, field, replace
from pathlib import Path

_COMPUTE_CAPABILITIES = "70,75,80,86,89,90,100"
"""V100 to B200. The driver compiles the last one's PTX for newer GPUs."""


@dataclass(frozen=True)
class Recipe:
    name: str
    version: str
    sdist_sha256: str
    linked_packages: tuple[str, ...] = ()
    """Installed distributions whose ABI the wheel depends on. A new version causes a rebuild."""
    patch: Path | None = None
    donor_wheel_sha256: str | None = None
    """Of an upstream wheel whose generated C and C++ files replace those of the sdist."""
    environment: dict[str, str] = field(default_factory=dict)


# The sdist's C files come from Cython 0.29, whose output does not compile for Python 3.14, and it
# lacks a .pyx file to regenerate them from. Upstream's wheels contain the output of Cython 3.1.
GENSIM = Recipe(
    name="gensim",
    version="4.4.0",
    sdist_sha256="a3f5b626da5518e79a479140361c663089fe7998df8ba52d56e1ded71ac5bdf5",
    donor_wheel_sha256="4b73ff30af6ddd0d2ddf9473b1eb44603cd79ec14c87d93b75291802b991916c",
    environment={"CPPFLAGS": "-g0"},
)

HOROVOD = Recipe(
    name="horovod",
    version="0.28.1",
    sdist_sha256="92a43f5a94c43907a56805bad15f19700c62ffc83b7ca483f9e104e229f67ef0",
    linked_packages=("tensorflow-cpu", "tensorflow"),
    patch=Path(__file__).with_name("horovod.patch"),
    environment={
        "HOROVOD_WITH_TENSORFLOW": "1",
        "HOROVOD_WITH_GLOO": "1",
        "HOROVOD_WITHOUT_MPI": "1",
        "HOROVOD_WITHOUT_PYTORCH": "1",
        "HOROVOD_WITHOUT_MXNET": "1",
        "HOROVOD_WITHOUT_NVTX": "1",
    },
)


def prepare_nccl_recipe(cuda_prefix: Path) -> Recipe:
    """Return Horovod's recipe with NCCL, and create the symlinks and PATH entry that it needs.

    `cuda_prefix` is the conda prefix that contains nvcc. NCCL comes with CUDA TensorFlow, which
    must be installed. The build needs no GPU.
    """
    nccl_prefix = Path(sysconfig.get_path("purelib"), "nvidia", "nccl")
    symlinks = {  # the paths that the linker and Horovod's CMake files search
        nccl_prefix / "lib" / "libnccl.so": "libnccl.so.2",
        cuda_prefix / "include": "targets/x86_64-linux/include",
        cuda_prefix / "lib64": "targets/x86_64-linux/lib",
    }
    for symlink, target in symlinks.items():
        symlink.unlink(missing_ok=True)
        symlink.symlink_to(target)
    os.environ["PATH"] = f"{cuda_prefix}/bin:{os.environ['PATH']}"
    nccl_environment = {
        "LDFLAGS": f"-Wl,-rpath,{nccl_prefix / 'lib'}",
        "HOROVOD_GPU_OPERATIONS": "NCCL",
        "HOROVOD_NCCL_HOME": str(nccl_prefix),
        "HOROVOD_NCCL_LINK": "SHARED",
        "HOROVOD_CUDA_HOME": str(cuda_prefix),
        "HOROVOD_BUILD_CUDA_CC_LIST": _COMPUTE_CAPABILITIES,
    }
    return replace(HOROVOD, environment=HOROVOD.environment | nccl_environment)
