"""Fetches one branch from a linked room's repository, and compares it with the project."""

from __future__ import annotations

import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path

from control_room.base.text import excerpt
from control_room.git.run import GitError, GitFailed, ask, git
from control_room.git.state import head

_SCRIPT_VARIABLE = "CONTROL_ROOM_FETCH"
_MARKER = "control-room fetch follows"
_OPTIONS = (
    *("--quiet", "--no-tags", "--no-prune", "--no-recurse-submodules"),
    *("--no-write-fetch-head", "--no-auto-gc"),
)


def fetch(
    project: Path, ssh: Sequence[str], folder: str, branch: str, ref: str, env: Mapping[str, str]
) -> None:
    """Copy a branch of the repository that holds `folder` to a ref here. Nothing is checked out.

    `ssh` is the command that reaches its machine, or empty for this one. git is given a script
    and not an address, since a shell may print a banner first, and `folder` may be a subfolder.
    """
    if ask(project, "check-ref-format", f"refs/heads/{branch}") is None:
        raise GitError(f"{excerpt(branch)!r} is no branch's name, so nothing was fetched.")
    serve = (
        f"cd {shlex.quote(folder)} && echo && echo {_MARKER} && "
        'exec git upload-pack "$(git rev-parse --absolute-git-dir)"'
    )
    command = ["sh", "-c", serve]
    script = (
        "unset $(git rev-parse --local-env-vars); "
        f"{shlex.join([*ssh, shlex.join(command)] if ssh else command)} | "
        f'{{ while read -r line && [ "$line" != "{_MARKER}" ]; do :; done; exec cat; }}'
    )
    git(
        project,
        *("-c", "protocol.ext.allow=always", "-c", "fetch.fsckObjects=true", "fetch", *_OPTIONS),
        f'ext::sh -c eval% "${_SCRIPT_VARIABLE}"',
        f"+refs/heads/{branch}:{ref}",
        env={**env, _SCRIPT_VARIABLE: script},
    )


def has_any(project: Path, commits: Sequence[str]) -> bool:
    """Return whether the project is a repository that has one of these commits."""
    options = ("--no-walk", "--ignore-missing", "--stdin")
    try:
        return bool(git(project, "rev-list", *options, feed="\n".join([*commits, ""])))
    except GitFailed:
        return False


def shared_commit(project: Path, ref: str, name: str) -> str:
    """Return the latest commit that a fetched branch and the project both have."""
    shared = ask(project, "merge-base", head(project), ref)
    if shared is None:
        raise GitError(
            f"The branch of {name} shares no commit with this project, so it is of another "
            "repository. Review and merge it in its own room."
        )
    return shared
