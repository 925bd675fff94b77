"""Compares an agent's branch with the project's. Nothing here changes a checkout."""

from __future__ import annotations

import hashlib
from pathlib import Path
from typing import NamedTuple

from control_room.git.run import GitError, GitFailed, ask, entries, git, output_of, printable
from control_room.git.state import commit_of, head, scratch_index, uncommitted
from control_room.model import Worktree


class Standing(NamedTuple):
    """Holds how a worktree differs from what the project has checked out."""

    tip: str
    ahead: int
    behind: int
    dirty: bool
    conflicts: list[str] | None


class Fingerprint(NamedTuple):
    """Holds digests of a checkout's files. Staging or committing them leaves `all` as it is."""

    tracked: str
    all: str


def standing(project: Path, tree: Worktree) -> Standing:
    top, ours = Path(tree.top), head(project)
    exists = top.exists()
    tip = commit_of(top, "HEAD") if exists else commit_of(project, tree.ref)
    if tip is None:
        raise GitError(f"git finds no commit for {tree.branch} in {top}.")
    counts = git(project, "rev-list", "--left-right", "--count", f"{ours}...{tip}", "--")
    behind, ahead = map(int, counts.split())
    conflicts = predicted_conflicts(project, ours, tip) if ahead and behind else []
    return Standing(tip, ahead, behind, exists and bool(uncommitted(top)), conflicts)


def commits_between(project: Path, ours: str, tip: str) -> list[str]:
    """Return the commits that `ours` lacks, oldest first, each as a short hash and a subject."""
    listed = git(project, "log", "--reverse", "--format=%h %s", f"{ours}..{tip}", "--")
    return printable(listed).split("\n")[:-1]


def predicted_conflicts(project: Path, ours: str, tip: str) -> list[str] | None:
    """Return the files in which a merge would conflict, or None if git cannot tell.

    git can tell from version 2.38 on.
    """
    options = ("--write-tree", "--name-only", "--no-messages", "-z")
    said = b""
    try:
        with output_of(project, "merge-tree", *options, ours, tip) as output:
            said = output.read()
    except GitFailed:  # A conflict is a failure too, but it prints a tree and then the files.
        return said.decode(errors="replace").split("\0")[1:-1] or None
    return []


def fingerprint(folder: Path) -> Fingerprint | None:
    """Return the digests of the checkout that holds a folder, or None if it is in none."""
    found = ask(folder, "rev-parse", "--show-toplevel")
    if not found:
        return None
    top = Path(found)
    with scratch_index(top) as env:

        def digest_with(*kinds: str) -> str:
            paths = entries(top, "ls-files", "-z", *kinds, env=env)
            feed = "".join(f"{path}\0" for path in dict.fromkeys(paths) if not path.endswith("/"))
            update = ("--no-split-index", "--add", "--remove", "--replace", "--info-only")
            if feed:
                git(top, "update-index", *update, "-z", "--stdin", env=env, feed=feed)
            with output_of(top, "ls-files", "-z", "--stage", env=env) as output:
                return hashlib.sha256(output.read()).hexdigest()

        return Fingerprint(digest_with("--modified"), digest_with("--others", "--exclude-standard"))
