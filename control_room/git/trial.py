"""Makes a merge in a temporary worktree, where it can be checked without touching the project."""

from __future__ import annotations

import shutil
from collections.abc import Sequence
from pathlib import Path

from control_room.git import extras, merging
from control_room.git.programs import NO_HOOKS
from control_room.git.run import ask, git
from control_room.git.state import registered_git_folder
from control_room.model import Worktree


def create(project: Path, plan: merging.Plan, top: Path, copied: Sequence[str]) -> Path:
    """Put the merged result at `top`, and return the project's folder in it. No hook runs.

    Raises MergeRefused as the real merge would, such as for a conflict.
    """
    git(project, *NO_HOOKS, "worktree", "add", "-q", "--detach", str(top), plan.before)
    options = ask(project, "config", f"branch.{plan.target}.mergeoptions") or ""
    settings = ("-c", f"branch.HEAD.mergeoptions={options}", "-c", "commit.gpgSign=false")
    merging.make_commit(plan._replace(checkout=top), (*NO_HOOKS, *settings))
    folder = top / git(project, "rev-parse", "--show-prefix").removesuffix("\n")
    tree = Worktree(agent="", path=str(folder), top=str(top), branch="", base=plan.before)
    extras.add(project, tree, copied)  # The agent's own worktree has raised any warnings.
    return folder


def remove(project: Path, top: Path) -> None:
    """Remove a temporary worktree, even one that is half made."""
    registered = registered_git_folder(project, top)
    for folder in filter(None, (top, registered)):
        shutil.rmtree(folder, ignore_errors=True)
