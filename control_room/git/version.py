"""Checks that git is new enough for worktrees and review."""

from __future__ import annotations

import re
from pathlib import Path

from control_room.git.run import GitError, git

MINIMUM = "2.30"


def installed() -> str:
    """Return the version of the git on PATH, such as 2.39.5."""
    found = re.search(r"\d+(\.\d+)+", git(Path("/"), "version"))
    if found is None:
        raise GitError("`git version` gave no version. Reinstall git.")
    return found[0]


def require(version: str) -> None:
    """Raise GitError if the version is older than the minimum."""
    if _numbers(version) < _numbers(MINIMUM):
        raise GitError(
            f"Worktrees and review need git {MINIMUM} or later, and this is {version}. Upgrade it."
        )


def _numbers(version: str) -> list[int]:
    return [int(part) for part in version.split(".")]
