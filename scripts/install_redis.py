"""Installs conda-forge's build of Redis into a virtual environment, with no conda and no root."""

import asyncio
import os
import sys
from pathlib import Path

import rattler


async def install(venv: Path) -> None:
    packages = await rattler.solve(
        ["conda-forge"], ["redis-server >=8"], virtual_packages=rattler.VirtualPackage.detect()
    )
    await rattler.install(packages, venv / "redis", show_progress=False)
    (venv / "bin/redis-server").unlink(missing_ok=True)
    (venv / "bin/redis-server").symlink_to("../redis/bin/redis-server")


asyncio.run(install(Path(sys.argv[1]).resolve()))
os._exit(0)  # rattler's threads can crash an interpreter that is shutting down.
