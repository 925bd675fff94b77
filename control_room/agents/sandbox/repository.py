"""Finds the parts of a git repository that a commit writes, and those that must stay closed."""

from __future__ import annotations

import subprocess
from collections.abc import Iterable, Mapping
from pathlib import Path

from msgspec import Struct

from control_room.agents.sandbox.locations import home_of

_RUNS_PROGRAMS = ("config", "config.worktree", "hooks", "commondir", "gitdir")
"""What names the programs that git runs, or leads to another folder that does."""
_SHARED_FOR_COMMITS = ("objects", "lfs", "rr-cache", "refs/remotes", "logs/refs/remotes")


class GitAccess(Struct, frozen=True):
    """Holds the paths of a repository that are opened to a confined agent, and those closed."""

    write: tuple[Path, ...] = ()
    read_only: tuple[Path, ...] = ()


def git_access(folder: Path, env: Mapping[str, str]) -> GitAccess:
    """Return what committing in this folder needs. Outside a repository that is nothing."""
    questions = ("--show-toplevel", "--git-dir", "--git-common-dir", "--git-path", "hooks")
    answers = _git(folder, env, "rev-parse", *questions).splitlines()
    if len(answers) != 4:
        return GitAccess()
    top, own, shared, hooks = ((folder / answer).resolve() for answer in answers)
    for needed in (shared / "hooks", shared / "worktrees"):
        needed.mkdir(exist_ok=True)  # The sandbox would put a file in a missing folder's place.
    submodules = [head.parent for head in _submodule_heads(own / "modules")]
    closed = [place / name for place in (own, shared, *submodules) for name in _RUNS_PROGRAMS]
    # Hook managers keep the scripts one folder above their generated stubs.
    closed.append(hooks.parent if hooks.name == "_" else hooks)
    if own == shared:
        return GitAccess((own,), _existing([*closed, own / "worktrees"]))

    branch = _git(folder, env, "symbolic-ref", "-q", "HEAD").strip() or "refs/heads/detached"
    beside = Path(branch).parent  # Git writes a lock file beside a branch.
    write = [own, shared / beside, shared / "logs" / beside]
    for needed in write:
        needed.mkdir(parents=True, exist_ok=True)
    write += filter(Path.is_dir, (shared / name for name in _SHARED_FOR_COMMITS))
    closed += [top / ".git", shared / "HEAD", shared / "index", shared / "packed-refs"]
    closed += [other for other in (shared / "worktrees").iterdir() if other != own]
    return GitAccess(_existing(write), _existing(closed))


def ignoring(
    names: Iterable[str], file: Path, folder: Path, env: Mapping[str, str]
) -> dict[str, str]:
    """Write a file that ignores these names, and return the variables that make git use it.

    Git reads only one such file, so it also holds the user's own patterns.
    """
    config = Path(env.get("XDG_CONFIG_HOME") or home_of(env) / ".config")
    chosen = _git(folder, env, "config", "--path", "core.excludesFile").strip()
    own = folder / chosen if chosen else config / "git" / "ignore"
    patterns = own.read_bytes() if own.is_file() else b""
    file.write_bytes(patterns + "".join(f"\n{name}" for name in names).encode() + b"\n")
    count = env.get("GIT_CONFIG_COUNT", "")
    number = int(count) if count.isdecimal() else 0
    earlier = {name: value for name, value in env.items() if name.startswith("GIT_CONFIG_")}
    return earlier | {
        "GIT_CONFIG_COUNT": str(number + 1),
        f"GIT_CONFIG_KEY_{number}": "core.excludesFile",
        f"GIT_CONFIG_VALUE_{number}": str(file),
    }


def path_in_repository(folder: Path, env: Mapping[str, str]) -> str:
    """Return the path from the top of the checkout to a folder, empty or with a final slash."""
    return _git(folder, env, "rev-parse", "--show-prefix").rstrip("\n")


def _submodule_heads(modules: Path) -> list[Path]:
    """Return the HEAD file of each submodule's repository, without walking their objects."""
    if (modules / "HEAD").is_file():
        return [modules / "HEAD", *_submodule_heads(modules / "modules")]
    folders = [entry for entry in modules.glob("*") if entry.is_dir() and not entry.is_symlink()]
    return [head for folder in folders for head in _submodule_heads(folder)]


def _existing(paths: Iterable[Path]) -> tuple[Path, ...]:
    return tuple(path for path in dict.fromkeys(paths) if path.exists())


def _git(folder: Path, env: Mapping[str, str], *words: str) -> str:
    """Return what git prints in the agent's environment, or nothing if it fails."""
    try:
        done = subprocess.run(
            ["git", *words], cwd=folder, env=env, capture_output=True, timeout=30, check=True,
            stdin=subprocess.DEVNULL, text=True, errors="surrogateescape",
        )  # fmt: skip
    except (OSError, subprocess.SubprocessError):
        return ""
    return done.stdout
