"""Merges an agent's commits into what the project has checked out."""

from __future__ import annotations

import os
from pathlib import Path

from control_room.git.losses import nested_commits
from control_room.git.run import GitError, GitFailed, ask, entries, git, printable
from control_room.git.state import (
    branch_of,
    checkout_of,
    commit_of,
    head,
    is_ancestor,
    modified,
    operation_in_progress,
    some,
    uncommitted,
)
from control_room.model import Worktree

# These override `branch.NAME.mergeoptions` and the like where they would leave a merge half done.
# The user's rules on fast-forwards, signing and hooks still apply.
_OPTIONS = (
    *("--quiet", "--commit", "--no-squash", "--no-edit", "--no-autostash"),
    *("--no-overwrite-ignore", "--no-rerere-autoupdate"),
)


class MergeRefused(GitError):
    """Reports a merge that changed nothing, for a cause that the user must remove."""

    def __init__(self, why: str) -> None:
        super().__init__(f"Nothing was merged: {why}")


class NotMerged(MergeRefused):
    """Reports a merge that changed nothing.

    `job` is what the agent could be asked to do about it.
    """

    def __init__(self, why: str, job: str) -> None:
        super().__init__(why)
        self.job = job


def merge(project: Path, tree: Worktree) -> str:
    """Merge the agent's commits, and return a report of what was done."""
    before = head(project)
    checkout = checkout_of(project)
    if checkout is None:
        raise MergeRefused(
            f"{project} is a bare repository, and no worktree has {branch_of(project)} checked "
            "out. Add one with `git worktree add`."
        )
    target = _target_branch(checkout)
    source = _source_branch(tree)
    changed = modified(checkout)
    if changed:
        raise NotMerged(
            f"the project's own checkout has uncommitted changes, in {some(changed)}.",
            f"The checkout in {checkout} has uncommitted changes, so {source} cannot be merged. "
            "Look at them, and tell the operator how to go on.",
        )
    tip = commit_of(checkout, f"refs/heads/{source}")
    count = int(git(checkout, "rev-list", "--count", f"HEAD..{tip}", "--")) if tip else 0
    if not tip or not count:
        raise GitError(f"{tree.agent} has no commits on {source} that {target} lacks.")
    ignored = _ignored_files_in_the_way(checkout, tip)
    if ignored:
        raise MergeRefused(
            f"it would overwrite {some(ignored)}, which git ignores in the project. "
            "Move that away first."
        )
    _run_merge(checkout, tip, source, target)
    commits = "1 commit" if count == 1 else f"{count} commits"
    report = f"Merged {commits} of {tree.agent} into {target}."
    return printable(" ".join([report, *_remarks(checkout, tree, before)]))


def _target_branch(checkout: Path) -> str:
    """Return the project's branch. Raises MergeRefused if a merge there would not last."""
    operation = operation_in_progress(checkout)
    if operation:
        raise MergeRefused(
            f"the project's own checkout has {operation} in progress. Finish it or abort it first."
        )
    branch = branch_of(checkout)
    if branch is None:
        raise MergeRefused(
            "the project's own checkout has a detached HEAD, so no branch would keep the merge. "
            "Switch to a branch first."
        )
    return branch


def _source_branch(tree: Worktree) -> str:
    """Return the agent's branch. Raises NotMerged if that may not hold all of its work."""
    top, then = Path(tree.top), "and tell the operator when done."
    if not top.exists():
        return tree.branch
    operation = operation_in_progress(top)
    if operation:
        raise NotMerged(
            f"{tree.agent} has {operation} in progress.",
            f"Your worktree has {operation} in progress. Finish it or abort it, {then}",
        )
    branch = branch_of(top)
    if branch is None:
        raise NotMerged(
            f"{tree.agent} has a detached HEAD, and is not on {tree.branch}.",
            f"Your HEAD is detached. Put all your work on {tree.branch}, switch to it, {then}",
        )
    names = uncommitted(top)
    if names:
        raise NotMerged(
            f"{tree.agent} has not committed {some(names)}.",
            f"Commit your work on {branch}, {then}",
        )
    return branch


def _ignored_files_in_the_way(checkout: Path, tip: str) -> list[str]:
    """Return the project's ignored files that the merge would replace.

    git honours `--no-overwrite-ignore` only in a fast-forward.
    """
    added = ("diff", "-z", "--name-only", "--no-renames", "--no-relative", "--diff-filter=A")
    taken: set[Path] = set()
    for name in entries(checkout, *added, f"HEAD...{tip}", "--"):
        if os.path.lexists(checkout / name):
            taken.add(Path(name))
        taken.update(parent for parent in Path(name).parents if (checkout / parent).is_file())
    if not taken:
        return []
    ignored = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard")
    return entries(checkout, *ignored, "--", *(f":(literal){path}" for path in taken))


def _abort(checkout: Path) -> None:
    """Undo a merge in progress, also if another git holds a lock.

    A merge that is left in progress with no file changed would make the user's next commit record
    the work as merged, without any of it.
    """
    try:
        git(checkout, "merge", "--abort")
    except GitFailed:
        if modified(checkout):
            raise
        git(checkout, "merge", "--quit")


def _run_merge(checkout: Path, tip: str, source: str, target: str) -> None:
    """Merge under git's usual title, or put the checkout back as it was and raise the reason."""
    title = git(checkout, "fmt-merge-msg", "--no-log", feed=f"{tip}\t\tbranch '{source}' of .\n")
    try:
        git(checkout, "merge", *_OPTIONS, "-m", title.strip(), tip)
    except GitError as error:
        if is_ancestor(checkout, tip, "HEAD"):  # Only a hook that runs afterwards was too slow.
            return
        unmerged = entries(checkout, "ls-files", "-z", "--unmerged")
        conflicts = list(dict.fromkeys(entry.partition("\t")[2] for entry in unmerged))
        reached_commit = commit_of(checkout, "MERGE_HEAD") == tip
        if reached_commit:
            _abort(checkout)
        said = error.said if isinstance(error, GitFailed) else str(error)
        if conflicts:
            why = f"it conflicts in {some(conflicts)}."
            job = f"Merge {target} into your branch, resolve that, commit, and tell the operator."
        elif ".lock': File exists" in said or "Unable to write index" in said:
            raise MergeRefused(
                "another git command may hold a lock in the project, such as .git/index.lock. "
                f"Try again when it has ended. git said: {said}"
            ) from None
        elif reached_commit:
            raise MergeRefused(
                "the work merges without a conflict, but a hook or the signing of commits in the "
                f"project stopped the commit. git said: {said}"
            ) from None
        elif "Not possible to fast-forward" in said:
            why = f"git is set to allow only fast-forwards on {target}, which has moved on."
            job = f"Rebase your branch onto {target}, and tell the operator."
        else:
            raise MergeRefused(f"git said: {said}") from None
        raise NotMerged(why, f"{source} does not merge into {target}: {why} {job}") from None
    if not is_ancestor(checkout, tip, "HEAD"):
        raise GitError(
            f"`git merge` reported no error, but {target} lacks the commits of {source}. "
            f"Look at `git status` in {checkout}, and at its hooks."
        )


def _remarks(checkout: Path, tree: Worktree, before: str) -> list[str]:
    """Return what a user who reads "Merged" would otherwise not expect."""
    remarks = []
    if ask(checkout, "diff-tree", "--quiet", "--ignore-submodules=none", before, "HEAD") == "":
        remarks.append("No file changed.")
    own = commit_of(checkout, f"refs/heads/{tree.branch}")
    if own and not is_ancestor(checkout, own, "HEAD"):
        remarks.append(f"{tree.branch} has further commits, which were not merged.")
    nested = nested_commits(checkout, tree)
    if nested:
        remarks.append(
            f"Its submodules have commits that the project's lack ({some(nested)}). "
            f"Push or fetch them from {tree.top}."
        )
    return remarks
