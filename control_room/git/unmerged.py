"""Sums up the work in a worktree that the project does not have yet."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from control_room.git import changes
from control_room.git.run import git, printable
from control_room.git.state import head, uncommitted
from control_room.model import Worktree


class Unmerged(NamedTuple):
    commits: list[str]
    """Each as a short hash and a subject, newest first."""
    uncommitted: list[str]
    files: int
    added: int
    removed: int


def unmerged(project: Path, tree: Worktree) -> Unmerged | None:
    """Return a worktree's unmerged commits and changes, or None if it has neither."""
    top, project_head = Path(tree.top), head(project)
    log = git(top, "log", "--no-show-signature", "--format=%h %s", "--no-merges", "HEAD",
              f"^{project_head}", f"^{tree.base}", "--")  # fmt: skip
    commits, dirty = [printable(line) for line in log.splitlines()], uncommitted(top)
    if not (commits or dirty):
        return None
    files = changes.files(top, changes.start_of(top, tree.base, project_head))
    added, removed = sum(file.added for file in files), sum(file.removed for file in files)
    return Unmerged(commits, dirty, len(files), added, removed)
