"""Tidies up after a merge: one that was made, and one that a stopped room left half made."""

from __future__ import annotations

from pathlib import Path
from typing import Literal

from control_room.base.text import count
from control_room.git.losses import nested_commits
from control_room.git.merging import Plan, ignored_files_in_the_way, was_made
from control_room.git.run import GitFailed, ask, entries, git, printable
from control_room.git.state import (
    branch_of,
    commit_of,
    is_ancestor,
    modified,
    operation_in_progress,
    some,
    uncommitted,
)
from control_room.model import Worktree

SQUASHED = "refs/control-room/squashed"


def finish(plan: Plan, tree: Worktree) -> str:
    """Complete a merge that was made, and return a report of it."""
    checkout, how = plan.checkout, "Squashed" if plan.squash else "Merged"
    lines = [f"{how} {count(len(plan.commits), 'commit')} of {tree.agent} into {plan.target}."]
    unchanged = ("diff-tree", "--quiet", "--ignore-submodules=none", plan.before, "HEAD")
    if ask(checkout, *unchanged) == "":
        lines.append("No file changed.")
    nested = nested_commits(checkout, tree)
    if plan.squash:
        lines.append(_restart_branch(plan, Path(tree.top)))
    own = commit_of(checkout, tree.ref)
    if own and not any(is_ancestor(checkout, own, merged) for merged in ("HEAD", plan.tip)):
        lines.append(f"{tree.branch} has further commits, which were not merged.")
    if nested:
        lines.append(
            f"Its submodules have commits that the project's lack ({some(nested)}). "
            f"Push or fetch them from {tree.top}."
        )
    return printable(" ".join(lines))


def _restart_branch(plan: Plan, top: Path) -> str:
    """Move a squashed branch to the new commit, or its next merge would repeat the old ones."""
    squashed = git(plan.checkout, "rev-parse", "HEAD").strip()
    left = (
        f"{plan.source} still has the separate commits. "
        f"Rebase it with `git rebase --onto {plan.target} {plan.tip[:10]}` before its next merge."
    )
    if not top.exists() or branch_of(top) != plan.source or commit_of(top, "HEAD") != plan.tip:
        return left
    if uncommitted(top) or ignored_files_in_the_way(top, squashed):
        return left
    kept = f"{SQUASHED}/{plan.tip[:10]}"
    try:
        git(top, "update-ref", kept, plan.tip)
        git(top, "reset", "-q", "--keep", squashed)
    except GitFailed:
        return left
    return f"{plan.source} goes on from there, and its old commits are kept as {kept}."


def recover(plan: Plan) -> Literal["made", "not made", "unclear"]:
    """Return what became of a merge that was cut off, after taking back any half of it.

    Staged changes are taken back only if they are exactly the merge, so no edit made since is lost.
    """
    checkout = plan.checkout
    if was_made(plan):
        if commit_of(checkout, "MERGE_HEAD") == plan.tip:  # git removes that last of all.
            git(checkout, "merge", "--quit")
        return "made"
    if commit_of(checkout, "HEAD") == plan.before and _holds_only_the_merge(plan):
        git(checkout, "reset", "-q", "--merge")
    return "unclear" if operation_in_progress(checkout) or modified(checkout) else "not made"


def _holds_only_the_merge(plan: Plan) -> bool:
    merged = ask(plan.checkout, "merge-tree", "--write-tree", plan.before, plan.tip)
    if merged is None:
        return False
    return not entries(plan.checkout, "diff-index", "-z", "--cached", "--name-only", merged, "--")
