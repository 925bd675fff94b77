"""Finds the version of an installed CLI, and says when it is too old."""

from __future__ import annotations

import asyncio
import contextlib
import json
import os
import re
import shutil
import signal
from collections.abc import Mapping
from pathlib import Path

from control_room.vendors.spec import CliSpec

_ANSWERS_WITHIN = 30
_VERSION = re.compile(r"(\d+)\.(\d+)\.(\d+)[\w.-]*")


def too_old(spec: CliSpec, version: str) -> str | None:
    """Return the problem and its fix if a version is below the CLI's lowest, or else None."""
    lowest = spec.lowest or spec.tested
    if _numbers(version) >= _numbers(lowest):
        return None
    return (
        f"{spec.title} {version} is too old: the room needs {lowest} or later. "
        f"Upgrade it with: {spec.install}@{spec.tested}"
    )


async def find_age_problem(spec: CliSpec, env: Mapping[str, str]) -> str | None:
    """Return what `too_old` says of the CLI on PATH, or None if its version is unknown.

    A Node.js program takes seconds to answer, so it is not asked if its package is recent enough.
    It is asked otherwise, since some update themselves outside their package.
    """
    path = await asyncio.to_thread(shutil.which, spec.program, path=env.get("PATH"))
    if path is None:
        return None
    packaged = await asyncio.to_thread(_package_version, path)
    if packaged and not too_old(spec, packaged):
        return None
    version = await ask_version(path, env)
    return too_old(spec, version) if version else None


async def ask_version(path: str, env: Mapping[str, str]) -> str | None:
    """Return the version that a program prints for `--version`, or None if it prints none."""
    quiet = asyncio.subprocess.DEVNULL
    try:
        process = await asyncio.create_subprocess_exec(
            path, "--version", env=env, stdin=quiet, stdout=asyncio.subprocess.PIPE, stderr=quiet,
            start_new_session=True,
        )  # fmt: skip
    except OSError:
        return None
    try:
        said, _ = await asyncio.wait_for(process.communicate(), _ANSWERS_WITHIN)
    except (TimeoutError, asyncio.CancelledError) as error:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        await process.wait()
        if isinstance(error, asyncio.CancelledError):
            raise
        return None
    found = _VERSION.search(said.decode(errors="replace"))
    return found[0].rstrip(".") if found and not process.returncode else None


def _package_version(program: str) -> str | None:
    """Return the version of the npm package that a program belongs to, or None. This blocks."""
    for folder in Path(program).resolve().parents:
        if "node_modules" in folder.parent.parts:
            with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
                return str(json.loads((folder / "package.json").read_bytes())["version"])
    return None


def _numbers(version: str) -> tuple[int, ...]:
    found = _VERSION.match(version)
    return tuple(map(int, found.groups())) if found else ()
