"""Answers questions about a repository and its checkouts. Nothing here changes them."""

from __future__ import annotations

import contextlib
import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from control_room.git import version
from control_room.git.run import GitError, GitFailed, ask, entries, git, printable

_OPERATION_FILES = {
    "rebase-apply/applying": "`git am`",
    "rebase-apply": "a rebase",
    "rebase-merge": "a rebase",
    "MERGE_HEAD": "a merge",
    "BISECT_LOG": "a bisect",
}
_OPERATION_REFS = {"CHERRY_PICK_HEAD": "a cherry-pick", "REVERT_HEAD": "a revert"}


def commit_of(folder: Path, name: str) -> str | None:
    return ask(folder, "rev-parse", "--verify", "-q", "--end-of-options", f"{name}^{{commit}}")


def head(project: Path) -> str:
    """Return the project's latest commit. The error says what a folder that has none needs."""
    version.require(version.installed())
    try:
        git_folder(project)
    except GitFailed as error:
        if "not a git repository (or any" not in error.said:
            raise GitError(f"git cannot use {project}: {error.said}") from None
        raise GitError(
            f"{project} is not in a git repository. Run `git init`, and make a commit."
        ) from None
    commit = commit_of(project, "HEAD")
    if commit is None:
        raise GitError(f"The repository of {project} has no commits yet. Make a first one.")
    return commit


def branch_of(folder: Path) -> str | None:
    """Return the branch that is checked out, or None if HEAD is detached."""
    name = ask(folder, "symbolic-ref", "-q", "HEAD")
    return name.removeprefix("refs/heads/") if name else None


def is_ancestor(folder: Path, older: str, newer: str) -> bool:
    return ask(folder, "merge-base", "--is-ancestor", older, newer) is not None


def git_folder(folder: Path) -> Path:
    """Return the folder in which git keeps this checkout's HEAD, index and submodules."""
    return Path(git(folder, "rev-parse", "--absolute-git-dir").removesuffix("\n"))


def registered_git_folder(project: Path, top: Path) -> Path | None:
    """Return the git folder of the worktree at `top`, which outlasts the worktree's own folder."""
    common = project / git(project, "rev-parse", "--git-common-dir").removesuffix("\n")
    for link in common.glob("worktrees/*/gitdir"):
        target = link.parent / os.fsdecode(link.read_bytes()).removesuffix("\n")
        if target.parent.resolve() == top.resolve():
            return link.parent.resolve()
    return None


def checkout_of(project: Path) -> Path | None:
    """Return the top of the project's checkout, or None if it has none.

    For a bare repository, that is the worktree that has its default branch.
    """
    top = ask(project, "rev-parse", "--show-toplevel")
    if top is None:
        branch = f"refs/heads/{branch_of(project)}"
        top = ask(project, "for-each-ref", "--format=%(worktreepath)", branch)
    if top and ask(Path(top), "rev-parse", "--show-toplevel"):
        return Path(top)
    return None


def operation_in_progress(folder: Path) -> str | None:
    """Return the name of the unfinished operation in a checkout, such as "a rebase", or None."""
    private = git_folder(folder)
    for file, name in _OPERATION_FILES.items():
        if (private / file).exists():
            return name
    for ref, name in _OPERATION_REFS.items():
        if commit_of(folder, ref):
            return name
    return "a series of cherry-picks or reverts" if (private / "sequencer").exists() else None


def uncommitted(folder: Path, env: Mapping[str, str] | None = None) -> list[str]:
    """Return every changed or new file, and every submodule that holds one."""
    return _status(folder, "-uall", "--ignore-submodules=none", env=env)


def modified(folder: Path) -> list[str]:
    """Return the tracked files that have changed, leaving out submodules."""
    return _status(folder, "-uno", "--ignore-submodules=all")


def _status(folder: Path, *options: str, env: Mapping[str, str] | None = None) -> list[str]:
    listed = entries(folder, "status", "--porcelain", "--no-renames", "-z", *options, env=env)
    return [printable(entry[3:]) for entry in listed]


@contextlib.contextmanager
def scratch_index(folder: Path) -> Iterator[dict[str, str]]:
    """Yield the environment that makes git use a temporary copy of a checkout's index."""
    with tempfile.TemporaryDirectory() as scratch:
        copy = f"{scratch}/index"
        with contextlib.suppress(FileNotFoundError):
            shutil.copy2(git_folder(folder) / "index", copy)
        yield {"GIT_INDEX_FILE": copy}


def some(names: Sequence[str]) -> str:
    """Return the first five names, and how many more there are."""
    listed = printable(", ".join(names[:5]))
    return f"{listed} and {len(names) - 5} more" if len(names) > 5 else listed
