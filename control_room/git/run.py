"""Running git."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Mapping
from pathlib import Path

from control_room.errors import RoomError
from control_room.text import excerpt

_PATIENCE = 300
# Looking must not take the index lock from an agent, or run a program that its folder names.
_QUIET = ("--no-optional-locks", "-c", "core.fsmonitor=false", "-c", "core.quotePath=false")
_ELSEWHERE = ("GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE")
"""Each would turn git from the folder that it is given."""


class GitError(RoomError):
    pass


class _SaidNo(GitError):
    """git ran to its end, and failed."""


def git(folder: Path, *words: str, env: Mapping[str, str] | None = None) -> str:
    inherited = {k: v for k, v in os.environ.items() if k not in _ELSEWHERE}
    try:
        done = subprocess.run(
            ["git", *_QUIET, "-C", str(folder), *words],
            env={**inherited, "GIT_TERMINAL_PROMPT": "0", **(env or {})},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_PATIENCE,
            check=False,
        )
    except FileNotFoundError:
        raise GitError("git is not installed, or not on PATH. Install it.") from None
    except subprocess.TimeoutExpired:
        raise GitError(f"`git {words[0]}` did not finish in {_PATIENCE} seconds.") from None
    if done.returncode:
        said = (done.stderr or done.stdout).decode(errors="replace")
        raise _SaidNo(f"`git {words[0]}` failed: {excerpt(said, 400)}")
    return done.stdout.decode(errors="replace")


def ask(folder: Path, *words: str) -> str | None:
    """A one-line answer, or None if git says no."""
    try:
        return git(folder, *words).strip()
    except _SaidNo:
        return None


def commit_of(folder: Path, name: str) -> str | None:
    return ask(folder, "rev-parse", "--verify", "-q", "--end-of-options", f"{name}^{{commit}}")


def head(project: Path) -> str:
    """The project's latest commit. The error says what a folder that has none needs."""
    if ask(project, "rev-parse", "--show-toplevel") is None:
        raise GitError(f"{project} is not in a git repository. Run `git init`, and make a commit.")
    if (commit := commit_of(project, "HEAD")) is None:
        raise GitError(f"The repository of {project} has no commits yet. Make a first one.")
    return commit


def uncommitted(folder: Path, *, untracked: bool) -> list[str]:
    listed = git(
        folder, "status", "--porcelain", "--no-renames", "-z", "-uall" if untracked else "-uno"
    )
    return [entry[3:] for entry in listed.split("\0") if entry]
