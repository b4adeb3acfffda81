"""Build gensim and Horovod, and install them into this interpreter's environment."""

import argparse
import subprocess
import sys
from pathlib import Path

from infra.wheels.build import get_wheel
from infra.wheels.recipes import GENSIM, HOROVOD, prepare_nccl_recipe


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m infra.wheels", description=__doc__)
    parser.add_argument("cache_directory", type=Path, help="where built wheels are cached")
    parser.add_argument("--cuda", type=Path, help="conda prefix of nvcc, to build with NCCL")
    arguments = parser.parse_args()
    horovod = prepare_nccl_recipe(arguments.cuda.resolve()) if arguments.cuda else HOROVOD
    cache_directory = arguments.cache_directory.resolve()
    wheels = [get_wheel(recipe, cache_directory) for recipe in (horovod, GENSIM)]
    command = ["uv", "pip", "install", "--quiet", "--no-deps", "--compile-bytecode"]
    subprocess.run([*command, f"--python={sys.executable}", *wheels], check=True)
    if arguments.cuda:
        check = "import horovod.tensorflow as hvd; assert hvd.nccl_built() and hvd.cuda_built()"
        subprocess.run([sys.executable, "-c", check], check=True)


if __name__ == "__main__":
    main()
