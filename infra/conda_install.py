"""Install a conda-forge package into a prefix directory, without conda."""

import asyncio
import sys

from rattler import VirtualPackage, install, solve


async def main(package: str, prefix: str) -> None:
    records = await solve(["conda-forge"], [package], virtual_packages=VirtualPackage.detect())
    await install(records, prefix, show_progress=False)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
