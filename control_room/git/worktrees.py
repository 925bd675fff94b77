"""Makes and removes an agent's worktree."""

from __future__ import annotations

import itertools
import os
from pathlib import Path

from control_room.base.text import excerpt
from control_room.git.programs import NO_HOOKS, mark_confined
from control_room.git.run import GitError, GitFailed, ask, entries, git
from control_room.git.state import branch_of, commit_of, head, registered_git_folder
from control_room.model import Worktree


def create(
    project: Path, path: Path, agent: str, base: str | None, trusted: bool = True
) -> tuple[Worktree, list[str]]:
    """Make a worktree on a new branch, and return it with any warnings about it.

    No hook or filter runs on the files of a base that is not `trusted`.
    """
    start = head(project)
    if base:
        start = commit_of(project, base) or ""
        if not start:
            raise GitError(
                f"The base {excerpt(base)!r} is no branch or commit. Name one that exists."
            )
    warnings = []
    _refill(project, path)
    if (path / ".git").exists():  # Made by a room whose database has been removed since.
        branch = branch_of(path) or f"room/{agent}"
        start = ask(path, "merge-base", start, "HEAD") or start
    else:
        branch = _unused_branch(project, agent)
        git(project, "branch", "--no-track", branch, start)
        try:
            warnings = _check_out(project, path, branch, trusted=trusted)
        except GitError:
            git(project, "update-ref", "-d", f"refs/heads/{branch}", start)
            raise
    inside = git(project, "rev-parse", "--show-prefix").removesuffix("\n")
    tree = Worktree(agent=agent, top=str(path), path=str(path / inside), branch=branch, base=start)
    return tree, warnings


def restore(project: Path, tree: Worktree) -> list[str]:
    """Bring back a worktree whose folder was deleted, and return any warnings about it."""
    top = Path(tree.top)
    _refill(project, top)
    if top.exists():
        return []
    return _check_out(project, top, tree.branch, "--force", trusted=not tree.sandboxed)


def repair(project: Path, tree: Worktree) -> None:
    """Point a worktree and its submodules at a project that has moved."""
    top = Path(tree.top)
    git(project, "worktree", "repair", tree.top)
    private = registered_git_folder(project, top)
    if private:
        _link(top, private)  # git keeps the old path if a link there still leads to the project.
        _relink_submodules(top, private)


def remove(project: Path, tree: Worktree) -> None:
    """Remove a worktree and its branch, whatever they hold."""
    top = Path(tree.top)
    if top.exists() or registered_git_folder(project, top):
        git(project, "worktree", "remove", "--force", tree.top)
    if commit_of(project, f"refs/heads/{tree.branch}"):
        git(project, "branch", "-q", "-D", tree.branch)


def _unused_branch(project: Path, agent: str) -> str:
    numbered = (f"room/{agent}-{number}" for number in itertools.count(2))
    names = itertools.chain([f"room/{agent}"], numbered)
    return next(name for name in names if not commit_of(project, f"refs/heads/{name}"))


def _check_out(project: Path, top: Path, branch: str, *options: str, trusted: bool) -> list[str]:
    if not trusted:
        mark_confined(top)
        git(
            project, *NO_HOOKS, "worktree", "add", "-q", "--no-checkout", *options, str(top), branch
        )
        git(top, "read-tree", "--reset", "-u", "HEAD")
        return []
    try:
        git(project, "worktree", "add", "-q", *options, str(top), branch)
    except GitFailed as error:
        # git removes a worktree that it could not fill, and keeps one whose hook failed.
        if not (top / ".git").exists():
            raise
        return [f"The post-checkout hook failed: {error.said}"]
    return []


def _refill(project: Path, top: Path) -> None:
    """Write a deleted worktree's files again from its index, if git still has that.

    `git worktree add` would discard the worktree's git folder, and its submodules' commits with it.
    """
    private = None if top.exists() else registered_git_folder(project, top)
    if private:
        top.mkdir(parents=True)
        _link(top, private)
        git(top, "checkout-index", "--all", "--index")


def _link(checkout: Path, git_folder: Path) -> None:
    (checkout / ".git").write_bytes(b"gitdir: " + os.fsencode(git_folder) + b"\n")


def _relink_submodules(checkout: Path, private: Path) -> None:
    """Join each submodule, at any depth, to its git folder below the worktree's `private` one."""
    for entry in entries(checkout, "ls-files", "-z", "--stage"):
        module = checkout / entry.partition("\t")[2]
        if not entry.startswith("160000 ") or not (module / ".git").is_file():
            continue
        old = os.fsdecode((module / ".git").read_bytes()).rstrip("\n")
        _, found, name = old.rpartition(f"/worktrees/{private.name}/modules/")
        git_folder = private / "modules" / name
        if found and git_folder.is_dir():
            _link(module, git_folder)
            config = str(git_folder / "config")
            git(checkout, "config", "--file", config, "core.worktree", str(module))
            _relink_submodules(module, private)
